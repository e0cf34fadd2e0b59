"""Compare with the promoted baseline, which the ledger names and MLflow keeps."""

from contextlib import suppress
from dataclasses import replace

from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.core.metric import leading_metrics
from cohortgate.core.observations import UNLISTED
from cohortgate.core.options import Role
from cohortgate.core.scorecard import Scorecard, Summary
from cohortgate.execution.executor import Executor
from cohortgate.gate.comparable import Named
from cohortgate.gate.judge import align, side_of
from cohortgate.gate.overlap import Overlap, predicts_alike, same_predictions
from cohortgate.gate.rules import Rules
from cohortgate.gate.verdict import BaselineHistory
from cohortgate.pipeline.baselines.ledger import Ledger, is_comparable
from cohortgate.pipeline.baselines.promotion import Promotion, run_title
from cohortgate.pipeline.runs.plan import RunConfig
from cohortgate.pipeline.runs.project import BASELINES
from cohortgate.pipeline.tracking.store import Store, open_store
from cohortgate.results.comparison import Comparison
from cohortgate.results.locations import Locations, located
from cohortgate.results.registry import load_task
from cohortgate.results.result import Result
from cohortgate.results.scoring import score_with


def against_promoted(
    config: RunConfig, candidate: Named, rules: Rules, executor: Executor
) -> Comparison | str:
    """Return the comparison with the promoted baseline, or why there can be none."""
    ledger, summary = Ledger.read(), candidate.card.summary
    promotion = ledger.baseline_for(summary, config.dataset_name)
    if promotion is None:
        return (
            "No baseline has been promoted for this cohort and definition. "
            "Choose one with `cohortgate promote RUN`."
        )
    line = ledger.line(promotion)
    oldest = next(found for found in line if is_comparable(found, summary))
    with open_store() as store:
        baseline, first = (promoted_result(store, found, candidate.card) for found in (promotion, oldest))
        judged = candidates_judged(store, summary, config.dataset_name) | {summary.fingerprints.prediction}

    if isinstance(baseline.card, Result) and baseline.card is not candidate.card:
        # The bundle's own paths start from where it was scored, and not from where MLflow put it.
        saved = located(promotion.predictions.path) if promotion.predictions else None
        locations = Locations(located(config.dataset.reference), saved)
        baseline = baseline._replace(card=replace(baseline.card, locations=locations))

    notes, removed = [], {}
    if promotion.cohort != summary.fingerprints.cohort:
        try:
            again = _scored_again(promotion, baseline.card, config, executor)
        except InputError as error:
            cause = f"{promotion.title} cannot be scored again on this cohort: {str(error).splitlines()[0]}"
            if not config.gate_on:
                return f"The cohort has changed, and {cause} {_remedies(promotion, config.name)}"
            notes.append(cause)
        else:
            kinds = Overlap.of(baseline.card.case_table, again.case_table).kinds
            changes = "".join(f" {kind.capitalize()}: {listing(cases)}." for kind, cases in kinds.items())
            notes.append(f"The cohort has changed since the baseline was promoted.{changes}")
            if not predicts_alike(baseline.card, again):
                notes.append("The baseline's operating point was chosen again, and has moved.")
            patients = baseline.card.case_table.set_index("case")["patient"]
            removed = {case: str(patients[case]) for case in kinds.get("removed", ())}
            baseline = Named(f"{promotion.title}, scored again on this cohort", again)
            first = baseline if oldest == promotion else first
    comparison = Comparison.of(
        [baseline], [candidate], rules, on_shared=bool(config.gate_on), removed=removed
    )
    more = {"history": _history(first, candidate, len(line), len(judged)), "notes": notes + comparison.notes}
    return replace(comparison, judgement=comparison.judgement.model_copy(update=more))


def candidates_judged(store: Store, summary: Summary, dataset: str) -> set[str]:
    """Return the fingerprints of the predictions judged on a result's cohort or its earlier versions."""
    ledger = Ledger.read()
    promotion = ledger.baseline_for(summary, dataset)
    cohorts = {
        summary.fingerprints.cohort,
        *(found.cohort for found in (ledger.line(promotion) if promotion else ())),
    }
    runs = (run for cohort in cohorts for run in store.finished({"fingerprint.cohort": cohort}))
    return {run.data.tags["fingerprint.prediction"] for run in runs if "verdict" in run.data.tags}


def logged_result(run_id: str) -> Named:
    with open_store(create=False) as store:
        run = store.run(run_id)
        return Named(run_title(run.info.run_name, run_id), store.result(run), run.data.params.get("model"))


def promoted_result(store: Store, promotion: Promotion, at_hand: Scorecard | None = None) -> Named:
    """Return a promotion's result, from `at_hand` or from any MLflow run with the same hash."""
    if at_hand and at_hand.digest == promotion.result:
        return Named(promotion.title, at_hand)
    if not (copies := store.finished({"result": promotion.result})):
        raise InputError(
            f"{BASELINES} points at {promotion.title}, which this MLflow store does not have. "
            "Set MLFLOW_TRACKING_URI to the store where it was promoted, restore the run if it was deleted, "
            "or score that model again with `cohortgate run NAME model=… baseline=none`."
        )
    *others, own = sorted(copies, key=lambda run: run.info.run_id == promotion.run_id)
    for run in [own, *others]:
        with suppress(InputError):
            return Named(promotion.title, store.result(run))
    return Named(promotion.title, store.result(own))


def _scored_again(promotion: Promotion, promoted: Scorecard, config: RunConfig, executor: Executor) -> Result:
    """Score the baseline's saved predictions on today's cohort. They must cover it, and be unchanged."""
    if (saved := promotion.predictions) is None:
        raise InputError("it has no saved predictions.")
    # The saved options omit some that were unset, and the candidate's operating point must not fill those.
    role = load_task(config.task).options.role
    shared = {key: own for key, own in config.candidate.options.items() if role(key) is not Role.PREDICTION}
    dataset, options = config.dataset, shared | saved.options
    result = score_with(config.task, dataset.reference, saved.path, dataset.cohort, options, executor)

    # A new case that counted as an empty prediction would make the baseline easy to beat.
    cases = result.case_table
    covered = (cases["status"] == "scored") & (cases.get(UNLISTED, "no") == "no")
    if lacking := sorted(set(cases["case"][~covered]) - set(promoted.case_table["case"])):
        raise InputError(
            f"{saved.path} has nothing on {counted(len(lacking), 'new case')}: {listing(lacking)}."
        )
    if not same_predictions(promoted, result):
        raise InputError(f"{saved.path} no longer gives the predictions that were promoted.")
    return result


def _remedies(promotion: Promotion, name: str) -> str:
    return (
        "Set `gate_on: shared` to gate on the unchanged cases. Or have that model predict the new cohort "
        f"(`cohortgate run {name} model=… baseline=none`), and then "
        f"`cohortgate promote RUN --succeeds {promotion.run_id}`."
    )


def _history(first: Named, candidate: Named, promotions: int, judged: int) -> BaselineHistory:
    """Compare the candidate with the first baseline, since losses within the margin can add up."""
    since_first, shared = [], 0
    with suppress(NothingScoredError):
        arms = align([first], [candidate], on_shared=True)
        since_first = [arms.difference(name) for name in leading_metrics(arms.declarations)]
        shared = len(arms.case_table)
    return BaselineHistory(
        first_baseline=side_of(first),
        since_first=since_first,
        promotions=promotions,
        candidates_judged=judged,
        shared_cases=None if first.card.fingerprints.cohort == candidate.card.fingerprints.cohort else shared,
    )
