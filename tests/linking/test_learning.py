import random
import zlib
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import msgpack

from kb.entity import Entity
from kb.index.local import Index, build_index
from recommender.documents import Annotation, Document, Layer, Rejection
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.hyperparameters import MATURITY_TO_SKIP_SEARCH
from recommender.linking.linker import Linker
from recommender.linking.method import BEST_ONLY, MATCHER
from recommender.linking.model import Model
from tests.linking.support import best, blank, mentions, plain, suggest
from tests.quality.generated import Archive

both_speeds = pytest.mark.parametrize("fit", [False, True], ids=["at once", "after a refit"])


@both_speeds
@pytest.mark.parametrize(
    ("known", "variant"), [("castlekevin", "castle kevyn"), ("燕京大学堂", "燕京大學堂")]
)
def test_variants_need_no_capitals(make_linker, known, variant, fit):
    found = best(
        make_linker("Jena"), f"and so to {variant} again", [f"we saw [{known}|Jena] then"], fit
    )
    assert found == {variant: "Jena"}


@both_speeds
def test_a_learnt_alias_and_its_variant_get_the_link(make_linker, fit):
    linker = make_linker("Ada Lovelace", "Oxford")
    trained_on = ["Then the [Enchantress|Ada Lovelace] wrote."]
    for spelling in ("Enchantress", "Enchantresse"):
        [mention] = mentions(linker, f"So the {spelling} replied.", trained_on, fit)
        assert mention.candidates[0].id == "Ada Lovelace"
        assert "linked once before as 'Enchantress'" in mention.candidates[0].explanation


@both_speeds
def test_one_link_outweighs_prominence(make_linker, fit):
    linker = make_linker(
        Entity("big", ("Boston",), size=6e5), Entity("small", ("Boston",), size=4e4)
    )
    assert best(linker, "We saw Boston.", ["It is near [Boston|small]."], fit) == {
        "Boston": "small"
    }


def test_a_link_in_the_same_document_outweighs_those_elsewhere(make_linker):
    linker = make_linker(Entity("us", ("Boston",)), Entity("uk", ("Boston",)))
    [mention] = mentions(
        linker, "From [Boston|uk] he came, and Boston he loved.", ["[Boston|us]"] * 9
    )
    assert (mention.begin, mention.candidates[0].id) == (25, "uk")


def test_an_entity_that_the_knowledge_base_lacks_is_still_learnt(make_linker):
    assert best(make_linker("Oxford"), "To Gotham.", ["In [Gotham|new]."]) == {"Gotham": "new"}


@both_speeds
def test_a_rejection_is_not_suggested_again(make_linker, fit):
    linker = make_linker("Reading", "Oxford")
    said_no = replace(
        plain("At [Oxford|Oxford] on Reading."), rejections=(Rejection(13, 20, "Reading"),)
    )
    assert "Reading" in best(linker, "A talk on Reading.")
    assert best(linker, "A talk on Reading.", [said_no], fit) == {}


def test_a_rejected_link_leaves_its_namesake_on_offer(make_linker):
    linker = make_linker(Entity("main", ("Frankfurt",)), Entity("oder", ("Frankfurt",)))
    said_no = Document("Nach Frankfurt.", rejections=(Rejection(5, 14, "main"),))
    assert best(linker, "Er zog nach Frankfurt.", [said_no]) == {"Frankfurt": "oder"}


def test_the_matcher_heeds_rejections():
    said_no = replace(plain("[Miller|PER], Killer"), rejections=(Rejection(8, 14, "PER"),))
    assert best(Linker(None, MATCHER), "Killer and Millar", [said_no]) == {"Millar": "PER"}


def test_the_matcher_ranks_a_drawn_span_by_a_shared_word():
    trained_on = ["[Angela Merkel|PER] in [Rome|LOC], [Oslo|LOC]"]
    assert best(Linker(None, MATCHER), "[Merkel]", trained_on) == {"Merkel": "PER"}


@pytest.mark.parametrize("with_kb", [True, False])
def test_values_that_go_together_do_not_compete(make_linker, with_kb):
    linker = make_linker("Goethe", "Schiller") if with_kb else Linker(None, MATCHER)
    [mention] = mentions(linker, "Und die Dioskuren.", ["Da [die Dioskuren|Goethe|Schiller]."])
    assert {c.id for c in mention.candidates if c.score > 0.6} == {"Goethe", "Schiller"}


