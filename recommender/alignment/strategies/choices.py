"""What strategies take and give. They number the nodes of both graphs together, left first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Question:
    size: int
    left_size: int
    matched: np.ndarray
    exclusive: np.ndarray
    askable: np.ndarray
    """The nodes that may be chosen. It limits the choice, and no model may learn from it."""
    limit: int
    random: np.random.Generator


class Choice(NamedTuple):
    node: int
    score: float
    reason: str


def highest(question: Question, scores: np.ndarray, reason: Callable[[int], str]) -> list[Choice]:
    """Ties are broken by chance, so that neither graph is favoured."""
    nodes = question.random.permutation(question.askable)
    nodes = nodes[np.argsort(-scores[nodes], kind="stable")[: question.limit]]
    return [Choice(node, float(scores[node]), reason(node)) for node in nodes.tolist()]
