"""The results of a sweep or an experiment in MLflow, to be ranked."""

from collections.abc import Sequence

from mlflow.entities import Run

from cohortgate.core.errors import InputError, suggestion
from cohortgate.gate.comparable import Named
from cohortgate.pipeline.baselines.promotion import run_title
from cohortgate.pipeline.runs.steps import distinct_results
from cohortgate.pipeline.tracking.store import Store, open_store


def run_results(run_id: str) -> dict[str, Named]:
    """Return a run's result by its name, or if it is a sweep, those of its finished runs."""
    with open_store(create=False) as store:
        run = store.run(run_id)
        if "result" in run.data.tags:
            return _results(store, [run], "")
        return _results(store, store.finished({"mlflow.parentRunId": run_id}), f"The MLflow run {run_id}")


def experiment_results(name: str) -> dict[str, Named]:
    """Return the results of an experiment's finished runs, by their names."""
    with open_store(create=False) as store:
        known = {own.name: own.experiment_id for own in store.experiments()}
        if name not in known:
            raise InputError(f"MLflow has no experiment {name!r}. {suggestion(name, known)}")
        runs = [run for run in store.finished({}) if run.info.experiment_id == known[name]]
        return _results(store, runs, f"The MLflow experiment {name}")


def _results(store: Store, runs: Sequence[Run], source: str) -> dict[str, Named]:
    if not (scored := [run for run in runs if "result" in run.data.tags]):
        raise InputError(f"{source} has no finished run with a result. Log some with `cohortgate run`.")
    return distinct_results(
        (name, Named(run_title(name, run.info.run_id), store.result(run), run.data.params.get("model")))
        for run in scored
        for name in [run.info.run_name]
    )
