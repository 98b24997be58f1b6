from dataclasses import replace

from tests.requests import Annotator
from tests.service.support import ADA, ALICE, BABBAGE, BOB, SOMERVILLE, models, taught, teach

CURATOR = Annotator("CURATION_USER")
CAROL = Annotator("carol")


def sharing(make_client, kind):
    return make_client(recommenders={"linker": {"sharing": kind}}, run_worker=True)


def test_project_sharing_reaches_colleagues_and_no_other_project(make_client):
    client = sharing(make_client, "project")
    teach(client, ALICE, wait=True)
    assert taught(client, BOB) == ADA
    assert taught(client, replace(BOB, project=1)) is None
    assert [(model["user"], model["state"]) for model in models(client)] == [(None, "fitted")]


def test_the_majority_decides_a_shared_document_unless_it_is_curated(make_client):
    client = sharing(make_client, "project")
    for annotator, iri in ((ALICE, ADA), (BOB, ADA), (CAROL, BABBAGE)):
        teach(client, annotator, iri)
    assert taught(client, CAROL) == ADA
    teach(client, CURATOR, SOMERVILLE)
    assert taught(client, ALICE) == SOMERVILLE


def test_curated_sharing_shows_no_annotators_decisions(make_client):
    client = sharing(make_client, "curated")
    teach(client, ALICE, wait=True)
    assert taught(client, BOB) is None
    teach(client, CURATOR, BABBAGE, wait=True)
    assert taught(client, BOB) == BABBAGE


def test_bulk_prediction_can_use_the_whole_project_while_annotators_stay_apart(make_client):
    client = make_client(
        recommenders={"linker": {}, "bulk": {"model": "linker", "sharing": "project"}}
    )
    teach(client, ALICE)
    assert taught(client, BOB) is None
    assert taught(client, BOB, at="/bulk") == ADA


def test_deleting_a_user_takes_their_work_out_of_the_shared_model(make_client):
    client = sharing(make_client, "project")
    teach(client, ALICE, wait=True)
    assert client.delete("/data?user=alice").json == {"deleted": 1}
    assert taught(client, BOB) is None
