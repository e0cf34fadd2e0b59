"""How figures, checks and verdicts are put into words, the same in every kind of report."""

from collections.abc import Sequence
from typing import NamedTuple

from cohortgate.core.errors import counted, listing
from cohortgate.core.metric import Metric, leading_metrics
from cohortgate.core.observations import WHOLE
from cohortgate.core.scorecard import CaseCounts, Estimate
from cohortgate.gate.cases import LISTED
from cohortgate.gate.rules import GOALS
from cohortgate.gate.verdict import BaselineHistory, Check, Judgement, Verdict
from cohortgate.report import causes
from cohortgate.report.digits import UNDEFINED as UNDEFINED
from cohortgate.report.digits import change as change
from cohortgate.report.digits import figure as figure
from cohortgate.report.digits import span as span

_RULE_OF_THREE = 3
_UNUSUAL_GUARDS: dict[str | None, str] = {"none": "no guard", "worst_case": "worst-case guard"}


def estimate_figure(estimate: Estimate) -> str:
    """Format a value with as many digits as its interval has."""
    return figure(estimate.value, apart=(estimate.low, estimate.high))


def with_unit(name: str, metric: Metric) -> str:
    return f"{name} ({metric.unit})" if metric.unit else name


def case_counts(counts: CaseCounts, patients: int) -> str:
    lost = {"missing": counts.missing, "unscored": counts.unscored}
    remarks = ", ".join(f"{count:,} {status}" for status, count in lost.items() if count)
    return f"{counted(counts.expected, 'case')} of {counted(patients, 'patient')}" + (
        f" ({remarks})" if remarks else ""
    )


def side_names(judgement: Judgement) -> str:
    candidate, baseline = (
        ", ".join(s.name for s in side) for side in (judgement.candidate, judgement.baseline)
    )
    return f"{candidate} against {baseline or 'its goals'}"


class CheckRow(NamedTuple):
    """A check as the cells of a table."""

    verdict: str
    metric: str
    where: str
    rule: str
    baseline: str
    candidate: str
    estimate: str
    interval: str
    guarded: str
    worst_case: str
    patients: str


CHECK_HEADINGS = CheckRow(
    *("Verdict", "Metric", "Where", "Rule", "Baseline", "Candidate", "Difference", "95% interval"),
    *("Guarded", "Worst case", "Patients"),
)


def is_of_difference(check: Check) -> bool:
    """Return whether a check holds the change from the baseline against its limit."""
    return check.metric is not None and check.test in (None, "margin")


def is_signed(check: Check) -> bool:
    """Return whether a check is about a difference: from the baseline, or from the rest of the cohort."""
    return is_of_difference(check) or check.test == "max_gap"


def against_rest(subgroup: float | None, rest: float | None) -> str:
    return " against ".join(figure(value, apart=(subgroup, rest)) for value in (subgroup, rest))


def ideal(value: float) -> str:
    """Name the best value of a signed bias."""
    return f"{value:g}" if value else "zero"


def around(centre: float, distance: str) -> str:
    """Return a distance on both sides of a centre, which goes unsaid if it is zero."""
    return f"{centre:g} \N{PLUS-MINUS SIGN} {distance}" if centre else f"\N{PLUS-MINUS SIGN}{distance}"


def bound(value: float | None, check: Check) -> str:
    """Return a check's guarded or worst-case bound as text. For `within` it holds on both sides."""
    text = figure(value, signed=is_signed(check) and check.good_side != "within", limit=check.limit)
    return around(check.ideal, text) if check.good_side == "within" and value is not None else text


def with_guard(text: str, check: Check) -> str:
    """Add a check's guard to a name, unless it is the usual one."""
    return ", ".join(filter(None, (text, _UNUSUAL_GUARDS.get(check.guard))))


