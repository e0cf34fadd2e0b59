"""Log finished runs to MLflow. Everything logged is read from disk, where it already is safe."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run
from mlflow.exceptions import MlflowException

from cohortgate.core.hashing import digest
from cohortgate.core.metric import leading_metrics, overall_metrics
from cohortgate.core.scorecard import Summary
from cohortgate.gate.verdict import Judgement
from cohortgate.pipeline.baselines.promoted import candidates_judged
from cohortgate.pipeline.runs.plan import OperatedModel, RunConfig
from cohortgate.pipeline.runs.steps import RunFolder
from cohortgate.pipeline.tracking.outbox import RunRecord
from cohortgate.pipeline.tracking.store import BUNDLE, CONFIG, Store, is_outage
from cohortgate.pipeline.tracking.traces import log_traces
from cohortgate.report.markdown import escape
from cohortgate.report.wording import sentence

_SHORT_HASH = 12
_LONGEST_NAME, _LONGEST_VALUE = 240, 6000
_MOST_SUBGROUP_METRICS = 200


@dataclass(frozen=True)
class RunLogger:
    """Writes one MLflow run. Each step can be repeated, so that a broken attempt can be finished later."""

    store: Store
    record: RunRecord
    position: int
    """In its submission. A sweep's parent has 0."""
    parent: str | None = None

    @property
    def id_tag(self) -> dict[str, str]:
        return {"submission": f"{self.record.id}.{self.position}"}

    @property
    def time_ms(self) -> int:
        """The run's start. MLflow lists runs by their times, so those of a sweep differ."""
        return self.record.origin.began_ms + self.position

    def resuming(self, run: Run) -> "RunLogger":
        """Return the logger that began an unfinished run. With the same times, no metric is logged twice."""
        submission, _, position = run.data.tags["submission"].rpartition(".")
        origin = self.record.origin.model_copy(update={"began_ms": run.info.start_time - int(position)})
        record = self.record.model_copy(update={"id": submission, "origin": origin})
        return replace(self, record=record, position=int(position))

    @contextmanager
    def started(self, experiment: str, name: str, tags: Mapping[str, str]) -> Iterator[str]:
        """Yield the id of the run, new or left by an earlier attempt, and mark it finished afterwards."""
        client, lineage = self.store.client, {"mlflow.parentRunId": self.parent} if self.parent else {}
        tags = {**self.record.origin.tags, **tags, **lineage, **self.id_tag}
        run = next(iter(self.store.tagged(self.id_tag)), None) or client.create_run(
            self.store.experiment(experiment), self.time_ms, tags, name[:_LONGEST_NAME]
        )
        if run.info.status == "FINISHED":
            yield run.info.run_id
            return
        try:
            yield run.info.run_id
        except Exception as error:
            if not is_outage(error):
                with suppress(MlflowException):
                    client.set_terminated(run.info.run_id, "FAILED")
            raise
        client.set_terminated(run.info.run_id, end_time=max(self.record.ended_ms, self.time_ms))

    def log_sources(self, run_id: str, cohort: DatasetInput) -> None:
        self.store.client.log_text(run_id, self.record.origin.packages, "packages.txt")
        try:
            self.store.client.log_inputs(run_id, [cohort])
        except MlflowException:
            # Of the runs that bring a new cohort to a server together, all but one are refused.
            self.store.client.log_inputs(run_id, [cohort])


def safe_name(name: str) -> str:
    """Return a name that MLflow accepts. One that had to change gets a hash, to keep it apart."""
    parts = [part if part.strip(".") else "_" for part in re.sub(r"[^\w./ -]", "_", name).split("/")]
    safe = "/".join(parts).lstrip(".")[:_LONGEST_NAME]
    return name if safe == name else f"{safe}-{digest(name)[:6]}"


def log_run(logger: RunLogger, run: RunFolder) -> str:
    store, client, config = logger.store, logger.store.client, run.plan.config
    with logger.started(config.name, config.title, _tags(run)) as run_id:
        log_scores(logger, run_id, config, run.summary, run.judgement)
        client.log_artifacts(run_id, str(run.bundle()), BUNDLE)
        log_traces(store, run_id, run.bundle())
        if run.judgement:
            client.log_artifacts(run_id, str(run.comparison), "comparison")
        if isinstance(config.baseline, OperatedModel):
            client.log_artifacts(run_id, str(run.bundle("baseline")), "baseline")
        client.log_dict(run_id, config.model_dump(mode="json"), CONFIG)
        if run.judgement:
            seen = candidates_judged(store, run.summary, config.dataset_name) | {
                run.summary.fingerprints.prediction
            }
            client.set_tag(run_id, "candidates_judged", len(seen))
    return run_id


