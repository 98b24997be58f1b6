"""The cheap stats: which strings were annotated, and with what. Rebuilt on every train."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from weakref import WeakKeyDictionary

from kb.names import name_key
from recommender.documents import Annotation, Document, Rejection
from recommender.linking.text.automaton import NameFinder

Label = str | None
"""None stands for a span that was left without a label."""


@dataclass
class DocumentCounts:
    """The annotations and rejections of one stretch of text, by key."""

    links: list[tuple[str, Label]] = field(default_factory=list)
    rejections: list[tuple[str, Label]] = field(default_factory=list)
    surfaces: dict[str, str] = field(default_factory=dict)
    further: list[str] = field(default_factory=list)
    """A key for each label that an annotation has beyond its first."""
    nested: int = 0

    @cached_property
    def _labels(self) -> dict[str, dict[Label, int]]:
        return _by_key(Counter(self.links))

    def labels(self, key: str) -> dict[Label, int]:
        return self._labels.get(key, {})

    @classmethod
    def of(
        cls, text: str, annotations: Sequence[Annotation], rejections: Sequence[Rejection]
    ) -> "DocumentCounts":
        tally = cls()
        for begin, end, labels in annotations:
            if key := name_key(text[begin:end]):
                tally.links.extend((key, label) for label in labels or (None,))
                tally.further += [key] * (len(labels) - 1)
                tally.surfaces[key] = text[begin:end]
        spans = sorted({(begin, -end) for begin, end, _ in annotations})
        tally.nested = sum(inner[1] >= outer[1] for outer, inner in pairwise(spans))
        tally.rejections = [(name_key(text[begin:end]), label) for begin, end, label in rejections]
        return tally


_tallies: WeakKeyDictionary[Document, DocumentCounts] = WeakKeyDictionary()


def counts_of(document: Document) -> DocumentCounts:
    if document not in _tallies:
        _tallies[document] = DocumentCounts.of(
            document.text, document.annotations, document.rejections
        )
    return _tallies[document]


# Most edits bring no new string.
_finder = lru_cache(maxsize=8)(NameFinder)


class _Counts:
    def __init__(self, tallies: Sequence[DocumentCounts]) -> None:
        self.tallies = tallies
        self.nested = sum(tally.nested for tally in tallies)
        links: Counter[tuple[str, Label]] = Counter()
        rejections: Counter[tuple[str, Label]] = Counter()
        self.surfaces: dict[str, str] = {}
        self.further = Counter(key for tally in tallies for key in tally.further)
        for tally in tallies:
            links.update(tally.links)
            rejections.update(tally.rejections)
            self.surfaces.update(tally.surfaces)
        self.links, self.rejections = _by_key(links), _by_key(rejections)
        self.finders: dict[int | None, NameFinder] = {}
        self.labels: Counter[Label] = Counter()
        for (_, label), count in links.items():
            self.labels[label] += count

    @cached_property
    def keys(self) -> list[str]:
        return list(self.links)

    @cached_property
    def word_uses(self) -> Counter[str]:
        return Counter(" ".join(self.links).split(" "))

    @cached_property
    def sorted_keys(self) -> list[str]:
        return list(map(sorted_words, self.links))


@lru_cache(maxsize=1 << 16)
def sorted_words(key: str) -> str:
    return " ".join(sorted(key.split(" ")))


def _by_key(pairs: Counter[tuple[str, Label]]) -> dict[str, dict[Label, int]]:
    grouped: dict[str, dict[Label, int]] = {}
    for (key, label), count in pairs.items():
        grouped.setdefault(key, {})[label] = count
    return grouped


def _less(counts: dict[Label, int], held_out: dict[Label, int] | None) -> dict[Label, int]:
    if not held_out:
        return counts
    left = ((label, count - held_out.get(label, 0)) for label, count in counts.items())
    return {label: count for label, count in left if count > 0}


class AnnotationStats:
    def __init__(self, documents: Iterable[Document] = ()) -> None:
        self._all = _Counts(list(map(counts_of, documents)))
        self._held_out = _Counts(())

    def without(self, tally: DocumentCounts) -> "AnnotationStats":
        """This stats as if those annotations had not been made, to train on them honestly."""
        stats = copy(self)
        stats._held_out = _Counts([tally])
        return stats

    def including(self, tally: DocumentCounts) -> "AnnotationStats":
        """This stats, made to hold those annotations if no train has brought them."""
        if all(label in self.links(key) for key, label in tally.links if label):
            return self
        stats = copy(self)
        stats._all = _Counts([*self._all.tallies, tally])
        return stats

    @property
    def nests(self) -> bool:
        """Whether this annotator puts mentions inside mentions, other than by a rare slip."""
        return self._all.nested * 200 > self._all.labels.total()

    def finder(self, distance: int | None = None) -> NameFinder:
        """It finds held-out keys too, for which `links` is empty."""
        if distance not in self._all.finders:
            self._all.finders[distance] = _finder(frozenset(self._all.links), distance)
        return self._all.finders[distance]

    @property
    def keys(self) -> list[str]:
        return self._all.keys

    @property
    def sorted_keys(self) -> list[str]:
        """Each of `keys` with its words in alphabetical order."""
        return self._all.sorted_keys

    @property
    def word_uses(self) -> Counter[str]:
        """How often each word occurs in `keys`."""
        return self._all.word_uses

    def links(self, key: str) -> dict[Label, int]:
        return _less(self._all.links.get(key, {}), self._held_out.links.get(key))

    def links_to(self, label: str) -> list[tuple[str, Label]]:
        counts = ((key, labels.get(label, 0)) for key, labels in self._all.links.items())
        return [(key, label) for key, count in counts for _ in range(count)]

    def labels_per_span(self, key: str) -> float:
        """Above 1 where a multi-valued feature's values go together, so do not compete."""
        total = sum(self._all.links.get(key, {}).values())
        return total / (total - self._all.further[key]) if total else 1.0

    def rejections(self, key: str) -> dict[Label, int]:
        return _less(self._all.rejections.get(key, {}), self._held_out.rejections.get(key))

    def uses(self, label: Label) -> int:
        return max(self._all.labels.get(label, 0) - self._held_out.labels.get(label, 0), 0)

    def labels(self) -> list[str]:
        return [label for label in self._all.labels if label is not None and self.uses(label)]

    def surface(self, key: str) -> str:
        """How the key was last spelt."""
        return self._all.surfaces[key]
