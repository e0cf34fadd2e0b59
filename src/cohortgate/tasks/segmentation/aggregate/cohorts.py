"""Tell, as far as the files show it, whether runs were scored on the same patients and references."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from cohortgate.core.errors import counted, listing
from cohortgate.tasks.segmentation.aggregate.run import Run, grouped

_EVIDENCE: dict[str, Callable[[Run], Hashable]] = {
    "numbers of patients": lambda run: run.fields.get("eval.val_patients"),
    "patients": lambda run: frozenset(row.patient for row in run.rows or ()),
    "references": lambda run: frozenset(
        (row.patient, row.name, row.reference_voxels)
        for row in run.rows or ()
        if row.reference_voxels and row.name in run.classes
    ),
    "cohort fingerprints": lambda run: run.result and run.result.fingerprints.cohort,
}


def cohort_notes(runs: Sequence[Run]) -> Iterator[str]:
    """Yield notes on runs of one fold whose cohorts differ, and on folds that share patients."""
    folds = grouped(runs, lambda run: run.fold)
    for fold, peers in folds.items():
        for what, evidence in _EVIDENCE.items():
            if len(kinds := grouped(filter(evidence, peers), evidence)) > 1:
                sides = " against ".join(
                    listing((run.label for run in kind), limit=4) for kind in kinds.values()
                )
                where = "" if fold is None else f" in fold {fold}"
                yield f"The cohorts differ{where}, so the figures do not compare. Different {what}: {sides}."
                break
    for base, family in grouped((run for run in runs if run.fold is not None), lambda run: run.base).items():
        seen: dict[str, set[int | None]] = {}
        for run in family:
            for row in run.rows or ():
                seen.setdefault(row.patient, set()).add(run.fold)
        if shared := sorted(patient for patient, among in seen.items() if len(among) > 1):
            yield f"The folds of {base} share {counted(len(shared), 'patient')}: {listing(shared)}."
