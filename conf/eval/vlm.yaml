# See docs/reference/vlm.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string
matrix: null
exclude: null
corpus: null

# Definition
judge: null
same_vendor: false
graded_by: null
k: null
verdicts: null
cache: true
concurrency: 5
thumbnails: 0

# Prediction
missing: error
model: null

# In no fingerprint
columns: null
statistics: null
cross: null
