from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender.corpora.corpus import Corpus, cross_validation, gold_links
from recommender.documents import Annotation, Candidate, Mention
from recommender.errors import InvalidInput
from recommender.evaluation.scores import Scorecard
from recommender.evaluation.tables import table
from tests.requests import marked


def offered(*ids, score=0.5):
    return tuple(Candidate(one, one, "", score, "") for one in ids)


def mention(document, text, *ids, score=0.5):
    begin = document.text.index(text)
    return Mention(begin, begin + len(text), 1.0, offered(*ids, score=score))


@pytest.fixture
def card():
    document = marked("[Ann|a] [Bob|b] [Cy Young|c] [Dee|d] [Eve] [Fay|f] [Gus|g|h] went home")
    found = [
        mention(document, "Ann", "a", score=0.95),
        mention(document, "Bob", "x", "b", score=0.91),
        mention(document, "Young", "c"),
        mention(document, "Eve", "e"),
        mention(document, "Fay"),
        mention(document, "Gus", "h"),
        mention(document, "home", "z"),
    ]
    ranked = [offered(*ids) for ids in ("a", "b", "1234c", "12345d", "x", "x", "g")]
    lists = dict(zip(gold_links(document), ranked, strict=True))
    card = Scorecard()
    card.add(document, found, lists)
    return card


def test_figures_match_a_count_on_paper(card):
    figures = card.figures()
    assert (figures.span_precision, figures.span_recall) == (5 / 7, 5 / 7)
    assert (figures.link_precision, figures.link_recall, figures.link_f1) == (2 / 6, 2 / 6, 2 / 6)
    assert (figures.accuracy_at_1, figures.accuracy_at_5) == (3 / 6, 4 / 6)
    assert figures.candidate_recall == 5 / 6
    assert (figures.sure_precision, figures.sure_recall) == (1 / 2, 1 / 6)
    assert figures.calibration_error == pytest.approx((2 * 0.43 + 4 * 0.25) / 6)
    assert [(one.lowest, one.links) for one in card.calibration()] == [(0.5, 4), (0.9, 2)]


def test_each_error_has_one_kind(card):
    assert [(e.kind, e.text, e.suggested, e.expected) for e in card.commonest_errors(10)] == [
        ("wrong link", "Bob", "x", "b"),
        ("wrong span", "Cy Young", "Young", None),
        ("missed", "Dee", None, "d"),
        ("needless link", "Eve", "e", None),
        ("no link", "Fay", None, "f"),
        ("not annotated", "home", "z", None),
    ]


def test_precision_is_undefined_without_suggestions():
    card = Scorecard()
    card.add(marked("[Ann|a]"), [], {(0, 3): ()})
    assert (card.figures().link_precision, card.figures().link_f1) == (None, 0)


def test_stacked_annotations_are_one_span():
    stacked = (Annotation(0, 3, ("a",)), Annotation(0, 3, ("b",)), Annotation(0, 3))
    assert gold_links(replace(marked("Ann"), annotations=stacked)) == {(0, 3): ("a", "b")}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.sampled_from("abcdefg"), min_size=2).filter(lambda t: len(set(t)) > 1), st.data()
)
def test_every_document_is_tested_once_and_its_text_is_never_learnt(texts, data):
    documents = [marked(f"[{text}|x]") for text in texts]
    rounds = cross_validation(documents, data.draw(st.integers(2, 10)))
    assert sorted(id(d) for one in rounds for d in one.test) == sorted(map(id, documents))
    for train, test in rounds:
        assert train and test and len(train) + len(test) == len(documents)
        assert {d.text for d in train}.isdisjoint(d.text for d in test)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.sampled_from(["[Ann|a] left.", "So [St. Bob|b] came.", "Rain."]), min_size=1),
    st.integers(2, 10),
)
def test_a_single_text_is_cut_without_losing_an_annotation(sentences, folds):
    book = marked(" ".join([*sentences, "[Cy|c] knew."]))
    parts = [d for one in cross_validation([book], folds) for d in one.test]
    said = [(d.text[a.begin : a.end], a.labels) for d in parts for a in d.annotations]
    assert sorted(said) == sorted((book.text[a.begin : a.end], a.labels) for a in book.annotations)
    assert sum(len(d.text) for d in parts) == len(book.text)
    assert all(d.text[begin:end].strip() for d in parts for begin, end in d.tokens)


def test_one_sentence_cannot_be_cross_validated():
    with pytest.raises(InvalidInput, match="two documents"):
        cross_validation([marked("[Ann|a] left.")], 10)


def test_an_unfinished_document_is_scored_as_far_as_it_is_annotated():
    begun, done = marked("So [Ann|a] met Bob."), marked("So [Ann|a] met Cy.")
    corpus = Corpus([begun, done], unfinished=frozenset([begun]))
    assert [d.text for d in corpus.scorable()] == ["So Ann", done.text]


def test_text_cannot_break_a_table_or_steer_the_terminal():
    assert table(["a"], [["x|y\n\x1b[2J"]]).splitlines()[2:] == [r"| x\|y  [2J |"]
