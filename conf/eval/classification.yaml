# See docs/reference/classification.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string

# Definition
findings: null
classes: null
uncertain: null
blank: null

# Prediction
missing: error
threshold: null
target_sensitivity: null
target_specificity: null
youden: null
thresholds_from: null
tune_split: tune
model: null

# In no fingerprint
columns: null
statistics: null
calibration: null
net_benefit: null
average_precision: null
at_specificity: null
at_sensitivity: null
prevalence: null
grades: null
cross: null
