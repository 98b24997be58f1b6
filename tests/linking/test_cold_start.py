import time
from dataclasses import replace

import pytest

from kb.entity import Entity, NameKind
from recommender.documents import Document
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


PERSON, PLACE = ("http://schema.org/Person",), ("http://schema.org/Place",)


@pytest.mark.parametrize(
    ("name", "text", "span"),
    [
        ("Bratislava", "Včera jsme se vrátili z Bratislavy a je to tak.", "Bratislavy"),
        ("Austria", "Včera jsme se vrátili z Rakouska a je to tak.", "Rakouska"),
        ("Tampere", "Hän on asunut Tampereella ja se on hyvä.", "Tampereella"),
        ("artery", "Both arteries were narrow.", "arteries"),
        ("windmills", "An old windmill stood there.", "windmill"),
        ("Addison disease", "He has Addison's disease.", "Addison's disease"),
        ("Tübingen", "She studied at Tuebingen then.", "Tuebingen"),
        ("interleukin-1 beta", "They measured interleukin-1 β twice.", "interleukin-1 β"),
        ("complex IV", "The activity of complex 4 fell.", "complex 4"),
        ("Rotterdam", "They left Rot- terdam at dawn.", "Rot- terdam"),
        ("Amsterdam", "They left Amster- dam at dawn.", "Amster- dam"),
        ("Znaim (Znojmo)", "They fled to Znojmo in the night.", "Znojmo"),
        ("Droste, Annette von (1797-1848)", "It is by Annette von Droste.", "Annette von Droste"),
        ("Droste, Annette von", "Droste wrote to us in the spring.", "Droste"),
        ("Hooke, Robert", "It was drawn by R. Hooke in May.", "R. Hooke"),
        ("חיפה", "הוא נסע לחיפה עם אשתו.", "לחיפה"),
        ("دمشق", "وصل الوفد بدمشق في الصباح من يوم السبت.", "بدمشق"),
    ],
)
def test_a_name_is_found_as_texts_write_it(make_linker, name, text, span):
    assert best(make_linker(name, "Thomas Young", "Oxford"), text) == {span: name}


@pytest.mark.parametrize(
    "definition",
    [
        "heart valve diseases (HVDs)",
        "heart valve disease [HVD]",
        "heart valve disease (hereafter HVD)",
        "heart valve disease, or HVD,",
        "HVD (heart valve disease)",
        "HVD = heart valve disease;",
    ],
)
def test_abbreviations_are_defined_in_several_ways(make_linker, definition):
    linker = make_linker("heart valve disease", Entity("other", ("Havana",), ("HVD",)))
    text = f"We treat {definition} here. In HVD the flow slows."
    assert mentions(linker, Document(text))[-1].candidates[0].id == "heart valve disease"


def test_an_acronym_is_not_the_common_word(make_linker):
    linker = make_linker(Entity("leukemia", ("acute leukemia",), ("ALL",)))
    assert best(linker, "The child has ALL, and all is not well.") == {"ALL": "leukemia"}


def test_an_exact_synonym_beats_a_broad_one_and_the_reason_says_which(make_linker):
    broad = Entity("narrow", ("motor nerve",), ("nerve",), alias_kinds=(NameKind.BROAD,))
    [mention] = mentions(make_linker(broad, Entity("wide", ("nervus",), ("nerve",))), "A [nerve].")
    assert [(c.id, c.explanation) for c in mention.candidates] == [
        ("wide", "matches the alias 'nerve'"),
        ("narrow", "matches the broad synonym 'nerve'"),
    ]


def test_a_shared_name_shows_all_its_bearers_and_names_the_related_entity(make_linker):
    paris, _ = mentions(make_linker(*PARISES), "He lives in Paris, Texas.")
    assert [candidate.id for candidate in paris.candidates] == ["paris-tx", "paris-fr"]
    assert "belongs to 'Texas', which the text names" in paris.candidates[0].explanation


WARDS = (
    Entity(
        "elder", ("John Ward",), types=PERSON, type_label="Person", start_year=1553, end_year=1622
    ),
    Entity("younger", ("John Ward",), types=PERSON, start_year=1781, end_year=1837),
)


@pytest.mark.parametrize(
    ("known", "expected"),
    [({"date": "1610-04-02"}, "elder"), ({"correspondents": ("younger",)}, "younger")],
)
def test_a_letters_date_and_correspondents_tell_namesakes_apart(make_linker, known, expected):
    letter = replace(plain("We have heard from [Ward]."), **known)
    assert best(make_linker(*WARDS), letter) == {"Ward": expected}


def test_candidates_show_their_type_and_dates(make_linker):
    [mention] = mentions(make_linker(WARDS[0]), "[John Ward]")
    assert (mention.candidates[0].type, mention.candidates[0].dates) == ("Person", "1553–1622")


@pytest.mark.parametrize(("span_type", "expected"), [("PER", "man"), ("placeName", "town")])
def test_a_spans_type_narrows_its_candidates(make_linker, span_type, expected):
    linker = make_linker(
        Entity("man", ("Abraham Lincoln",), types=PERSON), Entity("town", ("Lincoln",), types=PLACE)
    )
    typed = replace(plain("[Lincoln]"), span_types={(0, 7): span_type})
    assert best(linker, typed) == {"Lincoln": expected}
