"""Why two nodes may or may not be the same, field by field. Light to import, and quick."""

from collections import defaultdict
from itertools import product
from typing import Literal

from msgspec import Struct
from rapidfuzz import fuzz

from kb.names import name_key
from recommender.alignment.graphs import NAME, TYPE, Graphs, Record, short_name
from recommender.alignment.matching import Correspondence, Matching
from recommender.alignment.values import dates_in, number_in

Outcome = Literal["agrees", "similar", "contradicts", "differs", "missing", "unpaired"]
_WORDS = {"agrees": "Same", "similar": "Similar", "contradicts": "Contradicting"}
_SIMILAR_FROM = 75
_MOST_VALUES = 30


class Comparison(Struct):
    """A field that the other side has nothing like is "unpaired", with None opposite."""

    left_field: str | None
    right_field: str | None
    left_values: list[str]
    right_values: list[str]
    outcome: Outcome
    """It "contradicts" if it differs in a field on which true pairs nearly always agree."""


class Explanation(Struct):
    fields: list[Comparison]
    """The names first."""
    reason: str


def explain(
    graphs: Graphs, matching: Matching, left: int, right: int, shared_neighbours: int = 0
) -> Explanation:
    records = graphs[0].records[left], graphs[1].records[right]
    own, other = map(_by_field, records)
    names = list(records[0].names), list(records[1].names)
    rows = [Comparison("name", "name", *names, _compare_texts(*names))]
    paired = [each for each in matching.fields if each.left != TYPE]
    # Fields of one name stand side by side even if they tell nothing.
    taken = {each.left for each in paired}, {each.right for each in paired}
    paired += [
        Correspondence(f, f, False) for f in own if f in other and f not in taken[0] | taken[1]
    ]
    for fields in paired:
        values = [
            list(record.labels[:1]) if field == NAME else known.get(field, [])
            for field, record, known in zip(fields[:2], records, (own, other), strict=True)
        ]
        if any(values):
            outcome = _compare(values[0], values[1], fields)
            if outcome == "differs" and fields.decisive:
                outcome = "contradicts"
            headings = _heading(fields.left), _heading(fields.right)
            rows.append(Comparison(*headings, values[0], values[1], outcome))
    for field in sorted(own.keys() - {each.left for each in paired}):
        rows.append(Comparison(_heading(field), None, own[field], [], "unpaired"))
    for field in sorted(other.keys() - {each.right for each in paired}):
        rows.append(Comparison(None, _heading(field), [], other[field], "unpaired"))
    return Explanation(rows, _reason(rows, shared_neighbours))


def _heading(field: str) -> str:
    return "dates in the name" if field == NAME else short_name(field)


def _by_field(record: Record) -> dict[str, list[str]]:
    values = defaultdict(list)
    for field, value in record.fields:
        values[field].append(value)
    return dict(values)


def _compare(own: list[str], other: list[str], fields: Correspondence) -> Outcome:
    if not own or not other:
        return "missing"
    texts = "; ".join(own), "; ".join(other)
    if fields.kind == "date":
        dates = [dates_in(text)[at : at + 1] for text, at in zip(texts, fields.places, strict=True)]
        if not all(found and found[0].year for found in dates):
            return "missing"
        ((year, day),), ((other_year, other_day),) = dates
        if year == other_year and (day == other_day or not day or not other_day):
            return "agrees"
        return "similar" if abs(year - other_year) <= 1 and day == other_day else "differs"
    if fields.kind == "number" and (a := number_in(texts[0])) and (b := number_in(texts[1])):
        return "agrees" if a == b else "similar" if max(a, b) < 1.25 * min(a, b) else "differs"
    if tuple(map(name_key, texts)) in fields.equivalents:
        return "agrees"
    return _compare_texts(own, other)


def _compare_texts(own: list[str], other: list[str]) -> Outcome:
    if not own or not other:
        return "missing"
    pairs = list(product(*(map(name_key, side[:_MOST_VALUES]) for side in (own, other))))
    if any(sorted(a.split()) == sorted(b.split()) for a, b in pairs):
        return "agrees"
    worded = (pair for pair in pairs if any(map(str.isalpha, pair[0])))
    alike = any(fuzz.token_set_ratio(*pair) >= _SIMILAR_FROM for pair in worded)
    return "similar" if alike else "differs"


def _reason(rows: list[Comparison], shared_neighbours: int) -> str:
    sentences = []
    for outcome, word in _WORDS.items():
        if fields := dict.fromkeys(_called(row) for row in rows if row.outcome == outcome):
            sentences.append(f"{word}: {', '.join(fields)}.")
    if shared_neighbours:
        sentences.append(f"Matched neighbours in common: {shared_neighbours:,}.")
    return " ".join(sentences) or "They have nothing in common."


def _called(row: Comparison) -> str:
    """By the field with the shorter text: "born", and not the note that mentions the year."""
    shorter = len("".join(row.right_values)) < len("".join(row.left_values))
    return (row.right_field if shorter else row.left_field) or ""
