"""The stages `corpus` and `predict`. They import no task unless they must, since `corpus` always runs."""

from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.formats.storage.atomic import json_text, replace_folder, write_file
from cohortgate.pipeline.runs import predictions
from cohortgate.pipeline.runs.last_config import composed
from cohortgate.pipeline.runs.plan import Plan, RunConfig, baselines_digest, read_plan, write_plan
from cohortgate.pipeline.runs.project import STAGE_RUNS
from cohortgate.pipeline.stages.dvc_state import refuse_unrecorded_data


def corpus(name: str) -> None:
    plan = composed(name).plan()
    refuse_unrecorded_data(plan.inputs)
    with replace_folder(STAGE_RUNS / name / "inputs") as draft:
        write_plan(plan, draft)
        write_file(draft / "predict.json", json_text(plan.for_predicting))
        write_file(draft / "score.json", json_text(plan.for_scoring))


def predict(name: str) -> None:
    now = composed(name)
    plan = current_plan(now.config)
    # Files made from other weights or images than the stamp's would be resumed from later.
    if any(system.call for system in plan.config.systems.values()) and (
        now.plan().for_predicting != plan.for_predicting
    ):
        raise InputError(
            f"The files of the run {name} have changed since its corpus stage ran. Run `dvc repro`."
        )
    for role, folder in prediction_folders(plan).items():
        predictions.predict(plan, role, folder)
    # Only now, since an interruption of the baseline makes DVC delete the candidate's predictions too.
    for role in plan.config.systems:
        predictions.discard_progress(plan, role)


def prediction_folders(plan: Plan) -> dict[str, Path]:
    return {role: STAGE_RUNS / plan.config.name / "predictions" / role for role in plan.config.systems}


def current_plan(config: RunConfig) -> Plan:
    """Return the plan that `corpus` wrote for a run, and refuse one that is out of date."""
    plan = read_plan(STAGE_RUNS / config.name / "inputs")
    if plan.config != config or plan.baselines != baselines_digest(config):
        raise InputError(f"The run {config.name} has changed since its corpus stage ran. Run `dvc repro`.")
    return plan
