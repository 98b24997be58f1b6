import csv
import re

import pytest
from playwright.sync_api import expect

from tests.alignment.namesakes import smiths
from tests.alignment.support import FAMILY, family
from tests.servers.console.support import (
    MARKUP,
    assert_accessible,
    assert_stays_text,
    fact,
    press,
    search_partner,
    shown_nodes,
    sign_in,
)

pytestmark = pytest.mark.servers

ALL_BUT_TWO = [[f"l:{node}", f"r:{node}"] for node in ("ada", "annabella", "babbage", "engine")]


class Task:
    """A task of the test's own, seen through the API."""

    def __init__(self, visit, url, name):
        self.visit, self.page_url = visit, f"{url}/#/align/{name}"
        self.http, self.url = visit(f"{url}/health").request, f"{url}/alignments/{name}"

    def of_family(self, matches=()):
        names = {f"l:{node}": f"{node} {MARKUP}" for triple in FAMILY for node in triple[::2]}
        graphs = {"left": family("l:") | {"names": names}, "right": family("r:")}
        assert self.http.put(f"{self.url}?wait=true", data=graphs).ok
        return self.label(matches)

    def of_smiths(self):
        sides = zip(("left", "right"), smiths(), strict=True)
        files = {side: file(f"{side}.csv", text) for side, text in sides}
        assert self.http.put(f"{self.url}?wait=true", multipart=files).ok
        return self.label()

    def label(self, matches=(), annotator="script", **more):
        body = {"matches": list(matches), "annotator": annotator} | more
        assert self.http.post(f"{self.url}/labels", data=body).ok
        # The page never waits: it shows the latest fit, which must know these labels.
        assert self.http.get(f"{self.url}?wait=true").ok
        return self

    def lease(self, annotator, node):
        side = "left" if node[0] == "l" else "right"
        self.http.post(
            f"{self.url}/next", data={"annotator": annotator, "side": side, "node": node}
        )

    def stored(self):
        """Matches as pairs, and the nodes that have no partner."""
        labels = self.http.get(f"{self.url}/labels").json()
        exclusive = labels["exclusive"]
        return {*map(tuple, labels["matches"]), *exclusive["left"], *exclusive["right"]}

    def open(self, curator="ann", view="", **options):
        page = self.visit(self.page_url + view, **options)
        sign_in(page, curator)
        return page


@pytest.fixture
def task(visit, demo_url):
    task = Task(visit, demo_url, "Письма")
    yield task
    task.http.delete(task.url)


def file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def twin(node):
    return {"l": "r", "r": "l"}[node[0]] + node[1:]


def said(page):
    return page.locator(".actions [role=status]")


def choose(page, label):
    page.get_by_role("dialog").get_by_role("button", name=label).press("Enter")
    expect(page.locator(".stage[aria-busy=true]")).to_have_count(0)


def lose_the_reply(page, route):
    page.route(f"**/{route}", lambda sent: sent.fetch() and sent.abort(), times=1)


def test_a_new_task_shows_what_was_read_and_survives_a_restart(visit, start_server, people_kb):
    server = start_server("--kb", people_kb)
    page = visit(f"{server.url}/#/align")
    page.get_by_label("Name", exact=True).fill("people")
    ours = "id,name,type,called\nl1,Ada,person,Enchantress\nl2,Mary,person,Queen\nl3,Rome,place,\n"
    for side, text in ("Left", ours), ("Right", "id,name\nr1,Enchantress\nr2,Queen\nr3,Bard"):
        page.get_by_label(f"{side} graph").select_option("")
        page.get_by_label(f"{side} file").set_input_files(file(f"{side}.csv", text))
    page.get_by_role("button", name="Create task").click()

    left = page.locator(".side").first
    expect(left.locator(".examples bdi")).to_have_text(["Ada", "Mary", "Rome"])
    assert_accessible(page)
    left.get_by_label("Align only").select_option(label="person")
    left.get_by_label("Take names from").select_option(label="called")
    page.get_by_role("button", name="Apply the changes").click()
    expect(left.locator(".examples bdi")).to_have_text(["Enchantress", "Queen"])
    expect(left.locator(".left-out")).to_contain_text("1 of 3")
    page.get_by_role("link", name="Start labelling").click()
    sign_in(page, "ann")

    node = shown_nodes(page)[0]
    press(page, "n")
    waiting = shown_nodes(page)[0]
    server.kill()
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    server = start_server("--kb", people_kb, port=server.port)
    page.reload()
    assert shown_nodes(page)[0] == waiting
    expect(fact(page, "No partner")).to_have_text("1")
    press(page, "u")
    assert shown_nodes(page)[0] == node
    expect(fact(page, "No partner")).to_have_text("0")


