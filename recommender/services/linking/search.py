"""Ranks a knowledge base's entities for a person who searches it. Uses nobody's annotations."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from rapidfuzz import fuzz

from kb.entity import Entity, Match
from kb.names import name_key
from kb.search import Browsable
from recommender.errors import InvalidInput, NotFound
from recommender.services.linking.recommenders import Recommender

LONGEST_QUERY = 1000
_FEWEST_NAMES, _MOST_NAMES = 30, 200
_MENTION_WEIGHT = 0.5
_PROMINENCE_WEIGHT = 0.006
_LABEL_BONUS = 0.03


@dataclass(frozen=True)
class Hit:
    entity: Entity
    score: float
    exact: bool


def searchable(recommender: Recommender) -> Browsable:
    if (kb := recommender.engine.knowledge_base()) is None:
        raise NotFound(f"The recommender '{recommender.name}' has no knowledge base to search.")
    return kb


def look_up(kb: Browsable, typed: str, mention: str, limit: int, deadline: float) -> list[Hit]:
    """What was typed, perhaps only in part, decides; the mention orders what it leaves open."""
    if by_id := _identified(kb, typed):
        return by_id[:limit]
    typed_key, mention_key = _key(typed), _key(mention)
    texts = {key: text for key, text in ((mention_key, mention), (typed_key, typed)) if key}
    breadth = min(max(limit, _FEWEST_NAMES), _MOST_NAMES)
    found = dict(zip(texts, kb.similar(list(texts.values()), breadth, deadline), strict=True))
    if not found:
        return []
    if not typed_key:
        return _rank(_Query(mention_key, found[mention_key]))[:limit]
    query = _Query(
        typed_key, found[typed_key] + kb.completions(typed_key, breadth), unfinished=True
    )
    return _rank(query, _Query(mention_key, found[mention_key]) if len(found) > 1 else None)[:limit]


def reconcile(
    kb: Browsable, queries: Sequence[tuple[str, Collection[str]]], deadline: float
) -> list[list[Hit]]:
    """The ranked entities for each whole name and its wanted types, if any."""
    keys = [_key(name) for name, _ in queries]
    breadth = _MOST_NAMES if any(types for _, types in queries) else _FEWEST_NAMES
    answers = kb.similar([name for name, _ in queries], breadth, deadline)
    results = []
    for (name, types), key, matches in zip(queries, keys, answers, strict=True):
        hits = _identified(kb, name) or _rank(_Query(key, matches))
        results.append([hit for hit in hits if not types or _is_of(kb, hit.entity, set(types))])
    return results


def _key(text: str) -> str:
    if len(text) > LONGEST_QUERY:
        raise InvalidInput(f"A query may have at most {LONGEST_QUERY:,} characters.")
    return name_key(text)


def _identified(kb: Browsable, text: str) -> list[Hit]:
    iris = [text.strip()] if ":" in text else []
    return [Hit(entity, 1.0, True) for entity in kb.entities(iris).values()]


def _is_of(kb: Browsable, entity: Entity, wanted: set[str]) -> bool:
    """Also through the subclasses that the knowledge base names."""
    seen: set[str] = set()
    level = set(entity.types)
    while level and not level & wanted:
        seen |= level
        level = {iri for each in kb.entities(list(level)).values() for iri in each.parents} - seen
    return bool(level)


class _Query:
    """A folded text, and what the search found for it, best first."""

    def __init__(self, key: str, matches: list[Match], unfinished: bool = False) -> None:
        self.key = key
        self.matches = matches
        self._unfinished = unfinished
        found = dict.fromkeys(match.key for match in matches)
        self._places = {name: place for place, name in enumerate(found)}

    def fit(self, name: str) -> float:
        """From 0 to 1, where only the same name gets 1."""
        key = self.key
        if key == name:
            return 1.0
        spelling = max(fuzz.ratio(key, name), fuzz.token_sort_ratio(key, name)) / 100
        words = fuzz.token_set_ratio(key, name) / 100
        # The search knows which parts of a name are rare, which the other measures do not.
        standing = 5 / (5 + self._places.get(name, _MOST_NAMES))
        similarity = 0.25 * spelling + 0.38 * words + 0.27 * standing
        if self._unfinished and _begins_words(key, name):
            covered = min(len(key) / len(name), 1.0)
            return max(similarity, 0.75 + 0.05 * name.startswith(key) + 0.15 * covered)
        return similarity


def _rank(query: _Query, mention: _Query | None = None) -> list[Hit]:
    fit = cache(query.fit)
    best: dict[str, tuple[float, float, Entity]] = {}
    for match in query.matches + (mention.matches if mention else []):
        entity = match.entity
        score = fit(match.key)
        if query.key.startswith(f"{match.key} ") and _described(
            query.key[len(match.key) :], entity
        ):
            score = 0.9
        score += _LABEL_BONUS * (match.preferred - 1)
        context = mention.fit(match.key) if mention else 0.0
        if known := best.get(entity.iri):
            score, context = max(score, known[0]), max(context, known[1])
        best[entity.iri] = score, context, entity
    exact = {match.entity.iri for match in query.matches if match.key == query.key}

    def order(scored: tuple[float, float, Entity]) -> tuple[float, str]:
        score, context, entity = scored
        prominence = math.log1p(entity.size) + 2 * math.log1p(entity.references)
        # Being well known lifts an entity above its namesakes, but never above an exact match.
        lift = min(_PROMINENCE_WEIGHT * prominence, 0.2) + (entity.iri in exact) * 0.2
        return -(score + _MENTION_WEIGHT * context + lift), entity.iri

    ranked = sorted(best.values(), key=order)
    return [Hit(entity, max(score, 0.0), entity.iri in exact) for score, _, entity in ranked]


def _begins_words(query: str, text: str) -> bool:
    padded = f" {text}"
    return all(f" {word}" in padded for word in query.split())


def _described(words: str, entity: Entity) -> bool:
    """People tell namesakes apart by typing on: "london canada"."""
    return _begins_words(words, name_key(entity.description))
