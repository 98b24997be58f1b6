import json
from dataclasses import replace

import cassis
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender.documents import Annotation, Candidate, Document, Layer, Mention
from recommender.errors import InvalidInput
from recommender.inception.messages import parse_predict, parse_train, write_reply
from recommender.inception.schema import NAMED_ENTITY
from tests.requests import Annotator, marked

ANN = Annotator()
LETTER = marked("😀 [Ada|urn:ada] met [Babbage].")
XML_TEXT = st.text("ab <>&\"'\r\n\t\x85\u2028é한😀𠮷", min_size=1, max_size=30)


def candidate(iri, score=0.5, explanation="because"):
    return Candidate(iri, "label", "description", score, explanation)


def with_xmi(change, document=LETTER, annotator=ANN):
    body = json.loads(annotator.predict_body(document))
    body["document"]["xmi"] = change(body["document"]["xmi"])
    return json.dumps(body).encode()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(XML_TEXT, XML_TEXT.filter(str.strip), st.booleans(), st.data())
def test_cassis_agrees_on_every_text_offset_and_label(text, label, multi_valued, data):
    begin = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(begin + 1, len(text)))
    annotator = Annotator(multi_valued=multi_valued)
    body = annotator.predict_body(Document(text, (Annotation(begin, end, (label,)),)))
    request = parse_predict(body)
    assert request.document.text == text
    assert request.document.annotations == ((begin, end, (label,)),)

    reply = write_reply(request, [Mention(begin, end, 1, (candidate(label, 1e-7, label),))])
    types = cassis.load_typesystem(json.loads(body)["typeSystem"])
    cas = cassis.load_cas_from_xmi(json.loads(reply)["document"], types)
    [found] = cas.select(NAMED_ENTITY)
    assert (cas.sofa_string, found.begin, found.end) == (text, begin, end)
    assert (found.identifier.elements if multi_valued else [found.identifier]) == [label]
    assert found.inception_internal_predicted is True
    assert (found.identifier_score, found.identifier_score_explanation) == (1e-7, label)


def test_a_request_carries_its_owner_and_the_layers_rules():
    annotator = Annotator("../é 😀", 0, "Plain", "type", "sentences", True, True)
    with pytest.warns(UserWarning, match="reserved"):
        bodies = annotator.train_body([LETTER]), annotator.predict_body(LETTER)
    for request in parse_train(bodies[0]), parse_predict(bodies[1]):
        assert (request.project, request.user) == (0, "../é 😀")
        assert (request.layer, request.feature) == ("Plain", "type")
        assert request.rules == Layer("sentences", True, True)
    assert request.document.annotations == LETTER.annotations
    assert request.document.tokens.tolist() == LETTER.tokens.tolist()
    assert request.document.sentences.tolist() == LETTER.sentences.tolist()


def test_a_digest_changes_with_the_document_or_the_feature_and_nothing_else():
    def digest(document, number=0, annotator=ANN):
        return parse_train(annotator.train_body({number: document})).documents[0].digest

    assert digest(LETTER) == digest(LETTER, 7, Annotator("other", 3))
    assert digest(LETTER) != digest(marked("😀 [Ada|urn:eve] met [Babbage]."))
    body = json.loads(ANN.predict_body(LETTER))
    body["documents"] = [body.pop("document")]
    body["metadata"]["feature"] = "identifier_score_explanation"
    other = parse_train(json.dumps(body, ensure_ascii=False).encode()).documents[0]
    assert other.digest != digest(LETTER)


def test_training_documents_are_parsed_only_on_demand():
    request = parse_train(ANN.train_body({4: LETTER}).replace(b"</xmi:XMI>", b""))
    with pytest.raises(InvalidInput, match="document 4 is not well-formed"):
        request.documents[0].read()


