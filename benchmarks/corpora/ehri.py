"""The Czech texts of EHRI's edition "Uzavřít hranice!", with the registers of all its editions."""

import re
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element

from benchmarks.corpora import tei
from benchmarks.corpora.graph import ALIAS, SCHEMA, Graph
from benchmarks.corpora.linking import Text, Texts, in_splits

BASE = "https://github.com/EHRI/ehri-online-editions/"
REGISTERS = {
    "Person": ("person", "persName"),
    "Place": ("place", "placeName"),
    "Organization": ("org", "orgName"),
}


def plain_address(address: str) -> str:
    """The editors write one address in several ways."""
    address = re.sub(r".*(geonames\.org/\d+).*", r"\1", address.strip())
    return re.sub(r"^https?://(www\.)?|/+$", "", address)


def add_registers(graph: Graph, folder: Path) -> dict[str, str]:
    """Returns the entity for each pointer and each authority's address."""
    targets: dict[str, str] = {}
    for kind, (tag, name_tag) in REGISTERS.items():
        # The registers were joined from several editions: entries that share an address are one.
        listed: dict[str, str] = {}
        for entry in tei.entries(folder, f"EHRI_index_{kind.lower()}s.xml", tag):
            links = entry.iterfind(".//link[@type='normal']")
            addresses = [*filter(None, (plain_address(link.get("target", "")) for link in links))]
            own = f"{BASE}{tag}/{quote(entry.attrib[tei.ID])}"
            iri = next((listed[address] for address in addresses if address in listed), own)
            names = tei.texts(entry, name_tag)
            notes = tei.texts(entry, "note/p") or tei.texts(entry, "note")
            graph.entity(iri, SCHEMA + kind, names[0], " ".join(notes))
            graph.state(iri, ALIAS, *names)
            for pointer in (f"#{entry.attrib[tei.ID]}", *addresses):
                if pointer not in targets:
                    targets[pointer] = listed[pointer] = iri
    return targets


def read(sources: Path, graph: Graph) -> Texts:
    data = sources / "ehri-online-editions/teipublisher/ehri-online-editions/data"
    targets = add_registers(graph, data / "indexes")

    def link(element: Element) -> tei.Link | None:
        kind = tei.NAME_TYPES.get(element.tag)
        return (targets.get(plain_address(element.get("ref", ""))), kind) if kind else None

    documents = []
    for name, root in tei.read_files(data, "bordered_escape/EHRI*.xml"):
        if (czech := root.find(f".//body/div/div[@{tei.XML}lang='cs']")) is not None:
            meta = {
                "date": tei.date(root, ".//origDate"),
                "senders": [],
                "addressees": [],
                "place": targets.get(plain_address(tei.attribute(root, ".//origPlace", "ref")), ""),
                "version": czech.get("type", ""),
            }
            documents.append(Text(name, *tei.running_text(czech, link, tei.Markup()), meta))
    return in_splits(tei.by_date(documents))