def test_namesakes_are_told_apart_and_paged_through(task):
    task.of_smiths().label([["l1611", "r1588"]], "bob").lease("ann", "l1588")
    page = task.open()
    assert shown_nodes(page)[0] == "l1588"
    taken = page.locator(".partner", has_text="Taken · bob")
    expect(taken).to_contain_text("1588")
    taken.click()
    expect(page.locator(".pair .agrees", has_text="born")).to_have_text(re.compile("1588.*1588"))

    page.keyboard.press("/")
    page.keyboard.type("smith")
    found = page.get_by_role("dialog").get_by_role("option")
    expect(page.get_by_text("1–6 of 12")).to_be_visible()
    first = found.all_inner_texts()
    assert_accessible(page)
    page.keyboard.press("PageDown")
    expect(page.get_by_text("7–12 of 12")).to_be_visible()
    assert len({*first, *found.all_inner_texts()}) == 12
    press(page, "Escape")

    search_partner(page, "platonist")
    assert shown_nodes(page) == ["l1588", "r1603"]
    expect(page.locator(".pair tbody tr").first).to_contain_text("The Platonist")
    expect(page.locator(".pair .contradicts", has_text="born")).to_contain_text("1603")
    expect(page.locator(".verdict")).to_contain_text("born")
    assert_accessible(page)


def test_not_this_one_broader_and_narrower_keep_the_node_open(task):
    task.of_smiths().lease("ann", "r1588")
    page = task.open()
    for key, other in ("x", "l1603"), ("b", "l1611"), ("r", "l1620"):
        search_partner(page, other)
        press(page, key)
        assert shown_nodes(page)[0] == "r1588"
    labels = task.http.get(f"{task.url}/labels").json()
    assert [labels[relation] for relation in ("different", "narrower", "broader")] == [
        [[left, "r1588"]] for left in ("l1603", "l1611", "l1620")
    ]


def test_an_old_decision_is_corrected_alone_from_a_new_tab(task):
    later = [(f"l{year}", f"r{year}") for year in range(1720, 1745)]
    task.of_smiths().label([["l1588", "r1603"]], "ann").label(later, "ann")
    page = task.open(view="/review")
    expect(page.get_by_text("1–20 of 26")).to_be_visible()
    assert_accessible(page)
    page.keyboard.press("/")
    page.keyboard.type("smith")
    expect(page.locator(".decisions .by")).to_have_text([re.compile("^ann.*20")])
    for key in "Enter", "ArrowDown", "Enter":
        page.keyboard.press(key)
    assert shown_nodes(page) == ["l1588", "r1603"]
    search_partner(page, "r1588")
    page.keyboard.press("Enter")
    choose(page, "Replace with mine")
    expect(page.locator(".decisions li")).to_have_text([re.compile("1588.*1588")])
    assert task.stored() == {*later, ("l1588", "r1588")}

    page.get_by_role("button", name=re.compile("^Remove")).click()
    expect(page.locator(".decisions")).to_contain_text("Removed")
    assert task.stored() == set(later)
    press(page, "u")
    expect(said(page)).to_contain_text("Undid: removing the decision on “John Smith”")
    assert ("l1588", "r1588") in task.stored()


def test_inferred_links_are_confirmed_by_the_page_and_labels_imported(task):
    page = task.of_smiths().open(view="/review")
    page.get_by_label("Show").select_option("surest")
    page.get_by_role("button", name=re.compile("^Reject")).first.click()
    expect(page.locator(".decisions .done")).to_contain_text("Ruled out")
    page.get_by_role("button", name="Confirm this page").dblclick()
    expect(said(page)).to_have_text("Stored: 19 matches.")
    expect(page.locator(".stage[aria-busy=true]")).to_have_count(0)
    assert len(task.stored()) == 19

    page.get_by_label("Show").press("i")
    table = "left,right,match\nl1588,r1603,no\nl1603,r1611,maybe"
    page.get_by_label("A table").set_input_files(file("checked.csv", table))
    assert_accessible(page)
    choose(page, "Import")
    expect(said(page)).to_have_text("Imported 1 new label. Left out 1 (undecided): row 3.")


