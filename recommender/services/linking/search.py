"""Ranks a knowledge base's entities for a person who searches it. Uses nobody's annotations."""

import math
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np

from kb.entity import Entity, Match, NameKind
from kb.names import name_key
from kb.relevance import begins_words, name_scores
from kb.search import Browsable
from recommender.errors import InvalidInput, NotFound, Unavailable
from recommender.services.linking.recommenders import Recommender

LONGEST_QUERY = 1000
_FEWEST_NAMES, _MOST_NAMES = 30, 200
_MENTION_WEIGHT = 0.5
_PROMINENCE_WEIGHT = 0.006
_ALIAS_PENALTY = 0.03
_INEXACT_PENALTY = 0.05
_LONGEST_ACRONYM = 4
_LEAST_SCORE_OF_EQUAL = 0.75
"""Below 1, since the key of an equal name differs where a sign is typed in another form."""
_PLAIN_SIGNS = str.maketrans("‐‑‒–—−‘’ʼ“”", "------'''\"\"")


@dataclass(frozen=True)
class Hit:
    entity: Entity
    score: float
    equal: bool
    """Whether the query is its id, its label or an exact synonym, signs and accents included."""


def searchable(recommender: Recommender) -> Browsable:
    if (kb := recommender.engine.knowledge_base()) is None:
        raise NotFound(f"The recommender '{recommender.name}' has no knowledge base to search.")
    return kb


def check_query(text: str) -> str:
    if len(text) > LONGEST_QUERY:
        raise InvalidInput(f"A query may have at most {LONGEST_QUERY:,} characters.")
    return text


def look_up(kb: Browsable, typed: str, mention: str, limit: int, deadline: float) -> list[Hit]:
    """What was typed, perhaps only in part, decides; the mention orders what it leaves open."""
    if by_id := _identified(kb, check_query(typed)):
        return by_id
    texts = [text for text in dict.fromkeys((typed, check_query(mention))) if name_key(text)]
    if not texts:
        return []
    breadth = min(max(limit, _FEWEST_NAMES), _MOST_NAMES)
    found, *for_mention = kb.similar(texts, breadth, deadline)
    if unfinished := texts[0] == typed:
        found = found + kb.completions(name_key(typed), breadth)
    if kb.live and time.monotonic() > deadline:
        raise Unavailable("The knowledge base's endpoint has not answered yet. Search again.")
    hits = _rank(texts[0], found, unfinished, mention, *for_mention)
    return _with_notations(kb, typed, hits)[:limit]


def find_names(kb: Browsable, names: Sequence[str], broad: bool) -> list[list[Hit]]:
    """The ranked entities for each whole name. `broad` finds enough to choose from by type."""
    answers = kb.similar(names, _MOST_NAMES if broad else _FEWEST_NAMES)
    return [
        _identified(kb, name) or _with_notations(kb, name, _rank(name, matches))
        for name, matches in zip(names, answers, strict=True)
    ]


def types_of(kb: Browsable, entity: Entity) -> set[str]:
    """With the superclasses that the knowledge base names."""
    seen: set[str] = set()
    level = set(entity.types)
    while level:
        seen |= level
        level = {iri for each in kb.entities(list(level)).values() for iri in each.parents} - seen
    return seen


def summary(entity: Entity) -> str:
    """What tells namesakes apart: "mathematician, 1815–1852", or its type and years."""
    return ", ".join(filter(None, (entity.description or entity.type_label, entity.years)))


def _identified(kb: Browsable, text: str) -> list[Hit]:
    iris = [text.strip()] if ":" in text else []
    return [Hit(entity, 1.0, True) for entity in kb.entities(iris).values()]


def _with_notations(kb: Browsable, text: str, hits: list[Hit]) -> list[Hit]:
    """A notation such as "4.20" may be another entity's name too, so both are kept."""
    coded = {entity.iri: Hit(entity, 1.0, True) for entity in kb.by_notation(text.strip())}
    return [*coded.values(), *(hit for hit in hits if hit.entity.iri not in coded)]


def _rank(
    text: str,
    found: list[Match],
    unfinished: bool = False,
    mention: str = "",
    for_mention: Sequence[Match] = (),
) -> list[Hit]:
    key, matches = name_key(text), [*found, *for_mention]
    scores = _scores(key, matches, found, unfinished)
    contexts = _scores(name_key(mention), matches, for_mention) if for_mention else 0 * scores
    best: dict[str, tuple[float, float, Entity]] = {}
    for match, score, context in zip(matches, scores.tolist(), contexts.tolist(), strict=True):
        entity, rest = match.entity, key.removeprefix(f"{match.key} ")
        # People tell namesakes apart by typing on: "london canada", "john smith 1603".
        if rest != key and begins_words(rest, name_key(f"{entity.type_label} {summary(entity)}")):
            score = 0.9
        score -= _ALIAS_PENALTY * (not match.preferred)
        known = best.get(entity.iri, (0.0, 0.0))
        best[entity.iri] = max(score, known[0]), max(context, known[1]), entity
    same_key = {match.entity.iri for match in matches if match.key == key}

    ranked, spelling = [], _spelling(text)
    for score, context, entity in best.values():
        if equal := score > _LEAST_SCORE_OF_EQUAL and _is_named(entity, spelling):
            score = max(score, 1 - _ALIAS_PENALTY)
        elif entity.iri in same_key:
            score -= _INEXACT_PENALTY
        prominence = math.log1p(entity.size) + 2 * math.log1p(entity.references)
        # Being well known lifts an entity above its namesakes, but never above a closer name.
        lift = min(_PROMINENCE_WEIGHT * prominence, 0.2) + (
            0.4 if equal else 0.2 * (entity.iri in same_key)
        )
        order = -(score + _MENTION_WEIGHT * context + lift), entity.iri
        ranked.append((order, Hit(entity, score, equal)))
    return [hit for _, hit in sorted(ranked)]


def _scores(
    key: str, matches: Sequence[Match], found: Sequence[Match], unfinished: bool = False
) -> np.ndarray:
    """Of `matches`, given what the search for this key has `found`, best first."""
    places = {name: place for place, name in enumerate(dict.fromkeys(m.key for m in found))}
    keys = [match.key for match in matches]
    retrieval = 5 / (5 + np.array([places.get(name, _MOST_NAMES) for name in keys]))
    return name_scores(key, keys, unfinished, retrieval)


def _is_named(entity: Entity, spelling: str) -> bool:
    exact = [kind <= NameKind.EXACT for kind in entity.alias_kinds] or repeat(True)
    return spelling in map(_spelling, (*entity.labels, *compress(entity.aliases, exact)))


def _spelling(name: str) -> str:
    """Case counts only in short names, where it tells ALL from all and CO from Co."""
    plain = " ".join(unicodedata.normalize("NFKC", name).translate(_PLAIN_SIGNS).split())
    return plain.casefold() if len(plain) > _LONGEST_ACRONYM else plain
