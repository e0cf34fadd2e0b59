# The new model may lose at most this much AUROC, in the whole cohort and at each site.
require:
  - {metric: auroc/macro, margin: 0.05, by: site}
