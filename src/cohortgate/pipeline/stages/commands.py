"""The commands of dvc.yaml. Their outputs hold no times or absolute paths, so a repeat changes nothing."""

from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.printable import complain
from cohortgate.execution.executor import Executor
from cohortgate.formats.storage.atomic import json_text, replace_folder, write_file
from cohortgate.pipeline.runs import predictions
from cohortgate.pipeline.runs.config import compose
from cohortgate.pipeline.runs.plan import Plan, baselines_digest
from cohortgate.pipeline.runs.project import STAGE_RUNS
from cohortgate.pipeline.runs.steps import (
    RunFolder,
    compare_run,
    read_plan,
    score_run,
    unjudged_goals,
    write_plan,
)
from cohortgate.pipeline.stages import recorded
from cohortgate.pipeline.stages.dvc_state import refuse_unrecorded_data


def corpus(name: str) -> None:
    plan = Plan.of(compose(name)[0])
    refuse_unrecorded_data(plan.inputs)
    with replace_folder(STAGE_RUNS / name / "inputs") as draft:
        write_plan(plan, draft)
        write_file(draft / "predict.json", json_text(plan.for_predicting))
        write_file(draft / "score.json", json_text(plan.for_scoring))


def predict(name: str) -> None:
    plan, _ = _planned(name)
    # Files made from other weights or images than the stamp's would be resumed from later.
    if any(system.call for system in plan.config.systems.values()) and (
        Plan.of(plan.config).for_predicting != plan.for_predicting
    ):
        raise InputError(
            f"The files of the run {name} have changed since its corpus stage ran. Run `dvc repro`."
        )
    for role, folder in prediction_folders(plan).items():
        predictions.predict(plan, role, folder)
    # Only now, since an interruption of the baseline makes DVC delete the candidate's predictions too.
    for role in plan.config.systems:
        predictions.discard_progress(plan, role)


def score(name: str) -> None:
    plan, executor = _planned(name)
    results = score_run(plan, prediction_folders(plan), RunFolder(STAGE_RUNS / name), executor)
    recorded.record_scores(name, results["candidate"].summary)


def compare(name: str) -> None:
    plan, executor = _planned(name)
    outcome = compare_run(plan, RunFolder(STAGE_RUNS / name), executor)
    recorded.record_verdict(plan, outcome if isinstance(outcome, str) else outcome.judgement)
    if isinstance(outcome, str) and unjudged_goals(plan.config):
        complain(f"Warning: {name} has no verdict. {outcome}")


def prediction_folders(plan: Plan) -> dict[str, Path]:
    return {role: STAGE_RUNS / plan.config.name / "predictions" / role for role in plan.config.systems}


def _planned(name: str) -> tuple[Plan, Executor]:
    """Return the plan that `corpus` wrote, and the executor. Refuse a plan that is out of date."""
    config, executor = compose(name)
    plan = read_plan(STAGE_RUNS / name / "inputs")
    if plan.config != config or plan.baselines != baselines_digest(config):
        raise InputError(f"The run {name} has changed since its corpus stage ran. Run `dvc repro`.")
    return plan, executor
