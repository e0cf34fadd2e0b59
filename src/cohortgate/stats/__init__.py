"""Estimators, and the intervals and tests that are built on them. The unit is always the patient."""
