"""Rounds of propagation: shortlist pairs, weigh them, let them compete, believe the winners."""

import math
from collections.abc import Callable

import numpy as np

from recommender.alignment.graphs import Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.alignment.pairs import distinct_pairs, listed_pairs, pair_keys
from recommender.alignment.propagation import kernels
from recommender.alignment.propagation.evidence import SKETCH_SIZE, Evidence
from recommender.alignment.propagation.hints import UNRELATED, Hints
from recommender.alignment.propagation.links import MAX_RELATIONS, Structure
from recommender.alignment.propagation.scorer import Scorer, default_scorer

MIN_ROUNDS, MAX_ROUNDS = 3, 30
# Rounds end when the believed matches grow by less than this share.
SETTLED = 0.04
SHORTLIST, FINAL_SHORTLIST = 6, 16
LEAST_BELIEF = 0.03
# A node this sure of its partner seeks no other until the last round.
SURE = 0.9
# How much less a node that is sure of its partner is shortlisted for others.
TAKEN = 0.8
# An "exclusive" answer is sometimes wrong, and such a node is often a hub that many others need.
# So it may still carry a match, at a cost, though that match is never offered.
EXCLUSIVE_COST = 3.0
_PAIRS_AT_ONCE = 1 << 16


class Propagation:
    """Every fit starts afresh, so it depends on the labels alone and an undo is complete."""

    def __init__(self, graphs: Graphs, scorer: Scorer | None = None) -> None:
        self._graphs = graphs
        self._scorer = scorer or default_scorer()
        self._sides = [Structure(graph) for graph in graphs]
        shape = max(len(graphs[0]), 2 * MAX_RELATIONS), SKETCH_SIZE
        self._signatures = np.random.default_rng(0).standard_normal(shape, np.float32)

    def fit(
        self,
        labels: Labels,
        progress: Callable[[str], None] = lambda _: None,
        hints: Hints | None = None,
    ) -> Matching:
        current = Matching.empty()
        if hints:
            pairs = self._open(labels, [hints.pairs])
            current = self._compete(labels, pairs, UNRELATED + hints.log_ratios(pairs, 1))
        if not len(labels.matches) and not len(current.scores):
            return current
        before = 0.0
        for number in range(1, MAX_ROUNDS + 1):
            progress(f"Propagating matches, round {number}")
            found = current.scores @ current.scores
            settled = number >= MIN_ROUNDS and found <= before * (1 + SETTLED)
            last = settled or number == MAX_ROUNDS
            previous = current.where(current.scores > LEAST_BELIEF)
            current = self._round(labels, _believed(labels, previous), previous, last, hints)
            before = found
            if last:
                break
        return self._calibrated(current, labels)

    def second_opinion(self, labels: Labels, matching: Matching, hints: Hints | None) -> Matching:
        """What would be said of each node, labelled or not, if it had no label."""
        believed = _believed(labels, matching.where(matching.scores > LEAST_BELIEF))
        return self._round(Labels(), believed, Matching.empty(), False, hints)

    def _calibrated(self, matching: Matching, labels: Labels) -> Matching:
        """Bold beliefs spread best, but overstate how often a pair is right. The order stays."""
        free = labels.unlabelled(self._graphs)
        matching = matching.among(free)
        scores = np.minimum(matching.scores, 1)
        scores = scores / (scores + (1 - scores) * math.e)
        # The nodes that are left have a partner about as often as those that were asked about.
        alone = sum(map(len, labels.exclusive))
        share = len(labels.matches) / (len(labels.matches) + alone) if alone else 0.5
        unseen = share * max(0, min(mask.sum() for mask in free) - scores.sum())
        return Matching(matching.pairs, scores, unseen=float(unseen))

    def _round(
        self,
        labels: Labels,
        believed: Matching,
        previous: Matching,
        last: bool,
        hints: Hints | None,
    ) -> Matching:
        evidence = Evidence(self._sides, believed, self._signatures)
        free = self._unmatched(labels)
        tops = [previous.top_scores(side, len(mask)) for side, mask in enumerate(free)]
        wanted = [mask & (last | (top < SURE)) for mask, top in zip(free, tops, strict=True)]
        shortlists = []
        for side in (0, 1):
            available = free[1 - side] * (1 - TAKEN * tops[1 - side])
            limit = FINAL_SHORTLIST if last else SHORTLIST
            shortlists.append(evidence.shortlist(side, wanted[side], available, limit))
        parts = [previous.pairs, listed_pairs(shortlists)]
        if hints:
            parts.append(hints.pairs[wanted[0][hints.pairs[:, 0]] | wanted[1][hints.pairs[:, 1]]])
        pairs = self._open(labels, parts)
        earlier = np.zeros(len(pairs), np.float32)
        earlier[np.searchsorted(pair_keys(pairs), pair_keys(previous.pairs))] = previous.scores
        log_odds = np.empty(len(pairs), np.float32)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            features = evidence.features(pairs[part]) | {"earlier_belief": earlier[part]}
            log_odds[part] = self._scorer.log_odds(features)
        if hints:
            ratios = hints.log_ratios(pairs, hints.reliability(believed))
            log_odds = np.maximum(log_odds, UNRELATED) + ratios
        return self._compete(labels, pairs, log_odds)

    def _unmatched(self, labels: Labels) -> list[np.ndarray]:
        return [
            np.bincount(nodes, minlength=len(graph)) == 0
            for nodes, graph in zip(labels.matches.T, self._graphs, strict=True)
        ]

    def _open(self, labels: Labels, parts: list[np.ndarray]) -> np.ndarray:
        """Those of the pairs that could still be matches, distinct and sorted."""
        pairs, free = distinct_pairs(np.concatenate(parts)), self._unmatched(labels)
        barred = np.isin(pair_keys(pairs), pair_keys(labels.barred))
        return pairs[free[0][pairs[:, 0]] & free[1][pairs[:, 1]] & ~barred]

    def _compete(self, labels: Labels, pairs: np.ndarray, log_odds: np.ndarray) -> Matching:
        for nodes, exclusive in zip(pairs.T, labels.exclusive, strict=True):
            log_odds = log_odds - EXCLUSIVE_COST * np.isin(nodes, exclusive)
        odds = np.exp(np.clip(log_odds, -40, 40), dtype=np.float64)
        return Matching(pairs, kernels.compete(pairs, odds, max(map(len, self._graphs)), 30))


def _believed(labels: Labels, likely: Matching) -> Matching:
    pairs = np.concatenate([labels.matches, likely.pairs])
    return Matching(
        pairs, np.concatenate([np.ones(len(labels.matches), np.float32), likely.scores])
    )
