"""Fails when linking gets worse. Each floor lies a little below the measured link F1."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.linking_corpora import LinkingCorpus, holding
from kb.entity import Entity
from kb.index.local import Index, build_index
from recommender.corpora.corpus import Round
from recommender.documents import Layer
from recommender.evaluation.comparison import compare
from recommender.linking.examples import training_examples
from recommender.linking.linker import Linker
from recommender.linking.method import Offer
from recommender.linking.ranking.ranker import answered_tables
from tests.linking.conftest import make_kb  # noqa: F401
from tests.quality.generated import Archive
from tests.shared import DATA, needs_shared_data

TRAINED_MENTIONS = 1_600
FLOORS = {
    # cold, few, trained
    "ncbi-disease": (0.53, 0.6, 0.74),
    "bahr-schnitzler": (0.51, 0.5, 0.6),
    "craft-uberon": (0.76, 0.8, 0.88),
    "ehri-czech": (0.42, 0.73, 0.8),
}


def link_f1(linker, train, test):
    return compare({"": linker}, [Round(train, test)], Layer(), Offer())[""].figures.link_f1


@needs_shared_data
@pytest.mark.parametrize("name", FLOORS)
def test_real_corpora_keep_their_link_f1(name, tmp_path):
    corpus = LinkingCorpus.read(DATA / "linking" / name)
    linker, train = corpus.linker(tmp_path, "off"), corpus.split("train")
    trained_on = [[], holding(train, 100), holding(train, TRAINED_MENTIONS)]
    scores = [link_f1(linker, some, corpus.split("dev")) for some in trained_on]
    assert all(np.greater_equal(scores, FLOORS[name])), scores


@needs_shared_data
def test_unrelated_entities_do_not_move_the_result(tmp_path):
    corpus = LinkingCorpus.read(DATA / "linking" / "depositions-1641")
    linker = corpus.linker(tmp_path, "off")
    terms = [
        Entity(f"urn:term:{n}", (f"{e.label.lower()} syndrome",))
        for n, e in enumerate(Archive().places)
    ]
    build_index([*linker.kb, *terms], tmp_path / "more")
    before, after = (
        link_f1(one, [], corpus.documents) for one in (linker, Linker(Index(tmp_path / "more")))
    )
    assert after == pytest.approx(before, abs=0.005)


@pytest.fixture
def archive():
    return Archive()


@pytest.fixture
def linker(archive, make_kb):  # noqa: F811
    return Linker(make_kb(*archive.entities))


def test_generated_letters_keep_their_link_f1(archive, linker):
    train, test = ([archive.letter() for _ in range(count)] for count in (170, 30))
    scores = [link_f1(linker, some, test) for some in ([], train[:10], train)]
    assert all(np.greater_equal(scores, (0.79, 0.87, 0.95))), scores


def test_that_many_letters_reach_the_tagger_and_the_trees(archive, linker):
    model = linker.fit([archive.letter() for _ in range(60)])
    assert (
        model.detector.tagger and model.detector.correction.trees and model.ranker.correction.trees
    )


def test_a_passages_training_features_never_see_its_own_labels(archive, linker):
    def features_of_first(letters):
        [first, *_], _ = training_examples(letters, linker.finder, linker.priors)
        [(table, _)] = answered_tables([first])
        return table.features

    first, *others = [archive.letter() for _ in range(20)]
    wrong = tuple(mark._replace(labels=(archive.places[-1].iri,)) for mark in first.annotations)
    relabelled = replace(first, annotations=wrong)
    assert np.array_equal(
        features_of_first([first, *others]), features_of_first([relabelled, *others])
    )
