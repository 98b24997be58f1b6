import numpy as np
import pytest
import regex

from recommender.documents import Document, Layer
from tests.linking.support import best

TEXT = "We saw Dublin's walls. Then Ada Lovelace came to St. Albans."


def spans(pattern):
    return np.array([found.span() for found in regex.finditer(pattern, TEXT)], np.int32)


DOCUMENT = Document(TEXT, tokens=spans(r"[\w']+|\S"), sentences=spans(r"\S[^.]*\."))


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (Layer("characters"), {"Dublin", "Ada Lovelace"}),
        (Layer("tokens"), {"Dublin's", "Ada Lovelace"}),
        (Layer("tokens", cross_sentence=True), {"Dublin's", "Ada Lovelace", "St. Albans"}),
        (Layer("sentences"), {"We saw Dublin's walls.", "Then Ada Lovelace came to St."}),
    ],
)
def test_suggestions_stand_where_the_layer_allows(make_linker, layer, expected):
    linker = make_linker("Dublin", "Ada Lovelace", "St. Albans")
    assert {
        span for span in best(linker, DOCUMENT, layer=layer) if span[:6] != "Albans"
    } == expected


def test_a_single_token_layer_gets_single_tokens(make_linker):
    found = best(make_linker("Dublin", "Ada Lovelace"), DOCUMENT, layer=Layer("singleToken"))
    assert "Dublin's" in found
    assert not any(" " in span for span in found)
