"""What a row of a label file says about a pair, and who says it."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from recommender.alignment.labels import Verdict

Author = Literal["person", "unknown", "program"]

_YES = "1 1.0 yes y true t x ok ja j oui si sí match matched same correct accept accepted confirmed"
_NO = (
    "0 0.0 no n false f nein non nomatch nonmatch notamatch mismatch different distinct wrong "
    "incorrect reject rejected"
)
_UNSURE = "? maybe unsure unclear unknown undecided open todo skip skipped"
ANSWERS: dict[str, bool | None] = {
    word: answer
    for words, answer in ((_YES, True), (_NO, False), (_UNSURE, None))
    for word in words.split()
}
RELATIONS = {
    word: verdict
    for words, verdict in (
        ("= sameas exactmatch equivalentclass equivalentproperty equivalent exact", Verdict.MATCH),
        ("% != ≠ differentfrom disjointwith", Verdict.DIFFERENT),
        ("< broader broadmatch subclassof", Verdict.BROADER),
        ("> narrower narrowmatch superclassof", Verdict.NARROWER),
    )
    for word in words.split()
}
_BY_PEOPLE = ("manualmappingcuration", "mappingreview", "humancurated")
_SURE_FROM = 0.5


class Claim(NamedTuple):
    place: str
    left: str
    right: str
    verdict: Verdict | str
    """Or why it is no label."""
    author: Author


def word(term: str) -> str:
    """The last part of an IRI or a prefixed name, without case, spaces and hyphens."""
    if len(term) > 2:
        term = re.split("[/#:]", term.strip("<>"))[-1]
    return re.sub(r"[\s_-]", "", term.lower()) if re.search(r"[^\W\d]", term) else term


def claim(place: str, left: str, right: str, slots: Mapping[str, str], author: Author) -> Claim:
    """`slots` are SSSOM's, and `answer` for a yes or no. `author` holds where they name none."""
    verdict: Verdict | str = RELATIONS.get(word(slots.get("predicate") or "="), "another relation")
    confidence, agreement = (_number(slots, name, place) for name in ("confidence", "agreement"))
    answer = ANSWERS.get(word(slots["answer"])) if "answer" in slots else True
    if justification := word(slots.get("justification", "")):
        unspecified = justification == "unspecifiedmatching" and author == "unknown"
        author = (
            "person" if justification in _BY_PEOPLE else "unknown" if unspecified else "program"
        )
    if "answer" in slots or agreement is not None or slots.get("reviewer"):
        author = "person"
    elif confidence is not None and confidence < 1 and author == "unknown":
        author = "program"
    elif confidence is not None and confidence < _SURE_FROM and author == "person":
        answer = None
    if agreement is not None and agreement < _SURE_FROM:
        answer = False if agreement <= -_SURE_FROM else None

    denials = bool(slots.get("modifier")) + (answer is False)
    if answer is None or denials > 1:
        verdict = "undecided"
    elif denials:
        verdict = Verdict.DIFFERENT if verdict == Verdict.MATCH else "another relation"
    return Claim(place, left, right, verdict, author)


def _number(slots: Mapping[str, str], name: str, place: str) -> float | None:
    if not (text := slots.get(name, "").replace(",", ".").strip()):
        return None
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"{place} has the {name} {slots[name]!r}, which is no number") from None
