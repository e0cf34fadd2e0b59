"""Score every pairing of a task's readers, pool them, and put a model through the gate."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cohortgate.agreement.iccs import icc_notes, iccs
from cohortgate.agreement.kappas import kappas
from cohortgate.agreement.outputs import Agreement, ReaderAndModel
from cohortgate.agreement.pairings import plan_pairings
from cohortgate.agreement.pooling import pooled
from cohortgate.agreement.sources import Readers, named_readers, open_panel, paths_of
from cohortgate.agreement.summary import AgainstOthers, AgreementSummary, Gap, ReaderPair
from cohortgate.core.errors import InputError, counted
from cohortgate.core.task import Measurement, Source
from cohortgate.execution.cluster import Where
from cohortgate.execution.executor import Executor
from cohortgate.execution.progress import step
from cohortgate.gate.arms import Arms
from cohortgate.gate.comparable import Named
from cohortgate.gate.rules import RulesSource, read_rules
from cohortgate.results.comparison import compare
from cohortgate.results.registry import load_task
from cohortgate.results.scoring import executor_for, summarise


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


@step("Comparing readers")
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
    sources = named_readers(readers, kind)
    if model is None and rules is not None:
        raise InputError("There is no model for rules to apply to. Add --model, or leave that out.")
    read_rules(rules)  # A misspelt rule fails before the long work.
    panel = open_panel(kind, sources, model, cohort, options, executor)
    plan = plan_pairings(panel, has_model=model is not None)
    measured = panel.measure(plan.pairings)
    found = dict(zip(plan.pairings, measured.measurements, strict=True))
    tied = dict(zip(plan.pairings, measured.ties, strict=True))
    of_readers = {name: found[pairing] for name, pairing in plan.readers.items()}
    of_model = {name: found[pairing] for name, pairing in plan.model.items()}
    ties = {name: tied[pairing] for name, pairing in plan.readers.items()}

    def sides(reader: Measurement, model: Measurement | None) -> ReaderAndModel:
        return ReaderAndModel(
            summarise(kind, replace(reader, by_readers=True)), summarise(kind, model) if model else None
        )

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
    return Agreement(summary, together, by_reader, comparison, panel, paths_of(readers))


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
