"""Reads the entries of TEI registers: lists of persons, places, organisations, works and terms."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from urllib.parse import quote, unquote

from rapidfuzz import fuzz

from kb.errors import KnowledgeBaseError
from kb.schema import Statement
from kb.sources.tei_names import (
    ALIKE,
    BRACKETS,
    NO_NAME,
    alike,
    asides_of,
    head_of,
    precedence,
    spellings_of,
    spellings_of_part,
)
from kb.tei import (
    NAMESPACE,
    POINTER_ATTRIBUTES,
    SUFFIXES,
    Element,
    TeiError,
    date_of,
    files_in,
    is_tei,
    parse_tei,
)
from kb.vocabulary import ALIAS, BROADER, DESCRIPTION, LABEL, TYPE, expand, is_iri

ID = f"{NAMESPACE}#id"
"""Another id by which a text may point to an entry, such as that of a variant name."""
NAME_ID = f"{NAMESPACE}#id-of-name"
"""That of its main name."""
IDNO = f"{NAMESPACE}#idno-"
"""Followed by an authority's name: the entry's number there."""
XML_ID = f"{NAMESPACE}#xmlId"
"""The entry's own id."""
FILE = f"{NAMESPACE}#file"
"""The name of the entry's file, after that of its folder."""

_KINDS = {
    **dict.fromkeys(("person", "personGrp", "persona"), "person"),
    **dict.fromkeys(("bibl", "biblStruct", "biblFull"), "work"),
    **{tag: tag for tag in ("place", "org", "event", "object")},
    "item": "term",
}
_CLASSES = {
    "person": "schema:Person",
    "place": "schema:Place",
    "org": "schema:Organization",
    "work": "schema:CreativeWork",
    "event": "schema:Event",
    "object": "schema:Thing",
    "term": "schema:DefinedTerm",
}
_OWN_NAMES = {"persName": "person", "placeName": "place", "orgName": "org", "title": "work"}
_NAMES = {
    "person": ("persName", "name"),
    "place": ("placeName", "geogName", "name"),
    "org": ("orgName", "name"),
    "work": ("title", "name"),
    "event": ("eventName", "name"),
    "object": ("objectName", "name"),
    "term": ("name", "term"),
}
_STAND_IN_NAMES = ("label", "head", "settlement", "district", "region", "country")
_WRAPPERS = ("analytic", "monogr", "titleStmt", "objectIdentifier", "p", "ab")
_PARTS = {
    "forename": "schema:givenName",
    "nameLink": "gndo:prefix",
    "surname": "schema:familyName",
    "roleName": "schema:honorificPrefix",
}
_NOTES = ("occupation", "author", "gloss", "desc", "note")
_FACTS = ("sex", "gender", "occupation", "nationality", "author", "geo", "pubPlace")
_ONLY_ABOUT_IT = re.compile(r"desc|about|image|mention|source|bibl", re.I)


@dataclass
class _Entry:
    element: Element
    path: Path
    kind: str
    id: str
    names: list[Element]
    """The main one first."""
    label: str
    addresses: list[str]
    iri: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.element.line}"


def is_register(path: Path) -> bool:
    """Whether the source is for `read_registers`, and not RDF in a file named .xml."""
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        return path.is_dir()
    with path.open("rb") as file:
        start = file.read(1 << 14).replace(b"\0", b"")
    return bool(re.search(rb"<(?:\w+:)?(?:TEI|tei|list[A-Z])|tei-c\.org/ns", start)) and is_tei(
        path
    )


def register_files(paths: Iterable[Path]) -> list[Path]:
    files = (file for p in paths for file in (files_in(p, SUFFIXES) if p.is_dir() else [p]))
    return list({file.resolve(): file for file in files}.values())


def read_registers(
    paths: Sequence[Path], base_iri: str | None, report: Callable[[str], None]
) -> Iterator[Statement]:
    """An entry's IRI is its id, or `place/id` where entries of different kinds share that id."""
    entries: list[_Entry] = []
    relations: list[Element] = []
    for path in register_files(paths):
        if path not in paths and not is_tei(path):
            report(f"{path} is not TEI, and is left out")
            continue
        try:
            root = parse_tei(path).root
        except TeiError as error:
            raise KnowledgeBaseError(str(error)) from error
        found = [root, *root.descendants(*_KINDS, "relation", without=["linkGrp"])]
        entries += _entries(found, path, report)
        relations += [element for element in found if element.tag == "relation"]
    if not entries:
        raise KnowledgeBaseError(
            f"{', '.join(map(str, paths))}: there is no TEI register here. An entry is a <person>,"
            " <place>, <org>, <bibl> or <item> in a list, with an xml:id and a name."
        )
    register = _Register(_identified(entries, base_iri, report))
    yield from register.statements()
    yield from register.relations(relations)


def _is_entry(element: Element) -> bool:
    """Whether it defines something, as opposed to citing it or being part of a text."""
    if element.tag == "item":
        return bool(element.get("xml:id"))
    listed = element.parent is None or element.parent.tag.startswith("list")
    named = element.tag in ("person", "place", "org") and bool(element.get("xml:id"))
    return element.tag in _KINDS and (listed or named)