def test_similar_texts_tell_namesakes_apart(make_linker):
    linker = make_linker(Entity("tx", ("Paris",)), Entity("fr", ("Paris",)))
    trained_on = [
        "Sheriff Dobbs of Lamar saw [Paris|tx] today.",
        "Monsieur Dupont of Marais saw [Paris|fr] today.",
    ] * 6
    assert (
        best(linker, "From Lamar, Dobbs drove to [Paris].", trained_on, fit=True)["Paris"] == "tx"
    )
    assert (
        best(linker, "From Marais, Dupont drove to [Paris].", trained_on, fit=True)["Paris"] == "fr"
    )


def invented_words(count, seed):
    dice = random.Random(seed)
    syllables = [c + v for c in "bdfgklmnprstv" for v in "aeiou"]
    return list(dict.fromkeys("".join(dice.choices(syllables, k=4)) for _ in range(count)))


def cued_corpus(documents, seed, upper=True):
    """A word after "apud" is a mention; a word of the same look after "cum" is not."""
    words = iter(w.title() if upper else w for w in invented_words(documents * 30, seed))
    sentence = "Venit apud [{}] heri et sedit cum {} ibi."
    return [
        " ".join(sentence.format(next(words), next(words)) for _ in range(10))
        for _ in range(documents)
    ]


@pytest.mark.parametrize("upper", [True, False], ids=["names", "lower-case terms"])
def test_the_detector_finds_unseen_mentions_by_their_context(make_linker, upper):
    [unseen] = map(plain, cued_corpus(1, seed=1, upper=upper))
    found = mentions(
        make_linker("Roma"), blank(unseen), cued_corpus(8, seed=0, upper=upper), fit=True
    )
    assert [(m.begin, m.end, m.candidates) for m in found] == list(unseen.annotations)


def test_text_that_the_annotator_has_not_reached_is_no_negative(make_linker):
    begun = [replace(d, annotations=d.annotations[:3]) for d in map(plain, cued_corpus(20, seed=0))]
    [unseen] = map(plain, cued_corpus(1, seed=1))
    found = mentions(make_linker("Roma"), blank(unseen), begun, fit=True)
    assert [(m.begin, m.end) for m in found] == [(a.begin, a.end) for a in unseen.annotations]


def test_annotating_out_of_order_does_not_silence_the_other_names(make_linker):
    names = ["Robert Boyle", "Isaac Newton", "Gresham College", "Paris", "Amsterdam", "Cambridge"]
    text = (
        "Sir, I am told that he hath left Paris for Amsterdam. We saw a new watch at Gresham"
        " College, and [Robert Boyle|Robert Boyle] weighed the ayre before Isaac Newton. A ship"
        " brings letters for [Cambridge|Cambridge] and for nobody else, as we hear it said."
    )
    assert set(best(make_linker(*names), text, [text], fit=True)) == set(names[1:-1])


def test_a_sentences_full_stop_is_no_part_of_a_name(make_linker):
    assert best(make_linker("Oxford"), "He writes from Oxon.", ["At [Oxon|Oxford] now"]) == {
        "Oxon": "Oxford"
    }


def test_mentions_nest_once_the_annotator_nests_them(make_linker):
    linker, text = make_linker("Bank of England", "England"), "At the Bank of England today."
    nested = Document(
        text, (Annotation(7, 22, ("Bank of England",)), Annotation(15, 22, ("England",)))
    )
    assert set(best(linker, text)) == {"Bank of England"}
    assert set(best(linker, "At the Bank of England.", [nested])) == {"Bank of England", "England"}


@pytest.mark.parametrize("ranker", ["auto", "most-frequent", "ranksvm", "ranknet", "lightgbm"])
def test_every_ranker_learns_from_links(make_linker, ranker):
    names = [word.title() for word in invented_words(40, seed=2)]
    linker = make_linker(*names, *(f"{name} Abbey" for name in names), ranker=ranker)
    documents = [plain(f"He rode to [{name}|{name} Abbey] at dawn.") for name in names]
    model = Model.from_bytes(linker.fit(documents).to_bytes())
    [ranked] = linker.rank(
        blank(documents[0]), [documents[0].annotations[0][:2]], AnnotationStats(documents), model
    )
    assert ranked[0].id == f"{names[0]} Abbey"
    assert sum(model.importance().values()) == pytest.approx(float(ranker != "most-frequent"))


def test_a_feature_that_never_varies_has_no_importance(make_linker):
    linker = make_linker("Dublin", "Dublin Castle", "Dunboyne", "County Dublin")
    importance = linker.fit(
        [plain("In [Dublin|Dublin]."), plain("At [Dublyn|Dublin].")]
    ).importance()
    assert "spelling" in importance
    assert not {"meaning_behind", "rejected", "none"} & importance.keys()


