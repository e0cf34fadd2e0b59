"""Find the models that paths hold: bundles and score tables, alone or in folders."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cohortgate.core.errors import InputError, listing
from cohortgate.core.ordering import natural
from cohortgate.core.task import Source
from cohortgate.execution.executor import Executor
from cohortgate.formats.tables import Table
from cohortgate.formats.tables.headings import named_columns
from cohortgate.formats.tables.reading import read_appended_table
from cohortgate.gate.comparable import Named
from cohortgate.results.locations import MARKS_SUFFIX
from cohortgate.results.mending import mend_options
from cohortgate.results.registry import load_task
from cohortgate.results.result import RESULT_FILE, Result
from cohortgate.results.scoring import measure_task, parse_options, summarise

_TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")
_SEED = re.compile(r"(seed|run|rep)[\W_]?\d+", re.IGNORECASE)

Seed: TypeAlias = Named | Path
"""A result, or the path of a bundle or of a score table."""


@dataclass(frozen=True)
class Entrant:
    """One model. Without a `name`, it is called after its `place`."""

    seeds: Sequence[Seed]
    place: Path
    name: str | None = None

    @property
    def is_seed(self) -> bool:
        """Whether it is named as one training seed is, such as `seed0`."""
        return bool(_SEED.fullmatch(self.place.name))

    @classmethod
    def of(cls, seeds: Sequence[Seed], name: str | None = None) -> "Entrant":
        """Return the model of these seeds: `unet/seed0,unet/seed1` is `unet`, and `a,b` is `a,b`."""
        paths = [_place(own) if isinstance(own, Path) else Path(own.name) for own in seeds]
        if len(paths) == 1:
            return cls(seeds, paths[0], name or (seeds[0].name if isinstance(seeds[0], Named) else None))
        if len({own.parent for own in paths}) == 1 and all(_SEED.fullmatch(own.name) for own in paths):
            return cls(seeds, paths[0].parent, name)
        return cls(seeds, paths[0], name or ",".join(_told_apart(paths)))


class MendableError(InputError):
    """A score table was refused, and `mend` holds all the options under which it probably would not be."""


def is_bundle(path: Path) -> bool:
    return (path / RESULT_FILE).is_file() or (path.name == RESULT_FILE and path.is_file())


def entrants_in(folder: Path, cohort: Path | None) -> tuple[list[Entrant], list[str]]:
    """Return a model for each bundle, table or subfolder with either in a folder, and notes on the rest."""
    found, passed = [], []
    for entry in _entries(folder, cohort):
        if is_bundle(entry) or _is_table(entry):
            found.append(Entrant.of([entry]))
        elif entry.is_dir() and (seeds := _seeds_in(entry, cohort)):
            found.append(Entrant(seeds, _place(entry)))
        elif entry.is_dir():
            passed.append(entry.name)
    if not found:
        raise InputError(
            f"{folder} has no {RESULT_FILE}, and holds no results or score tables. Give the folders that "
            "`cohortgate score --out` wrote, or a folder with a table of per-case scores for each model."
        )
    return found, [f"Passed over, as holding no bundle or score table: {listing(passed)}."] if passed else []


def load(
    entrants: Sequence[Entrant], cohort: Path | None, options: Mapping[str, Any]
) -> tuple[dict[str, list[Named]], list[str]]:
    """Return each model's results by its name, and the notes of those that had to be scored."""
    names = _names(entrants)
    paths = [seed for own in entrants for seed in own.seeds if isinstance(seed, Path)]
    tables = [path for path in dict.fromkeys(paths) if path.is_file() and not is_bundle(path)]
    if (cohort or options) and not tables:
        raise InputError(
            f"{listing([*['--cohort'] * bool(cohort), *(f'{key}=' for key in options)])} can only be "
            "used with score tables, and these results are scored already. Leave that out, or score again."
        )
    scored = _scored(tables, cohort, options) if tables else {}
    models: list[tuple[str, list[Named]]] = []
    for name, entrant in zip(names, entrants, strict=True):
        seeds = [
            [seed] if isinstance(seed, Named) else scored.get(seed) or [Named(str(seed), Result.load(seed))]
            for seed in entrant.seeds
        ]
        if all(len(own) == 1 for own in seeds):
            models.append((name, [own[0] for own in seeds]))
        elif len(seeds) == 1 and not entrant.name:
            models += [(str(own.card.summary.options["model"]), [own]) for own in seeds[0]]
        else:
            raise InputError(f"The table of {name} holds several models. Give its path alone, with no name.")
    if twice := [name for name, times in Counter(name for name, _ in models).items() if times > 1]:
        raise InputError(f"Two models are called {twice[0]}. Give each once, with its own name: NAME=RESULT.")
    return dict(models), _table_notes(models, [own for results in scored.values() for own in results])


