"""Finds the header of a table of entities, and what each of its columns means."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

from kb.guessing import (
    compact,
    guess_role,
    is_called_a_name,
    likeliest_name,
    local_name,
    split_words,
)
from kb.tabular import Report, Row, Table
from kb.vocabulary import Role, is_iri

_IDS = [
    "iri",
    "uri",
    "conceptiri",
    "concepturi",
    "id",
    "identifier",
    "entityid",
    "conceptid",
    "code",
    "url",
    "xmlid",
    "key",
]
_ID_WORDS = ("id", "uri", "iri", "identifier")
# These mean something as headings, but too many things as the names of properties.
_HEADINGS = {
    heading: role
    for role, headings in {
        Role.TYPE: "type types class category typ",
        Role.BROADER: "parent parents broader parentid broaderid",
        Role.SAME: "sameas exactmatch",
    }.items()
    for heading in headings.split()
}
_LANGUAGE_HEADINGS = ("language", "lang", "sprache", "langue")
_TAGGED = re.compile(r"(.*?)[\s_@(\[.-]+([a-z]{2}(?:-[a-z0-9]+)?)[)\]]?")
_NAME_SAMPLE = 1000


@dataclass(frozen=True)
class Column:
    heading: str
    role: Role
    rank: int = 0
    language: str = ""


@dataclass(frozen=True)
class Header:
    row: Row
    id_column: int | None
    columns: dict[int, Column]
    """By position, without the id's."""

    def positions(self, *roles: Role) -> list[int]:
        return [at for at, column in self.columns.items() if column.role in roles]

    @property
    def has_names(self) -> bool:
        return bool(self.positions(Role.LABEL, Role.GIVEN, Role.FAMILY))

    @property
    def language_column(self) -> int | None:
        found = (at for at, c in self.columns.items() if compact(c.heading) in _LANGUAGE_HEADINGS)
        return next(found, None)


def is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and _id_column(cells) is not None


def is_other_header(cells: list[str]) -> bool:
    return is_header(cells) and any(_meaning(cell) or is_called_a_name(cell) for cell in cells)


def find_header(table: Table, needs_ids: bool, report: Report) -> Header | None:
    """The first row that names an id and a name, or else the best that there is."""
    top = table.top()
    headers = [_header(row) for row in top if len(row[1]) > 1]
    with_ids = [header for header in headers if header.id_column is not None]
    if complete := next((header for header in with_ids if header.has_names), None):
        return complete
    # Annif's vocabularies have no header.
    rows = list(dropwhile(lambda row: len(row[1]) == 1 and not _is_address(row[1][0]), top))
    if rows and all(_is_address(cells[0]) for _, cells in rows):
        width = max(2, *(len(cells) for _, cells in rows))
        return _header((rows[0][0] - 1, ["uri", "label", "notation"][:width]))
    widths = Counter(len(cells) for _, cells in top)
    usual = widths.most_common(1)[0][0] if widths else 0
    fitting = [each for each in (with_ids if needs_ids else headers) if len(each.row[1]) >= usual]
    if not fitting:
        return None
    if (header := fitting[0]).has_names:
        return header
    sample = [cells for _, cells in islice(table.below(header.row), _NAME_SAMPLE)]
    free = {header.columns[at].heading: at for at in header.positions(Role.OTHER, Role.ALIAS)}
    name = likeliest_name({heading: [row[at] for row in sample] for heading, at in free.items()})
    if name is None:
        return None if needs_ids else header
    if not compact(name).endswith(("name", "label")):
        report(
            f"The names{f' of {table.sheet}' if table.sheet else ''} are taken from the column "
            f"{name!r}; to choose another, head it 'label'"
        )
    return replace(header, columns=header.columns | {free[name]: Column(name, Role.LABEL)})


def _is_address(cell: str) -> bool:
    return is_iri(iri := cell.removeprefix("<").removesuffix(">")) and iri != local_name(iri)


def _id_column(cells: Sequence[str]) -> int | None:
    names = [compact(cell.rpartition(":")[2]) if len(cell) < 100 else "" for cell in cells]
    # A digit or a whole address makes it a value, as in "id7".
    known = [
        (_IDS.index(name), at)
        for at, name in enumerate(names)
        if name in _IDS and not re.search(r"\d|://", cells[at])
    ]
    compound = (
        at
        for at, cell in enumerate(cells)
        if 1 < len(words := split_words(cell.replace("-", " ")).lower().split()) < 4
        and words[-1] in _ID_WORDS
        and names[at] not in _HEADINGS
        and not guess_role(words[0])
    )
    return min(known)[1] if known else next(compound, None)


def _column(heading: str) -> Column:
    name, language = local_name(heading).rpartition(":")[2][:100] or heading, ""
    if not _meaning(name) and (tagged := _TAGGED.fullmatch(name.lower())) and tagged[2] != "id":
        name, language = tagged[1], tagged[2]
    role, rank = _meaning(name) or (Role.OTHER, 0)
    return Column(heading, role, rank, language if role is not Role.OTHER else "")


def _meaning(name: str) -> tuple[Role, int] | None:
    return (_HEADINGS[key], 0) if (key := compact(name)) in _HEADINGS else guess_role(name)


def _header(row: Row) -> Header:
    id_column = _id_column(row[1])
    columns = {at: _column(cell) for at, cell in enumerate(row[1]) if at != id_column}
    bare = {compact(column.heading): at for at, column in columns.items()}
    roles = {column.role for column in columns.values()}
    # Alone, "family" may as well be a plant's.
    if "family" in bare and Role.GIVEN in roles:
        columns[bare["family"]] = Column("family", Role.FAMILY)
    # Beside a name, a title is "Sir" or "Dr"; a name beside a label is another name.
    named = roles & {Role.FALLBACK_NAME, Role.GIVEN, Role.FAMILY}
    naming = Role.FALLBACK_NAME if named else Role.FALLBACK_TITLE
    best = min((column.rank for column in columns.values() if column.role is naming), default=0)
    for at, column in columns.items():
        if column.role is naming:
            columns[at] = replace(column, role=Role.LABEL if column.rank == best else Role.ALIAS)
    return Header(row, id_column, columns)
