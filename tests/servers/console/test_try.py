import pytest
from playwright.sync_api import expect

from tests.servers.console.support import MARKUP, assert_accessible, assert_stays_text

pytestmark = pytest.mark.servers


def link(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.keyboard.press("Control+Enter")


def test_highlights_stay_in_place_after_astral_characters(visit, demo_url):
    page = visit(f"{demo_url}/#/try")
    text = "𝔄 🦉🦉 wrote to Isaac Newton,\n  and 👩‍🔬 to Robert Boyle."
    link(page, text)
    expect(page.locator(".mention")).to_have_text(["Isaac Newton", "Robert Boyle"])
    assert page.locator(".marked").text_content() == text

    page.locator(".mention").first.click()
    expect(page.locator(".entities h3").first).to_have_text("Isaac Newton")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".entities h3").first).to_have_text("Robert Boyle")
    expect(page.locator(".entities .score").first).to_contain_text("%")

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Try it").click()
    expect(page.get_by_label("Text", exact=True)).to_have_value(text)


def test_the_chosen_model_and_recommender_answer(visit, demo_url):
    page = visit(f"{demo_url}/#/try")
    link(page, "The ship put in at Ratisbone.")
    expect(page.locator(".entities li").first).to_contain_text("linked once before")
    page.get_by_label("Learnt from").select_option(label="No annotations")
    expect(page.locator(".loading")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("linked once before")

    page.get_by_label("Recommender").select_option("matcher")
    expect(page.get_by_text("only finds what it has been taught")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_hidden()


def test_search_takes_the_place_of_the_candidates_until_a_mention_is_picked(visit, demo_url):
    page = visit(f"{demo_url}/#/try")
    link(page, "A letter from Isaac Newton.")
    expect(page.locator(".entities h3").first).to_have_text("Isaac Newton")
    page.get_by_role("searchbox").fill("leeuwen")
    expect(page.locator(".entities h3").first).to_contain_text("Leeuwenhoek")
    page.get_by_role("searchbox").fill("qqqqzzzz")
    expect(page.get_by_text("Nothing is named like “qqqqzzzz”")).to_be_visible()
    page.locator(".mention").click()
    expect(page.locator(".entities h3").first).to_have_text("Isaac Newton")


def test_markup_stays_text_and_a_refusal_is_shown(visit, start_server, people_kb, tmp_path):
    with people_kb.open("a") as kb:
        kb.write(
            f'<javascript:alert(1)> skos:prefLabel "{MARKUP}" ; skos:altLabel "Zorblatt Quix" ;'
            f' rdfs:comment "{MARKUP}" .'
        )
    config = tmp_path / "linkwright.toml"
    config.write_text("[limits]\ndocument_characters = 1000")
    server = start_server("--kb", people_kb, "--config", config)
    page = visit(f"{server.url}/#/try")
    expect(page.get_by_text("Paste a text above")).to_be_visible()

    link(page, f"{MARKUP} came from Zorblatt Quix today.")
    page.get_by_role("button", name="Zorblatt Quix").click()
    assert_stays_text(page.locator(".marked"))
    assert_stays_text(page.locator(".entities h3").first)
    assert_stays_text(page.locator(".entities p").first)
    expect(page.locator("span.identifier")).to_have_text("javascript:alert(1)")
    page.get_by_role("searchbox").fill("zorblatt")
    expect(page.get_by_role("heading", name="Search results")).to_be_visible()
    assert_stays_text(page.locator(".entities h3").first)

    link(page, "word " * 300)
    expect(page.get_by_role("alert")).to_contain_text("1,000")
    assert_accessible(page)


def test_on_a_phone_the_candidates_are_in_view_with_the_tapped_mention(visit, demo_url):
    page = visit(f"{demo_url}/#/try", viewport={"width": 375, "height": 667}, has_touch=True)
    link(page, "We wrote to Robert Boyle.\n" + "Nothing more was said.\n" * 60)
    expect(page.locator(".mention")).to_have_text(["Robert Boyle"])
    page.locator(".mention").tap()
    expect(page.locator(".entities h3").first).to_be_in_viewport(ratio=1)
    expect(page.locator(".mention")).to_be_in_viewport()
    assert_accessible(page)


def test_an_entity_link_opens_though_the_browser_holds_back_the_fragment(
    visit, start_server, tmp_path
):
    (tmp_path / "kb.csv").write_text("id,label\nurn:x:terms#oak,English oak\n")
    reconciling = {"LINKWRIGHT_RECOMMENDERS__LINKER__RECONCILE": "true"}
    server = start_server("--kb", tmp_path / "kb.csv", env=reconciling)
    template = server.json("/linker/reconcile")["view"]["url"]
    page = visit(template.replace("{{id}}", "urn:x:terms#oak"))
    expect(page.locator("body")).to_contain_text("English oak")
