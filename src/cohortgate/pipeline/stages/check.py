"""Whether the verdicts under metrics/ still hold. It needs only what git has, and checks any data at hand."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cohortgate.core.errors import InputError, listing
from cohortgate.gate.verdict import Judgement
from cohortgate.pipeline.runs.config import compose
from cohortgate.pipeline.runs.content import AbsentError, matches
from cohortgate.pipeline.runs.inputs import Inputs
from cohortgate.pipeline.runs.model_code import scoring_code
from cohortgate.pipeline.runs.plan import PLAN_FILE, Plan, RunConfig, baselines_digest, read_plan
from cohortgate.pipeline.runs.project import BASELINES, CONF, METRICS, PARAMS, PROMOTED, read_run, read_runs
from cohortgate.pipeline.stages.dvc_state import changed_since_lock
from cohortgate.pipeline.stages.recorded import read_recorded
from cohortgate.report.standing import Standing
from cohortgate.report.wording import sentence
from cohortgate.results.comparison import VERDICT_FILE


def standings(names: Sequence[str] = ()) -> list[Standing]:
    """Return whether the recorded verdict of each named run, or of every run, still holds."""
    return [_standing(name) for name in dict.fromkeys(names) or read_runs()]


def changes_since(plan: Plan, name: str) -> tuple[list[str], list[str]]:
    """Return what has changed since a run's plan was made, and the inputs that are absent here."""
    config, _ = compose(name)
    changed, absent = _changed_inputs(plan)
    return [*_changed_config(plan, config), *changed, *_changed_code(plan)], absent


def project_inputs() -> list[Path]:
    """Return the files and folders on which the project's recorded verdicts rest."""
    found = [PARAMS, CONF, BASELINES, Path("dvc.yaml"), Path("dvc.lock")]
    for plan in METRICS.glob(f"*/{PLAN_FILE}"):
        found += [plan, plan.with_name(VERDICT_FILE)]
        with suppress(InputError):
            found += [Path(path) for name in read_plan(plan.parent).inputs for path in matches(name)]
    return found


def _standing(name: str) -> Standing:
    try:
        read_run(name)
        plan, outcome = read_recorded(name)
        changed, absent = changes_since(plan, name)
        changed = changed or changed_since_lock(name)
    except InputError as error:
        return Standing(name, "out of date", str(error))
    if changed:
        found = f"Changed since the verdict was recorded: {listing(changed)}."
        return Standing(name, "out of date", f"{found} Run `dvc repro`, and commit {METRICS}/.")
    notes = (f"Absent here, and so not compared with the record: {listing(absent)}.",) if absent else ()
    return standing_of(plan.config, outcome, notes)


def standing_of(config: RunConfig, outcome: Judgement | str, notes: tuple[str, ...] = ()) -> Standing:
    """Return the standing of a run that is up to date. `outcome` is its judgement, or why it has none."""
    if isinstance(outcome, Judgement):
        return Standing(config.name, outcome.verdict, sentence(outcome), outcome, notes)
    if config.baseline == PROMOTED or config.rules_name:
        return Standing(config.name, "no baseline", outcome, notes=notes)
    return Standing(config.name, "not gated", "The run has no baseline and no rules.", notes=notes)


def _changed_config(plan: Plan, config: RunConfig) -> list[str]:
    changed = [
        f"its {key.removesuffix('_name')}"
        for key, value in config
        if key != "title" and getattr(plan.config, key) != value
    ]
    if not changed and plan.baselines != baselines_digest(config):
        return [str(BASELINES)]
    return list(dict.fromkeys(changed))


def _changed_inputs(plan: Plan) -> tuple[list[str], list[str]]:
    """Return the inputs that changed, and those that this clone lacks."""
    inputs, changed, absent = Inputs(plan.config.task), [], []
    for name, recorded in plan.inputs.items():
        try:
            if inputs.hash(name, source=f"run {plan.config.name}") != recorded:
                changed.append(name)
        except AbsentError:
            absent.append(name)
    return changed, absent


def _changed_code(plan: Plan) -> list[str]:
    installed = scoring_code(plan.config.task)
    return [
        f"the installed {package}" for package, code in installed.items() if plan.code.get(package) != code
    ]
