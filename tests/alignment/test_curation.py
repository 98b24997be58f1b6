"""Deciding, correcting and reviewing through the HTTP API, alone and together."""

import io
import random
import sqlite3
import struct
from contextlib import closing

import pytest
from sqlalchemy import Engine, event

from recommender.services.worker.loop import Worker
from tests.alignment.namesakes import smiths
from tests.alignment.support import create, family
from tests.conftest import eventually
from tests.service.test_migrations import unpack
from tests.shared import needs_shared_data

URL = "/alignments/t"
ADA, BYRON = ["l:ada", "r:ada"], ["l:byron", "r:byron"]


@pytest.fixture
def idle(make_client):
    """A task with no worker running, so that no refit changes what is asked."""
    client = make_client()
    with Worker(client.service):
        create(client)
    return client


def get(client, route="", **query):
    response = client.get(f"{URL}/{route}".rstrip("/"), query_string=query)
    assert response.status_code == 200, response.text
    return response.json


def decide(client, annotator, *decisions, **more):
    body = {
        "decisions": [
            {"relation": r, "left": left, "right": right} for left, r, right in decisions
        ],
        "seen": more.pop("seen", None) or get(client)["generation"],
    }
    return client.post(f"{URL}/decisions", json=body | {"annotator": annotator} | more)


def undo(client, annotator, **more):
    return client.post(f"{URL}/undo", json={"annotator": annotator} | more)


def standing(client, **query):
    return [
        (
            row["left"] and row["left"]["node"],
            row["relation"],
            row["right"] and row["right"]["node"],
        )
        + ((row["annotator"],) if row["status"] == "confirmed" else ())
        for row in get(client, "decisions", **query)["decisions"]
    ]


def upload(client, left, right, **form):
    files = {"left": (io.BytesIO(left.encode()), "ours.csv")}
    files["right"] = io.BytesIO(right.encode()), "theirs.csv"
    return client.put(f"{URL}?wait=true", data=files | form)


def test_an_old_decision_is_corrected_alone_and_the_wrong_partner_goes(idle):
    decide(idle, "ann", ("l:ada", "match", "r:byron"))
    decide(idle, "ann", ("l:engine", "match", "r:engine"))
    refusal = decide(idle, "ann", ("l:ada", "match", "r:ada"))
    assert [(c["right"]["node"], c["clash"]) for c in refusal.json["conflicts"]] == [
        ("r:byron", "rival")
    ]
    batch = decide(idle, "ann", ("l:ada", "match", "r:ada"), rivals="replace").json["batch"]
    assert standing(idle) == [
        ("l:ada", "match", "r:ada", "ann"),
        ("l:engine", "match", "r:engine", "ann"),
    ]
    assert undo(idle, "ann", batch=batch).json["restored"]["matches"] == [["l:ada", "r:byron"]]
    decide(idle, "ann", ("l:ada", "match", "r:ada"), rivals="keep")
    assert len(standing(idle, q="ada")) == 2


@pytest.mark.parametrize(
    ("second", "clash"),
    [
        (("l:byron", "match", "r:ada"), "rival"),
        (("l:ada", "exclusive", None), "contradiction"),
        (("l:ada", "different", "r:ada"), "contradiction"),
        (("l:ada", "none", "r:ada"), "unseen"),
        (("l:ada", "different", "r:byron"), "unseen"),
    ],
)
def test_a_decision_on_a_stale_view_waits_for_a_choice(idle, second, clash):
    seen = get(idle)["generation"]
    decide(idle, "ann", ("l:ada", "match", "r:ada"), seen=seen)
    for rivals in "ask", "replace":
        refusal = decide(idle, "bob", second, seen=seen, rivals=rivals)
        assert (refusal.status_code, standing(idle)) == (409, [("l:ada", "match", "r:ada", "ann")])
    assert [(c["annotator"], c["clash"]) for c in refusal.json["conflicts"]] == [("ann", clash)]
    decide(idle, "bob", second, seen=refusal.json["generation"], rivals="replace")
    assert standing(idle, annotator="bob") == [(*second, "bob")] * (second[1] != "none")
    assert len(standing(idle, annotator="ann")) == (second[2] == "r:byron")


