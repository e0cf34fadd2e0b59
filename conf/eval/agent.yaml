# See docs/reference/agent-harness.md. The groups below are fingerprints.

# Cohort
split: null
bins: null
ids: string

# Prediction
missing: error

# In no fingerprint
columns: null
statistics: null
cross: null
