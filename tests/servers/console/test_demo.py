"""The demo has something to show on every page, to everyone."""

import re

import pytest
from playwright.sync_api import expect

from tests.servers.console.support import assert_accessible, fact, sign_in

pytestmark = pytest.mark.servers


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 768)])
def test_every_page_is_filled_and_accessible(visit, demo_url, scheme, width):
    page = visit(demo_url, color_scheme=scheme, viewport={"width": width, "height": 900})
    expect(page.locator(".importance li").first).to_be_visible()
    expect(page.get_by_role("img", name="right first suggestions")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("link", name="Try it").click()
    expect(page.locator(".mention").nth(5)).to_be_visible()
    expect(page.locator(".entities .reason").first).not_to_be_empty()
    assert_accessible(page)

    page.get_by_role("link", name="Align").click()
    expect(fact(page, "Inferred")).to_have_text([re.compile("^[1-9]")] * 2)
    page.get_by_label("Left graph").select_option("")
    assert_accessible(page)

    page.get_by_role("link", name="Label letters-catalogue").click()
    sign_in(page, scheme)
    page.locator(".partner").first.click()
    expect(page.locator(".node")).to_have_count(2)
    assert_accessible(page)

    page.keyboard.press("/")
    page.keyboard.type("on")
    expect(page.get_by_role("dialog").get_by_role("option").first).to_be_visible()
    assert_accessible(page)
