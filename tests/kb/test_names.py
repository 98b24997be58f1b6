import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.entity import NameForm
from kb.names import WORD, fold, name_key
from kb.names.forms import forms_of
from kb.names.inflection import inflects


@settings(derandomize=True, max_examples=400)
@given(st.text(st.characters(max_codepoint=127), max_size=12))
def test_a_key_is_its_folded_words(name):
    assert name_key(name) == " ".join(filter(None, map(fold, WORD.findall(name))))


@pytest.mark.parametrize(
    ("written", "listed", "expected"),
    [
        ("ribs", "rib", True),
        ("brne", "brno", True),
        ("mouth", "mouse", False),
        ("12", "123", False),
    ],
)
def test_inflection_needs_a_stem_longer_than_the_endings(written, listed, expected):
    assert inflects(written, listed) is expected


def test_a_heading_has_the_forms_that_texts_write():
    assert dict(forms_of("Brackel, Hedwig von (1801-1870)", True)) == {
        "Brackel, Hedwig von": NameForm.UNQUALIFIED,
        "Hedwig von Brackel": NameForm.INVERTED,
        "Brackel": NameForm.FAMILY,
        "Hedwig": NameForm.GIVEN,
    }
