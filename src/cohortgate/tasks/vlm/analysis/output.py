"""The analyses as tables for a terminal, and as JSON."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from cohortgate.core.errors import counted, listing
from cohortgate.core.hashing import rounded
from cohortgate.formats.storage import ownership
from cohortgate.formats.storage.atomic import json_text, write_file
from cohortgate.gate.claim import MIN_PATIENTS
from cohortgate.gate.verdict import Verdict
from cohortgate.report.terminal import print_table, say
from cohortgate.report.wording import UNDEFINED, figure, span
from cohortgate.tasks.vlm.analysis.analysis import Analysis, ModelAnalysis
from cohortgate.tasks.vlm.analysis.blind_spots import BlindSpots
from cohortgate.tasks.vlm.analysis.calibration import Calibration, Concordance, Detection, Limits
from cohortgate.tasks.vlm.analysis.comparison import WHOLE, RunComparison
from cohortgate.tasks.vlm.analysis.rates import Rate, Rates
from cohortgate.tasks.vlm.analysis.risks import Risks, State
from cohortgate.tasks.vlm.analysis.saturation import Saturation
from cohortgate.tasks.vlm.records import GRADES_FILE, Severity

_MOST_TASKS = 30
_CLASSES = {
    "A": "missed",
    "B": "wrong diagnosis",
    "C": "wrong place",
    "D": "overcall",
    "E": "refusal",
    "none": "low score",
}
_PAIRED = {
    Verdict.PASS: "no regression found",
    Verdict.FAIL: "regression",
    Verdict.INCONCLUSIVE: f"under {MIN_PATIENTS} tasks",
}


def check_not_an_input(out: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse to write over an input. Of a folder, the grades and the YAML files are read."""
    for path in filter(None, inputs):
        read = [path / GRADES_FILE, *path.rglob("*.y*ml")] if path.is_dir() else [path]
        ownership.check_not_an_input(out, read)


def write_json(path: Path | None, result: Analysis | Saturation | Calibration | Risks) -> None:
    if path:
        write_file(path, json_text({"schema_version": 1} | rounded(asdict(result))))
        say(f"Wrote {path}")


def print_analysis(analysis: Analysis) -> None:
    for name, own in analysis.models.items():
        _print_model(name, own)
    if len(analysis.models) > 1 and analysis.always_fail is not None:
        _print_tasks("Always fail, for every model", analysis.always_fail)
        _print_blind_spots(analysis.blind_spots)
    _print_notes(analysis.notes)


def print_saturation(found: Saturation) -> None:
    rows = [
        [
            run.run,
            run.model,
            str(run.grading),
            *_numbers(run.tasks, run.total_grades, run.unscored),
            f"{run.truncated:,} ({figure(run.truncated_rate)})",
        ]
        for run in found.runs
    ]
    print_table(["Run", "Model", "Grading", "Tasks", "Scored", "Unscored", "Truncated"], rows, text_columns=3)
    rows = [
        [name, *_numbers(share.tasks, share.saturated), figure(share.saturation_rate)]
        for name, share in ({WHOLE: found.overall} | found.by_modality).items()
    ]
    print_table(["Modality", "Tasks", "Saturated", "Share"], rows)
    _print_tasks("Saturated", found.saturated_tasks)
    _print_tasks("Promote to the regression suite", found.promotions)
    _print_tasks("Retire", found.retirements)
    _print_notes(found.notes)


