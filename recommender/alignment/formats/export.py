"""Writing confirmed and inferred links. Each writer yields text piece by piece."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from recommender.alignment.formats import FormatName, iris
from recommender.alignment.formats.tables import as_text
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import NOBODY, Labels
from recommender.alignment.matching import Matching

# Only a confirmed link has the confidence 1, since OAEI's format has no other way to tell.
_MOST_INFERRED = 0.9999


class Link(NamedTuple):
    left: str
    right: str
    status: str
    """confirmed, inferred, or exclusive, which leaves one side empty."""
    confidence: float
    left_name: str
    right_name: str

    @property
    def iris(self) -> list[str]:
        nodes = zip(self[:2], SIDES, strict=True)
        return [iris.to_iri(node, side) if node else iris.NO_PARTNER for node, side in nodes]

    @property
    def justification(self) -> str:
        return iris.INFERRED if self.status == "inferred" else iris.CONFIRMED


def list_links(graphs: Graphs, labels: Labels, inferred: Matching) -> list[Link]:
    """The labels, then the inferred links from the surest down."""
    nodes = [[*graph.nodes, ""] for graph in graphs]
    names = [[*graph.names, ""] for graph in graphs]

    def link(pair: list[int], status: str, confidence: float) -> Link:
        i, j = pair
        return Link(nodes[0][i], nodes[1][j], status, confidence, names[0][i], names[1][j])

    links = [link(pair, "confirmed", 1.0) for pair in labels.matches.tolist()]
    links += [link(pair, "exclusive", 1.0) for pair in labels.rows.tolist() if NOBODY in pair]
    scored = sorted(zip((-inferred.scores).tolist(), inferred.pairs.tolist(), strict=True))
    return links + [link(pair, "inferred", min(round(-s, 4), _MOST_INFERRED)) for s, pair in scored]


def write_links(links: Sequence[Link], kind: FormatName, title: str) -> Iterator[str]:
    if kind == "sssom":
        return _sssom(links, title)
    if kind == "csv":
        return _table([Link._fields, *links], ",")
    return _turtle(links) if kind == "turtle" else _oaei(links)


def _table(rows: Iterable[Iterable[object]], separator: str) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line, delimiter=separator)
    for row in rows:
        writer.writerow([as_text(str(cell)) for cell in row])
        yield line.getvalue().removesuffix("\r\n") + "\n"
        line.seek(0)
        line.truncate()


def _sssom(links: Sequence[Link], title: str) -> Iterator[str]:
    prefixes = {iris.SSSOM: "sssom", iris.SEMAPV: "semapv", "urn:linkwright:": "linkwright"}

    def curie(iri: str) -> str:
        cut = max(map(iri.rfind, "/#:")) + 1
        return f"{prefixes.setdefault(iri[:cut], f'ns{len(prefixes) - 2}')}:{iri[cut:]}"

    header = (
        "subject_id subject_label predicate_id object_id object_label mapping_justification "
        "confidence subject_source object_source"
    )
    rows: list[Sequence[object]] = [header.split()]
    sources = [curie(iris.graph_iri(side)) for side in SIDES]
    for link in links:
        left, right = map(curie, link.iris)
        left_name, right_name = (re.sub(r"\s+", " ", name) for name in link[-2:])
        mapping = left, left_name, "skos:exactMatch", right, right_name
        rows.append((*mapping, curie(link.justification), link.confidence, *sources))
    yield "#curie_map:\n#  skos: http://www.w3.org/2004/02/skos/core#\n"
    for namespace, prefix in prefixes.items():
        yield f"#  {prefix}: {json.dumps(namespace, ensure_ascii=False)}\n"
    yield f"#mapping_set_id: urn:linkwright:alignment:{quote(title, safe='')}\n"
    yield f"#license: {iris.SSSOM}license/unspecified\n#mapping_tool: Linkwright\n"
    yield from _table(rows, "\t")


def _turtle(links: Sequence[Link]) -> Iterator[str]:
    """Each link is asserted, and annotated as an OWL axiom. An exclusive is only annotated."""
    yield f"@prefix owl: <{iris.OWL}> .\n@prefix sssom: <{iris.SSSOM}> .\n"
    for link in links:
        left, right = link.iris
        asserted = "" if link.status == "exclusive" else f"<{left}> owl:sameAs <{right}> .\n"
        kind = "sssom:Mapping" if link.status == "exclusive" else "owl:Axiom"
        yield (
            f"\n{asserted}[] a {kind} ; owl:annotatedSource <{left}> ;\n"
            f"  owl:annotatedProperty owl:sameAs ; owl:annotatedTarget <{right}> ;\n"
            f"  sssom:mapping_justification <{link.justification}> ;\n"
            f"  sssom:confidence {link.confidence:.4f}e0 .\n"
        )


def _oaei(links: Sequence[Link]) -> Iterator[str]:
    """The format cannot say that a node has no partner."""
    yield (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f'<rdf:RDF xmlns="{iris.ALIGN}" xmlns:rdf="{iris.RDF}">\n'
        "<Alignment>\n<xml>yes</xml>\n<level>0</level>\n<type>**</type>\n"
    )
    for number, side in enumerate(SIDES, 1):
        yield f'<onto{number}><Ontology rdf:about="{iris.graph_iri(side)}"/></onto{number}>\n'
    for link in links:
        if link.status != "exclusive":
            left, right = map(quoteattr, link.iris)
            yield (
                f"<map><Cell>\n  <entity1 rdf:resource={left}/>\n"
                f"  <entity2 rdf:resource={right}/>\n"
                "  <relation>=</relation>\n"
                '  <measure rdf:datatype="http://www.w3.org/2001/XMLSchema#float">'
                f"{link.confidence}</measure>\n</Cell></map>\n"
            )
    yield "</Alignment>\n</rdf:RDF>\n"
