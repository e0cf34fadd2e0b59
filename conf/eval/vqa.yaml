# See docs/reference/vqa.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string

# Definition
judge: null
same_vendor: false
graded_by: null
cache: true
concurrency: 5

# Prediction
missing: error
prediction_column: null
model: null

# In no fingerprint
reference_column: null
first_option: null
columns: null
statistics: null
cross: null
