"""Each command, and the Python API, from the start of its process to its end."""

import csv
import sys
from functools import partial
from pathlib import Path

from benchmarks.alignment_speed import save
from benchmarks.speed.inputs import as_tei, graphs
from benchmarks.speed.rig import Case, Figure, Rig
from benchmarks.speed.service import DOCUMENTS, ENTITIES, NODES, RECORDS
from recommender.corpora.corpus import blank

_PROGRAM = """
import sys
from functools import partial
from pathlib import Path
from recommender.api import Linkwright
kb, data, export, texts = sys.argv[1:]
linkwright = Linkwright(kb, data_dir=data, embeddings="off")
linkwright.train(linkwright.read(export))
assert sum(len(linkwright.link(path.read_text())) for path in Path(texts).iterdir())
"""


def _export(rig: Rig, documents: int) -> Path:
    if not (path := rig.folder / f"export-{documents}.zip").exists():
        path.write_bytes(rig.author.export(documents))
    return path


def _texts(rig: Rig, documents: int) -> Path:
    if not (folder := rig.folder / f"texts-{documents}").exists():
        folder.mkdir()
        for number, document in enumerate(rig.author.abstracts(documents)):
            (folder / f"{number}.txt").write_text(document.text)
    return folder


def _indexed(rig: Rig, embeddings: str = "off") -> list[object]:
    home = rig.indexed(embeddings=embeddings)
    return [*rig.flags(embeddings=embeddings), "--data-dir", home / "data"]


def _project(rig: Rig, documents: int) -> list[object]:
    return [*rig.flags(), "--data-dir", rig.folder / f"project-{documents}"]


def index(rig: Rig, entities: int) -> Figure:
    return rig.command("index", *rig.flags(entities), "--data-dir", rig.folder / f"new-{entities}")


def link(rig: Rig, documents: int) -> Figure:
    output = rig.folder / f"links-{documents}.csv"
    texts = _texts(rig, documents)
    return rig.command("link", texts, "--output", output, *_indexed(rig, rig.embeddings))


def _edition(rig: Rig, documents: int, tagged: bool) -> Path:
    if not (folder := rig.folder / f"edition-{documents}-{tagged}").exists():
        folder.mkdir()
        for number, document in enumerate(rig.author.abstracts(documents)):
            (folder / f"{number}.xml").write_text(as_tei(document if tagged else blank(document)))
    return folder


def link_tei(rig: Rig, documents: int) -> Figure:
    output, edition = rig.folder / f"linked-{documents}", _edition(rig, documents, tagged=False)
    return rig.command("link", edition, "--output", output, *_indexed(rig, rig.embeddings))


def review(command: str, rig: Rig, documents: int) -> Figure:
    output, edition = rig.folder / f"{command}-{documents}.html", _edition(rig, documents, True)
    return rig.command(command, edition, "--output", output, *_indexed(rig, rig.embeddings))


def align_records(rig: Rig, records: int) -> Figure:
    return rig.command("align", "infer", *save(records, rig.folder)[0])


def evaluate(rig: Rig, documents: int) -> Figure:
    return rig.command("evaluate", _export(rig, documents), "--folds=2", *_indexed(rig))


def simulate(rig: Rig, documents: int) -> Figure:
    options = ["--ranker=auto", "--plot", rig.folder / f"curves-{documents}.png"]
    return rig.command("simulate", _export(rig, documents), *options, *_indexed(rig))


def train(rig: Rig, documents: int) -> Figure:
    rig.command("index", *_project(rig, documents))
    return rig.command("train", _export(rig, documents), "--project=0", *_project(rig, documents))


def _trained(rig: Rig, documents: int) -> list[object]:
    if not (rig.folder / f"project-{documents}").exists():
        train(rig, documents)
    return _project(rig, documents)


def backup(rig: Rig, documents: int) -> Figure:
    return rig.command("backup", rig.folder / f"backup-{documents}", *_trained(rig, documents))


def doctor(rig: Rig, documents: int) -> Figure:
    return rig.command("doctor", *_trained(rig, documents))


def align(rig: Rig, nodes: int) -> Figure:
    triples, matches = graphs(nodes)
    left, right, labels = paths = [rig.folder / f"{n}.csv" for n in ("left", "right", "labels")]
    for path, rows in zip(paths, [*triples, matches], strict=True):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return rig.command("align", "infer", left, right, "--labels", labels)


def python(rig: Rig, documents: int) -> Figure:
    inputs = rig.kb(), rig.indexed() / "data", _export(rig, documents), _texts(rig, documents)
    return rig.command(*inputs, program=[sys.executable, "-c", _PROGRAM])


FEWER = 1, 10, 100
"""For what refits, so that the whole benchmark stays within minutes."""

CASES = [
    Case("linkwright index*", "entities", ENTITIES, index),
    Case("linkwright link", "abstracts", DOCUMENTS, link),
    Case("linkwright link, TEI", "letters", DOCUMENTS, link_tei),
    Case("linkwright audit", "letters", DOCUMENTS, partial(review, "audit")),
    Case("linkwright missing", "letters", DOCUMENTS, partial(review, "missing")),
    Case("linkwright evaluate, 2 folds*", "abstracts", FEWER, evaluate),
    Case("linkwright simulate*", "abstracts", FEWER, simulate),
    Case("linkwright train*", "abstracts", FEWER, train),
    Case("linkwright backup*", "abstracts", FEWER, backup),
    Case("linkwright doctor*", "abstracts", FEWER, doctor),
    Case("linkwright align infer*", "nodes", NODES, align),
    Case("linkwright align infer, records*", "records", RECORDS, align_records),
    Case("Python read, train and link*", "abstracts", FEWER, python),
]
