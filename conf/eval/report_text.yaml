# See docs/reference/report-text.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string

# Definition
findings: null
doubted: asserted
labeller: null

# Prediction
missing: error
prediction_column: text
model: null

# In no fingerprint. The labels themselves enter each case's hash.
reference_column: text
reference_labels: null
prediction_labels: null
constant: null
keep_texts: false
columns: null
statistics: null
cross: null
