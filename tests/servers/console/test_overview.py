import pytest
from playwright.sync_api import expect

from tests.requests import Annotator, marked
from tests.servers.console.support import MARKUP, assert_accessible, assert_stays_text, fact
from tests.service.support import ADA, BABBAGE

pytestmark = pytest.mark.servers


def test_it_follows_the_service_without_a_reload(visit, start_server, people_kb):
    server = start_server("--kb", people_kb)
    page = visit(server.url, permissions=["clipboard-read"])
    expect(fact(page, "Entities")).to_have_text("5")
    expect(page.get_by_text("Nothing has been learnt yet")).to_be_visible()
    page.get_by_role("button", name="Copy the Remote URL of linker", exact=True).click()
    assert page.evaluate("navigator.clipboard.readText()") == f"{server.url}/linker"

    # One suggestion is taken and one is overruled.
    annotator, text = Annotator(MARKUP), "[Ada Lovelace{}] met [Mary Somerville{}] at noon."
    server.call("/linker/predict", annotator.predict_body(marked(text.format("", ""))))
    linked = marked(text.format(f"|{ADA}", f"|{BABBAGE}"))
    server.call("/linker/train", annotator.train_body([linked]))
    expect(fact(page, "Annotations learnt")).to_have_text("2")
    expect(page.get_by_text("50% of 2 links")).to_be_visible()
    expect(page.locator("summary")).to_contain_text("Fitted")
    expect(fact(page, "Last fit")).not_to_have_text("Not yet")
    assert_stays_text(page.locator("summary"))

    server.call("/linker/predict", Annotator("INITIAL_CAS").predict_body(linked))
    expect(page.get_by_text("/linker/as/USER")).to_be_visible()

    feedback = page.locator(".tile [role=status]").first
    page.get_by_role("button", name="Sync now").click()
    expect(feedback).to_contain_text("Up to date")
    people = people_kb.read_text()
    people_kb.write_text(people + "this is not Turtle")
    page.get_by_role("button", name="Sync now").click()
    expect(page.locator(".tile")).to_contain_text("The last good index still serves")
    expect(feedback).to_contain_text("failed")
    expect(page.locator(".notice", has_text="people.ttl")).to_have_count(1)
    assert_accessible(page)
    people_kb.write_text(people.replace(":ada ", ":lovelace ") + ':byron rdfs:label "Byron" .')
    page.get_by_role("button", name="Sync now").click()
    expect(fact(page, "Entities")).to_have_text("6")
    expect(page.get_by_text("no longer in the knowledge base: 1")).to_be_visible()
    expect(feedback).to_contain_text("Up to date")

    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("Check that it is running")
    page.get_by_role("link", name="Try it").click()
    expect(page.get_by_role("heading", name="This page did not load")).to_be_visible()
    start_server("--kb", people_kb, port=server.port)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_label("Text")).to_be_visible()
