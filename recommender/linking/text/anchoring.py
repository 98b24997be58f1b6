"""Fits spans to what the annotation layer accepts."""

import numpy as np

from recommender.documents import Document, Layer, Spans
from recommender.linking.text.passages import Passage, Span, sentence_begins

Offsets = tuple[int, int]


class Anchor:
    def __init__(self, document: Document, layer: Layer) -> None:
        self.layer = layer
        self._sentence_begins = sentence_begins(document)
        self._tokens = document.tokens.T.copy()
        self._sentences = document.sentences.T.copy()

    def __call__(self, passage: Passage, span: Span) -> Offsets | None:
        """The span's offsets on the layer, or None if it cannot stand there."""
        begin, end = passage.offsets(*span)
        first, last = self._sentence_begins.searchsorted((begin, end - 1), "right")
        if first != last and not self.layer.cross_sentence:
            return None
        if self.layer.anchoring == "characters":
            return begin, end
        if self.layer.anchoring == "sentences":
            return _covering(self._sentences, begin, end)[:2] if self._sentences.size else None
        if not self._tokens.size:
            return (begin, end) if self._fits(span[1] - span[0]) else None
        wide_begin, wide_end, count = _covering(self._tokens, begin, end)
        if not self._fits(count) or wide_begin > begin or wide_end < end:
            return None
        # A token such as "Dublin's" can only be annotated whole.
        start, stop = span
        clean_cuts = (wide_begin == begin or not passage.is_word[start - 1 : start].any()) and (
            wide_end == end or not passage.is_word[stop : stop + 1].any()
        )
        mostly_name = 2 * (end - begin) >= wide_end - wide_begin
        return (wide_begin, wide_end) if clean_cuts and mostly_name else None

    def _fits(self, tokens: int) -> bool:
        return tokens == 1 if self.layer.anchoring == "singleToken" else tokens >= 1


def _covering(units: Spans, begin: int, end: int) -> tuple[int, int, int]:
    """The begin, end and number of the units that the characters touch."""
    begins, ends = units
    first = min(int(ends.searchsorted(np.int32(begin), "right")), len(ends) - 1)
    stop = max(int(begins.searchsorted(np.int32(end))), 1)
    return int(begins[first]), int(ends[stop - 1]), stop - first
