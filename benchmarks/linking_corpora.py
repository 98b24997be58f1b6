"""Reads the linking corpora, and divides them as the published figures do.

A corpus is a folder with kb.ttl.gz and documents.jsonl.gz. Each line of the latter holds `text`,
`split`, `tokens` and `sentences` as [begin, end] pairs, and `mentions` with `begin`, `end`, `iri`
and perhaps `type`. A letter's `meta` may hold `date`, `senders`, `addressees` and `place`.
"""

import gzip
import json
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from recommender.api import Annotation, Document, Linkwright
from recommender.corpora.corpus import Round, cross_validation
from recommender.linking.linker import Linker

NAMES = (
    "depositions-1641",
    "ncbi-disease",
    "lgl-toponyms",
    "bahr-schnitzler",
    "craft-uberon",
    "ehri-czech",
    "jean-paul",
)
MODES = ("cold", "few", "partial", "trained", "loop")
FOLDS = 10
FEW_MENTIONS = 100
LOOP_DOCUMENTS = 60


@dataclass(frozen=True)
class LinkingCorpus:
    folder: Path
    documents: list[Document]
    splits: list[str]

    @classmethod
    def read(cls, folder: Path, metadata: bool = False) -> "LinkingCorpus":
        """Without `metadata`, documents hold no more than INCEpTION's requests do."""
        with gzip.open(folder / "documents.jsonl.gz", "rt", encoding="utf-8") as lines:
            rows = [json.loads(line) for line in lines]
        documents = [_document(number, row, metadata) for number, row in enumerate(rows)]
        return cls(folder, documents, [row["split"] for row in rows])

    def linker(self, data_dir: Path | None, embeddings: str | None = None) -> Linker:
        opened = Linkwright(self.folder / "kb.ttl.gz", embeddings=embeddings, data_dir=data_dir)
        return Linker(opened.knowledge_base(), embeddings=opened.embeddings)

    def split(self, name: str) -> list[Document]:
        return [d for d, split in zip(self.documents, self.splits, strict=True) if split == name]

    def rounds(self, mode: str, split: str) -> list[Round]:
        """A corpus without splits is scored whole, in folds where it must be learnt too."""
        train, test, documents = self.split("train"), self.split(split), self.documents
        if mode == "cold":
            return [Round([], test or documents)]
        if mode == "few":
            first = holding(train or documents, FEW_MENTIONS)
            return [Round(first, test or documents[len(first) :])]
        if mode == "loop":
            return [Round(documents[:n], [d]) for n, d in enumerate(documents[:LOOP_DOCUMENTS])]
        trained = [Round(train, test)] if test else cross_validation(documents, FOLDS)
        if mode == "partial":
            return [Round(list(map(half_annotated, one.train)), one.test) for one in trained]
        return trained


def holding(documents: list[Document], mentions: int) -> list[Document]:
    """The first documents that together hold that many mentions, or else all."""
    totals = accumulate(len(document.annotations) for document in documents)
    return documents[: next((n for n, total in enumerate(totals, 1) if total >= mentions), None)]


def half_annotated(document: Document) -> Document:
    done = [mark for mark in document.annotations if 2 * mark.end <= len(document.text)]
    return replace(document, annotations=tuple(done))


def _document(number: int, row: dict[str, Any], metadata: bool) -> Document:
    mentions = row["mentions"]
    marks = (Annotation(m["begin"], m["end"], (m["iri"],) if m["iri"] else ()) for m in mentions)
    tokens, sentences = (np.array(row[k], np.int32).reshape(-1, 2) for k in ("tokens", "sentences"))
    document = Document(row["text"], tuple(marks), tokens, sentences, name=str(number))
    if not metadata:
        return document
    meta = row.get("meta") or {}
    involved = (*meta.get("senders", ()), *meta.get("addressees", ()), meta.get("place"))
    return replace(
        document,
        span_types={
            (m["begin"], m["end"]): (m.get("type") or "").partition("/")[0] for m in mentions
        },
        date=meta.get("date") or "",
        correspondents=tuple(filter(None, involved)),
    )
