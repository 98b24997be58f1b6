"""Which unannotated text an annotator has passed over, and which they have not reached.

INCEpTION sends half-finished documents and does not say which they are. A sentence with an
annotation has been read. Any other stretch has been read unless it is full of strings that get
annotated wherever the annotator has been.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recommender.linking.lookups import Lookups
from recommender.linking.passages import Passage, Span
from recommender.linking.scorer import sigmoid

Mask = NDArray[np.bool_]

_MISSED_WHEN_READ = 0.15
"""The share of tell-tale strings that are left unannotated in text that has been read."""
_HEAD, _BETWEEN, _TAIL = range(3)
_PRIOR_READ = np.array([0.7, 0.8, 0.3])
_PRIOR_GAPS = 3


@dataclass(frozen=True)
class _Gap:
    passage: int
    start: int
    stop: int
    kind: int


def _surely_read(passage: Passage) -> Mask:
    starts = [start for start, _ in passage.annotated_spans]
    read = np.isin(passage.sentence, passage.sentence[starts])
    if starts:
        read[max(stop for _, stop in passage.annotated_spans) + 2 :] = False
    for start, stop in passage.annotated_spans:
        read[start:stop] = True
    return read


def _gaps(number: int, read: Mask) -> list[_Gap]:
    edges = np.flatnonzero(np.diff(np.concatenate([[True], read, [True]]))).tolist()
    return [
        _Gap(number, start, stop, _TAIL if stop == len(read) else _BETWEEN if start else _HEAD)
        for start, stop in zip(edges[::2], edges[1::2], strict=True)
    ]


def _inside_annotations(passage: Passage) -> Mask:
    inside = np.zeros(len(passage), bool)
    for start, stop in passage.annotated_spans:
        inside[start:stop] = True
    return inside


def read_words(passages: Sequence[Passage], lookups: Sequence[Lookups]) -> list[Mask]:
    """For each passage, the words where no annotation means no mention."""
    masks = [_surely_read(passage) for passage in passages]
    insides = [_inside_annotations(passage) for passage in passages]
    known: list[dict[Span, str]] = [
        {span: found.key for span, found in some.learnt.items() if not found.distance}
        for some in lookups
    ]
    balance: Counter[str] = Counter()
    for spans, read, inside in zip(known, masks, insides, strict=True):
        for (start, _), key in spans.items():
            balance[key] += 1 if inside[start] else -3 * int(read[start])
    telltales = [{s[0]: key for s, key in spans.items() if balance[key] > 0} for spans in known]

    gaps = [gap for number, read in enumerate(masks) for gap in _gaps(number, read)]
    if not gaps:
        return masks
    rate = sum(len(set(some.values())) for some in telltales) / sum(map(len, passages))
    expected = rate * np.array([gap.stop - gap.start for gap in gaps])
    missed = np.array(
        [len({k for at, k in telltales[g.passage].items() if g.start <= at < g.stop}) for g in gaps]
    )
    evidence = missed * np.log(_MISSED_WHEN_READ) + (1 - _MISSED_WHEN_READ) * expected
    for gap, read_too in zip(gaps, _judge(evidence, gaps), strict=True):
        masks[gap.passage][gap.start : gap.stop] = read_too
    return masks


def _judge(evidence: NDArray[np.float64], gaps: Sequence[_Gap]) -> Mask:
    """Weighs each gap's own evidence with how often gaps of its kind are read in this project."""
    kinds = np.array([gap.kind for gap in gaps])
    usual = _PRIOR_READ
    for _ in range(30):
        chance = sigmoid(evidence + np.log(usual / (1 - usual))[kinds])
        read = np.bincount(kinds, chance, 3) + _PRIOR_GAPS * _PRIOR_READ
        usual = read / (np.bincount(kinds, minlength=3) + _PRIOR_GAPS)
    return chance > 0.5
