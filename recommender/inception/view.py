"""From the annotations of a CAS, in whichever format it came, to a Document."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from recommender.documents import Annotation, Document, Spans
from recommender.errors import InvalidInput
from recommender.inception.offsets import Offsets

Table = NDArray[np.integer]
"""One row per annotation: its id, and its begin and end in UTF-16 units."""


class View:
    def __init__(self, text: str, members: NDArray[np.integer], what: str) -> None:
        self._text = text
        self._members = members
        self._what = what
        self._offsets = Offsets(text)

    def document(
        self,
        annotations: Table,
        values_at: Callable[[int], Iterable[str]],
        type_at: Callable[[int], str],
        tokens: Table,
        sentences: Table,
        name: str,
    ) -> Document:
        """`values_at` gives the feature's values for a row of `annotations`, `type_at` its type."""
        spans, rows = self._place(annotations, "an annotation")
        labelled = tuple(
            Annotation(begin, end, tuple(dict.fromkeys(filter(str.strip, values_at(row)))))
            for (begin, end), row in zip(spans.tolist(), rows.tolist(), strict=True)
        )
        types = zip(labelled, map(type_at, rows.tolist()), strict=True)
        return Document(
            self._text,
            labelled,
            tokens=self._place(tokens, "a token")[0],
            sentences=self._place(sentences, "a sentence")[0],
            name=name,
            span_types={(a.begin, a.end): kind for a, kind in types if kind.strip()},
        )

    def _place(self, table: Table, kind: str) -> tuple[Spans, NDArray[np.intp]]:
        """The sorted spans, and their rows, of the annotations that are in the view and not empty.

        A deleted annotation stays in the CAS for as long as another refers to it.
        """
        rows = np.flatnonzero(np.isin(table[:, 0], self._members) & (table[:, 1] != table[:, 2]))
        rows = rows[np.lexsort((table[rows, 2], table[rows, 1]))]
        spans = table[rows, 1:]
        length = self._offsets.units
        wrong = (spans[:, 0] < 0) | (spans[:, 0] > spans[:, 1]) | (spans[:, 1] > length)
        if wrong.any():
            begin, end = spans[wrong][0]
            raise InvalidInput(
                f"{self._what} has {kind} from {begin} to {end}, "
                f"which is no span of its text of length {length}."
            )
        return self._offsets.to_points(spans.astype(np.int32)), rows
