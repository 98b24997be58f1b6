"""The probability of each pair by names, fields and neighbours, corrected by people's answers."""

import json
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from recommender.alignment.graphs import Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.alignment.pairs import pair_keys
from recommender.alignment.propagation.scorer import Scorer
from recommender.alignment.records.candidates import Candidates
from recommender.alignment.records.competition import Competition
from recommender.alignment.records.draft import Draft
from recommender.alignment.records.evidence import fit_logistic
from recommender.alignment.records.neighbours import Neighbours
from recommender.alignment.records.weighing import PerColumn, Weighing

PRIOR = Path(__file__).with_name("prior.json")
"""Log odds of a match from two names. `benchmarks/alignment_priors.py` fits it."""

# The rest is set by hand. Ridge penalties on how far answers move the weights:
_PENALTIES = PerColumn(3, 15, 8, 8, 14)
# Pairs that were given less of a chance than this teach less.
_PLAUSIBLE = 0.1
# How far the surprises of one kind of answer may outweigh those of the other: a factor and a sum.
_IMBALANCE = 2.0, 2.0
# How many nodes without a partner have a namesake among the other side's such nodes.
_NAMESAKES = 0.012
# One true link in this many is taken to be no candidate, until confirmed matches show the share.
_UNSEEN_ONE_IN = 50


class RecordModel:
    """Learns the task once without labels, so that a fit only has to take the answers in."""

    def __init__(self, graphs: Graphs, prior: Scorer | None = None) -> None:
        self._graphs, self._candidates = graphs, Candidates(graphs)
        self.draft = Draft(self._candidates, prior or default_prior(), Labels())

    def overlooked(self, labels: Labels) -> float:
        """The confirmed matches that the draft did not find, for each link that it did."""
        confirmed = np.isin(pair_keys(self.draft.pairs), pair_keys(labels.matches))
        missed = len(labels.matches) - self.draft.beliefs @ confirmed
        return float(missed / (self.draft.beliefs.sum() + 0.1))

    def fit(self, labels: Labels) -> Matching:
        draft, sizes = self.draft, self._candidates.sizes
        if self.overlooked(labels) > 1:
            draft = Draft(self._candidates, draft.prior, labels)
        weighing = self._unaided if draft is self.draft else Weighing(draft, self._neighbours)
        competition = Competition(weighing.pairs, sizes, labels)
        beliefs, overlap = competition.run(weighing.evidence, weighing.overlap)
        if len(labels):
            evidence = self._corrected(weighing, competition, beliefs)
            beliefs, overlap = competition.run(evidence, overlap)

        known, found = len(labels.matches), int(competition.confirmed.sum())
        inferred = float(beliefs[competition.open].sum())
        # However alike two names are, they may be so by chance, unless other fields agree too.
        namesakes = _NAMESAKES * np.sqrt(np.maximum(0, sizes - known - inferred).prod())
        by_chance = namesakes / (inferred + namesakes + 5)
        scores = beliefs * (1 - by_chance * np.exp(-np.maximum(0, weighing.from_fields())))
        return Matching(
            weighing.pairs[competition.open],
            scores[competition.open].astype(np.float32),
            unseen=(inferred + 1) * (1 + known - found) / (_UNSEEN_ONE_IN + found),
            fields=draft.fields,
            known=Labels(labels.matches),
        ).with_best_threshold()

    @cached_property
    def _unaided(self) -> Weighing:
        return Weighing(self.draft, self._neighbours)

    @cached_property
    def _neighbours(self) -> Neighbours | None:
        linked = all(len(graph.triples) for graph in self._graphs)
        return Neighbours(self._graphs) if linked else None

    def _corrected(
        self, weighing: Weighing, competition: Competition, beliefs: np.ndarray
    ) -> np.ndarray:
        """The evidence, reweighed so that it would have foretold the answers better."""
        unaided = Competition(weighing.pairs, self._candidates.sizes, Labels())
        rows = competition.answered
        foretold = np.clip(unaided.log_odds(weighing.evidence, weighing.overlap)[rows], -9, 7)
        penalties = weighing.per_column(_PENALTIES)
        importance = _importance(expit(foretold), beliefs[rows])
        change = fit_logistic(
            weighing.columns[rows], beliefs[rows], foretold, penalties, importance
        )
        support = weighing.from_neighbours(beliefs) - weighing.from_neighbours(weighing.beliefs)
        return weighing.evidence + weighing.columns @ change + support


def _importance(foretold: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """How much each answered pair teaches.

    People also volunteer labels, such as a list of pen names, or of the links that were wrong.
    Taken as a fair sample, those would move the threshold for every other pair.
    """
    importance = np.minimum(1, np.minimum(foretold, 1 - foretold) / _PLAUSIBLE)
    errors = importance * (answers - foretold)
    surprises = np.array([errors[errors > 0].sum(), -errors[errors < 0].sum()])
    allowed = _IMBALANCE[0] * surprises[::-1] + _IMBALANCE[1]
    scales = np.minimum(1, allowed / (surprises + 1e-9))
    return importance * np.where(errors > 0, *scales)


@cache
def default_prior() -> Scorer:
    return Scorer(json.loads(PRIOR.read_text()))
