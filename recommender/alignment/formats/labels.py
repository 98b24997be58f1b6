"""Reading labels from tables, SSSOM, RDF and OAEI's alignment format, told apart by content."""

import codecs
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from lxml import etree
from pyoxigraph import NamedNode, RdfFormat, parse

from kb.archives import ArchiveError, read_unpacked
from kb.sources.rdfxml import copy_checked
from kb.tabular import decode, read_tables
from kb.vocabulary import expand
from recommender.alignment.formats import iris
from recommender.alignment.formats.claims import RELATIONS, Author, Claim, claim, word
from recommender.alignment.formats.label_tables import layout_of, table_claims
from recommender.alignment.graphs import SIDES, Graphs
from recommender.alignment.labels import NOBODY, Labels, Verdict
from recommender.errors import InvalidInput

_TURTLE = re.compile(
    rb"(\s|#[^\n]*\n)*(@?(prefix|base)\s[^\n]*<|<[^>\s]+>\s+\S+\s+[^\n]*[.;,]\s*(\n|$))", re.I
)
_XML = re.compile(rb"\s*<(\?xml|!|[\w.:-]+\s+xml)")
_SSSOM_HEADER = re.compile(rb'(\s*"?#[^\r\n]*)+')
_SLOTS = {
    "annotatedproperty": "predicate",
    "predicatemodifier": "modifier",
    "mappingjustification": "justification",
    "matchtype": "justification",
    "confidence": "confidence",
    "revieweragreement": "agreement",
    "reviewerid": "reviewer",
    "reviewerlabel": "reviewer",
    "annotatedsource": "left",
    "annotatedtarget": "right",
}
_REVERSED = {Verdict.BROADER: Verdict.NARROWER, Verdict.NARROWER: Verdict.BROADER}
_UNKNOWN_NODE = "not in the graphs"
_PLACES_NAMED = 10


@dataclass(frozen=True)
class Imported:
    labels: Labels
    stated: Labels
    """The matches among them that the file asserts, with no word on who decided them."""
    skipped: dict[str, int]
    """How many rows were left out, by reason."""
    notes: list[str]
    """The same in sentences, which name the rows."""


def read_labels(
    path: Path, graphs: Graphs, accept_inferred: bool = False, metadata: Path | None = None
) -> Imported:
    """Only a person's decisions are labels, unless `accept_inferred` vouches for every row.

    `metadata` is the YAML file of an SSSOM table. By default it is looked for beside the table.
    """
    notes: list[str] = []
    try:
        data = read_unpacked(path).removeprefix(codecs.BOM_UTF8)
        header: dict[str, Any] = {}
        if _XML.match(data):
            claims = _xml_claims(data)
        elif _TURTLE.match(data):
            claims = _rdf_claims(data, RdfFormat.TURTLE)
        else:
            header, data = _split_header(data, metadata or _beside(path))
            tables = read_tables(data, notes.append, is_header=layout_of)
            claims = table_claims(tables, header.get("mapping_tool") == "Linkwright", notes.append)
        # A published set covers more than a task may. In a plain list, an unknown id is a slip.
        published = bool(header or _XML.match(data) or _TURTLE.match(data))
        return _collect(claims, _Nodes(graphs, header), accept_inferred, published, notes)
    except (OSError, ArchiveError, SyntaxError, ValueError) as error:
        raise InvalidInput(f"{path.name} cannot be read: {error}") from None


class _Nodes:
    """Finds nodes by the ways in which files write them."""

    def __init__(self, graphs: Graphs, header: dict[str, Any]) -> None:
        self._graphs = graphs
        self._prefixes = iris.PREFIXES | header.get("curie_map", {})

    def row(self, claim: Claim, verdict: Verdict) -> tuple[int, int, Verdict] | None:
        """A link may be written in either direction."""
        for one, another, said in (
            (claim.left, claim.right, verdict),
            (claim.right, claim.left, _REVERSED.get(verdict, verdict)),
        ):
            left, right = self._find(one, 0), self._find(another, 1)
            if left is not None and right is not None:
                return left, right, said
        return None

    def fault(self, claim: Claim) -> str:
        side = int(self._find(claim.left, 0) is not None)
        node = claim.right if side else claim.left
        fault = f"{claim.place}: the {SIDES[side]} graph has no node {node!r}"
        if (curie := re.fullmatch(r"(\w+):[^/:]+", node)) and curie[1] not in self._prefixes:
            fault += (
                f". If '{curie[1]}' is a prefix, declare it in a curie_map, in the file's header or"
                " in its .sssom.yml file"
            )
        return fault

    def _find(self, written: str, side: int) -> int | None:
        positions = self._graphs[side].positions
        if written in positions:
            return positions[written]
        bare = written.removeprefix("<").removesuffix(">")
        prefix, colon, local = bare.partition(":")
        full = (
            self._prefixes[prefix] + local if colon and prefix in self._prefixes else expand(bare)
        )
        if not written or full == iris.NO_PARTNER:
            return NOBODY
        forms = full, iris.from_iri(full, SIDES[side]), expand(f"obo:{prefix}_{local}")
        for form in forms:
            if (found := positions.get(form, self._composed[side].get(_plain(form)))) is not None:
                return found
        return None

    @cached_property
    def _composed(self) -> list[dict[str, int]]:
        """A table's cells come in one Unicode form, and a graph's ids in any."""
        return [
            {_plain(node): at for at, node in enumerate(graph.nodes) if not node.isascii()}
            for graph in self._graphs
        ]


