"""The openings of CRAFT's articles, with UBERON as it was when they were annotated."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from lxml import etree
from pyoxigraph import NamedNode

from benchmarks.corpora.graph import COMMENT, RDFS, Graph
from benchmarks.corpora.linking import Mention, Text, Texts

OBO = "http://purl.obolibrary.org/obo/"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
RELATIONS = {"is_a:": f"{RDFS}subClassOf", "relationship: part_of": f"{OBO}BFO_0000050"}
QUOTED = re.compile(r'^(def|synonym): "((?:\\.|[^"\\])*)" *(EXACT|BROAD|NARROW)?', re.MULTILINE)
OPENING = re.compile(r"\s*(?:\S+\s+){1100}.*")
"""Up to the end of the paragraph that goes on after so many words, to keep the corpus small."""


def obo_iri(code: str) -> str:
    return OBO + code.replace(":", "_")


def add_uberon(graph: Graph, ontology: str, unused: set[str]) -> None:
    for stanza in ontology.split("\n["):
        term = re.match(r"Term]\nid: (UBERON:\S+)", stanza)
        name = re.search(r"\nname: (.*)", stanza)
        if not term or not name or term[1] in unused or "\nis_obsolete: true" in stanza:
            continue
        iri = obo_iri(term[1])
        graph.entity(iri, "http://www.w3.org/2002/07/owl#Class", name[1])
        for tag, words, scope in QUOTED.findall(stanza):
            synonym = f"{OBO_IN_OWL}has{scope.title() or 'Related'}Synonym"
            graph.state(iri, COMMENT if tag == "def" else synonym, re.sub(r"\\(.)", r"\1", words))
        for tag, predicate in RELATIONS.items():
            for code in re.findall(rf"\n{tag} (UBERON:\S+)", stanza):
                graph.state(iri, predicate, NamedNode(obo_iri(code)))


def continuous_mentions(knowtator: Any, graph: Graph) -> Iterator[Mention]:
    codes = {c.getparent().get("id"): c.get("id") for c in knowtator.iter("mentionClass")}
    for annotation in knowtator.iter("annotation"):
        if len(spans := annotation.findall("span")) == 1:
            iri = graph.known(obo_iri(codes[annotation.find("mention").get("id")]))
            yield Mention(int(spans[0].get("start")), int(spans[0].get("end")), iri, "anatomy")


def read(sources: Path, graph: Graph) -> Texts:
    articles = sources / "CRAFT/articles"
    uberon = sources / "CRAFT/concept-annotation/UBERON/UBERON"
    unused = (uberon / "unused_classes_for_UBERON_annotations.txt").read_text("utf-8").split()
    with ZipFile(uberon / "UBERON.obo.zip") as archive:
        add_uberon(graph, archive.read("UBERON.obo").decode(), set(unused))
    for split in "train", "dev", "test":
        for name in (articles / f"ids/craft-ids-{split}.txt").read_text("utf-8").split():
            whole = (articles / f"txt/{name}.txt").read_bytes().decode()
            text = opening[0] if (opening := OPENING.match(whole)) else whole
            knowtator = etree.parse(uberon / f"knowtator/{name}.txt.knowtator.xml")
            mentions = [m for m in continuous_mentions(knowtator, graph) if m.end <= len(text)]
            yield split, Text(name, text, mentions)
