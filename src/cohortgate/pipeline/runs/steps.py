"""Score and compare one planned run. DVC's stages and Hydra's jobs both come through here."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import digest
from cohortgate.core.scorecard import Summary
from cohortgate.execution.executor import Executor
from cohortgate.formats.documents import read_json
from cohortgate.formats.storage.atomic import json_text, replace_folder, write_file
from cohortgate.formats.storage.ownership import Output
from cohortgate.gate.comparable import Named
from cohortgate.gate.rules import GOALS, Rules
from cohortgate.gate.verdict import Judgement
from cohortgate.pipeline.runs.plan import PLAN_FILE, OperatedModel, Plan, RunConfig, read_plan, write_plan
from cohortgate.pipeline.runs.predictions import locate
from cohortgate.pipeline.runs.project import CONF, PROMOTED, STAGE_RUNS, read_runs
from cohortgate.results.comparison import COMPARISON, VERDICT_FILE, Comparison, check, compare, read_judgement
from cohortgate.results.registry import load_task
from cohortgate.results.result import BUNDLE, Result, read_summary
from cohortgate.results.scoring import remember_images, score_with

_SCORED, _NO_VERDICT = "inputs.json", "no-verdict.txt"


@dataclass(frozen=True)
class RunFolder:
    """The files of one run. The comparison's folder is written last, and holds the plan that was followed."""

    path: Path

    def bundle(self, role: str = "candidate") -> Path:
        return self.path / "results" / role

    @property
    def comparison(self) -> Path:
        return self.path / "comparison"

    @cached_property
    def plan(self) -> Plan:
        return read_plan(self.comparison)

    @cached_property
    def summary(self) -> Summary:
        return read_summary(self.bundle())

    @cached_property
    def judgement(self) -> Judgement | None:
        path = self.comparison / VERDICT_FILE
        return read_judgement(path) if path.exists() else None

    @property
    def why_no_verdict(self) -> str:
        return (self.comparison / _NO_VERDICT).read_text(encoding="utf-8")

    @property
    def key(self) -> str:
        """The hash by which MLflow knows this result. Its place in the history of baselines is left out."""
        verdict = self.judgement and self.judgement.model_dump(
            mode="json", exclude={"history"}, exclude_unset=True
        )
        config = self.plan.config.model_dump(mode="json", exclude_unset=True)
        return digest([config, self.plan.corpus, self.summary.digest, verdict])

    @property
    def is_complete(self) -> bool:
        return (self.comparison / PLAN_FILE).is_file() and self.was_scored_to(self.plan)

    def was_scored_to(self, plan: Plan) -> bool:
        stamp = self.bundle().parent / _SCORED
        return stamp.is_file() and bool(read_json(stamp) == plan.for_scoring)


def _written(folder: Path, new: Collection[str]) -> list[str]:
    """Return cohortgate's files in a run's folder. It chose the place itself, so it asks for no marker."""
    bundles = [name for role in ("candidate", "baseline") for name in BUNDLE.within(folder, role)]
    return [*new, *bundles, *(COMPARISON.written(folder, new) or ()), _NO_VERDICT]


_RESULTS, _VERDICT = Output("a run", _SCORED, _written), Output("a run", PLAN_FILE, _written)


def reproduced_runs() -> list[RunFolder]:
    """Return the folder that `dvc repro` left for each run of params.yaml."""
    runs = [RunFolder(STAGE_RUNS / name) for name in read_runs()]
    for run in runs:
        if not run.is_complete:
            raise InputError(f"{run.path} has no finished result. Run `dvc repro`.")
    return runs


def swept_results(folder: Path) -> dict[str, Named]:
    """Return the candidates of a run's folder, or of the finished runs in `outputs/NAME`, by their titles."""
    runs = [RunFolder(path) for path in [folder, *sorted(folder.iterdir())] if not path.name.startswith(".")]
    return distinct_results(
        (own.title, Named(str(run.path), Result.load(run.bundle()), own.candidate.name))
        for run in runs
        if run.is_complete
        for own in [run.plan.config]
    )


