"""What the console's tests share."""

from playwright.sync_api import expect

from tests.servers.support import CACHE, require

AXE = CACHE / "console/node_modules/axe-core/axe.min.js"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def assert_accessible(page):
    require(AXE.exists(), "axe-core")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text("utf-8"))
    # Preloading fetches the style sheets again, by a route that the page's policy closes.
    found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
    assert not [(v["id"], n["html"], n["failureSummary"]) for v in found for n in v["nodes"]]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def assert_stays_text(place):
    expect(place).to_contain_text(MARKUP)
    assert place.page.locator("main img, main b:text('bold')").count() == 0


def sign_in(page, name):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".stage")).to_be_focused()


def press(page, key):
    """Presses a key at the labelling desk, and waits until it takes the next."""
    page.keyboard.press(key)
    expect(page.locator(".stage[aria-busy=true]")).to_have_count(0)


def shown_nodes(page):
    """The node in question and, if one is chosen, its partner."""
    page.locator(".stage:not([aria-busy=true]) .node").first.wait_for()
    return page.locator(".node .identifier").all_inner_texts()


def search_partner(page, text):
    page.keyboard.press("/")
    page.keyboard.type(text)
    press(page, "Enter")


def fact(place, term):
    return place.locator(f".facts div:has(dt:text-is('{term}')) dd")
