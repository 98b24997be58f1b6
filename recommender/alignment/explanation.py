"""Why two nodes may or may not be the same, field by field. Light to import, and quick."""

import re
from collections import defaultdict
from typing import Literal

from msgspec import Struct
from rapidfuzz import fuzz

from kb.names import name_key
from recommender.alignment.graphs import Graphs, Record, short_name
from recommender.alignment.matching import Correspondence, Matching

Outcome = Literal["agrees", "similar", "contradicts", "differs", "missing", "unpaired"]
NAME = "name"
_SIMILAR_FROM = 75


class Comparison(Struct):
    """A field that the other side has nothing like is "unpaired", with None opposite."""

    left_field: str | None
    right_field: str | None
    left_values: list[str]
    right_values: list[str]
    outcome: Outcome
    """"contradicts" is a difference in a field on which true pairs nearly always agree."""


class Explanation(Struct):
    fields: list[Comparison]
    """The names first."""
    reason: str


def explain(
    graphs: Graphs, matching: Matching, left: int, right: int, shared_neighbours: int = 0
) -> Explanation:
    records = graphs[0].records[left], graphs[1].records[right]
    own, other = map(_by_field, records)
    names = [list(record.names) for record in records]
    rows = [Comparison(NAME, NAME, names[0], names[1], _compare(names[0], names[1], False))]
    paired = matching.fields or [
        Correspondence(field, field, False) for field in own if field in other
    ]
    for first, second, decisive in paired:
        values = own.get(first, []), other.get(second, [])
        if any(values):
            outcome = _compare(*values, decisive)
            rows.append(Comparison(short_name(first), short_name(second), *values, outcome))
    for field in own.keys() - {each.left for each in paired}:
        rows.append(Comparison(short_name(field), None, own[field], [], "unpaired"))
    for field in other.keys() - {each.right for each in paired}:
        rows.append(Comparison(None, short_name(field), [], other[field], "unpaired"))
    return Explanation(rows, _reason(rows, shared_neighbours))


def _by_field(record: Record) -> dict[str, list[str]]:
    values = defaultdict(list)
    for field, value in record.fields:
        values[field].append(value)
    return dict(values)


def _compare(own: list[str], other: list[str], decisive: bool) -> Outcome:
    if not own or not other:
        return "missing"
    pairs = [(name_key(a), name_key(b)) for a in own for b in other]
    if any(sorted(a.split()) == sorted(b.split()) for a, b in pairs):
        return "agrees"
    worded = (pair for pair in pairs if not re.search(r"\d{4}", pair[0]))
    if any(fuzz.token_set_ratio(*pair) >= _SIMILAR_FROM for pair in worded):
        return "similar"
    return "contradicts" if decisive else "differs"


def _reason(rows: list[Comparison], shared_neighbours: int) -> str:
    def fields(*outcomes: Outcome) -> str:
        found = list(dict.fromkeys(row.left_field or "" for row in rows if row.outcome in outcomes))
        return " and ".join(filter(None, [", ".join(found[:-1]), *found[-1:]]))

    parts = [
        f"{word} {listed}"
        for word, outcome in (("the same", "agrees"), ("a similar", "similar"))
        if (listed := fields(outcome))  # type: ignore[arg-type]
    ]
    if shared_neighbours:
        parts.append(f"{shared_neighbours:,} matched neighbour{'s' * (shared_neighbours > 1)}")
    sentence = f"They have {', '.join(parts)}" if parts else "They have nothing in common"
    if against := fields("contradicts"):
        sentence += f", {'but' if parts else 'and'} differ in {against}"
    return f"{sentence}."
