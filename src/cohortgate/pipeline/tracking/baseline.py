"""Log a stage's baseline as a run of its own, so that MLflow can compare it with the candidate."""

from cohortgate.core.hashing import digest
from cohortgate.pipeline.runs.plan import OperatedModel
from cohortgate.pipeline.runs.provenance import Provenance
from cohortgate.pipeline.runs.steps import RunFolder
from cohortgate.pipeline.tracking.outbox import RunRecord
from cohortgate.pipeline.tracking.publish import RunLogger, log_scores, result_tags
from cohortgate.pipeline.tracking.store import BUNDLE, CONFIG, Store
from cohortgate.results.result import read_summary


def log_baseline(store: Store, run: RunFolder, origin: Provenance) -> None:
    """Log the baseline that a run scored, unless the store has it. Finish one that was cut off."""
    config, bundle = run.plan.config, run.bundle("baseline")
    if not isinstance(model := config.baseline, OperatedModel):
        return
    summary, title = read_summary(bundle), f"{model.label} (baseline)"
    key = digest([config.name, title, run.plan.corpus, summary.digest])
    logger = RunLogger(store, RunRecord(id=key, kind="stage", title=title, origin=origin), 0)
    if store.finished(logger.id_tag):
        return
    logger = next(map(logger.resuming, store.tagged(logger.id_tag)), logger)
    alone = config.model_copy(update={"title": title, "candidate": model, "baseline": None})
    with logger.started(config.name, title, result_tags(summary) | {"corpus": run.plan.corpus}) as run_id:
        log_scores(logger, run_id, alone, summary, None)
        store.client.log_artifacts(run_id, str(bundle), BUNDLE)
        store.client.log_dict(run_id, alone.model_dump(mode="json"), CONFIG)