def check_row(check: Check) -> CheckRow:
    of_difference = is_signed(check)
    estimate = figure(check.estimate, signed=of_difference, apart=(check.low, check.high))
    if check.test == "max_gap":
        estimate = f"gap {estimate}"
    elif check.test in GOALS:
        estimate = f"value {estimate}"
    elif check.test == "broken_by":
        estimate = f"share {estimate}"
    elif check.from_zero:
        estimate = f"distance from {ideal(check.ideal)} {estimate}"
    elif check.metric is None:
        estimate = UNDEFINED if check.estimate is None else counted(int(check.estimate), "case")
    sides = check.baseline, check.candidate
    return CheckRow(
        verdict=check.verdict.value,
        metric=check.label or UNDEFINED,
        where=place(check),
        rule=with_guard(demand(check), check),
        baseline=figure(check.baseline, apart=sides),
        candidate=figure(check.candidate, apart=sides),
        estimate=estimate,
        interval=span(check.low, check.high, signed=of_difference, limit=check.limit),
        guarded=bound(check.guarded, check),
        worst_case=bound(check.worst_case, check),
        patients=f"{check.patients:,}",
    )


def check_table(judgement: Judgement, checks: Sequence[Check]) -> list[list[str]]:
    """Return the headings and then a row for each check, without the columns that would say nothing."""
    rows = [check_row(check) for check in checks]
    idle = {
        name for name in ("guarded", "worst_case") if all(getattr(row, name) == UNDEFINED for row in rows)
    }
    headings = CHECK_HEADINGS
    if not judgement.baseline:
        idle |= {"baseline", "candidate"}
        headings = headings._replace(estimate="Value")
        rows = [row._replace(estimate=row.estimate.removeprefix("value ")) for row in rows]
    return [[cell for name, cell in row._asdict().items() if name not in idle] for row in [headings, *rows]]


def place(check: Check) -> str:
    return str(check.slice) if check.case is None else f"case {check.case}"


def demand(check: Check) -> str:
    """Return a check's rule in a few words."""
    if check.rule == "watch":
        return f"watch, margin {abs(check.limit):g}" if check.limit else "watch"
    match check.test:
        case "margin":
            return f"margin {abs(check.limit):g}"
        case "at_most" | "at_least":
            return f"{check.test.replace('_', ' ')} {check.limit:g}"
        case "within":
            return f"within {around(check.ideal, f'{check.limit:g}')}"
        case "max_gap":
            return f"gap at most {abs(check.limit):g}"
        case "broken_by":
            return f"broken by {check.broken_by:g}, share at most {check.limit:g}"
    return {"never_worse": "never worse", "sentinels": "sentinel"}.get(
        check.rule, f"{check.rule} {check.limit:g}"
    )


def demand_in_full(check: Check) -> str:
    """Return a rule on a metric, as a sentence for someone who has not seen the rules."""
    margin = f"by more than {abs(check.limit):g}" if check.limit else "at all"
    worse = f"further from {ideal(check.ideal)}" if check.from_zero else "worse"
    if check.rule == "never_worse":
        return "Never worse: any worsening fails, whatever its interval."
    if check.rule == "watch":
        return (
            f"Watched: fails only if shown to be {worse} {margin}, after correcting for multiple comparisons."
        )
    if check.test == "margin":
        claim = f"the candidate is not {worse} {margin}"
    elif check.test == "max_gap":
        how = "differs from" if check.good_side == "within" else "is worse than"
        claim = f"no subgroup {how} the rest of the cohort {margin}"
    elif check.test == "broken_by":
        claim = (
            f"a share of at most {check.limit:g} of patients have a case worse by {check.broken_by:g} or more"
        )
    else:
        claim = f"the candidate's value is {demand(check)}"
    guard = (
        "" if check.guard in (None, "none") else f" and the {_UNUSUAL_GUARDS.get(check.guard, 'usual guard')}"
    )
    return f"Required: the whole interval{guard} must show that {claim}."


def evidence(check: Check) -> str:
    """Return the figures behind a check that blocks."""
    if check.verdict is Verdict.INCONCLUSIVE:
        return doubt(check, f" ({with_guard(demand(check), check)})" if check.metric else "")
    return f"{_failure(check)} {sentence_case(check.reason)}." if check.reason else _failure(check)


def sentence_case(text: str) -> str:
    return text[0].upper() + text[1:]


