"""What the page of every verdict has: its sentence, its checks and the closing sections."""

from cohortgate.core.errors import counted
from cohortgate.gate.judge import ComparisonData
from cohortgate.gate.verdict import Judgement, Side, Verdict
from cohortgate.report import causes, wording
from cohortgate.report.html import tables
from cohortgate.report.html.caveats import verdict_caveats
from cohortgate.report.html.check_forests import check_forests, is_plotted
from cohortgate.report.html.page import Page, render
from cohortgate.report.html.tables import Cell, HtmlTable

_MOST_REASONS = 3
_MOST_DOUBTS = 10
_MOST_ROWS = 60


def verdict_report(template: str, ruling: ComparisonData, **own: object) -> Page:
    """Fill a template that extends verdict.html. `own` is the content of the sections that it adds."""
    judgement, arms = ruling.judgement, ruling.arms
    forests, undrawn = check_forests(judgement)
    doubts = [wording.evidence(check) for check in ruling.checks if check.verdict is Verdict.INCONCLUSIVE]
    reasons = [wording.evidence(check) for check in causes.blocking(judgement)[:_MOST_REASONS]]
    doubts = [] if doubts == reasons else doubts
    return render(
        template,
        judgement=judgement,
        title=wording.side_names(judgement),
        sentence=wording.sentence(judgement),
        reasons=reasons,
        blind=judgement.verdict is Verdict.PASS and bool(causes.blind_watches(judgement)),
        counts=f"{counted(judgement.cases, 'case')} of {counted(judgement.patients, 'patient')}",
        forests=forests,
        bounds={bound.name for forest in forests for row in forest.rows for bound in row.bounds},
        undrawn=undrawn,
        other_checks=other_checks(judgement),
        notes=ruling.notes,
        doubts=doubts[:_MOST_DOUBTS],
        more_doubts=wording.left_out(len(doubts) - _MOST_DOUBTS, "inconclusive check", "verdict.json"),
        seeds=max(len(arms.baseline), len(arms.candidate)) > 1,
        coverage=tables.coverage(
            list(zip(_roles(judgement), [*arms.baseline, *arms.candidate], strict=True))
        ),
        makeup=tables.makeup(arms.case_table[~arms.unscored]),
        caveats=verdict_caveats(ruling),
        fingerprints=_fingerprints(ruling),
        **own,
    )


def _roles(judgement: Judgement) -> dict[str, Side]:
    return {
        role if len(sides) == 1 else f"{role} {seed}": side
        for role, sides in (("Baseline", judgement.baseline), ("Candidate", judgement.candidate))
        for seed, side in enumerate(sides, start=1)
    }


def other_checks(judgement: Judgement) -> HtmlTable:
    checks = [check for check in judgement.checks if not is_plotted(check)]
    sides = ["baseline", "candidate"] if judgement.baseline else []
    rows = [
        [
            Cell(row.verdict),
            Cell(row.rule),
            Cell(wording.subject(check) if check.case else row.where),
            *(tables.sides(check.baseline, check.candidate) if sides else ()),
            Cell(row.estimate, check.estimate),
        ]
        for check in wording.by_urgency(checks, _MOST_ROWS)
        for row in [wording.check_row(check)]
    ]
    headings = ["Verdict", "Rule", "Where", *map(str.capitalize, sides), "Found"]
    return HtmlTable(
        "other-checks", headings, rows, 3, wording.left_out(len(checks) - len(rows), "check", "verdict.json")
    )


def _fingerprints(ruling: ComparisonData) -> list[tuple[str, str]]:
    judgement, cards = ruling.judgement, [*ruling.arms.baseline, *ruling.arms.candidate]
    shared = judgement.candidate[0].fingerprints
    lines = [("Cohort", shared.cohort), ("Definition", shared.definition)]
    if judgement.waived:
        lines.append(("Baseline's definition", judgement.baseline[0].fingerprints.definition))
    if judgement.cohort_change:
        lines.insert(1, ("Baseline's cohort", judgement.baseline[0].fingerprints.cohort))
    for (role, side), card in zip(_roles(judgement).items(), cards, strict=True):
        lines += [
            (f"{role} prediction", side.fingerprints.prediction),
            (f"{role} result", side.result),
            (f"{role} options", tables.settings(card.summary.options)),
        ]
    if judgement.history:
        lines.append(("First baseline result", judgement.history.first_baseline.result))
    return [*lines, ("Rules", judgement.rules_hash), ("Rules as stated", tables.settings(judgement.rules))]
