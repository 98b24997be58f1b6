"""Draw link F1 against the number of annotations, for each corpus.

python -m benchmarks.learning_curves CORPUS... --output docs/images/learning-curves.png
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.linking_corpora import LinkingCorpus, holding
from recommender.corpora.corpus import Round
from recommender.documents import Layer
from recommender.evaluation.comparison import compare
from recommender.linking.method import Offer

MENTIONS = (0, 100, 400, 1_400)


def curve(folder: Path, data_dir: Path | None) -> dict[int, float | None]:
    """A corpus without splits learns its first half, and scores its second."""
    corpus = LinkingCorpus.read(folder)
    linker, half = corpus.linker(data_dir), len(corpus.documents) // 2
    train = corpus.split("train") or corpus.documents[:half]
    test = corpus.split("test") or corpus.documents[half:]
    points = {}
    for learnt in dict.fromkeys(tuple(holding(train, n)) if n else () for n in MENTIONS):
        result = compare({"": linker}, [Round(learnt, test)], Layer(), Offer())[""]
        points[sum(len(document.annotations) for document in learnt)] = result.figures.link_f1
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--data-dir", type=Path, help="for the indexes and the vectors")
    arguments = parser.parse_args()
    figure = Figure((7.5, 4), layout="constrained")
    axes = figure.subplots()
    for folder in arguments.corpora:
        points = curve(folder, arguments.data_dir)
        print(folder.name, points)
        axes.plot(list(points), list(points.values()), marker="o", label=folder.name)
    axes.set(xlabel="Annotations learnt", ylabel="Link F1", ylim=(0.3, 0.95))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(arguments.output, dpi=110)


if __name__ == "__main__":
    main()
