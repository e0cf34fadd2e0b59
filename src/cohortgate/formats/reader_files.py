"""Find readers' files, from several paths or one pattern with `{rater}`, and write their majority."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from itertools import combinations
from pathlib import Path

import pandas as pd

from cohortgate.core.cohort import NOT_AXES, Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.ordering import natural
from cohortgate.formats.case_files import (
    PLACEHOLDER,
    RATER,
    Fallbacks,
    Found,
    expanded,
    find_case_files,
    match_pattern,
    passed_over,
    raters_in,
)
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import csv_bytes

_WILDCARD = re.compile(r"\{(?:case|class|rater)\}|\*")
_CASE_BESIDE_RATER = re.compile(r"\{case\}([-_. ]+)\{rater\}|\{rater\}([-_. ]+)\{case\}")


def name_readers(sources: Sequence[Path | str]) -> dict[str, str]:
    """Return each reader's own file, folder or pattern."""
    texts = [_pattern_text(source) for source in sources]
    if not any(RATER in text for text in texts):
        return dict(zip(_names_from_paths(texts), texts, strict=True))
    if len(texts) > 1:
        raise InputError(f"{listing(texts)}: give one pattern with {RATER}, or one path for each reader.")
    names = raters_in(expanded(texts[0]))
    if not names:
        raise InputError(f"No file matches {sources[0]}. Check the pattern and the working folder.")
    readers = {name: texts[0].replace(RATER, name) for name in sorted(names, key=natural)}
    _refuse_split_names(texts[0], readers)
    return readers


def could_match(source: Path | str, majority: Path) -> bool:
    """Return whether a `{rater}` pattern would take the majority's file, once written, for a reader's."""
    if RATER not in _pattern_text(source):
        return False
    wanted, parts = (Path(os.path.realpath(own)).parts for own in (expanded(_pattern_text(source)), majority))
    if len(parts) < len(wanted) and majority.suffix.lower() == ".csv":  # Only a folder has more below it.
        return False
    shapes = (".*".join(map(re.escape, _WILDCARD.split(part))) for part in wanted)
    return all(map(re.fullmatch, shapes, parts))


def refuse_shared_files(files: Mapping[str, Iterable[Path]]) -> None:
    """Refuse a file that two owners share. The keys of `files` name the owners, such as `reader a`."""
    entries = {who: {path.parent.resolve() / path.name for path in own} for who, own in files.items()}
    targets = {who: {path.resolve() for path in own} for who, own in entries.items()}
    for one, other in combinations(files, 2):
        # A cache such as DVC's links equal files to one target, so a few shared targets prove nothing.
        linked = targets[one] if targets[one] == targets[other] else set()
        if shared := entries[one] & entries[other] or linked:
            raise InputError(
                f"{min(shared)} is a file of both {one} and {other}, who would agree by definition. Narrow "
                "the pattern, or give a path for each reader."
            )


def find_reader_files(source: Path | str, suffixes: Sequence[str], fallbacks: Fallbacks = ()) -> Found:
    """Return a reader's files by case. Without `{case}`, the folder that `*` matches is the case."""
    pattern, folders = _case_pattern(source)
    if found := [
        (case, own)
        for case, own in find_case_files(pattern, suffixes, fallbacks)
        if fnmatchcase(case, folders)
    ]:
        return found
    raise InputError(f"No file matches {source}. Check the pattern and the working folder.")


def unread_cases(source: Path | str, other_suffixes: Sequence[str]) -> set[str]:
    """Return the names that look like cases, but have no file of this reader."""
    pattern, folders = _case_pattern(source)
    return {case for case in passed_over(pattern, other_suffixes) if fnmatchcase(case, folders)}


def _pattern_text(source: Path | str) -> str:
    return str(source).replace("<rater>", RATER)


def _refuse_split_names(pattern: str, readers: Mapping[str, str]) -> None:
    """Refuse a pattern that takes part of a reader's name for part of the case.

    `c1_dr_lee` and `c1_res_lee` fit `{case}_{rater}` as two cases of one reader. So do `p1_left_lee` and
    `p1_right_lee`, and rightly. The sign is a word that another reader never has.
    """
    if not (beside := _CASE_BESIDE_RATER.search(pattern)):
        return
    words: dict[str, dict[str, set[str]]] = {name: {} for name in readers}
    for name, own in readers.items():
        for case, _ in match_pattern(expanded(own)):
            stem, _, word = case.rpartition(beside[1]) if beside[1] else case.partition(beside[2])[::-1]
            if stem and word.isalpha():
                words[name].setdefault(stem, set()).add(word)
    used = [set().union(*own.values()) for own in words.values()]
    for name, stems in words.items():
        for stem, found in stems.items():
            if len(found) > 1 and not all(found <= other for other in used):
                raise InputError(
                    f"{pattern} gives reader {name} several cases of {stem!r}, but {listing(sorted(found))} "
                    f"look like parts of readers' names. Give a pattern for each reader, without {RATER}."
                )


def _case_pattern(source: Path | str) -> tuple[Path | str, str]:
    """Return the source with `{case}` for a folder such as `case_*`, and the glob that ids must fit."""
    path = expanded(source)
    if PLACEHOLDER in str(path) or "*" not in str(path):
        return source, "*"
    starred = [index for index, part in enumerate(path.parent.parts) if "*" in part]
    if len(starred) != 1:
        raise InputError(f"{source} does not say which part names the case. Write {PLACEHOLDER} there.")
    parts, (index,) = path.parts, starred
    return Path(*parts[:index], PLACEHOLDER, *parts[index + 1 :]), parts[index]


def _names_from_paths(texts: Sequence[str]) -> list[str]:
    """Return a name for each path: the parts in which it differs from the others, or else a number."""
    paths = [Path(os.path.abspath(expanded(text))) for text in texts]  # noqa: PTH100 (links keep their names)
    parts = [
        (*path.parent.parts, path.stem.removesuffix(".nii") if path.is_file() else path.name)
        for path in paths
    ]
    names = ["-".join(part for part in own if not all(part in other for other in parts)) for own in parts]
    is_plain = all(name and not set(name) & set("*{}") for name in names) and len(set(names)) == len(names)
    return names if is_plain else [str(number) for number in range(1, len(texts) + 1)]


def write_reference_table(path: Path, cohort: Cohort, columns: Mapping[str, Sequence[object]]) -> None:
    """Write a wide CSV table of labels, with the cases' patients, splits and subgroups where known."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: the majority of tables is a CSV file. Give a name that ends in .csv.")
    known = {name: list(cohort.table[name]) for name in (*NOT_AXES, "subgroup") if name in cohort.table}
    table = pd.DataFrame({"case": cohort.cases, **known, **columns}, dtype=object).map(_negative_as_number)
    # The writer guards spreadsheets with an apostrophe, which would be read back as part of the text.
    texts = {cell for cell in [*table.columns, *table.to_numpy().ravel()] if isinstance(cell, str)}
    if guarded := sorted(text for text in texts if text.startswith(("=", "+", "-", "@"))):
        raise InputError(
            f"{path} cannot hold {listing(map(repr, guarded))}, which a spreadsheet would run as a formula. "
            "Spell it otherwise in the readers' tables."
        )
    write_file(path, csv_bytes(table))


def _negative_as_number(cell: object) -> object:
    return Decimal(cell) if isinstance(cell, str) and re.fullmatch(r"-[1-9][0-9]*(\.[0-9]+)?", cell) else cell
