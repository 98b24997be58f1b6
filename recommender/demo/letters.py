"""The demo's texts, as the documents that INCEpTION would send."""

import re
from pathlib import Path

import numpy as np

from recommender.documents import Annotation, Document, Spans

FOLDER = Path(__file__).parent
LETTERS = "http://example.org/letters/"


def read_letters() -> list[Document]:
    _header, *letters = (FOLDER / "letters.txt").read_text("utf-8").strip().split("\n\n")
    return [marked(letter.replace("|", f"|{LETTERS}")) for letter in letters]


def marked(source: str) -> Document:
    """`[text]` is a drawn span, `[text|iri]` a linked one; more `|iri` make it multi-valued."""
    text, annotations = "", []
    for number, piece in enumerate(re.split(r"\[([^\[\]]+)\]", source)):
        if number % 2:
            piece, *labels = piece.split("|")
            annotations.append(Annotation(len(text), len(text) + len(piece), tuple(labels)))
        text += piece
    tokens = _spans(r"\w+|[^\w\s]", text)
    sentences = _spans(r"(?s)\S.*?(?:(?<=[.!?])(?<!\b(?:Mr|Dr|St)\.)(?=\s)|(?=\s*\Z))", text)
    return Document(text, tuple(annotations), tokens, sentences)


def _spans(pattern: str, text: str) -> Spans:
    return np.array([match.span() for match in re.finditer(pattern, text)], np.int32).reshape(-1, 2)
