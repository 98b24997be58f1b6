"""The matching sets, in the form that benchmarks/alignment_sets.py reads."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from lxml import etree
from pyoxigraph import NamedNode

from benchmarks.corpora import tei
from benchmarks.corpora.files import find, write, write_table
from benchmarks.corpora.graph import ALIAS, LABEL, SCHEMA, TYPE, Value, write_turtle

SIDES = "left", "right"
RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
LEIPZIG = "LIMES/limes-core/src/main/resources/datasets"
PERSON_FACTS = {"birth": "birthDate", "death": "deathDate", "note": "description"}


def write_gold(output: Path, links: Collection[tuple[str, ...]]) -> int:
    write_table(output / "gold.tsv", links)
    return len(links)


def oaei_case(folder: Path, left: str, right: str, reference: str, output: Path) -> int:
    for side, path in zip(SIDES, (folder / left, folder / right), strict=True):
        write(output / f"{side}{path.suffix}.gz", path.read_bytes())
    links = {
        tuple(cell.find(f"{{*}}entity{number}").get(f"{RDF}resource") for number in (1, 2))
        for cell in etree.parse(folder / reference).iter("{*}Cell")
        if cell.findtext("{*}relation", "=").strip() == "="
    }
    return write_gold(output, links)


def anatomy(sources: Path, output: Path) -> str:
    folder = sources / "AML-Project/AgreementMakerLight/store/anatomy"
    return f"{oaei_case(folder, 'mouse.owl', 'human.owl', 'reference.rdf', output):,} links"


def dh(sources: Path, output: Path) -> str:
    counts = [
        oaei_case(path.parent, "source.rdf", "target.rdf", path.name, output / path.parent.name)
        for path in find(sources, "DH-benchmark/*/reference.rdf")
    ]
    return f"{len(counts)} cases, {sum(counts):,} links"


def restaurants(sources: Path, output: Path) -> str:
    folder = sources / "OAEI_IM/src/main/resources/dataSet/PR/restaurants"
    left, right = "restaurant1.rdf", "restaurant2.rdf"
    count = oaei_case(folder, left, right, "restaurant1_restaurant2_goldstandard.rdf", output)
    # The reference says nothing of the addresses, cities and categories.
    scope = {
        (side, iri)
        for side, name in zip(SIDES, (left, right), strict=True)
        for iri in re.findall(
            r'about="([^"]+-Restaurant\d+)"', (folder / name).read_text("latin-1")
        )
    }
    write_table(output / "scope.tsv", scope)
    return f"{count:,} links"


def decoded(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        return path.read_bytes().decode("latin-1")


def leipzig(name: str, tables: tuple[str, str], sources: Path, output: Path) -> str:
    folder = sources / LEIPZIG / name
    for side, table in zip(SIDES, tables, strict=True):
        write(output / f"{side}.csv.gz", decoded(folder / table).encode())
    rows = csv.reader(decoded(find(folder, "*perfectMapping.csv")[0]).splitlines()[1:])
    return f"{write_gold(output, {tuple(row) for row in rows if row}):,} links"


def write_persons(path: Path, folder: Path, base: str) -> dict[str, set[str]]:
    """Returns the persons with each GND id. The ids are the answer, so they are not written."""
    holders = defaultdict(set)
    statements: list[tuple[str, str, Value]] = []
    for person in tei.entries(folder, "*.xml", "person"):
        ids = re.findall(r"/gnd/([\dX-]+)", " ".join(tei.texts(person, "idno")))
        parts = (tei.texts(n, "*") or tei.texts(n) for n in tei.regular_name_first(person))
        # Without an id, nothing is known of a person's partner.
        if ids and (names := [", ".join(each) for each in parts if each]):
            iri = base + person.attrib[tei.ID]
            statements += [(iri, TYPE, NamedNode(f"{SCHEMA}Person")), (iri, LABEL, names[0])]
            statements += [(iri, ALIAS, name) for name in names[1:]]
            for tag, fact in PERSON_FACTS.items():
                statements += [(iri, SCHEMA + fact, text) for text in tei.texts(person, tag)]
            for gnd in ids:
                holders[gnd].add(iri)
    write_turtle(path, statements)
    return holders


def gnd_persons(sources: Path, output: Path) -> str:
    left = write_persons(
        output / "left.ttl.gz",
        sources / "jean_paul_briefe/register/personen",
        "https://www.jeanpaul-edition.de/person/",
    )
    right = write_persons(
        output / "right.ttl.gz",
        sources / "edition-humboldt-digital/data/index/person",
        "https://edition-humboldt.de/",
    )
    links = {(a, b) for gnd in left.keys() & right.keys() for a in left[gnd] for b in right[gnd]}
    return f"{write_gold(output, links):,} links"
