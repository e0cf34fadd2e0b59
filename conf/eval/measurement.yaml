# See docs/reference/measurement.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string

# Definition
repeats: false
units: null
tolerance: null

# Prediction
missing: error
prediction_column: null
model: null

# In no fingerprint
reference_column: null
columns: null
statistics: null
cross: null
