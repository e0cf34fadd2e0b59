"""The stages `score` and `compare`. Their outputs hold no times or absolute paths, so repeats are alike."""

from cohortgate.core.printable import complain
from cohortgate.pipeline.runs.config import compose
from cohortgate.pipeline.runs.project import STAGE_RUNS
from cohortgate.pipeline.runs.steps import RunFolder, compare_run, score_run, unjudged_goals
from cohortgate.pipeline.stages import recorded
from cohortgate.pipeline.stages.planning import current_plan, prediction_folders


def score(name: str) -> None:
    config, executor = compose(name)
    plan = current_plan(config)
    results = score_run(plan, prediction_folders(plan), RunFolder(STAGE_RUNS / name), executor)
    recorded.record_scores(name, results["candidate"].summary)


def compare(name: str) -> None:
    config, executor = compose(name)
    plan = current_plan(config)
    outcome = compare_run(plan, RunFolder(STAGE_RUNS / name), executor)
    recorded.record_verdict(plan, outcome if isinstance(outcome, str) else outcome.judgement)
    if isinstance(outcome, str) and unjudged_goals(plan.config):
        complain(f"Warning: {name} has no verdict. {outcome}")
