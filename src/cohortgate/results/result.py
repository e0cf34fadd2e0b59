"""A result, and the bundle that keeps it on disk."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cohortgate.core.errors import InputError
from cohortgate.core.figures import Figure
from cohortgate.core.hashing import rounded
from cohortgate.core.observations import categorised, table_digest
from cohortgate.core.options import Role
from cohortgate.core.record import Record
from cohortgate.core.scorecard import Fingerprints, Scorecard, Summary
from cohortgate.execution.progress import step
from cohortgate.formats.limits import FILE_BYTES
from cohortgate.formats.storage.atomic import check_replaceable, json_text, replace_folder, steady
from cohortgate.formats.storage.ownership import Output, document, is_damaged, opens_with
from cohortgate.formats.tables import csv_bytes
from cohortgate.report.case_sheet import case_sheet
from cohortgate.report.html import REPORT_FILE, result_report
from cohortgate.report.html.page import Page, is_own_page
from cohortgate.results.display import Brief, Shown
from cohortgate.results.frames import Gaps, estimates_frame, result_brief
from cohortgate.results.gaps import subgroup_gaps
from cohortgate.results.locations import (
    LOCATIONS_FILE,
    Locations,
    follow,
    has_own_locations,
    inputs_file,
    read_locations,
)
from cohortgate.results.stored import read_stored
from cohortgate.stats.large_bootstrap import LARGE_FROM

RESULT_FILE, FIGURES_FILE = "result.json", "figures.json"
_CASES_FILE = "cases.csv"
_REMEDY = "Score again, or restore the bundle."


class _StoredFigures(Record):
    schema_version: int = 1
    fingerprints: Fingerprints
    figures: tuple[Figure, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Shown, Scorecard):
    """What `score` returns: one model's scores on one cohort.

    It holds all that `compare` needs, and no images. Saved as a folder, it is called a bundle.
    """

    files: Mapping[str, bytes]
    """What the task adds to the bundle, by name."""
    figures: tuple[Figure, ...] = ()
    locations: Locations = field(default_factory=Locations, kw_only=True)

    def to_frame(self) -> pd.DataFrame:
        """Return a table with a row for each metric and subgroup.

        Its main columns are `metric`, `axis`, `level`, `value`, `low`, `high` and `patients`. `axis` and
        `level` are blank for the whole cohort, and an undefined number is NaN.
        """
        return estimates_frame(self.summary)

    def _brief(self) -> Brief:
        return result_brief(self.summary)

    def _page(self) -> Page:
        return result_report(self, self.figures)

    def gaps(
        self,
        metric: str | Sequence[str] | None = None,
        by: str | Sequence[str] | None = None,
        *,
        statistic: str = "mean",
    ) -> Gaps:
        """Return each subgroup's value minus that of the rest of the cohort, with a 95% interval.

        The arguments are those of a rule, so `by` may cross axes. The default is the headlines by every axis.
        The gaps' own `to_frame()` has `metric`, `axis`, `level`, `subgroup`, `rest`, `gap`, `low` and `high`.
        """
        return Gaps(subgroup_gaps(self, metric, by, statistic))

    @step("Writing the bundle")
    def save(self, folder: Path | str, *, name: str | None = None) -> None:
        """Write the bundle in one step. An earlier bundle there is replaced, and other files are kept.

        `name` is what the page calls the model, unless the options or the predictions name it.
        """
        check_bundle_folder(Path(folder))
        # Each group of rows repeats every case's id, which in a large cohort would be most of the work.
        rows = 64 * len(self.case_table) if self.summary.patients >= LARGE_FROM else None
        with replace_folder(Path(folder), BUNDLE) as draft:
            self.observations.to_parquet(draft / "observations.parquet", row_group_size=rows)
            self.case_table.to_parquet(draft / "cohort.parquet")
            if self.rankings is not None:
                self.rankings.to_parquet(draft / "rankings.parquet", row_group_size=rows)
            contents = {
                **inputs_file(Path(folder), self.locations),
                **self.files,
                _CASES_FILE: csv_bytes(case_sheet(self)),
                REPORT_FILE: result_report(self, self.figures, name),
                RESULT_FILE: json_text(self.summary.document).encode(),
            }
            if self.figures:
                stored = _StoredFigures(fingerprints=self.fingerprints, figures=self.figures)
                contents[FIGURES_FILE] = json_text(stored.model_dump(mode="json")).encode()
            for name, content in contents.items():
                (draft / name).write_bytes(content)
        self.locations.bundle = Path(folder).resolve()

    @classmethod
    @step("Reading a bundle")
    def load(cls, folder: Path | str) -> "Result":
        """Read a bundle, and check that its tables are the ones that `result.json` describes."""
        path = Path(folder)
        path = path.parent if path.name == RESULT_FILE and path.is_file() else path
        with steady(path):
            return cls._read(path)

    @classmethod
    def _read(cls, path: Path) -> "Result":
        if not (path / RESULT_FILE).is_file():
            found = f"has no {RESULT_FILE}" if path.exists() else "does not exist"
            raise InputError(f"{path} {found}. Give a folder that `cohortgate score --out` wrote.")
        summary = read_summary(path)
        cases, observations = (_read_table(path, name, summary) for name in ("cohort", "observations"))
        if not _is_consistent(summary, cases, observations):
            raise InputError(
                f"{path / RESULT_FILE} disagrees with itself or its tables, so it was edited. {_REMEDY}"
            )
        files = {entry.name: entry.read_bytes() for entry in path.iterdir() if entry.name in summary.files}
        figures = _read_figures(path / FIGURES_FILE, summary)
        ranks = "rankings" in summary.tables
        rankings = categorised(_read_table(path, "rankings", summary), cases) if ranks else None
        stored = read_locations(path)
        locations = Locations(
            follow(path, stored.reference),
            follow(path, stored.prediction),
            path.resolve(),
            follow(path, stored.images),
            stored.scans,
        )
        observations = categorised(observations, cases)
        return cls(summary, observations, cases, files, figures, rankings=rankings, locations=locations)


def _written(folder: Path, new: Collection[str]) -> list[str] | None:
    if summary := document(folder / RESULT_FILE, "schema_version", "fingerprints", "declarations"):
        names = [
            *(summary.get("files") or ()),
            *(f"{table}.parquet" for table in summary.get("tables") or ()),
        ]
    elif is_damaged(folder / RESULT_FILE) and is_own_page(folder / REPORT_FILE, ".* result<"):
        # Its list of files is lost, and scoring again is the remedy.
        names = [*new, "rankings.parquet"]
    else:
        return None
    known = {
        RESULT_FILE: True,
        LOCATIONS_FILE: LOCATIONS_FILE in names or has_own_locations(folder),
        REPORT_FILE: is_own_page(folder / REPORT_FILE),
        _CASES_FILE: opens_with(folder / _CASES_FILE, "case,patient,status[,\n]"),
        FIGURES_FILE: opens_with(folder / FIGURES_FILE, r'\{\s*"schema_version": \d+,\s*"fingerprints"'),
    }
    return [name for name in [*names, *known] if known.get(name, True)]


BUNDLE = Output("a result", RESULT_FILE, _written)


def check_bundle_folder(folder: Path) -> None:
    """Refuse a folder in which saving would overwrite anything but an earlier bundle."""
    tables = ["observations.parquet", "cohort.parquet"]
    check_replaceable(folder, BUNDLE, [RESULT_FILE, REPORT_FILE, _CASES_FILE, *tables])


def bundle_files(folder: Path) -> list[Path]:
    """Return the files that cohortgate wrote in a bundle."""
    return [folder / name for name in _written(folder, ()) or ()]


def read_summary(folder: Path) -> Summary:
    return read_stored(folder / RESULT_FILE, Summary, remedy=_REMEDY)


def _read_figures(path: Path, summary: Summary) -> tuple[Figure, ...]:
    if not path.is_file():
        return ()
    stored = read_stored(path, _StoredFigures, remedy=_REMEDY)
    if stored.fingerprints != summary.fingerprints:
        raise InputError(f"{path} belongs to another result. {_REMEDY}")
    return stored.figures


def _read_table(folder: Path, name: str, summary: Summary) -> pd.DataFrame:
    path = folder / f"{name}.parquet"
    if not path.is_file():
        raise InputError(f"{path} is missing. {_REMEDY}")
    try:
        # Not the limit on a user's cells: a bundle has a row for each of them and each metric.
        claimed = pq.read_metadata(path)
        FILE_BYTES.check(claimed.num_rows * claimed.num_columns, f"{path}: it unpacks to at least")
        table = _by_column(path)
        found = table_digest(table)
    except InputError:
        raise
    except Exception:  # Damaged metadata gives errors of every kind, some only when a column is first used.
        raise InputError(f"{path} cannot be read as Parquet. {_REMEDY}") from None
    if found != summary.tables.get(name):
        raise InputError(
            f"{path} is not the table that {RESULT_FILE} describes: one was edited or replaced. {_REMEDY}"
        )
    return table


def _by_column(path: Path) -> pd.DataFrame:
    """Read a table one column at a time, since Arrow needs several times the room of what it reads."""
    columns: list[pd.DataFrame] = []
    with pq.ParquetFile(path) as file:
        for name in file.schema_arrow.empty_table().to_pandas().columns:
            # A copy, since Arrow's own memory is read-only.
            columns.append(file.read([name], use_threads=False, use_pandas_metadata=True).to_pandas().copy())
            pa.default_memory_pool().release_unused()
    return pd.concat(columns, axis=1)


def _is_consistent(summary: Summary, cases: pd.DataFrame, observations: pd.DataFrame) -> bool:
    declared = summary.declarations
    with_rows = {name for name, metric in declared.items() if metric.has_rows}
    return (
        set(summary.settings) == set(Role)
        and Fingerprints.of(cases, rounded(summary.settings)) == summary.fingerprints
        and declared.keys() == summary.metrics.keys()
        and all(found.metrics.keys() <= declared.keys() for found in summary.statistics.values())
        and all(part in declared for metric in declared.values() for part in metric.parts)
        and with_rows >= set(observations["metric"].unique())
        and ("rankings" in summary.tables or not any(metric.ranking for metric in declared.values()))
    )
