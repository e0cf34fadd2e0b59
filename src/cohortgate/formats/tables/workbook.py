"""Tables in Excel workbooks."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.worksheet._reader import WorkSheetParser

from cohortgate.core.errors import InputError, about, listing
from cohortgate.formats.limits import CELLS
from cohortgate.formats.storage.deflate import check_zip
from cohortgate.formats.tables.cells import spell
from cohortgate.formats.tables.grid import SheetRow, find_required, is_blank, to_table
from cohortgate.formats.tables.table import Table, TableOrigin

_FIXED_DIGITS = re.compile(r"0+(?:\.(?P<decimals>0+))?")
# openpyxl's streaming reader reports none of these three, so they are looked up in the XML.
_MERGED_RANGE = re.compile(rb"<(?:\w+:)?mergeCell\s+ref=[\"']([A-Z]+[0-9]+:[A-Z]+[0-9]+)")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_NEVER_CALCULATED = re.compile(rb"fullCalcOnLoad=[\"'](?:1|true)")


@dataclass(frozen=True)
class _Sheet:
    title: str
    rows: list[SheetRow]
    uncalculated: list[str]
    """The addresses of formulas whose result the file does not hold."""


def read_workbook(data: bytes, name: str, required: Sequence[str]) -> Table:
    """Return the table on the one visible sheet that has the required columns."""
    try:
        # openpyxl warns of styles and extensions that it would lose on saving.
        with warnings.catch_warnings(action="ignore"), about(name):
            check_zip(BytesIO(data))
            sheets = [sheet for sheet in _visible_sheets(data) if sheet.rows or sheet.uncalculated]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever the zip and XML layers raise.
        raise InputError(
            f"{name}: not a readable xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error
    if not sheets:
        raise InputError(f"{name}: every visible sheet is empty. Add a header row, with the rows below it.")

    fitting = [sheet for sheet in sheets if _fits(sheet, required)]
    if len(fitting) > 1:
        raise InputError(
            f"{name}: more than one sheet could be the table: {listing(repr(s.title) for s in fitting)}. "
            "Save the right one as a file of its own, or hide the others."
        )
    sheet = fitting[0] if fitting else max(sheets, key=lambda sheet: len(sheet.rows))
    if sheet.uncalculated:
        raise InputError(
            f"{name}, sheet {sheet.title!r}: the file holds no result for the formula in "
            f"{listing(sheet.uncalculated)}. Open it in a spreadsheet program, recalculate and save it."
        )
    return to_table(TableOrigin(name, f"sheet {sheet.title!r}, row"), sheet.rows, required)


def _fits(sheet: _Sheet, required: Sequence[str]) -> bool:
    return find_required(sheet.rows, required) is not None if required else len(sheet.rows) > 1


def _visible_sheets(data: bytes) -> Iterator[_Sheet]:
    results = _open(data, data_only=True)
    # Programs that write formulas without working them out store a 0 and ask Excel to recalculate.
    zero_is_placeholder = bool(
        _NEVER_CALCULATED.search(results.archive.read(results.parser.workbook_part_name))
    )
    parts = {sheet.name: relation.target for sheet, relation in results.parser.find_sheets()}
    for sheet in results.wb.worksheets:
        if sheet.sheet_state != "visible":
            continue
        xml = results.archive.read(parts[sheet.title])
        formulas = _formulas(data, sheet.title) if _FORMULA.search(xml) else {}
        cells = {(cell.row, cell.column): cell for cell in _cells(sheet)}
        uncalculated = [
            address
            for place, address in formulas.items()
            if place not in cells or (zero_is_placeholder and cells[place].value == 0)
        ]
        _fill_down(cells, [merged.decode() for merged in _MERGED_RANGE.findall(xml)])
        yield _Sheet(sheet.title, _rows(cells), uncalculated)


def _open(data: bytes, *, data_only: bool) -> Any:
    reader = ExcelReader(BytesIO(data), read_only=True, data_only=data_only, keep_links=False)
    reader.read()
    return reader


def _cells(sheet: Any) -> Iterator[Any]:
    """Yield the cells that hold something, counting a formula whose result is empty text."""
    # `sheet.rows` would trust the recorded size, and make up every empty cell and row before a far one.
    book = sheet.parent
    dates = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
    with sheet._get_source() as xml:
        parser = WorkSheetParser(xml, sheet._shared_strings, book.data_only, book.epoch, **dates)
        for _, row in parser.parse():
            filled = (cell for cell in row if cell["value"] is not None or cell["data_type"] == "str")
            yield from (ReadOnlyCell(sheet, **cell) for cell in filled)


def _formulas(data: bytes, title: str) -> dict[tuple[int, int], str]:
    cells = _cells(_open(data, data_only=False).wb[title])
    return {(cell.row, cell.column): cell.coordinate for cell in cells if cell.data_type == "f"}


def _fill_down(cells: dict[tuple[int, int], Any], merged: Sequence[str]) -> None:
    """Copy a cell that is merged over several rows into each of them."""
    bounds = ([bound or 0 for bound in range_boundaries(area)] for area in merged)
    spans = [(left, top, bottom) for left, top, _, bottom in bounds if (top, left) in cells]
    CELLS.check(sum((bottom - top) * left for left, top, bottom in spans), "its merged ranges reach")
    for left, top, bottom in spans:
        cells.update({(row, left): cells[top, left] for row in range(top, bottom + 1)})


def _rows(cells: dict[tuple[int, int], Any]) -> list[SheetRow]:
    by_row: dict[int, dict[int, Any]] = {}
    for (number, column), cell in cells.items():
        by_row.setdefault(number, {})[column - 1] = cell

    CELLS.check(sum(max(found) + 1 for found in by_row.values()), "it has")
    rows = []
    for number, found in sorted(by_row.items()):
        width = max(found) + 1
        texts, stored = [""] * width, [math.nan] * width
        for position, cell in found.items():
            if type(cell.value) in (int, float):
                texts[position], stored[position] = _spell_number(cell.value, cell.number_format), cell.value
            else:
                texts[position] = spell(cell.value)
        if not is_blank(texts):
            rows.append(SheetRow(number, texts, stored))
    return rows


def _spell_number(value: float, number_format: str) -> str:
    """Return the number with the zeros that a format such as `000` or `0.0` shows, but never rounded."""
    if digits := _FIXED_DIGITS.fullmatch(number_format):
        shown = f"{value:0{len(number_format) + (value < 0)}.{len(digits['decimals'] or '')}f}"
        if float(shown) == value:
            return shown
    return spell(value)
