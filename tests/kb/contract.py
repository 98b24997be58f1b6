"""What every source of RDF must give. Each subclass has a `store` fixture, with `source` and
`load(turtle, graph=None)`, that starts empty."""

import pytest

from kb.errors import KnowledgeBaseError
from tests.kb.support import (
    CLASSES,
    EX,
    PREFIXES,
    SAMPLE,
    SAMPLE_ENTITIES,
    THINGS,
    catalog_of,
    entity,
    named,
    opened,
    short,
    villages,
    written,
)

ROW_CAP = 100
"""Servers that can cap their replies do so here."""


def iris(kb):
    return {each.iri.removeprefix(EX) for each in kb}


class Contract:
    def test_reads_the_common_vocabularies(self, store, tmp_path):
        store.load(SAMPLE)
        kb = opened(tmp_path, store.source)
        assert len(kb) == SAMPLE_ENTITIES
        ada = entity(kb, "ada")
        assert ada.labels == ("Ada Lovelace", "Ада Лавлейс")
        assert (ada.aliases, ada.description) == (("Enchantress",), "mathematician")
        assert (ada.types, ada.related[1]) == ((EX + "Scientist",), EX + "london")
        assert entity(kb, "emile").description == "novelist 😀"
        assert entity(kb, "heart").aliases == ("cor",)
        assert entity(kb, "valve").parents == (EX + "heart",)
        assert (entity(kb, "york").label, entity(kb, "york").parents) == ("York", (EX + "england",))
        assert (entity(kb, "london").size, entity(kb, "england").references) == (8_900_000, 2)
        assert entity(kb, "北京").types == (EX + "City",)
        assert named(kb, "london") == ["london", "london-ontario"]
        assert named(kb, "londinium") == named(kb, "nickname") == []
        assert kb.deprecated([EX + "londinium", EX + "london", EX + "new"]) == {EX + "londinium"}

    def test_equals_the_file_past_a_row_cap(self, store, tmp_path):
        spellings = ", ".join(f'"Ælfrēd {n}"@ang' for n in range(ROW_CAP + 20))
        turtle = SAMPLE + villages(3 * ROW_CAP) + f":alfred skos:altLabel {spellings} ."
        store.load(turtle)
        kb = opened(tmp_path, store.source)
        assert len(kb) == SAMPLE_ENTITIES + 3 * ROW_CAP + 1
        assert kb.version == opened(tmp_path, written(tmp_path / "same.ttl", turtle)).version

    def test_languages(self, store, tmp_path):
        store.load(SAMPLE)
        kb = opened(tmp_path, store.source, languages=["de", "EN"])
        assert entity(kb, "ada").labels == ("Ada Lovelace",)
        assert entity(kb, "ada").description == "Mathematikerin"
        assert entity(kb, "london").labels == ("London",)
        assert named(kb, "emile zola") == ["emile"]

    def test_scope_spans_graphs(self, store, tmp_path):
        store.load(PREFIXES + CLASSES, EX + "classes")
        store.load(PREFIXES + THINGS, EX + "things")
        people = opened(tmp_path, store.source, scope=EX + "Person")
        assert iris(people) == {"Person", "ada", "emile", "phelim"}
        places = opened(tmp_path, store.source, scope=EX + "england")
        assert iris(places) == {"england", "london", "york"}

    def test_own_properties(self, store, tmp_path):
        store.load(SAMPLE)
        kb = opened(
            tmp_path,
            store.source,
            label_properties=EX + "code",
            description_properties="rdfs:label",
        )
        assert (entity(kb, "ada").labels, entity(kb, "ada").description) == (
            ("AL-1",),
            "Ada Lovelace",
        )

    def test_named_graphs(self, store, tmp_path):
        store.load(SAMPLE, EX + "sample")
        store.load(PREFIXES + villages(2), EX + "villages")
        assert len(opened(tmp_path, store.source)) == SAMPLE_ENTITIES + 2
        assert iris(opened(tmp_path, store.source, graphs=EX + "villages")) == {
            "village0",
            "village1",
        }

    def test_no_entities_is_an_error_that_says_what_is_there(self, store, tmp_path):
        store.load(PREFIXES + ':a :called "A" . :b :called "B" .', EX + "data")
        catalog = catalog_of(tmp_path, store.source, graphs=EX + "data")
        with pytest.raises(KnowledgeBaseError, match=r"no entities.*example.org/called>? \(2\)"):
            catalog.build("kb")
        assert not catalog.status("kb").ready

    def test_a_wrong_graph_is_an_error_that_names_the_others(self, store, tmp_path):
        store.load(SAMPLE, EX + "sample")
        with pytest.raises(KnowledgeBaseError, match=r"example\.org/sample"):
            opened(tmp_path, store.source, graphs=EX + "smaple")

    def test_refresh_and_graph(self, store, tmp_path):
        store.load(SAMPLE)
        catalog = catalog_of(tmp_path, store.source)
        catalog.build("kb")
        before = catalog.open(["kb"])
        catalog.refresh("kb")
        assert catalog.open(["kb"]) is before
        store.load(PREFIXES + ':mary rdfs:label "Mary Somerville" ; :taught :ada .')
        catalog.refresh("kb")
        assert named(catalog.open(["kb"]), "mary somerville") == ["mary"]
        assert named(before, "mary somerville") == []
        graph = catalog.graph("kb")
        assert (EX + "mary", EX + "taught", EX + "ada") in graph.triples
        assert {tail for _, _, tail in graph.triples} <= graph.names.keys()
        assert graph.same_as == [(EX + "ada", "http://elsewhere.example/ada")]


