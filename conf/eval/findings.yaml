# See docs/reference/findings.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string

# Definition
findings: null

# Prediction
missing: error
model: null

# In no fingerprint
columns: null
statistics: null
cross: null
