"""The one table reader: rows of separated text or of a workbook, as people save them.

Whatever is wrong with a file is raised as ValueError, for the caller to name the file.
"""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from kb.archives import read_unpacked
from kb.sources.workbooks import read_sheets
from kb.wording import counted

SEPARATED = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm")
ROWS_ABOVE_HEADER = 50

Row = tuple[int, list[str]]
"""Its number as a spreadsheet shows it, and its cells without the empty ones at the end."""
Report = Callable[[str], None]
"""Hears, in a sentence, of each thing that is left out."""

_SEPARATORS = "\t;,|"
_STATED_SEPARATOR = re.compile(r'"?sep=(.)"?\r?\n')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_T = TypeVar("_T")

csv.field_size_limit(2**31 - 1)  # The file is in memory already.


@dataclass(frozen=True)
class Table:
    """Can be iterated over many times. Empty rows and `#` comments are not among its rows."""

    rows: Callable[[], Iterator[Row]]
    sheet: str = ""
    """Empty for separated text."""

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    def top(self) -> list[Row]:
        return list(islice(self, ROWS_ABOVE_HEADER))

    def place(self, number: int) -> str:
        return f"row {number} of {self.sheet}" if self.sheet else f"row {number}"

    def find_header(self, read: Callable[[list[str]], _T | None]) -> tuple[Row, _T] | None:
        """The first of the top rows that `read` makes something of."""
        return next(((row, found) for row in self.top() if (found := read(row[1]))), None)

    def below(self, header: Row) -> Iterator[Row]:
        """Padded to the header's width, and without repetitions of the header."""
        width = len(header[1])
        for number, cells in self:
            if number > header[0] and cells != header[1]:
                if len(cells) > width and not self.sheet:
                    raise ValueError(
                        f"row {number} has more cells than the header; "
                        "put quotes around a cell that holds the separator"
                    )
                yield number, cells + [""] * (width - len(cells))


def read_tables(
    source: Path | bytes,
    report: Report,
    sheet: str | None = None,
    is_header: Callable[[list[str]], object] = lambda cells: False,
) -> list[Table]:
    """The one table of a text, or a workbook's visible sheets with content, or the sheet named.

    The content tells which it is, and whether it is gzipped. A text's separator is one that gives
    a header, or else the one that gives the most rows of equal width.
    """
    data = read_unpacked(source)
    if data.startswith(b"PK\x03\x04"):
        sheets = read_sheets(data, sheet, report)
        tables = [Table(_listed(rows), name) for name, rows in sheets.items()]
        return [table for table in tables if table.top()]
    if data.startswith(_OLD_EXCEL):
        raise ValueError("it is an old Excel file, or has a password; save it as plain xlsx")
    return [text_table(decode(data), is_header)]


def text_table(text: str, is_header: Callable[[list[str]], object] = lambda cells: False) -> Table:
    stated = _STATED_SEPARATOR.match(text)
    text = _as_typed(text[stated.end() :] if stated else text)
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda s: _fit(text, s, is_header))
    # Spreadsheets quote tab-separated cells, but most other programs do not.
    if separator == "\t" and not _is_well_quoted(text, separator):
        return Table(lambda: _tidy(_unquoted_rows(text)))
    return Table(lambda: _tidy(_quoted_rows(text, separator)))


def decode(data: bytes) -> str:
    """UTF-16 without its mark passes for UTF-8 with a NUL after every letter."""
    try:
        text = data.decode("utf-8-sig")
        if 20 * text.count("\0") <= len(text):
            return text.replace("\0", "")
    except UnicodeDecodeError:
        pass
    raise ValueError('it is not in UTF-8; save it again as such (in Excel: "CSV UTF-8", or xlsx)')


