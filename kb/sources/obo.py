"""Reads an OBO ontology, and gives its terms the IRIs that they have in OWL."""

import re
from collections.abc import Iterable, Iterator

from kb.schema import BLANK, Statement
from kb.vocabulary import DEPRECATED, DESCRIPTION, LABEL, SUBCLASS, TYPE, expand, obo_iri

_TEXT_TAGS = {"name": LABEL, "comment": DESCRIPTION, "is_obsolete": DEPRECATED}
_SYNONYMS = {
    scope: expand(f"oboInOwl:has{scope.title()}Synonym")
    for scope in ("EXACT", "RELATED", "NARROW", "BROAD")
}
_DEFINITION = expand("obo:IAO_0000115")
_LINK_TAGS = {
    "is_a": SUBCLASS,
    "instance_of": TYPE,
    "equivalent_to": expand("owl:equivalentClass"),
    "replaced_by": expand("obo:IAO_0100001"),
    "alt_id": expand("oboInOwl:hasAlternativeId"),
}
_RELATIONS = {"part_of": expand("obo:BFO_0000050"), "located_in": expand("obo:RO_0001025")}
_CROSS_REFERENCE = expand("oboInOwl:hasDbXref")
_CLASS = expand("owl:Class")

_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(\w*)')
_TRAILER = re.compile(r"\s(?:!|\{[^{}=]*=[^{}]*\}\s*(?:!|$))")
_ESCAPE = re.compile(r"\\(.)")


def read_obo(lines: Iterable[str]) -> Iterator[Statement]:
    ontology = "TEMP"

    def iri(identifier: str) -> str:
        return obo_iri(identifier, ontology)

    for kind, tags in _stanzas(lines):
        if not kind:
            ontology = dict(tags).get("ontology", ontology)
            imports = (_plain(value) for tag, value in tags if tag == "import")
            yield from ((BLANK, expand("owl:imports"), each, None) for each in imports)
        if kind not in ("Term", "Instance") or not (identifier := _plain(dict(tags).get("id", ""))):
            continue
        subject = iri(identifier)
        if kind == "Term":
            yield subject, TYPE, _CLASS, None
        for tag, value in tags:
            if tag in _TEXT_TAGS:
                yield subject, _TEXT_TAGS[tag], _plain(value), ""
            elif (tag == "def" or tag.endswith("synonym")) and (quoted := _QUOTED.match(value)):
                # Older files put the scope in the tag. With none, the format makes it RELATED.
                scope = quoted[2] if tag == "synonym" else tag.partition("_")[0].upper()
                predicate = (
                    _DEFINITION if tag == "def" else _SYNONYMS.get(scope, _SYNONYMS["RELATED"])
                )
                yield subject, predicate, _unescape(quoted[1]), ""
            elif tag == "xref" and value:
                yield subject, _CROSS_REFERENCE, _unescape(value.split()[0]), ""
            elif tag in _LINK_TAGS and value:
                yield subject, _LINK_TAGS[tag], iri(value.split()[0]), None
            elif tag == "relationship" and len(words := value.split()) > 1:
                yield subject, _RELATIONS.get(words[0]) or iri(words[0]), iri(words[1]), None


def _stanzas(lines: Iterable[str]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each stanza's kind and tags. The header comes first, with an empty kind."""
    kind = ""
    tags: list[tuple[str, str]] = []
    for line in map(str.strip, lines):
        if line.startswith("["):
            yield kind, tags
            kind, tags = line[1:].partition("]")[0], []
        elif not line.startswith("!"):
            tag, _, value = line.partition(":")
            tags.append((tag.strip(), value.strip()))
    yield kind, tags


def _plain(value: str) -> str:
    return _unescape(_TRAILER.split(value, 1)[0].strip())


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: " " if match[1] in "ntW" else match[1], text)