def _failure(check: Check) -> str:
    row = check_row(check)
    moved = f"{subject(check)} went from {row.baseline} to {row.candidate}"
    if check.rule in ("never_worse", "sentinels"):
        return f"{moved} ({row.estimate}), and may not get worse at all."
    interval = f"95% interval {row.interval}"
    if check.test == "max_gap":
        return (
            f"{subject(check)} is {against_rest(check.candidate, check.rest)} in the rest of the cohort, a "
            f"{row.estimate} ({interval}): wider than the limit of {abs(check.limit):g}."
        )
    if check.test == "broken_by":
        return (
            f"{subject(check)} got worse by {check.broken_by:g} or more in a share of "
            f"{figure(check.estimate)} of patients ({interval}), and the limit is {check.limit:g}."
        )
    if check.test == "margin":
        past = (
            f"worse by more than the margin of {abs(check.limit):g}" if check.limit else "shown to be worse"
        )
        amount = (
            f"{figure(check.estimate)} further from {ideal(check.ideal)}"
            if check.from_zero
            else f"a difference of {row.estimate}"
        )
        return f"{moved}, {amount} ({interval}): {past}."
    value = figure(check.candidate, limit=check.limit, apart=(check.low, check.high))
    return f"{subject(check)} is {value} ({interval}), and must be {demand(check)}."


def subject(check: Check) -> str:
    """Return what a check is about, such as `dice/fg in size = small`."""
    if check.metric is None:
        return check.rule if check.case is None else f"the sentinel {check.case}"
    return check.subject if check.case is None else f"{check.label} in {place(check)}"


def doubt(check: Check, rule: str = "") -> str:
    """Say why a check is inconclusive or fails despite its interval, and what would settle it."""
    way = f" as a {check.would_settle_as}" if check.would_settle_as else ""
    needed = (
        f" About {counted(check.patients_needed, 'patient')} like these would settle it{way}."
        if check.patients_needed
        else ""
    )
    return f"{subject(check)}{rule}: {check.reason}.{needed}"


def sentence(judgement: Judgement) -> str:
    """Return the verdict in a sentence."""
    change = judgement.cohort_change
    scope = (
        f" The cohort has changed, and this is about its {counted(change.shared, 'shared case')}."
        if change
        else ""
    )
    return _outcome(judgement) + scope + "".join(f" Caveat: {own.caveat}" for own in judgement.waived)


def _outcome(judgement: Judgement) -> str:
    checks = judgement.checks
    if judgement.verdict is not Verdict.PASS:
        blocking = causes.blocking(judgement)
        subjects = listing(dict.fromkeys(map(subject, blocking)), limit=3)
        outcome = "failed" if judgement.verdict is Verdict.FAIL else "could not be settled"
        share = f"{len(blocking):,} of {counted(len(checks), 'check')}"
        return f"{judgement.verdict.capitalize()}: {share} {outcome}: {subjects}."

    watched = [check for check in checks if check.rule == "watch"]
    held, findings = len(checks) - len(watched), []
    if held:
        findings.append("the check held" if held == 1 else f"all {held:,} checks held")
    if watched:
        findings.append(f"no regression found in {counted(len(watched), 'watched slice')}")
    return f"Pass: {', and '.join(findings)}.{_sensitivity(watched, judgement)}"


def _sensitivity(watched: Sequence[Check], judgement: Judgement) -> str:
    overall = [check for check in watched if check.slice == WHOLE and check.metric]
    summaries = [check for check in overall if judgement.declarations[str(check.metric)].components]
    blind = causes.blind_watches(judgement)
    drops = [
        f"{figure(check.detectable)} {judgement.declarations[str(check.metric)].unit}".rstrip()
        + f" in {check.label}"
        for check in summaries or overall
        if check not in blind
    ]
    text = ""
    if blind:
        names = listing(dict.fromkeys(check.label for check in blind), limit=4)
        text = (
            f" The watch could detect nothing in {names}: even the largest possible drop might have passed."
        )
    if drops:
        text += (
            f" The smallest drop that it could have seen in the whole cohort is {listing(drops, limit=4)}."
        )
    return text


def by_urgency(checks: Sequence[Check], limit: int) -> list[Check]:
    """Return the checks in their own order if they fit within `limit`, or else the most urgent."""
    if len(checks) <= limit:
        return list(checks)
    others = sorted((check for check in checks if check.verdict is not Verdict.FAIL), key=urgency)
    return [*causes.failures(checks), *others][:limit]


def urgency(check: Check) -> tuple[int, bool, bool]:
    """Return a key that sorts the checks that matter most first."""
    order = [Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS]
    return order.index(check.verdict), check.rule == "watch", check.slice != WHOLE


