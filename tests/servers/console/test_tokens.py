import pytest
from playwright.sync_api import expect

from tests.servers.console.support import assert_accessible

pytestmark = pytest.mark.servers

MAIN, LIMITED = "main-0123456789abcdef", "limited-0123456789abcdef"


def enter(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_the_console_asks_for_a_token_and_works_behind_it(visit, start_server, people_kb, tmp_path):
    config = tmp_path / "linkwright.toml"
    config.write_text(f'[tokens.guests]\nvalue = "{LIMITED}"\nrecommenders = ["linker"]')
    server = start_server("--kb", people_kb, "--config", config, env={"LINKWRIGHT_TOKEN": MAIN})
    assert [server.call(path)[0] for path in ("/", "/static/main.js")] == [401, 401]
    assert "needs a token" in server.json("/")["detail"]

    page = visit(f"{server.url}/#/try")
    expect(page.get_by_role("heading")).to_have_text("Linkwright needs a token")
    assert_accessible(page)
    enter(page, "guess")
    expect(page.get_by_role("heading")).to_have_text("That token is wrong")
    enter(page, f"{server.url}/")
    expect(page.get_by_role("alert")).to_contain_text("holds no token")
    enter(page, f"{server.url}/t/{MAIN}/linker")
    expect(page).to_have_url(f"{server.url}/t/{MAIN}/#/try")
    page.get_by_label("Text").fill("A letter from Ada Lovelace.")
    page.get_by_role("button", name="Find mentions").click()
    expect(page.locator(".mention")).to_have_text("Ada Lovelace")
    page.get_by_role("link", name="Align").click()
    expect(page.get_by_text("There are no tasks yet")).to_be_visible()

    guest = visit(f"{server.url}/t/{LIMITED}")
    expect(guest.locator(".recommender h3")).to_have_text(["linker"])
    expect(guest.locator(".settings code").first).to_have_text(f"{server.url}/t/{LIMITED}/linker")
    expect(guest.get_by_role("button", name="Sync now")).to_have_count(0)
    guest.get_by_role("link", name="Align").click()
    expect(guest.get_by_text("main token")).to_be_visible()


def test_the_policy_allows_only_the_services_own_files(visit, demo_url):
    policy = visit(demo_url).reload().headers["content-security-policy"]
    rules = dict(rule.split(" ", 1) for rule in policy.split("; "))
    assert rules.pop("require-trusted-types-for") == "'script'"
    assert rules["default-src"] == rules["frame-ancestors"] == "'none'"
    assert set(rules.values()) == {"'none'", "'self'"}
