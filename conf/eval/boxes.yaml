# See docs/reference/boxes.md. The groups below are the three fingerprints.

# Cohort
split: null
bins: null
ids: string
images: null
ignore: null
reference_format: null
labels: null

# Definition
classes: null
merge_classes: false
transforms: null
main_transform: none
froc_iou: 0.5
invalid: error
max_detections: null
drop_repeats: null
kpt_shape: null

# Prediction
missing: error
threshold: 0.5
pad: 0.0
model: null
setting: null
prediction_format: null
score_position: null
prediction_labels: null
class_offset: null
match_by: null
reverse_scores: null
prediction_size: null
prediction_padding: null
prediction_axes: null
prediction_scale: null
operating_point: false
tune_split: tune
min_complete_share: 0.99
max_false_masks: 0.25
max_miss_rate: null

# In no fingerprint
columns: null
statistics: null
cross: null
