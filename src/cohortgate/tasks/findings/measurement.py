"""From two sides' labels to a measurement: which findings count, and how far the sides agree on them."""

from collections.abc import Collection, Mapping

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.hashing import digest
from cohortgate.core.task import Measurement
from cohortgate.formats.tables import column_key
from cohortgate.tasks.findings import metrics, plausibility
from cohortgate.tasks.findings.agreement import CAVEATS, LabelMatch, Labels
from cohortgate.tasks.findings.label_table import Labelled
from cohortgate.tasks.findings.options import FindingsOptions


def measured(
    cohort: Cohort, expected: Mapping[str, Labels], actual: Mapping[str, Labels], options: FindingsOptions
) -> Measurement:
    agreements = {case: LabelMatch.of(labels, actual.get(case, {})) for case, labels in expected.items()}
    return Measurement(
        options=options,
        cohort=cohort,
        declarations=metrics.DECLARATIONS,
        may_be_undefined=("precision", "recall", "f1"),
        rows=metrics.observations(agreements),
        reference_hashes={case: digest(labels) for case, labels in expected.items()},
        prediction_hashes={case: digest(labels) for case, labels in actual.items()},
        notes=(*plausibility.doubts(expected, actual), " ".join(CAVEATS)),
        files={"disagreements.csv": metrics.disagreements(agreements)},
    )


def check_findings(
    reference: Labelled, prediction: Labelled, cohort: Cohort, options: FindingsOptions
) -> None:
    if options.findings:
        for side in [reference, prediction] if prediction.columns else [reference]:
            names = set(map(column_key, side.names))
            for name in options.findings:
                if name not in names:
                    raise InputError(
                        f"findings names {name!r}, which {side.source} lacks. {suggestion(name, names)}"
                    )
        return

    if prediction.columns:
        only = [(reference.source, reference.names - prediction.columns)]
        only += [(prediction.source, prediction.columns - reference.columns)] if reference.columns else []
        if differences := [f"Only {source} has {listing(sorted(names))}." for source, names in only if names]:
            raise InputError(
                f"The two sides have different findings. {' '.join(differences)} "
                "Give the tables the same columns, or choose some with findings=[...].",
                mend={"findings": both} if (both := sorted(reference.names & prediction.columns)) else None,
            )
    if both := sorted(set(cohort.axes) & {*(reference.columns or ()), *(prediction.columns or ())}):
        raise InputError(
            f"{cohort.source} describes the cases by {listing(both)}, which would also be scored as "
            "findings. Choose the findings with findings=[...]."
        )


def chosen(side: Labelled, cases: list[str], findings: Collection[str] | None) -> dict[str, Labels]:
    wanted = {name for name in side.names if not findings or column_key(name) in findings}
    return {
        case: {name: status for name, status in side.labels[case].items() if name in wanted}
        for case in cases
        if case in side.labels
    }
