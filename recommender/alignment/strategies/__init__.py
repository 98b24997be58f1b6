"""Choosing the nodes to label next. Light to import: each strategy loads its own packages."""

from typing import Literal, get_args

StrategyName = Literal[
    "auto",
    "random",
    "degree",
    "betweenness",
    "closeness",
    "harmonic",
    "pagerank",
    "vertex-cover",
    "coreset",
    "entropy",
    "variation-ratio",
    "bald",
    "certainty-entropy",
    "certainty-variation-ratio",
    "certainty-bald",
    "learning",
]
STRATEGIES: tuple[StrategyName, ...] = get_args(StrategyName)
DROPOUT_SCORES = ("entropy", "variation-ratio", "bald")


def needs_gcn(strategy: str) -> bool:
    return strategy == "coreset" or strategy.removeprefix("certainty-") in DROPOUT_SCORES