def findings(judgement: Judgement) -> list[str]:
    """Return what a reader should know beside the checks."""
    doubts = [check for check in judgement.checks if check.verdict is not Verdict.PASS and check.reason]
    lines = [*map(doubt, doubts[:10]), *cohort_lines(judgement), *apart_lines(judgement)]
    for kind, count, cases in (
        ("Broken", judgement.broken_cases, judgement.broken),
        ("Fixed", judgement.fixed_cases, judgement.fixed),
    ):
        if count:
            worst = list(dict.fromkeys(case.case for case in cases))[:3]
            lines.append(f"{kind}: {counted(count, 'case')}, led by {listing(worst)}.")
    if judgement.untested:
        small = dict.fromkeys(own.subject for own in judgement.untested)
        lines.append(
            f"Too small to tell: {listing(small, limit=5)}. These have too few patients, and were not tested."
        )
    return lines + reference_doubts(judgement) + history_lines(judgement) + judgement.notes


def reference_doubts(judgement: Judgement) -> list[str]:
    suspects = judgement.check_reference
    places = {"on": [own.subject for own in suspects.metrics], "on the cases": suspects.cases}
    # The list of cases is cut short, so its length is no count.
    cut = {"on the cases": " at least"} if len(suspects.cases) >= LISTED else {}
    return [
        f"Check the reference: both sides do very badly {where} "
        f"{listing(names, limit=5)}{cut.get(where, '')}."
        for where, names in places.items()
        if names
    ]


def cohort_lines(judgement: Judgement) -> list[str]:
    """Return what a comparison on the shared cases left out."""
    if (change := judgement.cohort_change) is None:
        return []
    lines = [
        f"Left out of the verdict, as {kind}: {counted(len(cases), 'case')} ({listing(cases, limit=5)})."
        for kind, cases in change.kinds.items()
    ]
    if change.ungated_subgroups:
        lines.append(f"Left out of the verdict, with no shared case: {listing(change.ungated_subgroups)}.")
    return lines


def apart_lines(judgement: Judgement) -> list[str]:
    leading = leading_metrics(judgement.declarations)
    return [
        f"On the {group} cases, {side.name} has "
        + listing(
            (f"{n} {estimate_figure(e)} ({span(e.low, e.high)})" for n, e in found.items() if n in leading),
            limit=4,
        )
        + "."
        for group, seeds in (judgement.cohort_change.apart.items() if judgement.cohort_change else ())
        for side, found in zip(judgement.candidate, seeds, strict=True)
    ]


def history_lines(judgement: Judgement) -> list[str]:
    if (history := judgement.history) is None:
        return []
    drifts = [
        f"{d.metric} {figure(d.difference, signed=True, apart=(d.low, d.high))} "
        f"({span(d.low, d.high, signed=True)})"
        for d in history.since_first
    ]
    return [
        f"Since the first promoted baseline, {history.first_baseline.name} "
        f"({counted(history.promotions, 'promotion')} in all){since_first_scope(history)}: "
        f"{listing(drifts, limit=6) or 'nothing to compare'}.",
        judged_line(history.candidates_judged),
    ]


def since_first_scope(history: BaselineHistory) -> str:
    shared = history.shared_cases
    return "" if shared is None else f", on the {counted(shared, 'case')} that the cohorts share"


def judged_line(candidates: int) -> str:
    caution = (
        " The more candidates are tried on one cohort, the likelier it is that one passes by luck."
        if candidates > 1
        else ""
    )
    return f"This cohort has judged {counted(candidates, 'candidate')}.{caution}"


def unseen_failures(patients: int) -> str:
    """Say how common a failure could be and still be absent here, by the rule of three."""
    return (
        f"With {counted(patients, 'patient')}, a kind of failure that strikes up to about "
        f"{unseen_share(patients)} of patients may not have occurred here at all."
    )


def unseen_share(patients: int) -> str:
    percent = 100 * min(1.0, _RULE_OF_THREE / max(patients, 1))
    return f"{percent:.0f}%" if percent >= 10 else f"{percent:.2g}%"


def left_out(count: int, noun: str, file: str) -> str:
    """Say where to find what there was no room for, or nothing when all is shown."""
    return f"{counted(count, f'more {noun}')} {'is' if count == 1 else 'are'} in {file}." if count > 0 else ""
