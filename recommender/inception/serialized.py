"""INCEpTION's `.ser` files, which are the only annotations that a default export holds.

Each is UIMA's CASCompleteSerializer: a type system, and a heap of integers in which a feature
structure is its type's code followed by one cell per feature, inherited features first.
"""

from collections import defaultdict
from typing import Any

import cramjam
import numpy as np
from cassis.typesystem import TYPE_NAME_SOFA, TYPE_NAME_STRING_ARRAY

from recommender.documents import Document
from recommender.errors import InvalidInput
from recommender.inception import java_objects, markup
from recommender.inception.cas import INITIAL_VIEW
from recommender.inception.schema import SENTENCE, TOKEN, Schema
from recommender.inception.view import Table, View

_SNAPPY = b"\xff\x06\x00\x00sNaPpY"
_TOP = 1
# Every annotation starts with its type, sofa, begin and end.
_BEGIN, _END = 2, 3


def read_serialized(data: bytes, schema: Schema, what: str, most_bytes: int) -> Document:
    try:
        if data.startswith(_SNAPPY):
            room = np.empty(most_bytes, np.uint8)  # Takes memory only as it is filled.
            data = room[: cramjam.snappy.decompress_into(data, room.data)].tobytes()
        return _Cas(java_objects.load(data)).document(schema, what)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        cramjam.DecompressionError,
    ) as error:
        raise InvalidInput(f"{what} is damaged, too large or no serialised CAS: {error}") from error


class _Cas:
    def __init__(self, stored: dict[str, Any]) -> None:
        types, content = stored["casMgrSer"], stored["casSer"]
        self._heap = content["heapArray"].astype(np.int32)
        self._index = content["fsIndex"]
        self._strings = content["stringTable"]
        self._names = types["typeNames"]
        self._parents = types["typeInheritance"].tolist()
        # Each feature has three cells: the type that declares it, its range, and a flag.
        self._declared = defaultdict(list)
        declarations = types["featDecls"].reshape(-1, 3).tolist()
        for name, (owner, holds, _) in zip(types["featureNames"], declarations, strict=True):
            self._declared[owner].append((name, holds))

    def document(self, schema: Schema, what: str) -> Document:
        text, members = self._initial_view()
        annotations = self._select(schema.layer, members)
        cells = {code: self._cells(code) for code in set(self._heap[annotations[:, 0]].tolist())}

        def values_at(row: int, feature: str | None = schema.feature) -> list[str]:
            address = int(annotations[row, 0])
            # A feature that is newer than the document's last change is not in it yet.
            cell = cells[self._heap[address]].get(feature or "")
            return self._values(address, *cell) if cell else []

        def type_at(row: int) -> str:
            return "".join(values_at(row, schema.type_feature))

        tokens, sentences = self._select(TOKEN, members), self._select(SENTENCE, members)
        view = View(text, members, what)
        return view.document(annotations, values_at, type_at, tokens, sentences, "")

    def _initial_view(self) -> tuple[str, np.ndarray]:
        """The index is the number of views, then counted lists: the sofas, each view's members."""
        sofas = self._index[2 : 2 + self._index[1]]
        cells = self._cells(self._names.index(TYPE_NAME_SOFA))
        for sofa in sofas.tolist():
            if self._values(sofa, *cells["sofaID"]) == [INITIAL_VIEW]:
                start = 3 + len(sofas)  # The initial view is always the first.
                members = self._index[start : start + self._index[start - 1]]
                return self._values(sofa, *cells["sofaString"])[0], members
        raise ValueError(f"its sofa {INITIAL_VIEW} is missing")

    def _select(self, type_name: str, members: np.ndarray) -> Table:
        codes = {self._names.index(type_name)} if type_name in self._names else set()
        for code, parent in enumerate(self._parents):  # Supertypes have lower codes.
            if parent in codes:
                codes.add(code)
        found = members[np.isin(self._heap[members], list(codes))]
        return np.column_stack([found, self._heap[found + _BEGIN], self._heap[found + _END]])

    def _cells(self, code: int) -> dict[str, tuple[int, str]]:
        """For each feature of a type, its distance from the type's code and what it holds."""
        features: list[tuple[str, int]] = []
        while code > _TOP:
            features[:0] = self._declared[code]
            code = min(self._parents[code], code - 1)
        return {name: (n, self._names[holds]) for n, (name, holds) in enumerate(features, 1)}

    def _values(self, address: int, distance: int, holds: str) -> list[str]:
        value = int(self._heap[address + distance])
        codes = [value]
        if holds == TYPE_NAME_STRING_ARRAY and value:  # Its type, its length, its strings.
            codes = self._heap[value + 2 : value + 2 + self._heap[value + 1]].tolist()
        return [markup.legal(self._strings[code] or "") for code in codes]
