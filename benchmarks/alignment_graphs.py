"""Generated pairs of graphs with known matches, and the public alignment data sets."""

import gzip
from pathlib import Path

import numpy as np

from recommender.alignment.graphs import SIDES, Graph, Graphs, Record


def generate(
    size: int,
    degree: float = 12,
    relations: int = 200,
    kept: float = 0.7,
    exclusive: float = 0.2,
    skew: float = 0.7,
    seed: int = 0,
) -> tuple[Graphs, np.ndarray]:
    """Two samples of one graph with hubs and communities, and the matches between them.

    Each side has about `size` nodes, and keeps the share `kept` of the triples between them.
    """
    random = np.random.default_rng(seed)
    total = round(size / (1 - exclusive))
    count = round(total * degree / 2 / kept / (1 - exclusive))
    heads = np.arange(count) % total
    popular = (total * random.random(count) ** (1 / (1 - skew))).astype(int)
    nearby = (heads + random.geometric(0.03, count)) % total
    tails = np.where(random.random(count) < 0.5, random.permutation(total)[popular], nearby)
    kinds = random.zipf(1.5, total)
    predicates = (3 * kinds[heads] + random.zipf(2, count)) % relations
    graphs, identities = [], []
    for side in SIDES:
        present = random.random(total) >= exclusive
        rows = np.flatnonzero(present[heads] & present[tails] & (random.random(count) < kept))
        old, ends = np.unique([heads[rows], tails[rows]], return_inverse=True)
        shuffled = random.permutation(len(old))
        triples = np.column_stack([shuffled[ends[0]], predicates[rows], shuffled[ends[1]]])
        nodes = [f"{side}{number:07}" for number in range(len(old))]
        named = [f"{side}-relation{number}" for number in range(relations)]
        graphs.append(
            Graph(nodes, [Record()] * len(old), named, np.unique(triples.astype("i4"), axis=0))
        )
        identities.append((old, shuffled))
    _, left, right = np.intersect1d(identities[0][0], identities[1][0], return_indices=True)
    matches = np.column_stack([identities[0][1][left], identities[1][1][right]])
    return (graphs[0], graphs[1]), random.permutation(matches).astype(np.int32)


def read_training_data(folder: Path) -> tuple[Graphs, np.ndarray]:
    """The structure of a data set and its training links."""

    def read(name: str) -> list[list[str]]:
        with gzip.open(folder / f"{name}.tsv.gz", "rt", encoding="utf-8") as lines:
            return [line.rstrip("\n").split("\t") for line in lines]

    graphs = Graph.from_triples(read("left")), Graph.from_triples(read("right"))
    columns = zip(graphs, zip(*read("train"), strict=True), SIDES, strict=True)
    return graphs, np.column_stack([graph.locate(nodes, side) for graph, nodes, side in columns])
