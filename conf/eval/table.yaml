# See docs/reference/table.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string

# Definition
metrics: null
lower_is_better: null
near_zero: null
ranges: null
blanks: error

# Prediction
missing: error
model: null

# In no fingerprint
columns: null
statistics: null
cross: null
