"""How well each candidate fits the entities that the rest of the passage probably names."""

from collections import defaultdict
from math import log, log1p

import numpy as np

from kb.entity import Entity
from recommender.linking.features import FOR, Columns, by_hand, features
from recommender.linking.hyperparameters import SEARCH_PROBABILITY
from recommender.linking.ranking.table import CandidateFeatures

_LIKELY = 0.03
_HOPELESS, _HOPELESS_ROUGHLY = 1e-4, 0.02
_MOST_LINKS = 20
_MOST_CHILDREN = 50_000


class _Support:
    """The probability mass that falls on each IRI, by the way it gets there."""

    def __init__(self, parents: dict[str, Entity]) -> None:
        self.grandparents = {iri: e.parents[:_MOST_LINKS] for iri, e in parents.items()}
        # Sharing a parent says the more, the fewer others do.
        self.weight = {
            iri: 2 * max(0.1, 1 - log1p(parent.references) / log(_MOST_CHILDREN))
            for iri, parent in parents.items()
        }
        self.named: dict[str, float] = defaultdict(float)
        self.children: dict[str, float] = defaultdict(float)
        self.descendants: dict[str, float] = defaultdict(float)
        self.referrers: dict[str, float] = defaultdict(float)

    def add(self, entity: Entity, mass: float) -> None:
        self.named[entity.iri] += mass
        self.descendants[entity.iri] += mass
        for iri in entity.parents[:_MOST_LINKS]:
            self.children[iri] += mass
            for above in (iri, *self.grandparents.get(iri, ())):
                self.descendants[above] += mass
        for iri in entity.related[:_MOST_LINKS]:
            self.referrers[iri] += mass

    def of(self, entity: Entity, follower: set[str]) -> tuple[float, ...]:
        named, children = self.named.get, self.children.get
        itself, related = named(entity.iri, 0.0), self.referrers.get(entity.iri, 0.0)
        parent = sibling = cousin = follows = 0.0
        for iri in entity.related[:_MOST_LINKS]:
            related += named(iri, 0.0)
        for iri in entity.parents[:_MOST_LINKS]:
            weight = self.weight.get(iri, 1.0)
            parent += named(iri, 0.0) * weight
            sibling += (children(iri, 0.0) - itself) * weight
            follows += iri in follower
            for above in self.grandparents.get(iri, ()):
                cousin += self.descendants.get(above, 0.0) - itself
        return itself, parent, children(entity.iri, 0.0), sibling, cousin, related, follows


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
    probabilities = table.rough_probabilities()
    shares = probabilities[table.candidate_rows]
    best = np.zeros(len(table.groups))
    np.maximum.at(best, table.group_of, shares)
    # Not even the best of company could save the rest.
    mention = np.array([group.probability for group in table.groups])
    lowest = np.where(mention < 1, _HOPELESS_ROUGHLY, _HOPELESS) * best
    lowest[mention < SEARCH_PROBABILITY] = np.inf
    hopeful = np.flatnonzero(shares >= lowest[table.group_of]).tolist()
    parents = {iri for row in hopeful for iri in table.entities[row].parents}
    support = _Support(table.context.finder.index.entities(list(parents)))

    probabilities *= mention.repeat(table.counts + 1)
    likely: list[list[tuple[Entity, float]]] = [[] for _ in table.groups]
    for number, mass, entity in table.likely(probabilities, _LIKELY):
        likely[number].append((entity, mass))
        support.add(entity, mass)

    rows_of: dict[int, list[int]] = {}
    for row, number in zip(hopeful, table.group_of[hopeful].tolist(), strict=True):
        rows_of.setdefault(number, []).append(row)
    following, found = _following(table), []
    for number, rows in rows_of.items():
        for entity, mass in likely[number]:
            support.add(entity, -mass)
        after = following[number]
        follower = set() if after is None else {entity.iri for entity, _ in likely[after]}
        found += [support.of(table.entities[row], follower) for row in rows]
        for entity, mass in likely[number]:
            support.add(entity, mass)

    values = np.zeros((len(shares), len(coherence_features.bounds) - 1))
    values[hopeful] = np.log1p(np.reshape(found, (-1, values.shape[1])).clip(0, 6))
    columns = dict(zip(coherence_features.bounds, values.T, strict=False))
    # A mention that is one entity's name is seldom a variant of another's.
    columns["named_elsewhere"] *= 1 - 0.7 * table["upstaged"] * (table["mention_covered"] < 0.999)
    # A town's neighbours say more about it than a disease's siblings do.
    return columns | {"nearby_places": table["place"] * values[:, 1:4].sum(axis=1)}


def _following(table: CandidateFeatures) -> list[int | None]:
    """For each group, the one whose mention comes right after it, as in "Paris, Texas"."""
    before = table.context.passage.words_before
    starting = {before[start]: n for n, g in enumerate(table.groups) for start, _ in g.spans}
    return [
        next((starting[before[stop]] for _, stop in g.spans if before[stop] in starting), None)
        for g in table.groups
    ]
