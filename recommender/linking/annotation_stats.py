"""Which strings were annotated, and with what. Cheap enough to be rebuilt on every train."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from math import log1p
from weakref import WeakKeyDictionary

from kb.names import name_key
from recommender.documents import Annotation, Document, Rejection
from recommender.linking.text.automaton import NameFinder
from recommender.linking.text.inflected_names import InflectedNameFinder

Label = str | None
"""None stands for a span that was left without a label."""

_QUOTED = 60
_MATURE = 3_000


@dataclass
class DocumentCounts:
    """The annotations and rejections of one stretch of text, by key."""

    links: list[tuple[str, Label]] = field(default_factory=list)
    rejections: list[tuple[str, Label]] = field(default_factory=list)
    surfaces: dict[str, str] = field(default_factory=dict)
    further: list[str] = field(default_factory=list)
    """A key for each label that an annotation has beyond its first."""
    typed: list[tuple[str, Label]] = field(default_factory=list)
    """A span's type with its label."""
    nested: list[str] = field(default_factory=list)
    """The key of each annotation that lies inside another."""

    @cached_property
    def _labels(self) -> dict[str, dict[Label, int]]:
        return _by_key(Counter(self.links))

    def labels(self, key: str) -> dict[Label, int]:
        return self._labels.get(key, {})

    @classmethod
    def of(
        cls, document: Document, annotations: Sequence[Annotation], rejections: Sequence[Rejection]
    ) -> "DocumentCounts":
        counts, text = cls(), document.text
        for begin, end, labels in annotations:
            if key := name_key(text[begin:end]):
                counts.links.extend((key, label) for label in labels or (None,))
                counts.further += [key] * (len(labels) - 1)
                counts.surfaces[key] = text[begin:end]
            if span_type := document.span_types.get((begin, end)):
                counts.typed.extend((span_type, label) for label in labels)
        spans = sorted({(begin, -end) for begin, end, _ in annotations})
        counts.nested = [
            name_key(text[inner[0] : -inner[1]])
            for outer, inner in pairwise(spans)
            if inner[1] >= outer[1]
        ]
        counts.rejections = [(name_key(text[begin:end]), label) for begin, end, label in rejections]
        return counts

    def relabelled(self, new: Mapping[str, str]) -> "DocumentCounts":
        links, typed = (
            [(key, label and new.get(label, label)) for key, label in pairs]
            for pairs in (self.links, self.typed)
        )
        return replace(self, links=links, typed=typed)


_counted: WeakKeyDictionary[Document, DocumentCounts] = WeakKeyDictionary()


def counts_of(document: Document) -> DocumentCounts:
    if document not in _counted:
        _counted[document] = DocumentCounts.of(document, document.annotations, document.rejections)
    return _counted[document]


def quoted(text: str) -> str:
    line = " ".join(text.split())
    return f"'{line}'" if len(line) <= _QUOTED else f"'{line[: _QUOTED - 1]}…'"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


# Most edits bring no new string.
_finder = lru_cache(maxsize=8)(NameFinder)
_inflected_finder = lru_cache(maxsize=8)(InflectedNameFinder)


class _Counts:
    def __init__(self, parts: Sequence[DocumentCounts]) -> None:
        self.parts = parts
        self.nested = Counter(key for part in parts for key in part.nested)
        links: Counter[tuple[str, Label]] = Counter()
        rejections: Counter[tuple[str, Label]] = Counter()
        self.surfaces: dict[str, str] = {}
        self.further = Counter(key for part in parts for key in part.further)
        for part in parts:
            links.update(part.links)
            rejections.update(part.rejections)
            self.surfaces.update(part.surfaces)
        self.links, self.rejections = _by_key(links), _by_key(rejections)
        self.labels: Counter[Label] = Counter()
        for (_, label), count in links.items():
            self.labels[label] += count

    @cached_property
    def keys(self) -> list[str]:
        return list(self.links)

    @cached_property
    def key_set(self) -> frozenset[str]:
        return frozenset(self.links)

    @cached_property
    def total(self) -> int:
        return self.labels.total()

    @cached_property
    def typed(self) -> dict[str, dict[Label, int]]:
        return _by_key(Counter(pair for part in self.parts for pair in part.typed))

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

    def without(self, part: DocumentCounts) -> "AnnotationStats":
        """As if those annotations had not been made, to train on them honestly."""
        stats = copy(self)
        stats._held_out = _Counts([part])
        return stats

    def including(self, part: DocumentCounts) -> "AnnotationStats":
        """With those of the links that no train has brought yet."""
        new: list[tuple[str, Label]] = [
            (key, label) for key, label in part.links if label and label not in self._known(key)
        ]
        if not new:
            return self
        surfaces = {key: part.surfaces[key] for key, _ in new}
        return self._of([*self._all.parts, DocumentCounts(new, surfaces=surfaces)])

    def relabelled(self, new: Mapping[str, str]) -> "AnnotationStats":
        return self._of([part.relabelled(new) for part in self._all.parts]) if new else self

    def _of(self, parts: list[DocumentCounts]) -> "AnnotationStats":
        stats = copy(self)
        stats._all = _Counts(parts)
        return stats

    def _known(self, key: str) -> Mapping[Label, int]:
        return self._all.links.get(key, {})

    @property
    def nests(self) -> bool:
        """Whether this annotator puts mentions inside mentions, other than by a rare slip."""
        return self._all.nested.total() * 200 > self._all.total

    def was_nested(self, key: str) -> bool:
        return key in self._all.nested

    @property
    def maturity(self) -> float:
        """From 0 with no annotations to 1 with thousands, rising slowly at first."""
        return min(log1p(self._all.total / 50) / log1p(_MATURE / 50), 1.0)

    @property
    def has_rejections(self) -> bool:
        return bool(self._all.rejections)

    def finder(self, distance: int | None = None) -> NameFinder:
        """It finds held-out keys too, for which `links` is empty. So does the next."""
        return _finder(self._all.key_set, distance)

    @property
    def inflected_finder(self) -> InflectedNameFinder:
        return _inflected_finder(self._all.key_set)

    def typed(self, span_type: str) -> dict[Label, int]:
        """The labels that spans of this type were given."""
        return _less(self._all.typed.get(span_type, {}), self._held_out.typed.get(span_type))

    def used_before(self, verb: str, label: str, key: str) -> str:
        return f"{verb} {times(self.links(key)[label])} before as {quoted(self.surface(key))}"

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
        links, held_out = self._all.links.get(key, {}), self._held_out.links
        return _less(links, held_out[key]) if key in held_out else links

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
