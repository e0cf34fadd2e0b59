"""Make a finished run the baseline of its cohort and definition."""

from datetime import UTC, datetime
from typing import NamedTuple

from mlflow.entities import Run

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.metric import leading_metrics
from cohortgate.core.options import Role
from cohortgate.core.scorecard import Scorecard
from cohortgate.gate.overlap import Overlap, predicts_alike, same_predictions
from cohortgate.pipeline.baselines.ledger import Ledger, selection_of
from cohortgate.pipeline.baselines.promoted import promoted_result
from cohortgate.pipeline.baselines.promotion import Promotion, SavedPredictions, Succession
from cohortgate.pipeline.runs import provenance
from cohortgate.pipeline.runs.project import BASELINES, RUN_ID, STAGE_RUNS, read_runs
from cohortgate.pipeline.runs.steps import RunFolder
from cohortgate.pipeline.stages.check import changes_since
from cohortgate.pipeline.tracking.store import Store, open_store
from cohortgate.results.registry import load_task


class Promoted(NamedTuple):
    promotion: Promotion
    is_new: bool
    """Whether the ledger changed."""
    unlinked: Promotion | None
    """The baseline of another version of the cohort, if its history was not carried over."""


def promote(
    reference: str, *, by: str | None = None, reason: str | None = None, succeeds: str | None = None
) -> Promoted:
    """Record a run as the baseline, in baselines.json and in MLflow.

    `succeeds` is the run id of an earlier cohort's baseline, whose history this one continues.
    """
    with open_store(create=False, to_write=True) as store:
        run = _find_run(store, reference)
        result, ledger = store.result(run), Ledger.read()
        promotions, current = (
            list(ledger.promotions),
            ledger.baseline_for(result.summary, run.data.params.get("dataset")),
        )
        again = current if current and current.run_id == run.info.run_id else None
        position = promotions.index(again) if again else len(promotions)
        promotion = again or _promotion(store, run, result, by or provenance.user(), reason)
        if succeeds:
            link = _succession(store, promotions[:position], succeeds, promotion, result)
            promotion = promotion.model_copy(update={"succeeds": link})
        promotions[position : position + 1] = [promotion]
        updated = Ledger(promotions=promotions)
        if updated != ledger:
            # The ledger comes last, so that a command which fails has promoted nothing.
            store.client.set_tag(promotion.run_id, "promoted", f"{promotion.at} by {promotion.by}")
            updated.write()
    forerunner = current if current and current.cohort != promotion.cohort else None
    return Promoted(promotion, updated != ledger, None if succeeds else forerunner)


def _promotion(store: Store, run: Run, result: Scorecard, by: str, reason: str | None) -> Promotion:
    summary, headlines = result.summary, [name for name, m in result.declarations.items() if m.headline]
    return Promotion(
        run_id=run.info.run_id,
        name=run.info.run_name,
        result=result.digest,
        cohort=summary.fingerprints.cohort,
        definition=summary.fingerprints.definition,
        verdict=run.data.tags.get("verdict"),
        by=by,
        at=datetime.now(UTC).isoformat(timespec="seconds"),
        reason=reason,
        dataset=run.data.params.get("dataset"),
        corpus=run.data.tags.get("corpus"),
        selection=selection_of(summary),
        predictions=_saved_predictions(store, run),
        cases=summary.cases.expected,
        patients=summary.patients,
        headlines={
            name: summary.metrics[name] for name in [*leading_metrics(summary.declarations), *headlines]
        },
    )


def _saved_predictions(store: Store, run: Run) -> SavedPredictions | None:
    if "model.predictions" not in run.data.params:
        return None
    config = store.config(run)
    role, system = load_task(config.task).options.role, config.candidate
    options = {key: value for key, value in system.options.items() if role(key) is Role.PREDICTION}
    return SavedPredictions(path=str(system.predictions), options=options)


def _succession(
    store: Store, earlier: list[Promotion], run_id: str, new: Promotion, result: Scorecard
) -> Succession:
    known = {promotion.run_id: promotion for promotion in earlier}
    if run_id not in known:
        raise InputError(
            f"--succeeds takes the run id of an earlier promotion, and {BASELINES} has none of {run_id}. "
            f"{suggestion(run_id, known)}"
        )
    old = promoted_result(store, known[run_id]).card
    if old.task != result.task:
        raise InputError(
            f"{known[run_id].title} is a result of {old.task}, and this is one of {result.task}. "
            "Name an earlier baseline of the same task."
        )
    # With the same options, only tuning on the new cohort can have moved the operating point.
    saved = known[run_id].predictions, new.predictions
    retuned = bool(saved[0] and saved[1] and saved[0].options == saved[1].options)
    return Succession(
        run_id=run_id,
        cases={
            kind: len(cases) for kind, cases in Overlap.of(old.case_table, result.case_table).kinds.items()
        },
        same_model=predicts_alike(old, result) or (retuned and same_predictions(old, result)),
    )


def _find_run(store: Store, reference: str) -> Run:
    """Return the MLflow run that an id, or a name in params.yaml, refers to."""
    if reference not in (names := read_runs()):
        if not RUN_ID.fullmatch(reference):
            raise InputError(
                f"{reference!r} is neither an MLflow run id nor the name of a run. "
                f"{suggestion(reference, names)}"
            )
        return store.run(reference)
    folder = RunFolder(STAGE_RUNS / reference)
    runs = store.finished({"key": folder.key}) if folder.is_complete else []
    if not runs:
        raise InputError(
            f"The run {reference} has no result in MLflow yet. Run `dvc repro`, or give an MLflow run id."
        )
    if changed := changes_since(folder.plan, reference)[0]:
        raise InputError(
            f"The run {reference} is out of date, since this changed: {listing(changed)}. "
            f"Run `dvc repro`, or promote the old result by its id, {runs[0].info.run_id}."
        )
    return runs[0]
