"""Fits spans to what the annotation layer accepts."""

from bisect import bisect_left, bisect_right

from recommender.documents import Document, Layer, Spans
from recommender.linking.text.passages import Passage, Span, sentence_begins

Offsets = tuple[int, int]


class Anchor:
    def __init__(self, document: Document, layer: Layer) -> None:
        self.layer = layer
        # Searched one offset at a time, which is several times as fast in a view as in an array.
        self._sentence_begins = sentence_begins(document).data
        self._tokens, self._sentences = _views(document.tokens), _views(document.sentences)

    def __call__(self, passage: Passage, span: Span) -> Offsets | None:
        """The span's offsets on the layer, or None if it cannot stand there."""
        begin, end = passage.offsets(*span)
        first, last = (bisect_right(self._sentence_begins, at) for at in (begin, end - 1))
        if first != last and not self.layer.cross_sentence:
            return None
        if self.layer.anchoring == "characters":
            return begin, end
        if self.layer.anchoring == "sentences":
            return _covering(self._sentences, begin, end)[:2] if self._sentences[0] else None
        if not self._tokens[0]:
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


def _views(spans: Spans) -> list[memoryview]:
    return [column.copy().data for column in spans.T]


def _covering(units: list[memoryview], begin: int, end: int) -> tuple[int, int, int]:
    """The begin, end and number of the units that the characters touch."""
    begins, ends = units
    first = min(bisect_right(ends, begin), len(ends) - 1)
    stop = max(bisect_left(begins, end), 1)
    return begins[first], ends[stop - 1], stop - first
