"""The drop-in for MedCheck's module of this name."""

from cohortgate.tasks.findings.evaluation import evaluate_manifest

__all__ = ["evaluate_manifest"]
