"""The claims in a table: SSSOM, an export as CSV, or a list that someone keeps in a spreadsheet."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kb.tabular import Report, Row, Table
from kb.wording import counted
from recommender.alignment.formats import from_text
from recommender.alignment.formats.claims import ANSWERS, RELATIONS, Author, Claim, claim, word

_HEADINGS = {
    "left": "left leftid leftnode source sourceid subject subjectid entity1 id1 ltableid",
    "right": "right rightid rightnode target targetid object objectid entity2 id2 rtableid",
    "status": "status",
    "predicate": "predicate predicateid relation relationship rel",
    "answer": "match ismatch matches same verdict decision answer correct accept accepted "
    "confirmed label gold",
    "modifier": "predicatemodifier",
    "justification": "mappingjustification matchtype",
    "confidence": "confidence score measure similarity similarityscore probability "
    "matchprobability",
    "agreement": "revieweragreement",
    "reviewer": "reviewerid reviewerlabel",
    "name": "leftname rightname subjectlabel objectlabel",
}
_COLUMNS = {heading: column for column, words in _HEADINGS.items() for heading in words.split()}
_STATUSES: dict[str, Author] = {
    "confirmed": "person",
    "exclusive": "person",
    "stated": "unknown",
    "inferred": "program",
}
_VERDICTS = ANSWERS.keys() | RELATIONS.keys()

Layout = list[str | None]


def layout_of(cells: list[str]) -> Layout | None:
    """The columns that a header names."""
    layout = _columns(cells)
    return layout if {"left", "right"} <= set(layout) else None


def table_claims(tables: list[Table], is_export: bool, report: Report) -> Iterator[Claim]:
    headers = [table.find_header(layout_of) for table in tables]
    for table, header in zip(tables, headers, strict=True):
        if header:
            rows = list(table.below(header[0]))
            layout = _checked(header[1], header[0][1], rows)
        elif any(headers):
            report(f"The sheet {table.sheet} is left out: it has no columns left and right.")
            continue
        else:
            layout = _guessed(table, rows := list(table))
        for number, cells in rows:
            # Of two columns with one meaning, the first that has a value counts.
            slots: dict[str, str] = {}
            for column, cell in zip(layout, cells, strict=False):
                if column and not slots.get(column):
                    slots[column] = from_text(cell)
            yield _claim(table.place(number), slots, is_export)


def _claim(place: str, slots: dict[str, str], is_export: bool) -> Claim:
    left, right, status = slots["left"], slots["right"], word(slots.get("status", ""))
    for column in "status", "answer", "predicate":
        # People write yes, no and relations under any of these headings.
        if (said := word(slots.get(column, ""))) in RELATIONS and column != "predicate":
            slots |= {"predicate": said, "answer": "yes"}
        elif said in ANSWERS and said not in _STATUSES and column != "answer":
            slots |= {column: "", "answer": said}
        elif said and column != "predicate" and said not in _VERDICTS | _STATUSES.keys():
            known = ", ".join(_STATUSES) if column == "status" else "yes, no, =, < or >"
            raise ValueError(f"{place} has the {column} {slots[column]!r}; use {known}")
    if status == "exclusive" and bool(left) == bool(right):
        raise ValueError(f"{place} is exclusive, so it must name exactly one node")
    author: Author = "person"
    if "justification" in slots:
        author = "unknown" if is_export else "program"
    elif slots.get("confidence"):
        author = "program"
    if status in _STATUSES:
        author = _STATUSES[status]
        slots.pop("confidence", None)
    if status and not slots.get("answer"):
        slots.pop("answer", None)
    found = claim(place, left, right, slots, author)
    if status != "exclusive" and not (left and right):
        return found._replace(verdict="no partner given")
    return found


def _checked(layout: Layout, headings: list[str], rows: list[Row]) -> Layout:
    """A column that may say no is never passed over, since its rows would count as matches."""
    for at, (column, heading) in enumerate(zip(layout, headings, strict=True)):
        words = _words(rows, at) if column in (None, "answer") else set()
        if column == "answer" and word(heading) == "label" and not words & _VERDICTS:
            layout[at] = None  # It holds names.
        denies = any(ANSWERS.get(each) is False or RELATIONS.get(each) for each in words)
        worded = words <= _VERDICTS or any(ANSWERS.get(w) is False and w.isalpha() for w in words)
        if column is None and denies and worded and not {"answer", "status"} & set(layout):
            raise ValueError(
                f"its column {heading or at + 1!r} may say that some rows are no match. If so, "
                "head it 'match' and fill it with yes and no. If not, remove it"
            )
    if layout.count("answer") > 1:
        raise ValueError("several of its columns say whether a row is a match; keep one")
    return layout


def _guessed(table: Table, rows: list[Row]) -> Layout:
    if rows and all(_columns(rows[0][1])):
        raise ValueError("its header must name the columns left and right")
    layout: Layout = ["left", "right"]
    widths = Counter(len(cells) for _, cells in rows)
    if widths[3] > widths[2]:
        if _words(rows, 1) & RELATIONS.keys():
            layout = ["left", "predicate", "right"]
        elif _words(rows, 2) <= _VERDICTS:
            layout = ["left", "right", "answer"]
    for number, cells in rows:
        if len(cells) != len(layout):
            raise ValueError(
                f"{table.place(number)} has {counted(len(cells), 'cell')}, not {len(layout)}. "
                "Head the columns left and right, and quote a cell that holds the separator"
            )
    return layout


def _columns(cells: Sequence[str]) -> Layout:
    return [_COLUMNS.get(re.sub(r"[\W_]", "", cell.lower())) for cell in cells]


def _words(rows: Iterable[Row], at: int) -> set[str]:
    cells = {cells[at] for _, cells in rows if at < len(cells)}
    return {word(from_text(cell)) for cell in cells if cell}
