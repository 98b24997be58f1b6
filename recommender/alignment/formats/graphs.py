"""Graphs from knowledge bases, files and lists of triples, with the identities that they state."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from urllib.parse import unquote

from kb.catalog import Catalog
from kb.errors import KnowledgeBaseError
from kb.graph import Graph as Stated
from kb.settings import KnowledgeBaseSettings
from kb.sources.files import read_statements
from kb.vocabulary import expand
from recommender.alignment.formats.tables import as_typed, read_bytes, read_table, reading, suffix
from recommender.alignment.graphs import SIDES, Graph, Graphs, check_size
from recommender.alignment.labels import Label, Labels
from recommender.errors import InvalidInput

IDENTITIES = frozenset(
    form for short in ("owl:sameAs", "skos:exactMatch") for form in (short, expand(short))
)
_NAMING = frozenset(
    {"name", "label"}
    | {
        form.lower()
        for short in ("rdfs:label", "skos:prefLabel")
        for form in (short, expand(short))
    }
)
_TABLES = (".tsv", ".csv", ".tab", ".txt", "")
_TRIPLE_HEADINGS = {
    "head": "head subject subj source from entity1 node1",
    "relation": "relation rel relationship predicate pred property",
    "tail": "tail object obj target to entity2 node2",
}
_NAME_HEADINGS = {"node": "node id iri uri entity", "name": "name label"}


def from_triples(triples: Iterable[Sequence[str]], names: Mapping[str, str]) -> Stated:
    stated = Stated([], dict(names), [])
    for head, relation, tail in triples:
        if relation in IDENTITIES:
            stated.same_as.append((head, tail))
        else:
            stated.triples.append((head, relation, tail))
    return stated


def read_graph(path: Path, names: Path | None = None) -> Stated:
    """A table of triples, or any file that serves as a knowledge base."""
    stated = _read_triples(path) if suffix(path) in _TABLES else _read_rdf(path)
    if names:
        with reading(names):
            text = as_typed(read_bytes(names).decode("utf-8-sig"))
            rows = read_table(text, _NAME_HEADINGS, ("node", "name"), [("node", "name")])
            stated.names.update((row["node"], row["name"]) for _, row in rows if row["node"])
    if not stated.names:
        stated.names.update(_readable_ids({n for triple in stated.triples for n in triple[::2]}))
    return stated


def build_graphs(stated: Sequence[Stated], most_triples: int, most_nodes: int) -> Graphs:
    graphs = []
    for side, source in zip(SIDES, stated, strict=True):
        check_size(side, "triples", len(source.triples), most_triples)
        try:
            graphs.append(Graph.from_triples(source.triples, source.names))
        except InvalidInput as error:
            raise InvalidInput(f"The {side} graph cannot be used. {error}") from None
        check_size(side, "nodes", len(graphs[-1]), most_nodes)
    return graphs[0], graphs[1]


def stated_matches(stated: Sequence[Stated], graphs: Graphs) -> Labels:
    """Nodes that either graph says are the same, that have one IRI, or that share a third one."""
    holders: list[defaultdict[str, set[str]]] = [defaultdict(set), defaultdict(set)]
    for source, graph, held in zip(stated, graphs, holders, strict=True):
        for node in graph.nodes:
            if "://" in node or node.startswith("urn:"):
                held[node].add(node)
        for node, other in source.same_as + [link[::-1] for link in source.same_as]:
            if node in graph.positions:
                held[other].add(node)
    left, right = (graph.positions for graph in graphs)
    matches = [Label(a, b) for a, b in stated[0].same_as if a in left and b in right]
    matches += [Label(a, b) for b, a in stated[1].same_as if a in left and b in right]
    for iri in holders[0].keys() & holders[1].keys():
        # An identifier that many nodes claim is a placeholder, not an identity.
        if max(len(holders[0][iri]), len(holders[1][iri])) <= 5:
            matches += [Label(*pair) for pair in product(holders[0][iri], holders[1][iri])]
    return Labels.locate(matches, graphs)


def _read_triples(path: Path) -> Stated:
    triples = []
    names: dict[str, str] = {}
    layouts = ("head", "relation", "tail"), ("head", "tail")
    with reading(path):
        text = as_typed(read_bytes(path).decode("utf-8-sig"))
        for line, row in read_table(text, _TRIPLE_HEADINGS, ("head", "tail"), layouts):
            head, relation, tail = row["head"], row.get("relation", ""), row["tail"]
            if not head or not tail:
                raise ValueError(f"line {line} lacks its head or its tail")
            if relation.lower() in _NAMING:
                names[head] = min(tail, names.get(head, tail))
            else:
                triples.append((head, relation, tail))
    return from_triples(triples, names)


def _read_rdf(path: Path) -> Stated:
    """As a knowledge base, whose entities are what has a name; if few have, as it stands."""
    with tempfile.TemporaryDirectory() as folder:
        catalog = Catalog({path.name: KnowledgeBaseSettings(source=str(path))}, Path(folder))
        try:
            stated = catalog.graph(path.name)
        except KnowledgeBaseError:
            stated = Stated([], {}, [])
    if stated.triples:
        return stated
    try:
        links = [statement[:3] for statement in read_statements(path) if statement[3] is None]
    except KnowledgeBaseError as error:
        raise InvalidInput(str(error).replace(str(path), path.name)) from None
    mostly_named = 2 * len(stated.names) >= len({head for head, _, _ in links})
    return stated if stated.names and mostly_named else from_triples(links, stated.names)


def _readable_ids(nodes: set[str]) -> dict[str, str]:
    """Ids such as "Berlin" or ".../Ada_Lovelace" serve as names; "Q64" or "1207" would mislead."""
    local = {node: unquote(re.split("[/#]", node)[-1]) if "://" in node else node for node in nodes}
    if 2 * sum(bool(re.search(r"\d", name)) for name in local.values()) >= len(nodes):
        return {}
    return {node: name.replace("_", " ") for node, name in local.items()}
