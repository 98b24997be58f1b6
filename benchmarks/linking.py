"""Score the default method and the paper's on a corpus that corpora.py has converted.

    python benchmarks/linking.py CORPUS [--runs cold trained partial loop paper] [--split dev]

cold     never trains
trained  learns the train split and scores the test split, or ten folds where there are no splits
partial  is trained, with only the first half of each training document annotated
loop     predicts each of the first 60 documents after learning those before it
paper    is trained, for the paper's three matchers and three rankers
"""

import argparse
import sys
from copy import copy
from dataclasses import replace
from pathlib import Path

from recommender.api import Document, Linkwright
from recommender.cli.offline import prepare
from recommender.corpora.corpus import Round, cross_validation
from recommender.evaluation.comparison import compare
from recommender.evaluation.methods import PAPER_METHODS
from recommender.evaluation.tables import FIGURES, table
from recommender.linking.linker import Linker
from recommender.linking.method import Method

RUNS = ["cold", "trained", "partial", "loop", "paper"]
FOLDS = 10
LOOP_DOCUMENTS = 60


def half_annotated(document: Document) -> Document:
    done = [mark for mark in document.annotations if 2 * mark.end <= len(document.text)]
    return replace(document, annotations=tuple(done))


def plan(documents: list[Document], split: str) -> dict[str, list[Round]]:
    train, test = ([d for d in documents if d.name.startswith(f"{s}/")] for s in ("train", split))
    trained = [Round(train, test)] if test else cross_validation(documents, FOLDS)
    in_order = documents[:LOOP_DOCUMENTS]
    return {
        "cold": [Round([], test or documents)],
        "trained": trained,
        "partial": [Round(list(map(half_annotated, r.train)), r.test) for r in trained],
        "loop": [Round(in_order[:n], [document]) for n, document in enumerate(in_order)],
        "paper": trained,
    }


def using(linker: Linker, method: Method) -> Linker:
    """Candidate search does not depend on the method or on labels, so its cache is shared."""
    twin = copy(linker)
    twin.method = method
    return twin


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev")
    parser.add_argument("--embeddings", help="a model, or off")
    parser.add_argument("--data-dir", help="for the index and the vectors")
    arguments = parser.parse_args()

    linkwright = Linkwright(
        arguments.corpus / "kb.ttl", embeddings=arguments.embeddings, data_dir=arguments.data_dir
    )
    corpus = linkwright.read(arguments.corpus)
    prepare(linkwright)
    if warnings := linkwright.warnings(corpus):
        sys.exit("\n".join(warnings))
    rounds = plan(sorted(corpus.documents, key=lambda d: Path(d.name).name), arguments.split)
    linker = Linker(linkwright.knowledge_base(), embeddings=linkwright.embeddings)

    rows = []
    for run in arguments.runs:
        methods = PAPER_METHODS if run == "paper" else {"default": Method()}
        linkers = {name: using(linker, method) for name, method in methods.items()}
        results = compare(
            linkers, rounds[run], corpus.rules, linkwright.offer, progress=sys.stderr.isatty()
        )
        for name, result in results.items():
            figures = [getattr(result.figures, field) for field in FIGURES.values()]
            rows.append([name, "trained" if run == "paper" else run, *figures])
        print(f"{run}: done", file=sys.stderr)
    print(table(["method", "mode", *FIGURES], rows))


if __name__ == "__main__":
    main()