def test_a_repeated_request_decides_once_and_is_undone_once(idle):
    seen = get(idle)["generation"]
    for _ in range(2):
        assert decide(idle, "ann", ("l:ada", "exclusive", None), seen=seen).status_code == 200
    (step,) = get(idle, "history", annotator="ann")["batches"]
    assert [change["relation"] for change in step["changes"]] == ["exclusive"]
    answers = [undo(idle, "ann", batch=step["batch"]) for _ in range(2)]
    assert ([each.status_code for each in answers], standing(idle)) == ([200, 409], [])


def test_undo_leaves_other_peoples_work(idle):
    agreed = decide(idle, "ann", ("l:ada", "match", "r:ada")).json["batch"]
    decide(idle, "bob", ("l:ada", "match", "r:ada"))
    assert undo(idle, "bob", batch=agreed).status_code == 409
    assert undo(idle, "ann", batch=agreed).json["removed"]["matches"] == []
    assert standing(idle) == [("l:ada", "match", "r:ada", "bob")]

    removal = decide(idle, "ann", ("l:ada", "none", "r:ada"), rivals="replace").json["batch"]
    decide(idle, "cy", ("l:ada", "match", "r:byron"))
    assert undo(idle, "ann", batch=removal).status_code == 409
    assert standing(idle) == [("l:ada", "match", "r:byron", "cy")]


def test_a_view_of_a_deleted_task_changes_nothing_in_its_successor(client):
    create(client)
    batch = decide(client, "ann", ("l:ada", "match", "r:ada")).json["batch"]
    client.delete(URL)
    create(client)
    decide(client, "ann", ("l:byron", "match", "r:byron"))
    assert undo(client, "", batch=batch).status_code == 409
    assert "made anew" in undo(client, "ann", seen=batch).json["detail"]
    assert decide(client, "ann", ("l:ada", "match", "r:ada"), seen=batch).status_code == 409
    assert get(client, "labels")["matches"] == [BYRON]


def test_any_run_of_steps_is_consistent_and_undoes_to_where_it_began(idle):
    rng, before = random.Random(0), []
    for _ in range(40):
        left, right = (f"{side}:{rng.choice(['ada', 'byron', 'engine'])}" for side in "lr")
        relation = rng.choice(["match", "match", "exclusive", "different", "broader", "none"])
        who, state = rng.choice(["ann", "bob"]), standing(idle)
        step = left, relation, None if relation == "exclusive" else right
        answer = decide(idle, who, step, rivals=rng.choice(["replace", "keep"]))
        assert answer.status_code == 200, answer.text
        if answer.json["batch"]:
            before.append((who, answer.json["batch"], state))
    for who, batch, state in reversed(before):
        assert (undo(idle, who, batch=batch).status_code, standing(idle)) == (200, state)


def test_going_back_to_a_node_does_not_take_it_from_someone_else(idle):
    def ask(annotator, **more):
        return idle.post(f"{URL}/next", json={"annotator": annotator} | more).json

    node = {key: ask("ann")["next"][key] for key in ("side", "node")}
    idle.post(f"{URL}/skip", json=node | {"annotator": "ann"})
    assert ask("bob")["next"]["node"] == node["node"]
    back = ask("ann", **node)
    assert (back["held_by"], back["with_others"]) == ("bob", ["bob"])
    assert back["next"]["node"] != node["node"]


def test_stated_matches_follow_the_graphs_and_stay_overruled(client):
    def put(*pairs):
        triples = family("l:")["triples"] + [[left, "owl:sameAs", right] for left, right in pairs]
        return create(client, left={"triples": triples})["seeded"]

    put(["l:ada", "r:byron"])
    assert standing(client, status="stated") == [("l:ada", "match", "r:byron")]
    put(ADA, BYRON)
    assert get(client, "labels")["matches"] == [ADA, BYRON]

    decide(client, "ann", ("l:ada", "exclusive", None), rivals="replace")
    seeded = put(ADA, BYRON, ["l:ada", "r:engine"])
    assert (seeded["matches"], seeded["overruled"]) == (1, 2)
    undo(client, "ann")
    seeded = put(ADA, BYRON)
    assert undo(client, "", batch=seeded["batch"]).json["removed"]["matches"] == [ADA, BYRON]
    assert (put(ADA, BYRON)["matches"], standing(client)) == (0, [])


