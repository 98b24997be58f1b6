"""Chooses among overlapping spans."""

from recommender.linking.text.passages import Passage, Span


class Selection:
    """Spans are admitted first come, first served. They never cross, and nest only if allowed."""

    def __init__(self, passage: Passage, nests: bool) -> None:
        self._passage = passage
        self._nests = nests
        self._over: dict[int, list[Span]] = {}
        for span in passage.annotated_spans:
            self._take(span)

    def admit(self, span: Span, may_nest: bool) -> bool:
        others = {other for word in range(*span) for other in self._over.get(word, ())}
        if not all(may_nest and self._nested(span, other) for other in others):
            return False
        self._take(span)
        return True

    def _nested(self, span: Span, other: Span) -> bool:
        inside = (span[0] - other[0]) * (span[1] - other[1]) <= 0
        return self._nests and inside and self._passage.key(*span) != self._passage.key(*other)

    def _take(self, span: Span) -> None:
        for word in range(*span):
            self._over.setdefault(word, []).append(span)
