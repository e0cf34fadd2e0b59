"""A collection of radiology reports, each with the image that it describes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import Table, read_table

REPORTS = "reports.csv"
INDIANA_TABLES = ("indiana_reports.csv", "indiana_projections.csv")
_SUFFIXES = re.compile(r"(?:\.(?:png|jpe?g|dcm))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Report:
    uid: str
    image_id: str = ""
    """Blank, like `filename` and `projection`, where the report has no frontal image."""
    filename: str = ""
    projection: str = ""
    problems: str = ""
    findings: str = ""
    impression: str = ""

    @property
    def case_id(self) -> str:
        return self.image_id or self.uid


_COLUMNS = [field.name for field in fields(Report)]


def image_key(name: str) -> str:
    """Return a key that is equal for two spellings of one image's id."""
    return _SUFFIXES.sub("", name.strip()).lower()


def read_reports(path: Path | str) -> list[Report]:
    """Read the reports that have text, from a table or a folder with it or the two Indiana tables."""
    path = Path(path)
    if not path.is_dir():
        table, images = _text_table(path), None
    elif (path / REPORTS).exists():
        table, images = _text_table(path / REPORTS), None
    elif all((path / name).exists() for name in INDIANA_TABLES):
        table, images = _text_table(path / INDIANA_TABLES[0]), _frontal_images(path / INDIANA_TABLES[1])
    else:
        raise InputError(
            f"{path} has neither {REPORTS} nor both of {' and '.join(INDIANA_TABLES)}. Check the path."
        )
    reports = _reports(table, images)
    if not reports:
        raise InputError(f"{table.name} has no report with findings or an impression. Add some.")
    return reports


def write_reports(path: Path, reports: Iterable[Report]) -> None:
    # `csv_bytes` would put an apostrophe before a report that starts with a dash, and so alter quotes.
    frame = pd.DataFrame(map(vars, reports), columns=_COLUMNS)
    write_file(path, frame.to_csv(index=False, lineterminator="\n"))


def _text_table(path: Path) -> Table:
    return read_table(path, required=["uid", "findings", "impression"])


def _frontal_images(path: Path) -> dict[str, dict[str, str]]:
    """Return each report's first frontal image, by uid."""
    table = read_table(path, required=["uid", "filename", "projection"])
    images: dict[str, dict[str, str]] = {}
    for uid, name, view in zip(*map(table.filled, ("uid", "filename", "projection")), strict=True):
        if view.lower() == "frontal":
            images.setdefault(uid, {"filename": name, "projection": view})
    return images


def _reports(table: Table, images: dict[str, dict[str, str]] | None) -> list[Report]:
    columns = {name: table.text(name) for name in _COLUMNS if name in table.columns}
    reports, owners = [], dict[str, int]()
    for row, uid in enumerate(table.filled("uid")):
        cells = {name: texts[row] for name, texts in columns.items()} | (images or {}).get(uid, {})
        if not cells["findings"] and not cells["impression"]:
            continue
        cells["image_id"] = cells.get("image_id") or _SUFFIXES.sub("", cells.get("filename", ""))
        for name in filter(None, (uid, cells["image_id"])):
            if (owner := owners.setdefault(image_key(name), row)) != row:
                raise InputError(
                    f"{table.where(row)}: {name!r} also names the report at {table.where(owner)}, so a "
                    "lookup could give the wrong one. Give each report its own uid and image_id."
                )
        reports.append(Report(**cells))
    return reports
