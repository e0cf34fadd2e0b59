"""The gate's decisions, from the patients' data alone. The simulations in `benchmarks/gate` drive these."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from scipy import special

from cohortgate.gate.quantity import Quantity
from cohortgate.gate.verdict import Verdict
from cohortgate.stats.confidence import TAIL, Z, holm
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.guards import Guard
from cohortgate.stats.harm import Harm

FAMILY_ERROR = 0.05
MIN_PATIENTS = 10
COULD_LACK_GAINS = (
    "these patients got worse, but a few others gain so much that a subgroup of this size could lack "
    "them by chance"
)
_COLLAPSED_SEED = "the worst seed is far below the baseline's seeds, but the seeds differ too much to tell"
_POWER = 0.8
_MOST_PATIENTS = 10_000_000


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

    def detectable(self, tests: int) -> float:
        """Return the smallest worsening that a scan of this many tests would find four times in five."""
        confidence, margin = self.contrast.confidence(), abs(self.limit)
        assert confidence is not None
        student = confidence.student()
        reach = -float(special.stdtrit(student.freedom, [first_step(tests), 1 - _POWER]).sum())
        if self.quantity.from_zero and (mirrored := replace(self.contrast, mirrored=True).confidence()):
            # The candidate must also be told from a bias of the baseline's size and the other sign.
            beyond = reach * mirrored.student().error - 2 * self.contrast.metric.score(
                self.contrast.baseline_value
            )
            if beyond > reach * student.error:
                return margin + beyond
        if not self.contrast.metric.proportion:
            # Two models that rank alike have no error, which says nothing of two that differ.
            return margin + reach * (student.error or abs(self.guarded("usual") - self.quantity.value) / Z)
        # Outcomes that change add variance of their own: at most change / patients, when whole patients
        # change. The excess over the margin is then the root of a quadratic.
        half = reach**2 / self.contrast.fewest_patients / 2
        return min(1.0, margin + half + math.sqrt(half**2 + 2 * half * margin + (reach * student.error) ** 2))

    def _lead(self, value: float) -> float:
        """Return how far a value is on the good side, give or take rounding."""
        return self.sign * (value - self.limit) + self.contrast.noise


class ScanResult(NamedTuple):
    """What a scan found of one claim."""

    verdict: Verdict
    p_value: float
    """After Holm's correction."""
    reason: str | None = None
    """Why the verdict is not the one that the p-value gives."""


def scan(claims: Mapping[Claim, Claim]) -> dict[Claim, ScanResult]:
    """Test for harm, as one family. `claims` maps each claim to the same one about the whole cohort.

    Claims with too few patients are left out. A subgroup that only the candidate lacks may still fail.
    """
    tested = [
        claim
        for claim, whole in claims.items()
        if claim.is_testable()
        or (claim is not whole and claim.baseline_has_enough() and claim.contrast.sampling)
    ]
    found = {}
    for claim, adjusted in zip(
        tested, holm([claim.harm.p_value_among_many for claim in tested]), strict=True
    ):
        verdict, reason = _outcome(claim.harm, adjusted, claims[claim].contrast, first_step(len(tested)))
        if claim.is_testable() or verdict is Verdict.FAIL:
            found[claim] = ScanResult(verdict, adjusted, reason)
    return found


def _outcome(harm: Harm, adjusted: float, cohort: Contrast, tail: float) -> tuple[Verdict, str | None]:
    # Holm's last step is laxer than a 95% interval.
    if adjusted > FAMILY_ERROR or harm.p_value >= TAIL:
        return (
            (Verdict.INCONCLUSIVE, _COLLAPSED_SEED) if harm.has_collapsed_seed(tail) else (Verdict.PASS, None)
        )
    if harm.could_lack_gains(cohort, tail):
        return Verdict.INCONCLUSIVE if harm.stands_out(cohort, tail) else Verdict.PASS, COULD_LACK_GAINS
    return Verdict.FAIL, None


def first_step(tests: int) -> float:
    """Return the level that Holm's procedure asks of the smallest p-value."""
    return min(TAIL, FAMILY_ERROR / tests)