def test_a_typed_query_brings_its_own_candidates(make_linker):
    linker, document = make_linker("County Offaly", "Kingston"), plain("the Kinges County")
    [ranked] = linker.rank(document, [(4, 17)], AnnotationStats(), Model(), queries=["Offaly"])
    assert ranked[0].id == "County Offaly"


@pytest.mark.parametrize(
    ("detector", "found"), [("string", 1), ("levenshtein-1", 2), ("levenshtein-2", 3)]
)
def test_the_papers_matchers_reach_as_far_as_their_distance(make_linker, detector, found):
    linker = make_linker("Kilkenny", detector=detector, ranker="most-frequent")
    suggested = best(linker, "Kilkenny, Kilkeny, Kylkeny, Kylkany", ["[Kilkenny|Kilkenny]"])
    assert suggested == dict.fromkeys(["Kilkenny", "Kilkeny", "Kylkeny"][:found], "Kilkenny")


def test_the_matcher_needs_no_knowledge_base():
    trained_on = ["[Dublin|LOC] and [US|LOC] and [Clare|PER].", "[Dublin|LOC] or [Dublin|ORG]"]
    found = suggest(Linker(None, MATCHER), "Take care of us in Dublyn, US, [Xanadu].", trained_on)
    assert found == {"Dublyn": ["LOC", "ORG"], "US": ["LOC"], "Xanadu": ["LOC", "PER", "ORG"]}


FOREIGN = {"format": 0, "stages": [None, None], "similar_passages": {}}


@pytest.mark.parametrize("stored", [b"", b"not a model", zlib.compress(msgpack.encode(FOREIGN))])
def test_a_damaged_or_foreign_model_is_refused(stored):
    with pytest.raises(ValueError, match="stored model"):
        Model.from_bytes(stored)


PIECES = [
    "Ada",
    "Lovelace",
    "Oxford",
    "(AL)",
    "AL",
    ".",
    ",",
    " ",
    " ",
    "\r\n",
    "😀",
    "北",
    "\0",
    "é",
    "-",
]


@st.composite
def odd_documents(draw):
    text = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=25)))
    offsets = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    labels = st.sampled_from([(), ("Oxford",), ("unknown",), ("Oxford", "Ada Lovelace")])
    marks = draw(st.lists(st.tuples(offsets, labels), max_size=4))
    return Document(text, tuple(Annotation(*span, ids) for span, ids in marks))


@settings(
    derandomize=True,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(odd_documents(), max_size=3), odd_documents(), st.booleans())
def test_any_documents_give_well_formed_suggestions(make_linker, trained_on, document, with_kb):
    linker = make_linker("Ada Lovelace", "Oxford") if with_kb else Linker(None, MATCHER)
    found = mentions(linker, document, trained_on, fit=True, layer=Layer("characters"))
    check_well_formed(found, document)


def test_a_mature_model_skips_words_but_no_new_name_or_new_annotation(make_linker):
    archive = Archive()
    linker = make_linker(*archive.entities, "Ada Lovelace", "Oxford")
    letters = [archive.letter() for _ in range(150)]
    stats, model = AnnotationStats(letters), linker.fit(letters)
    assert stats.maturity >= MATURITY_TO_SKIP_SEARCH

    def found_in(document):
        found = linker.suggest(document, stats, model)
        return [document.text[m.begin : m.end] for m in found]

    assert found_in(plain("navis navis")) == found_in(plain(", .")) == []
    assert found_in(plain("Navis dominus Ada Lovelace navis.")) == ["Ada Lovelace"]
    assert found_in(plain("Et [navis dominus|Oxford] et navis dominus et.")) == ["navis dominus"]

    @settings(derandomize=True, deadline=None, max_examples=60)
    @given(odd_documents())
    def any_document_works(document):
        check_well_formed(linker.suggest(document, stats, model, Layer("characters")), document)

    any_document_works()


def check_well_formed(found, document):
    spans = [(mention.begin, mention.end) for mention in found]
    assert len(set(spans)) == len(spans)
    assert not {(a.begin, a.end) for a in document.annotations if a.labels} & set(spans)
    for mention in found:
        scores = [candidate.score for candidate in mention.candidates]
        assert 0 <= mention.begin < mention.end <= len(document.text)
        assert scores == sorted(scores, reverse=True)
        assert all(0 <= score <= 1 for score in scores)


