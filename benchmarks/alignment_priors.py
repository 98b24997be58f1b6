"""Fits the prior of the record model: the log odds of a match, from two names.

    python -m benchmarks.alignment_priors SETS

It learns from the six public sets in that folder (OAEI anatomy, dh and restaurants, gnd-persons,
dblp-acm and abt-buy), harder variants of four of them, and generated persons.
`benchmarks.alignment_quality --left-out` judges it with each set left out.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch

from benchmarks.alignment_sets import read_sets
from recommender.alignment.graphs import SIDES
from recommender.alignment.pairs import pair_keys
from recommender.alignment.records.candidates import Candidates
from recommender.alignment.records.model import PRIOR

# Set by hand. More of these can only raise the odds, and more of any other only lower them.
RISING = (
    "cosine same_words shared alike_names cover essential explained preferred code_found "
    "first_found last_found"
)
UNITS, STEPS, DECAY, SET_PENALTY = 8, 300, 1e-3, 0.01


def examples(case):
    """Features, targets and weights. A sample stands for the many unlike names."""
    candidates = Candidates(case.graphs)
    true = np.isin(pair_keys(candidates.pairs.nodes), pair_keys(case.gold.matches))
    parts = list(candidates.names.features(candidates.pairs, true))
    features = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    chance = np.where(true, 1, np.clip((features["cosine"] / 0.8) ** 4, 0.02, 1))
    drawn = np.random.default_rng(0).random(len(true)) < chance
    if case.scope:  # Outside it, a pair that is no gold link may still be true.
        judged = [np.isin(g.nodes, case.scope[s]) for g, s in zip(case.graphs, SIDES, strict=True)]
        left, right = candidates.pairs.nodes.T
        drawn &= judged[0][left] | judged[1][right]
    return (
        {name: values[drawn] for name, values in features.items()},
        true[drawn],
        1 / chance[drawn],
    )


def examples_by_source(sets):
    """A set and its variants count as one."""
    found = {}
    for name, cases in sets.items():
        found.setdefault(name.partition(":")[0], []).extend(map(examples, cases))
    return found


def fit(sources):
    """A monotone network of one hidden layer. Each source has its own slope and offset on top."""
    names = list(next(iter(sources.values()))[0][0])
    rows = [
        (
            np.column_stack(list(features.values())),
            true,
            weights / links,
            np.full(len(true), number),
        )
        for number, parts in enumerate(sources.values())
        for links in [100 + sum(true.sum() for _, true, _ in parts)]
        for features, true, weights in parts
    ]
    inputs, true, weights, source = map(np.concatenate, zip(*rows, strict=True))
    signs = np.array([1 if name.endswith(tuple(RISING.split())) else -1 for name in names])
    centre, scale = inputs.mean(axis=0), signs / (inputs.std(axis=0) + 0.05)
    inputs, true, weights = (
        torch.tensor(each, dtype=torch.float32)
        for each in ((inputs - centre) * scale, true, weights / len(sources))
    )
    torch.manual_seed(0)
    output = torch.tensor([1.0] + [0.5, -0.5] * (UNITS // 2))
    strengths = (0.15 * torch.rand(len(names), UNITS + 1)).requires_grad_()
    bias = torch.randn(UNITS + 1).requires_grad_()
    own = torch.zeros(len(sources), 2, requires_grad=True)
    optimizer = torch.optim.Adam([strengths, bias, own], lr=0.05)
    for _ in range(STEPS):
        hidden = inputs @ (strengths * output.sign()) + bias
        log_odds = hidden[:, 0] + hidden[:, 1:].relu() @ output[1:]
        log_odds = log_odds * (1 + 0.2 * own[source, 0]) + own[source, 1]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            log_odds, true, weights, reduction="sum"
        )
        optimizer.zero_grad()
        (loss + DECAY * strengths.square().sum() + SET_PENALTY * own.square().sum()).backward()
        optimizer.step()
        strengths.data.clamp_(min=0)
    matrix = (strengths * output.sign()).detach().numpy() * scale[:, None]
    rest = {"bias": bias.detach().numpy() - centre @ matrix, "output": output.numpy()}
    fitted = dict(zip(names, matrix, strict=True)) | rest
    return {name: [round(float(x), 3) + 0 for x in row] for name, row in fitted.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    prior = fit(examples_by_source(read_sets(parser.parse_args().folder)))
    lines = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in prior.items())
    PRIOR.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