def print_calibration(found: Calibration) -> None:
    for name, own in found.models.items():
        say(f"{name}: {own.grading}", "bold")
        say(
            f"{counted(own.total_grades, 'scored trial')}. Left out: {own.truncated:,} truncated and "
            f"{own.not_judged:,} not judged of those, and {own.unscored:,} unscored.\n"
        )
        for rater, concordance in (("Layer 0", own.layer0), ("Physicians", own.physicians)):
            if concordance:
                _print_concordance(rater, concordance, found.limits)
        if own.detection:
            _print_detection(own.detection)
        _print_notes(own.notes)
    _print_notes(found.notes)
    limits = f"class kappa {found.limits.kappa:g} and agreement {found.limits.agreement:g}"
    sentences = {
        Verdict.PASS: f"No drift: the limits, {limits}, are met over all tasks.",
        Verdict.FAIL: f"Drift: the limits, {limits}, are not met over all tasks.",
        Verdict.INCONCLUSIVE: "No data: a model has no judged trial with a second grade to set against it. "
        "Grade with a judge, check the calibration set and the physicians' file, or choose a --model.",
    }
    say(sentences[found.verdict], "bold")


def print_risks(found: Risks) -> None:
    by_state = {state: [own for own in found.entries if own.state == state] for state in get_args(State)}
    rows = [
        [own.id, own.task_id, own.severity, own.state, own.evidence, _harm(own.tier4)]
        for entries in by_state.values()
        for own in entries
    ]
    if rows:
        headings = ["Entry", "Task", "Severity", "State", f"In {found.campaign}", "Tier 4"]
        print_table(headings, rows, text_columns=len(headings))
    tally = ", ".join(f"{len(entries):,} {state}" for state, entries in by_state.items())
    say(f"Open entries: {tally}. Not open: {len(found.not_open):,}.")
    if by_state["no longer shown"]:
        say("An entry stays open until a person changes its status.")
    _print_notes(found.notes)


def _harm(noted: Mapping[str, str | None] | None) -> str:
    return " ".join(filter(None, (noted["verdict"], noted["time_to_harm_category"]))) if noted else ""


def _print_detection(found: Detection) -> None:
    failed, passed = found.both_fail + found.only_physician_fails, found.both_pass + found.only_judge_fails
    say(
        f"Sensitivity {figure(found.sensitivity)}: the judge fails {found.both_fail:,} of the {failed:,} "
        f"that physicians fail. Specificity {figure(found.specificity)}: it passes {found.both_pass:,} of "
        f"the {passed:,} that they pass.\n"
    )


def _print_model(name: str, own: ModelAnalysis) -> None:
    whole = own.overall
    say(f"{name}: {own.grading}", "bold")
    say(
        f"{counted(whole.total_grades, 'scored trial')} of {counted(whole.tasks, 'task')}. "
        f"Unscored and left out: {whole.unscored:,}. "
        f"Truncated and failed: {whole.truncated:,} (rate {figure(whole.truncated_rate)}).\n"
    )
    axes = {"modality": own.by_modality, "anatomy": own.by_anatomy, "difficulty": own.by_difficulty}
    parts = {WHOLE: whole} | {
        f"{axis} = {level}": rates for axis, levels in axes.items() for level, rates in levels.items()
    }
    print_table(
        ["Subgroup", "Tasks", "Passed", "Pass rate", "95% over tasks", "Wilson over trials", "Score"],
        ([part, *_rate_cells(rates)] for part, rates in parts.items()),
    )
    print_table(
        ["Subgroup", *(f"pass{sign}{k}" for k in whole.pass_at for sign in "@^")],
        (
            [
                part,
                *(_with_interval(by_k[k]) for k in rates.pass_at for by_k in (rates.pass_at, rates.pass_all)),
            ]
            for part, rates in parts.items()
        ),
    )
    rows = [
        [f"{label}: {meaning}", *_numbers(whole.failure_classes.get(label, failed), failed)]
        for label, meaning in _CLASSES.items()
        if (failed := whole.failed_by_class.get(label, 0)) or label in whole.failure_classes
    ]
    if rows:
        print_table(["Class", "Trials", "Failed"], rows)
    if whole.severities:
        rows = [[severity, *_numbers(whole.severities.get(severity, 0))] for severity in get_args(Severity)]
        print_table(["Severity", "Trials"], rows)
    _print_tasks("Always fail", own.always_fail)
    _print_blind_spots(own.blind_spots)
    _print_notes(own.notes)
    if own.regression:
        _print_comparison(name, own.regression)
    say("")


