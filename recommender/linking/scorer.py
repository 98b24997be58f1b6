"""A linear score with boosted trees on top, and how one is fitted."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from recommender.linking.arrays import Floats, Ints
from recommender.linking.features import Bounds
from recommender.linking.forest import Forest

if TYPE_CHECKING:
    from lightgbm import Booster

Loss = Callable[[Floats], tuple[float, Floats, Floats]]
"""For the rows' scores: the loss, with its gradient and curvature for each row."""


def sigmoid(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def softmax_within(scores: Floats, starts: Ints) -> Floats:
    """A softmax over each group of rows; `starts` holds each group's first row."""
    sizes = np.diff(starts, append=len(scores))
    raised = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
    return raised / np.add.reduceat(raised, starts).repeat(sizes)


def logistic_loss(truth: Floats, weights: Floats) -> Loss:
    def loss(scores: Floats) -> tuple[float, Floats, Floats]:
        p = sigmoid(scores)
        value = weights @ (np.logaddexp(0, scores) - truth * scores)
        return float(value), weights * (p - truth), weights * p * (1 - p)

    return loss


def softmax_loss(counts: Floats, starts: Ints) -> Loss:
    """`counts` says how often each row was the one chosen from its group."""
    totals = np.add.reduceat(counts, starts).repeat(np.diff(starts, append=len(counts)))

    def loss(scores: Floats) -> tuple[float, Floats, Floats]:
        p = softmax_within(scores, starts)
        return float(-counts @ np.log(p + 1e-30)), totals * p - counts, totals * p * (1 - p)

    return loss


class Scorer(Struct, dict=True, tag=True):
    weights: list[float]
    trees: str = ""
    """LightGBM's text format."""

    @cached_property
    def _booster(self) -> "Booster":
        from lightgbm import Booster

        return Booster(model_str=self.trees)

    @cached_property
    def _forest(self) -> Forest:
        return Forest(self.trees)

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.weights, np.float32)

    def linear(self, features: Floats) -> Floats:
        return features @ self._weights

    def __call__(self, features: Floats) -> Floats:
        scores = self.linear(features)
        return scores + self._forest(features) if self.trees else scores

    def importance(self) -> Floats:
        """As in the paper: split counts if there are trees, else squared weights."""
        return self._booster.feature_importance() if self.trees else np.square(self.weights)

    def contributions(self, features: Floats) -> Floats:
        """What each feature adds to each row's score."""
        parts = features * self._weights
        if self.trees:
            shares = self._booster.predict(features, pred_contrib=True, num_threads=1)
            parts += np.asarray(shares)[:, :-1]
        return parts


def fit_scorer(
    features: Floats,
    loss: Loss,
    base: Floats,
    l2: float,
    trees: int,
    bounds: Sequence[Bounds] | None = None,
    **tree_settings: Any,
) -> Scorer:
    """Fits what is to be added to the `base` scores: first the weights, then the trees."""
    from scipy.optimize import minimize

    scale = 1 / np.sqrt(l2 + np.square(features).T @ loss(base)[2].astype(np.float32))

    def objective(step: Floats) -> tuple[float, Floats]:
        weights = step * scale
        value, gradient, _ = loss(base + features @ weights.astype(np.float32))
        slope = gradient.astype(np.float32) @ features + l2 * weights
        return value + l2 * (weights @ weights) / 2, slope * scale

    limits = None if bounds is None else np.array(bounds) / scale[:, None]
    options = {"maxiter": 60 if bounds is None else 300}
    start = np.zeros(len(scale))
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=limits, options=options)
    linear = Scorer((best.x * scale).tolist())
    if not trees:
        return linear
    if bounds is not None:
        tree_settings["monotone_constraints"] = [one.sign for one in bounds]
    boosted = _boost(features, loss, base + linear(features), trees, tree_settings)
    return Scorer(linear.weights, boosted)


def _boost(features: Floats, loss: Loss, base: Floats, trees: int, chosen: dict[str, Any]) -> str:
    import lightgbm

    settings = {
        "objective": lambda scores, _: loss(base + scores)[1:],
        "learning_rate": 0.06,
        "num_leaves": 14,
        "min_sum_hessian_in_leaf": 2.0,
        "lambda_l2": 10.0,
        "feature_fraction": 0.4,
        "max_bin": 63,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    return lightgbm.train(settings | chosen, lightgbm.Dataset(features), trees).model_to_string()
