import json
import time
from dataclasses import replace
from io import BytesIO
from threading import Thread

import pytest

from kb.errors import KnowledgeBaseError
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


def test_link_takes_typed_spans_and_what_is_known_of_the_letter(make_client):
    client = make_client()
    asked = {"text": "To Lovlace.", "date": "1843-07", "correspondents": [BABBAGE]}
    span = {"begin": 3, "end": 10, "type": "PER"}
    [mention] = client.post("/linker/link", json=asked | {"spans": [span]}).json["mentions"]
    assert (mention["text"], mention["score"], mention["candidates"][0]["id"]) == (
        "Lovlace",
        1,
        ADA,
    )
    assert {"type", "dates"} <= mention["candidates"][0].keys()
    for change, cause in (({"date": "July"}, "'date'"), ({"spans": [span | {"end": 99}]}, "99")):
        assert cause in detail(client.post("/linker/link", json=asked | change), 400)


def test_span_types_are_stored_with_the_links(make_client):
    client, typing = make_client(), replace(ALICE, type_feature="value")
    key = client.service.recommender("linker").annotator(0, ALICE.layer, ALICE.feature, "alice")
    for kind in ("PER", "ORG"):
        document = replace(marked(f"[Ada|{ADA}] met [Bab]."), span_types={(8, 11): kind})
        client.post("/linker/train", data=typing.train_body([document]))
        [stored] = make_client().service.model_cache.current(key).corpus.documents
        assert stored.span_types == {(8, 11): kind}


@pytest.mark.parametrize("newer_changes_anything", [True, False])
def test_the_train_that_began_last_wins(make_client, newer_changes_anything):
    client, other = make_client(), make_client()
    teach(client, ALICE, SOMERVILLE if newer_changes_anything else BABBAGE)

    class SlowUpload(BytesIO):
        def readinto(self, buffer):
            if not self.tell():
                overtaking = Thread(target=teach, args=[other, ALICE, BABBAGE])
                overtaking.start()
                overtaking.join()
            return super().readinto(buffer)

    older = ALICE.train_body([marked(f"A letter from [Zorblatt Quix|{ADA}] came.")])
    assert client.post("/linker/train", input_stream=SlowUpload(older)).status_code == 204
    assert taught(client, ALICE) == BABBAGE
    teach(client, ALICE, ADA)
    assert taught(client, ALICE) == ADA


def test_trains_go_on_after_the_clock_is_set_back(make_client, monkeypatch):
    client, now = make_client(), time.time
    teach(client, ALICE)
    monkeypatch.setattr(time, "time", lambda: now() - 3600)
    teach(client, ALICE, BABBAGE)
    assert taught(client, ALICE) == BABBAGE


def test_an_id_that_has_left_the_knowledge_base_is_counted_and_not_suggested(client, people_kb):
    train(client, ALICE, f"[Ada Lovelace|{ADA}], [she|{ADA}] and [Babbage|{BABBAGE}].", wait=True)
    assert models(client)[0]["dead_links"] == 0
    people_kb.write_text(people_kb.read_text().replace(":ada ", ":lovelace "))
    assert client.post("/knowledge-bases/people/refresh?wait=true").status_code == 200
    assert models(client)[0]["dead_links"] == 2
    assert first_links(client, ALICE, "To Ada Lovelace.") == {
        "Ada Lovelace": "http://example.org/lovelace"
    }


@pytest.mark.parametrize("trained", [False, True])
def test_a_link_counts_once_whether_or_not_its_train_has_come(make_client, trained):
    client, text = make_client(), f"[Zorblatt Quix|{ADA}] came, and Zorblatt Quix stayed."
    train(client, ALICE, text if trained else text.replace(f"|{ADA}", ""))
    reply = client.post("/linker/predict", data=ALICE.predict_body(marked(text)))
    assert "once" in ALICE.suggestions(reply.data)[0].explanation


def test_a_limited_token_sees_the_problems_of_its_own_knowledge_bases(
    make_client, people_kb, tmp_path
):
    theirs = tmp_path / "theirs.ttl"
    theirs.write_text(people_kb.read_text())
    names = "people", "theirs"
    client = make_client(
        kb=[people_kb, theirs],
        recommenders={name: {"knowledge_bases": [name]} for name in names},
        tokens={n: {"value": f"{n}-3f9a1c07b2e4d865", "recommenders": [n]} for n in names},
    )
    theirs.write_text("this is not Turtle")
    with pytest.raises(KnowledgeBaseError):
        client.service.catalog.refresh("theirs")
    unharmed, harmed = (client.get(f"/t/{name}-3f9a1c07b2e4d865/status").json for name in names)
    assert (unharmed["status"], unharmed["problems"]) == ("ok", [])
    assert (harmed["status"], "theirs" in harmed["problems"][0]) == ("degraded", True)
