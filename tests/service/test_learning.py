import json
from dataclasses import replace

import pytest

from tests.requests import Annotator, marked
from tests.service.support import (
    ADA,
    ALICE,
    BABBAGE,
    BOB,
    SOMERVILLE,
    detail,
    first_links,
    models,
    taught,
    teach,
    train,
)


def test_suggests_before_any_training(make_client):
    links = first_links(make_client(), ALICE, "Then Ada Lovelace met Charles Babbage.")
    assert links == {"Ada Lovelace": ADA, "Charles Babbage": BABBAGE}


def test_the_next_predict_knows_an_annotation_in_every_process(make_client):
    one, other = make_client(), make_client()
    assert taught(other, ALICE) is None
    teach(one, ALICE)
    assert taught(one, ALICE) == taught(other, ALICE) == taught(make_client(), ALICE) == ADA


@pytest.mark.parametrize("wait", [False, True])
def test_corrections_and_deletions_are_unlearnt(client, wait):
    teach(client, ALICE, wait=wait)
    assert taught(client, ALICE) == ADA
    teach(client, ALICE, BABBAGE)
    assert taught(client, ALICE) == BABBAGE
    train(client, ALICE, f"Only [Mary Somerville|{SOMERVILLE}] is left.")
    assert taught(client, ALICE) is None


@pytest.mark.parametrize(
    "change", [{"user": "bob"}, {"project": 1}, {"feature": "value"}, {"layer": "custom.Span"}]
)
def test_nothing_crosses_to_another_owner(make_client, change):
    client = make_client()
    teach(client, ALICE)
    assert taught(client, replace(ALICE, **change)) is None


@pytest.mark.parametrize("user", ["", "../../x", "Zoë 🦊", "a\x00b", "'; drop table owners", "\\x"])
def test_any_user_name(make_client, user):
    client = make_client()
    teach(client, Annotator(user))
    assert taught(client, Annotator(user)) == ADA
    assert taught(client, ALICE) is None
    assert [model["user"] for model in models(client)] == [user]


def test_linker_and_linker_best_share_a_model_and_matcher_has_its_own(client):
    teach(client, ALICE, at="/linker-best", wait=True)
    assert taught(client, ALICE) == ADA
    assert taught(client, ALICE, at="/matcher") is None
    assert [model["recommenders"] for model in models(client)] == [["linker", "linker-best"]]


def test_matcher_learns_tags_without_a_knowledge_base(make_client):
    client = make_client(kb=[], run_worker=True)
    train(client, ALICE, "We saw [Castlekevin|PLACE] burn.", at="/matcher", wait=True)
    assert first_links(client, ALICE, "At Castlekevyn.", at="/matcher") == {"Castlekevyn": "PLACE"}


def test_wait_returns_with_the_model_fitted(client):
    teach(client, ALICE, wait=True)
    [model] = models(client)
    assert (model["state"], model["documents"], model["annotations"]) == ("fitted", 1, 1)
    assert model["last_fit"] >= model["last_train"]


def test_an_unchanged_snapshot_is_not_fitted_again(client):
    teach(client, ALICE, wait=True)
    before = models(client)
    teach(client, ALICE, wait=True)
    assert models(client) == before


def broken(change):
    body = json.loads(ALICE.train_body([marked(f"[Ada|{ADA}]"), marked(f"[Bab|{BABBAGE}]")]))
    change(body)
    return json.dumps(body)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "JSON"),
        ("", "JSON"),
        (broken(lambda body: body["documents"][1].update(xmi="<a>")), "document 1"),
        (broken(lambda body: body["metadata"].update(layer="no.Such")), "no.Such"),
        (broken(lambda body: body["metadata"].update(feature="nothing")), "nothing"),
    ],
    ids=["cut", "empty", "xmi", "layer", "feature"],
)
def test_a_bad_train_names_its_cause_and_changes_nothing(make_client, body, cause):
    client = make_client()
    teach(client, ALICE)
    assert cause in detail(client.post("/linker/train", data=body), 400)
    assert taught(client, ALICE) == ADA


def test_a_train_without_documents_names_no_user_and_changes_nothing(client):
    teach(client, Annotator(""))
    train(client, ALICE, wait=True)
    assert taught(client, Annotator("")) == ADA


def test_owners_that_fall_out_of_the_cache_are_read_again(make_client):
    client = make_client(limits={"cached_characters": 10})
    teach(client, ALICE)
    teach(client, BOB, BABBAGE)
    assert [taught(client, who) for who in (ALICE, BOB, ALICE)] == [ADA, BABBAGE, ADA]


def linked(client, **whose):
    response = client.post("/linker/link", json={"text": "🦊 Ask Zorblatt Quix.", **whose})
    assert response.status_code == 200, response.text
    found = [m for m in response.json["mentions"] if m["candidates"]]
    return [(m["begin"], m["text"], m["candidates"][0]["id"]) for m in found]


def test_link_uses_a_private_model_only_when_it_is_named(make_client):
    client = make_client()
    teach(client, ALICE)
    assert linked(client) == []
    assert linked(client, user="alice") == [(6, "Zorblatt Quix", ADA)]
    assert "user" in detail(client.post("/linker/link", json={"text": "", "project": 0}), 400)
    assert "nothing" in detail(client.post("/linker/link", json={"text": "", "user": "bob"}), 404)


def test_link_lists_the_choices_when_several_models_fit(make_client):
    client = make_client()
    teach(client, ALICE)
    teach(client, replace(ALICE, project=7), BABBAGE)
    unclear = client.post("/linker/link", json={"text": "", "user": "alice"})
    assert "project 7" in detail(unclear, 400)
    assert linked(client, user="alice", project=7) == [(6, "Zorblatt Quix", BABBAGE)]


def test_history_compares_each_new_link_with_what_was_offered_before_it(client):
    def edit(ada="Ada Lovelace", mary="Mary Somerville", other="qq"):
        text = f"So {ada} and {mary} wrote of {other}."
        train(client, ALICE, text, wait=True)
        first_links(client, ALICE, text)

    ada, mary = f"[Ada Lovelace|{ADA}]", f"[Mary Somerville|{BABBAGE}]"
    first_links(client, ALICE, "So Ada Lovelace and Mary Somerville wrote of qq.")
    edit(ada)
    edit(ada, "[Mary Somerville]")
    edit(ada, mary)
    edit(ada, mary, f"[qq|{ADA}]")
    [model] = models(client)
    assert model["history"] == [{"until": 3, "links": 3, "suggested": 2, "matched": 1}]


def test_annotations_that_were_never_predicted_make_no_history(client):
    teach(client, ALICE, wait=True)
    assert models(client)[0]["history"] == []