def distinct_results(titled: Iterable[tuple[str, Named]]) -> dict[str, Named]:
    """Return each result once, however many baselines or rules it met. Namesakes get their hashes."""
    first: dict[str, tuple[str, Named]] = {}
    for title, named in sorted(titled, key=lambda own: len(own[0])):
        first.setdefault(f"{named.model} {named.card.digest}", (title, named))
    times = Counter(title for title, _ in first.values())
    return {
        title if times[title] == 1 else f"{title} {named.card.digest[:8]}": named
        for title, named in first.values()
    }


def score_run(
    plan: Plan, predictions: Mapping[str, Path], run: RunFolder, executor: Executor
) -> dict[str, Result]:
    """Score each role's stamped folder of predictions, and save the bundles."""
    config, results = plan.config, {}
    with executor:
        for role, system in config.systems.items():
            prediction = locate(plan, role, predictions[role])
            results[role] = score_with(
                config.task,
                config.dataset.reference,
                prediction,
                config.dataset.cohort,
                system.options,
                executor,
            )
    with replace_folder(run.bundle().parent, _RESULTS) as draft:
        for role, result in results.items():
            if not result.locations.images and config.task != "findings":  # Its models are given reports.
                remember_images(result, config.dataset.images, load_task(config.task))
            result.save(draft / role, name=config.systems[role].name)
        write_file(draft / _SCORED, json_text(plan.for_scoring))
    return results


def compare_run(plan: Plan, run: RunFolder, executor: Executor) -> Comparison | str:
    """Judge a scored run and save the verdict. Return the comparison, or why there is none."""
    if not run.was_scored_to(plan):
        raise InputError(f"{run.bundle()} was not scored from the present inputs. Run `dvc repro`.")
    with executor:
        outcome = _comparison(plan, run, executor)
    if isinstance(outcome, str):
        outcome = f"{outcome} {unjudged_goals(plan.config)}".rstrip()
    with replace_folder(run.comparison, _VERDICT) as draft:
        if isinstance(outcome, str):
            write_file(draft / _NO_VERDICT, outcome)
        else:
            outcome.save(draft, pictures=(plan.config.pictures or 0) if outcome.results[0] else 0)
            if plan.config.baseline == PROMOTED and isinstance(promoted := outcome.results[0][0], Result):
                promoted.save(draft / "baseline")
        write_plan(plan, draft)
    return outcome


def unjudged_goals(config: RunConfig) -> str:
    """Say which goals a run with no verdict leaves unjudged, and how to have them judged. Empty if none."""
    rules = _rules(config)
    metrics = [name for rule in rules.require if rule.test in GOALS for name in rule.metric]
    if not metrics:
        return ""
    others = f", since it also has {listing(rules.needing_baseline)}" if rules.needing_baseline else ""
    return (
        f"The goals for {listing(dict.fromkeys(metrics))} in {rules.source} were not judged{others}. "
        "A run with `baseline: none` is judged when all of its rules are goals."
    )


def _rules(config: RunConfig) -> Rules:
    return Rules.model_validate(config.rules).called(f"{CONF}/rules/{config.rules_name}.yaml")


def _comparison(plan: Plan, run: RunFolder, executor: Executor) -> Comparison | str:
    config = plan.config
    candidate, rules = Named(config.candidate.label, Result.load(run.bundle())), _rules(config)
    if isinstance(config.baseline, OperatedModel):
        return compare(Named(config.baseline.label, Result.load(run.bundle("baseline"))), candidate, rules)
    if config.baseline != PROMOTED:
        if rules.require and not rules.needing_baseline:
            return check(candidate, rules)
        return "The run has no baseline. Name one in params.yaml."

    # Only this kind of baseline waits for MLflow to load.
    from cohortgate.pipeline.baselines.promoted import against_promoted

    return against_promoted(config, candidate, rules, executor)