def _scored(
    tables: Sequence[Path], cohort: Path | None, options: Mapping[str, Any]
) -> dict[Path, list[Named]]:
    """Score each table with the table task. One with a `model` column gives a result for each model."""
    task, found, table = load_task("table"), dict[Path, list[Named]](), tables[0]
    try:
        read = {}
        for table in tables:
            read[table] = _read(table, options)
        reference = cohort or _all_cases(list(read.values()))
        for table, content in read.items():
            systems = sorted(set(content.filled("model"))) if "model" in content.columns else []
            choices = [{"model": own} for own in systems] if systems[1:] and "model" not in options else [{}]
            for choice in choices:
                measured = measure_task(task, reference, table, None, {**options, **choice}, Executor())
                name = " ".join([str(table), *choice.values()])
                found.setdefault(table, []).append(Named(name, summarise(task, *measured, subgroups=False)))
    except InputError as error:
        raise _mended(error, table, cohort, options) if error.mend else error from None
    return found


def _mended(error: InputError, table: Path, cohort: Path | None, options: Mapping[str, Any]) -> InputError:
    reference: Source | None = cohort
    if not reference:
        columns = {**options.get("columns", {}), **error.mend.get("columns", {})}
        reference = _all_cases([_read(table, {"columns": columns or None})])
    mended, further = mend_options(error, load_task("table"), (reference, table, None), options)
    return MendableError("\n".join([str(error), *further]), mend=mended)


def _read(table: Path, options: Mapping[str, Any]) -> Table:
    with named_columns(parse_options(load_task("table"), options).headings):
        return read_appended_table(table, required=["case"], what="score table")[0]


def _all_cases(tables: Sequence[Table]) -> pd.DataFrame:
    """Return the cohort that score tables imply: every case of any, with its patient where they say."""
    told = [own for own in tables if "patient" in own.columns]
    cases = pd.DataFrame({"case": [case for own in tables for case in own.filled("case")]}).drop_duplicates()
    if not told:
        return cases
    known = pd.concat(pd.DataFrame({key: own.filled(key) for key in ("case", "patient")}) for own in told)
    return cases.merge(known.drop_duplicates("case"), how="left")


def _table_notes(models: Sequence[tuple[str, Sequence[Named]]], scored: Sequence[Named]) -> list[str]:
    """Return each note once. Those on blanks give way to the ranking's own, which compare the models."""
    sources: dict[str, list[str]] = {}
    results = [(name, own) for name, seeds in models for own in seeds if own in scored]
    for name, own in results:
        for note in own.card.notes:
            if "left out as undefined" not in note and not note.startswith("Blank scores"):
                sources.setdefault(note, []).append(name)
    return [
        note if len(names) == len(results) else f"{listing(dict.fromkeys(names), limit=3)}: {note}"
        for note, names in sources.items()
    ]


def _seeds_in(folder: Path, cohort: Path | None) -> list[Path]:
    """Return a model's bundles, its one table, or its tables that are named as seeds."""
    entries = _entries(folder, cohort)
    if bundles := [own for own in entries if is_bundle(own)]:
        return bundles
    tables = [own for own in entries if _is_table(own)]
    if len(tables) > 1 and not all(_SEED.fullmatch(_place(own).name) for own in tables):
        raise InputError(
            f"{folder} holds several tables: {listing(own.name for own in tables)}. Give the one to rank by "
            f"for each model, as in {folder.parent}/*/{tables[0].name}."
        )
    return tables


def _entries(folder: Path, cohort: Path | None) -> list[Path]:
    # Hidden folders include the drafts of bundles that are being written.
    shown = (
        own
        for own in folder.iterdir()
        if not own.name.startswith(".") and not own.name.endswith(MARKS_SUFFIX)
    )
    kept = (own for own in shown if not (cohort and own.resolve() == cohort.resolve()))
    return sorted(
        (own for own in kept if not (own / "ranking.json").is_file()), key=lambda own: natural(own.name)
    )


def _is_table(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith(_TABLES)


def _place(path: Path) -> Path:
    """Return the path that names a model: a bundle's folder, or a table without its ending."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (A link keeps the name that the user gave it.)
    if path.name == RESULT_FILE:
        return path.parent
    ending = max((own for own in _TABLES if path.name.lower().endswith(own)), key=len, default="")
    return path.with_name(path.name[: -len(ending)]) if ending and path.is_file() else path


def _names(entrants: Sequence[Entrant]) -> list[str]:
    unnamed = iter(_told_apart([own.place for own in entrants if not own.name]))
    return [own.name or next(unnamed) for own in entrants]


def _told_apart(paths: Sequence[Path]) -> list[str]:
    """Return the paths' last names, or if two are alike, the parts in which the paths differ."""
    parts = [list(path.parts) for path in paths]
    if len({path.name for path in paths}) == len(paths) or len(set(paths)) < len(paths):
        return [path.name for path in paths]
    for end in (0, -1):
        while all(len(own) > 1 for own in parts) and len({own[end] for own in parts}) == 1:
            for own in parts:
                del own[end]
    return ["/".join(own) for own in parts]
