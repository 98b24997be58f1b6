"""The pairs of graphs, in the form that benchmarks/alignment_graphs.py reads.

Each side has SIDE.tsv.gz (head, relation, tail) and SIDE_names.tsv.gz (node, name). The links are
in train.tsv.gz, valid.tsv.gz and test.tsv.gz. Changing the order of the draws changes the splits.
"""

from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import NamedTuple
from urllib.parse import unquote

from scipy.cluster.hierarchy import DisjointSet

from benchmarks.corpora.files import write_table

Rows = set[tuple[int, ...]]

SHARES = {"train": 0.24, "valid": 0.06, "test": 1.0}
"""Of the links, as in Berrendorf et al. (2020). The test split takes the rest."""
DELETED_SHARE = 0.15


class Side(NamedTuple):
    triples: Rows
    names: dict[int, str]

    def without(self, nodes: set[int]) -> "Side":
        return self._replace(triples={t for t in self.triples if nodes.isdisjoint(t[::2])})


def read_cells(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text("utf-8").split("\n") if line.strip()]


def read_ids(path: Path) -> Rows:
    return {tuple(map(int, row)) for row in read_cells(path)}


def renamed(ids: Iterable[int], prefix: str, draw: Random) -> dict[int, str]:
    """The sources' own ids can give the links away."""
    order = sorted(set(ids))
    draw.shuffle(order)
    return {old: f"{prefix}{new}" for new, old in enumerate(order)}


def split_links(links: Rows, draw: Random) -> dict[str, Rows]:
    """Links that share a node stay together, or training would answer for the test."""
    joined = DisjointSet(end for link in links for end in enumerate(link))
    for link in links:
        joined.merge(*enumerate(link))
    by_root: dict[object, Rows] = {}
    for link in sorted(links):
        by_root.setdefault(joined[0, link[0]], set()).add(link)
    groups = list(by_root.values())
    draw.shuffle(groups)
    splits: dict[str, Rows] = {name: set() for name in SHARES}
    for group in groups:
        short = (name for name in SHARES if len(splits[name]) < round(SHARES[name] * len(links)))
        splits[next(short)] |= group
    return splits


def write_pair(output: Path, left: Side, right: Side, links: Rows) -> str:
    draw = Random(0)
    lefts = renamed((node for triple in left.triples for node in triple[::2]), "L", draw)
    rights = renamed((node for triple in right.triples for node in triple[::2]), "R", draw)
    for side, (triples, names), nodes in ("left", left, lefts), ("right", right, rights):
        relations = renamed((triple[1] for triple in triples), f"{side[0]}r", draw)
        rows = ((nodes[h], relations[r], nodes[t]) for h, r, t in triples)
        write_table(output / f"{side}.tsv.gz", rows)
        named = (
            (nodes[old], " ".join(name.split())) for old, name in names.items() if old in nodes
        )
        write_table(output / f"{side}_names.tsv.gz", (row for row in named if row[1]))
    links = {(a, b) for a, b in links if a in lefts and b in rights}
    for split, part in split_links(links, draw).items():
        write_table(output / f"{split}.tsv.gz", ((lefts[a], rights[b]) for a, b in part))
    return f"{len(lefts):,} and {len(rights):,} nodes, {len(links):,} links"


def wk3l_side(folder: Path) -> Side:
    rows = read_cells(folder / "entity_dict.txt")
    names = {int(node): " ".join(words).replace("_", " ") for *words, node in rows}
    return Side(read_ids(folder / "triple_id.txt"), names)


def wk3l(sources: Path, output: Path) -> str:
    """This copy lacks the aligned triples that give most links, so equal names stand in."""
    data = sources / "ATransN/data"
    left, right = wk3l_side(data / "WK3l-15k_EN_D"), wk3l_side(data / "WK3l-15k_DE")
    links = read_ids(data / "SHARED/wk3l-15k_en_d_de_aligned_entity_id.txt")
    lefts, rights = map(set, zip(*links, strict=True))
    free = {name: b for b, name in right.names.items() if b not in rights}
    links |= {(a, free[name]) for a, name in left.names.items() if name in free and a not in lefts}
    return write_pair(output, left, right, links)


def dbpedia_side(folder: Path, number: int) -> Side:
    names = {
        int(node): unquote(iri.strip("<>").partition("/resource/")[2]).replace("_", " ")
        for node, iri in read_cells(folder / f"ent_ids_{number}")
    }
    return Side(read_ids(folder / f"triples_{number}"), names)


def dbp15k(sources: Path, output: Path) -> str:
    folder = sources / "LightEA/EA_datasets/DBP_FR_EN"
    links = read_ids(folder / "ref_ent_ids")
    return write_pair(output, dbpedia_side(folder, 1), dbpedia_side(folder, 2), links)


def srprs(sources: Path, output: Path) -> str:
    """Every node of the source has a partner, so some are deleted on each side."""
    folder = sources / "LightEA/EA_datasets/SRPRS_DE_EN"
    links = read_ids(folder / "sup_ent_ids") | read_ids(folder / "ref_ent_ids")
    count = round(DELETED_SHARE * len(links))
    drawn = Random("delete-0").sample(sorted(links), 2 * count)
    left = dbpedia_side(folder, 1).without({a for a, _ in drawn[:count]})
    right = dbpedia_side(folder, 2).without({b for _, b in drawn[count:]})
    return write_pair(output, left, right, links)
