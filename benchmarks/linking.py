"""Score the linker, and the paper's methods, on corpora that linking_corpora.py reads.

    python -m benchmarks.linking CORPUS... [--modes cold few trained] [--split dev]

cold     never trains
few      learns the first documents that hold 100 mentions
trained  learns the train split and scores the test split, or ten folds where there are no splits
partial  is trained, with only the first half of each training document annotated
loop     predicts each of the first 60 documents after learning those before it
paper    is trained, for the paper's three matchers and three rankers
"""

import argparse
import sys
from pathlib import Path

from benchmarks.linking_corpora import MODES, LinkingCorpus
from recommender.documents import Layer
from recommender.evaluation.comparison import compare
from recommender.evaluation.methods import PAPER_METHODS
from recommender.evaluation.tables import FIGURES, table
from recommender.linking.linker import Linker
from recommender.linking.method import Offer
from recommender.linking.priors import load_priors


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--modes", nargs="+", choices=[*MODES, "paper"], default=MODES)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev")
    parser.add_argument("--metadata", action="store_true", help="use types, dates and senders")
    parser.add_argument("--left-out", type=Path, help="the folder of priors fitted without each")
    parser.add_argument("--embeddings", help="a model, or off")
    parser.add_argument("--data-dir", type=Path, help="for the indexes and the vectors")
    arguments = parser.parse_args()

    rows = []
    for folder in arguments.corpora:
        corpus = LinkingCorpus.read(folder, arguments.metadata)
        linker = corpus.linker(arguments.data_dir, arguments.embeddings)
        if arguments.left_out:
            linker.priors = load_priors(arguments.left_out / f"{folder.name}.json")
        paper = {name: Linker(linker.kb, m, linker.embeddings) for name, m in PAPER_METHODS.items()}
        for mode in arguments.modes:
            linkers = paper if mode == "paper" else {mode: linker}
            rounds = corpus.rounds("trained" if mode == "paper" else mode, arguments.split)
            results = compare(linkers, rounds, Layer(), Offer(), progress=sys.stderr.isatty())
            for name, result in results.items():
                figures = [getattr(result.figures, field) for field in FIGURES.values()]
                rows.append([folder.name, name, *figures])
    print(table(["corpus", "mode", *FIGURES], rows))


if __name__ == "__main__":
    main()
