"""The cells of an xlsx workbook, as text the way that a spreadsheet shows them."""

import io
import re
import warnings
from collections.abc import Callable
from datetime import datetime
from typing import Any

from kb.archives import ArchiveError, open_zip

# A format that only pads and decorates digits, such as 0000000, "GO:"0000 or 00\-00.
_PADDING = re.compile(r'(?:"[^"]*"|\\.|[-0 :/])+')
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|(.)')
_DECIMALS = re.compile(r"(0+)\.(0+)")


def read_sheets(
    data: bytes, chosen: str | None, report: Callable[[str], None]
) -> dict[str, list[list[str]]]:
    """The visible sheets, or the one named. Raises ValueError."""
    try:
        with open_zip(io.BytesIO(data)) as archive:
            if not any(name.endswith("workbook.xml") for name in archive.namelist()):
                raise ValueError("it is a zip file but no Excel workbook; save it as xlsx")
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            return _read(data, chosen, report)
    except (ArchiveError, KeyError, SyntaxError, TypeError, OSError) as error:
        raise ValueError(str(error)) from error


def _read(
    data: bytes, chosen: str | None, report: Callable[[str], None]
) -> dict[str, list[list[str]]]:
    pages, results = _pages(data, results=False), None
    if chosen is not None and chosen not in pages:
        raise ValueError(f"it has no sheet {chosen!r}. It has: {', '.join(pages)}")
    sheets: dict[str, list[list[str]]] = {}
    for name, page in pages.items():
        if chosen is None and page.sheet_state != "visible":
            report(f"The sheet {name} is left out, because it is hidden")
        elif chosen in (None, name):
            sheets[name] = rows = []
            formulas = set()
            for cells in page.rows:
                rows.append(list(map(_shown, cells)))
                formulas |= {cell.coordinate for cell in cells if cell.data_type == "f"}
            if formulas:
                results = results or _pages(data, results=True)
                sheets[name] = _results(results[name], formulas, report)
    return sheets


def _pages(data: bytes, results: bool) -> dict[str, Any]:
    from openpyxl import load_workbook

    workbook = load_workbook(io.BytesIO(data), read_only=True, data_only=results, keep_links=False)
    for page in workbook.worksheets:
        page.reset_dimensions()  # Some programs state them wrongly.
    return {page.title: page for page in workbook.worksheets}


def _results(page: Any, formulas: set[str], report: Callable[[str], None]) -> list[list[str]]:
    rows = []
    for cells in page.rows:
        rows.append(list(map(_shown, cells)))
        for cell in cells:
            place = getattr(cell, "coordinate", None)
            if cell.value is None and cell.data_type == "n" and place in formulas:
                report(
                    f"The formula in {place} of {page.title} is left out, because it has no stored "
                    "result; open and save the file in a spreadsheet program"
                )
    return rows


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value)
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    pattern = (cell.number_format or "").partition(";")[0]
    if decimals := _DECIMALS.fullmatch(pattern):
        fixed = f"{value:0{len(pattern)}.{len(decimals[2])}f}"
        return fixed if float(fixed) == float(plain) else plain
    return _padded(plain, pattern) if plain.isdigit() and _PADDING.fullmatch(pattern) else plain


def _padded(number: str, pattern: str) -> str:
    tokens = _TOKEN.findall(pattern)
    if not (places := sum(bare == "0" for _, _, bare in tokens)):
        return number
    number = number.zfill(places)
    first = len(number) - places + 1
    digits = iter([number[:first], *number[first:]])
    return "".join(next(digits) if token[2] == "0" else "".join(token) for token in tokens)
