# See docs/reference/segmentation.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string
reference_scale: null
reference_map: null
reference_cutoff: null
planar: null
pixel_mm: null
images: null

# Definition
classes: null
labels: null
regions: null
ignore_label: null
tolerance_mm: 2.0
hd95: directed
metrics: null
lesion_iou: 0.1
lesion_connectivity: 26
volume_tolerance: null

# Prediction
missing: error
prediction_scale: null
prediction_map: null
prediction_cutoff: null
prediction_axes: null
resample: null
threshold: null
pad_mm: 0.0
overlays: 0

# In no fingerprint
columns: null
statistics: null
cross: null
