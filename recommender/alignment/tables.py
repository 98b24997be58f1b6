"""Telling a table of triples from a table of records, and reading the former."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

from kb.guessing import compact, guess_role
from kb.names import fold
from kb.sources.columns import is_header
from kb.tabular import Report, Table, read_columns, read_tables
from kb.vocabulary import Role, expand

_HEADINGS = {
    column: " ".join(word + end for word in words.split() for end in ("", "id", "uri", "iri"))
    for column, words in {
        "head": "head subject subj source from entity1 node1",
        "relation": "relation rel relationship predicate pred property",
        "tail": "tail object obj target to entity2 node2",
    }.items()
}
_LAYOUTS = ("head", "relation", "tail"), ("head", "tail")
_NAME_HEADINGS = {"node": "node id iri uri entity", "name": "name label"}
_NAMING_RELATIONS = {"name", "label"} | {
    fold(form) for short in ("rdfs:label", "skos:prefLabel") for form in (short, expand(short))
}
_NAMING_COLUMNS = (Role.FALLBACK_NAME, Role.FALLBACK_TITLE, Role.GIVEN, Role.FAMILY)
_SENTENCE = re.compile(r"\w \w+ \w{3,}[.!?]$")
_SAMPLE = 5000
_ADVICE = (
    "Give it a header: 'id', 'name' and any other columns for records, "
    "or 'head', 'relation' and 'tail' for triples"
)


def holds_triples(path: Path, report: Report) -> bool:
    """Raises ValueError if it could as well hold records."""
    tables = read_tables(path, lambda _: None, is_header=lambda c: _ends(c) or _names_records(c))
    table = next(iter(tables), Table(lambda: iter(())))
    rows = [cells for _, cells in islice(table, _SAMPLE)]
    cells_seen = Counter(cell for cells in rows for cell in cells)
    widest = 0
    for _, cells in table.top():
        if _ends(cells):
            others = [cell for cell in cells if not _meanings([cell])]
            return "relation" in _meanings(cells) or not _names_records(["", *others])
        if len(_meanings(cells)) == len(cells) > 1:
            return True
        # In "a1, name, Ada" the word is a relation. That shows if a cell recurs, or a row as wide
        # stands above it.
        recurs = len(cells) == 3 and max(cells_seen[cell] for cell in cells) > 1
        doubted = (recurs and not _names_records(cells[::2])) or len(cells) <= widest
        if len(rows) > 1 and (
            (is_header(cells) and not recurs) or (_names_records(cells) and not doubted)
        ):
            return False
        widest = max(widest, len(cells))
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    if width < 2:
        raise ValueError(f"it is no table of two or more columns. {_ADVICE}")
    if 2 * sum(bool(_SENTENCE.search(cells[-1])) for cells in rows) > len(rows):
        raise ValueError(f"it looks like prose, not a table. {_ADVICE}")
    if width > 3:
        first = next(number for number, cells in table if len(cells) >= width)
        report(f"No heading is known, and {table.place(first)} is taken as the header")
        return False
    rows = [cells for cells in rows if len(cells) == width]
    if all("://" in cells[0] and "://" not in cells[1] for cells in rows) and width == 2:
        return False  # A vocabulary as Annif has them: an IRI and a label.
    heads, seconds, tails = ({cells[at] for cells in rows} for at in (0, 1, -1))
    if len(heads) == len(rows) > 2 and not heads & tails and 2 * len(seconds) > len(rows):
        raise ValueError(
            f"it has no known header, and its rows do not look like triples. {_ADVICE}"
        )
    return True


def read_triples(path: Path, report: Report) -> tuple[list[tuple[str, str, str]], dict[str, str]]:
    """The triples, and the names that rows such as "a1, name, Ada" give."""
    triples = []
    names: dict[str, str] = {}
    for place, row in read_columns(path, _HEADINGS, ("head", "tail"), _LAYOUTS, report):
        head, relation, tail = row["head"], row.get("relation", ""), row["tail"]
        if not head or not tail:
            raise ValueError(f"{place} lacks its head or its tail")
        if fold(relation) in _NAMING_RELATIONS:
            names[head] = min(tail, names.get(head, tail))
        else:
            triples.append((head, relation, tail))
    return triples, names


def read_names(path: Path, report: Report) -> dict[str, str]:
    names = {}
    for place, row in read_columns(
        path, _NAME_HEADINGS, ("node", "name"), [("node", "name")], report
    ):
        if row["node"]:
            names[row["node"]] = row["name"]
        else:
            report(f"{place.capitalize()} of {path.name} is left out: it names no node")
    return names


def _meanings(cells: list[str]) -> set[str]:
    keys = {re.sub(r"[\W_]", "", cell.lower()) for cell in cells}
    return {column for column, words in _HEADINGS.items() if keys.intersection(words.split())}


def _ends(cells: list[str]) -> bool:
    return {"head", "tail"} <= _meanings(cells)


def _names_records(cells: list[str]) -> bool:
    """Whether the row has a heading for ids or names."""
    short = [cell for cell in cells if compact(cell) and len(cell) < 40 and not cell[-1].isdigit()]
    roles = (guess_role(cell) for cell in short)
    named = any(role and role[0] in _NAMING_COLUMNS for role in roles)
    return len(cells) > 1 and (named or is_header(cells))
