"""The gate's decisions, from the patients' data alone. The simulations in `benchmarks/gate` drive these."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from scipy import special

from cohortgate.gate.quantity import Quantity
from cohortgate.gate.verdict import Verdict
from cohortgate.stats.confidence import TAIL, Student, Z, holm
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.guards import Guard
from cohortgate.stats.harm import Harm, Shortfall

FAMILY_ERROR = 0.05
MIN_PATIENTS = 10
COULD_LACK_GAINS = (
    "these patients got worse, but that may be chance: a few patients in the cohort improved greatly, and a "
    "subgroup of this size could easily include none of them"
)
_COLLAPSED_SEED = "the worst seed is far below the baseline's seeds, but the seeds differ too much to tell"
_POWER = 0.8
_MOST_PATIENTS = 10_000_000
Key = TypeVar("Key")


@dataclass(frozen=True, eq=False)
class Claim:
    """The claim that a quantity lies on the good side of a limit."""

    quantity: Quantity
    limit: float
    sign: int
    """1 when the good side is above the limit."""
    guard: Guard = "usual"

    @classmethod
    def no_worse(cls, contrast: Contrast, margin: float, guard: Guard = "usual") -> "Claim":
        """Claim that the candidate is worse than the baseline by no more than a margin."""
        metric = contrast.metric
        quantity = Quantity(contrast, from_zero=metric.direction == "zero")
        return cls(quantity, -metric.sign * margin + 0.0, metric.sign, guard)

    @property
    def contrast(self) -> Contrast:
        return self.quantity.contrast

    @cached_property
    def harm(self) -> Harm:
        return self.quantity.harm(self.limit, self.sign)

    @property
    def has_interval(self) -> bool:
        return self.contrast.sampling is not None

    def is_testable(self, copies: float = 1.0) -> bool:
        """Return whether there are enough patients to tell. `copies` imagines that many of each."""
        enough = round(self.contrast.fewest_patients * copies, 6) >= MIN_PATIENTS
        return enough and self.has_interval

    def baseline_has_enough(self) -> bool:
        return all(own.informative >= MIN_PATIENTS for own in self.contrast.baseline)

    def guarded(self, guard: Guard, copies: float = 1.0) -> float:
        """Return the bound on the bad side, under a guard."""
        return self.quantity.bound(guard, -self.sign, copies)

    def clears(self, guard: Guard, copies: float = 1.0) -> bool:
        """Return whether the bound under a guard is on the good side of the limit."""
        return self._lead(self.guarded(guard, copies)) >= 0

    def is_past_limit(self, copies: float = 1.0) -> bool:
        """Return whether the whole standard interval is on the bad side."""
        return self._lead(self.quantity.bound("none", self.sign, copies)) < 0

    def is_shown_when_capped(self) -> bool:
        """Return whether the harm is shown when no patient's loss counts for more than a cap."""
        return self.harm.is_capped and self.harm.p_value < TAIL

    def has_no_width(self) -> bool:
        low, high = self.contrast.interval()
        return high - low <= 10 * self.contrast.noise

    def verdict(self, copies: float = 1.0) -> Verdict:
        if not self.is_testable(copies):
            return Verdict.INCONCLUSIVE
        if self._lead(self.quantity.value) < 0:
            shown = self.is_past_limit(copies) or (copies == 1 and self.is_shown_when_capped())
            return Verdict.FAIL if shown else Verdict.INCONCLUSIVE
        proves_nothing = self.guard == "none" and self.has_no_width()
        return (
            Verdict.PASS if self.clears(self.guard, copies) and not proves_nothing else Verdict.INCONCLUSIVE
        )

    def patients_needed(self) -> tuple[int, Verdict] | None:
        """Return the cohort size at which patients like these would settle the claim, and which way."""
        patients = self.contrast.patients
        too_few, enough = patients, _MOST_PATIENTS
        if not self.has_interval or (way := self.verdict(enough / patients)) is Verdict.INCONCLUSIVE:
            return None
        while enough - too_few > max(1, too_few // 200):
            middle = max(too_few + 1, math.isqrt(too_few * enough))
            too_few, enough = (
                (too_few, middle) if self.verdict(middle / patients) is way else (middle, enough)
            )
        return enough, way

    def power(self) -> "Power":
        """Return what decides the smallest worsening that a scan would find. The claim needs an interval."""
        confidence, metric = self.contrast.confidence(), self.contrast.metric
        assert confidence is not None
        student = confidence.student()
        mirrored = replace(self.contrast, mirrored=True).confidence() if self.quantity.from_zero else None
        # Two models that rank alike have no error, which says nothing of two that differ.
        is_alike = not (student.error or metric.proportion)
        return Power(
            margin=abs(self.limit),
            student=student,
            error=abs(self.guarded("usual") - self.quantity.value) / Z if is_alike else student.error,
            trials=self.contrast.fewest_patients if metric.proportion else None,
            mirrored=(mirrored.student().error, metric.score(self.contrast.baseline_value))
            if mirrored
            else None,
        )

    def _lead(self, value: float) -> float:
        """Return how far a value is on the good side, give or take rounding."""
        return self.sign * (value - self.limit) + self.contrast.noise


class Power(NamedTuple):
    """What decides how small a worsening a test of one claim would find."""

    margin: float
    student: Student
    error: float
    trials: int | None
    """The patients of a proportion."""
    mirrored: tuple[float, float] | None
    """For a signed bias: the error of the two sides' sum, and the baseline's distance from the ideal."""

    def detectable(self, tests: int) -> float:
        """Return the smallest worsening that a scan of this many tests would find four times in five."""
        reach = -float(special.stdtrit(self.student.freedom, [first_step(tests), 1 - _POWER]).sum())
        if self.mirrored:
            # The candidate must also be told from a bias of the baseline's size and the other sign.
            error, bias = self.mirrored
            if (beyond := reach * error - 2 * bias) > reach * self.student.error:
                return self.margin + beyond
        if self.trials is None:
            return self.margin + reach * self.error
        # Outcomes that change add variance of their own: at most change / patients, when whole patients
        # change. The excess over the margin is then the root of a quadratic.
        half = reach**2 / self.trials / 2
        return min(
            1.0, self.margin + half + math.sqrt(half**2 + 2 * half * self.margin + (reach * self.error) ** 2)
        )


class HarmTest(NamedTuple):
    """All that a scan usually needs of a claim. It holds no patient's data."""

    p_value: float
    p_value_among_many: float
    shortfall: Shortfall | None
    is_testable: bool
    has_seeds: bool

    @classmethod
    def of(cls, claim: Claim, *, is_subgroup: bool) -> "HarmTest | None":
        """Return None where there are too few patients. A subgroup that only the candidate lacks may fail."""
        if claim.is_testable() or (is_subgroup and claim.baseline_has_enough() and claim.has_interval):
            harm = claim.harm
            return cls(
                harm.p_value,
                harm.p_value_among_many,
                harm.shortfall,
                claim.is_testable(),
                claim.contrast.has_seeds,
            )
        return None


class ScanResult(NamedTuple):
    """What a scan found of one claim."""

    verdict: Verdict
    p_value: float
    """After Holm's correction."""
    reason: str | None = None
    """Why the verdict is not the one that the p-value gives."""


def scan(
    tests: Mapping[Key, HarmTest], claim_of: Callable[[Key], Claim], cohort_of: Callable[[Key], Contrast]
) -> dict[Key, ScanResult]:
    """Test for harm, as one family.

    A test's claim, and its contrast in the whole cohort, are asked for only where they matter. So a large
    cohort's claims need not all be in memory.
    """

    def outcome(key: Key, adjusted: float) -> tuple[Verdict, str | None]:
        test, tail = tests[key], first_step(len(tests))
        # Holm's last step is laxer than a 95% interval.
        if adjusted > FAMILY_ERROR or test.p_value >= TAIL:
            collapsed = test.has_seeds and claim_of(key).harm.has_collapsed_seed(tail)
            return (Verdict.INCONCLUSIVE, _COLLAPSED_SEED) if collapsed else (Verdict.PASS, None)
        if test.shortfall and test.shortfall.could_lack_gains(cohort := cohort_of(key), tail):
            stands_out = claim_of(key).harm.stands_out(cohort, tail)
            return Verdict.INCONCLUSIVE if stands_out else Verdict.PASS, COULD_LACK_GAINS
        return Verdict.FAIL, None

    found = {}
    for key, adjusted in zip(tests, holm([own.p_value_among_many for own in tests.values()]), strict=True):
        verdict, reason = outcome(key, adjusted)
        if tests[key].is_testable or verdict is Verdict.FAIL:
            found[key] = ScanResult(verdict, adjusted, reason)
    return found


def first_step(tests: int) -> float:
    """Return the level that Holm's procedure asks of the smallest p-value."""
    return min(TAIL, FAMILY_ERROR / tests)
