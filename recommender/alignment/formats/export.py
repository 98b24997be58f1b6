"""Writing labels and inferred links. Each writer yields text piece by piece."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

import numpy as np
from pyoxigraph import Literal

from recommender.alignment.decisions import among, relation_of
from recommender.alignment.formats import FormatName, as_text, iris
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching

_MOST_INFERRED = 0.9999
_MATCHES = ("confirmed", "stated", "inferred")
_JUSTIFICATIONS = {"stated": iris.STATED, "inferred": iris.INFERRED}
_PREDICATES = {"broader": "skos:broadMatch", "narrower": "skos:narrowMatch"}
_OAEI_RELATIONS = dict.fromkeys(_MATCHES, "=") | {"broader": "&lt;", "narrower": "&gt;"}
_SSSOM_COLUMNS = (
    "subject_id subject_label predicate_id predicate_modifier object_id object_label "
    "mapping_justification confidence subject_source object_source comment"
)
_LICENSE = f"{iris.SSSOM}license/unspecified"
# A spreadsheet can call nothing from a cell such as "-ase enzymes", but it can from these.
_CALL = re.compile(r"=|[+\-@].*[(|!]")
# The local part of a CURIE is ASCII, so the rest of an IRI must go into its prefix.
_ASCII = re.compile(r"[\w.~!$&'()*+,;=@%/#:?-]*", re.ASCII)
# sssom-py also wants it to begin with a letter or digit.
_TO_LAST_SEGMENT = re.compile(r"(.*[/#:](?=\w))?")


class Link(NamedTuple):
    left: str
    right: str
    status: str
    """One of `_MATCHES`; exclusive, which leaves one side empty; different, broader or narrower."""
    confidence: float
    left_name: str
    right_name: str

    @property
    def iris(self) -> list[str]:
        nodes = zip(self[:2], SIDES, strict=True)
        return [iris.to_iri(node, side) if node else iris.NO_PARTNER for node, side in nodes]

    @property
    def justification(self) -> str:
        return _JUSTIFICATIONS.get(self.status, iris.CONFIRMED)


def list_links(
    graphs: Graphs, labels: Labels, inferred: Matching, stated: Labels | None = None
) -> list[Link]:
    """The labels, then the inferred links from the surest down.

    `stated` are those among the labels that no person has decided.
    """
    nodes = [[*graph.nodes, ""] for graph in graphs]
    names = [[*graph.names, ""] for graph in graphs]

    def link(i: int, j: int, status: str, confidence: float = 1.0) -> Link:
        return Link(nodes[0][i], nodes[1][j], status, confidence, names[0][i], names[1][j])

    links = []
    is_stated = among(labels.table, (stated or Labels()).table).tolist()
    for (i, j, verdict), by_files in zip(labels.table.tolist(), is_stated, strict=True):
        status: str = relation_of(i, j, verdict)
        if status == "match":
            status = "stated" if by_files else "confirmed"
        links.append(link(i, j, status))
    links.sort(key=lambda each: each.status not in _MATCHES)
    inferred = inferred.where(np.argsort(-inferred.scores, kind="stable"))
    for (i, j), score in zip(inferred.pairs.tolist(), inferred.scores.tolist(), strict=True):
        links.append(link(i, j, "inferred", min(round(score, 4), _MOST_INFERRED)))
    return links


def write_links(links: Sequence[Link], kind: FormatName, title: str) -> Iterator[str]:
    mapping_set = f"urn:linkwright:alignment:{quote(title, safe='')}"
    match kind:
        case "sssom":
            return _sssom(links, mapping_set)
        case "turtle":
            return _turtle(links, mapping_set)
        case "oaei":
            return _oaei(links)
    return _csv(links)


def _csv(links: Sequence[Link]) -> Iterator[str]:
    """Whoever reads it may take any row with two nodes for a match, so no other pair is in it."""
    rows = [Link._fields, *(link for link in links if link.status in (*_MATCHES, "exclusive"))]
    return _table(([as_text(str(cell)) for cell in row] for row in rows), ",")


def _sssom(links: Sequence[Link], mapping_set: str) -> Iterator[str]:
    prefixes = _Prefixes()
    rows: list[Sequence[object]] = [_SSSOM_COLUMNS.split()]
    sources = [prefixes.curie(iris.graph_iri(side)) for side in SIDES]
    for link in links:
        left, right = map(prefixes.curie, link.iris)
        names = [" ".join(name.split()) for name in link[-2:]]
        remarks = ["Stated in the sources."] * (link.status == "stated")
        for side, name in enumerate(names):
            # An apostrophe would become part of the label for the programs that read SSSOM.
            if _CALL.match(name):
                names[side] = ""
                remarks.append(f"The {SIDES[side]} name is {name}")
        predicate = _PREDICATES.get(link.status, "skos:exactMatch")
        mapping = left, names[0], predicate, "Not" * (link.status == "different"), right, names[1]
        justification = prefixes.curie(link.justification)
        rows.append((*mapping, justification, link.confidence, *sources, " ".join(remarks)))
    yield f"#mapping_tool: Linkwright\n#mapping_set_id: {mapping_set}\n#license: {_LICENSE}\n"
    yield "#curie_map:\n"
    for namespace, prefix in prefixes.items():
        yield f"#  {prefix}: {json.dumps(namespace, ensure_ascii=False)}\n"
    yield from _table(rows, "\t")


def _turtle(links: Sequence[Link], mapping_set: str) -> Iterator[str]:
    """A mapping set that describes every link. What is not a guess is asserted as well."""
    prefixes = _Prefixes()
    for link in links:
        for iri in link.iris:
            prefixes.curie(iri)
    yield "# Written by Linkwright.\n"
    for namespace, prefix in {iris.OWL: "owl", **prefixes}.items():
        yield f"@prefix {prefix}: <{namespace}> .\n"
    yield (
        f'\n<{mapping_set}> a sssom:MappingSet ; sssom:mapping_tool "Linkwright" ;\n'
        f"  <http://purl.org/dc/terms/license> <{_LICENSE}> .\n"
    )
    for link in links:
        left, right = link.iris
        predicate = _PREDICATES.get(link.status)
        if link.status in ("confirmed", "stated"):
            predicate = "owl:sameAs"
        if predicate:
            yield f"\n<{left}> {predicate} <{right}> ."
        about = [
            # An OWL reader would assert an axiom, whether or not its triple is there.
            *["a owl:Axiom"] * bool(predicate),
            f"owl:annotatedSource <{left}>",
            f"owl:annotatedProperty {predicate or 'skos:exactMatch'}",
            *["sssom:predicate_modifier sssom:NegatedPredicate"] * (link.status == "different"),
            f"owl:annotatedTarget <{right}>",
            *(
                f"sssom:{end}_label {Literal(name)}"
                for end, name in zip(("subject", "object"), link[-2:], strict=True)
                if name
            ),
            f"sssom:mapping_justification {prefixes.curie(link.justification)}",
            f"sssom:confidence {link.confidence:.4f}e0",
        ]
        yield f"\n<{mapping_set}> sssom:mappings [ " + " ;\n  ".join(about) + " ] .\n"


def _oaei(links: Sequence[Link]) -> Iterator[str]:
    """The format cannot say that a node has no partner, or that a pair is none."""
    yield (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f'<rdf:RDF xmlns="{iris.ALIGN}" xmlns:rdf="{iris.RDF}" xmlns:sssom="{iris.SSSOM}">\n'
        "<Alignment>\n<xml>yes</xml>\n<level>0</level>\n<type>**</type>\n"
    )
    for number, side in enumerate(SIDES, 1):
        yield f'<onto{number}><Ontology rdf:about="{iris.graph_iri(side)}"/></onto{number}>\n'
    for link in links:
        if relation := _OAEI_RELATIONS.get(link.status):
            left, right = map(quoteattr, link.iris)
            yield (
                f"<map><Cell>\n  <entity1 rdf:resource={left}/>\n"
                f"  <entity2 rdf:resource={right}/>\n"
                f"  <relation>{relation}</relation>\n"
                '  <measure rdf:datatype="http://www.w3.org/2001/XMLSchema#float">'
                f"{link.confidence}</measure>\n"
                f"  <sssom:mapping_justification>{link.justification}"
                "</sssom:mapping_justification>\n</Cell></map>\n"
            )
    yield "</Alignment>\n</rdf:RDF>\n"


class _Prefixes(dict[str, str]):
    """The prefix of each namespace in use."""

    def __init__(self) -> None:
        known = {namespace: prefix for prefix, namespace in iris.PREFIXES.items()}
        # sssom-py takes the set's own id for a CURIE with the prefix "urn".
        super().__init__(known | {"urn:": "urn", "urn:linkwright:": "linkwright"})
        self._known = len(self)

    def curie(self, iri: str) -> str:
        cut = len(iri) - len(_ASCII.findall(iri[::-1])[0])
        cut += len(_TO_LAST_SEGMENT.findall(iri[cut:])[0])
        return f"{self.setdefault(iri[:cut], f'ns{len(self) - self._known + 1}')}:{iri[cut:]}"


def _table(rows: Iterable[Iterable[object]], separator: str) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line, delimiter=separator)
    for row in rows:
        writer.writerow(row)
        yield line.getvalue().removesuffix("\r\n") + "\n"
        line.seek(0)
        line.truncate()
