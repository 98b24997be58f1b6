import io
import json

import pytest
from click.testing import CliRunner

from recommender.cli import main
from tests.alignment.support import as_json, create, family, generated
from tests.conftest import eventually

URL = "/alignments/t"
ADA = {"matches": [["l:ada", "r:ada"]]}


def post(client, route, **body):
    response = client.post(f"{URL}/{route}?wait=true", json=body)
    assert response.status_code in (200, 204), response.text
    return response.json if response.status_code == 200 else None


def stored(client):
    return client.get(f"{URL}/labels").json


def test_candidates_reflect_each_label_and_each_undo(client):
    create(client)
    assert post(client, "candidates", nodes=["l:engine"])["candidates"] == {"l:engine": []}
    post(client, "labels", matches=[["l:ada", "r:ada"], ["l:babbage", "r:babbage"]])
    post(client, "labels", exclusive={"right": ["r:london"]})
    offered = post(client, "candidates", side="left")["candidates"]
    assert offered.keys() == {"l:byron", "l:annabella", "l:engine", "l:london"}
    assert offered["l:engine"][0]["node"] == "r:engine"
    assert {c["node"] for each in offered.values() for c in each} <= {
        "r:byron",
        "r:annabella",
        "r:engine",
    }
    assert post(client, "undo")["removed"]["exclusive"] == {"left": [], "right": ["r:london"]}
    again = post(client, "candidates", side="right", nodes=["r:london"])["candidates"]
    assert "l:london" in {candidate["node"] for candidate in again["r:london"]}


@pytest.mark.parametrize(
    ("batch", "status", "named"),
    [
        ({"matches": [["l:byron", "r:byron"], ["l:shelley", "r:engine"]]}, 400, "'l:shelley'"),
        ({"matches": [["l:byron", "r:byron"]], "exclusive": {"left": ["l:ada"]}}, 409, "'l:ada'"),
        (
            {"matches": [["l:byron", "r:byron"]], "exclusive": {"right": ["r:byron"]}},
            409,
            "r:byron",
        ),
        ({"matches": [["l:byron", "r:byron"]], "exclusives": {}}, 400, "exclusives"),
    ],
)
def test_a_bad_batch_is_refused_by_name_and_whole(client, batch, status, named):
    create(client)
    post(client, "labels", **ADA)
    refusal = client.post(f"{URL}/labels", json=batch)
    assert (refusal.status_code, named in refusal.json["detail"]) == (status, True)
    assert stored(client)["matches"] == ADA["matches"]


def test_undo_takes_back_only_what_that_annotator_added(client):
    create(client)
    post(client, "labels", **ADA, annotator="ann")
    again = [["l:ada", "r:ada"], ["l:ada", "r:annabella"]]
    assert post(client, "labels", matches=again, annotator="bob")["added"] == 1
    post(client, "labels", matches=[["l:byron", "r:byron"]], annotator="ann")
    assert post(client, "undo", annotator="bob")["removed"]["matches"] == [again[1]]
    assert client.post(f"{URL}/undo", json={"annotator": "bob"}).status_code == 409
    assert client.delete(f"{URL}/labels", json=ADA).status_code == 200
    assert client.delete(f"{URL}/labels", json=ADA).status_code == 404
    assert stored(client)["matches"] == [["l:byron", "r:byron"]]


def test_replacing_a_task_keeps_its_labels_or_refuses(client):
    create(client)
    post(client, "labels", matches=[["l:ada", "r:ada"], ["l:london", "r:london"]])
    post(client, "labels", exclusive={"left": ["l:byron"]})
    before = stored(client)
    create(client, left={"triples": [["l:a", "knows", "l:ada"], *family("l:")["triples"]]})
    assert stored(client) == before
    smaller = {"left": {"triples": family("l:")["triples"][:4]}, "right": family("r:")}
    refusal = client.put(f"{URL}?wait=true", json=smaller)
    assert (refusal.status_code, "'l:london'" in refusal.json["detail"]) == (409, True)
    assert stored(client) == before
    assert create(client, **smaller, drop_stale_labels=True)["dropped"] == 1
    assert stored(client) == before | ADA


