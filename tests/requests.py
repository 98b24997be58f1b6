"""Requests as INCEpTION sends them, from text with the annotations marked in it.

alice = Annotator("alice")
body = alice.train_body([marked("[Ada|http://example.org/ada] met [Babbage].")])
alice.suggestions(response.data)
"""

import re

import numpy as np

from recommender.documents import Annotation, Document
from recommender.inception.client import Annotator, Suggestion

__all__ = ["Annotator", "Suggestion", "marked"]


def marked(source):
    """`[text]` is a drawn span, `[text|iri]` a linked one; more `|iri` make it multi-valued."""
    text, annotations = "", []
    for number, piece in enumerate(re.split(r"\[([^\[\]]+)\]", source)):
        if number % 2:
            piece, *labels = piece.split("|")
            annotations.append(Annotation(len(text), len(text) + len(piece), tuple(labels)))
        text += piece
    tokens = _spans(r"\w+|[^\w\s]", text)
    sentences = _spans(r"(?s)\S.*?(?:(?<=[.!?])(?=\s)|(?=\s*\Z))", text)
    return Document(text, tuple(annotations), tokens, sentences)


def _spans(pattern, text):
    return np.array([match.span() for match in re.finditer(pattern, text)], np.int32).reshape(-1, 2)
