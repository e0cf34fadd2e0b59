"""What a task offers so that human readers can be compared: their labels, scored in any pairing."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError
from cohortgate.core.options import Role
from cohortgate.core.task import Measurement, Source, TaskOptions

if TYPE_CHECKING:
    from cohortgate.execution.executor import Executor

REFERENCE = "(reference)"
"""The name under which a fixed reference sits in a panel. It comes first, and is the only voter."""


@dataclass(frozen=True, eq=False)
class PanelRequest(Generic[TaskOptions]):
    """The readers, and the model if any, that the user asked to have compared."""

    readers: Mapping[str, Source]
    model: Source | None
    listed: Cohort | None
    options: TaskOptions
    executor: "Executor"
    positive_from: float | None = None
    """Where readers give ratings: the lowest that is positive."""


class Pairing(NamedTuple):
    """One reader, or the model, against the majority of those `voters` who read each case."""

    voters: tuple[str, ...]
    reader: str | None
    """None for the model."""
    cohort: Cohort
    answered_by: tuple[str, ...]
    """A label or value counts only where these readers gave one, so that paired sides have the same."""


class ScoredFinding(NamedTuple):
    """A model's scores for one finding, by case, beside the reference's and the readers' labels."""

    scores: "pd.Series[float]"
    labels: pd.DataFrame
    """Cases by readers: 1, 0, or NaN where there is no answer."""
    curve: NDArray[np.float64]
    """The points of the model's ROC curve."""


class Measured(NamedTuple):
    measurements: Sequence[Measurement]
    """One for each pairing. They share one definition. Without a `REFERENCE`, they rank nothing."""
    notes: Sequence[str]
    ties: Sequence[int]
    """For each pairing: how many labels were left out, as its voters tied."""
    values: Mapping[str, pd.DataFrame] = MappingProxyType({})
    """Each measured quantity's numbers for the ICC: cases by readers, with NaN where there is none."""
    scored: Mapping[str, ScoredFinding] = MappingProxyType({})
    """By finding, where there is a `REFERENCE` and the model has scores."""


class Panel(Protocol):
    """Several readers' labels for one cohort."""

    @property
    def cohort(self) -> Cohort:
        """The selected cases, each read by someone."""

    @property
    def cases(self) -> Mapping[str, Collection[str]]:
        """What each reader read."""

    @property
    def rule(self) -> str:
        """How a majority is found, ties included."""

    def measure(self, pairings: Sequence[Pairing]) -> Measured:
        """Score all the pairings at once, so that each file is read once."""

    def ratings(self) -> Mapping[str, pd.DataFrame]:
        """Return each finding's labels for kappa: cases by readers, with null where there is no answer."""

    def write_majority(self, path: Path) -> list[str]:
        """Write the majority of all readers as a reference, and return what its user should know."""


def joint_cohort(cohorts: Sequence[Cohort]) -> Cohort:
    """Return every case that any reader has, and refuse readers who disagree on a case's attributes."""
    rows = pd.concat([own.table for own in cohorts])
    by_case = rows.groupby(level=0)
    for column in rows.columns:
        values = by_case[column].nunique()
        if len(odd := values[values != 1]):
            case = odd.index[0]
            sources = " and ".join(own.source for own in cohorts if case in own.table.index)
            raise InputError(
                f"{sources}: case {case!r} has {'more than one' if odd.iloc[0] else 'no'} `{column}`. "
                "Make the readers' tables agree, or move that column to a cohort table."
            )
    table = by_case.first() if len(rows.columns) else rows[~rows.index.duplicated()]
    notes = dict.fromkeys(note for own in cohorts for note in own.notes)
    corrections = tuple(correction for own in cohorts for correction in own.corrections)
    return Cohort(table, "the readers' files", tuple(notes), corrections=corrections)


def among(cohort: Cohort, cases: Collection[str]) -> Cohort:
    """Return the cohort with only these cases, in its own order."""
    return replace(cohort, table=cohort.table[cohort.table.index.isin(list(cases))])


def paired_cases(pairings: Sequence[Pairing]) -> set[str]:
    return {case for pairing in pairings for case in pairing.cohort.cases}


def of_reference(options: TaskOptions) -> TaskOptions:
    """Return the options for scoring a reader: those of a prediction go back to their defaults."""
    fields = type(options).model_fields
    defaults = {
        name: field.get_default() for name, field in fields.items() if options.role(name) is Role.PREDICTION
    }
    return options.model_copy(update=defaults)
