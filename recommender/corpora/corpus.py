"""Annotated documents, and the ways to divide them into what is learnt and what is scored."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kb.wording import counted
from recommender.documents import Document, Layer, Spans
from recommender.errors import InvalidInput
from recommender.linking.text.passages import sentence_begins

_DEAD_POINTERS_NAMED = 20


class DeadPointer(NamedTuple):
    """A link in TEI that leads to no entity. Its span counts as unlinked."""

    begin: int
    end: int
    pointer: str
    line: int


class Origin(NamedTuple):
    """What a TEI file says beyond its document."""

    path: Path
    lines: list[tuple[int, int]]
    """The offset in the text at which each line of the file begins, and its number."""
    dead: list[DeadPointer]
    left_out: list[str]

    def line_at(self, offset: int) -> int:
        return self.lines[bisect_right(self.lines, offset, key=lambda line: line[0]) - 1][1]


@dataclass(frozen=True)
class Corpus:
    documents: Sequence[Document]
    rules: Layer = field(default_factory=Layer)
    layer: str | None = None
    feature: str | None = None
    unfinished: frozenset[Document] = frozenset()
    """Past the last annotation of these, nobody has said what is a mention."""
    origins: Mapping[Document, Origin] = field(default_factory=dict)
    left_out: Sequence[str] = ()
    """Names each file and annotation that was not read, and why."""

    def scorable(self) -> list[Document]:
        """The documents, each unfinished one only as far as the annotator has come."""
        return [
            _annotated_part(document) if document in self.unfinished else document
            for document in self.documents
            if document.annotations or document not in self.unfinished
        ]


def describe_dead_pointers(origins: Iterable[Origin]) -> list[str]:
    notes = [
        f"{origin.path}, line {dead.line}: {dead.pointer!r} leads to nothing in the knowledge base."
        for origin in origins
        for dead in origin.dead
    ]
    if more := len(notes[_DEAD_POINTERS_NAMED:]):
        rest = f"{'does' if more == 1 else 'do'} {counted(more, 'more pointer')}"
        notes[_DEAD_POINTERS_NAMED:] = [f"Nor {rest}. `linkwright audit` lists all."]
    return notes


class Round(NamedTuple):
    train: Sequence[Document]
    test: Sequence[Document]


def cross_validation(documents: Sequence[Document], folds: int) -> list[Round]:
    """The nth text is tested in round n mod `folds`. Copies of a text stay together."""
    if folds < 2:
        raise InvalidInput("Cross-validation needs at least 2 folds.")
    if len({document.text for document in documents}) == 1:
        documents = [part for _, part in cut_into_parts(documents, folds)]
    fold = {text: n % folds for n, text in enumerate(dict.fromkeys(d.text for d in documents))}
    if len(fold) < 2:
        raise InvalidInput("Cross-validation needs two documents, or one with several sentences.")
    return [
        Round(
            [document for document in documents if fold[document.text] != number],
            [document for document in documents if fold[document.text] == number],
        )
        for number in range(min(folds, len(fold)))
    ]


def blank(document: Document) -> Document:
    """As it was before anyone worked on it."""
    return replace(document, annotations=(), rejections=(), queries={}, span_types={})


def unlinked(document: Document) -> Document:
    """With no annotations, but knowing the type that each span will have once it is drawn."""
    return replace(blank(document), span_types=document.span_types)


def gold_links(document: Document) -> dict[tuple[int, int], tuple[str, ...]]:
    """Each annotated span in reading order, with the labels of all annotations stacked on it."""
    links: dict[tuple[int, int], tuple[str, ...]] = {}
    for begin, end, labels in sorted(document.annotations):
        links[begin, end] = tuple(dict.fromkeys(links.get((begin, end), ()) + labels))
    return links


def _annotated_part(document: Document) -> Document:
    return _excerpt(document, 0, max(annotation.end for annotation in document.annotations))


def cut_into_parts(versions: Sequence[Document], count: int) -> list[tuple[int, Document]]:
    """Of about equal length, cut between sentences and not in an annotation; with their offsets."""
    length = len(versions[0].text)
    allowed = np.zeros(length + 1, bool)
    allowed[sentence_begins(versions[0])] = True
    for version in versions:
        for begin, end, _ in version.annotations:
            allowed[begin + 1 : end] = False
    places = np.flatnonzero(allowed[1:length]) + 1
    evenly = np.linspace(0, length, count + 1)[1:-1] if places.size else ()
    cuts = [int(places[abs(places - place).argmin()]) for place in evenly]
    return [
        (begin, _excerpt(version, begin, end))
        for begin, end in pairwise(sorted({0, *cuts, length}))
        for version in versions
    ]


def _excerpt(document: Document, begin: int, end: int) -> Document:
    def clipped(spans: Spans) -> Spans:
        inside = spans[(spans[:, 1] > begin) & (spans[:, 0] < end)]
        return (inside.clip(begin, end) - begin).astype(np.int32)

    annotations, rejections = (
        tuple(
            mark._replace(begin=mark.begin - begin, end=mark.end - begin)
            for mark in marks
            if begin <= mark.begin and mark.end <= end
        )
        for marks in (document.annotations, document.rejections)
    )
    return replace(
        document,
        text=document.text[begin:end],
        annotations=annotations,  # type: ignore[arg-type]
        tokens=clipped(document.tokens),
        sentences=clipped(document.sentences),
        rejections=rejections,  # type: ignore[arg-type]
        name=f"{document.name} (from {begin})" if begin else document.name,
        span_types={(b - begin, e - begin): kind for (b, e), kind in document.span_types.items()},
    )
