"""Chooses among overlapping spans."""

from collections.abc import Iterable

from recommender.linking.passages import Span


class Selection:
    """Spans are admitted first come, first served. They never cross, and nest only if allowed."""

    def __init__(self, taken: Iterable[Span], nests: bool) -> None:
        self._nests = nests
        self._over: dict[int, list[Span]] = {}
        for span in taken:
            self._take(span)

    def admit(self, span: Span) -> bool:
        start, stop = span
        for word in range(start, stop):
            for other in self._over.get(word, ()):
                nested = (start - other[0]) * (stop - other[1]) <= 0 and other != span
                if not (nested and self._nests):
                    return False
        self._take(span)
        return True

    def _take(self, span: Span) -> None:
        for word in range(*span):
            self._over.setdefault(word, []).append(span)
