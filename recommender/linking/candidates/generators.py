"""Collects each group's candidates: the knowledge base's answer, and what the generators add."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import compress, islice

import numpy as np

from kb.entity import Entity, Match
from recommender.linking import hyperparameters as limits
from recommender.linking.arrays import Floats
from recommender.linking.candidates.candidate_sets import (
    COLUMN,
    EMPTY,
    SPELLING,
    CandidateSet,
    Query,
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
    queries: list[Query]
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
    search = _searched(groups, history, passage, final, deadline)
    further = [_further(search, number) for number in range(len(groups))]
    pairs = [(search.queries[n], one) for n, some in enumerate(further) for one in some]
    added, sets, stop = history.finder.as_candidates(pairs), list(search.found), 0
    for number, (group, near) in enumerate(zip(groups, search.neighbours, strict=True)):
        first, stop, links = stop, stop + len(further[number]), history.stats.links(group.key)
        if first < stop or near or links:
            sets[number] = _joined(
                sets[number], added.matches[first:stop], added.features[first:stop]
            )
            _add_learnt_names(sets[number], links, near)
    return sets, search.neighbours


def _searched(
    groups: Sequence[MentionGroup],
    history: History,
    passage: Passage,
    final: bool,
    deadline: float | None,
) -> Search:
    queries, found = [Query(group.text, group.key) for group in groups], [EMPTY] * len(groups)

    def search(depths: dict[int, Depth]) -> None:
        for depth in set(depths.values()):
            asked = [number for number in depths if depths[number] is depth]
            answers = history.finder.search([queries[n] for n in asked], depth, deadline)
            for number, answer in zip(asked, answers, strict=True):
                found[number] = answer

    known = [history.has_linked(group.key) for group in groups]
    # A mature detector knows mentions without a fuzzy search, which is most of a cold one's time.
    local = not history.finder.index.live
    mature = local and history.stats.maturity >= limits.MATURITY_TO_SKIP_SEARCH
    doubtful = [local and group.probability < limits.SEARCH_PROBABILITY for group in groups]
    search(
        {
            number: Depth.NAMED if known[number] or mature or doubtful[number] else Depth.NEAR
            for number, group in enumerate(groups)
            if not (final and group.drawn)
        }
    )
    wanted = [final and (g.drawn or not linked) for g, linked in zip(groups, known, strict=True)]
    neighbours = history.neighbours(groups, wanted)
    search(
        {
            number: _final_depth(group, mature)
            for number, group in compress(enumerate(groups), wanted)
            if group.drawn
            or not (found[number].settled or (mature and _inflects_learnt(neighbours[number])))
        }
    )
    return Search(groups, queries, found, neighbours, history, passage)


def _further(search: Search, number: int) -> list[Entity | Match]:
    """What the generators add. A name that one of them gives replaces the one that was found."""
    group, found = search.groups[number], search.found[number]
    more = [each for generate in GENERATORS for each in generate(search, number)]
    if group.drawn and not more and not found.matches:
        more += _last_resort(search.history)
    if not (more and group.key):
        return []
    named = {each.entity.iri: each for each in more if isinstance(each, Match)}
    new = {e.iri: e for e in more if isinstance(e, Entity) and e.iri not in found.rows}
    return [*(entity for iri, entity in new.items() if iri not in named), *named.values()]


def _joined(found: CandidateSet, matches: list[Match], rows: Floats) -> CandidateSet:
    if not found.rows.keys().isdisjoint(iris := {match.entity.iri for match in matches}):
        found = found.without(iris)
    if matches and found.matches:  # not among the nearest, so about as far as the rest
        cosines = found.features[:, COLUMN["embedding_cosine"]]
        rows[:, COLUMN["embedding_cosine"]] = cosines.sum() / len(cosines)
    return CandidateSet(found.matches + matches, np.concatenate([found.features, rows]))


def _final_depth(group: MentionGroup, mature: bool) -> Depth:
    if group.drawn:
        return Depth.HYBRID
    if group.is_common_noun:
        return Depth.SEMANTIC
    # Long proper names have no synonyms that an embedding model would know.
    return Depth.NEAR if mature and " " in group.key else Depth.HYBRID


def _inflects_learnt(near: Neighbours) -> bool:
    return any(one.likeness[COLUMN["same_words"]] for one in near.values())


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
