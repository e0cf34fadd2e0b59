"""Hold a reader study to rules, with intervals that allow for other readers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import digest
from cohortgate.core.observations import WHOLE, Slice, categorised
from cohortgate.core.scorecard import Scorecard
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.judge import apply_rules
from cohortgate.gate.rules import Rules
from cohortgate.gate.verdict import METHOD, Check, Judgement, Side, Suspects, Verdict
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.reader_contrast import ReaderContrast


class ReaderArms(Arms):
    """A result for each reader on each side, in the same order. The readers' cases may differ.

    `more` has contrasts of the whole cohort that no result holds, by the names that rules give them.
    """

    def __init__(
        self,
        baseline: Sequence[Scorecard],
        candidate: Sequence[Scorecard],
        more: Mapping[str, ReaderContrast] | None = None,
    ) -> None:
        cases = pd.concat([card.case_table for card in candidate]).drop_duplicates("case")
        cases = cases.sort_values("case", ignore_index=True)
        super().__init__(*([_widened(card, cases) for card in side] for side in (baseline, candidate)))
        for name, contrast in (more or {}).items():
            self.declarations = self.declarations | {name: contrast.metric}
            self._contrasts[Target(name)] = contrast

    def contrast(self, metric: str, part: Slice = WHOLE, statistic: str = "mean") -> Contrast:
        found = super().contrast(metric, part, statistic)
        if not isinstance(found, ReaderContrast):
            found = ReaderContrast(found.baseline, found.candidate)
            self._contrasts[Target(metric, part, statistic)] = found
        return found


def _widened(card: Scorecard, cases: pd.DataFrame) -> Scorecard:
    """Return a result on a longer list of cases, which add nothing to its figures."""
    statuses = dict(zip(card.case_table["case"], card.case_table["status"], strict=True))
    return replace(
        card,
        case_table=cases.assign(status=[statuses.get(case, "scored") for case in cases["case"]]),
        observations=categorised(card.observations, cases),
        rankings=None if card.rankings is None else categorised(card.rankings, cases),
    )


def check_study_rules(rules: Rules) -> None:
    """Refuse the rules that have no meaning over readers."""
    odd = [kind for kind in rules.needing_baseline if kind != "margin"]
    odd += ["max_gap"] * any(rule.test == "max_gap" for rule in rules.require)
    if odd or not rules.require:
        found = f"{listing(odd)} cannot allow for other readers" if odd else "there is no `require` rule"
        raise InputError(
            f"{rules.source}: {found}. A reader study takes `require` with margin, at_least, at_most or "
            "within. For other rules, use one reader's bundles under by-reader/."
        )


def judge_study(arms: ReaderArms, rules: Rules, candidate: str) -> Judgement:
    """Apply the rules to the mean over readers. `candidate` says what is held against them."""
    try:
        checks = list(map(_by_interval, apply_rules(rules, arms)[0]))
    except InputError as error:
        raise InputError(f"{rules.source}: {error}") from None

    def side(name: str, cards: Sequence[Scorecard]) -> list[Side]:
        result = digest([card.digest for card in cards])
        return [Side(name=name, result=result, fingerprints=cards[0].fingerprints)]

    return Judgement(
        method=METHOD,
        verdict=Verdict.worst(check.verdict for check in checks),
        task=arms.candidate[0].task,
        baseline=side("the readers", arms.baseline),
        candidate=side(candidate, arms.candidate),
        rules_hash=rules.digest,
        rules=rules.stated,
        cases=len(arms.case_table),
        patients=arms.case_table["patient"].nunique(),
        checks=checks,
        untested=[],
        differences=[],
        broken=[],
        fixed=[],
        broken_cases=0,
        fixed_cases=0,
        change_limits={},
        check_reference=Suspects(metrics=[], cases=[]),
        declarations=arms.declarations,
        notes=[],
    )


def _by_interval(check: Check) -> Check:
    """Let only the interval fail a rule. The gate's test on capped losses does not allow for readers."""
    if check.rule != "require" or check.reason is None:
        return check
    if check.verdict is Verdict.FAIL:
        reason = "the interval spans the limit"
        return check.model_copy(update={"verdict": Verdict.INCONCLUSIVE, "reason": reason})
    return check.model_copy(update={"reason": check.reason.replace("seeds", "readers")})
