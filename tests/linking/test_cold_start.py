import time

import pytest

from kb.entity import Entity
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.method import BEST_ONLY
from recommender.linking.model import Model
from tests.linking.support import best, mentions, plain, suggest


@pytest.mark.parametrize(
    ("name", "text", "span"),
    [
        ("Ada Lovelace", "We met Ada Lovelace there.", "Ada Lovelace"),
        ("Ada Lovelace", "Ada Lovelace", "Ada Lovelace"),
        ("Ulm", "He was born in Ulm that year.", "Ulm"),
        ("Paris", "Paris", "Paris"),
        ("Émile Zola", "a book by EMILE ZOLA was sold", "EMILE ZOLA"),
        ("Ada Lovelace", "we met ada lovelace there", "ada lovelace"),
        ("Castlecomer", "They fled to Castlecomber that night.", "Castlecomber"),
        ("Robert Hooke", "A letter from Mr. Hooke was read.", "Hooke"),
        ("Newton, Isaac", "They asked Isaac Newton about it.", "Isaac Newton"),
        ("Frankfurt", "Er kam nach Frank-\nfurt zurück.", "Frank-\nfurt"),
        ("Birr (town)", "The garrison of Birr was near.", "Birr"),
        ("Breast Cancer", "Her risk of breast cancer was low.", "breast cancer"),
        ("asthma", "The child has asthma and a cough.", "asthma"),
        ("hepatocyte", "Few hepatocytes were left.", "hepatocytes"),
        ("Москва", "Он живёт в городе Москва давно.", "Москва"),
        ("Новгород", "Он живёт в Новгороде давно.", "Новгороде"),
        ("北京", "他住在北京很久了。", "北京"),
        ("القاهرة", "سافر إلى القاهرة أمس", "القاهرة"),
        ("दिल्ली", "वह दिल्ली में रहता है", "दिल्ली"),
    ],
)
def test_a_name_is_found_before_any_training(make_linker, name, text, span):
    assert best(make_linker(name, "Thomas Young", "Oxford"), text) == {span: name}


def test_common_words_that_are_names_by_chance_are_left_alone(make_linker):
    linker = make_linker("Of", "Man", "Reading", "Bath", "Oxford")
    assert best(linker, "The man was fond of reading in the bath at Oxford.") == {
        "Oxford": "Oxford"
    }


def test_a_sharp_tells_names_apart(make_linker):
    assert best(make_linker("C", "C#", "C++"), "[C], [C#], [C++]", ["[C#|C#]"]) == {
        n: n for n in ("C", "C#", "C++")
    }


def test_part_of_a_word_is_looked_up_as_drawn(make_linker):
    [mention] = mentions(make_linker("Weimar", "Großraum"), "im Großraum[weimar]", detect=False)
    assert (mention.candidates[0].id, mention.candidates[0].score > 0.8) == ("Weimar", True)


def test_no_span_holds_half_a_bracket(make_linker):
    found = best(make_linker("Friedrich Schiller"), "Von Schiller (Friedrich) Schiller sprach er.")
    assert found and all(span.count(")") == span.count("(") for span in found)


def test_a_name_that_holds_its_short_form_defines_no_abbreviation(make_linker):
    linker = make_linker("APC", "gene", "DM")
    assert best(linker, "The APC gene (APC) and [APC]. DM DM (DM)")["APC"] == "APC"


def test_a_drawn_span_that_is_like_no_name_still_gets_candidates(make_linker):
    [mention] = mentions(make_linker("Oxford"), "[zzz]")
    assert [(c.id, c.explanation, c.score < 0.1) for c in mention.candidates] == [
        ("Oxford", "only a guess", True)
    ]


def test_the_longest_name_wins(make_linker):
    assert best(make_linker("New York", "York"), "She went to New York.") == {
        "New York": "New York"
    }


def test_an_abbreviation_means_what_the_document_defines(make_linker):
    linker = make_linker("myotonic dystrophy", Entity("diabetes", ("diabetes mellitus",), ("DM",)))
    found = mentions(linker, "We saw myotonic dystrophy (DM) twice. In DM the muscles weaken.")
    assert [m.candidates[0].id for m in found] == ["myotonic dystrophy"] * 3
    assert "'DM' stands for 'myotonic dystrophy'" in found[-1].candidates[0].explanation


PARISES = (
    Entity("paris-fr", ("Paris",), parents=("france",), size=2e6),
    Entity("paris-tx", ("Paris",), parents=("texas",), size=2e4),
    Entity("france", ("France",), references=1),
    Entity("texas", ("Texas",), references=1),
)


def test_the_prominent_namesake_leads_unless_the_text_points_elsewhere(make_linker):
    linker = make_linker(*PARISES)
    assert best(linker, "He lives in [Paris].")["Paris"] == "paris-fr"
    assert best(linker, "He lives in [Paris], Texas.")["Paris"] == "paris-tx"


def test_a_relation_in_the_knowledge_base_tells_namesakes_apart(make_linker):
    linker = make_linker(
        Entity("a", ("John Ward",)), Entity("b", ("John Ward",), related=("Tunis",)), "Tunis"
    )
    assert best(linker, "In Tunis they met [John Ward].")["John Ward"] == "b"


def test_a_description_tells_namesakes_apart(make_linker):
    linker = make_linker(
        Entity("planet", ("Mercury",), description="The planet nearest the Sun"),
        Entity("metal", ("Mercury",), description="A liquid metal"),
    )
    assert best(linker, "A flask of the liquid metal [Mercury] broke.")["Mercury"] == "metal"
    assert best(linker, "The planet [Mercury] crossed the Sun.")["Mercury"] == "planet"


@pytest.mark.parametrize("short", ["Calif.", "N.Y.", "USA"])
def test_short_forms_of_prominent_entities_are_ranked(make_linker, short):
    names = {"Calif.": "California", "N.Y.": "New York", "USA": "United States of America"}
    linker = make_linker(*(Entity(n, (n,), size=1e7) for n in names.values()), "Usk", "Cali")
    assert best(linker, f"He left [{short}] today")[short] == names[short]


def test_an_exact_match_is_never_lost_among_namesakes(make_linker):
    crowd = [Entity(f"john{n}", ("John Smith",), size=100 + n) for n in range(400)]
    linker = make_linker(
        *crowd, Entity("ours", ("John Smith",), parents=("Jamestown",)), "Jamestown"
    )
    assert "ours" in suggest(linker, "[John Smith], Jamestown")["John Smith"]


def test_bulk_prediction_offers_one_sure_entity_or_nothing(make_linker):
    linker = make_linker("Ada Lovelace", Entity("a", ("John Ward",)), Entity("b", ("John Ward",)))
    found = suggest(linker, "Then Ada Lovelace wrote to John Ward.", offer=BEST_ONLY)
    assert found == {"Ada Lovelace": ["Ada Lovelace"]}


def test_past_the_deadline_the_text_so_far_is_answered(make_linker):
    linker, text = make_linker("Ada Lovelace"), "Then Ada Lovelace wrote again. " * 2_000
    assert len(mentions(linker, text)) == 2_000
    known = plain(text), AnnotationStats(), Model()
    first = linker.suggest_until(time.monotonic() - 1, *known)
    rest = linker.suggest_until(None, *known, start=first.reached)
    assert 0 < len(first.mentions) < 1_000
    assert first.mentions + rest.mentions == mentions(linker, text)
