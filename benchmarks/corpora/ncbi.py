"""The NCBI disease corpus, with MEDIC."""

import re
from collections import defaultdict
from pathlib import Path

from pyoxigraph import NamedNode

from benchmarks.corpora.graph import ALIAS, SKOS, Graph
from benchmarks.corpora.linking import Mention, Text, Texts

PUBTATOR_TEXT = re.compile(r"(\d+)\|[ta]\|(.*)")


def medic_iri(code: str) -> str:
    code = re.sub(r"^(MESH|OMIM):", "", code.strip())
    return ("https://omim.org/entry/" if code.isdigit() else "http://id.nlm.nih.gov/mesh/") + code


def read(sources: Path, graph: Graph) -> Texts:
    terminology = sources / "disorder-normalizer/ncbi-data/TERMINOLOGY.txt"
    listed_under: dict[str, str] = {}
    for row in terminology.read_text(encoding="utf-8").splitlines():
        codes, names = (part.split("|") for part in row.split("||", 1))
        iri = medic_iri(codes[0])
        graph.entity(iri, f"{SKOS}Concept", names[0])
        graph.state(iri, ALIAS, *names[1:])
        for other in map(medic_iri, codes[1:]):
            graph.state(iri, f"{SKOS}exactMatch", NamedNode(other))
            listed_under.setdefault(other, iri)
    concepts = listed_under | {iri: iri for iri in graph.nodes}

    for split, folder in (("train", "train"), ("dev", "devel"), ("test", "test")):
        name = "develop" if split == "dev" else split
        file = sources / f"ncbi-disease/original-data/{folder}/NCBI{name}set_corpus.txt"
        texts: dict[str, dict[str, None]] = defaultdict(dict)
        marks: dict[str, dict[tuple[int, int], Mention]] = defaultdict(dict)
        for line in filter(str.strip, file.read_text(encoding="utf-8").split("\n")):
            if passage := PUBTATOR_TEXT.fullmatch(line):
                texts[passage[1]][passage[2]] = None  # one abstract is in the file twice
            else:
                article, *offsets, _, kind, code = line.split("\t")
                begin, end = map(int, offsets)
                # A mention of several concepts has a joined code, and stays unlinked.
                mention = Mention(begin, end, concepts.get(medic_iri(code)), kind)
                marks[article].setdefault((begin, end), mention)
        for article, parts in texts.items():
            yield split, Text(article, "\n".join(parts), list(marks[article].values()))
