"""Seeded texts, exports and graphs. The knowledge bases are those of `kb_scale`."""

import random
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, islice

import numpy as np

from benchmarks.alignment_graphs import generate
from benchmarks.kb_scale import Vocabulary, names
from recommender.documents import Annotation, Document
from recommender.inception import client
from recommender.inception.schema import NAMED_ENTITY, Schema
from recommender.inception.xmi import write_xmi
from tests.evaluation.edition import tei
from tests.inception.exports import feature, layer, pack

ENTITIES = 5_000
ABSTRACT_TOKENS = 250
ARTICLE_TOKENS = 1_000


class Annotator(client.Annotator):
    """Writes each document's XMI once, as an edit changes only one."""

    _document = lru_cache(1024)(client.Annotator._document)


class Author:
    """Writes texts that never repeat, so that no reply can come from a cache."""

    def __init__(self, seed: str) -> None:
        self._rng = random.Random(seed)
        self._prose = Vocabulary(20_000, seed=1)
        self._names = list(islice(names(), 2 * ENTITIES))  # a label and an alias in turn
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(len(self._names))))

    def mention(self) -> tuple[str, str]:
        """A name, of which one in five lacks a letter, and its IRI."""
        (number,) = self._rng.choices(range(len(self._names)), cum_weights=self._weights)
        name = self._names[number]
        if self._rng.random() < 0.2:
            cut = self._rng.randrange(1, len(name))
            name = name[:cut] + name[cut + 1 :]
        return name, f"http://example.org/e{number // 2}"

    def annotated(self, length: int) -> Document:
        """About `length` tokens, with a linked name in each sentence."""
        words: list[str] = []
        marks = []
        while len(words) < length:
            first, (name, iri) = len(words), self.mention()
            words += self._prose.phrase(self._rng.randint(2, 14)).capitalize().split()
            begin = len(words)
            words += name.split()
            end = len(words)
            words += [*self._prose.phrase(self._rng.randint(2, 14)).split(), "."]
            marks.append((first, len(words) - 1, begin, end - 1, iri))
        lengths = np.array([len(word) for word in words])
        ends = np.cumsum(lengths + 1) - 1
        tokens = np.column_stack([ends - lengths, ends]).astype(np.int32)
        begins, ends = tokens.T.tolist()
        return Document(
            " ".join(words),
            tuple(Annotation(begins[a], ends[b], (iri,)) for _, _, a, b, iri in marks),
            tokens,
            np.array([(begins[a], ends[b]) for a, b, *_ in marks], np.int32),
        )

    def unread(self, length: int) -> Document:
        return replace(self.annotated(length), annotations=())

    def abstracts(self, count: int) -> list[Document]:
        return [self.annotated(ABSTRACT_TOKENS) for _ in range(count)]

    def export(self, count: int, user: str = "exported") -> bytes:
        schema = Schema(NAMED_ENTITY, "identifier")
        files = {
            f"annotation/{number}.txt/{user}.xmi": write_xmi(document, schema)
            for number, document in enumerate(self.abstracts(count))
        }
        return pack(files, layers=[layer(schema.layer, feature(schema.feature))]).getvalue()


def as_tei(document: Document) -> str:
    """The generated texts hold nothing that XML would escape."""
    text = document.text
    for begin, end, (iri,) in reversed(document.annotations):
        text = f'{text[:begin]}<persName ref="{iri}">{text[begin:end]}</persName>{text[end:]}'
    return tei(f"<p>{text}</p>")


def graphs(nodes: int) -> tuple[list[list[list[str]]], list[list[str]]]:
    """The triples of two nameless graphs, and matches for a tenth of their nodes."""
    (left, right), matches = generate(nodes)
    triples = [
        [[g.nodes[head], g.relations[r], g.nodes[tail]] for head, r, tail in g.triples.tolist()]
        for g in (left, right)
    ]
    return triples, [[left.nodes[a], right.nodes[b]] for a, b in matches[: nodes // 10].tolist()]