def _collect(
    claims: Iterable[Claim], nodes: _Nodes, accept: bool, published: bool, notes: list[str]
) -> Imported:
    rows: dict[Author, list[tuple[int, int, Verdict]]] = {"person": [], "unknown": []}
    places: defaultdict[str, list[str]] = defaultdict(list)
    unknown = []
    for each in claims:
        author = "person" if accept else each.author
        if isinstance(each.verdict, str):
            reason = each.verdict
        elif author == "program" or (author == "unknown" and each.verdict != Verdict.MATCH):
            reason = "inferred"
        elif not (row := nodes.row(each, each.verdict)):
            reason = _UNKNOWN_NODE
            unknown.append(each)
        elif NOBODY in row[:2] and (row[0] == row[1] or row[2] or author != "person"):
            reason = "no partner given"
        else:
            rows[author].append(row)
            continue
        places[reason].append(each.place)
    decided, stated = (Labels(np.array(each, np.int32).reshape(-1, 3)) for each in rows.values())
    if unknown and not (published and len(decided | stated)):
        raise ValueError(nodes.fault(unknown[0]))
    if not places and not len(decided | stated):
        raise ValueError("it holds no links")
    for reason, where in places.items():
        named = ", ".join(where[:_PLACES_NAMED]) + (", …" if len(where) > _PLACES_NAMED else "")
        why = "no person is said to have decided them" if reason == "inferred" else reason
        notes.append(f"Left out {len(where):,} ({why}): {named}.")
    stated -= Labels(decided.table[:, :2])
    skipped = {reason: len(where) for reason, where in places.items()}
    return Imported(decided | stated, stated, skipped, notes)


def _beside(path: Path) -> Path | None:
    stem = re.sub(r"(\.sssom)?\.\w+(\.gz)?$", "", path.name)
    names = (f"{stem}.sssom.{suffix}" for suffix in ("yml", "yaml"))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def _split_header(data: bytes, metadata: Path | None) -> tuple[dict[str, Any], bytes]:
    """SSSOM's metadata, and the table with empty lines in its place."""
    found = _SSSOM_HEADER.match(data)
    if found and b"curie_map" in found[0]:
        lines = decode(found[0]).splitlines()
        data = b"\n" * (len(lines) - 1) + data[found.end() :]
        # A spreadsheet pads these lines with empty cells, and quotes some.
        cells = (line.rstrip("\t,; ").lstrip() for line in lines)
        unquoted = (cell[1:-1].replace('""', '"') if cell[:1] == '"' else cell for cell in cells)
        text = "\n".join(line[1:] for line in unquoted)
    elif metadata:
        text = decode(metadata.read_bytes())
    else:
        return {}, data
    try:
        header = yaml.load(text, yaml.BaseLoader)
        return header | {"curie_map": {k: v + "" for k, v in header["curie_map"].items()}}, data
    except (yaml.YAMLError, KeyError, TypeError, AttributeError, RecursionError):
        raise ValueError("its curie_map is not a YAML mapping of prefixes") from None


def _xml_claims(data: bytes) -> Iterator[Claim]:
    checked = io.BytesIO()
    copy_checked(io.BytesIO(data), checked)
    root = etree.fromstring(checked.getvalue())
    if root.find("{*}Alignment") is None:
        yield from _rdf_claims(checked.getvalue(), RdfFormat.RDF_XML)
        return
    # Many matchers give every link the measure 1. Only in our own files does it mean a decision.
    ours = root.find(f".//*[@{{{iris.RDF}}}about='{iris.graph_iri('left')}']") is not None
    for number, cell in enumerate(root.iter("{*}Cell"), 1):
        ends = (cell.find(f"{{*}}entity{side}") for side in (1, 2))
        left, right = (None if end is None else end.get(f"{{{iris.RDF}}}resource") for end in ends)
        slots = {
            slot: (cell.findtext(f"{{*}}{tag}") or "").strip()
            for slot, tag in (
                ("predicate", "relation"),
                ("confidence", "measure"),
                ("justification", "mapping_justification"),
            )
        }
        author: Author = "unknown" if ours else "program"
        if ours and not slots["justification"] and slots["confidence"] == "1.0":
            author = "person"
        found = claim(f"cell {number}", left or "", right or "", slots, author)
        yield found if left and right else found._replace(verdict="another relation")


def _rdf_claims(data: bytes, syntax: RdfFormat) -> Iterator[Claim]:
    """A mapping that describes a triple goes before the triple itself."""
    asserted: dict[tuple[str, str], list[str]] = defaultdict(list)
    mappings: defaultdict[object, dict[str, str]] = defaultdict(dict)
    for subject, predicate, term, _ in parse(data, syntax, lenient=True):
        name = word(predicate.value)
        if name in _SLOTS and hasattr(term, "value"):
            mappings[subject][_SLOTS[name]] = term.value
        elif name in RELATIONS and isinstance(subject, NamedNode) and isinstance(term, NamedNode):
            asserted[subject.value, term.value].append(predicate.value)
    described = set()
    for slots in mappings.values():
        if "left" in slots and "right" in slots:
            described.add(pair := (slots["left"], slots["right"]))
            author: Author = "unknown" if pair in asserted else "program"
            yield claim(f"<{pair[0]}>", *pair, slots, author)
    for pair, predicates in asserted.items():
        for relation in predicates if pair not in described else ():
            yield claim(f"<{pair[0]}>", *pair, {"predicate": relation}, "unknown")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
