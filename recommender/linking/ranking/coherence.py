"""How well each candidate fits the entities that the rest of the passage probably names."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import log

import numpy as np

from kb.entity import Entity
from recommender.linking.arrays import Floats

COLUMNS = (
    "named_elsewhere",
    "parent_named",
    "child_named",
    "sibling_named",
    "cousin_named",
    "related_named",
    "parent_follows",
)

_LIKELY = 0.03
_MOST_LINKS = 20

Ancestry = Mapping[str, Entity]
"""The candidates' parents, by IRI."""


def grandparents(entity: Entity, ancestry: Ancestry) -> list[str]:
    parents = (ancestry[iri] for iri in entity.parents[:_MOST_LINKS] if iri in ancestry)
    return [iri for parent in parents for iri in parent.parents[:_MOST_LINKS]]


class _Support:
    """The probability mass that falls on each IRI, by the way it gets there."""

    def __init__(self) -> None:
        self.named: dict[str, float] = defaultdict(float)
        self.children: dict[str, float] = defaultdict(float)
        self.descendants: dict[str, float] = defaultdict(float)
        self.referrers: dict[str, float] = defaultdict(float)

    def add(self, entity: Entity, ancestry: Ancestry, probability: float) -> None:
        self.named[entity.iri] += probability
        for iri in entity.parents[:_MOST_LINKS]:
            self.children[iri] += probability
        for iri in (entity.iri, *entity.parents[:_MOST_LINKS], *grandparents(entity, ancestry)):
            self.descendants[iri] += probability
        for iri in entity.related[:_MOST_LINKS]:
            self.referrers[iri] += probability


def coherence(
    candidates: Sequence[Sequence[Entity]],
    probabilities: Sequence[Floats],
    following: Sequence[int | None],
    ancestry: Ancestry,
    entity_count: int,
) -> Floats:
    """A row of COLUMNS for each candidate of each group.

    `following` holds the group whose mention comes right after each, as in "Paris, Texas".
    """
    likely = [
        [
            (entities[row], float(probability[row]))
            for row in np.flatnonzero(probability > _LIKELY).tolist()
        ]
        for entities, probability in zip(candidates, probabilities, strict=True)
    ]
    support = _Support()
    for entity, share in (pair for pairs in likely for pair in pairs):
        support.add(entity, ancestry, share)
    # Sharing a parent says the more, the fewer others do.
    idf = {
        iri: max(0.1, 1 - log(1 + parent.references) / log(2 + entity_count))
        for iri, parent in ancestry.items()
    }
    named, children = support.named.get, support.children.get
    descendants, referrers = support.descendants.get, support.referrers.get
    rows = []
    for entities, own, after in zip(candidates, likely, following, strict=True):
        for entity, share in own:
            support.add(entity, ancestry, -share)
        follower = {} if after is None else {e.iri: share for e, share in likely[after]}
        for entity in entities:
            itself = named(entity.iri, 0.0)
            parent = sibling = cousin = follows = 0.0
            related = referrers(entity.iri, 0.0)
            for iri in entity.related[:_MOST_LINKS]:
                related += named(iri, 0.0)
            if entity.parents:
                for iri in entity.parents[:_MOST_LINKS]:
                    parent += named(iri, 0.0) * idf.get(iri, 0.5) * 2
                    sibling += (children(iri, 0.0) - itself) * idf.get(iri, 0.5) * 2
                    follows += iri in follower
                for iri in grandparents(entity, ancestry):
                    cousin += descendants(iri, 0.0) - itself
            child = children(entity.iri, 0.0)
            rows.append((itself, parent, child, sibling, cousin, related, follows))
        for entity, share in own:
            support.add(entity, ancestry, share)
    return np.log1p(np.array(rows, np.float32).reshape(-1, len(COLUMNS)).clip(0, 6))
