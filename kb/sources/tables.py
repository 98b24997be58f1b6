"""Reads entities from the rows of a spreadsheet or of separated text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from rapidfuzz import fuzz

from kb.guessing import compact
from kb.names import name_key
from kb.schema import NameSources, Statement
from kb.settings import KnowledgeBaseSettings
from kb.sources.columns import Column, Header, find_header, is_header, is_other_header
from kb.tabular import Report, Row, Table, read_tables
from kb.vocabulary import (
    ALIAS,
    LABEL,
    NAME_SOURCES,
    NAMES,
    NOTATION,
    PROPERTIES,
    Role,
    expand,
    is_iri,
)

# Spreadsheets save truth values in the user's language.
_YES = "true t 1 yes y x ✓ ✔ deprecated obsolete wahr ja vrai oui verdadero sí si vero sì waar"
_NO = "false f 0 no n - na n/a falsch nein faux non falso onwaar nee"
_FLAGS = dict.fromkeys(_YES.split(), "true") | dict.fromkeys(_NO.split(), "false")
_DITTO = frozenset({'"', "〃", "”", "''"})
_NOTHING = frozenset(
    ["#N/A", "#NV", "#REF!", "#BEZUG!", "#VALUE!", "#WERT!", "#NAME?", "#DIV/0!", "NULL", "\\N"]
)
_MARKS = _DITTO | _NOTHING
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d\d+")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]+)*")
_LINKS = (Role.BROADER, Role.PART_OF, Role.REPLACED_BY, Role.SAME)
_NAMING = (*NAMES, Role.GIVEN, Role.FAMILY)
_IDENTIFYING = (Role.LABEL, Role.GIVEN, Role.FAMILY, Role.START, Role.END)
_NAME_OR_PART = frozenset({"name", "nom", "nombre", "nome", "naam", "navn", "namn"})
_SAME_NAME = 85
"""Two labels of one id are spellings of one name from this `token_set_ratio` on."""


def read_table_file(
    path: Path, settings: KnowledgeBaseSettings, report: Report, name_cells: NameSources | None
) -> Iterator[Statement]:
    """Given `name_cells` to fill, the rows are records, which need neither ids nor names."""
    records = name_cells is not None
    tables = read_tables(path, report, settings.part, is_header)
    headers = [find_header(table, not records, report) for table in tables]
    if not any(headers):
        tops = (f"{each.sheet}: {_headings(each)}".removeprefix(": ") for each in tables)
        raise ValueError(
            "no row names both an id column and a label column "
            f"(found: {'; '.join(tops) or 'nothing'}). Head the ids 'id' and the names 'label'"
        )
    sheets = []
    for table, header in zip(tables, headers, strict=True):
        if header:
            sheets.append(_Sheet(table, header, settings.base_iri))
        else:
            report(
                f"The sheet {table.sheet} is left out: no row of it names an id column and a label "
                f"column (found: {_headings(table)})"
            )
    counts = Counter(sheet.subject(row) for sheet in sheets for row in sheet.rows())
    repeated = {subject: _Said() for subject, count in counts.items() if count > 1}
    del counts
    for sheet in sheets:
        yield from sheet.statements(repeated, report, name_cells)
    for subject, said in repeated.items():
        if said.place and not said.named and not records:
            report(_left_out(said.place, f"{subject!r} has no name"))


@dataclass
class _Said:
    """What the earlier rows of one id have said."""

    place: str = ""
    named: bool = False
    names: list[str] = field(default_factory=list)
    values: dict[tuple[Role, str], tuple[str, str]] = field(default_factory=dict)
    """By role and language: the first value, and its place."""


class _Sheet:
    def __init__(self, table: Table, header: Header, base_iri: str | None) -> None:
        self._table, self._header, self._base_iri = table, header, base_iri
        self._naming = header.positions(*_NAMING)
        # With one part of the name in a column of its own, "name" may be just the other part.
        lone_part = bool(header.positions(Role.GIVEN)) != bool(header.positions(Role.FAMILY))
        headings = {compact(header.columns[at].heading) for at in header.positions(Role.LABEL)}
        self._label = "name" if lone_part and headings <= _NAME_OR_PART else LABEL
        self._deprecated = header.positions(Role.DEPRECATED)
        self._texts = [
            (at, predicate, column.language)
            for at, column in header.columns.items()
            if (predicate := self._text_property(at, column))
        ]
        plain = {at for at, _, _ in self._texts}
        self._others = [(at, column) for at, column in header.columns.items() if at not in plain]

    def rows(self) -> Iterator[Row]:
        above = [""] * len(self._header.row[1])
        for number, cells in self._table.below(self._header.row):
            if not _MARKS.isdisjoint(cells):
                cells = [
                    upper if cell in _DITTO else "" if cell in _NOTHING else cell
                    for cell, upper in zip(cells, above, strict=False)
                ]
            yield number, (above := cells)

    def subject(self, row: Row) -> str:
        identifier = self._id(row)
        return identifier and _iri(identifier, self._base_iri)

    def statements(
        self, repeated: dict[str, _Said], report: Report, name_cells: NameSources | None
    ) -> Iterator[Statement]:
        records = name_cells is not None
        for row in self.rows():
            (number, cells), identifier, subject = row, self._id(row), self.subject(row)
            name = next(filter(None, map(cells.__getitem__, self._naming)), "")
            if not identifier and name:
                raise ValueError(f"{self._table.place(number)} has no id for {name!r}")
            if identifier[-2:].lower() == "id" and is_other_header(cells):
                raise ValueError(
                    f"{self._table.place(number)} is a second header, unlike the first; "
                    "give each table a sheet or file of its own"
                )
            if "+" in identifier and _ROUNDED_ID.fullmatch(identifier):
                raise ValueError(
                    f"the id in {self._table.place(number)} is {identifier}, which a spreadsheet "
                    "has rounded; restore the ids, and format their column as text"
                )
            if flaw := self._flaw(identifier, cells, bool(name or records or subject in repeated)):
                report(_left_out(self._table.place(number), f"{flaw} ({_quote(cells)})"))
                continue
            if name_cells is not None:
                name_cells[subject] = self._name_cells(cells) | name_cells.get(subject, {})
            statements = self._row(subject, row)
            if self._base_iri and subject != identifier and not is_iri(identifier):
                statements.append((subject, NOTATION, identifier, ""))
            if said := repeated.get(subject):
                said.named = said.named or bool(name)
                statements = self._merged(said, row, statements)
            yield from statements

    def _name_cells(self, cells: list[str]) -> dict[str, str]:
        return {
            column.heading: values[0]
            for at, column in self._header.columns.items()
            if column.role in NAME_SOURCES and cells[at]
            if (values := _listed(cells[at]) if column.role in NAMES[1:] else [cells[at]])
        }

    def _flaw(self, identifier: str, cells: list[str], named: bool) -> str | None:
        if not identifier:
            return "it has no id"
        pasted = "\t" in cells[0] or (
            ";" in identifier and not is_iri(cells[0]) and cells[0] == identifier
        )
        if pasted and not self._table.sheet:
            return "it has another separator than the header"
        if named or any(_FLAGS.get(cells[at].lower()) == "true" for at in self._deprecated):
            return None
        return "it has no name"

    def _id(self, row: Row) -> str:
        if self._header.id_column is None:
            return f"{self._table.sheet} {row[0]}".lstrip()
        return row[1][self._header.id_column]

    def _text_property(self, at: int, column: Column) -> str | None:
        """None for a column whose cells must be taken apart or converted."""
        role = column.role
        if role is Role.LABEL:
            return self._label
        if role in (*NAMES, *_LINKS, Role.TYPE, Role.DEPRECATED, Role.SIZE):
            return None
        if role is Role.FAMILY or (column.language and role in PROPERTIES):
            return PROPERTIES[role][0]
        return column.heading or f"column {at + 1}"

    def _row(self, subject: str, row: Row) -> list[Statement]:
        number, cells = row
        found: list[Statement] = [
            (subject, predicate, cells[at], language)
            for at, predicate, language in self._texts
            if cells[at]
        ]
        for at, column in self._others:
            if not (cell := cells[at]):
                continue
            role, predicate = column.role, PROPERTIES[column.role][0]
            if role in NAMES:
                found += [(subject, predicate, each, column.language) for each in _listed(cell)]
            elif role is Role.TYPE:
                found += [(subject, predicate, expand(each), None) for each in _listed(cell)]
            elif role in _LINKS:
                targets = (_iri(each, self._base_iri) for each in _listed(cell))
                found += [(subject, predicate, target, None) for target in targets]
            elif role is Role.SIZE:
                # A population is whole, so a separator before three digits groups thousands.
                whole = re.sub(r"[\s,.'’](?=\d{3}(?!\d))", "", cell)
                found.append((subject, "population", whole, ""))
            elif flag := _FLAGS.get(cell.lower()):
                found.append((subject, predicate, flag, ""))
            else:
                raise ValueError(
                    f"{self._table.place(number)} has {cell[:60]!r} under {column.heading!r}; "
                    "write yes or no"
                )
        return found

    def _merged(self, said: _Said, row: Row, statements: list[Statement]) -> list[Statement]:
        """A further row of an id may add names and languages, but must be about the same thing."""
        (number, cells), header = row, self._header
        place = self._table.place(number)
        said.place = said.place or place
        tag = cells[at].lower() if (at := header.language_column) is not None else ""
        aliases = [name for at in header.positions(*NAMES[1:]) for name in _listed(cells[at])]
        further: set[str] = set()
        for at in header.positions(*_IDENTIFYING) + header.positions(Role.DESCRIPTION):
            column, cell = header.columns[at], cells[at]
            # In a row that adds a name, a note may be about that name.
            if not cell or ((role := column.role) is Role.DESCRIPTION and (aliases or further)):
                continue
            first, earlier = said.values.setdefault((role, column.language or tag), (cell, place))
            if earlier == place or name_key(first) == name_key(cell):
                continue
            if role is Role.LABEL and (first in aliases or _resembles(cell, [first, *said.names])):
                further.add(cell)
            else:
                raise ValueError(
                    f"{earlier} and {place} have the same id, {self._id(row)!r}, for "
                    f"{first[:60]!r} and {cell[:60]!r}. Give each thing an id of its own. Further "
                    "names of one thing go under 'aliases', and translations under a heading such "
                    "as 'label_de'"
                )
        said.names += aliases
        language = tag if _LANGUAGE_TAG.fullmatch(tag) else ""
        worded = {cells[at] for at in header.positions(Role.LABEL, Role.DESCRIPTION)}.union(aliases)
        return [
            (subject, ALIAS if value in further else predicate, value, tagged or language)
            if tagged is not None and value in worded
            else (subject, predicate, value, tagged)
            for subject, predicate, value, tagged in statements
        ]


def _resembles(name: str, others: Sequence[str]) -> bool:
    key = name_key(name)
    return any(
        fuzz.token_set_ratio(key, other) >= _SAME_NAME
        and re.findall(r"\d+", key) == re.findall(r"\d+", other)
        for other in map(name_key, others)
    )


def _left_out(place: str, reason: str) -> str:
    return f"{place[0].upper()}{place[1:]} is left out: {reason}"


def _headings(table: Table) -> str:
    """The row that was probably meant as the header, which a title may precede."""
    rows = [cells for _, cells in table.top()]
    wide = [cells for cells in rows if sum(map(bool, cells)) > 1]
    return next(map(_quote, wide or rows), "nothing")


def _quote(cells: Sequence[str]) -> str:
    return ", ".join(filter(None, cells))[:120]


def _listed(cell: str) -> list[str]:
    """Never split at commas, which are part of names such as "Lovelace, Ada"."""
    items = cell.replace("\r", "\n").replace("|" if "|" in cell else ";", "\n").split("\n")
    return [item for item in map(str.strip, items) if item]


def _iri(identifier: str, base_iri: str | None) -> str:
    if identifier.startswith("<") and identifier.endswith(">"):
        identifier = identifier[1:-1]
    identifier = expand(identifier)
    if not base_iri or (is_iri(identifier) and ("://" in identifier or identifier[:4] == "urn:")):
        return identifier
    joined = base_iri + identifier
    return joined if is_iri(joined) else base_iri + quote(identifier, safe=":/")