def _rate_cells(rates: Rates) -> list[str]:
    return [
        f"{rates.tasks:,}",
        f"{rates.passed:,}/{rates.total_grades:,}",
        figure(rates.pass_rate),
        span(*rates.bootstrap_ci) if rates.tasks else UNDEFINED,
        span(*rates.wilson_ci),
        figure(rates.mean_score),
    ]


def _with_interval(rate: Rate) -> str:
    return f"{figure(rate.value)} ({span(rate.low, rate.high)})" if rate.tasks else UNDEFINED


def _print_comparison(name: str, found: RunComparison) -> None:
    graded = "different judges" if found.caveat else f"both {found.grading}"
    say(f"\n{name} against the prior run of {found.prior_model}: {graded}\n", "bold")
    rows = [
        [
            part,
            f"{change.tasks:,}",
            figure(change.prior_rate),
            figure(change.current_rate),
            figure(change.z_score, signed=True),
            figure(change.difference, signed=True),
            span(change.low, change.high, signed=True) if change.tasks > 1 else UNDEFINED,
            _PAIRED[change.verdict],
        ]
        for part, change in ({WHOLE: found.overall} | found.details).items()
    ]
    print_table(["Modality", "Tasks", "Prior", "Now", "z", "Difference", "95% paired", "Paired test"], rows)
    regressed = found.regressed_modalities
    say(
        "z test, over trials: "
        f"{f'regression in {listing(regressed)}' if regressed else 'no regression found'}."
    )
    say(f"Paired test, over tasks: {_PAIRED[found.paired_verdict]}.")
    if found.caveat:
        say(f"Caveat: {found.caveat}", "bold")
    for category, tasks in found.categories.items():
        _print_tasks(category, tasks)
    _print_notes(found.notes)


def _print_blind_spots(spots: BlindSpots | None) -> None:
    def size(by_scenario: Mapping[str, Sequence[str]]) -> int:
        return sum(map(len, by_scenario.values()))

    if spots is None:
        return
    say(
        f"Of those, in the other benchmark: {size(spots.shared):,} always fail too, "
        f"{size(spots.passed_there):,} pass at least once, {size(spots.not_tested_there):,} have no result "
        f"and {len(spots.no_scenario):,} have no scenario id. Its rows with no result: {spots.blank_rows:,}."
    )
    if spots.shared:
        rows = [[scenario, ", ".join(tasks)] for scenario, tasks in spots.shared.items()]
        print_table(["Shared blind spot", "Tasks"], rows, text_columns=2)


def _print_concordance(rater: str, found: Concordance, limits: Limits) -> None:
    say(f"{rater} against the judge")
    rows = [
        [
            part,
            *_numbers(own.pairs, own.tasks),
            figure(own.kappa, limit=limits.kappa),
            figure(own.agreement, limit=limits.agreement),
            figure(own.binary_kappa),
            figure(own.binary_agreement),
            "below" if own.drift else "met",
        ]
        for part, own in ({WHOLE: found.overall} | found.by_modality).items()
    ]
    headings = ["Class kappa", "Agreement", "Binary kappa", "Agreement", "Limits"]
    print_table(["Modality", "Pairs", "Tasks", *headings], rows)
    matrix = found.overall.confusion_matrix
    print_table(
        [rater, *(f"Judge {label}" for label in matrix)],
        ([label, *_numbers(*row.values())] for label, row in matrix.items()),
    )
    if found.pearson:
        rows = [[name, figure(own.r), f"{own.pairs:,}"] for name, own in found.pearson.items()]
        print_table(["Dimension", "Pearson r", "Pairs"], rows)


def _print_tasks(heading: str, tasks: Sequence[str]) -> None:
    say(f"{heading} ({len(tasks):,}): {listing(tasks, limit=_MOST_TASKS) or 'none'}")


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def _numbers(*counts: int) -> list[str]:
    return [f"{count:,}" for count in counts]
