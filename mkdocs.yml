site_name: cohortgate
site_description: Is the new medical-imaging model no worse than the old one, on the same cohort, in every subgroup?
# Links lead to files, so that site/index.html also works without a server.
use_directory_urls: false

theme:
  name: material
  font: false  # The pages fetch nothing from elsewhere.
  icon: {logo: material/gate}
  features: [navigation.tabs, navigation.sections, navigation.indexes, navigation.footer, content.code.copy]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}

extra_css: [wide.css]

markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start: start.md
  - Guides:
      - guides/gate-a-release.md
      - guides/validate-a-classifier.md
      - guides/compare-with-readers.md
      - guides/rank-models.md
      - guides/look-at-failures.md
      - guides/sweep-a-threshold.md
      - guides/evaluate-a-vlm.md
      - guides/evaluate-an-agent.md
      - guides/add-a-task.md
  - Concepts:
      - concepts/verdicts.md
      - concepts/margins.md
      - concepts/patients.md
      - concepts/glossary.md
  - Reference:
      - reference/index.md
      - From the code:
          - reference/commands.md
          - reference/options.md
          - reference/metrics.md
          - reference/python.md
      - Scoring:
          - reference/results.md
          - reference/files.md
          - reference/writers.md
          - reference/notebook.md
          - reference/limits.md
      - Verdicts:
          - reference/gate.md
          - reference/goals.md
          - reference/subgroups.md
          - reference/ranking.md
          - reference/readers.md
          - reference/reader-studies.md
          - reference/statistics.md
      - Outputs:
          - reference/report.md
          - reference/review.md
          - reference/export.md
          - reference/evidence.md
      - Projects:
          - reference/project.md
          - reference/pipeline.md
          - reference/baselines.md
          - reference/tracking.md
          - reference/scale.md
          - reference/privacy.md
      - Masks and boxes:
          - reference/segmentation.md
          - reference/segmentation-files.md
          - reference/training.md
          - reference/models.md
          - reference/aggregate.md
          - reference/boxes.md
          - reference/box-files.md
      - Labels and numbers:
          - reference/classification.md
          - reference/calibration.md
          - reference/measurement.md
          - reference/findings.md
          - reference/table.md
      - Language:
          - reference/report-text.md
          - reference/labeller.md
          - reference/vqa.md
          - reference/vlm.md
          - reference/corpus.md
          - reference/providers.md
          - reference/vlm-patterns.md
          - reference/vlm-analysis.md
          - reference/vlm-review.md
      - Agents:
          - reference/agent-harness.md
          - reference/retrieval.md
          - reference/agent.md
          - reference/agent-imaging.md
          - reference/agent-loop.md
          - reference/agent-app.md
      - The project:
          - reference/plugins.md
          - reference/architecture.md
          - reference/demo-data.md
          - reference/benchmarks.md
  - Coming from:
      - coming-from/nnunet.md
      - coming-from/pycocotools.md
      - coming-from/segthor.md
      - coming-from/solid-mask.md
      - coming-from/medcheck.md
      - coming-from/radslice.md
      - coming-from/radreport.md
