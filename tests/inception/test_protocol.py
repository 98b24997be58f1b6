"""The protocol's traps, through the whole service."""

import gzip
import json

import cassis
import pytest

from recommender.documents import Document
from recommender.inception.schema import NAMED_ENTITY
from tests.requests import Annotator, marked
from tests.shared import DATA, needs_shared_data

ADA, BABBAGE = "http://example.org/ada", "http://example.org/babbage"
ANN = Annotator()
NICKNAME = marked(f"Then the [Enchantress|{ADA}] wrote.")
VARIANT = marked("So the Enchantresse replied.")


@pytest.fixture
def client(make_client):
    return make_client()


def offered(client, document, annotator=ANN, recommender="linker"):
    response = client.post(f"/{recommender}/predict", data=annotator.predict_body(document))
    assert response.status_code == 200, response.text
    return [(found.text, found.label) for found in annotator.suggestions(response.data)]


def teach(client, documents, annotator=ANN, recommender="linker"):
    response = client.post(f"/{recommender}/train", data=annotator.train_body(documents))
    assert response.status_code == 204, response.text


def test_ordinary_but_awkward_texts(client):
    for before in (
        "",
        "😀 𠮷田 👩‍👩‍👧 ",
        "one\r\ntwo\r\n\r\n",
        "\tR&D <in> \"'",
        "\ufeff",
        "e\u0301 İ ß ",
    ):
        assert ("Ada Lovelace", ADA) in offered(client, marked(f"{before}Ada Lovelace wrote 😀."))
    for empty in (marked(""), marked(" \r\n"), marked("😀")):
        assert offered(client, empty) == []
        teach(client, [empty])
    assert offered(client, marked("[Babbage]"))[0] == ("Babbage", BABBAGE)
    assert ("Ada Lovelace", ADA) in offered(client, Document("No tokens for Ada Lovelace."))


def test_any_user_name_and_any_feature_name(client):
    users = ["../../etc", "Zoë 李 😀", "a\0b", "'; --", "x" * 1000, "", "CURATION_USER"]
    annotators = [Annotator(user) for user in users]
    annotators += [Annotator(layer="webanno.custom.Ünit", feature=name) for name in ("from", "in")]
    annotators += [Annotator(project=2**63 - 1), Annotator(project=1, multi_valued=True)]
    for annotator in annotators:
        assert ("Enchantresse", ADA) not in offered(client, VARIANT, annotator)
        teach(client, {0: NICKNAME}, annotator)
        assert ("Enchantresse", ADA) in offered(client, VARIANT, annotator)


def test_drawn_spans_are_ranked_and_linked_ones_left_alone(client):
    document = marked(f"[Ada Lovelace|{ADA}] saw [London] where Ada Lovelace lived.")
    found = ANN.suggestions(client.post("/linker/predict", data=ANN.predict_body(document)).data)
    again = document.text.rindex("Ada")
    assert {(s.begin, s.label) for s in found if s.text == "Ada Lovelace"} >= {(again, ADA)}
    assert all(s.begin > 0 for s in found)
    london = [s for s in found if s.text == "London"]
    assert {s.label.rpartition("/")[2] for s in london} >= {"london", "london-ontario"}
    assert [s.score for s in london] == sorted((s.score for s in london), reverse=True)
    assert all(0 <= s.score <= 1 and s.explanation for s in found)


def test_anchoring_and_sentence_borders(client):
    def spans(source, **rules):
        annotator = Annotator(feature="value", **rules)
        return {text for text, _ in offered(client, marked(source), annotator, "matcher")}

    taught = marked("[Saint Albans|LOC] and [Ockham|LOC] and [Ste. Anne|LOC]. [All is well.|OK]")
    teach(client, [taught], Annotator(feature="value"), "matcher")
    source = "Saint Albans, Ockham, NorthOckham and Ste. Anne. All is well."
    assert spans(source) == {"Saint Albans", "Ockham", "All is well."}
    assert "Ste. Anne" in spans(source, cross_sentence=True)
    assert spans(source, anchoring="singleToken") == {"Ockham"}
    assert "All is well." in spans(source, anchoring="sentences")
    assert spans(source, anchoring="sentences") <= {source[:42], "Anne.", "All is well."}
    assert {"Saint Albans", "Ockham"} <= spans(source, anchoring="characters")


