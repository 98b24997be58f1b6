"""Which unannotated text an annotator has passed over, and which they have not reached.

INCEpTION sends half-finished documents and does not say which they are. The evidence lies in
tell-tale strings: those that get annotated wherever the annotator has been. A stretch of text that
is full of unannotated ones has not been read. A passage that has them even beside its annotations
is being done out of order, so no known name in it has been ruled out.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kb.entity import Entity
from recommender.linking.arrays import Floats, Ints
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.name_hits import UNMISTAKABLE
from recommender.linking.scorer import sigmoid
from recommender.linking.text.passages import Passage, Span
from recommender.linking.text.vocabulary import TITLE

Mask = NDArray[np.bool_]
Branches = Callable[[Entity], tuple[str, ...]]

# The share of tell-tale strings that are left unannotated.
_MISSED_WHEN_READ = 0.15
_MISSED_OUT_OF_ORDER = 0.6

_HEAD, _BETWEEN, _TAIL = range(3)
_USUALLY_READ = np.array([0.7, 0.8, 0.3])
_USUALLY_IN_ORDER = np.array([0.6])
_PRIOR_CASES = 3
_PRIOR_NAMES = 20
_BRANCH_CASES = 15
_RARE = 0.6


@dataclass(frozen=True)
class _Gap:
    passage: int
    start: int
    stop: int
    kind: int


def _annotated_sentences(passage: Passage) -> Mask:
    starts = [start for start, _ in passage.annotated_spans]
    read = np.isin(passage.sentence, passage.sentence[starts])
    if starts:
        read[max(stop for _, stop in passage.annotated_spans) + 2 :] = False
    return read | _covered(passage, passage.annotated_spans)


def _gaps(number: int, read: Mask) -> list[_Gap]:
    edges = np.flatnonzero(np.diff(np.concatenate([[True], read, [True]]))).tolist()
    return [
        _Gap(number, start, stop, _TAIL if stop == len(read) else _BETWEEN if start else _HEAD)
        for start, stop in zip(edges[::2], edges[1::2], strict=True)
    ]


def _covered(passage: Passage, spans: Iterable[Span]) -> Mask:
    covered = np.zeros(len(passage), bool)
    for start, stop in spans:
        covered[start:stop] = True
    return covered


def _plain_names(passage: Passage, lookups: Lookups) -> dict[int, str]:
    """The knowledge base's names that hardly stand here by chance, by their first word."""
    return {
        start: found[0].key
        for (start, stop), found in lookups.named.items()
        if len(found[0].key) >= UNMISTAKABLE
        or (
            passage.case[start] == TITLE
            and not passage.opens_sentence[start]
            and passage.frequency[start] < _RARE
        )
    }


def _telltales(
    passages: Sequence[Passage],
    lookups: Sequence[Lookups],
    read: list[Mask],
    marked: list[Mask],
    branches: Branches,
) -> list[dict[int, str]]:
    """Earlier annotations, and plain names for as long as this project annotates most of those."""
    names = [_plain_names(p, found) for p, found in zip(passages, lookups, strict=True)]
    # Names of a branch that is never annotated are left out on purpose.
    met, taken = Counter[str](), set[str]()
    for found, is_read, is_marked in zip(lookups, read, marked, strict=True):
        for (at, _), matches in found.named.items():
            if is_read[at]:
                met.update(branches(matches[0].entity))
                taken.update(branches(matches[0].entity) if is_marked[at] else ())
    unwanted = {branch for branch, count in met.items() if count >= _BRANCH_CASES} - taken
    for some, found in zip(names, lookups if unwanted else (), strict=False):
        for (at, _), matches in found.named.items():
            if not unwanted.isdisjoint(branches(matches[0].entity)):
                some.pop(at, None)
    fates = [m[at] for some, r, m in zip(names, read, marked, strict=True) for at in some if r[at]]
    known = names if 2 * sum(fates) + _PRIOR_NAMES > len(fates) else [{} for _ in passages]
    balances = []
    for starts, found, is_read, is_marked in zip(known, lookups, read, marked, strict=True):
        starts |= {span[0]: near.key for span, near in found.variants.items() if not near.distance}
        balance: Counter[str] = Counter()
        for at, key in starts.items():
            balance[key] += 1 if is_marked[at] else -3 * int(is_read[at])
        balances.append(balance)
    total: Counter[str] = Counter()
    for balance in balances:
        total.update(balance)
    return [
        {at: key for at, key in starts.items() if total[key] >= own[key]}
        for starts, own in zip(known, balances, strict=True)
    ]


def read_words(
    passages: Sequence[Passage], lookups: Sequence[Lookups], branches: Branches
) -> list[Mask]:
    """For each passage, the words where no annotation means no mention."""
    read = [_annotated_sentences(passage) for passage in passages]
    marked = [_covered(passage, passage.annotated_spans) for passage in passages]
    telltales = _telltales(passages, lookups, read, marked, branches)
    in_order = _in_order(telltales, read, marked)

    gaps = [gap for number, mask in enumerate(read) for gap in _gaps(number, mask)]
    rate = sum(len(set(some.values())) for some in telltales) / sum(map(len, passages))
    expected = rate * np.array([gap.stop - gap.start for gap in gaps])
    missed = np.array(
        [len({k for at, k in telltales[g.passage].items() if g.start <= at < g.stop}) for g in gaps]
    )
    evidence = missed * np.log(_MISSED_WHEN_READ) + (1 - _MISSED_WHEN_READ) * expected
    kinds = np.array([gap.kind for gap in gaps], np.intp)
    for gap, read_too in zip(gaps, _judge(evidence, kinds, _USUALLY_READ), strict=True):
        read[gap.passage][gap.start : gap.stop] = read_too

    for number in np.flatnonzero(~in_order).tolist():
        passage, found = passages[number], lookups[number]
        known = _covered(passage, (*found.named, *found.variants))
        read[number] &= marked[number] | ~known
    return read


def _in_order(telltales: list[dict[int, str]], read: list[Mask], marked: list[Mask]) -> Mask:
    evidence = []
    for starts, is_read, is_marked in zip(telltales, read, marked, strict=True):
        taken = len({key for at, key in starts.items() if is_marked[at]})
        missed = len({key for at, key in starts.items() if is_read[at] and not is_marked[at]})
        evidence.append(
            missed * np.log(_MISSED_WHEN_READ / _MISSED_OUT_OF_ORDER)
            + taken * np.log((1 - _MISSED_WHEN_READ) / (1 - _MISSED_OUT_OF_ORDER))
        )
    return _judge(np.array(evidence), np.zeros(len(evidence), np.intp), _USUALLY_IN_ORDER)


def _judge(evidence: Floats, kinds: Ints, prior: Floats) -> Mask:
    """Weighs each case's own log odds with how often cases of its kind hold in this project."""
    usual, cases = prior, np.bincount(kinds, minlength=len(prior)) + _PRIOR_CASES
    for _ in range(30):
        probability = sigmoid(evidence + np.log(usual / (1 - usual))[kinds])
        usual = (np.bincount(kinds, probability, len(prior)) + _PRIOR_CASES * prior) / cases
    return probability > 0.5


def verdicts(passage: Passage, spans: Sequence[Span], read: Mask) -> NDArray[np.int8]:
    """1 for a mention, 0 for none, -1 where the annotator has not said."""
    rejected = {passage.span_at(r.begin, r.end) for r in passage.rejections}
    said = [
        1 if span in passage.annotated_spans else 0 if read[span[0]] or span in rejected else -1
        for span in spans
    ]
    return np.array(said, np.int8)
