"""Writes a linking corpus in the form that benchmarks/linking_corpora.py reads."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.corpora.files import write
from benchmarks.corpora.graph import Graph

TOKEN = re.compile(r"\w+|\S")
# A full stop after one or two letters is taken for an abbreviation's.
AFTER_WORDS = r"(?<=\w{3}[.!?])(?=\s+[A-ZÄÖÜ])"
AFTER_WORDS_AND_FIGURES = r"(?:(?<=\w{3}[.!?])|(?<=[\d%)\]][.!?]))(?=\s+[A-Z])"


class Mention(NamedTuple):
    begin: int
    end: int
    iri: str | None
    type: str | None


class Text(NamedTuple):
    id: str
    text: str
    mentions: list[Mention]
    meta: Mapping[str, Any] = {}


Texts = Iterator[tuple[str, Text]]
"""Each with the name of its split."""


def in_splits(texts: Iterable[Text]) -> Texts:
    """For a corpus with no official split."""
    for number, text in enumerate(texts):
        yield "train" if number % 10 < 6 else "dev" if number % 10 == 6 else "test", text


def convert(
    read: Callable[[Path, Graph], Texts],
    sources: Path,
    output: Path,
    sentence_end: str = AFTER_WORDS_AND_FIGURES,
) -> str:
    """Neither tokens nor sentences look at the mentions."""
    graph = Graph()
    sentence = re.compile(rf"\S.*?(?:{sentence_end}|(?=[^\S\n]*(?:\n|\Z)))")
    rows: list[dict[str, Any]] = [
        {
            "id": name,
            "split": split,
            "text": text,
            "tokens": [found.span() for found in TOKEN.finditer(text)],
            "sentences": [found.span() for found in sentence.finditer(text)],
            "mentions": [m._asdict() for m in sorted(dict.fromkeys(marks), key=lambda m: m[:2])],
            "meta": meta,
        }
        for split, (name, text, marks, meta) in read(sources, graph)
    ]
    write(output / "documents.jsonl.gz", "".join(json.dumps(row) + "\n" for row in rows).encode())
    graph.write(output / "kb.ttl.gz")
    mentions = sum(len(row["mentions"]) for row in rows)
    return f"{len(rows):,} documents, {mentions:,} mentions, {len(graph.nodes):,} entities"