def test_two_curators_see_each_others_decisions_and_choose(task):
    task.of_family().lease("ann", "l:byron")
    task.lease("bob", "l:london")
    ann, bob = task.open("ann"), task.open("bob")
    for page in ann, bob:
        search_partner(page, "r:london")
    press(ann, "Enter")
    bob.keyboard.press("Enter")
    expect(bob.get_by_role("dialog")).to_contain_text(re.compile("ann, .*“byron.* is “r:london”"))
    assert_accessible(bob)
    choose(bob, "Replace with mine")
    press(ann, "u")
    expect(said(ann)).to_contain_text("Another decision on it stands")
    assert task.stored() == {("l:london", "r:london")}

    # As if he had been away, and his node had gone to her.
    his = shown_nodes(bob)[0]
    task.label(exclusive={"left" if his[0] == "l" else "right": [his]}, annotator="ann")
    search_partner(bob, twin(his))
    bob.keyboard.press("Enter")
    expect(bob.get_by_role("dialog")).to_contain_text(re.compile("ann, .*has no partner"))
    press(bob, "Enter")
    expect(said(bob)).to_have_text("Your decision was not stored.")
    assert task.stored() == {("l:london", "r:london"), his}


def test_undoing_a_skip_does_not_take_the_node_from_someone_else(task):
    page = task.of_family().open()
    node = shown_nodes(page)[0]
    press(page, "s")
    press(page, "u")
    assert shown_nodes(page)[0] == node
    press(page, "s")
    task.lease("bob", node)
    press(page, "u")
    expect(said(page)).to_contain_text("bob has that node now")
    assert shown_nodes(page)[0] != node


def test_the_page_says_when_to_stop(task):
    task.of_smiths()
    years = re.findall(r"\nl(\d+)", smiths()[0])
    page = task.open()
    expect(fact(page, "Estimated recall")).to_have_text(re.compile(r"\d+%"))
    task.label([[f"l{year}", f"r{year}"] for year in years[:-3]])
    expect(page.get_by_text("You can stop here")).to_be_visible()
    expect(page.get_by_role("img", name=re.compile("Over 39 answers: precision"))).to_be_visible()
    assert_accessible(page)


def test_a_lost_reply_a_double_click_and_a_held_key_decide_once(task):
    page = task.of_family().open()
    node = shown_nodes(page)[0]
    lose_the_reply(page, "decisions")
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    press(page, "n")
    assert task.stored() == {node}
    press(page, "u")
    expect(said(page)).to_contain_text(re.compile("Undid: .* has no partner"))
    assert task.stored() == set()

    button = page.get_by_role("button", name="No partner")
    button.click()
    expect(said(page)).to_contain_text("Stored")
    second = shown_nodes(page)[0]
    button.dispatch_event("click", {"detail": 2})
    page.keyboard.down("n")
    expect(fact(page, "No partner")).to_have_text("2")
    shown_nodes(page)
    page.keyboard.down("n")
    page.keyboard.up("n")
    page.keyboard.press("/")
    page.keyboard.type("sun1")
    press(page, "Escape")
    assert task.stored() == {node, second}

    lose_the_reply(page, "undo")
    press(page, "u")
    press(page, "u")
    assert task.stored() == {node}


def test_a_tab_on_a_replaced_task_changes_nothing(task):
    page = task.of_family().open()
    shown_nodes(page)
    press(page, "n")
    # The page must not learn of the new task before the key is pressed.
    page.route("**/curve", lambda sent: sent.abort())
    page.route(re.compile(r"/alignments/[^/]+$"), lambda sent: sent.abort())
    task.http.delete(task.url)
    task.of_family().label(ALL_BUT_TWO[:1], "ann")
    press(page, "u")
    expect(page.get_by_role("alert")).to_contain_text("made anew")
    assert task.stored() == {tuple(ALL_BUT_TWO[0])}
    page.unroute_all()
    expect(page.get_by_role("button", name="Load it again")).to_be_visible()


