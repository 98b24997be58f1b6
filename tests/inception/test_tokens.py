"""However a token is written, a request gives the same document."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender.errors import InvalidInput
from recommender.inception.messages import parse_predict
from recommender.inception.schema import TOKEN
from tests.requests import Annotator, marked

LETTER = marked("😀 Dear [Ada|urn:ada] , we met Babbage in London .")
ELEMENT = re.compile(r'<(\w+):Token xmi:id="(\d+)" sofa="1" begin="(\d+)" end="(\d+)"/>')
PLAIN = '<{0}:Token xmi:id="{1}" sofa="1" begin="{2}" end="{3}"'
STRAY = '<{0}:Token xmi:id="{1}" sofa="1" begin="0" end="9"/>'
WRITINGS = [
    PLAIN + "/>",
    PLAIN + ' order="0" id="a/>b 7" />\r\n\t',
    PLAIN + ' id="/>"><lemma/></{0}:Token>',
    PLAIN + "></{0}:Token>",
    "<{0}:Token end='{3}' begin='{2}' sofa='1' xmi:id='{1}'/>",
    PLAIN + f"/><!-- {STRAY}<x/> -->",
    PLAIN + f"/><?note {STRAY}<x/>?>",
    PLAIN + f"/><note><![CDATA[{STRAY}<x/>]]></note>",
    PLAIN + f'/><note xmlns:{{0}}="urn:other">{STRAY}</note>',
    PLAIN + "/>" + STRAY.replace(":Token", ":TokenForm"),
    PLAIN + "/>" + STRAY.replace("{1}", "9{1}9"),  # deleted, so in no view
]


def rewritten(write, annotator=Annotator(), **options):  # noqa: B008
    body = json.loads(annotator.predict_body(LETTER))
    body["document"]["xmi"], count = ELEMENT.subn(write, body["document"]["xmi"])
    assert count >= len(LETTER.tokens)
    return json.dumps(body, **options).encode()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sets(st.sampled_from(WRITINGS), min_size=1, max_size=3), st.booleans(), st.data())
def test_every_way_to_write_tokens_gives_the_same_ones(writings, escaped, data):
    some = st.sampled_from(sorted(writings))
    body = rewritten(lambda m: data.draw(some).format(*m.groups()), ensure_ascii=escaped)
    assert parse_predict(body).document.tokens.tolist() == LETTER.tokens.tolist()


@pytest.mark.parametrize(
    ("plain", "escape"), [(b"<", rb"\u003c"), (b"/", rb"\/"), (rb"\"", rb"\u0022")]
)
def test_json_may_escape_more_than_it_must(plain, escape):
    body = rewritten(lambda found: found[0]).replace(plain, escape)
    assert parse_predict(body).document.tokens.tolist() == LETTER.tokens.tolist()


def test_tokens_may_be_the_annotated_layer():
    annotator = Annotator(layer=TOKEN, feature="sense")
    body = rewritten(lambda found: PLAIN.format(*found.groups()) + ' sense="urn:x"/>', annotator)
    spans = [
        list(mark[:2])
        for mark in parse_predict(body).document.annotations
        if "urn:x" in mark.labels
    ]
    assert spans == LETTER.tokens.tolist()


def test_a_token_past_the_text_is_refused():
    body = rewritten(lambda found: PLAIN.format(*found.groups()[:3], 999) + "/>")
    with pytest.raises(InvalidInput, match="a token from 0 to 999"):
        parse_predict(body)