def test_a_denied_pair_is_kept_and_never_inferred(client):
    names = dict(zip("abc", ["colon", "liver", "kidney"], strict=True))
    sides = {
        s: {"triples": [], "names": {s[0] + k: v for k, v in names.items()}}
        for s in ("left", "right")
    }
    create(client, **sides)
    assert "la,ra,inferred" in client.get(f"{URL}/export?wait=true").text
    table = "subject_id\tpredicate_id\tpredicate_modifier\tobject_id\nla\tskos:exactMatch\tNot\tra"
    assert client.post(f"{URL}/import?wait=true", data=table).json["labels"]["different"] == 1
    assert "la,ra" not in client.get(f"{URL}/export?wait=true").text
    assert "skos:exactMatch\tNot" in client.get(f"{URL}/export?format=sssom").text


def test_namesakes_are_told_apart_searched_and_paged(client):
    assert upload(client, *smiths()).status_code == 200
    pages = [get(client, "search", side="right", q="smith", limit=8, offset=n) for n in (0, 8)]
    found = [node for page in pages for node in page["nodes"]]
    assert len({node["summary"] for node in found}) == pages[0]["total"] == 12
    for text in "Smith 1603", "the platonist":
        assert get(client, "search", side="right", q=text)["nodes"][0]["node"] == "r1603"

    decide(client, "bob", ("l1588", "match", "r1603"))
    get(client, wait="true")
    candidates = get(client, "node", side="left", node="l1603")["candidates"]
    (taken,) = (each for each in candidates if each["node"] == "r1603")
    assert [(d["left"]["node"], d["annotator"]) for d in taken["decisions"]] == [("l1588", "bob")]


def test_the_estimate_has_a_curve_and_inferred_links_are_listed_by_confidence(client):
    upload(client, *smiths())
    start = get(client, wait="true")
    page = get(client, "decisions", status="inferred", order="ascending", limit=5)
    confidences = [row["confidence"] for row in page["decisions"]]
    assert (page["total"], confidences) == (start["inferred"], sorted(confidences))
    links = [(row["left"]["node"], "match", row["right"]["node"]) for row in page["decisions"]]
    assert decide(client, "ann", *links, seen=page["generation"]).json["added"] == 5
    now = get(client, wait="true")
    assert 0.5 < start["estimate"]["precision"] <= now["estimate"]["precision"] <= 1
    points = [{"answers": 0} | start["estimate"], {"answers": 5} | now["estimate"]]
    assert get(client, "curve")["points"] == points


def test_a_side_is_narrowed_and_renamed_without_its_file(client):
    table = "id,name,type,called\n1,Ada,person,Enchantress\n2,London,place,The Smoke"
    assert upload(client, table, table, left_scope="place").json["left"]["nodes"] == 1
    sides = {"left": {"stored": True, "name_fields": ["called"]}, "right": {"stored": True}}
    left = create(client, **sides)["left"]
    assert [example["name"] for example in left["examples"]] == ["Enchantress", "The Smoke"]
    assert left["source"] == "ours.csv"


def test_labels_follow_their_rows_in_a_table_without_ids(client):
    ours, theirs = "name,born\nAda,1815\nMary,1780\nJohn,1792", "id,name\na,Ada\nm,Mary\nj,John"
    upload(client, ours, theirs)
    decide(client, "ann", ("2", "match", "a"), ("3", "match", "m"))
    upload(client, "name,born\nCharles,1791\nSam,1791\nMary,1779\nJohn,1792\nAda,1815", theirs)
    rows = get(client, "decisions")["decisions"]
    assert {(row["left"]["name"], row["right"]["node"]) for row in rows} == {
        ("Ada", "a"),
        ("Mary", "m"),
    }
    assert upload(client, "name,born\nJohn,1792\nA,1\nB,2\nC,3\nD,4", theirs).status_code == 409


def test_a_deleted_users_name_leaves_and_their_decisions_stay(idle):
    decide(idle, "zebedee", ("l:ada", "match", "r:ada"))
    idle.post(f"{URL}/next", json={"annotator": "zebedee"})
    assert idle.delete("/data?user=zebedee").status_code == 200
    assert standing(idle) == [("l:ada", "match", "r:ada", "(deleted)")]
    files = idle.service.settings.data_dir.glob("linkwright.db*")
    assert not any(
        b"annabel'" in (raw := f.read_bytes()) or raw.count(b"zebedee") > raw.count(b"annabella")
        for f in files
    )


