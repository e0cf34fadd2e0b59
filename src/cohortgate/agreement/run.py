"""Score every pairing of a task's readers, pool them, and put a model through the gate."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cohortgate.agreement.iccs import icc_notes, iccs
from cohortgate.agreement.kappas import kappas
from cohortgate.agreement.outputs import Agreement, ReaderAndModel
from cohortgate.agreement.pairings import plan_pairings
from cohortgate.agreement.pooling import pooled
from cohortgate.agreement.summary import AgainstOthers, AgreementSummary, Gap, ReaderPair
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.options import Options, Role
from cohortgate.core.panel import PanelRequest
from cohortgate.core.task import Measurement, Source
from cohortgate.execution.cluster import Where
from cohortgate.execution.executor import Executor
from cohortgate.formats.case_files import expanded
from cohortgate.formats.reader_files import name_readers
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.formats.tables.headings import named_columns
from cohortgate.gate.arms import Arms
from cohortgate.gate.comparable import Named
from cohortgate.gate.rules import RulesSource, read_rules
from cohortgate.results.comparison import compare
from cohortgate.results.registry import NAMES, load_task
from cohortgate.results.scoring import executor_for, for_task, parse_options, summarise

Readers: TypeAlias = Source | Sequence[Path | str] | Mapping[str, Source]


def compare_readers(
    task: str,
    readers: Readers,
    model: Source | None = None,
    cohort: Source | None = None,
    *,
    rules: RulesSource = None,
    jobs: int = 1,
    executor: "Where | None" = None,
    case_cache: Path | str | bool = False,
    options: Mapping[str, Any] | None = None,
) -> Agreement:
    """Score readers in pairs and against the majority of the others, and judge a model against them.

    `readers` is a path for each, a pattern with `{rater}`, or a dict of paths or DataFrames by name.
    `options` are the task's, and those of a prediction apply to the model alone. `executor` and
    `case_cache` are as in `score`.
    """
    with executor_for(jobs, executor, case_cache) as running:
        return compare_readers_with(task, readers, model, cohort, rules, options or {}, running)


def compare_readers_with(
    task: str,
    readers: Readers,
    model: Source | None,
    cohort: Source | None,
    rules: RulesSource,
    options: Mapping[str, Any],
    executor: Executor,
) -> Agreement:
    kind = load_task(task)
    if kind.panel is None:
        able = [name for name in NAMES if load_task(name).panel]
        raise InputError(f"The {task} task has no majority of readers. Choose one of {listing(able)}.")
    parsed, sources = (
        parse_options(kind, options),
        _named(readers, fewest=1 if kind.readers_in_columns else 2),
    )
    if len(sources) > 1 or not getattr(parsed, "prediction_column", None):  # A model may be a column too.
        _refuse_repeats(sources, model)
    if model is None:
        _refuse_model_options(parsed, rules)
    read_rules(rules)  # A misspelt rule fails before the long work.
    with named_columns(parsed.headings, needed=True):
        listed = None if cohort is None else read_cohort(cohort, parsed)
        panel = kind.panel(PanelRequest(sources, model, listed, parsed, for_task(executor, task)))
    _refuse_odd_names(panel.cases)
    plan = plan_pairings(panel, has_model=model is not None)
    measured = panel.measure(plan.pairings)
    found = dict(zip(plan.pairings, measured.measurements, strict=True))
    tied = dict(zip(plan.pairings, measured.ties, strict=True))
    of_readers = {name: found[pairing] for name, pairing in plan.readers.items()}
    of_model = {name: found[pairing] for name, pairing in plan.model.items()}
    ties = {name: tied[pairing] for name, pairing in plan.readers.items()}

    def sides(reader: Measurement, model: Measurement | None) -> ReaderAndModel:
        return ReaderAndModel(summarise(kind, reader), summarise(kind, model) if model else None)

    notes = list(dict.fromkeys([*plan.cohort.notes, *measured.notes, *_tie_notes(sum(ties.values()))]))
    notes += [
        f"The model gives exactly the answers of reader {name}. If it is that reader, it votes for itself."
        for name, own in of_model.items()
        if own.prediction_hashes == of_readers[name].prediction_hashes
    ]
    notes += icc_notes(measured.values, plan.cohort)
    noted = replace(plan.cohort, notes=tuple(notes))
    by_reader = {name: sides(own, of_model.get(name)) for name, own in of_readers.items()}
    together = sides(pooled(of_readers, noted), pooled(of_model, noted) if of_model else None)
    comparison = None
    if together.model:
        comparison = compare(Named("the readers", together.reader), Named("the model", together.model), rules)
    overall, pairwise = kappas(panel.ratings(), plan)
    leading = together.model or together.reader
    summary = AgreementSummary(
        task=task,
        options=leading.summary.options,
        declarations={
            name: metric for own in of_readers.values() for name, metric in own.declarations.items()
        },
        majority_rule=panel.rule,
        cases=len(panel.cohort.cases),
        read={name: len(cases) for name, cases in plan.read.items()},
        pairs=[
            ReaderPair(readers=pair, cases=own.cases.expected, metrics=own.metrics, kappa=pairwise[pair])
            for pair, pairing in plan.pairs.items()
            for own in [summarise(kind, found[pairing])]
        ],
        kappa=overall,
        icc=iccs(measured.values, plan.cohort),
        by_reader={name: _against_others(own, ties[name]) for name, own in by_reader.items()},
        pooled=_against_others(together, sum(ties.values())),
        verdict=comparison.verdict.value if comparison else None,
        notes=comparison.notes if comparison else together.reader.notes,
    )
    return Agreement(summary, together, by_reader, comparison, panel, _paths(readers))


def _paths(readers: Readers) -> list[Path | str]:
    if isinstance(readers, Mapping | pd.DataFrame):
        return []
    return [readers] if isinstance(readers, str | Path) else list(readers)


def _named(readers: Readers, fewest: int) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    if isinstance(readers, pd.DataFrame):
        sources["table"] = readers
    elif isinstance(readers, Mapping):
        sources |= {str(name): source for name, source in readers.items()}
    else:
        paths = _paths(readers)
        if not all(isinstance(path, str | Path) for path in paths):
            raise InputError("Readers that are not paths need names. Give a dict, such as {'a': table, ...}.")
        sources |= name_readers(paths)
    if len(sources) < fewest:
        raise InputError(
            f"Agreement needs two readers or more, and has {listing(sources.values()) or 'none'}. Give a "
            "path for each, or one pattern with {rater}, in quotes."
        )
    _refuse_odd_names(sources)
    return sources


def _refuse_odd_names(names: Iterable[str]) -> None:
    if odd := [name for name in names if name in ("", "..") or Path(name).name != name]:
        raise InputError(f"A reader's name becomes a folder's, which {odd[0]!r} cannot be. Choose another.")


def _refuse_repeats(readers: Mapping[str, Source], model: Source | None) -> None:
    """Refuse a source that is given twice, since it would vote in the majority that it is held to."""
    seen: dict[object, str] = {}
    for who, source in [*((f"reader {name}", own) for name, own in readers.items()), ("the model", model)]:
        key = os.path.realpath(expanded(source)) if isinstance(source, str | Path) else id(source)
        if seen.setdefault(key, who) != who:
            what = "One table" if isinstance(source, pd.DataFrame) else source
            raise InputError(
                f"{what} is both {seen[key]} and {who}, who would agree by definition. Give it once."
            )


def _refuse_model_options(options: Options, rules: RulesSource) -> None:
    changed = options.model_dump(exclude_defaults=True)
    idle = [name for name in changed if options.role(name) is Role.PREDICTION] + ["rules"] * (
        rules is not None
    )
    if idle:
        raise InputError(
            f"There is no model for {listing(idle)} to apply to. Readers are references, and take only a "
            "reference's options. Add --model, or leave that out."
        )


def _tie_notes(ties: int) -> list[str]:
    note = (
        f"Left out {counted(ties, 'label')}, summed over the readers, on which the others tied. Those are "
        "the hard ones, so the scores against the majority are too high for the readers and a model alike."
    )
    return [note] if ties else []


def _against_others(sides: ReaderAndModel, ties: int) -> AgainstOthers:
    reader, model = sides
    gaps = None
    if model:
        arms = Arms([reader], [model])
        gaps = {name: Gap.model_validate(arms.difference(name).model_dump()) for name in arms.declarations}
    return AgainstOthers(
        cases=reader.cases.expected,
        patients=reader.summary.patients,
        ties=ties,
        reader=reader.metrics,
        model=model.metrics if model else None,
        gaps=gaps,
    )
