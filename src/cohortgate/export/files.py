"""Write figures and tables into a folder, with an index of their captions."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import file_digest
from cohortgate.execution.progress import step
from cohortgate.export.sources import read_contents
from cohortgate.formats.storage.atomic import check_replaceable, json_text, replace_folder
from cohortgate.formats.storage.ownership import Output, document, entries
from cohortgate.report.html.forest import Forest
from cohortgate.report.markdown import escape
from cohortgate.report.paper import drawings, file_bytes, missing_letters
from cohortgate.report.table_files import WRITERS, forest_table, lines_bytes, table_caption

FORMATS = ("png", "svg", "pdf")
COLUMNS_MM = {"single": 89.0, "double": 183.0}
INDEX_FILE, _LIST_FILE = "index.md", "export.json"
_NARROWEST_MM, _WIDEST_MM = 80, 300
_LONGEST_NAME = 60


class Exported(NamedTuple):
    figures: int
    tables: int
    notes: list[str]


@step("Drawing figures")
def export(folder: Path, out: Path, suffix: str = "png", width: str = "double") -> Exported:
    """Write each figure and table of a folder's report into `out`, in one step."""
    if suffix not in FORMATS:
        raise InputError(f"There is no format {suffix!r}. Give png, svg or pdf.")
    width_mm = _millimetres(width)
    check_replaceable(out, _EXPORT, [INDEX_FILE, _LIST_FILE])
    contents = read_contents(folder)
    files: dict[str, bytes] = {}
    index = ["# Figures and tables", "", f"The figures are {width_mm:g} mm wide, with type of 7 points."]
    notes = list(dict.fromkeys(contents.notes))
    if lacking := missing_letters(repr(contents.figures)):
        notes.append(
            f"No font on this machine has {listing(lacking)}, so PNG and PDF show boxes for them. "
            "Install one, such as Noto Sans, or use --format svg."
        )
    if notes:
        index += ["", "## Notes", "", *(f"- {escape(note)}" for note in notes)]

    index += ["", "## Figures", ""] * bool(contents.figures)
    for title, caption, figure in drawings(contents, width_mm):
        name = f"{_free_name('figures', title, files)}.{suffix}"
        files[name] = file_bytes(figure, suffix)
        index.append(f"- [{escape(name)}]({name}): {escape(f'{title}. {caption}')}")
    figures = len(files)

    forests = {title: forest_table(own) for title, own in contents.figures.items() if isinstance(own, Forest)}
    tables = [*contents.tables.items(), *forests.items()]
    index += ["", "## Tables", ""] * bool(tables)
    for title, table in tables:
        stem = _free_name("tables", title, files)
        files |= {f"{stem}.{ending}": write(title, table) for ending, write in WRITERS.items()}
        links = ", ".join(f"[{ending}]({stem}.{ending})" for ending in WRITERS)
        index.append(f"- {escape(stem)} ({links}): {escape(table_caption(title, table))}")

    files[INDEX_FILE] = lines_bytes(index)
    _save(files, out)
    return Exported(figures, len(tables), notes)


def _millimetres(width: str) -> float:
    try:
        found = COLUMNS_MM.get(width) or float(width.removesuffix("mm"))
    except ValueError:
        found = math.nan
    if not _NARROWEST_MM <= found <= _WIDEST_MM:
        raise InputError(
            f"--width is {width!r}. Give single, double, or millimetres from {_NARROWEST_MM} to {_WIDEST_MM}."
        )
    return found


def _free_name(folder: str, title: str, taken: Collection[str]) -> str:
    """Return a path without its ending, made of a title's words, that any file system and LaTeX accept."""
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall("[a-z0-9]+", letters))[:_LONGEST_NAME].rstrip("-") or "untitled"
    stems = {name.rpartition(".")[0] for name in taken}
    names = (f"{folder}/{words}" + f"-{number}" * (number > 1) for number in count(1))
    return next(name for name in names if name not in stems)


def _save(files: dict[str, bytes], out: Path) -> None:
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    with replace_folder(out, _EXPORT) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(content)
        (draft / _LIST_FILE).write_bytes(json_text({"schema_version": 1, "exported": hashes}).encode())


def _written(folder: Path, _: Collection[str]) -> list[str] | None:
    """Return the files that are still as they were exported. One that was edited is the user's."""
    listed = document(folder / _LIST_FILE, "schema_version", "exported")
    if not (listed and isinstance(hashes := listed["exported"], dict)):
        return None
    present = [name for name in entries(folder) if name in hashes and (folder / name).is_file()]
    return [_LIST_FILE, *(name for name in present if file_digest(folder / name) == hashes[name])]


_EXPORT = Output("an export", _LIST_FILE, _written)