def address_key(address: str) -> str:
    """One spelling for the many of an authority's address."""
    plain = re.sub(r"^https?://(?:www\.|sws\.)?", "", unquote(address.strip()), flags=re.I)
    if found := re.match(r"(geonames\.org)/(\d+)|(wikidata\.org)/.*\b(Q\d+)", plain):
        return "/".join(filter(None, found.groups()))
    return plain.rstrip("/")


def is_address(text: str) -> bool:
    return text.lower().startswith(("http://", "https://", "urn:")) and is_iri(text)


def _entries(
    elements: list[Element], path: Path, report: Callable[[str], None]
) -> Iterator[_Entry]:
    found = [element for element in elements if _is_entry(element)]
    for element in found:
        kind = _KINDS[element.tag]
        if kind == "term" and (own := _names(element, kind)):
            kind = _OWN_NAMES.get(own[0].tag, kind)
        names = _names(element, kind)
        if not names and kind in ("work", "term") and element.text(NO_NAME):
            names = [element]
        addresses = list(_addresses(element))
        ids = [element.get("xml:id", "id"), *(name.get("xml:id") for name in names)]
        if not any(ids) and kind == "work" and _is_citation(element):
            continue
        if sum(other.tag == element.tag for other in found[:2]) == 1 and element is found[0]:
            ids += [elements[0].get("xml:id"), path.stem]  # a file for each entry
        identifier = next(filter(None, [*ids, *addresses]), "")
        if identifier and names:
            label = spellings_of(names[0])[0]
            yield _Entry(element, path, kind, identifier, names, label, addresses)
        elif not element.get(*POINTER_ATTRIBUTES) or identifier:
            lack = "name" if identifier else "xml:id"
            report(f"{path}, line {element.line}: <{element.tag}> has no {lack}, and is left out")


def _is_citation(element: Element) -> bool:
    return any(above.tag in (*_KINDS, "teiHeader", "note") for above in element.ancestors())


def _names(element: Element, kind: str) -> list[Element]:
    holders = [element, *element.children(*_WRAPPERS)]
    for tags in (_NAMES[kind], _STAND_IN_NAMES, tuple(_OWN_NAMES) * (kind == "term")):
        for holder in holders if tags else ():
            if names := [name for name in holder.children(*tags) if name.text(NO_NAME)]:
                return sorted(names, key=precedence)
    return []


def _addresses(element: Element) -> Iterator[str]:
    """Where authority files describe the same thing."""
    found = element.get("sameAs", "ref").split()
    links = [link for group in element.children("linkGrp") for link in group.children("link")]
    for child in (*element.children("idno", "link", "ptr"), *links):
        if not _ONLY_ABOUT_IT.match(child.get("type")):
            found += [child.text()] if child.tag == "idno" else child.get("target").split()
    for name in element.children(*_NAMES[_KINDS[element.tag]]):
        found += name.get("ref").split()
    return filter(is_address, dict.fromkeys(found))


def _identified(
    entries: list[_Entry], base_iri: str | None, report: Callable[[str], None]
) -> list[_Entry]:
    """Gives each its IRI. An entry that is listed twice, by name and authority, gets one."""
    kinds = Counter(identifier for identifier, _ in {(e.id, e.kind) for e in entries})
    first: dict[tuple[str, ...], _Entry] = {}
    kept = []
    for entry in entries:
        twin = first.setdefault((entry.kind, entry.id), entry)
        if twin is not entry and fuzz.token_set_ratio(twin.label, entry.label) < ALIKE:
            report(
                f"{entry.place}: {entry.label!r} is left out, since its id {entry.id} is also that"
                f" of {twin.label!r} ({twin.place})"
            )
            continue
        keys = [(entry.kind, entry.label, address_key(address)) for address in entry.addresses]
        twin = next((first[key] for key in keys if key in first), twin)
        first |= {key: twin for key in keys if key not in first}
        if twin.iri or is_address(entry.id):
            entry.iri = twin.iri or entry.id
        else:
            local = f"{entry.kind}/{entry.id}" if kinds[entry.id] > 1 else entry.id
            entry.iri = local if not base_iri else base_iri + quote(local)
        kept.append(entry)
    return kept


