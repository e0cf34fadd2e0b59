"""Choose the images to report on, and those to tune on."""

import hashlib
from dataclasses import replace

from cohortgate.core.cohort import NOT_AXES, Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.records import Reference

TUNE, REPORT, ALL = "tune", "report", "all"


def hashed_split(name: str) -> str:
    """Return a name's split by its hash: a fifth of all names are for tuning."""
    number = int(hashlib.sha256(f"solid-mask:split:0:{name}".encode()).hexdigest(), 16)
    return REPORT if number % 5 else TUNE


def choose_cohorts(
    reference: Reference, listed: Cohort | None, options: BoxOptions
) -> tuple[str | None, Cohort, Cohort | None]:
    """Return the reported split, its cohort, and the cohort to tune an operating point on, if any."""
    own = Cohort(reference.images.filter(NOT_AXES), reference.name)
    split = _reported_split(own, listed, options)

    def of(name: str | None) -> Cohort:
        cohort = own.select(listed, options.model_copy(update={"split": name}))
        for column in NOT_AXES:
            if column in cohort.table and len(lacking := cohort.table.index[cohort.table[column].isna()]):
                raise InputError(
                    f"{reference.name} gives no {column} for {listing(lacking)}. Give every image one in a "
                    f"`{column}` column of the cohort table. In a table of boxes, an image that has none may "
                    "instead have a row with blank coordinates."
                )
        return cohort

    has_splits = "split" in own.table or (listed is not None and "split" in listed.table)
    if split in (TUNE, REPORT) and not has_splits:
        whole = of(None)
        note = (
            "No split is given, so patients were divided between a `tune` and a `report` split by the hash "
            "of their ids."
        )
        table = whole.table.assign(split=[hashed_split(patient) for patient in whole.patients])
        listed = replace(whole, table=table, notes=(*(listed.notes if listed else ()), note))
    tuning = of(options.tune_split) if options.operating_point else None
    cohort = of(split)
    if options.split is None and split and not options.operating_point:
        cohort = cohort.noting(f"Scored the {REPORT} split. Pass split={TUNE} or split={ALL} for another.")
    if tuning and split == options.tune_split:
        cohort = cohort.noting(
            "These are the images that the point was tuned on, so the figures look better than they would on "
            "new images."
        )
    return split, cohort, tuning


def _reported_split(own: Cohort, listed: Cohort | None, options: BoxOptions) -> str | None:
    if options.operating_point:
        split = options.split or REPORT
        if split == ALL or options.tune_split in (REPORT, ALL) or options.tune_split == split != TUNE:
            raise InputError(
                f"An operating point may not be tuned on the images that it is reported on (tune_split="
                f"{options.tune_split}, split={split}). Tune on a split of its own, and report on another."
            )
        return split
    if options.split is None and listed is None and set(own.table.get("split", ())) == {TUNE, REPORT}:
        return REPORT
    return None if options.split == ALL else options.split
