"""The stages of dvc.yaml, and the checks of what they recorded."""
