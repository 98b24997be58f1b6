"""UIMA counts UTF-16 units and Python counts code points. This is the only conversion."""

import numpy as np

from recommender.documents import Spans


class Offsets:
    def __init__(self, text: str) -> None:
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        self._astral = np.flatnonzero(points > 0xFFFF)
        self._pair_starts = self._astral + np.arange(len(self._astral))
        self.units = len(text) + len(self._astral)

    def to_units(self, spans: Spans) -> Spans:
        return (spans + np.searchsorted(self._astral, spans)).astype(np.int32)

    def to_points(self, spans: Spans) -> Spans:
        """A span that cuts a surrogate pair grows to take the whole character."""
        pairs_before = np.searchsorted(self._pair_starts, spans - (0, 1))
        return (spans - pairs_before).astype(np.int32)
