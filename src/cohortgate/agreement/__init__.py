"""How well human readers agree, and whether a model is as good as they are."""

from cohortgate.agreement.outputs import Agreement
from cohortgate.agreement.run import compare_readers
from cohortgate.agreement.study import study_readers
from cohortgate.agreement.study_outputs import ReaderStudy

__all__ = ["Agreement", "ReaderStudy", "compare_readers", "study_readers"]
