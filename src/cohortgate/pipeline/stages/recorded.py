"""The small results under metrics/, which git keeps and `dvc metrics` reads."""

from cohortgate.core.errors import InputError
from cohortgate.core.metric import leading_metrics, overall_metrics
from cohortgate.core.scorecard import Summary
from cohortgate.formats.documents import read_json
from cohortgate.formats.storage.atomic import json_text, write_file
from cohortgate.gate.verdict import Judgement
from cohortgate.pipeline.runs.plan import PLAN_FILE, Plan, read_plan, write_plan
from cohortgate.pipeline.runs.project import METRICS
from cohortgate.report.markdown import escape, verdict_markdown
from cohortgate.results.comparison import VERDICT_FILE, read_judgement

_NO_VERDICT = {"schema_version": 1, "verdict": None}


def tracked_scores(summary: Summary) -> dict[str, float | None]:
    """Return the scores for `dvc metrics show`. It has a column for each, so single classes stay out."""
    values = {metric: summary.metrics[metric].value for metric in overall_metrics(summary.declarations)}
    return values | summary.tracked_statistics


def record_scores(name: str, summary: Summary) -> None:
    write_file(METRICS / name / "scores.json", json_text(tracked_scores(summary)))


def record_verdict(plan: Plan, outcome: Judgement | str) -> None:
    """Write a run's verdict under metrics/. With none, write null and why: DVC expects the files."""
    folder, judgement = METRICS / plan.config.name, None if isinstance(outcome, str) else outcome
    document = judgement.model_dump(mode="json") if judgement else _NO_VERDICT | {"reason": outcome}
    leading = leading_metrics(judgement.declarations) if judgement and judgement.baseline else []
    differences = (
        {d.metric: d.difference for d in judgement.differences if d.metric in leading} if judgement else {}
    )
    write_file(folder / VERDICT_FILE, json_text(document))
    write_file(folder / "gate.json", json_text({"verdict": document["verdict"], "difference": differences}))
    write_file(
        folder / "verdict.md", verdict_markdown(judgement) if judgement else f"{escape(str(outcome))}\n"
    )
    write_plan(plan, folder)


def read_recorded(name: str) -> tuple[Plan, Judgement | str]:
    """Return a run's recorded plan, and its judgement or why it has none."""
    folder = METRICS / name
    for path in (folder / VERDICT_FILE, folder / PLAN_FILE):
        if not path.is_file():
            raise InputError(f"{path} is missing. Run `dvc repro`, and commit {METRICS}/.")
    document = read_json(folder / VERDICT_FILE)
    unjudged = isinstance(document, dict) and _NO_VERDICT.items() <= document.items()
    return read_plan(folder), str(document.get("reason")) if unjudged else read_judgement(
        folder / VERDICT_FILE
    )
