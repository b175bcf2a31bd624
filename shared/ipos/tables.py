"""Users' CSV files, as spreadsheets save them. Whatever is ambiguous is refused by row and column."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ipos.arrays import Array
from ipos.errors import InputError, TooLarge

MAX_BYTES = 32 * 2**20
MAX_ROWS, MAX_CELLS = 100_000, 4_000_000
MAX_LINES = 2**20 + 1  # A spreadsheet may write all of its rows, however empty.
MAX_TITLE_ROWS, MAX_TITLE_LENGTH = 50, 100_000
DELIMITERS = ",;\t"
SAVE_AS = "save the file as CSV UTF-8"

OUR_UNITS = re.compile(r"\s*[(\[](m|metres|meters|[°o]|degs?\.?|degrees|hz|s|secs?|seconds)[)\]]$")
# What a spreadsheet calls the rows in which it sums the others up.
SUMMARY = re.compile(r"(?i)((grand |sub-? ?)?totals?|sum|average|avg\.?|mean|median|count|min|max):?")
NUMBER = re.compile(r"[+-]?(?=[.,]?\d)\d*((?P<mark>[.,])\d*)?([eE][+-]?\d+)?")
GROUPED = re.compile(
    r"[+-]?\d{1,3}(?P<group>[., '\xa0\u202f])\d{3}((?P=group)\d{3})*((?!(?P=group))[.,]\d+)?"
)
FRACTION_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def key_of(name: str) -> str:
    """What a column is matched by: not its case, the spaces round it, or a unit that we assume anyway."""
    return OUR_UNITS.sub("", unicodedata.normalize("NFKC", name).strip().casefold())


@dataclass(frozen=True)
class Table:
    name: str
    delimiter: str
    header: list[str]  # as written
    keys: list[str]  # of the header
    rows: list[list[str]]  # none is blank; empty cells at the end are left off
    row_numbers: list[int]  # as a spreadsheet shows them

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return key_of(column) in self.keys

    def others(self, columns: Collection[str]) -> list[str]:
        """The names in the header that are none of `columns`."""
        keys = {"", *map(key_of, columns)}
        return [name for name in self.header if key_of(name) not in keys]

    def texts(self, column: str, *, required: bool = False) -> list[str]:
        """One per row. Unless `required`, a cell may be empty and the column absent."""
        key = key_of(column)
        found = [at for at, each in enumerate(self.keys) if each == key]
        if len(found) > 1:
            raise InputError(f"{self.name}: {len(found)} columns are named {column}")
        cells = [row[found[0]] if found and found[0] < len(row) else "" for row in self.rows]
        for row, cell in enumerate(cells):
            if required and not cell:
                raise self.error(row, column, "the cell is empty")
            if "\N{REPLACEMENT CHARACTER}" in cell:
                raise self.error(row, column, f"the text is not UTF-8; {SAVE_AS}")
        return cells

    def numbers(self, column: str, *, required: bool = False) -> Array:
        """(rows,) finite numbers, with NaN for each empty cell."""
        values = np.full(len(self), np.nan)
        for row, cell in enumerate(self.texts(column, required=required)):
            try:
                values[row] = self._number(cell) if cell else np.nan
            except ValueError as error:
                raise self.error(row, column, f"{cell[:40]!r} {error}") from None
        return values

    def error(self, row: int, column: str, cause: str) -> InputError:
        """An error to raise about the cell of `rows[row]` in `column`."""
        return InputError(f"{self.name}, row {self.row_numbers[row]}, column {column}: {cause}")

    def _number(self, cell: str) -> float:
        cell = cell.replace("\N{MINUS SIGN}", "-")
        if FRACTION_OR_THOUSANDS.fullmatch(cell) and cell[-4] not in self._decimal_marks:
            raise ValueError("may be a fraction or thousands; use one decimal mark and no grouping")
        if not NUMBER.fullmatch(cell) and (grouped := GROUPED.fullmatch(cell)):
            cell = cell.replace(grouped["group"], "")
        if not NUMBER.fullmatch(cell):
            raise ValueError("is not a number; correct it, or leave the cell empty")
        value = float(cell.replace(",", "."))
        if not math.isfinite(value):
            raise ValueError("is too large")
        return value

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Those of the cells that can be read only one way; failing any, what the delimiter allows."""
        plain = (cell for cell in chain(*self.rows) if not FRACTION_OR_THOUSANDS.fullmatch(cell))
        marks = {found["mark"] for found in map(NUMBER.fullmatch, plain) if found and found["mark"]}
        return marks or {".", ","} - {self.delimiter}


