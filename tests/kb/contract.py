"""What every source of RDF must give. Each subclass has a `store` fixture, with `source` and
`load(turtle, graph=None)`, that starts empty."""

import pytest

from kb.entity import NameKind, NamePart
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

    def test_names_keep_their_kind(self, store, tmp_path):
        store.load(
            PREFIXES
            + """:heart a owl:Class ; rdfs:label "heart" ; oboInOwl:hasExactSynonym "cor" ;
                oboInOwl:hasBroadSynonym "pump", "cor" ; oboInOwl:hasRelatedSynonym :n1 ;
                oboInOwl:hasDefinition :n2 .
            :n1 rdfs:label "cardium" . :n2 rdfs:label "A hollow muscle." ."""
        )
        kb = opened(tmp_path, store.source)
        (heart,) = kb
        assert dict(zip(heart.aliases, heart.alias_kinds, strict=True)) == {
            "cor": NameKind.EXACT,
            "pump": NameKind.BROAD,
            "cardium": NameKind.RELATED,
        }
        assert heart.description == "A hollow muscle."
        found = kb.named(["heart", "pump"])
        assert [match.kind for (match,) in found] == [NameKind.LABEL, NameKind.BROAD]

    def test_a_gnd_person(self, store, tmp_path):
        store.load(
            PREFIXES
            + """:p a gndo:DifferentiatedPerson ;
                gndo:preferredNameForThePerson "Arnim, Bettina von" ;
                gndo:preferredNameEntityForThePerson [
                    gndo:forename "Bettina" ; gndo:prefix "von" ; gndo:surname "Arnim" ] ;
                gndo:variantNameForThePerson "Brentano, Elisabeth" ;
                gndo:variantNameEntityForThePerson [ gndo:surname "Brentano" ] ;
                gndo:dateOfBirth "1785-04-04" ; gndo:dateOfDeath "1859" ; :hair "dark" ."""
        )
        (person,) = opened(tmp_path, store.source)
        assert (person.label, person.aliases) == ("Arnim, Bettina von", ("Brentano, Elisabeth",))
        assert dict(person.name_parts) == {
            NamePart.GIVEN: "Bettina",
            NamePart.PARTICLE: "von",
            NamePart.FAMILY: "Arnim",
        }
        assert (person.start_year, person.end_year) == (1785, 1859)
        assert person.type_label == "Differentiated Person"
        assert sorted(value for _, value in person.literals) == ["1785-04-04", "1859", "dark"]

    def test_a_mesh_heading_has_the_terms_of_its_concepts(self, store, tmp_path):
        store.load(
            PREFIXES
            + """:D1 a meshv:TopicalDescriptor ; rdfs:label "Marsh Fever" ; meshv:treeNumber :C01 ;
                meshv:preferredConcept :M1 ; meshv:concept :M2 .
            :C01 a meshv:TreeNumber ; rdfs:label "C01.1" .
            :M1 a meshv:Concept ; rdfs:label "Marsh Fever" ; meshv:scopeNote "A fever." ;
                meshv:term :T1 .
            :M2 a meshv:Concept ; rdfs:label "Fen Ague" ; meshv:scopeNote "A kind of it." .
            :T1 a meshv:Term ; meshv:prefLabel "Paludism" ; meshv:altLabel "Paludisms" .
            :D2 a meshv:TopicalDescriptor ; rdfs:label "Vapours" ; meshv:active false ."""
        )
        kb = opened(tmp_path, store.source, scope="meshv:TopicalDescriptor")
        (heading,) = kb
        assert set(heading.aliases) == {"Fen Ague", "Paludism", "Paludisms"}
        assert heading.description == "A fever."
        assert [each.iri for each in kb.by_notation("c01.1")] == [EX + "D1"]

    def test_an_obsolete_term_leads_to_its_replacement(self, store, tmp_path):
        store.load(
            PREFIXES
            + """:a rdfs:label "obsolete ague" ; owl:deprecated true ; obo:IAO_0100001 :b .
            :b rdfs:label "marsh fever" ; owl:deprecated true ; obo:IAO_0100001 "X:3" .
            obo:X_3 rdfs:label "malaria" ; oboInOwl:hasAlternativeId "X:9" .
            :split rdfs:label "flux" ; owl:deprecated true ; obo:IAO_0100001 obo:X_3, :c .
            :loop rdfs:label "loop" ; owl:deprecated true ; obo:IAO_0100001 :loop ."""
        )
        kb = opened(tmp_path, store.source)
        (malaria,) = kb
        assert (malaria.aliases, set(malaria.alias_kinds)) == (
            ("ague", "marsh fever"),
            {NameKind.FORMER},
        )
        old = [EX + "a", EX + "b", malaria.iri.replace("3", "9")]
        others = [EX + "split", EX + "loop", malaria.iri]
        assert kb.replacements(old + others) == dict.fromkeys(old, malaria.iri)

    def test_instances_with_properties_of_their_own(self, store, tmp_path):
        store.load(
            PREFIXES
            + """:Inn a owl:Class ; rdfs:label "public house" . :CoachingInn rdfs:subClassOf :Inn .
            :i1 a :Inn ; :hasName "The Swan" ; :yearFounded "c. 1720" ; :at [ :street "Quay" ] .
            :i2 a :CoachingInn, :Inn ; :innName "The Bell" .
            :p1 :vorname "Anna" ; :nachname "Roth" ; :title "Dr" ; :lebensdaten "1801–1870" .
            :d rdfs:label "Swan" ; wdt:P31 wd:Q4167410 ."""
        )
        kb = opened(tmp_path, store.source)
        assert {(e.label, e.type_label, e.start_year, e.end_year) for e in kb} == {
            ("public house", "", None, None),
            ("Coaching Inn", "", None, None),
            ("The Swan", "public house", 1720, None),
            ("The Bell", "Coaching Inn", None, None),
            ("Anna Roth", "", 1801, 1870),
        }
        assert (NamePart.TITLE, "Dr") in entity(kb, "p1").name_parts
        assert (f"{EX}at {EX}street", "Quay") in {pair for each in kb for pair in each.literals}

    def test_a_scheme_or_collection_is_a_scope_and_no_entity(self, store, tmp_path):
        store.load(
            PREFIXES
            + """:birds a skos:ConceptScheme ; skos:prefLabel "Birds" ; skos:hasTopConcept :owl .
            :owl skos:prefLabel "owl" ; skos:narrower :barn . :barn skos:prefLabel "barn owl" .
            :wren skos:prefLabel "wren" ; skos:inScheme :birds . :eel skos:prefLabel "eel" .
            :food a skos:Collection ; skos:prefLabel "food" ; skos:member :eel ."""
        )
        assert iris(opened(tmp_path, store.source)) == {"owl", "barn", "wren", "eel"}
        assert iris(opened(tmp_path, store.source, scope=EX + "birds")) == {"owl", "barn", "wren"}
        assert iris(opened(tmp_path, store.source, scope=EX + "food")) == {"eel"}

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
        assert iris(people) == {"Person", "Scientist", "ada", "emile", "phelim"}
        places = opened(tmp_path, store.source, scope=EX + "england")
        assert iris(places) == {"england", "london", "york"}

    def test_a_scope_that_matches_nothing_is_named(self, store, tmp_path):
        store.load(SAMPLE + 'obo:X_1 rdfs:label "organ" .')
        with pytest.raises(KnowledgeBaseError, match=r"Nothing is within the scope .*Persn"):
            opened(tmp_path, store.source, scope=EX + "Persn")
        catalog = catalog_of(tmp_path, store.source, scope=["X:1", EX + "City", EX + "Persn"])
        catalog.build("kb")
        assert {each.label for each in catalog.open(["kb"])} == {"organ", "Peking"}
        scope_warnings = [each for each in catalog.status("kb").warnings if "scope" in each]
        assert scope_warnings == [f"The scope's {EX}Persn is not in the knowledge base"]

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
        store.load(PREFIXES + ':a1 :called "1" . :b2 :called "2" .', EX + "data")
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
