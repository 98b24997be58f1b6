"""Collects each group's candidates from every source, looking no further than it has to."""

from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from functools import partial
from heapq import nlargest
from itertools import islice

import numpy as np

from kb.entity import Entity
from recommender.linking.arrays import Floats
from recommender.linking.candidates.candidate_sets import COLUMN, CandidateSet, closest_name
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.history import History, Neighbours
from recommender.linking.text import similarity
from recommender.linking.text.mention_groups import MentionGroup

_SHORT_FORM_NAMESAKES = 20
_GUESSES = 5


class Depth(IntEnum):
    EXACT = auto()
    GLANCE = auto()
    SPELLING = auto()
    GIST = auto()
    """By meaning, with no more than a glance at the spelling."""
    MEANING = auto()


def depth_for(group: MentionGroup, learnt: History) -> Depth:
    return Depth.SPELLING if any(learnt.stats.links(group.key)) else Depth.MEANING


def shallow_depth_for(
    group: MentionGroup, finder: CandidateFinder, learnt: History, practised: bool
) -> Depth:
    """For a span whose unlikely candidates nobody will see.

    A `practised` model has met the common exceptions, so a label can be taken at its word.
    """
    links = learnt.stats.links(group.key)
    if len(links) == 1 and (practised or any(links)):
        return Depth.EXACT
    if practised and not links:
        if any(match.preferred for match in finder.kb.named([group.key], _GUESSES)[0]):
            return Depth.EXACT
        if " " in group.key and not finder.profile.terms:
            return Depth.SPELLING  # long proper names have no synonyms that the model would know
        if finder.profile.terms:
            return Depth.GIST
    return depth_for(group, learnt)


def search(
    groups: Sequence[MentionGroup],
    depths: Sequence[Depth],
    finder: CandidateFinder,
    deadline: float | None,
) -> list[CandidateSet]:
    searches: dict[Depth, Callable[[dict[str, str], float | None], dict[str, CandidateSet]]] = {
        Depth.EXACT: finder.by_name,
        Depth.GLANCE: finder.at_a_glance,
        Depth.SPELLING: finder.by_spelling,
        Depth.GIST: partial(finder.by_meaning_too, thorough=False),
        Depth.MEANING: finder.by_meaning_too,
    }
    pairs = list(zip(groups, depths, strict=True))
    found = {
        depth: searches[depth]({q.key: q.text for q, d in pairs if d is depth}, deadline)
        for depth in Depth
        if depth in depths
    }
    return [found[depth][group.key] for group, depth in pairs]


def gather(
    groups: Sequence[MentionGroup],
    depths: Sequence[Depth],
    finder: CandidateFinder,
    learnt: History,
    deadline: float | None,
) -> tuple[list[CandidateSet], list[Neighbours]]:
    pools = search(groups, depths, finder, deadline)
    neighbours = learnt.neighbours(groups, [depth >= Depth.SPELLING for depth in depths])
    suggested = _suggested(groups, depths, pools, neighbours, finder, learnt)
    added = [
        [closest_name(entity, group.text) for entity in entities] if group.key else []
        for group, entities in zip(groups, suggested, strict=True)
    ]
    described = finder.describe([group.key for group in groups], added)
    for number, (pool, more, features) in enumerate(zip(pools, added, described, strict=True)):
        if more and pool.matches:  # not among the nearest, so about as far as the rest
            features[:, COLUMN["meaning"]] = pool.features[:, COLUMN["meaning"]].mean()
        pools[number] = pool = CandidateSet(
            pool.matches + more, np.concatenate([pool.features, features])
        )
        _add_learnt_names(pool, groups[number], neighbours[number], learnt)
    return pools, neighbours


def _suggested(
    groups: Sequence[MentionGroup],
    depths: Sequence[Depth],
    pools: list[CandidateSet],
    neighbours: list[Neighbours],
    finder: CandidateFinder,
    learnt: History,
) -> list[list[Entity]]:
    """What earlier annotations, an abbreviation itself or a longer mention adds to each pool."""
    by_word: dict[str, list[Entity]] = {}
    for group, pool in zip(groups, pools, strict=True):
        if " " in group.key and pool.matches:
            for word in group.key.split(" "):
                by_word.setdefault(word, []).append(pool.matches[0].entity)
    short_forms = finder.kb.named(
        [q.written_key if q.abbreviated else "" for q in groups], _SHORT_FORM_NAMESAKES
    )
    links, suggested = learnt.stats.links, []
    for group, depth, pool, near, named in zip(
        groups, depths, pools, neighbours, short_forms, strict=True
    ):
        iris = (*links(group.key), *links(group.written_key), *near)
        more = {iri: learnt.entities[iri] for iri in iris if iri in learnt.entities}
        more |= {entity.iri: entity for entity in by_word.get(group.key, ())}
        more |= {match.entity.iri: match.entity for match in named}
        if not more and not pool.matches and depth >= Depth.SPELLING:
            more = _last_resort(finder, learnt)
        suggested.append([entity for iri, entity in more.items() if iri not in pool.rows])
    return suggested


def _last_resort(finder: CandidateFinder, learnt: History) -> dict[str, Entity]:
    """For a span that is like no name: the entities most used here, or most prominent, or any."""
    kb = finder.kb
    entities = nlargest(_GUESSES, learnt.entities.values(), lambda e: learnt.stats.uses(e.iri))
    entities = entities or kb.prominent(_GUESSES)
    entities = entities or [
        named[0].entity for named in kb.named(list(islice(kb.keys(), _GUESSES)), 1)
    ]
    return {entity.iri: entity for entity in entities}


def _add_learnt_names(
    pool: CandidateSet, group: MentionGroup, neighbours: Neighbours, learnt: History
) -> None:
    """A string that was linked to an entity is one more of its names."""
    spelling: Floats = pool.features[:, : len(similarity.COLUMNS)]
    meaning = pool.features[:, COLUMN["meaning"]]
    for iri, near in neighbours.items():
        if (row := pool.rows.get(iri)) is not None:
            np.maximum(spelling[row], near.likeness, out=spelling[row])
            if nearly_equal := near.likeness[COLUMN["nearly_equal"]]:
                meaning[row] = max(meaning[row], meaning.max() * nearly_equal)
    for label in learnt.stats.links(group.key):
        if label in pool.rows:
            spelling[pool.rows[label]] = 1
