"""How well human readers agree, and whether a model is as good as they are."""

from cohortgate.agreement.outputs import Agreement
from cohortgate.agreement.run import compare_readers

__all__ = ["Agreement", "compare_readers"]
