import time

import pytest
from click.testing import CliRunner

from recommender.cli import main
from tests.inception.exports import ENTITY, pack, record, xmi, zipped
from tests.requests import Annotator
from tests.service.support import ADA, BABBAGE, SOMERVILLE, detail, models, taught, train

ANN, BEN = (Annotator(user, 3, ENTITY, "concept") for user in ("ann", "ben"))


def export(changed=None, rejecting="ab"):
    files = {
        "annotation/a/ann.xmi": xmi(f"London had [Zorblatt Quix|{ADA}]."),
        "annotation/b/ann.xmi": xmi("London again."),
        "annotation/a/ben.xmi": xmi(f"London had [Zorblatt Quix|{BABBAGE}]."),
    }
    rejected = [record("ann", name, 0, 6, "http://example.org/london") for name in rejecting]
    dated = [{"name": "a", "user": "ann", "state": "IN_PROGRESS", "timestamp": changed}]
    return pack(files, learning_records=rejected, annotation_documents=dated)


def learnt_from(client, annotator):
    key = client.service.recommender("linker").annotator(3, ENTITY, "concept", annotator.user)
    documents = client.service.model_cache.current(key).corpus.documents
    return {d.text: ([a.labels for a in d.annotations], len(d.rejections)) for d in documents}


def test_an_upload_trains_each_user_apart_as_a_form_or_a_plain_body(client):
    form = client.post("/linker/train?wait=true", data={"file": (export(), "e.zip"), "project": 3})
    plain = client.post(
        "/linker/train?project=3",
        data=export().read(),
        content_type="application/x-www-form-urlencoded",
    )
    assert form.json == plain.json
    counts = [(one["user"], one["annotations"], one["rejections"]) for one in form.json["learnt"]]
    assert counts == [("ann", 1, 2), ("ben", 1, 0)]
    assert (taught(client, ANN), taught(client, BEN)) == (ADA, BABBAGE)
    assert [model["state"] for model in models(client)] == ["fitted", "fitted"]


def test_rejections_outlast_ordinary_trains_unless_they_are_taken_back(make_client):
    client = make_client()
    client.post("/linker/train?project=3", data=export().read())
    train(client, ANN, f"London had [Zorblatt Quix|{SOMERVILLE}].")
    assert learnt_from(client, ANN) == {
        "London had Zorblatt Quix.": ([(SOMERVILLE,)], 1),
        "London again.": ([], 1),
    }
    train(client, ANN, "[London|http://example.org/london] again.")
    assert learnt_from(client, ANN) == {
        "London had Zorblatt Quix.": ([], 1),
        "London again.": ([("http://example.org/london",)], 0),
    }


@pytest.mark.parametrize("changed", [None, 1_700_000_000_000, "2023-11-14T22:13:20.000Z"])
def test_an_old_export_adds_its_rejections_and_leaves_newer_work(make_client, changed):
    client = make_client()
    train(client, ANN, f"London had [Zorblatt Quix|{SOMERVILLE}].")
    learnt = client.post("/linker/train?project=3", data=export(changed).read()).json["learnt"]
    assert [(one["user"], one["kept_newer"]) for one in learnt] == [("ann", True), ("ben", False)]
    assert (taught(client, ANN), taught(client, BEN)) == (SOMERVILLE, BABBAGE)
    assert learnt_from(client, ANN)["London again."] == ([], 1)


def test_a_newer_export_replaces_older_work_and_outlasts_an_older_export(make_client):
    client = make_client()
    train(client, ANN, f"London had [Zorblatt Quix|{SOMERVILLE}].")
    client.post("/linker/train?project=3", data=export(time.time() * 1000).read())
    client.post("/linker/train?project=3", data=export(1000, rejecting="").read())
    assert learnt_from(client, ANN) == {
        "London had Zorblatt Quix.": ([(ADA,)], 1),
        "London again.": ([], 1),
    }


def test_a_bad_upload_names_its_cause_and_stores_nothing(make_client):
    client = make_client()

    def refusal(data, query="project=3"):
        return detail(client.post(f"/linker/train?{query}", data=data), 400)

    assert "project's id" in refusal(export().read(), "")
    assert "exportedproject.json" in refusal(zipped({"a.txt": ""}).read())
    assert "zip" in refusal(export().read()[:100])
    assert "bomb" in refusal(zipped({"a": bytes(70 << 20)}).read())
    assert "nothing" in refusal(export().read(), "project=3&feature=nothing")
    assert "'projekt'" in refusal(export().read(), "projekt=3")
    assert models(client) == []


def test_the_command_trains_a_running_service(make_client, people_kb, tmp_path):
    client = make_client()
    (tmp_path / "export.zip").write_bytes(export().read())
    arguments = ["train", tmp_path / "export.zip", "--project", 3, "--no-embeddings"]
    arguments += ["--kb", people_kb, "--data-dir", tmp_path / "data"]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert "ann: documents 1, annotations 1, rejections 2" in result.output
    assert taught(client, ANN) == ADA
    assert [model["state"] for model in models(client)] == ["fitted", "fitted"]