def test_bare_spans_and_control_characters_in_a_reply():
    mentions = [Mention(2, 5, 0.9, ()), Mention(6, 9, 1, (candidate("a\0b", 0.5, "\x1b\ud800"),))]
    reply = write_reply(parse_predict(ANN.predict_body(LETTER)), mentions)
    bare, odd = ANN.suggestions(reply)
    assert (bare.text, bare.label, bare.score) == ("Ada", None, 0.9)
    assert (odd.label, odd.explanation) == ("a b", "  ")


def test_a_reply_sets_only_features_that_exist():
    body = ANN.predict_body(LETTER).replace(b"identifier_score", b"other_score")
    reply = write_reply(parse_predict(body), [Mention(2, 5, 1, (candidate("urn:ada"),))])
    assert [found.label for found in ANN.suggestions(reply)] == ["urn:ada"]
    assert b"_score" not in reply
    assert list(json.loads(reply)) == ["document"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('begin="3" end="6" identifier', 'begin="1" end="6" identifier', [(0, 5), (10, 17)]),
        ('begin="3" end="6" identifier', 'begin="0" end="1" identifier', [(0, 1), (10, 17)]),
        ('begin="3" end="6" identifier', 'end="6" identifier', [(0, 5), (10, 17)]),
        ('begin="3" end="6" identifier', 'begin="6" end="6" identifier', [(10, 17)]),
        ('begin="3" end="6" identifier', 'begin="18" end="19" identifier', [(10, 17), (17, 18)]),
        (" identifier=", ' inception_internal_predicted="true" identifier=', [(10, 17)]),
        (' 8 9"', ' 9"', [(10, 17)]),
        ("<cas:View", "<cas:Other", []),
    ],
    ids=["cut pair", "half pair", "no begin", "empty", "order", "suggestion", "deleted", "no view"],
)
def test_odd_annotations(old, new, expected):
    document = parse_predict(with_xmi(lambda xmi: xmi.replace(old, new))).document
    assert [annotation[:2] for annotation in document.annotations] == expected


def test_a_subtype_of_the_layer_counts():
    body = json.loads(with_xmi(lambda xmi: xmi.replace("layer:NamedEntity", "layer:Person")))
    types = cassis.load_typesystem(body["typeSystem"])
    types.create_type(NAMED_ENTITY.replace("NamedEntity", "Person"), NAMED_ENTITY)
    request = parse_predict(json.dumps(body | {"typeSystem": types.to_xml()}).encode())
    assert request.document.annotations == LETTER.annotations


def test_a_text_of_twelve_megabytes():
    text = "x" * 12_000_000 + "😀 Ada"
    request = parse_predict(ANN.predict_body(Document(text)))
    reply = write_reply(request, [Mention(len(text) - 3, len(text), 1, ())])
    assert [found.text for found in ANN.suggestions(reply)] == ["Ada"]


def test_every_annotation_survives_the_pieces_that_a_long_xmi_is_read_in():
    starts = np.arange(0, 50_000, 5, dtype=np.int32)
    tokens = np.column_stack([starts, starts + 4])
    annotations = tuple(Annotation(b, e, (f"urn:{b}", "urn:all")) for b, e in tokens.tolist())
    document = replace(Document("word " * 10_000, annotations), tokens=tokens)
    read = parse_predict(Annotator(multi_valued=True).predict_body(document)).document
    assert read.annotations == annotations
    assert read.tokens.tolist() == tokens.tolist()


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.data())
def test_a_damaged_request_is_read_or_refused_but_never_crashes(data):
    body = ANN.predict_body(LETTER)
    start = data.draw(st.integers(0, len(body)))
    patch = data.draw(
        st.sampled_from([b"", b"-", b"9" * 30, b".", b" ", b"\xff", b"<", b"{", b":"])
    )
    damaged = body[:start] + patch + body[start + data.draw(st.integers(0, 12)) :]
    try:
        request = parse_predict(damaged)
    except InvalidInput as error:
        assert 10 < len(str(error)) < 600
    else:
        assert json.loads(write_reply(request, [Mention(0, 0, 1, (candidate("x"),))]))
