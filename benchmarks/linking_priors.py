"""Fit the linker's priors on the training splits of named corpora, and write priors.json.

    python -m benchmarks.linking_priors CORPUS... [--output FILE] [--leave-out FOLDER]

Each corpus is replayed as several projects, from no annotations to all. Some of these lose their
embeddings, their types and name parts, their capitals or their word frequencies, as labs' own data
do. A corpus without splits gives every second document.

The screen, the coherence features and the candidates' rough ranking come from the priors that are
there already, so run it twice after a large change.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.linking_corpora import LinkingCorpus, holding
from kb.index.local import Index, build_index
from recommender.corpora.corpus import blank
from recommender.documents import Document
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.arrays import Floats
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.history import History
from recommender.linking.context import Context
from recommender.linking.detection.detector import (
    SPAN_FEATURES,
    Judged,
    LearntDetector,
    screened,
    thinned_out,
)
from recommender.linking.detection.spans import Proposals
from recommender.linking.detection.text_features import TEXT_FEATURES
from recommender.linking.examples import training_examples
from recommender.linking.features import FeatureSet
from recommender.linking.priors import FILE, Prior, Priors, load_priors
from recommender.linking.ranking.features import LINK_FEATURES
from recommender.linking.ranking.ranker import Choices, gather_choices
from recommender.linking.scorer import Loss, fit_scorer, logistic_loss, softmax_loss
from recommender.linking.text.language import Language
from recommender.linking.text.passages import cut_passages

MENTIONS = 1_500
"""Every corpus weighs as much as this many mentions, whatever its size."""
TREES = {"screen": 40, "span": 120, "link": 80}
TREE_SETTINGS = {
    "learning_rate": 0.08,
    "num_leaves": 12,
    "min_sum_hessian_in_leaf": 8.0,
    "lambda_l2": 40.0,
}
L2 = 12.0


@dataclass(frozen=True)
class Project:
    share: float
    """Of its corpus's weight."""
    learnt: int = 0
    """Mentions, in consecutive documents, as an annotator meets them."""
    served: int = 0
    """Mentions in other documents. Without any, each learnt passage is held out in turn."""
    metadata: bool = False
    plain: bool = False
    """No embeddings, types or name parts, and fewer entities that no text names."""
    small: bool = False
    """Plain, and with hardly more entities than its texts name."""
    caseless: bool = False
    unlisted_language: bool = False


PROJECTS = (
    Project(0.32, served=2_000),
    Project(0.08, served=800, metadata=True),
    Project(0.08, served=800, plain=True),
    Project(0.05, served=250, small=True),
    Project(0.02, served=150, small=True, caseless=True),
    Project(0.03, served=300, plain=True, caseless=True),
    Project(0.03, served=300, plain=True, unlisted_language=True),
    Project(0.02, learnt=40, served=100, small=True),
    *(Project(0.02, learnt=count, served=200) for count in (8, 25, 50)),
    *(Project(0.06, learnt=count, served=300) for count in (80, 120, 250)),
    Project(0.05, learnt=500, served=300, plain=True),
    Project(0.13, learnt=1_800, metadata=True),
)


@dataclass
class Rows:
    """What one corpus teaches."""

    proposed: list[tuple[Proposals, Floats, np.ndarray, float]] = field(default_factory=list)
    screen: list[Judged] = field(default_factory=list)
    span: list[Judged] = field(default_factory=list)
    link: list[Choices] = field(default_factory=list)


def training_documents(corpus: LinkingCorpus) -> list[Document]:
    return corpus.split("train") or corpus.documents[::2]


def plain_finder(
    finder: CandidateFinder, documents: list[Document], others: int, folder: Path
) -> CandidateFinder:
    used = {iri for document in documents for mark in document.annotations for iri in mark.labels}
    every = sorted(finder.index, key=lambda entity: entity.iri)
    used.update(entity.iri for entity in random.Random(0).sample(every, min(others, len(every))))
    entities = (
        msgspec.structs.replace(entity, types=(), type_label="", name_parts=(), literals=())
        for entity in every
        if entity.iri in used
    )
    build_index(entities, folder)
    return CandidateFinder(Index(folder), None)


def in_lower_case(document: Document) -> Document:
    return replace(document, text="".join(letter.lower()[0] for letter in document.text))


def as_served(
    learnt: list[Document],
    served: list[Document],
    finder: CandidateFinder,
    priors: Priors,
    unlisted: bool,
) -> tuple[list[Context], list[tuple[Proposals, np.ndarray]]]:
    """Spans are proposed in the blank text, and judged by the annotated one."""
    taught, similar = training_examples(learnt, finder, priors)
    detector = LearntDetector.prepare(taught)[0] if taught else LearntDetector()
    history, examples = History(AnnotationStats(learnt), finder), []
    for document in served:
        for empty in cut_passages(blank(document)):
            inside = [
                a for a in document.annotations if empty.begins[0] <= a.begin < empty.ends[-1]
            ]
            passage = replace(empty, document=document, annotations=inside)
            if unlisted:
                vars(passage)["language"] = Language(None)
            examples.append(
                Context(passage, history, priors, similar.votes(passage, history.entities))
            )
    return examples, [
        (detector.proposals(one), np.ones(len(one.passage), bool)) for one in examples
    ]


def divide(
    documents: list[Document], project: Project, seed: int
) -> tuple[list[Document], list[Document]]:
    dice = random.Random(seed)
    first = dice.randrange(len(documents))
    rotated = (documents[first:] + documents[:first])[: -2 if project.served else None]
    learnt = holding(rotated, project.learnt) if project.learnt else []
    others = [document for document in documents if document not in learnt]
    served = holding(dice.sample(others, len(others)), project.served) if project.served else []
    return learnt, list(map(in_lower_case, served)) if project.caseless else served


