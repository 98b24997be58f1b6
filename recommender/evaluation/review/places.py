"""Where a mention stands, in the terms in which an editor looks for it."""

import re
from dataclasses import dataclass

from recommender.corpora.corpus import Corpus
from recommender.documents import Document

_CONTEXT_CHARACTERS = 90


@dataclass(frozen=True)
class Place:
    document: str
    line: int
    """Of a TEI file, or else of the document's text."""
    begin: int
    end: int
    before: str
    text: str
    after: str

    @classmethod
    def of(cls, corpus: Corpus, document: Document, begin: int, end: int) -> "Place":
        text, origin = document.text, corpus.origins.get(document)
        line = origin.line_at(begin) if origin else text.count("\n", 0, begin) + 1
        start, stop = max(begin - _CONTEXT_CHARACTERS, 0), end + _CONTEXT_CHARACTERS
        before, after = text[start:begin], text[end:stop]
        if start:
            before = "…" + before[before.find(" ") + 1 :]
        if stop < len(text):
            after = (after.rpartition(" ")[0] or after) + "…"
        shown = (re.sub(r"[\r\n]+", " ", part) for part in (before, text[begin:end], after))
        return cls(document.name, line, int(begin), int(end), *shown)
