"""A reader study: readers against a fixed reference, beside a model or their own readings with it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cohortgate.agreement.operating_points import operating_points
from cohortgate.agreement.sources import AIDED, Readers, named_readers, open_panel
from cohortgate.agreement.study_gate import ReaderArms, check_study_rules, judge_study
from cohortgate.agreement.study_outputs import ReaderStudy
from cohortgate.agreement.study_summary import Beside, Readings, StudySummary
from cohortgate.agreement.summary import Gap
from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.hashing import rounded
from cohortgate.core.ids import near_misses
from cohortgate.core.panel import REFERENCE, Pairing, Panel, among
from cohortgate.core.scorecard import Estimate
from cohortgate.core.task import Source
from cohortgate.execution.cluster import Where
from cohortgate.execution.executor import Executor
from cohortgate.execution.progress import step
from cohortgate.gate.arms import Arms
from cohortgate.gate.rules import RulesSource, read_rules
from cohortgate.results.registry import load_task
from cohortgate.results.result import Result
from cohortgate.results.scoring import executor_for, summarise

_FEW_READERS = 5


def study_readers(
    task: str,
    readers: Readers,
    reference: Source,
    *,
    model: Source | None = None,
    aided: Readers | None = None,
    cohort: Source | None = None,
    positive_from: float | None = None,
    rules: RulesSource = None,
    jobs: int = 1,
    executor: "Where | None" = None,
    case_cache: Path | str | bool = False,
    options: Mapping[str, Any] | None = None,
) -> ReaderStudy:
    """Score readers against a fixed reference, with intervals that allow for other readers and patients.

    `readers` is as in `compare_readers`, and `aided` has the same readers' readings with the model's help.
    `positive_from` says that a classification's readers give ratings, and which is the lowest positive one.
    `rules` judge the aided readings against the unaided, or without any, the `model` against the readers.
    """
    positive_from = None if positive_from is None else float(positive_from)
    with executor_for(jobs, executor, case_cache) as running:
        return study_readers_with(
            task, readers, reference, model, aided, cohort, positive_from, rules, options or {}, running
        )


@step("Analysing the reader study")
def study_readers_with(
    task: str,
    readers: Readers,
    reference: Source,
    model: Source | None,
    aided: Readers | None,
    cohort: Source | None,
    positive_from: float | None,
    rules: RulesSource,
    options: Mapping[str, Any],
    executor: Executor,
) -> ReaderStudy:
    kind, parsed = load_task(task), read_rules(rules)
    if rules is not None:
        check_study_rules(parsed)
        if model is None and aided is None:
            raise InputError("There is nothing for the rules to judge. Add --model or --aided.")
    if positive_from is not None and (task != "classification" or not math.isfinite(positive_from)):
        raise InputError("--positive-from takes a rating, and is for classification. Leave it out.")
    unaided = named_readers(readers, kind)
    sources = {REFERENCE: reference, **unaided, **({} if aided is None else _second(aided, unaided, task))}
    panel = open_panel(kind, sources, model, cohort, options, executor, positive_from)
    read, whole = _cases_read(panel)

    sides = ["reader", *["model"] * (model is not None), *["aided"] * (aided is not None)]
    pairings = {
        (side, name): Pairing(
            (REFERENCE,),
            {"reader": name, "model": None, "aided": name + AIDED}[side],
            own,
            (name,) if aided is None else (name, name + AIDED),
        )
        for name, own in read.items()
        for side in sides
    }
    measured = panel.measure(list(pairings.values()))
    results: dict[str, dict[str, Result]] = {name: {} for name in read}
    for (side, name), own in zip(pairings, measured.measurements, strict=True):
        results[name][side] = summarise(kind, replace(own, by_readers=side != "model"))

    points = {name: operating_points(name, own, read, whole) for name, own in measured.scored.items()}
    more = {f"matched_sensitivity/{name}": own.contrast for name, own in points.items()}
    cards = {side: [own[side] for own in results.values()] for side in sides}
    arms = {"reader": ReaderArms([], cards["reader"])} | {
        side: ReaderArms(cards["reader"], cards[side], more if side == "model" else {}) for side in sides[1:]
    }
    judged = {"model": "the model", "aided": "the aided readers"}.get(sides[-1], "")
    notes = [*whole.notes, *measured.notes, *_shared_notes(cards), *_on_size(len(read))]
    notes += [f"Without --rules there is no verdict on {judged}."] * bool(judged and rules is None)
    summary = StudySummary(
        task=task,
        options=cards.get("model", cards["reader"])[0].summary.options,
        declarations=arms["reader"].declarations,
        by_reader={name: _of_one(own) for name, own in results.items()},
        mean=_of_all(arms),
        matched={name: own.matched for name, own in points.items()},
        figures=[own.plot for own in points.values()],
        judgement=None if rules is None else judge_study(arms[sides[-1]], parsed, judged),
        notes=list(dict.fromkeys(note.replace(f"Reader {REFERENCE}", "The reference") for note in notes)),
    )
    return ReaderStudy(summary, results)


def _second(aided: Readers, unaided: Mapping[str, Source], task: str) -> dict[str, Source]:
    """Return the second readings' sources, which must be of the same readers as the first."""
    found = named_readers(aided, load_task(task))
    if found.keys() != unaided.keys() or len(found) < 2:
        raise InputError(
            f"The aided readings are of {listing(found)}, and the unaided of {listing(unaided)}. Give each "
            "reader a file or folder for both, named alike, as in 'alone/{rater}.csv' and "
            "'aided/{rater}.csv'."
        )
    return {name + AIDED: found[name] for name in unaided}