def test_knowledge_bases_and_uploads_bring_names_and_stated_matches(client):
    catalogue = b"""
        @prefix : <http://other.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :1 rdfs:label "Lovelace, Ada" ; owl:sameAs <http://example.org/ada> ; :knows :2 .
        :2 rdfs:label "Charles Babage" .
    """
    form = {"left_kb": "people", "right": (io.BytesIO(catalogue), "catalogue.ttl")}
    task = client.put(f"{URL}?wait=true", data=form).json
    assert (task["left"]["nodes"], task["right"]["source"]) == (5, "catalogue.ttl")
    assert stored(client)["matches"] == [["http://example.org/ada", "http://other.org/1"]]
    rows = client.get(f"{URL}/export?wait=true").text.splitlines()
    assert rows[1].startswith("http://example.org/ada,http://other.org/1,stated,")
    assert rows[2].startswith("http://example.org/babbage,http://other.org/2,inferred,")
    post(client, "undo", batch=task["seeded"]["batch"])
    assert stored(client)["matches"] == []


@pytest.mark.parametrize(
    ("left", "said"),
    [
        ({"kb": "/etc/passwd"}, "Configured: people"),
        ({"triples": []}, "left graph cannot be used"),
        ({"triples": [["a", "b"]]}, "triples[0]"),
        ({}, "in one way"),
    ],
)
def test_a_bad_graph_creates_nothing(client, left, said):
    refusal = client.put(f"{URL}?wait=true", json={"left": left, "right": family("r:")})
    assert (refusal.status_code, said in refusal.json["detail"]) == (400, True)
    assert client.get("/alignments").json == {"alignments": []}


def test_too_many_triples_are_refused_without_the_worker(make_client):
    client = make_client(limits={"graph_triples": 5})
    refusal = client.put(URL, json={"left": family("l:"), "right": family("r:")})
    assert (refusal.status_code, "limits.graph_triples" in refusal.json["detail"]) == (413, True)


def test_slow_work_has_a_status_address_on_any_replica(make_client, monkeypatch):
    monkeypatch.setattr("recommender.web.alignments.TIMEOUT_SECONDS", 0.05)
    first, second = make_client(), make_client()
    pending = first.put(URL, json={"left": family("l:"), "right": family("r:")})
    bad = first.put("/alignments/u", json={})
    assert (pending.status_code, pending.json["status"]) == (202, pending.location)
    assert second.get(pending.location).json["progress"] == "Waiting for the worker"
    make_client(run_worker=True)
    assert second.get(f"{pending.location}?wait=true").json["left"]["nodes"] == 6
    assert second.get(f"{bad.location}?wait=true").status_code == 400
    assert second.delete(URL, json=ADA).status_code == 400
    assert second.delete(URL).status_code == 204
    assert {first.get(path).status_code for path in (URL, pending.location)} == {404}


def test_the_status_address_keeps_the_path_of_a_reverse_proxy(make_client, monkeypatch):
    monkeypatch.setattr("recommender.web.alignments.TIMEOUT_SECONDS", 0.05)
    token = "only-for-this-test"
    client = make_client(public_url="https://lab.example/tools/", token=token)
    pending = client.put(f"/t/{token}{URL}", json={"left": family("l:"), "right": family("r:")})
    assert pending.location == f"/tools/t/{token}{URL}/requests/{pending.json['id']}"


def test_exported_labels_import_into_another_task(client):
    create(client)
    post(client, "labels", **ADA, exclusive={"left": ["l:london"]})
    exported = client.get(f"{URL}/export?format=sssom&wait=true")
    assert exported.headers["Content-Disposition"] == "attachment; filename=t.sssom.tsv"
    create(client, "u")
    assert client.post("/alignments/u/import?wait=true", data=exported.data).json["added"] == 2
    assert client.get("/alignments/u/labels").json == stored(client)


