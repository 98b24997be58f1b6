"""The console's figure describes the links as they stand now."""

import sqlite3
from contextlib import closing

import pytest

from tests.service.support import ADA, ALICE, BABBAGE, SOMERVILLE, first_links, models, train
from tests.service.test_migrations import FORMAT_1, unpack
from tests.shared import needs_shared_data

NAMES = "Ada Lovelace", "Mary Somerville", "qq"
ELSEWHERE = f"And [Charles Babbage|{BABBAGE}] too."


def text(*links):
    shown = [
        f"[{n}|{iri}]" if iri else n for n, iri in zip(NAMES, (*links, "", "", ""), strict=False)
    ]
    return "So {} and {} wrote of {}.".format(*shown)


def figure(client):
    """Links, those with a suggestion, and those whose first suggestion stands."""
    steps = models(client)[0]["history"]
    return tuple(sum(step[name] for step in steps) for name in ("links", "suggested", "matched"))


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([(ADA,), (ADA, BABBAGE), (ADA, BABBAGE, ADA)], (3, 2, 1)),
        ([(ADA,), (ADA, SOMERVILLE), (ADA, BABBAGE)], (2, 2, 1)),
        ([(BABBAGE,), (BABBAGE, ADA), (ADA, ADA), (ADA, SOMERVILLE)], (2, 2, 2)),
        ([(ADA,), (), (ADA,), (), (ADA,), (), (BABBAGE,)], (1, 1, 0)),
        ([(ADA,), ()], (0, 0, 0)),
    ],
    ids=["each outcome", "corrected", "slips", "made again", "deleted"],
)
def test_only_the_last_state_of_a_link_counts(make_client, edits, expected):
    client = make_client()
    first_links(client, ALICE, text())
    for links in edits:
        train(client, ALICE, ELSEWHERE, *([text(*links)] if links else []))
        first_links(client, ALICE, text(*links))
    assert figure(client) == expected


def test_links_count_when_predicts_run_ahead_of_the_train(make_client):
    client = make_client()
    for links in [(), (ADA,), (ADA, SOMERVILLE)]:
        first_links(client, ALICE, text(*links))
    train(client, ALICE, text(ADA, SOMERVILLE, ADA))
    assert figure(client) == (3, 2, 2)


def test_links_that_came_with_the_document_do_not_count(make_client):
    client = make_client()
    first_links(client, ALICE, text(ADA))
    train(client, ALICE, text(ADA, SOMERVILLE), ELSEWHERE)
    assert figure(client) == (1, 1, 1)


@needs_shared_data
def test_outcomes_stored_in_format_1_stay_in_the_chart(make_client, tmp_path):
    stored = unpack("linkwright.db", tmp_path / "data" / "linkwright.db")
    with closing(sqlite3.connect(stored)) as database, database:
        database.execute("INSERT INTO outcomes SELECT owner, x'02000102' FROM snapshots")
    assert figure(make_client(kb=[FORMAT_1 / "people.csv"])) == (4, 3, 2)
