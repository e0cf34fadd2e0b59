"""Turn each query's ranking into observations. A query is a case."""

import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.core.hashing import digest
from cohortgate.core.ids import near_misses
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.tasks.retrieval.metrics import DECLARATIONS, observe
from cohortgate.tasks.retrieval.options import RetrievalOptions
from cohortgate.tasks.retrieval.sources import Judgements, Rankings, read_judgements, read_rankings


def measure(request: Request[RetrievalOptions]) -> Measurement:
    options = request.options
    if request.prediction is None:
        raise InputError("The retrieval task needs a prediction. Give a ranking table or a TREC run.")
    judged = read_judgements(request.reference, options)
    cohort = Cohort.of(judged.grades, judged.source).select(request.listed, options)
    ranked = read_rankings(request.prediction, options)
    cohort = cohort.match(ranked.documents, options, source=ranked.source)
    gains = {
        case: {document: grade for document, grade in judged.grades[case].items() if grade > 0}
        for case in cohort.cases
    }
    if not any(gains.values()):
        raise NothingScoredError(f"{judged.source}: no case has a relevance above 0. Add some that do.")
    notes = [*ranked.notes, *_id_notes(judged, ranked)]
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


def _id_notes(judged: Judgements, ranked: Rankings) -> list[str]:
    """Return notes on document ids that the two sides spell differently, which would lower the scores."""
    known = {document for own in judged.grades.values() for document in own}
    given = {document for own in ranked.documents.values() for document in own}
    hint = near_misses(known - given, given - known).replace("one case", "one document")
    if given and not known & given:
        return [
            f"None of the ranked documents ({listing(sorted(given), limit=3)}) is among the judged ones "
            f"({listing(sorted(known), limit=3)}). Check the ids.{hint}"
        ]
    return [hint.strip()] if hint else []


TASK = Task(name="retrieval", version=1, options=RetrievalOptions, measure=measure)
