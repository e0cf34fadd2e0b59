"""Log each seed of the reference training to MLflow, with its curves."""

import json
import math
from pathlib import Path

from mlflow.entities import Metric, Param

from cohortgate.core.hashing import digest
from cohortgate.formats.documents import read_json
from cohortgate.pipeline.stages.training import read_epochs
from cohortgate.pipeline.tracking.publish import RunLogger, cohort_input, estimates, result_tags, safe_name
from cohortgate.pipeline.tracking.store import BUNDLE
from cohortgate.results.result import read_summary
from cohortgate.training.run_files import SUMMARY_FILE

_CURVES = "across epochs"
"""MLflow groups its charts by this part of a name, in alphabetical order, so the curves come first."""


def seed_key(folder: Path) -> str:
    return digest([read_json(folder / SUMMARY_FILE), read_summary(folder).digest])


def log_seed(logger: RunLogger, folder: Path) -> str:
    client, data, now = logger.store.client, str(logger.record.training_data), logger.time_ms
    about, summary = read_json(folder / SUMMARY_FILE), read_summary(folder)
    epochs = read_epochs(folder).set_index("epoch").drop(columns=["seconds", "is_best"])
    metrics = [
        Metric(safe_name(f"{_CURVES}/{name}"), value, now, epoch)
        for name, curve in epochs.items()
        for epoch, value in zip(curve.index.tolist(), curve.tolist(), strict=True)
        if math.isfinite(value)
    ]
    final = estimates(summary) | {"best_epoch": about["best_epoch"]}
    metrics += [Metric(safe_name(name), value, now, 0) for name, value in final.items() if value is not None]
    own = ("experiment", "seed", "model", "loss", "optim", "config_hash", "synthetic")
    params = about["settings"] | {name: about[name] for name in own}
    tags = result_tags(summary) | {"key": seed_key(folder), "corpus": about["data_hash"]}
    with logger.started("training", f"{about['experiment']} {about['run']}", tags) as run_id:
        client.log_batch(
            run_id,
            metrics=metrics,
            params=[Param(name, v if isinstance(v, str) else json.dumps(v)) for name, v in params.items()],
        )
        logger.log_sources(run_id, cohort_input(summary, Path(data).name, data))
        client.log_artifacts(run_id, str(folder), BUNDLE)
    return run_id
