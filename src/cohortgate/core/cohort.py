"""Which cases are scored, whose they are, and which subgroups they fall in."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.core.ids import near_misses
from cohortgate.core.options import Options

UNKNOWN = "unknown"
"""The level of a blank cell."""
NOT_AXES = ("patient", "split")
_SCORE_AS_EMPTY = "Add them, or pass missing=empty to score them as if the model had found nothing."


@dataclass(frozen=True, eq=False)
class Cohort:
    """Cases and what is known of them."""

    table: pd.DataFrame
    """Text, indexed by case: `patient` and `split` where known, and one column for each subgroup axis."""
    source: str
    """Where the cases were listed, for messages."""
    notes: tuple[str, ...] = ()
    splits: Mapping[str, str] = field(default_factory=dict)
    """After `select`: the split of each case that has a reference, whichever split was selected."""
    corrections: tuple[str, ...] = ()
    """As in `Measurement`."""
    patient_guess: str | None = None
    """The note that says so, if the patients come from a column that is not called `patient`."""

    @classmethod
    def of(cls, cases: Collection[str], source: str) -> "Cohort":
        """Return a cohort of which only the ids are known."""
        return cls(pd.DataFrame(index=pd.Index(list(cases), dtype=object)), source)

    @property
    def cases(self) -> list[str]:
        return list(self.table.index)

    @property
    def axes(self) -> list[str]:
        return sorted(column for column in self.table.columns if column not in NOT_AXES)

    @property
    def patients(self) -> list[str]:
        """Each case's patient. Where none is named, a case is its own patient."""
        return list(self.table["patient"]) if "patient" in self.table else self.cases

    def noting(self, note: str) -> "Cohort":
        return replace(self, notes=(*self.notes, note))

    def select(self, listed: "Cohort | None", options: Options) -> "Cohort":
        """Narrow the reference's cases to those that the user's cohort table and `split=` ask for."""
        if listed is None and options.bins:
            raise InputError(
                "bins= groups a column of the cohort table, such as age, but no cohort table was given. Pass "
                "one with --cohort FILE, or leave out bins=."
            )
        cohort = self if listed is None else self._described_by(listed)
        cohort._refuse_leakage()
        found = set(self.table.index)
        splits = cohort.table["split"].dropna().items() if "split" in cohort.table else ()
        cohort = replace(cohort, splits={str(case): split for case, split in splits if case in found})
        cohort = cohort._in_split(options.split)
        if not len(cohort.table):
            raise InputError(f"{cohort.source} holds no cases. Add some, or check the path.")
        if absent := sorted(set(cohort.table.index) - found):
            raise InputError(
                f"{cohort.source} lists {counted(len(absent), 'case')} with no reference in {self.source}: "
                f"{listing(absent)}. Add the references or remove the rows.{near_misses(absent, found)}"
            )
        if others := len(found) - len(cohort.table):
            cohort = cohort.noting(
                f"Left out {counted(others, 'reference case')} outside the selected cohort."
            )
        return replace(cohort, table=cohort.table.loc[sorted(cohort.table.index)])

    def match(
        self, predicted: Collection[str], options: Options, *, source: str, remedy: str = _SCORE_AS_EMPTY
    ) -> "Cohort":
        """Check that each case has a prediction, unless the user has said how to score those without.

        A task that has no empty prediction gives its own `remedy`.
        """
        cases, found = set(self.table.index), set(predicted)
        absent, extra = sorted(cases - found), found - cases
        hint = near_misses(absent, extra) if absent else ""
        if absent and options.missing == "error":
            raise InputError(
                f"{source} has no prediction for {counted(len(absent), 'case')}: {listing(absent)}. "
                f"{remedy}{hint}"
            )
        if extra and len(absent) == len(cases):
            raise InputError(
                f"{source} has none of the cohort's cases ({listing(absent, limit=3)}), only others "
                f"({listing(sorted(extra), limit=3)}). Check the path and the ids.{hint}"
            )
        cohort = self
        if absent:
            cohort = cohort.noting(
                f"Scored {counted(len(absent), 'case')} with no prediction as empty: {listing(absent)}.{hint}"
            )
        if extra:
            cohort = cohort.noting(
                f"Left out the predictions of {counted(len(extra), 'case')} outside the cohort: "
                f"{listing(sorted(extra), limit=3)}."
            )
        return cohort

    def refuse_twins(self, hash_references: Callable[[list[str]], Mapping[str, str | None]]) -> None:
        """Refuse one image under two names in different splits. For tasks whose references are unique.

        `hash_references` gives the content hash of each case that it is asked for, or None for an empty
        reference, which many images share. It is called only when there are several splits, and then
        for those that are not scored too.
        """
        if len(set(self.splits.values())) < 2:
            return
        alike: dict[str, list[str]] = {}
        for case, content in sorted(hash_references(sorted(self.splits)).items()):
            if content is not None:
                alike.setdefault(content, []).append(case)
        if twins := [cases for cases in alike.values() if len({self.splits[case] for case in cases}) > 1]:
            names = (" and ".join(f"{case} ({self.splits[case]})" for case in cases) for cases in twins)
            raise InputError(
                f"{self.source}: these cases are in different splits but have identical references, so they "
                f"are probably one image under two names: {listing(names)}. Keep one of each."
            )

    def _described_by(self, listed: "Cohort") -> "Cohort":
        """Return the listed cases, with those of the reference's own columns that the table lacks."""
        if listed.patient_guess and "patient" in self.table:
            kept = tuple(note for note in listed.notes if note != listed.patient_guess)
            listed = replace(listed, table=listed.table.drop(columns="patient"), notes=kept)
        own = self.table.drop(columns=listed.table.columns, errors="ignore")
        notes, corrections = dict.fromkeys(self.notes + listed.notes), self.corrections + listed.corrections
        return Cohort(listed.table.join(own), listed.source, tuple(notes), corrections=corrections)

    def _refuse_leakage(self) -> None:
        if not set(NOT_AXES) <= set(self.table.columns):
            return
        pairs = self.table[list(NOT_AXES)].dropna().drop_duplicates()
        leaks = pairs[pairs.duplicated("patient", keep=False)].groupby("patient")["split"]
        if names := [f"{patient} ({' and '.join(sorted(splits))})" for patient, splits in leaks]:
            raise InputError(
                f"{self.source}: these patients are in more than one split: {listing(names)}. "
                "Put all the cases of a patient in one split."
            )

    def _in_split(self, split: str | None) -> "Cohort":
        splits = sorted(self.table["split"].dropna().unique()) if "split" in self.table else []
        if split is None:
            if len(splits) > 1:
                return self.noting(
                    f"Scored the splits {listing(splits)} together. To score only one, name it, as in "
                    f"split={splits[-1]}."
                )
            return self
        if not splits:
            raise InputError(
                f"split={split} needs a cohort table with a `split` column, and {self.source} has none. "
                "Add the column, or leave out split=."
            )
        if split not in splits:
            raise InputError(f"{self.source} has no case in the split {split!r}. {suggestion(split, splits)}")
        if twins := [other for other in splits if other != split and other.casefold() == split.casefold()]:
            raise InputError(
                f"{self.source} has both the splits {split!r} and {twins[0]!r}. Spell them alike."
            )
        return replace(self, table=self.table[self.table["split"] == split])
