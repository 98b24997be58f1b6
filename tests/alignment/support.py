"""Small tasks whose right answers are known."""

import numpy as np

from benchmarks.alignment_graphs import generate
from recommender.alignment.graphs import SIDES

FAMILY = [
    ("ada", "father", "byron"),
    ("ada", "mother", "annabella"),
    ("ada", "colleague", "babbage"),
    ("byron", "spouse", "annabella"),
    ("babbage", "built", "engine"),
    ("ada", "described", "engine"),
    ("babbage", "born", "london"),
    ("ada", "born", "london"),
]


def family(prefix):
    return {"triples": [[prefix + h, prefix + r, prefix + t] for h, r, t in FAMILY]}


def generated(size=400, **shape):
    return generate(size, **{"degree": 8, "relations": 12, "kept": 0.85, "exclusive": 0.1} | shape)


def word(number, letters="abcdefghijklmnopqrst"):
    return "".join(np.random.default_rng(number).choice(list(letters), 9))


def as_json(graphs):
    return {
        side: {"triples": [[g.nodes[h], g.relations[r], g.nodes[t]] for h, r, t in g.triples]}
        for side, g in zip(SIDES, graphs, strict=True)
    }


def share_found(matching, matches):
    """The share of `matches` that come first for their left node."""
    best = matching.best(0, 1).pairs
    return np.isin(matches @ [1 << 32, 1], best @ [1 << 32, 1]).mean()


def create(client, name="t", **body):
    body = {"left": family("l:"), "right": family("r:")} | body
    response = client.put(f"/alignments/{name}?wait=true", json=body)
    assert response.status_code == 200, response.text
    return response.json