def read_columns(
    source: Path | bytes | str,
    headings: Mapping[str, str],
    required: Sequence[str],
    layouts: Sequence[Sequence[str]],
    report: Report,
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, such as "row 3", and its cells by column. A str is the table's text.

    `headings` maps each column to the words that may head it. A header is the first row that has
    the `required` columns, and what stands above it is skipped. Without one, every row must have
    the width of one of the `layouts`. A sheet without one is left out if another has one.
    """
    meanings = {word: column for column, words in headings.items() for word in words.split()}

    def columns(cells: list[str]) -> list[str | None]:
        return [meanings.get(re.sub(r"[\W_]", "", cell.lower())) for cell in cells]

    def header(cells: list[str]) -> list[str | None] | None:
        return layout if set(required) <= set(layout := columns(cells)) else None

    if isinstance(source, str):
        tables = [text_table(source, header)]
    else:
        tables = read_tables(source, report, is_header=header)
    headers = [table.find_header(header) for table in tables]
    needed = f"the columns {' and '.join(required)}"
    for table, found in zip(tables, headers, strict=True):
        layout: Sequence[str | None]
        if found:
            layout, rows = found[1], table.below(found[0])
        elif any(headers):
            report(f"The sheet {table.sheet} is left out: no row of it names {needed}")
            continue
        elif (top := table.top()) and all(columns(top[0][1])):
            raise ValueError(f"its header must name {needed}")
        else:
            widths = Counter(len(cells) for _, cells in top)
            layout, rows = max(layouts, key=lambda each: widths[len(each)]), iter(table)
        places = {column: layout.index(column) for column in layout if column}
        for number, cells in rows:
            if not found and len(cells) != len(layout):
                raise ValueError(
                    f"{table.place(number)} has {counted(len(cells), 'cell')}, not {len(layout)} "
                    f"({', '.join(places)}). Name the columns in a header, "
                    "and quote a cell that holds the separator"
                )
            yield table.place(number), {column: cells[at] for column, at in places.items()}


def _as_typed(text: str) -> str:
    """Cells that look the same are the same, whichever way an accent or a space was typed."""
    for odd, plain in (("\xa0", " "), ("\u202f", " "), ("\u200b", ""), ("\ufeff", "")):
        text = text.replace(odd, plain)
    return unicodedata.normalize("NFC", text.rstrip("\x1a"))


def _listed(rows: list[list[str]]) -> Callable[[], Iterator[Row]]:
    return list(_tidy([_as_typed(cell) for cell in cells] for cells in rows)).__iter__


def _tidy(rows: Iterator[list[str]]) -> Iterator[Row]:
    for number, row in enumerate(rows, 1):
        cells = list(map(str.strip, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) == 1 and cells[0].startswith("#")):
            yield number, cells


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text))


def _fit(text: str, separator: str, is_header: Callable[[list[str]], object]) -> tuple[int, ...]:
    reader = csv.reader(io.StringIO(text[: 1 << 20], newline=""), delimiter=separator)
    top = [cells for _, cells in islice(_tidy(reader), ROWS_ABOVE_HEADER) if len(cells) > 1]
    widths = Counter(map(len, top))
    evenness = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return any(is_header([cell.strip('"') for cell in cells]) for cells in top), *evenness


def _quoted_rows(text: str, separator: str) -> Iterator[list[str]]:
    # A space after a closing quote is a slip that leaves no doubt.
    padding = re.compile(rf'(?<=[^"{re.escape(separator)}\s]") +(?={re.escape(separator)}|\r?$)')
    lines = (padding.sub("", line) if '" ' in line else line for line in _lines(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = last_line = 0
    try:
        for number, cells in enumerate(reader, 1):
            if reader.line_num > last_line + 1 and _swallows_rows(cells, separator):
                raise ValueError(
                    f"a quote in row {number} takes in the rows up to line {reader.line_num}; "
                    "replace ditto marks and stray quotes"
                )
            last_line = reader.line_num
            yield cells
    except csv.Error as error:
        raise ValueError(f"row {number + 1} has a stray or unclosed quote ({error})") from error


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a row's later lines look like rows themselves, and not like a cell's prose."""
    if separator == "\t":
        return any("\t" in cell for cell in cells)
    bare = re.compile(re.escape(separator) + "(?! )")
    lines = separator.join(cells).splitlines()
    opens_alone = any(cell.startswith(("\r", "\n")) for cell in cells)
    spread = any(bare.search(cell) for cell in cells if "\n" in cell or "\r" in cell)
    even = all(len(bare.findall(line)) == len(cells) - 1 for line in lines)
    return (spread and even) or (opens_alone and any(separator in cell for cell in cells))


def _is_well_quoted(text: str, separator: str) -> bool:
    try:
        return '"' not in text or all(True for _ in _quoted_rows(text, separator))
    except ValueError:
        return False


def _unquoted_rows(text: str) -> Iterator[list[str]]:
    for line in _lines(text):
        cells = ((cell, _QUOTED.fullmatch(cell.strip())) for cell in line.split("\t"))
        yield [quoted[1].replace('""', '"') if quoted else cell for cell, quoted in cells]
