"""Reads entities from the rows of a spreadsheet or of separated text."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from kb.archives import open_zip
from kb.schema import Statement
from kb.vocabulary import ALIAS, BROADER, DEPRECATED, DESCRIPTION, LABEL, TYPE, expand, is_iri

ROWS_ABOVE_HEADER = 50
_ID = "id"
_SIZE = expand("gn:population")
# For the id and the label, an earlier heading wins over a later one.
_HEADINGS = {
    _ID: "iri uri conceptiri concepturi id identifier entityid conceptid code url",
    LABEL: "label preflabel preferredlabel preferredname preferredterm name fullname term title",
    ALIAS: "alias aliases altlabel altlabels alternativelabel alternativelabels synonym synonyms"
    " alternatename alternatenames alternativename alternativenames altname altnames variant"
    " variants othernames alsoknownas aka",
    DESCRIPTION: "description descriptions definition definitions comment comments note notes",
    TYPE: "type types class category",
    BROADER: "parent parents broader",
    DEPRECATED: "deprecated obsolete",
    _SIZE: "population",
}
_MEANINGS = {
    heading: (predicate, rank)
    for predicate, headings in _HEADINGS.items()
    for rank, heading in enumerate(headings.split())
}
_LANGUAGE = re.compile(r"(.*?)[\s_@(\[.-]+([a-z]{2}(?:-[a-z0-9]+)?)[)\]]?")
# Spreadsheets save truth values in the user's language.
_YES = "true t 1 yes y x ✓ ✔ deprecated obsolete wahr ja vrai oui verdadero sí si vero sì waar"
_NO = "false f 0 no n - na n/a falsch nein faux non falso onwaar nee"
_FLAGS = dict.fromkeys(_YES.split(), "true") | dict.fromkeys(_NO.split(), "false")


@dataclass(frozen=True)
class _Header:
    cells: list[str]
    id_column: int
    columns: list[tuple[int, str, str]]
    """Position, property and language."""


def read_separated(text: str, base_iri: str | None) -> Iterator[Statement]:
    """The separator is the one that gives a header."""
    for separator in ",;\t|":
        top = csv.reader(_lines(text[:65536]), delimiter=separator, skipinitialspace=True)
        if any(map(_header, islice(top, ROWS_ABOVE_HEADER))):
            return _statements(_split(text, separator), base_iri, "", separated=True)
    raise ValueError(_no_header(text.strip().partition("\n")[0][:200].strip()))


def read_workbook(path: Path, sheet: str | None, base_iri: str | None) -> Iterator[Statement]:
    """Every visible sheet that has a header, or the one named."""
    from openpyxl import load_workbook

    open_zip(path).close()
    with path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        seen, found = [], False
        for page in workbook.worksheets:
            page.reset_dimensions()
            top = list(islice(map(_texts, page.values), ROWS_ABOVE_HEADER))
            seen.append(f"{page.title}: {', '.join(next(filter(any, top), []))[:200]}")
            wanted = page.title == sheet if sheet else page.sheet_state == "visible"
            if wanted and any(map(_header, top)):
                found = True
                yield from _statements(map(_texts, page.values), base_iri, f" of {page.title}")
    if not found:
        raise ValueError(_no_header("; ".join(seen)) + (f"; part is {sheet!r}" if sheet else ""))


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline="")


def _split(text: str, separator: str) -> Iterable[list[str]]:
    rows = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    if separator != "\t":
        return rows
    try:
        return list(rows)
    except csv.Error:
        # Spreadsheets quote tab-separated cells, but most other programs do not.
        return csv.reader(_lines(text), delimiter=separator, quoting=csv.QUOTE_NONE)


def _no_header(found: str) -> str:
    return f"no row names both an id column and a label column (found: {found or 'nothing'})"


def _texts(cells: Iterable[object]) -> list[str]:
    return [
        "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        for cell in cells
    ]


def _header(cells: Sequence[str]) -> _Header | None:
    found: list[tuple[int, int, str, str]] = []
    for position, cell in enumerate(cells):
        heading, language = cell.strip().lower().rpartition(":")[2] or cell.lower(), ""
        if _meaning(heading) is None and (tagged := _LANGUAGE.fullmatch(heading[:100])):
            heading, language = tagged[1], tagged[2]
        if meaning := _meaning(heading):
            found.append((meaning[1], position, meaning[0], language))
    ids = [
        position for _, position, predicate, tag in sorted(found) if predicate == _ID and not tag
    ]
    label_rank = min((rank for rank, _, predicate, _ in found if predicate == LABEL), default=None)
    if not ids or label_rank is None:
        return None
    # Beside a name, a title is "Sir" or "Dr"; a name beside a label is another name.
    columns = [
        (position, ALIAS if predicate == LABEL and rank > label_rank else predicate, language)
        for rank, position, predicate, language in found
        if predicate != _ID and not (rank > label_rank and (predicate, rank) == _MEANINGS["title"])
    ]
    read = {ids[0], *(position for position, _, _ in columns)}
    columns += [
        (at, cell.strip(), "") for at, cell in enumerate(cells) if at not in read and cell.strip()
    ]
    return _Header([cell.strip() for cell in cells], ids[0], columns)


def _meaning(heading: str) -> tuple[str, int] | None:
    return _MEANINGS.get(re.sub(r"[\W\d_]", "", heading.replace("(s)", "")))


def _statements(
    rows: Iterable[Sequence[str]], base_iri: str | None, where: str, separated: bool = False
) -> Iterator[Statement]:
    numbered = enumerate(rows, 1)
    number, header = next((n, header) for n, row in numbered if (header := _header(row)))
    width = len(header.cells)
    try:
        for number, row in numbered:
            cells = [cell.strip() for cell in row] + [""] * (width - len(row))
            if separated and any(cells[width:]):
                raise ValueError(
                    f"row {number} has more cells than the header; "
                    "put quotes around a cell that holds the separator"
                )
            identifier = cells[header.id_column]
            if identifier and cells != header.cells:
                subject = _iri(identifier, base_iri)
                yield from _row(subject, cells, header, base_iri, f"row {number}{where}")
            elif not identifier and (name := _name(cells, header)):
                raise ValueError(f"row {number}{where} has no id for {name!r}")
    except csv.Error as error:
        raise ValueError(f"row {number + 1} has a stray or unclosed quote ({error})") from error


def _name(cells: Sequence[str], header: _Header) -> str:
    names = (cells[at] for at, predicate, _ in header.columns if predicate in (LABEL, ALIAS))
    return next(filter(None, names), "")


def _row(
    subject: str, cells: Sequence[str], header: _Header, base_iri: str | None, place: str
) -> Iterator[Statement]:
    for position, predicate, language in header.columns:
        if not (cell := cells[position]):
            continue
        if predicate == ALIAS:
            yield from ((subject, ALIAS, alias, language) for alias in _listed(cell))
        elif predicate == TYPE:
            yield from ((subject, TYPE, expand(each), None) for each in _listed(cell))
        elif predicate == BROADER:
            yield from ((subject, BROADER, _iri(each, base_iri), None) for each in _listed(cell))
        elif predicate == DEPRECATED:
            if (flag := _FLAGS.get(cell.lower())) is None:
                heading = header.cells[position]
                raise ValueError(f"{place} has {cell[:60]!r} under {heading!r}; write yes or no")
            yield subject, DEPRECATED, flag, ""
        elif predicate == _SIZE:
            # A population is whole, so a separator before three digits groups thousands.
            yield subject, _SIZE, re.sub(r"[\s,.'’](?=\d{3}(?!\d))", "", cell), ""
        else:
            yield subject, predicate, cell, language


def _listed(cell: str) -> list[str]:
    """Never split at commas, which are part of names such as "Lovelace, Ada"."""
    items = re.split(r"[|\r\n]" if "|" in cell else r"[;\r\n]", cell)
    return [item for item in map(str.strip, items) if item]


def _iri(identifier: str, base_iri: str | None) -> str:
    if identifier.startswith("<") and identifier.endswith(">"):
        identifier = identifier[1:-1]
    identifier = expand(identifier)
    absolute = is_iri(identifier) and ("://" in identifier or identifier.startswith("urn:"))
    if absolute or not base_iri:
        return identifier
    joined = base_iri + identifier
    return joined if is_iri(joined) else base_iri + quote(identifier, safe=":/")