def read_table(
    path: Path, required: Collection[str], optional: Collection[str] = (), name: str = ""
) -> Table:
    """The table under the row that names most of these columns. Messages call the file `name`."""
    name = name or str(path)
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{name}: larger than {MAX_BYTES >> 20} MB")
    # Another encoding does no harm in a title or a note; `Table.texts` refuses it where it matters.
    text = data.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError(f"{name}: the file is empty")
    table, top = _headed(name, text, required, optional)
    _check_extent(name, text, table.delimiter)
    for number, row in islice(_rows(name, text, table.delimiter), top, None):
        _append(table, number, row)
        if len(table) > MAX_ROWS:
            raise TooLarge(f"{name}: more than {MAX_ROWS:,} rows")
    return table


def stream_table(lines: Iterable[str], columns: Collection[str], name: str) -> Iterator[Table | InputError]:
    """A table for each row as soon as its line arrives, or else what is wrong with that line.

    The header is the first line that names one of `columns`.
    """
    numbered, keys, titles = enumerate(lines, 1), set(map(key_of, columns)), ""
    for _, line in islice(numbered, MAX_TITLE_ROWS + 1):
        titles += line
        if any(key_of(cell.strip(' "')) in keys for cell in re.split(f"[{DELIMITERS}]", line.strip())):
            break
    if not titles:
        return
    head, _ = _headed(name, titles, [], columns)
    for number, line in numbered:
        table = replace(head, rows=[], row_numbers=[])
        try:
            for _, row in _rows(name, line, head.delimiter, first=number):
                _append(table, number, row)
        except InputError as fault:
            yield fault
        if len(table):
            yield table


def _headed(name: str, text: str, required: Collection[str], optional: Collection[str]) -> tuple[Table, int]:
    """A table without rows yet, and the number of its header's row."""
    if "\0" in text:
        raise InputError(f"{name}: this is UTF-16 or a workbook, not UTF-8 text; {SAVE_AS}")
    delimiter, top, row = _find_header(name, text, [*required, *optional])
    header = _trimmed(row)
    table = Table(name, delimiter, header, list(map(key_of, header)), [], [])
    if missing := [column for column in required if column not in table]:
        raise InputError(f"{name}, row {top}: no column named {', '.join(missing)}")
    return table, top


def _append(table: Table, number: int, cells: list[str]) -> None:
    row = _trimmed(cells)
    if len(row) > len(table.header):
        cause = "more cells than the header has; decimal commas need semicolons between cells"
        raise InputError(f"{table.name}, row {number}: {cause}")
    if row not in ([], table.header, ["```"]):  # The last ends a pasted code block.
        table.rows.append(row)
        table.row_numbers.append(number)


def _check_extent(name: str, text: str, delimiter: str) -> None:
    """A cell takes many times the memory of its text, so count them before reading any."""
    if max(map(text.count, "\r\n")) > MAX_LINES:
        raise TooLarge(f"{name}: more than {MAX_ROWS:,} rows")
    if text.count(delimiter) > MAX_CELLS:
        raise TooLarge(f"{name}: more than {MAX_CELLS:,} cells")


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]


def _find_header(name: str, text: str, columns: list[str]) -> tuple[str, int, list[str]]:
    """The delimiter, and the number and cells of the first row that names most of `columns`."""
    keys = set(map(key_of, columns))
    lines = list(islice(io.StringIO(text[:MAX_TITLE_LENGTH], newline=None), MAX_TITLE_ROWS + 1))
    candidates = (
        (len(keys.intersection(map(key_of, row))), delimiter, number, row)
        for delimiter in DELIMITERS
        for number, row in _rows(name, "".join(lines), delimiter, strict=False)
    )
    named, delimiter, number, row = max(candidates, key=lambda candidate: candidate[0])
    if not named:
        raise InputError(f"{name}: no row names the columns {', '.join(columns[:6])}; add one, and {SAVE_AS}")
    return delimiter, number, row


def _rows(
    name: str, text: str, delimiter: str, *, strict: bool = True, first: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows of trimmed cells. If `strict`, an unclosed quote is an error and swallows no rows."""
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    number = first - 1
    try:
        for number, row in enumerate(reader, first):
            yield number, [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(f"{name}, row {number + 1}: not CSV ({error}); check its quotes") from None
