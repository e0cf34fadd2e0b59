"""Apply the rules to two results. Nothing here knows which task they came from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.waiver import Waiver
from cohortgate.execution.progress import step, track
from cohortgate.execution.threads import one_blas_thread
from cohortgate.gate.arms import Arms
from cohortgate.gate.cases import change_limits, changed_cases, largest, suspects
from cohortgate.gate.comparable import Named, refuse_incomparable
from cohortgate.gate.corrections import corrected_since
from cohortgate.gate.lopsided import unless_lopsided
from cohortgate.gate.notes import notes_on, worst_seed_notes
from cohortgate.gate.require import check_requirement
from cohortgate.gate.rules import Rules, Watch
from cohortgate.gate.shared import SharedArms
from cohortgate.gate.strict import check_coverage, check_never_worse, check_sentinels
from cohortgate.gate.verdict import METHOD, CaseChange, Check, Difference, Judgement, Side, Suspects, Verdict
from cohortgate.gate.waivers import waived
from cohortgate.gate.watch import check_watches


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonData:
    """A judgement with the data behind it."""

    judgement: Judgement
    """The content of `verdict.json`."""
    arms: Arms
    changes: pd.DataFrame
    """A table of every broken and fixed case."""

    @property
    def verdict(self) -> Verdict:
        """The overall `Verdict`, which is the worst of the checks' verdicts."""
        return self.judgement.verdict

    @property
    def checks(self) -> list[Check]:
        """One entry for each rule, metric and subgroup, with the keys that `verdict.json` gives it."""
        return self.judgement.checks

    @property
    def broken(self) -> list[CaseChange]:
        """The 200 largest changes for the worse, each with its `case`, `metric` and `difference`."""
        return self.judgement.broken

    @property
    def fixed(self) -> list[CaseChange]:
        """The 200 largest changes for the better, in the same form."""
        return self.judgement.fixed

    @property
    def notes(self) -> list[str]:
        """Remarks that bear on the verdict, as sentences."""
        return self.judgement.notes

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.verdict}, {counted(len(self.checks), 'check')}>"


@step("Applying the rules")
@one_blas_thread()
def judge(
    baseline: Sequence[Named],
    candidate: Sequence[Named],
    rules: Rules,
    *,
    on_shared: bool = False,
    removed: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    waivers: Sequence[Waiver] = (),
    waive: Collection[str] = (),
) -> ComparisonData:
    """Apply the rules. Each side is one result for each training seed, and for goals the baseline is empty.

    `removed` has the patient of each case that the baseline had before it was scored again on this cohort.
    `waivers` are the task's, and `waive` names those that the user accepts.
    """
    arms = align(baseline, candidate, on_shared=on_shared, waivers=waivers, waive=waive)
    if removed:
        arms.dropped = pd.DataFrame(removed.items(), columns=["case", "patient"])
        arms.ungated = frozenset(removed)
    try:
        checks, untested = apply_rules(rules, arms)
    except InputError as error:
        raise InputError(f"{rules.source}: {error}") from None

    limits = change_limits(checks, arms) if baseline else {}
    changes = changed_cases(limits, arms)
    moved = changes.groupby("change")["case"].nunique()
    compared = arms.case_table[~arms.unscored]
    judgement = Judgement(
        method=METHOD,
        verdict=Verdict.worst(check.verdict for check in checks),
        task=candidate[0].card.task,
        baseline=[side_of(named) for named in baseline],
        candidate=[side_of(named) for named in candidate],
        rules_hash=rules.digest,
        rules=rules.stated,
        cases=len(compared),
        patients=compared["patient"].nunique(),
        checks=checks,
        untested=untested,
        differences=[arms.difference(name) for name in track(arms.declarations, "Comparing each metric")],
        broken=largest(changes, "broken"),
        fixed=largest(changes, "fixed"),
        broken_cases=int(moved.get("broken", 0)),
        fixed_cases=int(moved.get("fixed", 0)),
        change_limits=limits,
        check_reference=suspects(arms) if baseline else Suspects(metrics=[], cases=[]),
        cohort_change=arms.cohort_change() if isinstance(arms, SharedArms) else None,
        removed_before_scoring=dict(removed or {}),
        waived=waived(baseline[0].card, candidate[0].card, waivers) if baseline else [],
        declarations=arms.declarations,
        notes=[
            *filter(None, [corrected_since({own.name: own.card for own in [*baseline, *candidate]})]),
            *worst_seed_notes(candidate, checks, arms),
            *notes,
            *notes_on(arms, checks, list(limits)),
        ],
    )
    return ComparisonData(judgement, arms, changes)


def align(
    baseline: Sequence[Named],
    candidate: Sequence[Named],
    *,
    on_shared: bool = False,
    waivers: Sequence[Waiver] = (),
    waive: Collection[str] = (),
) -> Arms:
    refuse_incomparable(baseline, candidate, on_shared=on_shared, waivers=waivers, waive=waive)
    old, new = ([named.card for named in side] for side in (baseline, candidate))
    is_changed = old and old[0].fingerprints.cohort != new[0].fingerprints.cohort
    return (SharedArms if is_changed else Arms)(old, new)


def apply_rules(rules: Rules, arms: Arms) -> tuple[list[Check], list[Difference]]:
    """Return every check, and the watched slices that are too small to tell."""
    if not arms.baseline and (rules.is_silent or rules.needing_baseline):
        found = (
            f"{listing(rules.needing_baseline)} cannot apply"
            if rules.needing_baseline
            else "a goal is needed"
        )
        raise InputError(
            f"with no baseline, {found}. One result alone can only be held to goals: `require` rules with "
            "at_least, at_most, within or max_gap, as in `require: {metric: NAME, at_least: 0.8}`. For other "
            "rules, run `cohortgate compare BASELINE CANDIDATE`."
        )
    if rules.is_silent and not arms.headlines:
        raise InputError(
            "the results have no headline metric to watch. Name a metric in a rules file, as in `watch: "
            "{metric: NAME, by: all}`, and pass it with --rules."
        )
    watches = [Watch(metric=arms.headlines, by=["all"])] if rules.is_silent else rules.watch
    watched, untested = check_watches(watches, arms)
    checks = [
        *(check for rule in rules.require for check in check_requirement(rule, arms, rules.guard)),
        *watched,
        *check_never_worse(rules.never_worse, arms),
        *check_sentinels(rules.sentinels, arms),
        *check_coverage(rules, arms),
    ]
    return unless_lopsided(checks, arms), untested


def side_of(named: Named) -> Side:
    return Side(name=named.name, result=named.card.digest, fingerprints=named.card.fingerprints)
