"""INCEpTION's releases and installations, as they differ on the wire."""

import json
from dataclasses import replace
from xml.sax.saxutils import quoteattr

import pytest

from tests.requests import Annotator, marked
from tests.service.support import (
    ADA,
    ALICE,
    BABBAGE,
    BOB,
    QUESTION,
    SOMERVILLE,
    detail,
    first_links,
    learnt_link,
    models,
    notices,
    taught,
    teach,
    train,
)

NOBODY = Annotator("INITIAL_CAS")
OWN = f"Then [Mary Somerville|{SOMERVILLE}] wrote."
IMPORTED = f"A letter from [Zorblatt Quix|{ADA}] came."


def train_with_unopened(client, annotator, own, unopened):
    body = json.loads(annotator.train_body([marked(unopened), marked(own)]))
    body["documents"][0]["userId"] = NOBODY.user
    assert client.post("/linker/train", json=body).status_code == 204


def test_an_annotator_learns_from_unopened_documents_too(make_client):
    client = make_client()
    train_with_unopened(client, ALICE, OWN, IMPORTED)
    assert taught(client, ALICE) == ADA
    assert [(model["user"], model["documents"]) for model in models(client)] == [("alice", 2)]


@pytest.mark.parametrize("at", ["/linker", "/linker/as/alice"])
def test_unopened_documents_alone_make_no_user_and_erase_nothing(client, at):
    teach(client, ALICE, BABBAGE, wait=True)
    before = models(client)
    teach(client, NOBODY, at=at, wait=True)
    assert (models(client), taught(client, ALICE)) == (before, BABBAGE)


@pytest.mark.parametrize("sharing", ["project", "curated"])
def test_an_imported_link_never_outvotes_its_correction(make_client, sharing):
    client = make_client(recommenders={"linker": {"sharing": sharing}})
    for user in ("alice", "bob", "CURATION_USER"):
        train_with_unopened(client, Annotator(user), OWN, IMPORTED)
    assert taught(client, ALICE) == {"project": ADA, "curated": None}[sharing]
    teach(client, Annotator("zoe"), BABBAGE)
    assert taught(client, ALICE) == {"project": BABBAGE, "curated": None}[sharing]


def test_a_predict_for_nobody_is_reported_until_the_url_names_a_user(make_client):
    client = make_client()
    assert (taught(client, NOBODY), notices(client)) == (None, [])
    teach(client, ALICE)
    assert taught(client, NOBODY) is None
    [notice] = notices(client)
    assert notice["kind"] == "unopened"
    assert "/linker/as/USER" in notice["message"]
    assert taught(client, NOBODY, at="/linker/as/alice") == ADA
    assert notices(client) == []
    assert [model["user"] for model in models(client)] == ["alice"]


def test_a_named_user_is_never_assumed_for_another(make_client):
    client = make_client()
    teach(client, ALICE)
    teach(client, BOB, BABBAGE, at="/linker/as/alice")
    assert taught(client, BOB, at="/linker/as/alice") == BABBAGE
    assert taught(client, Annotator("carol"), at="/linker/as/alice") is None
    misspelt = client.post("/linker-best/as/alise/predict", data=NOBODY.predict_body(QUESTION))
    assert "'alise'" in detail(misspelt, 404)


def test_a_shared_model_needs_no_name(make_client):
    client = make_client(recommenders={"linker": {"sharing": "project"}})
    teach(client, ALICE)
    assert (taught(client, NOBODY), notices(client)) == (ADA, [])


def in_project(name, body):
    sent = json.loads(body)
    element = (
        '<type:CASMetadata xmi:id="900" sofa="1" begin="0" end="0" projectId="0"'
        f" projectName={quoteattr(name)}/></xmi:XMI>"
    )
    prefix = '<xmi:XMI xmlns:type="http:///de/tudarmstadt/ukp/clarin/webanno/api/type.ecore"'
    for document in sent.get("documents") or [sent["document"]]:
        document["xmi"] = document["xmi"].replace("</xmi:XMI>", element).replace("<xmi:XMI", prefix)
    return sent


def train_in(client, name, *texts):
    body = in_project(name, ALICE.train_body([marked(text) for text in texts]))
    assert client.post("/linker/train", json=body).status_code == 204


def taught_in(client, name):
    reply = client.post("/linker/predict", json=in_project(name, ALICE.predict_body(QUESTION)))
    return learnt_link(ALICE, reply.data)


def test_projects_with_one_id_in_two_installations_stay_apart(make_client):
    client = make_client()
    train_in(client, "Letters", IMPORTED)
    assert taught_in(client, "Trials & 100%") is None
    train_in(client, "Trials & 100%", IMPORTED.replace(ADA, BABBAGE))
    assert (taught_in(client, "Letters"), taught_in(client, "Trials & 100%")) == (ADA, BABBAGE)
    assert {(m["project"], m["project_name"]) for m in models(client)} == {
        (0, "Letters"),
        (0, "Trials & 100%"),
    }
    asked = {"text": "Ask Zorblatt Quix.", "user": "alice", "project": 0}
    assert "project_name 'Letters'" in detail(client.post("/linker/link", json=asked), 400)
    [mention] = client.post("/linker/link", json=asked | {"project_name": "Letters"}).json[
        "mentions"
    ]
    assert mention["candidates"][0]["id"] == ADA


def test_a_renamed_project_keeps_its_model(make_client):
    client = make_client()
    teach(client, ALICE)
    train_in(client, "Letters", IMPORTED)
    train_in(client, "Correspondence", IMPORTED, OWN)
    assert [(m["project_name"], m["documents"]) for m in models(client)] == [("Correspondence", 2)]


def test_plain_ids_are_reported_with_the_cure(make_client, tmp_path):
    table = tmp_path / "people.csv"
    table.write_text("id,label\np1,Ada Lovelace\n")
    client = make_client(kb=[table])
    train(client, ALICE, "A [cat|ANIMAL] sat.", at="/matcher")
    assert first_links(client, ALICE, "The cat.", at="/matcher") == {"cat": "ANIMAL"}
    assert notices(client) == []
    for annotator, surely_a_concept in ((ALICE, True), (replace(ALICE, feature="key"), False)):
        body = annotator.predict_body(marked("To Ada Lovelace."))
        [suggestion] = annotator.suggestions(client.post("/linker/predict", data=body).data)
        assert (suggestion.label, "base_iri" in suggestion.explanation) == ("p1", surely_a_concept)
    [notice] = notices(client)
    assert "'p1'" in notice["message"] and "base_iri" in notice["message"]