class _Register:
    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = entries
        self._of_element = {entry.element: entry for entry in entries}
        self._by_id: dict[str, set[str]] = defaultdict(set)
        for entry in entries:
            self._by_id[entry.id].add(entry.iri)
        self._heads = {head_of(entry.label) for entry in entries}
        self._asides = Counter(aside for entry in entries for aside in asides_of(entry.label))

    def statements(self) -> Iterator[Statement]:
        described = set()
        for entry in self._entries:
            for predicate, value, language in self._literals(entry, entry.iri in described):
                if value:
                    yield entry.iri, expand(predicate), value, language
            for predicate, target in self._links(entry):
                if target != entry.iri:
                    yield entry.iri, expand(predicate), target, None
            described.add(entry.iri)

    def relations(self, relations: Iterable[Element]) -> Iterator[Statement]:
        for relation in relations:
            predicate = f"{NAMESPACE}#{quote(relation.get('name') or 'relation')}"
            active = self._targets(relation.get("active", "mutual"))
            passive = self._targets(relation.get("passive", "mutual"))
            yield from ((a, predicate, b, None) for a, b in product(active, passive) if a != b)

    def _literals(self, entry: _Entry, repeated: bool) -> Iterator[tuple[str, str, str]]:
        element, languages = entry.element, set()
        for name in entry.names:
            language = name.get("xml:lang")
            main, *others = spellings_of(name)
            is_label = language not in languages and precedence(name) <= precedence(entry.names[0])
            languages.add(language)
            yield LABEL if is_label and not repeated else ALIAS, main, language
            yield from ((ALIAS, other, language) for other in others)
            if entry.kind in ("place", "org"):
                yield from ((*variant, language) for variant in self._variants(main, entry.kind))
            for part in name.children(*(_PARTS if is_label else ["surname"])):
                yield from (
                    (_PARTS[part.tag], spelling, "") for spelling in spellings_of_part(part)
                )
            yield NAME_ID if name is entry.names[0] and not repeated else ID, name.get("xml:id"), ""
        yield ID if repeated else XML_ID, entry.id, ""
        for number in element.children("idno"):
            if not is_address(number.text()):
                yield IDNO + quote(number.get("type").lower()), number.text(), ""
        yield FILE, "" if repeated else "/".join(entry.path.absolute().parts[-2:]), ""
        yield from ((predicate, date, "") for predicate, date in _dates(entry))
        for holder in (element, *element.children("location", *_WRAPPERS)):
            for fact in holder.children(*_FACTS):
                yield f"{NAMESPACE}#{fact.tag}", _value(fact), ""
        for event in element.children("birth", "death"):
            for place in event.children("placeName", "settlement"):
                yield f"schema:{event.tag}Place", place.text(NO_NAME), ""
        notes = (_value(note) for tag in _NOTES for note in element.children(tag))
        yield DESCRIPTION, "; ".join(note for note in notes if any(map(str.isalpha, note))), ""

    def _variants(self, name: str, kind: str) -> Iterator[tuple[str, str]]:
        """Tells other names, as in "Znaim (Znojmo)", from qualifiers, as in "Baden (Schweiz)"."""
        head, others = head_of(name), asides_of(name)
        if kind == "place" and (plain := BRACKETS.sub("", name)) != head:
            yield ALIAS, head
            others += [more for more in map(str.strip, plain.split(",")[1:]) if alike(head, more)]
        for other in others:
            if alike(head, other) and other not in self._heads:
                yield ALIAS, other
            elif other[0].isupper() and other not in self._heads and self._asides[other] < 2:
                yield "oboInOwl:hasRelatedSynonym", other

    def _links(self, entry: _Entry) -> Iterator[tuple[str, str]]:
        yield TYPE, expand(_CLASSES[entry.kind])
        yield from (("owl:sameAs", address) for address in entry.addresses)
        if outer := next(filter(None, map(self._of_element.get, entry.element.ancestors())), None):
            within = {"person": f"{NAMESPACE}#relation", "term": BROADER}
            yield within.get(entry.kind, "dcterms:isPartOf"), outer.iri
        for target in self._targets(entry.element.get("corresp")):
            yield f"{NAMESPACE}#relation", target
        for child in entry.element.children():
            if child.tag.startswith(("list", "link", "idno")) or child in self._of_element:
                continue
            inside = child.tag == "location" or (entry.kind, child.tag) == ("place", "country")
            predicate = "dcterms:isPartOf" if inside else f"{NAMESPACE}#{quote(child.tag)}"
            for part in (child, *child.descendants()):
                said = (
                    part.text() if part.tag == "idno" else part.get(*POINTER_ATTRIBUTES, "target")
                )
                yield from ((predicate, target) for target in self._targets(said))

    def _targets(self, pointers: str) -> list[str]:
        ids = (re.split("[#:]", pointer)[-1] for pointer in pointers.split())
        return [iri for id_ in ids if len(found := self._by_id.get(id_, ())) == 1 for iri in found]


def _value(element: Element) -> str:
    names = element.children("persName")
    text = (
        spellings_of(names[0])[0] if names and element.tag == "author" else element.text(["idno"])
    )
    return text or element.get("value", "code")


def _dates(entry: _Entry) -> Iterator[tuple[str, str]]:
    element = entry.element
    for event in element.children("birth", "death"):
        yield f"schema:{event.tag}Date", date_of(event, latest=event.tag == "death")
    if entry.kind == "work":
        dates = element.descendants("date", without=["author", "note", "listBibl", "biblFull"])
        yield "schema:datePublished", next(filter(None, map(date_of, dates)), "")
    elif entry.kind in ("org", "event"):
        for dated in (element, *element.children("date")):
            if dated.get("when", "from", "notBefore", "when-iso", "from-iso", "notBefore-iso"):
                yield "schema:foundingDate", date_of(dated)
            if dated.get("to", "to-iso"):
                yield "schema:dissolutionDate", date_of(dated, latest=True)
