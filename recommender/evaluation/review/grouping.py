"""Puts the mentions of one unknown name together, whatever their spelling and inflection."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kb.names.inflection import SHORTEST_STEM, inflects, spelling
from recommender.documents import Document

_MOST_COMPARED = 200


class Sighting(NamedTuple):
    document: Document
    span: tuple[int, int]
    probability: float
    """That it is a mention of something that the knowledge base lacks."""
    words: tuple[str, ...]
    """Folded, and without titles and particles."""
    kind: str = ""
    pointer: str = ""
    """A dead link that it has."""

    @property
    def text(self) -> str:
        return " ".join(self.document.text[slice(*self.span)].split())


@dataclass(eq=False)
class _Group:
    words: tuple[str, ...]
    kind: str
    sightings: list[Sighting] = field(default_factory=list)
    documents: set[Document] = field(default_factory=set)


def group_sightings(sightings: Iterable[Sighting]) -> list[list[Sighting]]:
    """A dead pointer makes a group. A shorter name joins a fuller one if only one can be meant.

    A given name alone joins only within the documents that have the fuller name.
    """
    alike: dict[object, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        alike[sighting.pointer or (sighting.words, sighting.kind)].append(sighting)
    groups: list[_Group] = []
    by_stem: dict[str, list[_Group]] = defaultdict(list)
    for same in sorted(alike.values(), key=_fullest_first):
        first = fullest(same)
        stems = [spelling(word)[:SHORTEST_STEM] for word in first.words]
        near = min((by_stem[stem] for stem in stems), key=len, default=[])[:_MOST_COMPARED]
        fitting = [] if first.pointer else [group for group in near if _holds(group, first)]
        fitting = [group for group in fitting if len(group.words) == len(first.words)][
            :1
        ] or fitting
        by_surname = [group for group in fitting if _alike(first.words[-1], group.words[-1])]
        own = _Group(first.words, first.kind)
        for sighting in same:
            here = [group for group in fitting if sighting.document in group.documents]
            group = meant[0] if len(meant := here or by_surname) == 1 else own
            group.sightings.append(sighting)
            group.documents.add(sighting.document)
        if own.sightings:
            groups.append(own)
            for stem in set(stems):
                by_stem[stem].append(own)
    return [group.sightings for group in groups]


def fullest(sightings: Sequence[Sighting]) -> Sighting:
    """The one to name a group after: of most words, least inflected, and then the commonest."""
    counts = Counter(sighting.text for sighting in sightings)
    most = max(len(sighting.words) for sighting in sightings)
    names = {sighting.words for sighting in sightings if len(sighting.words) == most}

    def rank(sighting: Sighting) -> tuple[bool, bool, int, int]:
        words = sighting.words
        extends = any(other != words and all(map(str.startswith, words, other)) for other in names)
        return words not in names, extends, -counts[sighting.text], len(sighting.text)

    return min({sighting.text: sighting for sighting in sightings}.values(), key=rank)


def _fullest_first(same: list[Sighting]) -> tuple[bool, int, int, int]:
    words = same[0].words
    return not same[0].pointer, -len(words), sum(map(len, words)), -len(same)


def _holds(group: _Group, sighting: Sighting) -> bool:
    if group.kind and sighting.kind and group.kind != sighting.kind:
        return False
    # Only people are called by a part of their name.
    if len(sighting.words) < len(group.words) and {group.kind, sighting.kind} - {"", "person"}:
        return False
    return all(any(_alike(word, other) for other in group.words) for word in sighting.words)


def _alike(word: str, other: str) -> bool:
    return inflects(word, other) or inflects(other, word)
