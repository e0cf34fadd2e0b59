# A run's stages list no source: its plan holds the hashes of its models, its task and the spine.
stages:
  lidc:
    desc: Build the demo corpus from the radiologists' outlines.
    cmd: cohortgate stage lidc data/lidc
    deps: [src/cohortgate/demo/lidc, src/cohortgate/models/half_grid.py]
    outs: [data/lidc]

  phantoms:
    desc: Generate synthetic CT phantoms to train on.
    cmd: cohortgate stage phantoms data/phantoms
    deps: [src/cohortgate/demo/phantoms.py]
    outs: [data/phantoms]

  questions:
    desc: Build a few modality and body-part questions on real DICOM files.
    cmd: cohortgate stage questions data/vlm
    deps: [src/cohortgate/demo/dicom_questions.py]
    outs: [data/vlm]

  films:
    desc: Draw the agent's synthetic corpus, and build its gold set with the tools.
    cmd: cohortgate stage films data/agent
    deps: [src/cohortgate/tasks/retrieval/reports.py, src/cohortgate/models, conf/model/planner.yaml]
    outs: [data/agent]

  split:
    desc: Split the training data by patient, and hash it, wherever it is.
    cmd: cohortgate stage split
    always_changed: true
    deps: [data/phantoms]
    outs: ["data/splits/${training.experiment}"]

  train:
    foreach: ${training.seeds}
    do:
      cmd: cohortgate stage train ${item}
      deps:
        - data/splits/${training.experiment}
        - src/cohortgate/training
        - src/cohortgate/pipeline/stages/training.py
        - src/cohortgate/models/dataset.py
        - src/cohortgate/models/unet.py
        - src/cohortgate/models/pytorch.py
        - src/cohortgate/models/segmentation
        - src/cohortgate/tasks/segmentation
        - src/cohortgate/results
        - src/cohortgate/report
        - src/cohortgate/stats
        - src/cohortgate/formats
        - src/cohortgate/core
      outs: ["data/training/${training.experiment}/seed${item}"]

  curves:
    desc: Gather the seeds' curves and held-out scores.
    cmd: cohortgate stage curves
    deps: ["data/training/${training.experiment}", src/cohortgate/pipeline/stages/training.py]
    params: [training]
    outs: [data/training/curves.csv]
    metrics:
      - metrics/training/held_out.json: {cache: false}

  corpus:
    foreach: ${runs}
    do:
      desc: Hash the files that conf/ names, wherever they are. Later stages run only if this finds a change.
      cmd: cohortgate stage corpus ${key}
      always_changed: true
      deps: [data/lidc, data/vlm, data/agent]
      outs: ["data/runs/${key}/inputs"]

  predict:
    foreach: ${runs}
    do:
      cmd: cohortgate stage predict ${key}
      deps: ["data/runs/${key}/inputs/predict.json"]
      outs: ["data/runs/${key}/predictions"]

  score:
    foreach: ${runs}
    do:
      cmd: cohortgate stage score ${key}
      deps: ["data/runs/${key}/inputs/score.json", "data/runs/${key}/predictions"]
      params: ["runs.${key}"]
      outs: ["data/runs/${key}/results"]
      metrics:
        - metrics/${key}/scores.json: {cache: false}

  compare:
    foreach: ${runs}
    do:
      cmd: cohortgate stage compare ${key}
      deps: ["data/runs/${key}/inputs/plan.json", "data/runs/${key}/results", baselines.json]
      params: ["runs.${key}"]
      outs:
        - data/runs/${key}/comparison
        - metrics/${key}/verdict.json: {cache: false}
        - metrics/${key}/verdict.md: {cache: false}
        - metrics/${key}/plan.json: {cache: false}
      metrics:
        - metrics/${key}/gate.json: {cache: false}

  publish:
    desc: Log to MLflow whatever it lacks, including results that DVC restored from its cache.
    cmd: cohortgate stage publish
    always_changed: true
    deps: [data/runs, data/training/curves.csv]

# For `dvc plots show`: the grid behind the operating point of the run boxes-tuned, and the training curves.
plots:
  - Miss rate on the tune split:
      template: conf/plots/operating_grid.json
      x: threshold
      y:
        data/runs/boxes-tuned/results/candidate/operating_grid.csv: miss_rate
  - Dice in training:
      template: conf/plots/curves.json
      x: epoch
      y:
        data/training/curves.csv: [train_dice_fg, val_dice_fg]
      y_label: Dice per patient, foreground mean
  - Loss in training:
      template: conf/plots/curves.json
      x: epoch
      y:
        data/training/curves.csv: [train_loss, val_loss]
      y_label: Cross-entropy plus soft Dice loss