def replay(folder: Path, data_dir: Path | None, scratch: Path, priors: Priors) -> Rows:
    corpus, rows, judged_parts = LinkingCorpus.read(folder), Rows(), []
    documents = {
        False: training_documents(corpus),
        True: training_documents(LinkingCorpus.read(folder, metadata=True)),
    }
    full = corpus.linker(data_dir).finder
    finders = {
        False: full,
        True: plain_finder(full, documents[False], 2_000, scratch / folder.name),
    }
    for number, project in enumerate(PROJECTS):
        learnt, served = divide(documents[project.metadata], project, number)
        finder = finders[project.plain]
        if project.small:
            finder = plain_finder(full, learnt + served, 20, scratch / f"{folder.name}-{number}")
        if served:
            examples, proposed = as_served(
                learnt, served, finder, priors, project.unlisted_language
            )
        else:
            examples, _ = training_examples(learnt, finder, priors)
            _, proposed = LearntDetector.prepare(examples)
        weight = project.share * MENTIONS / sum(len(d.annotations) for d in served or learnt)
        if choices := gather_choices(examples):
            rows.link.append(choices._replace(counts=choices.counts * weight))
        for proposals, read in proposed:
            features = TEXT_FEATURES(proposals, len(proposals))
            rows.proposed.append((proposals, features, read, weight))
            judged = Judged.of(proposals, features, read)
            judged_parts.append(judged._replace(weights=judged.weights * weight))
    every = Judged.joined(judged_parts)
    kept, weights = thinned_out(every, priors.screen(every.features, TEXT_FEATURES))
    rows.screen.append(Judged(every.features[kept], every.truth[kept], weights))
    return rows


def add_span_rows(rows: Rows) -> None:
    """With the screen and the ranking that have just been fitted."""
    for proposals, features, read, weight in rows.proposed:
        judged = Judged.of(*screened(proposals, features), read)
        rows.span.append(judged._replace(weights=judged.weights * weight))
    rows.proposed.clear()


def fit_prior(name: str, values: Floats, loss: Loss, features: FeatureSet) -> Prior:
    bounds = list(features.bounds.values())
    scorer = fit_scorer(
        values, loss, np.zeros(len(values)), L2, TREES[name], bounds, **TREE_SETTINGS
    )
    weights = dict(zip(features.names, np.round(scorer.weights, 4).tolist(), strict=True))
    by_hand = [n for n, weight in weights.items() if weight and weight in features.bounds[n]]
    return Prior(weights, by_hand, scorer.trees)


def fit_spans(name: str, corpora: Sequence[Rows]) -> Prior:
    values, truth, weights = Judged.joined([part for one in corpora for part in getattr(one, name)])
    features = TEXT_FEATURES if name == "screen" else SPAN_FEATURES
    return fit_prior(name, values, logistic_loss(truth, weights), features)


def fit_links(corpora: Sequence[Rows]) -> Prior:
    parts = [part for one in corpora for part in one.link]
    offsets = np.cumsum([0, *(len(part.counts) for part in parts)])
    starts = np.concatenate([p.starts + offset for p, offset in zip(parts, offsets, strict=False)])
    loss = softmax_loss(np.concatenate([part.counts for part in parts]), starts)
    return fit_prior("link", np.concatenate([part.features for part in parts]), loss, LINK_FEATURES)


def fit_all(folders: Sequence[Path], data_dir: Path | None) -> tuple[Priors, dict[str, Rows]]:
    present = load_priors() if FILE.exists() else Priors()
    priors = Priors([folder.name for folder in folders])
    for name, features in (("screen", TEXT_FEATURES), ("link", LINK_FEATURES)):
        old = getattr(present, name)
        if gone := old.weights.keys() - features.index.keys():
            old = Prior({n: weight for n, weight in old.weights.items() if n not in gone})
        setattr(priors, name, old)
    with tempfile.TemporaryDirectory() as scratch:
        corpora = {}
        for folder in folders:
            corpora[folder.name] = replay(folder, data_dir, Path(scratch), priors)
            print(f"{folder.name}: replayed", file=sys.stderr)
        every = list(corpora.values())
        priors.screen, priors.link = fit_spans("screen", every), fit_links(every)
        for rows in every:
            add_span_rows(rows)
    priors.span = fit_spans("span", every)
    return priors, corpora


def each_left_out(corpora: dict[str, Rows]) -> Iterator[tuple[str, Priors]]:
    for name in corpora:
        names, rest = zip(*(pair for pair in corpora.items() if pair[0] != name), strict=True)
        screen, span = fit_spans("screen", rest), fit_spans("span", rest)
        yield name, Priors(list(names), screen, span, fit_links(rest))


def write(priors: Priors, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(msgspec.json.format(msgspec.json.encode(priors), indent=1) + b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, default=FILE)
    parser.add_argument("--leave-out", type=Path, help="also write NAME.json, fitted without NAME")
    parser.add_argument("--data-dir", type=Path, help="for the indexes and the vectors")
    arguments = parser.parse_args()
    priors, corpora = fit_all(arguments.corpora, arguments.data_dir)
    write(priors, arguments.output)
    for name, without in each_left_out(corpora) if arguments.leave_out else ():
        write(without, arguments.leave_out / f"{name}.json")


if __name__ == "__main__":
    main()
