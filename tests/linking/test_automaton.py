from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from recommender.linking.text.automaton import NameFinder, distance_for_length

quick = settings(derandomize=True, deadline=None, max_examples=200)
LETTERS = "abж北😀"
words = st.text(LETTERS, min_size=1, max_size=6)


@quick
@given(st.text(LETTERS, min_size=3, max_size=15), st.text(LETTERS, max_size=20), st.integers(0, 2))
def test_the_automaton_accepts_exactly_the_strings_within_its_distance(name, text, distance):
    text = name[1:] + text + name[:2] + name[3:]
    runs = ((a, b) for a in range(len(text)) for b in range(a + 1, len(text) + 1))
    edits = {(a, b): Levenshtein.distance(name, text[a:b]) for a, b in runs}
    found = NameFinder([" ".join(name)], distance).find(list(text))
    assert {f[:2]: f.distance for f in found} == {r: n for r, n in edits.items() if n <= distance}


@quick
@given(st.lists(st.text("abж", min_size=5, max_size=11), max_size=5), st.lists(words, max_size=8))
def test_the_finder_misses_no_run_that_brute_force_finds(keys, text):
    expected = {
        (start, stop)
        for start in range(len(text))
        for stop in range(start + 1, len(text) + 1)
        for key in keys
        if Levenshtein.distance(key, "".join(text[start:stop])) <= distance_for_length(len(key))
    }
    assert {(found.start, found.stop) for found in NameFinder(keys).find(text)} == expected


def test_a_name_may_be_of_any_length():
    name = [f"word{number}" for number in range(80)]
    misspelt = ["wird0", *name[1:-1], "word7"]
    assert (1, 81, " ".join(name), 2) in NameFinder([" ".join(name)]).find(["the", *misspelt])


def test_short_names_make_no_noise():
    assert NameFinder(["joabe", "cork"]).find(["to", "be", "a", "fork", "co", "rk"]) == []
