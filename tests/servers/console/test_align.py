import csv
import re

import pytest
from playwright.sync_api import expect

from tests.alignment.support import FAMILY, family
from tests.conftest import eventually
from tests.servers.console.support import (
    MARKUP,
    assert_accessible,
    assert_stays_text,
    fact,
    press,
    search_partner,
    shown_nodes,
)

pytestmark = pytest.mark.servers

ALL_BUT_TWO = [[f"l:{node}", f"r:{node}"] for node in ("ada", "annabella", "babbage", "engine")]


def tree(prefix, size=60):
    """The node `l:7` is to be matched with `r:7`."""
    return "\n".join(f"{prefix}{n}\tunder{n % 3}\t{prefix}{n // 3}" for n in range(1, size))


def twin(node):
    return {"l": "r", "r": "l"}[node[0]] + node[1:]


def upload(page, label, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label(label).set_input_files(file)


def stored(server, name):
    labels = server.json(f"/alignments/{name}/labels")
    exclusive = labels["exclusive"]
    return set(map(tuple, labels["matches"])), {*exclusive["left"], *exclusive["right"]}


@pytest.fixture
def family_desk(visit, demo_url, request):
    """Opens the desk of a small task of the test's own, each time for a new person."""
    name = request.node.name[:40]
    page = visit(demo_url)
    names = {f"l:{node}": f"{node} {MARKUP}" for triple in FAMILY for node in triple[::2]}
    graphs = {"left": family("l:") | {"names": names}, "right": family("r:")}
    api = f"{demo_url}/alignments/{name}"
    assert page.request.put(f"{api}?wait=true", data=graphs).ok

    def open_desk(matches=()):
        assert page.request.post(f"{api}/labels", data={"matches": list(matches)}).ok
        # The desk never waits: it shows the latest fit, which must know these labels.
        eventually(lambda: page.request.get(api).json()["fit"]["current"])
        desk = visit(f"{demo_url}/#/align/{name}")
        shown_nodes(desk)
        return desk

    yield open_desk
    page.request.delete(api)


def test_twenty_decisions_by_keyboard_survive_a_restart(visit, start_server, people_kb):
    server = start_server("--kb", people_kb)
    page = visit(f"{server.url}/#/align")
    page.get_by_label("Name", exact=True).fill("trees")
    for side in ("Left", "Right"):
        page.get_by_label(f"{side} graph").select_option("")
        upload(page, f"{side} file", f"{side}.tsv", tree(f"{side[0].lower()}:"))
    page.get_by_role("button", name="Create task").click()

    matches, exclusive = set(), set()
    for step in range(20):
        node = shown_nodes(page)[0]
        if step % 4 == 3 or twin(node) in exclusive:
            exclusive.add(node)
            press(page, "n")
        else:
            matches.add(tuple(sorted([node, twin(node)])))
            search_partner(page, twin(node))
            assert shown_nodes(page) == [node, twin(node)]
            press(page, "Enter")
    assert len(matches) + len(exclusive) == 20
    waiting = shown_nodes(page)[0]

    server.kill()
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    server = start_server("--kb", people_kb, port=server.port)
    page.reload()
    assert stored(server, "trees") == (matches, exclusive)
    assert shown_nodes(page)[0] == waiting
    expect(fact(page, "Matched")).to_have_text(str(len(matches)))
    expect(fact(page, "No partner")).to_have_text(str(len(exclusive)))

    page.get_by_label("With inferred links").uncheck()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert download.value.suggested_filename == "trees.csv"
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert {(r["left"], r["right"]) for r in rows if r["left"] and r["right"]} == matches

    press(page, "u")
    assert shown_nodes(page)[0] == node
    assert stored(server, "trees") == (matches, exclusive - {node})


def test_two_labellers_get_different_nodes_and_undo_only_their_own(family_desk):
    first, second = family_desk(), family_desk()
    seen = [shown_nodes(page)[0] for page in (first, second)]
    for page in (first, second):
        press(page, "n")
    seen += [shown_nodes(page)[0] for page in (first, second)]
    assert len(set(seen)) == 4
    press(first, "u")
    assert shown_nodes(first)[0] == seen[0]
    expect(fact(second, "No partner")).to_have_text("1")
    expect(first.get_by_role("button", name="Undo")).to_be_disabled()


def test_shared_neighbours_are_marked_and_the_likeliest_partner_is_one_key_away(family_desk):
    page = family_desk(ALL_BUT_TWO)
    node, partner = shown_nodes(page)
    assert partner == twin(node)
    for card in page.locator(".node").all():
        expect(card.locator(".twin.confirmed")).to_have_text(["A", "B"])
    marked = page.locator(".neighbours .shared bdi").evaluate_all("all => all.map(e => e.title)")
    assert marked[2:] == [twin(neighbour) for neighbour in marked[:2]]
    assert_stays_text(page.locator(".comparison"))
    assert_accessible(page)

    press(page, "2")
    assert shown_nodes(page)[1] != partner
    press(page, "ArrowUp")
    assert shown_nodes(page) == [node, partner]
    press(page, "Enter")
    expect(fact(page, "Matched")).to_have_text("5")
    assert_stays_text(page.locator(".actions"))


def test_skips_can_be_undone_and_come_back_at_the_end(family_desk):
    page = family_desk(ALL_BUT_TWO)
    node = shown_nodes(page)[0]
    press(page, "s")
    assert shown_nodes(page)[0] != node
    press(page, "u")
    assert shown_nodes(page)[0] == node
    while page.locator(".node").count():
        press(page, "s")
    page.get_by_role("button", name="Go through them").click()
    shown_nodes(page)
    while page.locator(".node").count():
        press(page, "n")
    expect(page.get_by_text("Every node is labelled")).to_be_visible()
    expect(fact(page, "No partner")).to_have_text("4")
    assert_accessible(page)


def test_a_held_key_and_typing_in_the_search_decide_nothing_more(family_desk):
    page = family_desk()
    page.keyboard.down("n")
    expect(fact(page, "No partner")).to_have_text("1")
    node = shown_nodes(page)[0]
    page.keyboard.down("n")
    page.keyboard.up("n")
    page.keyboard.press("/")
    page.keyboard.type("sun1")
    press(page, "Escape")
    page.reload()
    assert shown_nodes(page)[0] == node
    expect(fact(page, "No partner")).to_have_text("1")


def test_tasks_are_created_from_knowledge_bases_and_deleted(visit, demo_url):
    page = visit(f"{demo_url}/#/align")
    expect(page.get_by_role("heading", name="letters-catalogue")).to_be_visible()

    def create(name):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_role("button", name="Create task").click()

    refusal = page.locator("form").get_by_role("alert")
    create("letters-catalogue")
    expect(refusal).to_contain_text("already a task")
    page.get_by_label("Right graph").select_option("")
    upload(page, "Right file", "broken.ttl", "this is not Turtle")
    create("Briefe für 1660")
    expect(refusal).to_contain_text("broken.ttl")
    page.get_by_label("Right graph").select_option("catalogue")
    create("Briefe für 1660")
    expect(page.get_by_role("heading", level=1)).to_have_text("Briefe für 1660")
    expect(page.locator(".coverage")).to_have_text([re.compile("^letters"), re.compile("^catal")])

    page.get_by_role("link", name="All tasks").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete Briefe für 1660").click()
    expect(page.locator(".task h3")).to_have_text(["letters-catalogue"])
    page.go_back()
    expect(page.get_by_text("There is no task named")).to_be_visible()


def test_a_decision_is_not_offered_again_when_the_next_node_fails_to_come(family_desk):
    page = family_desk()
    node = shown_nodes(page)[0]
    page.route("**/next", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text("502")
    expect(page.get_by_role("button", name="No partner")).to_be_disabled()
    page.get_by_role("button", name="Load the next node").click()
    assert shown_nodes(page)[0] != node
    expect(fact(page, "No partner")).to_have_text("1")


def test_a_slow_export_is_waited_for(family_desk):
    page, asked = family_desk(ALL_BUT_TWO), []

    def defer(route):
        asked.append(route.request.url)
        route.fulfill(status=202, json={"id": "1", "progress": "Computing"})

    page.route("**/export?*", defer, times=1)
    page.route("**/requests/1", lambda route: route.fulfill(response=route.fetch(url=asked[0])))
    page.get_by_label("Export format").select_option("SSSOM")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert download.value.suggested_filename.endswith(".sssom.tsv")
    assert "annabella" in download.value.path().read_text()