def _cases_read(panel: Panel) -> tuple[dict[str, Cohort], Cohort]:
    """Return each reader's cases and all of them together, with notes on those that are left out."""
    selected = set(panel.cohort.cases)
    known, notes, read = selected.intersection(panel.cases[REFERENCE]), [], {}
    for name in (name for name in panel.cases if name != REFERENCE and not name.endswith(AIDED)):
        first, second = (known.intersection(panel.cases.get(own, known)) for own in (name, name + AIDED))
        if not (both := first & second):
            raise InputError(
                f"Reader {name} has no case of the reference"
                f"{' in both readings' if first else ''}. Check the ids, or leave that reader out."
                f"{near_misses(panel.cases[name], known)}"
            )
        if name + AIDED in panel.cases and (once := sorted(first ^ second)):
            notes.append(
                f"Left out {counted(len(once), 'case')} that reader {name} read only one way: "
                f"{listing(once, limit=5)}."
            )
        read[name] = both
    everyone = set().union(*read.values())
    for cases, why in ((selected - known, "with no reference"), (known - everyone, "that nobody read")):
        if cases:
            notes.append(f"Left out {counted(len(cases), 'case')} {why}: {listing(sorted(cases), limit=5)}.")
    if partial := [f"{name} ({len(own):,})" for name, own in read.items() if own != everyone]:
        notes.append(
            f"Not every reader read all {len(everyone):,} cases: {listing(partial)}. Each is compared on "
            "their own cases, and weighs the same. The intervals assume that cases were dealt at random."
        )
    bare = replace(panel.cohort, notes=())
    whole = replace(among(bare, everyone), notes=(*panel.cohort.notes, *notes))
    return {name: among(bare, own) for name, own in read.items()}, whole


def _shared_notes(cards: Mapping[str, Sequence[Result]]) -> list[str]:
    """Return the notes that all of a side's results have. The others are in each reader's own report."""
    return [
        note for side in cards.values() for note in side[0].notes if all(note in own.notes for own in side)
    ]


def _on_size(readers: int) -> list[str]:
    note = f"With {counted(readers, 'reader')}, the spread between readers is poorly known."
    return [note] * (readers < _FEW_READERS)


def _gaps(arms: Arms, names: Sequence[str]) -> dict[str, Gap]:
    return {name: Gap.model_validate(arms.difference(name).model_dump()) for name in names}


def _of_one(results: Mapping[str, Result]) -> Readings:
    reader = results["reader"]
    beside = {
        side: Beside(metrics=own.metrics, gaps=_gaps(Arms([reader], [own]), list(own.declarations)))
        for side, own in results.items()
        if side != "reader"
    }
    return Readings(
        cases=reader.cases.expected, patients=reader.summary.patients, reader=reader.metrics, **beside
    )


def _of_all(arms: Mapping[str, ReaderArms]) -> Readings:
    readers = arms["reader"]
    names = list(readers.declarations)

    def means(side: ReaderArms) -> dict[str, Estimate]:
        found = {}
        for name in names:
            alone = side.candidate_alone(name)
            low, high = alone.interval()
            low, high = (low, high) if low < high else (math.nan, math.nan)  # No width proves nothing.
            found[name] = Estimate(
                **rounded({"value": alone.value, "low": low, "high": high}),
                patients=alone.patients,
                denominator=len(alone.candidate),
            )
        return found

    beside = {
        side: Beside(metrics=means(own), gaps=_gaps(own, names))
        for side, own in arms.items()
        if side != "reader"
    }
    cases = readers.case_table
    return Readings(cases=len(cases), patients=cases["patient"].nunique(), reader=means(readers), **beside)
