"""The 1641 Depositions, with the knowledge base of Klie et al. (2020)."""

import csv
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote, unquote

from pyoxigraph import NamedNode

from benchmarks.corpora.files import read_json
from benchmarks.corpora.graph import ALIAS, Graph
from benchmarks.corpora.linking import Mention, Text, Texts
from recommender.corpora.nif import read_nif

DEPOSITIONS = "http://www.gleipnir.de/1641/ns/1.0#"
DBPEDIA = "http://dbpedia.org/resource/"
PROVINCES = {
    "Connacht": "Galway Leitrim Mayo Roscommon Sligo",
    "Leinster": "Carlow Dublin Kildare Kilkenny Laois Longford Louth Meath Offaly Westmeath"
    " Wexford Wicklow",
    "Munster": "Clare Cork Kerry Limerick Tipperary Waterford",
    "Ulster": "Antrim Armagh Cavan Derry Donegal Down Fermanagh Monaghan Tyrone",
}
COUNTIES = [f"County {name}" for names in PROVINCES.values() for name in names.split()]


def iri_for_label(label: str) -> str:
    """The paper identifies an entity by its label, which merges namesakes."""
    return DEPOSITIONS + quote("_".join(label.split()), safe="")


def add_entity(graph: Graph, kind: str, label: str, description: str, source: str) -> str:
    iri = iri_for_label(label)
    graph.entity(iri, DEPOSITIONS + kind, label, description)
    if source.startswith(DBPEDIA):
        graph.state(iri, f"{DEPOSITIONS}dbpedia", NamedNode(quote(source, safe="%'(),/:")))
    return iri


def add_table(graph: Graph, kind: str, table: Path, dump: Path) -> dict[str, tuple[str, str]]:
    """Returns the entity that each IRI of the corpus now stands for, and its kind."""
    fetched = {
        found["subj"]["value"]: (found["label"]["value"], found["desc"]["value"])
        for found in read_json(dump)["results"]["bindings"]
    }
    moved, duplicates = {}, []
    with table.open(encoding="utf-8", newline="") as lines:
        for cells in csv.DictReader(lines, dialect="excel-tab"):
            row = defaultdict(str, {column: text.strip() for column, text in cells.items()})
            source = row["Original IRI"]
            resource_name = unquote(source.removeprefix(DBPEDIA)).replace("_", " ")
            label, description = fetched.get(source, (resource_name, row["Description"]))
            moved[source] = iri_for_label(label := row["Label"] or label), kind
            if row["Duplicate"] == "x":
                duplicates.append((label, row["Description"], source))
                continue
            iri = add_entity(graph, kind, label, description, source)
            graph.state(iri, ALIAS, row["Alt Label"])
            graph.state(iri, f"{DEPOSITIONS}hasTitle", row["Title"])
            graph.state(iri, f"{DEPOSITIONS}placeOfBirth", row["Place of Birth"])
            if kind == "Place" and not source.startswith(DBPEDIA):
                for county in filter(description.endswith, COUNTIES):
                    graph.state(iri, f"{DEPOSITIONS}county", NamedNode(iri_for_label(county)))
    for source, (label, description) in fetched.items():
        add_entity(graph, kind, label, description, source)
    for label, description, source in duplicates:
        if iri_for_label(label) not in graph.nodes:
            add_entity(graph, kind, label, description, source)
    return moved


def read(sources: Path, graph: Graph) -> Texts:
    clone = sources / "acl2020-interactive-entity-linking"
    kb = clone / "linker/data/depositions/kb"
    for county in COUNTIES:
        add_entity(graph, "County", county, "", DBPEDIA + county.replace(" ", "_"))
    moved = add_table(graph, "Person", kb / "irish_kb_persons.csv", kb / "person.json")
    moved |= add_table(graph, "Place", kb / "irish_kb_places.csv", kb / "places.json")
    for document in read_nif(clone / "data-converter/hist1641.ttl", no_entity=()):
        mentions = [
            Mention(begin, end, *moved[iris[0]]) for begin, end, iris in document.annotations
        ]
        name = Path(document.name.rpartition("=")[2]).stem
        yield "all", Text(name, document.text, mentions)
