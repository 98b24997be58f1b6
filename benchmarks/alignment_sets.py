"""Tasks with known links: the public sets, harder variants of them, and generated persons."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from recommender.alignment.graphs import SIDES, Graph, Graphs, Record
from recommender.alignment.labels import Label, Labels
from recommender.alignment.sources import read_file


@dataclass(frozen=True)
class Case:
    graphs: Graphs
    links: list[tuple[str, str]]
    scope: dict[str, list[str]] | None = None
    """The only nodes that are asked about and judged."""

    @property
    def gold(self) -> Labels:
        left, right = (graph.positions for graph in self.graphs)
        read = [Label(a, b) for a, b in self.links if a in left and b in right]
        return Labels.locate(read, self.graphs)


def read_sets(folder: Path) -> dict[str, list[Case]]:
    """The six public sets by name, their variants as "name:variant", and generated persons."""
    names = "anatomy", "gnd-persons", "dh", "restaurants", "dblp-acm", "abt-buy"
    sets = {name: read_set(folder / name) for name in names}
    return sets | {
        "anatomy:labels": [labels_only(thinned(sets["anatomy"][0], 0.6))],
        "gnd-persons:labels": [labels_only(thinned(sets["gnd-persons"][0], 0.7))],
        "dblp-acm:copies": [with_copies(thinned(sets["dblp-acm"][0], 0.6))],
        "abt-buy:half": [thinned(sets["abt-buy"][0], 0.5)],
        "abt-buy:labels": [labels_only(thinned(sets["abt-buy"][0], 0.8))],
        "persons": [persons(2000)],
        "persons:small": [persons(150, 0.8, seed=1)],
    }


def read_set(folder: Path) -> list[Case]:
    """A folder with left.*, right.*, gold.tsv and perhaps scope.tsv, or folders that have them."""
    cases = []
    for gold in sorted(folder.rglob("gold.tsv")):
        left, right = (read_file(next(gold.parent.glob(f"{side}.*"))) for side in SIDES)
        scope = None
        if (path := gold.with_name("scope.tsv")).exists():
            scope = {side: [node for on, node in _rows(path) if on == side] for side in SIDES}
        cases.append(Case((left, right), _rows(gold), scope))
    return cases


def thinned(case: Case, share: float) -> Case:
    """Each side keeps this share of its nodes, so fewer have a partner."""
    draw, graphs = random.Random(0), []
    for graph in case.graphs:
        kept = {node: record for node, record in _records(graph).items() if draw.random() < share}
        graphs.append(
            Graph.from_triples([t for t in _triples(graph) if {*t[::2]} <= kept.keys()], kept)
        )
    left, right = graphs
    links = [(a, b) for a, b in case.links if a in left.positions and b in right.positions]
    return Case((left, right), links)


def labels_only(case: Case) -> Case:
    """With one name for a node, and no other field."""
    left, right = (
        replace(
            graph, records=[Record(each.labels[:1], types=each.types) for each in graph.records]
        )
        for graph in case.graphs
    )
    return replace(case, graphs=(left, right))


def with_copies(case: Case) -> Case:
    """The right side lists a third of its records again, carelessly, as a harvested index does."""
    draw, records = random.Random(0), _records(case.graphs[1])
    copies = {}
    for node, record in list(records.items()):
        while draw.random() < 0.33:
            words = record.labels[0].split()
            words = [_mistyped(word, draw) if draw.random() < 0.08 else word for word in words]
            if draw.random() < 0.2 and len(words) > 4:
                del words[draw.randrange(len(words))]
            literals = tuple(
                (field, " ".join(value.split()[: draw.choice([3, 9, 99])]))
                for field, value in record.literals
                if draw.random() < 0.6
            )
            copies.setdefault(node, []).append(copy := f"copy{len(records)}")
            records[copy] = msgspec.structs.replace(
                record, labels=(" ".join(words),), literals=literals
            )
    links = case.links + [(a, copy) for a, b in case.links for copy in copies.get(b, ())]
    return Case((case.graphs[0], Graph.from_triples([], records)), links)


def persons(size: int, overlap: float = 0.5, seed: int = 0) -> Case:
    """Two registers with many namesakes. One has a column for each fact, the other a note."""
    draw = random.Random(seed)

    def pool(count: int) -> list[str]:
        syllables = [a + b + c for a in "bdfghklmnprstvw" for b in "aeiou" for c in ("", *"lnrs")]
        return [
            "".join(draw.choices(syllables, k=draw.randint(2, 3))).title() for _ in range(count)
        ]

    def common(values: list[str]) -> str:
        return values[int(len(values) * draw.random() ** 3)]

    def copied(word: str) -> str:
        return _mistyped(word, draw) if draw.random() < 0.12 else word

    given, families, towns, trades = pool(300), pool(size // 3), pool(400), pool(40)
    left, right, links = {}, {}, []
    for number in range(round(size * (2 - overlap))):
        names = [common(given) for _ in range(draw.choice([1, 1, 2]))]
        family, town, trade = common(families), common(towns), common(trades).lower()
        year, month, day = draw.randint(1700, 1850), draw.randint(1, 12), draw.randint(1, 28)
        death = year + draw.randint(20, 90)
        if number < size:
            facts = {"Born": f"{day}.{month}.{year}", "Died": str(death), "Town": town}
            literals = tuple(fact for fact in facts.items() if draw.random() < 0.8)
            left[f"a{number}"] = Record((" ".join([*names, family]),), literals=literals)
        if number >= size * (1 - overlap):
            written = [f"{name[0]}." if draw.random() < 0.1 else copied(name) for name in names]
            name = f"{copied(family)}, {' '.join(written[: draw.choice([1, 2, 2])])}"
            born = year + draw.choice([0] * 18 + [-1, 1])
            parts = [f"{trade} in {copied(town)}", f"({born}–{death})"]
            note = " ".join(part for part in parts if draw.random() < 0.85)
            right[f"b{number}"] = Record((name,), literals=(("Remarks", note),) if note else ())
            links += [(f"a{number}", f"b{number}")] * (number < size)
    return Case((Graph.from_triples([], left), Graph.from_triples([], right)), links)


def _mistyped(word: str, draw: random.Random) -> str:
    at = draw.randrange(len(word))
    return word[:at] + draw.choice(["", *"aehnrst"]) + word[at + 1 :]


def _records(graph: Graph) -> dict[str, Record]:
    return dict(zip(graph.nodes, graph.records, strict=True))


def _triples(graph: Graph) -> list[tuple[str, str, str]]:
    return [(graph.nodes[h], graph.relations[r], graph.nodes[t]) for h, r, t in graph.triples]


def _rows(path: Path) -> list[tuple[str, str]]:
    return [tuple(line.split("\t")) for line in path.read_text(encoding="utf-8").splitlines()]
