import gzip
import json
import zipfile

import pytest
from pyoxigraph import RdfFormat, parse, serialize

from kb.errors import KnowledgeBaseError
from tests.kb.support import EX, PREFIXES, SAMPLE, catalog_of, entity, named, opened, written

OBO = "http://purl.obolibrary.org/obo/"


def sample_as(syntax):
    return serialize(parse(SAMPLE, RdfFormat.TURTLE), format=syntax)


def rdf_xml(prolog, label):
    return (
        f'{prolog}<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
        f' xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#" xml:base="{EX}" xml:lang="fr">'
        f'<!-- note --><rdf:Description rdf:about="a"><rdfs:label>{label}</rdfs:label>'
        "</rdf:Description></rdf:RDF>"
    )


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kb.nt", sample_as(RdfFormat.N_TRIPLES)),
        ("kb.nq.gz", gzip.compress(sample_as(RdfFormat.N_QUADS))),
        ("kb.owl", sample_as(RdfFormat.RDF_XML)),
        ("kb.rdf.gz", gzip.compress(sample_as(RdfFormat.RDF_XML))),
        ("kb.jsonld", sample_as(RdfFormat.JSON_LD)),
        ("turtle.owl", SAMPLE),
        ("unpacked.ttl.gz", SAMPLE),
        ("WINDOWS.TTL", "\ufeff" + SAMPLE.replace("\n", "\r\n")),
        ("reversed.nt", b"\n".join(sample_as(RdfFormat.N_TRIPLES).splitlines()[::-1])),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_every_syntax_gives_the_same_index(tmp_path, name, content):
    expected = opened(tmp_path, written(tmp_path / "plain.ttl", SAMPLE))
    assert opened(tmp_path, written(tmp_path / name, content)).version == expected.version


def test_rdf_xml_with_entities_in_latin_1(tmp_path):
    prolog = '<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE r [<!ENTITY z "Zola">]>'
    path = written(tmp_path / "kb.rdf", rdf_xml(prolog, "Émile &z;").encode("latin-1"))
    assert entity(opened(tmp_path, path, languages="fr"), "a").label == "Émile Zola"


def test_json_ld_with_the_schema_org_context(tmp_path):
    content = json.dumps({"@context": "https://schema.org", "@id": EX + "a", "name": "Ada"})
    assert named(opened(tmp_path, written(tmp_path / "kb.json", content)), "ada") == ["a"]


def test_wikidata_sitelinks_and_properties_are_no_entities(tmp_path):
    content = """:Q1 rdfs:label "Cork"@en . :P1 a wikibase:Property ; rdfs:label "Cork"@en .
    <https://en.wikipedia.org/wiki/Cork> a schema:Article ; schema:name "Cork"@en ."""
    assert named(opened(tmp_path, written(tmp_path / "kb.ttl", PREFIXES + content)), "cork") == [
        "Q1"
    ]


LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 8))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("kb.ttl", PREFIXES + ':a rdfs:label "A" ; :b', "line 16"),
        ("kb.ttl", "", "no entities"),
        ("kb.ttl.gz", gzip.compress(SAMPLE.encode())[:-40], "ended before"),
        ("kb.rdf", rdf_xml("", "A")[:-10], "Premature end"),
        ("kb.rdf", rdf_xml(f'<!DOCTYPE r [<!ENTITY e0 "ha">{LAUGHS}]>', "&e7;"), "amplification"),
        ("kb.rdf", rdf_xml('<!DOCTYPE r [<!ENTITY x SYSTEM "other.txt">]>', "&x;"), "Entity 'x'"),
        ("kb.rdf", "", "cannot be read"),
        ("kb.owl", '<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "OWL/XML"),
        ("kb.jsonld", '{"@context": "context.jsonld", "@id": "a"}', "context"),
        ("kb.json", '{"labels": {}, "claims": {}}', "Wikibase's own JSON"),
        ("kb.json", '[{"id": "a", "name": "A"}]', "neither JSON-LD"),
        ("kb.json", '[{"id": ', "not JSON"),
        ("kb.ttl", SAMPLE.encode("utf-16"), "not in UTF-8"),
        ("kb.ods", "x", "only xlsx"),
        ("kb.pdf", "x", r"must end in one of \.ttl"),
        ("kb.zip", "x", "zip file"),
        ("kb.xlsx", "PK\x03\x04", "zip file"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, name, content, cause):
    with pytest.raises(KnowledgeBaseError, match=f"{name}.*{cause}"):
        opened(tmp_path, written(tmp_path / name, content))


@pytest.mark.parametrize("name", ["bomb.zip", "bomb.xlsx", "bomb.csv.gz"])
def test_a_zip_bomb_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("kb.archives.HARMLESS_BYTES", 1000)
    path, zeros = tmp_path / name, bytes(1 << 20)
    written(path, gzip.compress(zeros)) if name.endswith("gz") else zipped(path, {"a": zeros})
    with pytest.raises(KnowledgeBaseError, match="zip bomb"):
        opened(tmp_path, path)


def test_obo(tmp_path):
    content = r"""format-version: 1.2
idspace: LAB http://example.org/
ontology: x

[Term]
name: valve of heart {source="FMA:1"} ! a remark
id: X:2
def: "A \"flap\".\nIt closes." [PMID:1]
synonym: "cardiac valve" EXACT []
synonym: "valva" []
is_a: LAB:organ ! organ
relationship: part_of X:1 {source="a"} ! heart

[Term]
id: X:3
name: old valve
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""
    kb = opened(tmp_path, written(tmp_path / "x.obo", content))
    (valve,) = kb
    assert (valve.iri, valve.label) == (OBO + "X_2", "valve of heart")
    assert (valve.aliases, valve.description) == (
        ("cardiac valve", "valva"),
        'A "flap". It closes.',
    )
    assert valve.parents == (OBO + "LAB_organ", OBO + "X_1")
    assert kb.deprecated([OBO + "X_3"]) == {OBO + "X_3"}


@pytest.mark.parametrize(
    ("identifier", "iri"),
    [
        ("CELL:AB_12", OBO + "CELL_#AB_12"),
        ("urn:lab:7", "urn:lab:7"),
        ("CHEM:a/b+c", OBO + "CHEM_a%2Fb%2Bc"),
        ("LAB:1", OBO + "LAB_1"),
        ("bare", OBO + "x#bare"),
    ],
)
def test_obo_ids_get_the_iris_that_inception_gives_them(tmp_path, identifier, iri):
    content = f"ontology: x\nidspace: LAB {EX}\n\n[Term]\nid: {identifier}\nname: thing"
    assert [each.iri for each in opened(tmp_path, written(tmp_path / "x.obo", content))] == [iri]


def test_obo_graphs_json_equals_obo(tmp_path):
    obo = """[Term]\nid: X:1\nname: ague\nsynonym: "chill" BROAD []\ndef: "A fever." []\nis_a: X:0
    [Term]\nid: X:2\nname: obsolete tertian\nis_obsolete: true\nreplaced_by: X:1"""
    synonyms = [{"pred": "hasBroadSynonym", "val": "chill"}]
    replaced = [{"pred": OBO + "IAO_0100001", "val": "X:1"}]
    nodes = [
        ("X_1", "ague", {"synonyms": synonyms, "definition": {"val": "A fever."}}),
        ("X_2", "obsolete tertian", {"deprecated": True, "basicPropertyValues": replaced}),
    ]
    graph = {
        "nodes": [{"id": OBO + i, "lbl": n, "type": "CLASS", "meta": m} for i, n, m in nodes],
        "edges": [{"sub": OBO + "X_1", "pred": "is_a", "obj": OBO + "X_0"}],
    }
    kb = opened(tmp_path, written(tmp_path / "x.json", json.dumps({"graphs": [graph]})))
    assert kb.version == opened(tmp_path, written(tmp_path / "x.obo", obo)).version
    assert [each.aliases for each in kb] == [("chill", "tertian")]


def test_a_file_without_labels(tmp_path):
    content = """:SoftFruit a owl:Class . :Q7 a owl:Class . :Red_currant a :SoftFruit .
    :s1 a :Ship ; :p1 "Good Hope" ; :p2 "brig" . :s2 a :Ship ; :p1 "Swift" ; :p2 "brig" ."""
    kb = opened(tmp_path, written(tmp_path / "kb.ttl", PREFIXES + content))
    assert {each.label for each in kb} == {"Soft Fruit", "Red currant", "Good Hope", "Swift"}


def test_a_thesaurus_own_records_stay_nameless_and_its_imports_are_named(tmp_path):
    content = """:owl a skos:Concept ; skos:prefLabel "owl" .
    :Licence a :Deed ; :says "Use freely" .
    :thesaurus a owl:Ontology ; owl:imports :more . :merged owl:sameAs :owl ."""
    catalog = catalog_of(tmp_path, written(tmp_path / "kb.ttl", PREFIXES + content))
    catalog.build("kb")
    kb = catalog.open(["kb"])
    assert [each.label for each in kb] == ["owl"]
    assert kb.replacements([EX + "merged"]) == {EX + "merged": EX + "owl"}
    assert f"imports {EX}more" in catalog.status("kb").warnings[0]


def test_a_thing_without_an_iri_is_reported(tmp_path):
    catalog = catalog_of(tmp_path, written(tmp_path / "kb.ttl", SAMPLE))
    catalog.build("kb")
    assert "no IRI: 1, such as 'nameless node'" in catalog.status("kb").warnings[0]


@pytest.mark.parametrize(
    ("roots", "scopes", "labels"),
    [
        ([], [None], {"Tier", "Eule", "Ulme"}),
        ([EX + "animal"], [None], {"Tier", "Eule"}),
        ([EX + "animal"], [EX + "elm"], {"Ulme"}),
        ([], [EX + "elm", EX + "owl"], {"Ulme", "Eule"}),
        ([], [EX + "elm", None], {"Tier", "Eule", "Ulme"}),
    ],
)
def test_project_export_keeps_its_scope_and_languages(tmp_path, roots, scopes, labels):
    kb = {"name": "K", "id": "k", "root_concepts": roots, "default_language": "de"}
    features = [{"type": "kb:<ANY>", "traits": json.dumps({"scope": each})} for each in scopes]
    project = {"knowledge_bases": [kb], "layers": [{"features": features}]}
    content = """:animal rdfs:label "Tier"@de, "animal"@en . :elm rdfs:label "Ulme" .
    :owl a :animal ; rdfs:label "Eule"@de ."""
    members = {"exportedproject.json": json.dumps(project), "kb/K.ttl": PREFIXES + content}
    found = opened(tmp_path, zipped(tmp_path / "project.zip", members))
    assert {label for each in found for label in each.labels} == labels


def test_project_export_is_read_by_its_own_mapping(tmp_path):
    people = {
        "name": "People",
        "type": "LOCAL",
        "label_iri": EX + "called",
        "description_iri": EX + "about",
        "deprecation_property_iri": EX + "gone",
        "additional_matching_properties": [EX + "also"],
    }
    others = [{"name": "Wikidata", "type": "REMOTE"}, {"name": "Old", "enabled": False}]
    path = zipped(
        tmp_path / "project.zip",
        {
            "exportedproject.json": json.dumps({"knowledge_bases": [people, *others]}),
            "/kb/People.ttl": PREFIXES + ':a :called "Ada" ; :also "AAL" ; :about "a poet" .'
            ':b :called "Bob" ; :gone true .',
            "kb/Old.ttl": PREFIXES + ':c rdfs:label "Cy" .',
        },
    )
    (ada,) = opened(tmp_path, path)
    assert (ada.label, ada.aliases, ada.description) == ("Ada", ("AAL",), "a poet")
    assert [each.label for each in opened(tmp_path, path, part="Old")] == ["Cy"]
    with pytest.raises(KnowledgeBaseError, match=r"It has: People \(local\), Wikidata \(remote\)"):
        opened(tmp_path, path, part="Wikidata")