def test_control_characters_in_a_label(make_client, tmp_path):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    (tmp_path / "odd.nt").write_text(f'<urn:odd> {label} "Ada\\u0000 Love\\u001Blace\\uFFFF" .\n')
    client = make_client(kb=[tmp_path / "odd.nt"])
    assert ("Ada Lovelace", "urn:odd") in offered(client, marked("To [Ada Lovelace]."))


def edit(path, change):
    def apply(body):
        sent = json.loads(body)
        holder = sent
        if path[0] == "document":
            holder = sent.get("document") or sent["documents"][-1]
        elif len(path) > 1:
            holder = sent[path[0]]
        holder[path[-1]] = change(holder[path[-1]]) if callable(change) else change
        return json.dumps(sent).encode()

    return apply


def in_xmi(old, new):
    return edit(("document", "xmi"), lambda xmi: xmi.replace(old, new))


def in_types(change):
    def changed(xml):
        types = cassis.load_typesystem(xml)
        change(types)
        return types.to_xml()

    return edit(("typeSystem",), changed)


def relation(types):
    for end in ("Governor", "Dependent"):
        types.create_feature(NAMED_ENTITY, end, "uima.tcas.Annotation")


def retyped(old, new):
    return edit(("typeSystem",), lambda xml: xml.replace(old, new))


ENTITIES = '<!DOCTYPE x [<!ENTITY e SYSTEM "file:///nowhere"><!ENTITY a "aaaa">]>'
TYPES = "".join(f"<typeDescription><name>a.T{n}</name></typeDescription>" for n in range(5000))
REFUSALS = [
    (lambda body: b"", "not JSON"),
    (lambda body: body[:-20], "not JSON"),
    (lambda body: body.decode().encode("utf-16"), "not JSON"),
    (lambda body: b"[]", "Expected `object`"),
    (lambda body: b'{"x":' + b"[" * 100_000, "not JSON"),
    (lambda body: body.replace(b'"metadata"', b'"meta"'), "metadata"),
    (edit(("metadata", "projectId"), "zero"), "projectId"),
    (edit(("metadata", "projectId"), 2**64), "projectId"),
    (edit(("metadata", "anchoringMode"), "words"), "anchoringMode"),
    (edit(("metadata", "layer"), "NamedEntity"), f"Did you mean '{NAMED_ENTITY}'"),
    (edit(("metadata", "layer"), "webanno.custom.Nope"), "no layer 'webanno.custom.Nope'"),
    (edit(("metadata", "feature"), "nope"), "no feature 'nope'"),
    (edit(("typeSystem",), None), "typeSystem"),
    (edit(("typeSystem",), ""), "type system is not well-formed"),
    (edit(("typeSystem",), "<html/>"), "<html>"),
    (retyped("<typeSystemDescription", ENTITIES + "<typeSystemDescription"), "DTD"),
    (retyped("uima.cas.String", "uima.cas.Integer"), "holds uima.cas.Integer"),
    (retyped("uima.tcas.Annotation", "uima.cas.AnnotationBase"), "does not mark spans"),
    (retyped("uima.tcas.Annotation", NAMED_ENTITY), "inconsistent"),
    (retyped("uima.tcas.Annotation", "no.Such"), "no.Such"),
    (retyped("<types>", "<types>" + TYPES), "more than 5,000 types"),
    (in_types(relation), "relation layer"),
    (edit(("document", "xmi"), 7), "XMI of document"),
    (edit(("document", "xmi"), ""), "not well-formed"),
    (edit(("document", "userId"), None), "userId"),
    (in_xmi("</xmi:XMI>", ""), "not well-formed"),
    (in_xmi("<xmi:XMI", ENTITIES + "<xmi:XMI"), "DTD"),
    (in_xmi("Then", "&a;"), "not well-formed"),
    (in_xmi("_InitialView", "other"), "_InitialView"),
    (in_xmi('end="20"', 'end="2000"'), "9 to 2000"),
    (in_xmi('begin="9"', 'begin="-1"'), "-1 to 20"),
    (in_xmi('begin="9"', 'begin="nine"'), "whole number"),
]


