"""Is the new model no worse than the old one, on the same cohort, in every subgroup?

baseline = cohortgate.score("segmentation", "labels", "predictions/v1", cohort="cohort.csv")
candidate = cohortgate.score("segmentation", "labels", "predictions/v2", cohort="cohort.csv")
cohortgate.compare(baseline, candidate, rules="rules.yaml").verdict
cohortgate.check(candidate, rules="goals.yaml").verdict
cohortgate.rank({"v1": baseline, "v2": candidate}).overall
cohortgate.score("classification", y_true, y_score).to_frame()
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cohortgate.core.errors import InputError, NothingScoredError

if TYPE_CHECKING:
    from cohortgate.agreement import Agreement, compare_readers, study_readers
    from cohortgate.gate.verdict import Verdict
    from cohortgate.ranking import Leaderboard, rank
    from cohortgate.results.comparison import Comparison, check, compare
    from cohortgate.results.result import Result
    from cohortgate.results.scoring import score

__all__ = [
    "Agreement",
    "Comparison",
    "InputError",
    "Leaderboard",
    "NothingScoredError",
    "Result",
    "Verdict",
    "check",
    "compare",
    "compare_readers",
    "rank",
    "score",
    "study_readers",
]


def __getattr__(name: str) -> object:
    # pandas takes half a second to import, which `cohortgate --help` should not wait for.
    if name in ("Agreement", "compare_readers", "study_readers"):
        return getattr(import_module("cohortgate.agreement"), name)
    if name in ("Leaderboard", "rank"):
        return getattr(import_module("cohortgate.ranking"), name)
    if name in __all__:
        return getattr(import_module("cohortgate.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
