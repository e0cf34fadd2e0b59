# See docs/reference/retrieval.md. The groups below are the fingerprints.

# Cohort
split: null
bins: null
ids: string

# Prediction
missing: error
order: auto
model: null

# In no fingerprint
columns: null
statistics: null
cross: null
