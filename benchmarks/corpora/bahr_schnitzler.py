"""The letters of Hermann Bahr and Arthur Schnitzler, with the edition's registers."""

from pathlib import Path
from xml.etree.ElementTree import Element

from pyoxigraph import NamedNode

from benchmarks.corpora import tei
from benchmarks.corpora.graph import COMMENT, SCHEMA, Graph
from benchmarks.corpora.linking import Text, Texts, in_splits

BASE = "https://bahrschnitzler.acdh.oeaw.ac.at/entity/"
MARKUP = tei.Markup(
    unread="note|footNote|del|figure|corr|expan|reg",
    spaces="lb|cell|space|s",
    lines=tei.Markup().lines.replace("|item", ""),
)


def add_person(graph: Graph, entry: Element) -> None:
    given, family = (tei.texts(entry, f"persName/{part}")[:1] for part in ("forename", "surname"))
    if not given + family:
        return
    born, died = (tei.attribute(entry, f"{event}/date", "when") for event in ("birth", "death"))
    about = [occupation.get("code") for occupation in entry.iterfind("occupation")]
    about += [f"{born[:4]}–{died[:4]}"] if born or died else []
    iri = BASE + entry.attrib[tei.ID]
    graph.entity(iri, f"{SCHEMA}Person", " ".join(given + family), ", ".join(filter(None, about)))
    graph.state(iri, f"{SCHEMA}givenName", *given)
    graph.state(iri, f"{SCHEMA}familyName", *family)
    graph.state(iri, f"{SCHEMA}gender", *tei.texts(entry, "sex")[:1])
    graph.state(iri, f"{SCHEMA}birthDate", born)
    graph.state(iri, f"{SCHEMA}deathDate", died)


def add_other(graph: Graph, entry: Element, kind: str, name_tag: str) -> None:
    if not (names := tei.texts(entry, name_tag)):
        return
    iri = BASE + entry.attrib[tei.ID]
    graph.entity(iri, SCHEMA + kind, names[0])
    about = tei.texts(entry, ".//gloss")[:1]
    for author in entry.iterfind("author"):
        about.append(" ".join(tei.texts(author, ".//forename") + tei.texts(author, ".//surname")))
        for key in tei.texts(author, "idno[@type='pmb']"):
            graph.state(iri, f"{SCHEMA}author", NamedNode(BASE + key))
    graph.state(iri, COMMENT, ", ".join(filter(None, about)))
    graph.state(iri, f"{SCHEMA}dateCreated", tei.attribute(entry, "date", "from", "when"))
    for place in entry.iterfind("place[@corresp]"):
        graph.state(iri, f"{SCHEMA}location", NamedNode(BASE + place.attrib["corresp"]))


def target(element: Element) -> str:
    return BASE + element.get("ref", "").strip().lstrip("#")


def read(sources: Path, graph: Graph) -> Texts:
    data = sources / "Hermann-Bahr_Arthur-Schnitzler/app/data"
    for entry in tei.entries(data, "indices/listperson.xml", "person"):
        add_person(graph, entry)
    for register, tag, kind, name_tag in (
        ("place", "place", "Place", "placeName"),
        ("org", "org", "Organization", "orgName"),
        ("work", "bibl", "CreativeWork", "title"),
    ):
        for entry in tei.entries(data, f"indices/list{register}.xml", tag):
            add_other(graph, entry, kind, name_tag)

    def link(element: Element) -> tei.Link | None:
        if element.tag != "rs":
            return None
        implied = "/implied" if element.get("subtype") == "implied" else ""
        return graph.known(target(element)), element.get("type", "") + implied

    letters = []
    for name, root in tei.read_files(data, "letters/*.xml"):
        meta = {
            "date": tei.attribute(root, ".//dateSender/date", "when"),
            "senders": list(map(target, root.iterfind(".//sender/*[@ref]"))),
            "addressees": list(map(target, root.iterfind(".//addressee/*[@ref]"))),
        }
        letters.append(Text(name, *tei.running_text(next(root.iter("body")), link, MARKUP), meta))
    return in_splits(tei.by_date(letters))
