"""RankSVM, RankNet and LambdaRank, each learnt from one chosen row per group of candidates."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from recommender.linking.arrays import Floats
from recommender.linking.scorer import Scorer

Preference = tuple[Floats, int]
"""The features of one mention's candidates, and the row that the annotator chose."""

_HIDDEN = 32
_EPOCHS = 300


class RankNet(Struct, tag=True):
    hidden: list[list[float]]
    bias: list[float]
    output: list[float]

    def __call__(self, features: Floats) -> Floats:
        return (features @ np.transpose(self.hidden) + self.bias).clip(0) @ self.output

    def importance(self) -> Floats:
        return np.square(self.output) @ np.square(self.hidden)


def _pairs(preferences: Sequence[Preference]) -> tuple[Floats, Floats]:
    better = [rows[[chosen] * (len(rows) - 1)] for rows, chosen in preferences]
    worse = [np.delete(rows, chosen, axis=0) for rows, chosen in preferences]
    return np.concatenate(better), np.concatenate(worse)


def fit_ranksvm(preferences: Sequence[Preference]) -> Scorer:
    from sklearn.svm import LinearSVC

    margins = np.subtract(*_pairs(preferences))
    signs = np.repeat([1, -1], len(margins))
    svm = LinearSVC(fit_intercept=False, dual=False).fit(np.concatenate([margins, -margins]), signs)
    return Scorer(svm.coef_[0].tolist())


def fit_ranknet(preferences: Sequence[Preference]) -> RankNet:
    import torch

    better, worse = map(torch.from_numpy, _pairs(preferences))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        hidden, output = torch.nn.Linear(better.shape[1], _HIDDEN), torch.nn.Linear(_HIDDEN, 1)
        net = torch.nn.Sequential(hidden, torch.nn.ReLU(), output)
        optimiser = torch.optim.Adam(net.parameters(), lr=0.01, weight_decay=1e-4)
        for _ in range(_EPOCHS):
            rows = torch.randperm(len(better))[:4096]
            optimiser.zero_grad()
            torch.nn.functional.softplus(net(worse[rows]) - net(better[rows])).mean().backward()
            optimiser.step()
    return RankNet(hidden.weight.tolist(), hidden.bias.tolist(), output.weight[0].tolist())


def fit_lambdarank(preferences: Sequence[Preference]) -> Scorer:
    import lightgbm

    features = np.concatenate([rows for rows, _ in preferences])
    chosen = np.concatenate([np.arange(len(rows)) == row for rows, row in preferences])
    data = lightgbm.Dataset(features, chosen, group=[len(rows) for rows, _ in preferences])
    settings = {"objective": "lambdarank", "min_data_in_leaf": 5, "num_threads": 1, "verbosity": -1}
    return Scorer([0.0] * features.shape[1], lightgbm.train(settings, data, 100).model_to_string())


FITS: dict[str, Callable[[Sequence[Preference]], Scorer | RankNet]] = {
    "ranksvm": fit_ranksvm,
    "ranknet": fit_ranknet,
    "lightgbm": fit_lambdarank,
}
