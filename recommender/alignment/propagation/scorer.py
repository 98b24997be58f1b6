"""Weighing the evidence for a pair. `benchmarks/alignment_weights.py` fits the weights."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

WEIGHTS = Path(__file__).with_name("weights.json")


class Scorer:
    """A network of one hidden layer. Unit 0 has no rectifier, so it is the linear part."""

    def __init__(self, weights: Mapping[str, list[float]]) -> None:
        self._weights = {name: np.array(row, np.float32) for name, row in weights.items()}

    def log_odds(self, features: dict[str, np.ndarray]) -> np.ndarray:
        inputs = np.column_stack([self._weights[name] for name in features])
        hidden = inputs @ np.stack(list(features.values())) + self._weights["bias"][:, None]
        np.maximum(hidden[1:], 0, out=hidden[1:])
        return self._weights["output"] @ hidden


@cache
def default_scorer() -> Scorer:
    return Scorer(json.loads(WEIGHTS.read_text()))
