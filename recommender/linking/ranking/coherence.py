"""How well each candidate fits the entities that the rest of the passage probably names."""

from itertools import accumulate, chain, repeat
from math import log

import numpy as np

from kb.entity import Entity
from kb.search import KnowledgeBase
from recommender.compiled import compiled_for, inlined, reads
from recommender.linking.arrays import Floats, Ints, numbered
from recommender.linking.features import FOR, Columns, by_hand, features
from recommender.linking.hyperparameters import SEARCH_PROBABILITY
from recommender.linking.ranking.table import CandidateFeatures

_LIKELY = 0.03
_HOPELESS, _HOPELESS_ROUGHLY = 1e-4, 0.02
_MOST_LINKS = 20
_MOST_CHILDREN = 50_000
# The ways in which probability mass falls on an entity.
_NAMED, _CHILDREN, _DESCENDANTS, _REFERRERS = range(4)


@features(
    named_elsewhere=FOR,
    parent_named=by_hand(0.5),
    child_named=FOR,
    sibling_named=FOR,
    cousin_named=FOR,
    related_named=by_hand(1.0),
    parent_follows=by_hand(4.0),
    nearby_places=FOR,
)
def coherence_features(table: CandidateFeatures) -> Columns:
    shares = table.rough_probabilities()[table.candidate_rows]
    best = np.zeros(len(table.groups))
    np.maximum.at(best, table.group_of, shares)
    # Not even the best of company could save the rest.
    mention = np.array([group.probability for group in table.groups])
    lowest = np.where(mention < 1, _HOPELESS_ROUGHLY, _HOPELESS) * best
    lowest[mention < SEARCH_PROBABILITY] = np.inf
    hopeful, masses = shares >= lowest[table.group_of], shares * mention[table.group_of]
    masses[masses < _LIKELY] = 0
    rows = np.flatnonzero(hopeful | (masses > 0))
    entities = list(map(table.entities.__getitem__, rows.tolist()))
    firsts = table.group_of[rows].searchsorted(np.arange(len(table.groups) + 1))
    graph = _graph(entities, table.context.finder.index)

    values = np.zeros((len(coherence_features.bounds) - 1, len(shares)))
    found = _support(firsts, masses[rows], _following(table), *graph) * hopeful[rows]
    values[:, rows] = np.log1p(found.clip(0, 6))
    columns = dict(zip(coherence_features.bounds, values, strict=False))
    # A mention that is one entity's name is seldom a variant of another's.
    columns["named_elsewhere"] *= 1 - 0.7 * table["upstaged"] * (table["mention_covered"] < 0.999)
    # A town's neighbours say more about it than a disease's siblings do.
    return columns | {"nearby_places": table["place"] * values[1:4].sum(axis=0)}


def _graph(entities: list[Entity], kb: KnowledgeBase) -> tuple[Ints, Ints, Floats]:
    """Lists of entity numbers, with their bounds; and each entity's weight as a parent.

    Each row has three lists: itself, its parents and its relations. Each entity's parents follow.
    """
    parents = kb.entities(list({iri for entity in entities for iri in entity.parents}))
    lists = [iris[:_MOST_LINKS] for e in entities for iris in ((e.iri,), e.parents, e.related)]
    above = [parent.parents[:_MOST_LINKS] for parent in parents.values()]
    numbers, links = numbered([*parents, *chain.from_iterable(lists + above)])
    sizes = chain(map(len, lists), map(len, above), repeat(0, len(numbers) - len(parents)))
    # Sharing a parent says the more, the fewer others do.
    children = np.fromiter((parent.references for parent in parents.values()), float)
    weights = np.ones(len(numbers))
    weights[: len(parents)] = 2 * np.maximum(0.1, 1 - np.log1p(children) / log(_MOST_CHILDREN))
    return links, np.fromiter(accumulate(sizes, initial=len(parents)), np.intp), weights


@inlined
def _listed(links: Ints, bounds: Ints, number: int) -> Ints:
    return links[bounds[number] : bounds[number + 1]]


@inlined
def _spread(mass: Floats, row: int, amount: float, links: Ints, bounds: Ints, above: int) -> None:
    entity = links[bounds[3 * row]]
    mass[_NAMED, entity] += amount
    mass[_DESCENDANTS, entity] += amount
    for parent in _listed(links, bounds, 3 * row + 1):
        mass[_CHILDREN, parent] += amount
        mass[_DESCENDANTS, parent] += amount
        for grandparent in _listed(links, bounds, above + parent):
            mass[_DESCENDANTS, grandparent] += amount
    for other in _listed(links, bounds, 3 * row + 2):
        mass[_REFERRERS, other] += amount


@compiled_for(
    reads(np.intp), reads(float), reads(np.intp), reads(np.intp), reads(np.intp), reads(float)
)
def _support(
    firsts: Ints, masses: Floats, following: Ints, links: Ints, bounds: Ints, weights: Floats
) -> Floats:
    """For each row, what the other groups' likely rows give it. `firsts` bounds the groups."""
    mass, found, above = np.zeros((4, len(weights))), np.zeros((7, len(masses))), 3 * len(masses)
    for row in range(len(masses)):
        _spread(mass, row, masses[row], links, bounds, above)
    for group in range(len(following)):
        rows, after = range(firsts[group], firsts[group + 1]), following[group]
        followers = range(firsts[after], firsts[after + 1]) if after >= 0 else range(0)
        for row in rows:
            _spread(mass, row, -masses[row], links, bounds, above)
        for row in rows:
            entity = links[bounds[3 * row]]
            itself, related = mass[_NAMED, entity], mass[_REFERRERS, entity]
            parent_named = sibling = cousin = follows = 0.0
            for other in _listed(links, bounds, 3 * row + 2):
                related += mass[_NAMED, other]
            for parent in _listed(links, bounds, 3 * row + 1):
                parent_named += mass[_NAMED, parent] * weights[parent]
                sibling += (mass[_CHILDREN, parent] - itself) * weights[parent]
                for follower in followers:
                    follows += masses[follower] > 0 and links[bounds[3 * follower]] == parent
                for grandparent in _listed(links, bounds, above + parent):
                    cousin += mass[_DESCENDANTS, grandparent] - itself
            child = mass[_CHILDREN, entity]
            for at, value in enumerate(
                (itself, parent_named, child, sibling, cousin, related, follows)
            ):
                found[at, row] = value
        for row in rows:
            _spread(mass, row, masses[row], links, bounds, above)
    return found


def _following(table: CandidateFeatures) -> Ints:
    """For each group, the one whose mention comes right after it, as in "Paris, Texas". Or -1."""
    before = table.context.passage.words_before
    starting = {before[start]: n for n, g in enumerate(table.groups) for start, _ in g.spans}
    following = (
        next((starting[before[stop]] for _, stop in g.spans if before[stop] in starting), -1)
        for g in table.groups
    )
    return np.fromiter(following, np.intp)
