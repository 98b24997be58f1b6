"""Fit the weights with which propagation scores a pair of nodes.

    python benchmarks/alignment_weights.py DATASET...

Reads the graphs and training links of each data set, and adds generated graphs of other shapes.
Part of the links seed the aligner; the rest are the targets. The examples come from the aligner's
own rounds, so collecting and fitting alternate, starting from a plain cosine of shared neighbours.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from alignment_graphs import generate, read_training_data
from scipy.sparse import csr_array

from recommender.alignment.labels import Labels
from recommender.alignment.propagation.aligner import Propagation
from recommender.alignment.propagation.scorer import WEIGHTS, Scorer

UNITS = 25
SHAPES = [
    {"size": 60, "degree": 4, "relations": 4, "kept": 0.95, "exclusive": 0.05},
    {"size": 300, "degree": 5, "relations": 8, "kept": 0.85, "exclusive": 0.15},
    {"size": 1000, "degree": 2.5, "relations": 1, "kept": 0.97, "exclusive": 0.05, "skew": 0.3},
    {"size": 1000, "degree": 25, "relations": 1, "kept": 0.5, "exclusive": 0.3},
    {"size": 2000, "degree": 6, "relations": 30, "kept": 0.6, "exclusive": 0.4, "skew": 0.8},
    {"size": 2000, "degree": 8, "relations": 60, "kept": 1.0, "exclusive": 0.0},
]
# For each pass: the shares of a data set's links that seed it, and the steps of fitting.
PASSES = [((0.3,), 400), ((0.01, 0.5), 500), ((0.02, 0.15, 0.6), 1200)]


@dataclass
class Example:
    features: torch.Tensor
    pairs: torch.Tensor
    correct: torch.Tensor
    alone: list[torch.Tensor]
    """For each side, the target nodes whose partner is not among their pairs."""
    size: int


class PlainScorer:
    def log_odds(self, features):
        weights = {"shared_cosine": 3, "agreeing_cosine": 11, "profile": 3, "two_hops": 7}
        return sum(weight * features[name] for name, weight in weights.items()) - 8


class Recorder(Propagation):
    """Keeps the features of every round."""

    def __init__(self, graphs, scorer):
        super().__init__(graphs, self)
        self.scorer, self.parts, self.rounds = scorer, [], []

    def log_odds(self, features):
        self.names = list(features)
        self.parts.append(np.column_stack(list(features.values())))
        return self.scorer.log_odds(features)

    def _compete(self, labels, pairs, log_odds):
        matching = super()._compete(labels, pairs, log_odds)
        if self.parts:
            self.rounds.append((np.concatenate(self.parts), matching))
        self.parts = []
        return matching


def collect(graphs, links, share, complete, scorer, random):
    """`complete` says that a node outside `links` has no partner."""
    seeds, targets = np.split(random.permutation(links), [max(3, round(share * len(links)))])
    recorder = Recorder(graphs, scorer)
    recorder.fit(Labels(seeds))
    count, examples = len(recorder.rounds), []
    for number in sorted({random.integers(2), count // 2, count - 1}):
        features, matching = recorder.rounds[number]
        pairs = matching.pairs
        kept = matching.scores > 1e-3
        kept |= np.isin(pairs[:, 0], targets[:, 0]) | np.isin(pairs[:, 1], targets[:, 1])
        pairs = pairs[kept]
        correct = np.isin(pairs @ [1 << 32, 1], targets @ [1 << 32, 1])
        alone = []
        for side, graph in enumerate(graphs):
            known = (
                np.setdiff1d(range(len(graph)), seeds[:, side]) if complete else targets[:, side]
            )
            alone.append(torch.tensor(np.setdiff1d(known, pairs[correct, side])).long())
        tensors = torch.tensor(features[kept]), torch.tensor(pairs.T).long(), torch.tensor(correct)
        examples.append(Example(*tensors, alone, max(map(len, graphs))))
    return examples, recorder.names


def loss(log_odds, example):
    """The likelihood of the targets after the competition, whose last steps are differentiated."""
    odds, (left, right) = log_odds.clamp(-30, 30).exp(), example.pairs
    starts = np.searchsorted(left, np.arange(example.size + 1))
    matrix = csr_array((odds.detach().numpy(), right.numpy(), starts), shape=(example.size,) * 2)
    ones, columns, transposed = torch.ones(example.size), np.ones(example.size, "f4"), matrix.T
    for _ in range(26):
        columns = 1 / (1 + transposed @ (1 / (1 + matrix @ columns)))
    columns = torch.tensor(columns)
    for _ in range(4):
        rows = 1 / ones.index_add(0, left, odds * columns.index_select(0, right))
        columns = 1 / ones.index_add(0, right, odds * rows.index_select(0, left))
    hit = example.correct
    matched = odds[hit] * rows[left[hit]] * columns[right[hit]]
    outcomes = torch.cat([matched, matched, rows[example.alone[0]], columns[example.alone[1]]])
    return -(outcomes + 2e-3).log().sum() / (len(outcomes) + 500)


class Network(torch.nn.Module):
    def __init__(self, examples):
        super().__init__()
        sample = torch.cat([example.features[::20] for example in examples])
        self.mean, self.spread = sample.mean(0), sample.std(0) + 1e-3
        self.hidden = torch.nn.Linear(len(self.mean), UNITS)
        self.output = torch.nn.Parameter(torch.cat([torch.ones(1), 0.02 * torch.randn(UNITS - 1)]))
        with torch.no_grad():
            self.hidden.weight[0], self.hidden.weight[0, 1], self.hidden.bias[0] = 0, 1, -3

    def folded(self):
        inputs = self.hidden.weight / self.spread
        return inputs, self.hidden.bias - inputs @ self.mean

    def forward(self, features):
        inputs, bias = self.folded()
        linear = features @ inputs[0] + bias[0]
        rectified = torch.addmm(bias[1:], features, inputs[1:].T).relu_()
        return self.output[0] * linear + rectified @ self.output[1:]

    def export(self, names):
        inputs, bias = self.folded()
        rows = dict(zip(names, inputs.T, strict=True)) | {"bias": bias, "output": self.output}
        return {name: [round(value, 4) for value in row.tolist()] for name, row in rows.items()}


def train(network, examples, steps, random):
    optimizer = torch.optim.Adam(network.parameters(), 0.03, (0.9, 0.98), weight_decay=2e-4)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, steps)
    for number in np.resize(random.permutation(len(examples)), steps):
        optimizer.zero_grad()
        loss(network(examples[number].features), examples[number]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    datasets = [read_training_data(folder) for folder in arguments.datasets]
    scorer, network = PlainScorer(), None
    for shares, steps in PASSES:
        tasks = [(*dataset, share, False) for dataset in datasets for share in shares]
        for shape in SHAPES:
            generated = generate(**shape, seed=random.integers(1000))
            tasks.append((*generated, random.uniform(0.02, 0.3), True))
        examples = []
        for task in tasks:
            collected, names = collect(*task, scorer, random)
            examples += collected[-2:] if task[-1] else collected
        network = network or Network(examples)
        train(network, examples, steps, random)
        scorer = Scorer(network.export(names))
    rows = (f"{json.dumps(name)}: {row}" for name, row in network.export(names).items())
    arguments.output.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
