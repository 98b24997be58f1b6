"""Rows of separated text, as people and spreadsheets save them."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from kb.archives import expansion_limit
from recommender.errors import InvalidInput, TooLarge

_SEPARATORS = "\t,;|"
_ROWS_ABOVE_HEADER = 50
# A spreadsheet would run such a cell, so it is written after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong with it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InvalidInput(
            f'{path.name} is not in UTF-8; save it again as such (in Excel: "CSV UTF-8").'
        ) from None
    except (OSError, EOFError, zlib.error, csv.Error, SyntaxError, ValueError) as error:
        raise InvalidInput(f"{path.name} cannot be read: {error}") from None


def read_bytes(path: Path) -> bytes:
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    limit = expansion_limit(len(data))
    with gzip.open(path) as file:
        if len(data := file.read(limit + 1)) > limit:
            raise TooLarge(f"{path.name} unpacks to over {limit >> 20:,} MB.")
    return data


def as_typed(text: str) -> str:
    """Ids that look the same are the same, whichever way an accent or a space was typed."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_table(
    text: str, headings: Mapping[str, str], required: Sequence[str], order: Sequence[Sequence[str]]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by column.

    `headings` maps each column to the words that may head it. A header is the first row that has
    the `required` columns, and what stands above it is skipped. Without one, every row must have
    the width of one of the layouts in `order`.
    """
    meanings = {word: column for column, words in headings.items() for word in words.split()}

    def columns(cells: list[str]) -> list[str | None]:
        return [meanings.get(re.sub(r"[\W_]", "", cell.lower())) for cell in cells]

    tops = {
        sign: list(islice(_rows(text, sign, False), _ROWS_ABOVE_HEADER)) for sign in _SEPARATORS
    }
    for separator, top in tops.items():
        for line, header in top:
            if set(required) <= set(layout := columns(header)):
                rows = (row for row in _rows(text, separator) if row[0] > line and row[1] != header)
                return _by_column(rows, layout, padded=True)
    layouts = {len(layout): layout for layout in order}
    separator, width = max(
        ((sign, width) for sign in _SEPARATORS for width in layouts),
        key=lambda guess: sum(len(cells) == guess[1] for _, cells in tops[guess[0]]),
    )
    for _, first in tops[separator][:1]:
        if all(columns(first)):
            raise ValueError(f"its header must name the columns {' and '.join(required)}")
    return _by_column(_rows(text, separator), layouts[width], padded=False)


def _rows(text: str, separator: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Without empty rows, comments, or empty cells at the end."""
    lines = io.StringIO(text, newline="")
    # Tab-separated files are mostly written without quoting, and may hold stray quotes.
    if separator == "\t":
        numbered = ((n, list(map(_unquoted, line.split("\t")))) for n, line in enumerate(lines, 1))
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        numbered = ((reader.line_num, list(map(str.strip, cells))) for cells in reader)
    for line, cells in numbered:
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) == 1 and cells[0].startswith("#")):
            yield line, cells


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if cell.startswith('"') and re.fullmatch(r'"(?:[^"]|"")*"', cell):
        return cell[1:-1].replace('""', '"')
    return cell


def _by_column(
    rows: Iterator[tuple[int, list[str]]], layout: Sequence[str | None], padded: bool
) -> Iterator[tuple[int, dict[str, str]]]:
    places = {column: layout.index(column) for column in layout if column}
    for line, cells in rows:
        if len(cells) > len(layout) or (len(cells) < len(layout) and not padded):
            raise ValueError(
                f"line {line} has {len(cells)} cells, not {len(layout)} ({', '.join(places)}). "
                "Name the columns in a header, and quote a cell that holds the separator"
            )
        cells += [""] * (len(layout) - len(cells))
        yield line, {column: cells[place] for column, place in places.items()}
