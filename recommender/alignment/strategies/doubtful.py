"""The default strategy where names and fields lead: ask where the export is likeliest wrong."""

import heapq

import numpy as np

from recommender.alignment.matching import Matching
from recommender.alignment.strategies.choices import Choice, Question


def most_doubtful(question: Question, matching: Matching) -> list[Choice]:
    """A node's score is how many wrong or missing links its answer is expected to mend."""
    ends = matching.pairs + np.array([0, question.left_size])
    errors = np.where(matching.scores >= matching.threshold, 1 - matching.scores, matching.scores)
    top = np.zeros(question.size)
    np.maximum.at(top, ends.ravel(), np.repeat(matching.scores, 2))
    top[question.matched] = 1
    hidden = np.concatenate(
        [
            alone * min(1, matching.unseen / (alone.sum() + 1))
            for alone in np.split(1 - top, [question.left_size])
        ]
    )
    order = np.argsort(ends.ravel(), kind="stable")
    starts = np.searchsorted(ends.ravel()[order], np.arange(question.size + 1))

    def pairs_of(node: int) -> np.ndarray:
        return order[starts[node] : starts[node + 1]] // 2

    nodes = question.random.permutation(question.askable)
    worth = (hidden + np.bincount(ends.ravel(), np.repeat(errors, 2), question.size))[nodes]
    heap = list(zip((-worth).tolist(), range(len(nodes)), nodes.tolist(), strict=True))
    heapq.heapify(heap)
    choices: list[Choice] = []
    while heap and len(choices) < question.limit:
        _, tie, node = heapq.heappop(heap)
        own = pairs_of(node)
        value = float(hidden[node] + errors[own].sum())
        if heap and value < -heap[0][0]:
            heapq.heappush(heap, (-value, tie, node))
            continue
        choices.append(Choice(node, value, _reason(matching.scores[own])))
        # Its answer will also settle most of what its likely partners' answers would.
        for pair in own[matching.scores[own] > 0.1]:
            errors[pairs_of(ends[pair].sum() - node)] *= 1 - matching.scores[pair]
        errors[own] = 0
    return choices


def _reason(scores: np.ndarray) -> str:
    best, second, *_ = *np.sort(scores)[::-1][:2], 0, 0
    if best < 0.05:
        return "It has no likely partner yet."
    rival = f", and the next {second:.0%}" if second >= 0.1 else ""
    return f"Its best match is {min(best, 0.99):.0%} likely{rival}."