def test_an_export_keeps_its_name_and_the_keys_work_after_it(task):
    page, asked = task.of_family(ALL_BUT_TWO).open(), []
    node = shown_nodes(page)[0]

    def defer(route):
        asked.append(route.request.url)
        route.fulfill(status=202, json={"id": "1", "progress": "Computing"})

    page.route("**/export?*", defer, times=1)
    page.route("**/requests/1", lambda route: route.fulfill(response=route.fetch(url=asked[0])))
    page.get_by_role("button", name="Export").click()
    page.get_by_label("Format").select_option("sssom")
    page.get_by_label("With inferred links").uncheck()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the file").click()
    assert download.value.suggested_filename == "Письма.sssom.tsv"
    table = [line for line in download.value.path().read_text().splitlines() if line[0] != "#"]
    assert len(list(csv.DictReader(table, delimiter="\t"))) == 4
    expect(page.locator(".stage")).to_be_focused()
    press(page, "n")
    assert node in task.stored()


def test_at_phone_width_the_buttons_leave_the_name_in_view(task):
    page = task.of_smiths().open(viewport={"width": 360, "height": 640})
    for _ in range(2):
        shown_nodes(page)
        name, bar = (page.locator(each).first.bounding_box() for each in (".node h2", ".actions"))
        assert 0 <= name["y"] < name["y"] + name["height"] < bar["y"]
        page.locator(".why").scroll_into_view_if_needed()
        press(page, "s")
    assert_accessible(page)


def test_a_second_tab_is_the_same_curator_and_the_end_is_the_end(task):
    first = task.of_family(ALL_BUT_TWO).open()
    node = shown_nodes(first)[0]
    page = first.context.new_page()
    page.goto(task.page_url)
    assert shown_nodes(page)[0] == node
    while page.locator(".node").count():
        press(page, "s")
    page.get_by_role("button", name="Go through them").click()
    shown_nodes(page)
    while page.locator(".node").count():
        press(page, "n")
    expect(page.get_by_text("Every node is labelled")).to_be_visible()
    assert len(task.stored()) == 8


def test_shared_neighbours_are_marked_and_the_likeliest_partner_is_one_key_away(task):
    task.of_family(ALL_BUT_TWO).lease("ann", "l:byron")
    page = task.open()
    assert shown_nodes(page) == ["l:byron", "r:byron"]
    for neighbours in page.locator(".neighbours").all():
        expect(neighbours.locator(".twin.confirmed")).to_have_text(["A", "B"])
    marked = page.locator(".neighbours .shared bdi").evaluate_all("all => all.map(e => e.title)")
    assert marked[2:] == [twin(neighbour) for neighbour in marked[:2]]
    assert_stays_text(page.locator(".comparison"))
    assert_accessible(page)

    press(page, "2")
    assert shown_nodes(page)[1] != "r:byron"
    press(page, "ArrowUp")
    press(page, "Enter")
    assert ("l:byron", "r:byron") in task.stored()
    assert_stays_text(page.locator(".actions"))
    page.get_by_role("link", name="Review").click()
    assert_stays_text(page.locator(".decisions"))


def test_a_decision_is_not_offered_again_when_the_next_node_fails_to_come(task):
    page = task.of_family().open()
    node = shown_nodes(page)[0]
    page.route("**/next", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    press(page, "n")
    expect(page.get_by_role("alert")).to_contain_text("502")
    expect(page.get_by_role("button", name="No partner")).to_be_disabled()
    page.get_by_role("button", name="Load the next node").click()
    assert shown_nodes(page)[0] != node
    assert task.stored() == {node}


def test_tasks_are_created_from_knowledge_bases_and_deleted(visit, demo_url):
    page = visit(f"{demo_url}/#/align")
    expect(page.locator(".task h3")).to_have_text(["letters-catalogue", "namesakes"])

    def create(name):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_role("button", name="Create task").click()

    refusal = page.locator("form").get_by_role("alert")
    create("letters-catalogue")
    expect(refusal).to_contain_text("already a task")
    page.get_by_label("Right graph").select_option("")
    page.get_by_label("Right file").set_input_files(file("broken.ttl", "this is not Turtle"))
    create("Briefe für 1660")
    expect(refusal).to_contain_text("broken.ttl")
    page.get_by_label("Right graph").select_option("catalogue")
    create("Briefe für 1660")
    expect(page.get_by_role("heading", level=1)).to_have_text("Briefe für 1660")
    expect(page.locator(".side h2")).to_have_text(["letters", "catalogue"])

    page.get_by_role("link", name="All tasks").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete Briefe für 1660").click()
    expect(page.locator(".task h3")).to_have_text(["letters-catalogue", "namesakes"])
    page.go_back()
    expect(page.get_by_text("There is no task named")).to_be_visible()
