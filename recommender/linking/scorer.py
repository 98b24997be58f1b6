"""A score that starts from fixed weights, is refined by a linear fit, then by boosted trees."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from msgspec import Struct

from recommender.linking.arrays import Floats, Ints

if TYPE_CHECKING:
    from lightgbm import Booster


def sigmoid(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def softmax_within(scores: Floats, starts: Ints) -> Floats:
    """A softmax over each group of rows; `starts` holds each group's first row."""
    sizes = np.diff(starts, append=len(scores))
    raised = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
    return raised / np.add.reduceat(raised, starts).repeat(sizes)


def stack(columns: Mapping[str, Any], names: Mapping[str, float], rows: int) -> Floats:
    """The named columns side by side. One that is missing or a scalar is filled out."""
    matrix = np.zeros((rows, len(names)), np.float32)
    for index, name in enumerate(names):
        matrix[:, index] = columns.get(name, 0.0)
    return matrix


class Loss(Protocol):
    def __call__(self, scores: Floats) -> tuple[float, Floats, Floats]:
        """The loss, with its gradient and curvature for each row."""


def logistic_loss(truth: Floats, weights: Floats) -> Loss:
    def loss(scores: Floats) -> tuple[float, Floats, Floats]:
        probability = sigmoid(scores)
        value = weights @ (np.logaddexp(0, scores) - truth * scores)
        return (
            float(value),
            weights * (probability - truth),
            weights * probability * (1 - probability),
        )

    return loss


def softmax_loss(counts: Floats, starts: Ints) -> Loss:
    """`counts` says how often each row was the one chosen from its group."""
    totals = np.add.reduceat(counts, starts).repeat(np.diff(starts, append=len(counts)))

    def loss(scores: Floats) -> tuple[float, Floats, Floats]:
        probability = softmax_within(scores, starts)
        value = -counts @ np.log(probability + 1e-30)
        return float(value), totals * probability - counts, totals * probability * (1 - probability)

    return loss


class Scorer(Struct, dict=True, tag=True):
    weights: list[float]
    trees: str = ""
    """LightGBM's text format."""

    @cached_property
    def _booster(self) -> "Booster":
        from lightgbm import Booster

        return Booster(model_str=self.trees)

    def __call__(self, features: Floats) -> Floats:
        scores = features @ np.array(self.weights, np.float32)
        if self.trees and len(features):
            scores = scores + self._booster.predict(features, raw_score=True, num_threads=1)
        return scores

    def importance(self) -> Floats:
        """As in the paper: split counts if there are trees, else squared weights."""
        return self._booster.feature_importance() if self.trees else np.square(self.weights)

    def contributions(self, features: Floats) -> Floats:
        """What each feature adds to each row's score."""
        parts = features * self.weights
        if self.trees:
            shares = self._booster.predict(features, pred_contrib=True, num_threads=1)
            parts += np.asarray(shares)[:, :-1]
        return parts


def fit_scorer(
    features: Floats, loss: Loss, fixed: Mapping[str, float], l2_to_prior: float, rounds: int
) -> Scorer:
    """`l2_to_prior` keeps a little data from moving the weights far."""
    from scipy.optimize import minimize

    prior = np.array(list(fixed.values()))
    scale = 1 / np.sqrt(l2_to_prior + np.square(features).T @ loss(features @ prior)[2])

    def objective(step: Floats) -> tuple[float, Floats]:
        change = step * scale
        scores = features @ (prior + change).astype(np.float32)
        value, gradient, _ = loss(scores.astype(float))
        slope = gradient.astype(np.float32) @ features + l2_to_prior * change
        return value + l2_to_prior * (change @ change) / 2, slope * scale

    options = {"maxiter": 120}
    step = minimize(objective, np.zeros(len(prior)), jac=True, method="L-BFGS-B", options=options).x
    linear = Scorer((prior + step * scale).tolist())
    return Scorer(
        linear.weights, _boost(features, loss, linear(features), rounds) if rounds else ""
    )


def _boost(features: Floats, loss: Loss, base: Floats, rounds: int) -> str:
    import lightgbm

    settings = {
        "objective": lambda scores, _: loss(base + scores)[1:],
        "learning_rate": 0.06,
        "num_leaves": 14,
        "min_sum_hessian_in_leaf": 2.0,
        "lambda_l2": 10.0,
        "feature_fraction": 0.5,
        "max_bin": 63,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    return lightgbm.train(settings, lightgbm.Dataset(features), rounds).model_to_string()