def test_ranking_stays_in_the_pool_and_says_why(client):
    create(client)
    refusal = client.get(f"{URL}/rank?strategy=bald")
    assert (refusal.status_code, "no matches" in refusal.json["detail"]) == (409, True)
    post(client, "labels", **ADA)
    nodes = post(client, "rank", pool={"left": ["l:ada", "l:byron"]})["nodes"]
    assert [(node["side"], node["node"]) for node in nodes] == [("left", "l:byron")]
    top = client.get(f"{URL}/rank?strategy=degree&limit=1&wait=true").json["nodes"][0]
    assert (top["node"][2:], top["reason"]) == ("babbage", "Has 3 neighbours.")


def test_two_annotators_never_hold_the_same_node(client):
    create(client, **as_json(generated(100)[0]))
    held = {name: post(client, "next", annotator=name)["next"] for name in ("ann", "bob")}
    assert held["ann"]["node"] != held["bob"]["node"]
    eventually(lambda: client.get(URL).json["fit"]["current"])
    assert post(client, "next", annotator="ann")["next"]["node"] == held["ann"]["node"]
    post(client, "skip", annotator="ann", side=held["ann"]["side"], node=held["ann"]["node"])
    after = post(client, "next", annotator="ann")
    assert after["skipped"] == 1
    assert after["next"]["node"] not in {view["node"] for view in held.values()}


def test_labelling_goes_on_to_the_end_without_a_worker(make_client):
    from recommender.services.worker.loop import Worker

    client = make_client()
    with Worker(client.service):
        create(client)
    seen = []
    while view := post(client, "next")["next"]:
        seen.append(view["node"][2:])
        post(client, "labels", matches=[[f"l:{seen[-1]}", f"r:{seen[-1]}"]])
    assert sorted(seen) == ["ada", "annabella", "babbage", "byron", "engine", "london"]


def test_a_comparison_marks_shared_neighbours_and_search_finds_names(client):
    create(client, right=family("r:") | {"names": {"r:engine": "Máquina Analítica"}})
    post(client, "labels", **ADA)
    view = client.get(f"{URL}/node?side=left&node=l:engine&partner=r:engine").json
    assert view["neighbours"][0] == {
        "node": "l:ada",
        "name": "",
        "relations": [{"relation": "l:described", "direction": "in"}],
        "shared": {"node": "r:ada", "status": "confirmed"},
    }
    assert view["candidates"][0]["neighbours"][0]["shared"]["node"] == "l:ada"
    for typed in ("analit", "maqina analitica", "r:engine"):
        assert (
            client.get(f"{URL}/search?side=right&q={typed}").json["nodes"][0]["node"] == "r:engine"
        )


def test_an_acknowledged_label_survives_a_kill(start_server):
    server = start_server()
    graphs = json.dumps({"left": family("l:"), "right": family("r:")}).encode()
    assert server.call(f"{URL}?wait=true", graphs, "PUT")[0] == 200
    assert server.call(f"{URL}/labels", json.dumps(ADA).encode())[0] == 200
    server.kill()
    server = start_server()
    assert server.json(f"{URL}/labels")["matches"] == ADA["matches"]
    eventually(lambda: server.json(URL)["fit"]["current"])


def test_the_gcn_is_refused_for_a_side_without_triples(client, tmp_path):
    sides = {"left": family("l:"), "right": {"triples": [], "names": {"r:ada": "Ada", "b": "B"}}}
    refusals = [client.put(f"{URL}?wait=true", json=sides | {"aligner": "gcn"})]
    assert client.get(URL).status_code == 404
    create(client, **sides)
    post(client, "labels", **ADA)
    refusals.append(client.get(f"{URL}/rank?strategy=bald&wait=true"))
    for refusal in refusals:
        assert refusal.status_code == 400
        assert "only triples, and the right side has none" in refusal.json["detail"]

    (table := tmp_path / "people.csv").write_text("id,name\np1,Ada\np2,Mary")
    words = ["align", "infer", table, table, "--aligner", "gcn", "-o", tmp_path / "links.csv"]
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code and "the left side has none" in result.output
    assert not (tmp_path / "links.csv").exists()
