"""Finding the nodes of one side by any of their names, their id or their years."""

import re
import threading
from weakref import WeakKeyDictionary

import numpy as np
from rapidfuzz import fuzz, process

from kb.names import name_key
from kb.relevance import name_scores
from recommender.alignment.graphs import Graph, short_name

_LEAST_LIKENESS = 70
# Only so many of the hits are worth ranking closely.
_RANKED = 200
# Most names need no folding, which is the slow part of building a search.
_PLAIN = re.compile(r"[A-Za-z0-9, ]*")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")


class NodeSearch:
    def __init__(self, graph: Graph) -> None:
        self._positions = graph.positions
        self._keys: list[str] = []
        starts = [0]
        self._texts: list[str] = []
        for node, record in zip(graph.nodes, graph.records, strict=True):
            keys = [_sorted_words(name) for name in record.names or [short_name(node)]]
            years = _YEAR.findall(" ".join([value for _, value in record.fields]))
            self._keys += keys
            starts.append(len(self._keys))
            self._texts.append(" ".join([*keys, *years, node.rpartition("/")[2].lower()]))
        self._starts = np.array(starts)
        self._hashes = np.fromiter(map(hash, self._keys), np.int64)

    def containing(self, text: str) -> list[int]:
        """The nodes that have every word of the text, or the text as their id."""
        if (exact := self._positions.get(text.strip())) is not None and "://" in text:
            return [exact]
        words = name_key(text).split()
        found = list(range(len(self._texts))) if words else []
        for word in words:
            found = [node for node in found if word in self._texts[node]]
        return found if exact is None else sorted({exact, *found})

    def ranked(self, text: str) -> list[int]:
        """Those that contain the text, the closest name first, and then other spellings of it."""
        key, contains = _sorted_words(text), np.zeros(len(self._texts), bool)
        contains[self.containing(text)] = True
        # Unlike `extract`, `cdist` lets other threads run.
        by_name = process.cdist([key], self._keys, scorer=fuzz.ratio)[0] * bool(key)
        likeness = np.maximum.reduceat(by_name, self._starts[:-1]) + 100 * contains
        found = np.flatnonzero(likeness >= _LEAST_LIKENESS)
        found = found[np.argsort(-likeness[found], kind="stable")].tolist()
        exact = self._positions.get(text.strip())

        def fit(node: int) -> tuple[bool, bool, float]:
            names = self._keys[self._starts[node] : self._starts[node + 1]]
            return node == exact, contains[node], name_scores(key, names, unfinished=True).max()

        best = dict.fromkeys(found[:_RANKED] + ([] if exact is None else [exact]))
        return sorted(best, key=fit, reverse=True) + [node for node in found if node not in best]

    def namesakes(self, names: tuple[str, ...]) -> list[int]:
        keys = filter(None, map(_sorted_words, names))
        bearers = np.flatnonzero(np.isin(self._hashes, [hash(key) for key in keys]))
        return np.unique(np.searchsorted(self._starts, bearers, "right") - 1).tolist()


_searches: WeakKeyDictionary[Graph, NodeSearch] = WeakKeyDictionary()
_building = threading.Lock()


def search_of(graph: Graph) -> NodeSearch:
    """Built once for as long as the graph lives."""
    if graph not in _searches:
        with _building:
            _searches[graph] = _searches.get(graph) or NodeSearch(graph)
    return _searches[graph]


def _sorted_words(name: str) -> str:
    """So that "Smith, John" and "John Smith" are one name."""
    key = name.replace(",", " ").lower() if _PLAIN.fullmatch(name) else name_key(name)
    return " ".join(sorted(key.split()))
