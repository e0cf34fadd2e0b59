"""What two versions of a cohort have in common, and results narrowed to some of their cases."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from cohortgate.core.observations import axes_of, categorised, observation_table, subgroup_column
from cohortgate.core.options import Role
from cohortgate.core.record import Record
from cohortgate.core.scorecard import Scorecard


class Overlap(Record):
    """How the cases of a newer cohort stand to an older one's."""

    shared: int
    """How many have the same reference, patient and subgroups in both."""
    added: list[str]
    removed: list[str]
    relabelled: list[str]
    """Their reference differs."""
    regrouped: list[str]
    """Their patient or a subgroup differs, and their reference does not."""

    @classmethod
    def of(cls, old: pd.DataFrame, new: pd.DataFrame) -> "Overlap":
        """Compare two case tables. An axis that only one of them has changes no case."""
        differs = differences(old, new)
        relabelled = differs.pop("reference_hash")
        regrouped = differs.any(axis=1) & ~relabelled
        return cls(
            shared=int((~relabelled & ~regrouped).sum()),
            added=sorted(set(new["case"]) - set(old["case"])),
            removed=sorted(set(old["case"]) - set(new["case"])),
            relabelled=sorted(differs.index[relabelled]),
            regrouped=sorted(differs.index[regrouped]),
        )

    @property
    def kinds(self) -> dict[str, list[str]]:
        """The kinds of change that occur, with their cases."""
        found = {kind: getattr(self, kind) for kind in ("added", "removed", "relabelled", "regrouped")}
        return {kind: cases for kind, cases in found.items() if cases}

    @property
    def changed(self) -> list[str]:
        return sorted([*self.relabelled, *self.regrouped])

    @property
    def dropped(self) -> list[str]:
        """The older cohort's cases that are not shared."""
        return sorted([*self.removed, *self.changed])


def differences(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Return whether two case tables disagree, for each case and column that both have."""
    a, b = old.set_index("case"), new.set_index("case")
    axes = [subgroup_column(axis) for axis in axes_of(a) if axis in axes_of(b)]
    cases, columns = a.index.intersection(b.index), ["reference_hash", "patient", *axes]
    return a.loc[cases, columns] != b.loc[cases, columns]


def narrowed(card: Scorecard, cases: Collection[str], described_by: pd.DataFrame | None = None) -> Scorecard:
    """Return a result's tables for these cases, with any axes of `described_by` that it lacks.

    Its summary stays the whole result's, by which a verdict names it.
    """
    own = card.case_table
    table = own[own["case"].isin(cases)].reset_index(drop=True)
    if described_by is not None:
        more = [subgroup_column(axis) for axis in axes_of(described_by) if axis not in axes_of(own)]
        table = table.join(described_by.set_index("case")[more], on="case")

    def kept(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows["case"].isin(cases)].reset_index(drop=True)
        return rows.assign(case=rows["case"].cat.remove_unused_categories())

    rows = kept(card.observations).drop(columns=[subgroup_column(axis) for axis in axes_of(own)])
    return replace(
        card,
        observations=categorised(observation_table(rows, table), table),
        case_table=table,
        rankings=None if card.rankings is None else categorised(kept(card.rankings), table),
    )


def predicts_alike(one: Scorecard, other: Scorecard) -> bool:
    """Return whether two results are of the same predictions at the same operating point."""
    first, second = (card.summary.settings[Role.PREDICTION] for card in (one, other))
    return first == second and same_predictions(one, other)


def same_predictions(one: Scorecard, other: Scorecard) -> bool:
    """Return whether two results share some cases, and hold the same predictions of them."""
    a, b = (card.case_table.set_index("case")["prediction_hash"] for card in (one, other))
    cases = a.index.intersection(b.index)
    return bool(len(cases)) and a[cases].equals(b[cases])