def log_scores(
    logger: RunLogger, run_id: str, config: RunConfig, summary: Summary, judgement: Judgement | None
) -> None:
    """Log a result's metrics, params and cohort."""
    logger.store.client.log_batch(
        run_id,
        metrics=[
            Metric(safe_name(name), value, logger.time_ms, 0)
            for name, value in _metrics(summary, judgement).items()
            if value is not None
        ],
        params=[
            Param(safe_name(name), _text(value)[:_LONGEST_VALUE])
            for name, value in _params(config, summary, judgement).items()
        ],
    )
    logger.log_sources(run_id, cohort_input(summary, config.dataset_name, config.dataset.reference))


def result_tags(summary: Summary) -> dict[str, str]:
    return {f"fingerprint.{role}": value for role, value in summary.fingerprints} | {"result": summary.digest}


def _tags(run: RunFolder) -> dict[str, str]:
    tags = result_tags(run.summary) | {"corpus": run.plan.corpus, "key": run.key}
    if run.judgement:
        description = escape(sentence(run.judgement))[:_LONGEST_VALUE]
        tags |= {"verdict": run.judgement.verdict.value, "mlflow.note.content": description}
        tags["cause"] = cause(run.judgement)[:_LONGEST_VALUE]
    return tags


def cause(judgement: Judgement) -> str:
    """Return the verdict's sentence without its first word, which has a column of its own."""
    return sentence(judgement).removeprefix(f"{judgement.verdict.capitalize()}: ")


def _params(config: RunConfig, summary: Summary, judgement: Judgement | None) -> dict[str, Any]:
    """Return a run's params. The verdict and fingerprints are among them, so that MLflow compares them."""
    params: dict[str, Any] = {"task": config.task, "dataset": config.dataset_name, "rules": config.rules_name}
    params |= {
        f"dataset.{key}": path for key, path in config.dataset.model_dump(exclude={"eval"}).items() if path
    }
    params |= {
        "model": config.candidate.name,
        "baseline": judgement.baseline[0].name if judgement and judgement.baseline else None,
        "verdict": judgement.verdict.value if judgement else None,
    }
    params |= {f"model.{key}": value for key, value in (config.candidate.call or {}).items()}
    params |= {"model.predictions": config.candidate.predictions} if config.candidate.predictions else {}
    params |= {f"eval.{key}": value for key, value in summary.options.items() if value is not None}
    return params | {f"fingerprint.{role}": value[:_SHORT_HASH] for role, value in summary.fingerprints}


def estimates(summary: Summary) -> dict[str, float | None]:
    """Return the whole cohort's metrics for MLflow, with the bounds of the headlines."""
    metrics = {name: summary.metrics[name].value for name in overall_metrics(summary.declarations)}
    for name, metric in summary.declarations.items():
        if metric.headline:
            estimate = summary.metrics[name]
            metrics |= {name: estimate.value, f"{name}.low": estimate.low, f"{name}.high": estimate.high}
    return metrics | summary.tracked_statistics


def subgroup_metrics(summary: Summary) -> dict[str, float | None]:
    """Return the subgroups' leading metrics. An axis is there whole or not at all, the smallest first."""
    names = summary.shown_by_subgroup(leading_metrics(summary.declarations))
    axes = [
        {
            f"subgroup/{axis}/{level}/{name}": found[name].value
            for level, found in levels.items()
            for name in names
            if name in found
        }
        for axis, levels in summary.subgroups.items()
    ]
    metrics: dict[str, float | None] = {}
    for own in sorted(axes, key=len):
        if len(metrics) + len(own) <= _MOST_SUBGROUP_METRICS:
            metrics |= own
    return metrics


def _metrics(summary: Summary, judgement: Judgement | None) -> dict[str, float | None]:
    headlines = [name for name, metric in summary.declarations.items() if metric.headline]
    metrics = estimates(summary) | subgroup_metrics(summary)
    for change in judgement.differences if judgement else []:
        if change.metric in headlines:
            figures = {
                "baseline": change.baseline,
                "diff": change.difference,
                "diff_low": change.low,
                "diff_high": change.high,
            }
            metrics |= {f"{change.metric}.{key}": value for key, value in figures.items()}
    for change in judgement.history.since_first if judgement and judgement.history else []:
        metrics[f"{change.metric}.diff_since_first"] = change.difference
    # Params are text, and sort as text.
    numbers = {key: value for key, value in summary.options.items() if type(value) in (int, float)}
    return metrics | {f"eval.{key}": value for key, value in numbers.items()}


def cohort_input(summary: Summary, name: str, location: str) -> DatasetInput:
    dataset = Dataset(
        name=name,
        digest=summary.fingerprints.cohort[:_SHORT_HASH],
        source_type="local",
        source=json.dumps({"uri": location}),
        profile=json.dumps({"num_rows": summary.cases.expected, "patients": summary.patients}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "eval")])


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
