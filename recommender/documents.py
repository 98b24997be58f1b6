"""The plain records that pass between the wire, storage and the linker.

Offsets count code points, as Python strings do.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Spans = NDArray[np.int32]
"""Shape (n, 2): begin and end, sorted by begin."""

Anchoring = Literal["characters", "singleToken", "tokens", "sentences"]


def no_spans() -> Spans:
    return np.empty((0, 2), np.int32)


class Annotation(NamedTuple):
    begin: int
    end: int
    labels: tuple[str, ...] = ()
    """IRIs or tags. Empty for a span that is drawn but not linked."""


class Rejection(NamedTuple):
    """A suggestion that the annotator turned down. No label means a bare span."""

    begin: int
    end: int
    label: str | None


# Compared by identity, so that what is derived from a document can be cached for its lifetime.
@dataclass(frozen=True, eq=False)
class Document:
    text: str
    annotations: tuple[Annotation, ...] = ()
    tokens: Spans = field(default_factory=no_spans)
    """Empty for plain text, which the linker cuts itself. So too for sentences."""
    sentences: Spans = field(default_factory=no_spans)
    rejections: tuple[Rejection, ...] = ()
    name: str = ""
    queries: Mapping[tuple[int, int], str] = field(default_factory=dict)
    """What was typed into the search box for a begin and end. Only a simulation knows it."""
    span_types: Mapping[tuple[int, int], str] = field(default_factory=dict)
    """The type that an annotation was given, such as PER or persName, by its begin and end."""
    date: str = ""
    """When the text was written, in ISO 8601: a year, a month or a day. Empty if unknown."""
    correspondents: tuple[str, ...] = ()
    """IRIs of the sender, the addressee and their places, where known."""


@dataclass(frozen=True)
class Layer:
    """Which spans the annotation layer accepts."""

    anchoring: Anchoring = "tokens"
    cross_sentence: bool = False
    multi_valued: bool = False


class Candidate(NamedTuple):
    id: str
    """An IRI, or a tag where there is no knowledge base."""
    label: str
    description: str
    score: float
    """The probability that both the span and this link are right."""
    explanation: str
    type: str = ""
    """The entity's type in words, such as "Person"."""
    dates: str = ""
    """The entity's years, such as "1862–1931"."""


class Mention(NamedTuple):
    begin: int
    end: int
    score: float
    """The probability that the span is a mention; 1 if the annotator drew it."""
    candidates: tuple[Candidate, ...]
    """Best first. Empty if the mention is sure but has no entity in the knowledge base."""


class PartialResult(NamedTuple):
    mentions: list[Mention]
    reached: int
    """The offset up to which the text is done: its length, unless time ran out."""
