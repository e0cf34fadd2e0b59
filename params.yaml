# Each run becomes a row of DVC stages and an MLflow experiment. See docs/reference/pipeline.md.
runs:
  nodules:
    task: segmentation
    dataset: lidc
    model: reader-half-grid
    eval:
      tolerance_mm: 1.0
    baseline: reader
    baseline_eval: {}
    rules: nodules
  findings:
    task: findings
    dataset: lidc-findings
    model: reader-ratings-strict
    eval: {}
    baseline: reader-ratings
    baseline_eval: {}
    rules: findings
  malignancy:
    task: classification
    dataset: lidc-malignancy
    model: reader-malignancy
    eval:
      threshold: 3
    baseline: reader-malignancy
    baseline_eval:
      threshold: 4
    rules: malignancy
  diameters:
    task: measurement
    dataset: lidc-diameters
    model: reader-diameters-half-grid
    eval:
      tolerance: 1.5
    baseline: reader-diameters
    baseline_eval: {}
    rules: diameters
  boxes:
    task: boxes
    dataset: lidc-boxes
    model: reader-boxes
    eval:
      threshold: 0.5
      pad: 0.1
    baseline: reader-boxes
    baseline_eval:
      threshold: 0.5
      pad: 0.2
    rules: default
  boxes-tuned:
    task: boxes
    dataset: lidc-boxes
    model: reader-boxes
    eval:
      operating_point: true
  vlm:
    task: vlm
    dataset: dicom-questions
    model: lookalike
    eval: {}
    baseline: blind
    baseline_eval: {}
    rules: default
  agent:
    task: agent
    dataset: films
    model: planner
    eval: {}
    baseline: planner-reports
    baseline_eval: {}
    rules: default

# Log each baseline to MLflow beside its candidate. See docs/reference/tracking.md.
log_baselines: true

# The reference U-Net, with a DVC stage for each seed. See docs/reference/training.md.
training:
  experiment: synthetic-phantoms
  seeds: [0, 1, 2]
  data: data/phantoms
  cohort: null
  labels: null
  test_patients: 10
  val_patients: 4
  intensity: zscore
  size: [48, 48]
  width: 8
  epochs: 10
  batch_size: 4
  lr: 0.01
  device: auto
  threads: 1
