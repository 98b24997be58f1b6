"""The default strategy: ask about the nodes whose answers would teach the aligner most.

An answer teaches most where the aligner is in doubt, a partner is likely to exist, and the
neighbours are in doubt too. Finding matches is not the goal, as the aligner knows the easy ones.
"""

import heapq
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from kb.wording import counted
from recommender.alignment.matching import Matching
from recommender.alignment.strategies.choices import Choice, Question, highest

# Until this many pairs are matched or inferred, the aligner has too little to go on.
_VARIED_UNTIL = 20
# The answers of each kind from which it pays to learn who has a partner.
_ENOUGH_ANSWERS = 10
# What is left of a neighbour's doubt once a node is in the batch.
_LEFT_OVER = 0.7
# With this many matched neighbours, a node that has a partner would show signs of it.
_REACHED_AT = 1.5


def most_instructive(
    question: Question, links: csr_array, matching: Matching, second_opinion: Callable[[], Matching]
) -> list[Choice]:
    """`second_opinion` scores labelled nodes too, as if they had no label."""
    beliefs = _both_ways(matching, question)
    known = beliefs.max(axis=1).toarray()
    known[question.matched] = 1
    if (known >= 0.5).sum() < min(2 * _VARIED_UNTIL, len(known) / 4):
        return _varied(question, links)
    doubt = 1 - known
    doubt[question.exclusive] = 0
    chance = _partner_chance(question, links, known, _both_ways(second_opinion(), question))
    # Unsettled nodes that the other graph has too few left for must be exclusive.
    left, right = (part.sum() + 1 for part in np.split(doubt, [question.left_size]))
    chance[: question.left_size] *= min(1, right / left)
    chance[question.left_size :] *= min(1, left / right)
    # A match says less to each of many neighbours, and less to a neighbour that has many.
    share = (1.0 + np.diff(links.indptr)) ** -0.5
    gain, need = chance**2 * doubt, doubt * share

    nodes = question.random.permutation(question.askable)
    worth = (gain * (1 + share * (links @ need)))[nodes]
    heap = list(zip((-worth).tolist(), range(len(nodes)), nodes.tolist(), strict=True))
    heapq.heapify(heap)
    choices: list[Choice] = []
    while heap and len(choices) < question.limit:
        _, tie, node = heapq.heappop(heap)
        around = links.indices[links.indptr[node] : links.indptr[node + 1]]
        value = float(gain[node] * (1 + share[node] * need[around].sum()))
        if heap and value < -heap[0][0]:
            heapq.heappush(heap, (-value, tie, node))
            continue
        choices.append(Choice(node, value, _reason(known[node], (doubt[around] > 0.5).sum())))
        # Its answer will settle part of what later picks would ask again.
        need[around] *= _LEFT_OVER
        gain[around] *= _LEFT_OVER
        row = slice(beliefs.indptr[node], beliefs.indptr[node + 1])
        gain[beliefs.indices[row]] *= (1 - beliefs.data[row]) ** 2
    return choices


def _varied(question: Question, links: csr_array) -> list[Choice]:
    """Well-connected nodes, but not only hubs, whose matches say little about any one neighbour."""
    degrees = np.diff(links.indptr)
    weights = np.minimum(degrees, np.quantile(degrees, 0.9)) + 0.01
    # The largest of these are a sample in proportion to the weights.
    lots = weights / question.random.exponential(size=len(weights))
    return highest(
        question,
        lots,
        lambda node: f"Part of a varied start. It has {counted(degrees[node], 'neighbour')}.",
    )


def _partner_chance(
    question: Question, links: csr_array, known: np.ndarray, opinion: csr_array
) -> np.ndarray:
    """A node's evidence counts only as far as matches have reached its neighbourhood.

    Every matched label has been reached, by its own match. So a model of the evidence would take
    all unreached nodes for exclusive, and these are judged by their degrees alone.
    """
    reached = np.minimum(1, links @ known / _REACHED_AT)
    top, total = opinion.max(axis=1).toarray(), opinion.sum(axis=1)
    if min(len(question.matched), len(question.exclusive)) < _ENOUGH_ANSWERS:
        return reached * (0.02 + np.minimum(total, 1) ** 0.5) + (1 - reached) * 0.4
    degrees = np.diff(links.indptr)
    logs, nodes = np.log1p(degrees), np.arange(len(known))
    exclusive = np.isin(nodes, question.exclusive)
    around = (links @ np.column_stack([logs, known, exclusive])).T / (degrees + 0.5)
    shape = [logs, logs**2, around[0], nodes < question.left_size]
    evidence = [*around[1:], top, top * logs, total, np.log(total + 0.01)]
    return reached * _learn(question, shape + evidence) + (1 - reached) * _learn(question, shape)


def _learn(question: Question, columns: list[np.ndarray]) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    features = StandardScaler().fit_transform(np.column_stack(columns))
    answered = np.concatenate([question.matched, question.exclusive])
    has_partner = np.arange(len(answered)) < len(question.matched)
    # One answer labels both nodes of a match.
    model = LogisticRegression(C=0.3, class_weight={True: 0.5, False: 1})
    return model.fit(features[answered], has_partner).predict_proba(features)[:, 1]


def _both_ways(matching: Matching, question: Question) -> csr_array:
    pairs = matching.pairs + np.array([0, question.left_size])
    entries = np.repeat(matching.scores, 2), (pairs.ravel(), pairs[:, ::-1].ravel())
    return csr_array(entries, shape=(question.size, question.size))


def _reason(known: float, unsettled: int) -> str:
    own = (
        "It has no likely partner yet" if known < 0.05 else f"Its best match is {known:.0%} likely"
    )
    if not unsettled:
        return f"{own}."
    return f"{own}, and its answer may help to settle {counted(unsettled, 'neighbour')}."
