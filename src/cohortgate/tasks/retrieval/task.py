"""Turn each query's ranking into observations. A query is a case."""

import pandas as pd

from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.core.hashing import digest
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.tasks.retrieval.metrics import DECLARATIONS, observe
from cohortgate.tasks.retrieval.options import RetrievalOptions
from cohortgate.tasks.retrieval.plausibility import doubts
from cohortgate.tasks.retrieval.sources import read_judgements, read_rankings


def measure(request: Request[RetrievalOptions]) -> Measurement:
    options = request.options
    if request.prediction is None:
        raise InputError("The retrieval task needs a prediction. Give a ranking table or a TREC run.")
    judged = read_judgements(request.reference, options, request.listed)
    cohort = judged.cohort.select(request.listed, options)
    ranked = read_rankings(request.prediction, options)
    cohort = cohort.match(ranked.documents, options, source=ranked.source)
    gains = {
        case: {document: grade for document, grade in judged.grades[case].items() if grade > 0}
        for case in cohort.cases
    }
    if not any(gains.values()):
        raise NothingScoredError(
            f"{judged.source}: no case has a relevance above 0. Give each relevant document a relevance of "
            "1 or more."
        )
    notes = [*doubts(judged, ranked, gains), *ranked.notes]
    if undefined := [case for case in cohort.cases if not gains[case]]:
        notes.append(
            f"No document is relevant to {counted(len(undefined), 'case')}, whose scores are undefined and "
            f"left out (trec_eval counts them as 0): {listing(undefined)}."
        )
    rows = [
        (case, metric, *parts)
        for case in cohort.cases
        for metric, parts in observe(ranked.documents.get(case, []), gains[case]).items()
    ]
    return Measurement(
        options=options,
        cohort=cohort,
        declarations=DECLARATIONS,
        may_be_undefined=DECLARATIONS.keys(),
        rows=pd.DataFrame(rows, columns=["case", "metric", "numerator", "denominator"]),
        reference_hashes={case: digest(own) for case, own in gains.items()},
        prediction_hashes={case: digest(own) for case, own in ranked.documents.items() if case in gains},
        notes=tuple(notes),
        model=ranked.model,
    )


TASK = Task(name="retrieval", version=1, options=RetrievalOptions, measure=measure, quick=True)