@both_speeds
def test_a_few_links_hide_no_exact_name(make_linker, fit):
    linker = make_linker("Leiden", "Utrecht", "Haarlem", "Gouda")
    begun = "We went from [Leiden|Leiden] to [Utrecht|Utrecht] and on to Haarlem in the rain."
    assert "Haarlem" in best(linker, "They sell it at Haarlem and at Gouda.", [begun], fit)


@both_speeds
def test_a_dead_id_gives_way_to_the_live_entity(make_linker, fit):
    [mention] = mentions(make_linker("Oxford"), "To Oxford.", ["In [Oxford|old]."] * 5, fit)
    assert [candidate.id for candidate in mention.candidates] == ["Oxford"]


def test_an_id_that_the_knowledge_base_lacks_is_never_sure(make_linker):
    [mention] = mentions(make_linker("Oxford"), "To [Gotham].", ["In [Gotham|new]."] * 9, fit=True)
    assert mention.candidates[0].score < BEST_ONLY.min_score
    assert "not in the knowledge base" in mention.candidates[0].explanation


@both_speeds
def test_a_link_to_an_obsolete_term_leads_to_its_replacement(tmp_path, fit):
    build_index([Entity("new", ("tuberculosis",))], tmp_path, {"old": "new"})
    found = best(Linker(Index(tmp_path)), "She had phthisis.", ["He had [phthisis|old]."], fit)
    assert found == {"phthisis": "new"}


def test_a_link_that_no_train_has_brought_is_counted_once(make_linker):
    text = "[Oxon|Oxford] and [Cantab|Cambridge], then Oxon."
    [mention] = mentions(make_linker("Oxford", "Cambridge"), text, ["[Oxon|Oxford] and Cantab"])
    assert "linked once before" in mention.candidates[0].explanation


def test_a_projects_own_span_types_are_mapped_by_use(make_linker):
    names = [word.title() for word in invented_words(9, seed=3)]
    kinds = {"red": "urn:ship", "blue": "urn:inn"}
    linker = make_linker(
        *(Entity(n + k, (n,), types=(t,)) for n in names for k, t in kinds.items())
    )

    def typed(name, label, span_type):
        return replace(plain(f"[{name}{label}]"), span_types={(0, len(name)): span_type})

    taught = [typed(name, f"|{name}{kind}", kind) for name in names[1:] for kind in kinds]
    for kind in kinds:
        assert best(linker, typed(names[0], "", kind), taught) == {names[0]: names[0] + kind}


def test_a_branch_that_annotators_pass_over_is_left_alone(make_linker):
    words = [word.title() for word in invented_words(160, seed=4)]
    towns, ships = words[:80], words[80:]
    linker = make_linker(
        *(Entity(n, (n,), parents=("town" if n in towns else "ship",)) for n in words)
    )
    pairs = [(f"[{town}|{town}]", ship) for town, ship in zip(towns, ships, strict=True)]
    texts = ["Vidi {} et vidi {} heri.".format(*p[:: (-1) ** n]) for n, p in enumerate(pairs)]
    taught = [" ".join(texts[first : first + 6]) for first in range(0, 78, 6)]
    text = f"Vidi {ships[-1]} et vidi {towns[-1]} heri."
    assert set(best(linker, text)) == {ships[-1], towns[-1]}
    assert set(best(linker, text, taught, fit=True)) == {towns[-1]}


def test_a_slip_is_corrected_and_a_real_namesake_is_not(make_linker):
    linker = make_linker(Entity("ve", ("Venice",)), Entity("ca", ("Venice",)), "Thuringia")
    letters = [plain("We reached [Venice|ve] late.")] * 5
    for label, expected in (("Thuringia", ["ve"]), ("ca", [])):
        letter = plain(f"From [Venice|{label}] we write.")
        found = linker.corrections(letter, AnnotationStats([*letters, letter]), Model())
        assert [mention.candidates[0].id for mention in found] == expected


def test_thousands_of_namesakes_are_not_all_weighed(make_linker):
    linker = make_linker(*(Entity(f"smith{n}", ("John Smith",)) for n in range(5_000)))
    letters = [plain(f"To [John Smith|smith{4_000 + n}].") for n in range(10)]
    stats, model = AnnotationStats(letters), linker.fit(letters)
    [ranked] = linker.rank(blank(letters[0]), [(3, 13)], stats, model, limit=5_000)
    assert len(ranked) < 1_200
    assert ranked[0].id in stats.labels()
