"""Finds the branches of a knowledge base that a project annotates, if it leaves others alone."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kb.graph import Graph
from kb.vocabulary import PROPERTIES, Role
from kb.wording import counted

FEWEST_FALSE_ALARMS = 10
_LINKS_KEPT = 0.98
_FALSE_ALARMS_SPARED = 0.5
_MOST_BRANCHES = 6
_COSTS_OF_AN_ALARM = (0.5, 2.0, 8.0)


class Scope(NamedTuple):
    classes: list[str]
    links_lost: int
    false_alarms_spared: int


def suggest_scope(
    graphs: Iterable[Graph], links: Mapping[str, int], false_alarms: Mapping[str, int]
) -> Scope | None:
    """A few classes that hold nearly all linked entities and few of those suggested in vain."""
    above = defaultdict(set)
    types: dict[str, tuple[str, ...]] = {}
    for graph in graphs:
        types |= {entity.iri: entity.types for entity in graph.entities}
        for head, relation, tail in graph.triples:
            if relation in PROPERTIES[Role.BROADER]:
                above[head].add(tail)
    linked = Counter({iri: count for iri, count in links.items() if iri in types})
    members: dict[str, set[str]] = defaultdict(set)
    for iri in {*linked, *false_alarms}:
        waiting = [iri, *types.get(iri, ())]
        while waiting:
            if iri not in members[branch := waiting.pop()]:
                members[branch].add(iri)
                waiting += above[branch]
    # A scope of single entities would only repeat the links.
    branches = {c: found for c, found in sorted(members.items()) if len(found & linked.keys()) > 1}
    scopes = (_cover(branches, linked, Counter(false_alarms), cost) for cost in _COSTS_OF_AN_ALARM)
    useful = (
        scope
        for scope in scopes
        if scope.classes
        and scope.links_lost <= (1 - _LINKS_KEPT) * linked.total()
        and scope.false_alarms_spared >= _FALSE_ALARMS_SPARED * sum(false_alarms.values())
        and scope.false_alarms_spared > 2 * scope.links_lost
    )
    return max(useful, key=lambda s: s.false_alarms_spared - s.links_lost, default=None)


def describe_scope(scope: Scope, links: int, false_alarms: int) -> str:
    flags = shlex.join(word for branch in scope.classes for word in ("--scope", branch))
    return (
        f"Of the {counted(false_alarms, 'suggestion')} where nothing is annotated,"
        f" {counted(scope.false_alarms_spared, 'lies', 'lie')} in branches that hold only"
        f" {scope.links_lost:,} of the {links:,} links. To leave those out, add: {flags}"
    )


def _cover(
    branches: Mapping[str, set[str]], links: Counter[str], alarms: Counter[str], cost: float
) -> Scope:
    """Greedily. Of branches that gain the same, the widest leaves most room for new links."""
    left = {*links, *alarms}
    chosen: list[str] = []

    def gain(branch: str) -> tuple[float, int]:
        found = branches[branch]
        return sum(links[iri] - cost * alarms[iri] for iri in found & left), len(found)

    while (
        branches and len(chosen) < _MOST_BRANCHES and gain(best := max(branches, key=gain))[0] > 0
    ):
        chosen.append(best)
        left -= branches[best]
    return Scope(chosen, sum(links[iri] for iri in left), sum(alarms[iri] for iri in left))
