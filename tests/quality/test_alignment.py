"""Fails when alignment gets worse. Each floor is a little under what was measured."""

import pytest

from benchmarks.alignment_quality import play
from benchmarks.alignment_sets import persons, read_set, with_copies
from tests.shared import DATA, needs_shared_data


def check(cases, cold, answers, then):
    exports, errors = play(cases, answers)
    first, last = exports[0], exports[-1]
    assert first.f1 >= cold and last.f1 >= then
    assert min(export.f1 for export in exports) >= first.f1 - 0.01
    assert first.sure < 20 or first.sure_right >= 0.9 * first.sure
    if first.gold > 200:
        assert first.sure >= first.links / 2
        assert abs(errors[-1][0]) <= 0.07 and abs(errors[-1][1]) <= 0.15


@needs_shared_data
@pytest.mark.parametrize(
    ("name", "cold", "answers", "then"),
    [
        ("anatomy", 0.905, 100, 0.925),
        ("gnd-persons", 0.95, 50, 0.97),
        ("dh", 0.62, 10, 0.71),
        ("restaurants", 0.985, 10, 0.985),
        ("dblp-acm", 0.99, 20, 0.995),
        ("abt-buy", 0.945, 50, 0.975),
    ],
)
def test_public_sets(name, cold, answers, then):
    check(read_set(DATA / "matching" / name), cold, answers, then)


def test_generated_persons():
    check([persons(1500, seed=7)], 0.97, 50, 0.985)


def test_generated_persons_listed_several_times():
    check([with_copies(persons(600, seed=8))], 0.9, 30, 0.91)
