"""Tables over many segmentation runs: seeds side by side, and folds of a cross-validation."""

from cohortgate.tasks.segmentation.aggregate.outputs import Tables, aggregate

__all__ = ["Tables", "aggregate"]