def test_an_export_keeps_the_letters_of_its_tasks_name(client):
    create(client, "Письма")
    disposition = client.get("/alignments/Письма/export?wait=true").headers["Content-Disposition"]
    assert "filename*=UTF-8''%D0%9F%D0%B8%D1%81%D1%8C%D0%BC%D0%B0.csv" in disposition


def test_a_deleted_task_leaves_no_graph_behind(client):
    create(client, left={"triples": [["l:ada", "knows", "l:zzyzx"]]})
    eventually(lambda: get(client)["fit"]["current"])
    create(client, left={"triples": [["l:ada", "knows", "l:zzyzx"]]})
    client.delete(URL)
    with client.service.database.read() as connection:
        blobs = connection.exec_driver_sql("SELECT content FROM alignment_blobs").scalars().all()
    assert not any(b"zzyzx" in blob for blob in blobs)


def test_a_large_task_is_written_in_parts_so_that_trains_get_their_turn(client):
    written = [0]

    def count(connection, cursor, statement, values, *_):
        if statement.startswith("BEGIN IMMEDIATE"):
            written.append(0)
        written[-1] += sum(len(each) for each in values if isinstance(each, bytes | memoryview))

    long_ids = [[f"{n:0>2000}", "after", f"{n - 1:0>2000}"] for n in range(1, 5000)]
    event.listen(Engine, "before_cursor_execute", count)
    try:
        create(client, left={"triples": long_ids})
    finally:
        event.remove(Engine, "before_cursor_execute", count)
    assert sum(written) > 25e6 > 5e6 > max(written)


@needs_shared_data
def test_a_task_of_format_1_keeps_who_decided_what_and_gets_a_new_fit(make_client, tmp_path):
    stored = unpack("linkwright.db", tmp_path / "data" / "linkwright.db")
    with closing(sqlite3.connect(stored)) as database, database:
        database.execute("UPDATE alignment_labels SET annotator = 'ann' WHERE number = 3")
        database.execute("UPDATE alignment_tasks SET version = 'edited'")
        seeds = "INSERT INTO alignment_labels VALUES ('old', 1, '(stated in the graphs)', 0, ?)"
        database.execute(seeds, [struct.pack("<2i", 1, 1)])
    client = make_client(run_worker=True)
    rows = client.get("/alignments/old/decisions").json["decisions"]
    assert [(r["left"]["name"], r["relation"], r["status"], r["annotator"]) for r in rows] == [
        ("Michael", "exclusive", "confirmed", "ann"),
        ("Ada", "match", "confirmed", ""),
        ("Charles", "match", "stated", ""),
    ]
    eventually(lambda: client.get("/alignments/old").json["estimate"]["precision"])
    seen = client.get("/alignments/old").json["generation"]
    undone = client.post("/alignments/old/undo", json={"annotator": "ann", "seen": seen})
    assert undone.json["removed"]["exclusive"]["left"] == ["l4"]


def test_a_stored_side_is_named_by_a_column_that_was_read_as_a_name(client):
    table = "id,Vorname,Nachname\n1,Ada,King"
    offered = upload(client, table, table).json["left"]["available"]["fields"]
    assert [field["id"] for field in offered] == ["Vorname", "Nachname"]
    sides = {"left": {"stored": True, "name_fields": ["Nachname"]}, "right": {"stored": True}}
    assert create(client, **sides)["left"]["examples"][0]["name"] == "King"


@pytest.mark.parametrize("kind", ["csv", "sssom", "turtle", "oaei", "labels"])
def test_bringing_in_what_stands_changes_nothing(client, kind):
    left = family("l:")
    left["triples"].append(["l:engine", "owl:sameAs", "r:engine"])
    create(client, **({"left": left} if kind != "labels" else {}))
    decide(client, "ann", ("l:byron", "different", "r:ada"), ("l:london", "exclusive", None))
    decide(client, "ann", ("l:ada", "match", "r:ada"))
    before = standing(client), get(client)["generation"]
    if kind == "labels":
        answer = client.post(f"{URL}/labels", json=get(client, "labels"))
    else:
        exported = client.get(f"{URL}/export?format={kind}&wait=true").data
        answer = client.post(f"{URL}/import?wait=true", data=exported)
    assert (answer.json["batch"], answer.json["added"]) == (None, 0)
    assert (standing(client), get(client)["generation"]) == before
    assert undo(client, "ann").json["removed"]["matches"] == [ADA]