class EndpointContract(Contract):
    def test_an_unknown_iri_is_looked_up_at_once(self, store, tmp_path):
        store.load(SAMPLE)
        catalog = catalog_of(tmp_path, store.source, scope=EX + "Person")
        catalog.build("kb")
        store.load(PREFIXES + ':mary a :Scientist ; :nickname "Mary" . :oz rdfs:label "Oz" .')
        catalog.resolve(["kb"], [EX + "mary", EX + "oz", "PER", EX + "a> } DROP ALL #"])
        kb = catalog_of(tmp_path, store.source, scope=EX + "Person").open(["kb"])
        assert (named(kb, "mary"), named(kb, "oz")) == (["mary"], [])


class LiveContract:
    """Each subclass also names its `dialect`."""

    @pytest.fixture
    def kb(self, store, tmp_path):
        store.load(SAMPLE, EX + "sample")
        return opened(tmp_path, store.source, live=self.dialect)

    def test_live_search(self, kb):
        found = kb.similar(["London", "ÉMILE ZOLA", "Ada Lovelase", "Phelim O'Neill", "qqqq"], 5)
        assert set(short(found[0])[:2]) == {"london", "london-ontario"}
        assert [short(matches)[:1] for matches in found[1:]] == [["emile"], ["ada"], ["phelim"], []]
        assert "londinium" not in short(kb.similar(["Londinium"], 5)[0])
        assert kb.deprecated([EX + "londinium", EX + "london"]) == {EX + "londinium"}
        assert "ada" in short(kb.completions("ada lovel", 5))
        assert entity(kb, "valve").parents == (EX + "heart",)

    def test_a_mention_is_plain_text(self, kb):
        hostile = [
            '"',
            "'",
            "\\",
            "\\u0022",
            "AND",
            "a OR",
            "NOT *",
            "x:y~",
            "} #",
            "(",
            "\n\0\ud800",
        ]
        names = [*hostile, *(f"Lovelace {text} Ada" for text in hostile), "z" * 5000, "a b " * 900]
        found = kb.similar(names, 5)
        assert all(short(matches)[0] == "ada" for matches in found[len(hostile) : -2])

    def test_live_scope(self, store, tmp_path):
        store.load(SAMPLE, EX + "sample")
        kb = opened(tmp_path, store.source, live=self.dialect, scope=EX + "england")
        assert short(kb.similar(["London"], 5)[0]) == ["london"]
