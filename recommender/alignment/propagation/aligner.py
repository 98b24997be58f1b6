"""Rounds of propagation: shortlist pairs, weigh them, let them compete, believe the winners."""

import math
from collections.abc import Callable
from copy import copy
from functools import cache

import numpy as np

from recommender.alignment.graphs import Graph, Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.alignment.propagation import kernels
from recommender.alignment.propagation.evidence import SKETCH_SIZE, Evidence
from recommender.alignment.propagation.links import MAX_RELATIONS, Structure
from recommender.alignment.propagation.names import Names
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
NAMES_ALONE = -12.0
_PAIRS_AT_ONCE = 1 << 16


class Propagation:
    """Every fit starts afresh, so it depends on the labels alone and an undo is complete."""

    def __init__(self, graphs: Graphs, scorer: Scorer | None = None) -> None:
        self._graphs = graphs
        self._scorer = scorer or default_scorer()
        self._sides = [Structure(graph) for graph in graphs]
        self._names = Names(graphs) if all(any(graph.names) for graph in graphs) else None
        shape = max(len(graphs[0]), 2 * MAX_RELATIONS), SKETCH_SIZE
        self._signatures = np.random.default_rng(0).standard_normal(shape, np.float32)

    def on(self, graphs: Graphs) -> "Propagation":
        """For the same nodes and names, with other triples."""
        changed = copy(self)
        changed._sides = [Structure(graph) for graph in graphs]
        return changed

    def fit(self, labels: Labels, progress: Callable[[str], None] = lambda _: None) -> Matching:
        current = self._match_names(labels)
        if not len(labels.matches) and not len(current.scores):
            return current
        before = 0.0
        for number in range(1, MAX_ROUNDS + 1):
            progress(f"Propagating matches, round {number}")
            found = current.scores @ current.scores
            settled = number >= MIN_ROUNDS and found <= before * (1 + SETTLED)
            last = settled or number == MAX_ROUNDS
            previous = current.where(current.scores > LEAST_BELIEF)
            current = self._round(labels, _believed(labels, previous), previous, last)
            before = found
            if last:
                break
        return self._tempered(current.among(labels.unlabelled(self._graphs)), labels)

    def second_opinion(self, labels: Labels, matching: Matching) -> Matching:
        """What would be said of each node, labelled or not, from its surroundings alone."""
        believed = _believed(labels, matching.where(matching.scores > LEAST_BELIEF))
        return self._round(Labels(), believed, Matching.empty(), last=False)

    def _tempered(self, matching: Matching, labels: Labels) -> Matching:
        """Bold beliefs spread best, but overstate how often a pair is right. The order stays."""
        trust = self._names.reliability(_confirmed(labels)) if self._names else 0.0
        scores = np.minimum(matching.scores, 1)
        return Matching(matching.pairs, scores / (scores + (1 - scores) * math.exp(1 + trust)))

    def _match_names(self, labels: Labels) -> Matching:
        if self._names is None:
            return Matching.empty()
        pairs = self._pairs(labels, self._names.shortlists, Matching.empty())
        reliability = self._names.reliability(_confirmed(labels))
        log_odds = NAMES_ALONE + self._names.log_odds(pairs, reliability, reliability)
        return self._compete(labels, pairs, log_odds)

    def _round(
        self, labels: Labels, believed: Matching, previous: Matching, last: bool
    ) -> Matching:
        evidence = Evidence(self._sides, believed, self._signatures)
        free, shortlists = self._unmatched(labels), []
        tops = [previous.top_scores(side, len(mask)) for side, mask in enumerate(free)]
        for side in (0, 1):
            wanted = free[side] & (last | (tops[side] < SURE))
            available = free[1 - side] * (1 - TAKEN * tops[1 - side])
            limit = FINAL_SHORTLIST if last else SHORTLIST
            shortlist = evidence.shortlist(side, wanted, available, limit)
            if self._names:
                shortlist = np.hstack([shortlist, self._names.shortlists[side]])
                shortlist[~wanted] = -1
            shortlists.append(shortlist)
        pairs = self._pairs(labels, shortlists, previous)
        earlier = np.zeros(len(pairs), np.float32)
        earlier[np.searchsorted(_keys(pairs), _keys(previous.pairs))] = previous.scores
        log_odds = np.empty(len(pairs), np.float32)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            features = evidence.features(pairs[part]) | {"earlier_belief": earlier[part]}
            log_odds[part] = self._scorer.log_odds(features)
        if self._names:
            reliability = map(self._names.reliability, (_confirmed(labels), believed))
            log_odds = np.maximum(log_odds, NAMES_ALONE) + self._names.log_odds(pairs, *reliability)
        return self._compete(labels, pairs, log_odds)

    def _unmatched(self, labels: Labels) -> list[np.ndarray]:
        return [
            np.bincount(nodes, minlength=len(graph)) == 0
            for nodes, graph in zip(labels.matches.T, self._graphs, strict=True)
        ]

    def _pairs(self, labels: Labels, shortlists: list[np.ndarray], kept: Matching) -> np.ndarray:
        """The distinct pairs of unmatched nodes in the shortlists or in `kept`, sorted."""
        parts = [_keys(kept.pairs)]
        for side, shortlist in enumerate(shortlists):
            listed = shortlist >= 0
            nodes, others = np.nonzero(listed)[0], shortlist[listed].astype(np.int64)
            parts.append(others << 32 | nodes if side else nodes << 32 | others)
        keys = np.sort(np.concatenate(parts))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        left, right = keys >> 32, keys & 0xFFFFFFFF
        free = self._unmatched(labels)
        usable = free[0][left] & free[1][right]
        return np.stack([left[usable], right[usable]], axis=1, dtype=np.int32)

    def _compete(self, labels: Labels, pairs: np.ndarray, log_odds: np.ndarray) -> Matching:
        for nodes, exclusive in zip(pairs.T, labels.exclusive, strict=True):
            log_odds = log_odds - EXCLUSIVE_COST * np.isin(nodes, exclusive)
        odds = np.exp(np.clip(log_odds, -40, 40), dtype=np.float64)
        return Matching(pairs, kernels.compete(pairs, odds, max(map(len, self._graphs)), 30))


@cache
def load_kernels() -> None:
    """Aligns a toy, which compiles every inner loop or reads it from the cache."""
    toy = Graph.from_triples([("a", "to", "b")], {"a": "a"})
    Propagation((toy, toy)).fit(Labels(np.array([[0, 0]])))


def _confirmed(labels: Labels) -> Matching:
    return Matching(labels.matches, np.ones(len(labels.matches), np.float32))


def _believed(labels: Labels, likely: Matching) -> Matching:
    confirmed = _confirmed(labels)
    pairs = np.concatenate([confirmed.pairs, likely.pairs])
    return Matching(pairs, np.concatenate([confirmed.scores, likely.scores]))


def _keys(pairs: np.ndarray) -> np.ndarray:
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]
