"""Collects each group's candidates: the knowledge base's answer, and what the generators add."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import islice

import numpy as np

from kb.entity import Entity, Match
from recommender.linking import hyperparameters as limits
from recommender.linking.candidates.candidate_sets import (
    COLUMN,
    EMPTY,
    SPELLING,
    CandidateSet,
    Query,
    closest_name,
)
from recommender.linking.candidates.finder import Depth
from recommender.linking.candidates.history import History, Neighbours
from recommender.linking.text.mention_groups import MentionGroup
from recommender.linking.text.passages import Passage

_SHORT_FORM_NAMESAKES = 20
_GUESSES = 5


@dataclass(frozen=True)
class Search:
    """What the generators have to go on."""

    groups: Sequence[MentionGroup]
    found: list[CandidateSet]
    neighbours: list[Neighbours]
    history: History
    passage: Passage

    @cached_property
    def by_word_of_longer_mention(self) -> dict[str, list[Entity]]:
        by_word: dict[str, list[Entity]] = {}
        for group, found in zip(self.groups, self.found, strict=True):
            if " " in group.key and found.matches:
                for word in group.key.split(" "):
                    by_word.setdefault(word, []).append(found.matches[0].entity)
        return by_word


CandidateGenerator = Callable[[Search, int], Iterable[Entity | Match]]
"""Further entities for the group of that number, with the name that fits if it is not theirs."""


def earlier_links(search: Search, number: int) -> Iterable[Entity]:
    """Of this string and similar ones. An unknown id gives way to an entity of that name."""
    group, history = search.groups[number], search.history
    links = history.stats.links
    for iri in (*links(group.key), *links(group.written_key), *search.neighbours[number]):
        if iri in history.entities and not (
            iri in history.unknown_ids and search.found[number].settled
        ):
            yield history.entities[iri]


def linked_entities_with_the_word(search: Search, number: int) -> Iterable[Entity]:
    """A first name has too many bearers to search for, but the project knows few of them."""
    return search.history.bearers(search.groups[number].key)


def longer_mentions(search: Search, number: int) -> Iterable[Entity]:
    return search.by_word_of_longer_mention.get(search.groups[number].key, ())


def bearers_of_the_abbreviation(search: Search, number: int) -> Iterable[Entity]:
    group = search.groups[number]
    if group.abbreviated:
        [named] = search.history.finder.index.named([group.written_key], _SHORT_FORM_NAMESAKES)
        yield from (match.entity for match in named)


def correspondents(search: Search, number: int) -> Iterable[Entity]:
    """A letter calls them "your wife" or "R.", which no search finds."""
    iris = search.passage.document.correspondents
    if iris and search.groups[number].drawn and not search.found[number].settled:
        yield from search.history.finder.index.entities(iris).values()


def exonyms(search: Search, number: int) -> Iterable[Match]:
    return search.history.finder.exonyms(search.passage.language.code).named(
        search.groups[number].key
    )


GENERATORS: tuple[CandidateGenerator, ...] = (
    earlier_links,
    linked_entities_with_the_word,
    longer_mentions,
    bearers_of_the_abbreviation,
    correspondents,
    exonyms,
)


def gather(
    groups: Sequence[MentionGroup],
    history: History,
    passage: Passage,
    final: bool,
    deadline: float | None,
) -> tuple[list[CandidateSet], list[Neighbours]]:
    """Only in the `final` ranking are drawn and unsettled groups searched for in depth."""
    finder, queries = history.finder, [Query(group.text, group.key) for group in groups]
    links = [history.stats.links(group.key) for group in groups]
    known = [any(iri in history.entities for iri in some) for some in links]
    # A mature detector knows mentions without a fuzzy search, which is most of a cold one's time.
    local = not finder.index.live
    mature = local and history.stats.maturity >= limits.MATURITY_TO_SKIP_SEARCH
    unlikely = [local and group.probability < limits.SEARCH_PROBABILITY for group in groups]
    depths = [
        Depth.NAMED if linked or mature or doubtful else Depth.NEAR
        for linked, doubtful in zip(known, unlikely, strict=True)
    ]
    asked = [number for number, group in enumerate(groups) if not (final and group.drawn)]
    found = [EMPTY] * len(groups)
    _search(found, asked, queries, depths, history, deadline)
    wanted = [final and (g.drawn or not linked) for g, linked in zip(groups, known, strict=True)]
    neighbours = history.neighbours(groups, wanted)
    if final:
        asked = [
            number
            for number, group in enumerate(groups)
            if group.drawn
            or not (
                known[number]
                or found[number].settled
                or (mature and _inflects_learnt(neighbours[number]))
            )
        ]
        depths = [_final_depth(group, mature) for group in groups]
        _search(found, asked, queries, depths, history, deadline)

    search, added = Search(groups, found, neighbours, history, passage), []
    for number, (query, one) in enumerate(zip(queries, found, strict=True)):
        more = [each for generate in GENERATORS for each in generate(search, number)]
        if groups[number].drawn and not more and not one.matches:
            more += _last_resort(history)
        named = {each.entity.iri: each for each in more if isinstance(each, Match)}
        if named.keys() & one.rows.keys():
            found[number] = one = one.without(named)
        new = {e.iri: e for e in more if isinstance(e, Entity) and e.iri not in one.rows}
        matches = [closest_name(entity, query) for iri, entity in new.items() if iri not in named]
        added.append([*matches, *named.values()] if query.key else [])

    for number, (one, matches, rows) in enumerate(
        zip(found, added, finder.describe(queries, added), strict=True)
    ):
        if matches or neighbours[number] or links[number]:
            if matches and one.matches:  # not among the nearest, so about as far as the rest
                cosines = one.features[:, COLUMN["embedding_cosine"]]
                rows[:, COLUMN["embedding_cosine"]] = cosines.mean()
            found[number] = CandidateSet(one.matches + matches, np.vstack([one.features, rows]))
            _add_learnt_names(found[number], links[number], neighbours[number])
    return found, neighbours


def _final_depth(group: MentionGroup, mature: bool) -> Depth:
    if group.drawn:
        return Depth.HYBRID
    if group.is_common_noun:
        return Depth.SEMANTIC
    # Long proper names have no synonyms that an embedding model would know.
    return Depth.NEAR if mature and " " in group.key else Depth.HYBRID


def _inflects_learnt(near: Neighbours) -> bool:
    return any(one.likeness[COLUMN["same_words"]] for one in near.values())


def _search(
    found: list[CandidateSet],
    numbers: list[int],
    queries: list[Query],
    depths: list[Depth],
    history: History,
    deadline: float | None,
) -> None:
    for depth in {depths[number] for number in numbers}:
        asked = [number for number in numbers if depths[number] is depth]
        answers = history.finder.search([queries[n] for n in asked], depth, deadline)
        for number, answer in zip(asked, answers, strict=True):
            found[number] = answer


def _last_resort(history: History) -> list[Entity]:
    """For a span that is like no name: the entities most used here, or most prominent, or any."""
    kb = history.finder.index
    return (
        nlargest(_GUESSES, history.entities.values(), lambda e: history.stats.uses(e.iri))
        or kb.prominent(_GUESSES)
        or [named[0].entity for named in kb.named(list(islice(kb.keys(), _GUESSES)), 1)]
    )


def _add_learnt_names(found: CandidateSet, links: Iterable[str | None], near: Neighbours) -> None:
    """A string that was linked to an entity is one more of its names."""
    spelling, cosines = found.features[:, SPELLING], found.features[:, COLUMN["embedding_cosine"]]
    for iri, neighbour in near.items():
        if (row := found.rows.get(iri)) is not None:
            np.maximum(spelling[row], neighbour.likeness, out=spelling[row])
            if nearly_equal := neighbour.likeness[COLUMN["nearly_equal"]]:
                cosines[row] = max(cosines[row], cosines.max() * nearly_equal)
    for label in links:
        if label in found.rows:
            spelling[found.rows[label]] = 1
