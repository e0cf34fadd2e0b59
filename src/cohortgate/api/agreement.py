"""A released import path, handed on."""

from cohortgate.agreement import Agreement, compare_readers

__all__ = ["Agreement", "compare_readers"]
