"""Reading labels from CSV, SSSOM, RDF and OAEI's alignment format, told apart by their content."""

import codecs
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import yaml
from lxml import etree
from pyoxigraph import NamedNode, RdfFormat, parse

from kb.sources.rdfxml import copy_checked
from kb.vocabulary import expand
from recommender.alignment.formats import iris
from recommender.alignment.formats.graphs import IDENTITIES
from recommender.alignment.formats.tables import (
    as_typed,
    from_text,
    read_bytes,
    read_table,
    reading,
)
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import Label, Labels

_EQUIVALENCES = {
    *IDENTITIES,
    *(expand(f"owl:equivalent{kind}") for kind in ("Class", "Property")),
    expand("schema:sameAs"),
}
_BY_PEOPLE = {
    "",
    iris.CONFIRMED,
    f"{iris.SEMAPV}MappingReview",
    f"{iris.SEMAPV}UnspecifiedMatching",
}
_HEADINGS = {
    "left": "left leftid leftnode source sourceid subject subjectid entity1",
    "right": "right rightid rightnode target targetid object objectid entity2",
    "status": "status",
    "predicate": "predicate predicateid",
    "modifier": "predicatemodifier",
    "justification": "mappingjustification",
}
_STATUSES = ("confirmed", "inferred", "exclusive")
_TURTLE = re.compile(
    rb"(\s|#[^\n]*\n)*(@?(prefix|base)\s[^\n]*<|<[^>\s]+>\s+\S+\s+[^\n]*[.;,]\s*(\n|$))", re.I
)
_XML = re.compile(rb"\s*<(\?xml|!|[\w.:-]+\s+xml)")


class Imported(NamedTuple):
    labels: Labels
    skipped: dict[str, int]
    """How many rows were left out, by reason."""


class _Row(NamedTuple):
    where: str
    left: str
    right: str
    status: str
    """One of `_STATUSES`, or why the row is no label."""


def read_labels(path: Path, graphs: Graphs, accept_inferred: bool = False) -> Imported:
    """A link that a program inferred is not a decision, so it is skipped unless accepted."""
    labels, skipped = [], Counter[str]()
    prefixes: dict[str, str] = {}
    with reading(path):
        data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
        if _XML.match(data):
            rows = _xml_rows(data)
        elif _TURTLE.match(data):
            rows = _rdf_rows(data, RdfFormat.TURTLE)
        else:
            prefixes = _curie_map(text := data.decode())
            rows = _table_rows(text, prefixes)
        for row in rows:
            if row.status in _STATUSES and (accept_inferred or row.status != "inferred"):
                labels.append(_label(row, graphs, prefixes))
            else:
                skipped[row.status] += 1
        if not labels and not skipped:
            raise ValueError("it holds no links")
    return Imported(Labels.locate(labels, graphs), dict(skipped))


def _label(row: _Row, graphs: Graphs, prefixes: dict[str, str]) -> Label:
    """A link may be written in either direction."""

    def find(written: str, side: int) -> str | None:
        full = _expanded(written.removeprefix("<").removesuffix(">"), prefixes)
        if not written or full == iris.NO_PARTNER:
            return ""
        forms = written, full, iris.from_iri(full, SIDES[side]), as_typed(written)
        return next((form for form in forms if form in graphs[side].positions), None)

    for one, another in (row.left, row.right), (row.right, row.left):
        left, right = find(one, 0), find(another, 1)
        if left is not None and right is not None and (left or right):
            return Label(left or None, right or None)
    side, node = (1, row.right) if find(row.left, 0) is not None else (0, row.left)
    raise ValueError(f"{row.where}the {SIDES[side]} graph has no node {node!r}")


def _expanded(curie: str, prefixes: dict[str, str]) -> str:
    prefix, colon, local = curie.partition(":")
    return prefixes[prefix] + local if colon and prefix in prefixes else expand(curie)


def _curie_map(text: str) -> dict[str, str]:
    prefixes = {"sssom": iris.SSSOM, "semapv": iris.SEMAPV}
    comments = takewhile(lambda line: line.startswith("#"), io.StringIO(text, newline=None))
    header = "\n".join(line[1:].rstrip() for line in comments)
    if "curie_map" not in header:
        return prefixes
    try:
        return prefixes | {
            k: v + "" for k, v in yaml.load(header, yaml.BaseLoader)["curie_map"].items()
        }
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, RecursionError):
        raise ValueError("the curie_map in its header is not a YAML mapping of prefixes") from None


def _table_rows(text: str, prefixes: dict[str, str]) -> Iterator[_Row]:
    layouts = ("left", "right"), ("left", "predicate", "right")
    for line, cells in read_table(text, _HEADINGS, ("left", "right"), layouts):
        left, right = from_text(cells["left"]), from_text(cells["right"])
        status = cells.get("status", "").lower() or "confirmed"
        predicate = cells.get("predicate") or "owl:sameAs"
        if status not in _STATUSES:
            raise ValueError(f"line {line} has the status {status!r}; use {', '.join(_STATUSES)}")
        if status == "exclusive" and bool(left) == bool(right):
            raise ValueError(f"line {line} is exclusive, so it must name exactly one node")
        if cells.get("modifier") or _expanded(predicate, prefixes) not in _EQUIVALENCES:
            status = "not an equivalence"
        elif status != "exclusive" and not (left and right):
            status = "no partner given"
        elif _expanded(cells.get("justification", ""), prefixes) not in _BY_PEOPLE:
            status = "inferred"
        yield _Row(f"line {line}: ", left, right, status)


def _xml_rows(data: bytes) -> Iterator[_Row]:
    checked = io.BytesIO()
    copy_checked(io.BytesIO(data), checked)
    root = etree.fromstring(checked.getvalue())
    if root.find("{*}Alignment") is None:
        yield from _rdf_rows(checked.getvalue(), RdfFormat.RDF_XML)
        return
    for number, cell in enumerate(root.iter("{*}Cell"), 1):
        ends = (cell.find(f"{{*}}entity{side}") for side in (1, 2))
        left, right = (None if end is None else end.get(f"{{{iris.RDF}}}resource") for end in ends)
        status = "confirmed" if float(cell.findtext("{*}measure") or 1) >= 1 else "inferred"
        if not (left and right) or (cell.findtext("{*}relation") or "=").strip() != "=":
            status = "not an equivalence"
        yield _Row(f"cell {number}: ", left or "", right or "", status)


def _rdf_rows(data: bytes, syntax: RdfFormat) -> Iterator[_Row]:
    statuses: dict[tuple[str, str], str] = {}
    annotations: defaultdict[object, dict[str, str]] = defaultdict(dict)
    for subject, predicate, term, _ in parse(data, syntax, lenient=True):
        if not isinstance(term, NamedNode):
            continue
        if isinstance(subject, NamedNode) and predicate.value in _EQUIVALENCES:
            statuses[subject.value, term.value] = "confirmed"
        else:
            annotations[subject][predicate.value] = term.value
    for about in annotations.values():
        left, right = (about.get(f"{iris.OWL}annotated{end}", "") for end in ("Source", "Target"))
        if (left, right) in statuses or iris.NO_PARTNER in (left, right):
            by_people = about.get(f"{iris.SSSOM}mapping_justification", "") in _BY_PEOPLE
            statuses[left, right] = "confirmed" if by_people else "inferred"
    return (_Row("", *pair, status) for pair, status in statuses.items())
