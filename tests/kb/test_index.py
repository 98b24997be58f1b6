import tempfile
import unicodedata
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.entity import Entity
from kb.index.local import MOST_NAMESAKES, Index, build_index
from kb.index.merged import Merged
from kb.names import name_key
from tests.kb.support import EX, named, short

NAMES = ["Phelim O'Neill", "Breast Neoplasms", "Newcastle upon Tyne", "Ur", "北京市", "Straße"]


def index_of(folder, entities):
    build_index(entities, folder)
    return Index(folder)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    entities = [Entity(EX + str(n), (name,)) for n, name in enumerate(NAMES)]
    entities += [Entity(f"{EX}spring{n}", ("Springfield",), size=n) for n in range(300)]
    return index_of(tmp_path_factory.mktemp("index"), entities)


@pytest.mark.parametrize(
    ("written", "number"),
    [
        ("Felim Oneale", 0),
        (unicodedata.normalize("NFD", "PHÉLIM O’NEILL"), 0),
        ("neoplasm of the breast", 1),
        ("Newcastle", 2),
        ("ur", 3),
        ("北京", 4),
        ("STRASSE", 5),
    ],
)
def test_finds_noisy_reordered_partial_and_short_names(index, written, number):
    assert short(index.similar([written], 3)[0])[0] == str(number)


def test_an_exact_match_is_never_lost_to_a_limit_or_a_deadline(index):
    assert len(index.similar(["springfield"], 1, deadline=0)[0]) == 300


def test_the_foremost_namesakes_can_be_asked_for(index):
    for most in (2, 60):
        found = short(index.named(["springfield"], most)[0])
        assert found == [f"spring{299 - n}" for n in range(most)]


def test_a_near_miss_brings_only_the_foremost_namesakes(index):
    found = short(index.similar(["Springfeld"], 1)[0])
    assert found == [f"spring{299 - n}" for n in range(MOST_NAMESAKES)]


def test_prominence_alternates_between_size_and_references(tmp_path):
    index = index_of(
        tmp_path,
        [
            Entity("large", ("Lyon",), size=9),
            Entity("small", ("Lys",), size=1),
            Entity("cited", ("Lydia",), references=2),
            Entity("obscure", ("Lye",)),
        ],
    )
    assert [each.iri for each in index.prominent(9)] == ["large", "cited", "small"]
    assert short(index.completions("ly", 1))[0] == "large"


def test_an_unrelated_addition_does_not_reorder_the_rest(index, tmp_path):
    merged = Merged([index, index_of(tmp_path, [Entity("new", ("Zzz Newt Zzz Zzz Zzz",))])])
    alone = short(index.similar(["new field neill"], 3)[0])
    assert short(merged.similar(["new field neill"], 3)[0]) == alone


def test_an_empty_index_finds_nothing(tmp_path):
    index = index_of(tmp_path, [])
    assert index.similar(["a", ""], 5) == [[], []]
    assert (index.scan(["a"]).tolist(), index.completions("a", 5), index.prominent(5)) == (
        [],
        [],
        [],
    )
    assert index.word_counts([]).shape == (0, 4)


WORDS = st.sampled_from(["a", "ab", "é", "E", "new", "York", "北", "京", "😀", "-"])
PHRASES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.tuples(PHRASES, PHRASES), max_size=12), st.lists(WORDS, max_size=12))
def test_agrees_with_brute_force_whole_or_merged(names, text):
    entities = [Entity(EX + str(n), (label,), (alias,)) for n, (label, alias) in enumerate(names)]
    keys = {name_key(name) for pair in names for name in pair} - {""}
    words = [name_key(word) for word in text]
    with tempfile.TemporaryDirectory() as folder:
        whole = index_of(Path(folder, "whole"), entities)
        halves = [index_of(Path(folder, str(n)), entities[n::2]) for n in (0, 1)]
        for kb in (whole, Merged(halves)):
            assert (sorted(kb.keys()), kb.key_count()) == (sorted(keys), len(keys))
            scanned = list(map(tuple, kb.scan(words).tolist()))
            for start, stop in combinations(range(len(words) + 1), 2):
                run = words[start:stop]
                if " ".join(run) in keys:
                    assert (start, stop, 0) in scanned
                elif any(found[:2] == (start, stop) for found in scanned):
                    assert "".join(run) in keys or any(set(run) <= set(k.split()) for k in keys)
            for key in keys:
                owners = [str(n) for n, pair in enumerate(names) if key in map(name_key, pair)]
                assert sorted(named(kb, key)) == sorted(owners)
                assert sorted(short(kb.similar([key], 0)[0])) == sorted(owners)
        split = [key.split() for key in keys]
        assert whole.word_counts(words)[:, :3].tolist() == [
            [
                sum(w in k for k in split),
                sum(w == k[0] for k in split),
                sum(w == k[-1] for k in split),
            ]
            for w in words
        ]
