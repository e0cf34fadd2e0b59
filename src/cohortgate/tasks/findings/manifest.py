"""MedCheck's manifests and reports.

A report may identify its patient. Only its findings' names and statuses leave this module, and errors
give positions in it rather than values.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cohortgate.core.errors import InputError, about
from cohortgate.formats.documents import read_json
from cohortgate.formats.text import plain_suffix, read_content
from cohortgate.tasks.findings.agreement import Labels

UNGROUPED = "ungrouped"
_JSON_START = re.compile(rb"[\xef\xbb\xbf\xfe\xff\s\0]*(\[[\s\0]*[{\]]|\{[\s\0]*\")")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class ManifestCase:
    id: str
    subgroup: str
    report: Path
    expected: Labels

    @property
    def has_report(self) -> bool:
        return os.path.exists(self.report)  # noqa: PTH110 (never raises)


def is_manifest(path: Path) -> bool:
    """Return whether a file is meant as JSON, and not as a table."""
    return bool(_JSON_START.match(read_content(path))) or plain_suffix(path) == ".json"


def read_manifest(path: Path) -> list[ManifestCase]:
    """Return the cases, sorted by id."""
    content = read_document(path)
    if not isinstance(content, list):
        raise InputError(
            f"{path}: a manifest must be an array of cases, each with `id`, `report` and `expected`."
        )
    entries: dict[str, ManifestCase] = {}
    for number, case in enumerate(content, start=1):
        entry = _entry(case, path, f"{path}, entry {number}")
        if entries.setdefault(entry.id, entry) is not entry:
            raise InputError(f"{path}, entry {number}: duplicate case {entry.id!r}. Give each id once.")
    return [entries[case] for case in sorted(entries)]


def read_report(entry: ManifestCase) -> Labels:
    with about(f"The report of case {entry.id!r}"):
        report = read_document(entry.report)
    where = f"{entry.report} (case {entry.id!r})"
    if not isinstance(report, dict):
        raise InputError(f"{where}: a report must be an object with a `findings` list.")
    return _labels(report, "findings", where)


def read_document(path: Path) -> Any:
    """Read MedCheck's JSON, allowing NaN, which MedCheck accepts in the keys that it ignores."""
    return read_json(path, allow_nan=True, private=True, keep_halves=True)


def report_files(reference: Path) -> list[Path]:
    """Return the reports that exist, of those that a manifest names. A label table names none."""
    entries = read_manifest(reference) if is_manifest(reference) else []
    return [entry.report for entry in entries if entry.has_report]


def _entry(case: object, manifest: Path, where: str) -> ManifestCase:
    if not isinstance(case, dict):
        raise InputError(f"{where}: a case must be an object with `id`, `report` and `expected`.")
    name = _text(case, "id", where).strip()
    where = f"{where} (case {name!r})"
    return ManifestCase(
        id=name,
        subgroup=_text(case, "subgroup", where).strip() if "subgroup" in case else UNGROUPED,
        report=_locate(_text(case, "report", where), manifest.parent),
        expected=_labels(case, "expected", where),
    )


def _locate(written: str, folder: Path) -> Path:
    """Return the path as written if it exists, or else without padding and Windows' backslashes."""
    path = folder / written
    return path if os.path.exists(path) else folder / written.strip().replace("\\", "/")  # noqa: PTH110


def _labels(owner: dict[str, Any], key: str, where: str) -> Labels:
    if not isinstance(owner.get(key), list):
        raise InputError(f"{where}: `{key}` must be a list of labels. Write [] if there are none.")
    labels: dict[str, str] = {}
    for number, label in enumerate(owner[key], start=1):
        place = f"{where}, label {number} of `{key}`"
        if not isinstance(label, dict):
            raise InputError(f"{place}: a label must be an object with `name` and `status`.")
        name, status = (_text(label, part, place).strip().casefold() for part in ("name", "status"))
        if name in labels:
            raise InputError(f"{place}: duplicate structure {name!r}. Give each name once.")
        labels[name] = status
    return labels


def _text(owner: dict[str, Any], key: str, where: str) -> str:
    value = owner.get(key)
    if not isinstance(value, str) or not value.strip():
        remedy = "Write it as text in quotes." if key in owner else "Add it."
        raise InputError(f"{where}: `{key}` must be a non-blank string. {remedy}")
    if _SURROGATE.search(value):
        raise InputError(f"{where}: `{key}` holds half of a Unicode character. Write it again.")
    return value
