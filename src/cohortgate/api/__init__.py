"""Score, compare, and keep the results on disk."""

from cohortgate.api.comparison import Comparison, check, compare
from cohortgate.api.result import Result
from cohortgate.api.scoring import score
from cohortgate.gate.verdict import Verdict

__all__ = ["Comparison", "Result", "Verdict", "check", "compare", "score"]
