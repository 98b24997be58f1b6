"""The default strategy: ask about the nodes whose answers would teach the aligner most."""

import heapq

import numpy as np
from scipy.sparse import csr_array

from recommender.alignment.matching import Matching
from recommender.alignment.strategies.choices import Choice, Question, counted

# Until this many nodes are matched or inferred, the aligner has too little to go on.
VARIED_UNTIL = 20
PARTNER_POWER = 1.0
DOUBT_POWER = 1.0
OWN = 0.5
PASS = 1.0
DAMP = 0.3
MODE = 0


def varied(question: Question, links: csr_array) -> list[Choice]:
    """Well-connected nodes, but not only hubs, whose matches say little about any one neighbour."""
    degrees = np.diff(links.indptr)
    weights = np.minimum(degrees, np.quantile(degrees, 0.9)) + 0.01
    lots = np.log(weights) + question.random.gumbel(size=len(weights))
    nodes = question.askable[np.argsort(-lots[question.askable])[: question.limit]]
    return [
        Choice(
            node,
            1 / place,
            f"Part of a varied start; it has {counted(degrees[node], 'neighbour')}.",
        )
        for place, node in enumerate(nodes.tolist(), 1)
    ]


def most_instructive(
    question: Question, links: csr_array, matching: Matching, offset: int
) -> list[Choice]:
    """`offset` is the number of left nodes."""
    size = links.shape[0]
    pairs = matching.pairs + np.array([0, offset])
    beliefs = csr_array(
        (np.tile(matching.scores, 2), (pairs.T.ravel(), pairs[:, ::-1].T.ravel())),
        shape=(size, size),
    )
    doubt = 1 - beliefs.max(axis=1).toarray()
    doubt[question.matched] = doubt[question.exclusive] = 0
    if len(question.matched) + (doubt < 0.5).sum() - len(question.exclusive) < 2 * VARIED_UNTIL:
        return varied(question, links)
    chance = _partner_chance(question, links, doubt)
    degrees = np.diff(links.indptr)
    need = doubt * chance**PARTNER_POWER / (1 + degrees) ** PASS
    gain = chance**PARTNER_POWER * doubt**DOUBT_POWER / np.log(2 + degrees) ** MODE

    def neighbours(node: int) -> np.ndarray:
        return links.indices[links.indptr[node] : links.indptr[node + 1]]

    worth = gain * (OWN + links @ need)
    nodes = question.random.permutation(question.askable)
    heap = list(zip((-worth[nodes]).tolist(), range(len(nodes)), nodes.tolist(), strict=True))
    heapq.heapify(heap)
    choices: list[Choice] = []
    while heap and len(choices) < question.limit:
        _, tie, node = heapq.heappop(heap)
        around = neighbours(node)
        value = float(gain[node] * (OWN + need[around].sum()))
        if heap and value < -heap[0][0] * (1 - 1e-6):
            heapq.heappush(heap, (-value, tie, node))
            continue
        unsure = int((doubt[around] > 0.5).sum())
        choices.append(Choice(node, value, _reason(doubt[node], unsure, chance[node])))
        # The answer will settle part of what the next picks would otherwise ask again.
        settled = 1 - (1 - DAMP) * chance[node]
        need[around] *= settled
        gain[around] *= settled
        need[node] = 0
        row = slice(beliefs.indptr[node], beliefs.indptr[node + 1])
        gain[beliefs.indices[row]] *= 1 - beliefs.data[row]
    return choices


def _reason(doubt: float, unsure: int, chance: float) -> str:
    own = (
        "It has no likely partner yet"
        if doubt > 0.95
        else f"Its best match is {1 - doubt:.0%} sure"
    )
    return f"{own}, and its answer may help {counted(unsure, 'unsettled neighbour')}."


def _partner_chance(question: Question, links: csr_array, doubt: np.ndarray) -> np.ndarray:
    """How likely a node is to have a partner, learnt from the answers so far."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    if min(len(question.matched), len(question.exclusive)) < 5:
        return np.full(len(doubt), 0.5)
    degrees = np.diff(links.indptr)
    logs = np.log1p(degrees)
    exclusive = np.bincount(question.exclusive, minlength=len(doubt))
    around = links @ np.column_stack([1 - doubt - exclusive, exclusive, logs])
    features = scale(np.column_stack([logs, logs**2, around / (degrees[:, None] + 0.5)]))
    known = np.concatenate([question.matched, question.exclusive])
    model = LogisticRegression(C=0.3).fit(features[known], exclusive[known] == 0)
    return model.predict_proba(features)[:, 1]
