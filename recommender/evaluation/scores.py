"""Counts a linker's suggestions against what people annotated.

Spans must match exactly. Of a span's several labels, any one is right. Tied candidates keep the
order in which the annotator would see them, and the right entity is never added to them.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recommender.corpora.corpus import gold_links
from recommender.documents import Candidate, Document, Mention
from recommender.linking.method import BEST_ONLY

SURE = BEST_ONLY.min_score
_BINS = 10
_RESAMPLES = 1_000
_FEWEST_TO_RESAMPLE = 10
"""With fewer documents the interval comes out too narrow, so none is given."""


@dataclass(frozen=True)
class Figures:
    """A share is None where there is nothing to divide by."""

    span_precision: float | None
    span_recall: float | None
    span_f1: float | None
    link_precision: float | None
    link_recall: float | None
    link_f1: float | None
    link_f1_interval: tuple[float, float] | None
    """95% of the values when the documents are drawn again with replacement."""
    accuracy_at_1: float | None
    accuracy_at_5: float | None
    candidate_recall: float | None
    sure_precision: float | None
    sure_recall: float | None
    calibration_error: float | None


@dataclass(frozen=True)
class Bin:
    """The first links whose scores are at least `lowest`, and below the next bin's."""

    lowest: float
    links: int
    mean_score: float
    precision: float


@dataclass(frozen=True)
class Error:
    kind: str
    text: str
    suggested: str | None
    """A label, or for a wrong span its text."""
    expected: str | None
    count: int
    document: str
    """Where it first occurs, at `begin`."""
    begin: int


class _Fault(NamedTuple):
    kind: str
    text: str
    suggested: str | None = None
    expected: str | None = None


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def place_of(labels: Sequence[str], candidates: Sequence[Candidate]) -> float:
    """The rank, from 1, of the first right candidate. Infinite if there is none."""
    return next((n for n, c in enumerate(candidates, 1) if c.id in labels), float("inf"))


class Scorecard:
    def __init__(self) -> None:
        self._documents: list[Counter[str]] = []
        self._links: list[tuple[float, bool]] = []
        self._faults: Counter[_Fault] = Counter()
        self._first_seen: dict[_Fault, tuple[str, int]] = {}

    def add(
        self,
        document: Document,
        found: Sequence[Mention],
        ranked: Mapping[tuple[int, int], Sequence[Candidate]],
    ) -> None:
        """`found` is for the blank document, and `ranked` for its spans, drawn but not linked."""
        gold = gold_links(document)
        places = [place_of(labels, ranked[span]) for span, labels in gold.items() if labels]
        links = [
            (m.candidates[0].score, m.candidates[0].id in gold.get((m.begin, m.end), ()))
            for m in found
            if m.candidates
        ]
        self._links += links
        self._documents.append(
            Counter(
                spans=len(gold),
                spans_found=len(found),
                spans_right=sum((mention.begin, mention.end) in gold for mention in found),
                links=len(places),
                links_found=len(links),
                links_right=sum(right for _, right in links),
                first=sum(place == 1 for place in places),
                in_five=sum(place <= 5 for place in places),
                offered=sum(place < float("inf") for place in places),
            )
        )
        self._note_faults(document, found)

    def figures(self) -> Figures:
        n: Counter[str] = sum(self._documents, Counter())
        sure = [right for score, right in self._links if score >= SURE]
        gaps = sum(one.links * abs(one.mean_score - one.precision) for one in self.calibration())
        return Figures(
            span_precision=share(n["spans_right"], n["spans_found"]),
            span_recall=share(n["spans_right"], n["spans"]),
            span_f1=share(2 * n["spans_right"], n["spans_found"] + n["spans"]),
            link_precision=share(n["links_right"], n["links_found"]),
            link_recall=share(n["links_right"], n["links"]),
            link_f1=share(2 * n["links_right"], n["links_found"] + n["links"]),
            link_f1_interval=self._link_f1_interval(),
            accuracy_at_1=share(n["first"], n["links"]),
            accuracy_at_5=share(n["in_five"], n["links"]),
            candidate_recall=share(n["offered"], n["links"]),
            sure_precision=share(sum(sure), len(sure)),
            sure_recall=share(sum(sure), n["links"]),
            calibration_error=share(gaps, len(self._links)),
        )

    def calibration(self) -> list[Bin]:
        scores, right = np.array(self._links, float).reshape(-1, 2).T
        bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
        return [
            Bin(n / _BINS, int(held.sum()), float(scores[held].mean()), float(right[held].mean()))
            for n in range(_BINS)
            if (held := bins == n).any()
        ]

    def error_counts(self) -> dict[str, int]:
        kinds: Counter[str] = Counter()
        for fault, count in self._faults.items():
            kinds[fault.kind] += count
        return dict(kinds.most_common())

    def false_alarms(self) -> dict[str, int]:
        """How often each entity was suggested where nothing is annotated."""
        alarms: Counter[str] = Counter()
        for fault, count in self._faults.items():
            if fault.kind == "not annotated" and fault.suggested:
                alarms[fault.suggested] += count
        return dict(alarms.most_common())

    def commonest_errors(self, limit: int) -> list[Error]:
        return [
            Error(*fault, count, *self._first_seen[fault])
            for fault, count in self._faults.most_common(limit)
        ]

    def _link_f1_interval(self) -> tuple[float, float] | None:
        counts = np.array(
            [(2 * n["links_right"], n["links_found"] + n["links"]) for n in self._documents]
        )
        if len(counts) < _FEWEST_TO_RESAMPLE:
            return None
        random = np.random.default_rng(0)
        sums = [random.choice(counts, len(counts)).sum(axis=0) for _ in range(_RESAMPLES)]
        low, high = np.quantile([right / max(both, 1) for right, both in sums], (0.025, 0.975))
        return float(low), float(high)

    def _note_faults(self, document: Document, found: Sequence[Mention]) -> None:
        gold, text = gold_links(document), document.text
        tops = {(m.begin, m.end): m.candidates[0].id if m.candidates else None for m in found}
        strays = [span for span in tops if span not in gold]
        stray_over = {place: span for span in strays for place in range(*span)}
        near_misses = set()
        faults = []
        for (begin, end), labels in gold.items():
            surface, expected = text[begin:end], next(iter(labels), None)
            if (begin, end) in tops:
                if (top := tops[begin, end]) not in (labels or (None,)):
                    kind = "no link" if not top else "wrong link" if labels else "needless link"
                    faults.append((begin, _Fault(kind, surface, top, expected)))
            elif stray := next(filter(None, map(stray_over.get, range(begin, end))), None):
                near_misses.add(stray)
                faults.append((begin, _Fault("wrong span", surface, text[slice(*stray)])))
            else:
                faults.append((begin, _Fault("missed", surface, None, expected)))
        faults += [
            (span[0], _Fault("not annotated", text[slice(*span)], tops[span]))
            for span in strays
            if span not in near_misses
        ]
        for begin, fault in faults:
            self._faults[fault] += 1
            self._first_seen.setdefault(fault, (document.name, int(begin)))
