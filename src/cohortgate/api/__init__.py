"""Released import paths, handed on."""

from cohortgate.gate.verdict import Verdict
from cohortgate.results.comparison import Comparison, check, compare
from cohortgate.results.result import Result
from cohortgate.results.scoring import score

__all__ = ["Comparison", "Result", "Verdict", "check", "compare", "score"]