@pytest.mark.parametrize("verb", ["train", "predict"])
def test_bad_requests_name_their_cause_and_change_nothing(client, verb):
    teach(client, [NICKNAME])
    other = marked(f"Then the [Philosopher|{BABBAGE}] wrote.")
    good = ANN.train_body([marked("[x]"), other]) if verb == "train" else ANN.predict_body(other)
    for damage, cause in REFUSALS:
        response = client.post(f"/linker/{verb}", data=damage(good))
        assert 400 <= response.status_code < 429, (cause, response.text)
        assert cause in response.json["detail"]
    unknown = client.post(f"/nobody/{verb}", data=good)
    assert unknown.status_code == 404
    assert "nobody" in unknown.json["detail"]
    assert ("Enchantresse", ADA) in offered(client, VARIANT)


def test_a_train_request_holds_one_users_distinct_documents(client):
    good = ANN.train_body([NICKNAME, VARIANT])
    for key, value, cause in (("userId", "eve", "'eve'"), ("documentId", 0, "documentId 0")):
        response = client.post("/linker/train", data=edit(("document", key), value)(good))
        assert (response.status_code, cause in response.json["detail"]) == (400, True)
    teach(client, [])


def real_request(name):
    return json.loads(gzip.decompress((DATA / "cas" / name).read_bytes()))


def real_suggestions(client, recommender, sent):
    """Read by cassis with the whole type system, which refuses anything unknown to it."""
    response = client.post(f"/{recommender}/predict", json=sent)
    assert response.status_code == 200, response.text
    types = cassis.load_typesystem(sent["typeSystem"])
    found = cassis.load_cas_from_xmi(response.json["document"], types).select_all_annotations()
    assert all(suggestion.inception_internal_predicted for suggestion in found)
    return found


def places_kb(folder, *names):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    lines = (f'<urn:{name.replace(" ", "_")}> {label} "{name}" .\n' for name in names)
    (folder / "places.nt").write_text("".join(lines), encoding="utf-8")
    return [folder / "places.nt"]


@needs_shared_data
def test_a_real_predict_request(make_client, tmp_path):
    sent = real_request("predict_wikigold_ner.json.gz")
    sent["metadata"]["feature"] = "identifier"
    client = make_client(kb=places_kb(tmp_path, "The Mad Capsule Markets", "London"))
    found = real_suggestions(client, "linker", sent)
    links = {(suggestion.get_covered_text(), suggestion.identifier) for suggestion in found}
    assert ("The Mad Capsule Markets", "urn:The_Mad_Capsule_Markets") in links


@needs_shared_data
def test_a_real_train_request(client):
    sent = real_request("training_sentence_sentiment.json.gz")
    assert client.post("/matcher/train", json=sent).status_code == 204
    types = cassis.load_typesystem(sent["typeSystem"])
    layer = sent["metadata"]["layer"]
    first = cassis.load_cas_from_xmi(sent["documents"][0]["xmi"], types).select(layer)[0]
    annotator = Annotator("admin", 0, layer, "value", "sentences")
    sentence = first.get_covered_text()
    assert (sentence, first.value) in offered(client, marked(sentence), annotator, "matcher")


@needs_shared_data
@pytest.mark.parametrize("sofa", ["1", "7777"])
def test_several_views_and_any_sofa_id(make_client, tmp_path, sofa):
    xmi = (DATA / "cas" / "assembled_views_concepts.xmi").read_text("utf-8")
    xmi = xmi.replace('sofa="1"', f'sofa="{sofa}"').replace('xmi:id="1"', f'xmi:id="{sofa}"')
    sent = json.loads(ANN.predict_body(marked("")))
    sent["document"]["xmi"] = xmi
    sent["typeSystem"] = (DATA / "cas" / "assembled_predict_typesystem.xml").read_text("utf-8")
    client = make_client(kb=places_kb(tmp_path, "Paris", "London", "Ada"))
    texts = {found.get_covered_text() for found in real_suggestions(client, "linker", sent)}
    assert "London" in texts
    assert "Paris" not in texts

    sent["metadata"] |= {"layer": "webanno.custom.Entity", "feature": "concepts"}
    found = real_suggestions(client, "linker", sent)
    assert ("Ada", ["urn:Ada"]) in [(s.get_covered_text(), s.concepts.elements) for s in found]
