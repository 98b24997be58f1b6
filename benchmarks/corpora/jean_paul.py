"""A sample of the letters from Jean Paul's circle, with the edition's registers."""

from pathlib import Path
from xml.etree.ElementTree import Element

from pyoxigraph import NamedNode

from benchmarks.corpora import tei
from benchmarks.corpora.graph import ALIAS, BROADER, SCHEMA, Graph
from benchmarks.corpora.linking import Text, Texts, in_splits

BASE = "https://www.jeanpaul-edition.de/register/"
ONE_LETTER_IN = 14
PERSON_PATHS = {
    "givenName": "persName[@type='reg']/forename",
    "familyName": "persName[@type='reg']/surname",
    "birthDate": "birth",
    "deathDate": "death",
}


def add_entry(graph: Graph, entry: Element, kind: str, names: list[str], **paths: str) -> None:
    """`paths` says where the entry holds each property of schema.org."""
    if not (names := list(filter(None, names))):
        return
    iri = BASE + entry.attrib[tei.ID]
    graph.entity(iri, SCHEMA + kind, names[0], " ".join(tei.texts(entry, "note")))
    graph.state(iri, ALIAS, *names)
    graph.state(iri, BROADER, *(NamedNode(BASE + key) for key in entry.get("corresp", "").split()))
    for name, path in paths.items():
        graph.state(iri, SCHEMA + name, *tei.texts(entry, path))


def add_registers(graph: Graph, folder: Path) -> None:
    for entry in tei.entries(folder, "personen/*.xml", "person"):
        names = [
            ", ".join(tei.texts(name, "surname") + tei.texts(name, "forename") or tei.texts(name))
            for name in tei.regular_name_first(entry)
        ]
        add_entry(graph, entry, "Person", names, **PERSON_PATHS)
    for entry in tei.entries(folder, "orte/*.xml", "place"):
        add_entry(graph, entry, "Place", tei.texts(entry, "placeName"))
    for pattern in "werke/*.xml", "werke-jp/*.xml":
        for entry in tei.entries(folder, pattern, "bibl"):
            add_entry(graph, entry, "CreativeWork", tei.texts(entry, "title"), author="author")


def read(sources: Path, graph: Graph) -> Texts:
    clone = sources / "jean_paul_briefe"
    add_registers(graph, clone / "register")

    def target(name: Element) -> str | None:
        return graph.known(BASE + (name.get("key") or name.get("sameAs", "")).strip().lstrip("#"))

    def link(element: Element) -> tei.Link | None:
        is_work = element.tag == "bibl" and {"key", "sameAs"} & element.attrib.keys()
        kind = "work" if is_work else tei.NAME_TYPES.get(element.tag)
        return (target(element), kind) if kind else None

    letters = []
    sent, received = (f".//correspAction[@type='{action}']" for action in ("sent", "received"))
    for _, root in tei.read_files(clone, "briefe/umfeldbriefe/*/*.xml"):
        senders, addressees, places = (
            list(filter(None, map(target, root.iterfind(path))))
            for path in (f"{sent}/persName", f"{received}/persName", f"{sent}/placeName")
        )
        meta = {
            "date": tei.date(root, f"{sent}/date"),
            "senders": senders,
            "addressees": addressees,
            "place": places[0] if places else "",
        }
        text, mentions = tei.running_text(next(root.iter("body")), link, tei.Markup())
        letters.append(Text(root.attrib[tei.ID], text, mentions, meta))
    return in_splits(tei.by_date(letters)[::ONE_LETTER_IN])
