"""Suggestions over links that exist already."""

from dataclasses import replace

import pytest

from tests.requests import marked
from tests.service.support import ADA, ALICE, BABBAGE, SOMERVILLE, train

SETTLED = [
    f"On day {day}, [Ada Lovelace|{ADA}] wrote to [Charles Babbage|{BABBAGE}]." for day in range(12)
]
SLIP = f"Then [Ada Lovelace|{SOMERVILLE}] called on [Charles Babbage|{BABBAGE}]."


def offered(client, at="/linker", annotator=ALICE, change=lambda body: body):
    train(client, annotator, *SETTLED, SLIP)
    reply = client.post(f"{at}/predict", data=change(annotator.predict_body(marked(SLIP))))
    assert reply.status_code == 200, reply.text
    return [(s.text, s.label, s.correction) for s in annotator.suggestions(reply.data)]


def test_linker_offers_a_correction_for_a_slip_alone(make_client):
    assert offered(make_client()) == [("Ada Lovelace", ADA, True)]


@pytest.mark.parametrize(
    "how",
    [
        {"at": "/linker-best"},
        {"annotator": replace(ALICE, multi_valued=True)},
        {"change": lambda body: body.replace(b"_correction", b"_unknown")},
    ],
    ids=["bulk", "multi-valued", "before release 36"],
)
def test_none_is_offered_where_it_would_be_taken_unseen_or_stacked(make_client, how):
    assert offered(make_client(), **how) == []
