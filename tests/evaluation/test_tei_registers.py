import pytest

from kb.entity import NamePart
from recommender.api import Linkwright, LinkwrightError
from tests.evaluation.edition import PERSONS, tei, write, write_registers


@pytest.fixture
def entities(tmp_path):
    def read(*sources):
        linkwright = Linkwright(*sources, data_dir=tmp_path / "data", embeddings="off")
        found = {entity.iri: entity for entity in linkwright.knowledge_base()}
        return found, " ".join(linkwright.catalog.status(linkwright.kb_names[0]).warnings)

    return read


def test_a_folder_of_registers(entities, tmp_path):
    write(tmp_path / "indices" / "index.xml", "<ul/>")
    found, warnings = entities(write_registers(tmp_path / "indices"))
    ada = found["p1"]
    assert (ada.label, ada.aliases) == ("Ada Lovelace", ("Enchantress of Number",))
    assert set(ada.name_parts) == {(NamePart.GIVEN, "Ada"), (NamePart.FAMILY, "Lovelace")}
    assert (ada.start_year, ada.end_year, ada.type_label) == (1815, 1852, "Person")
    assert ada.description == "Worked with Babbage." and "p2" in ada.related
    assert found["p2"].same_as == ("https://www.wikidata.org/wiki/Q46633",)
    assert "Okham Park" in found["l1"].aliases and found["l2"].parents == ("l1",)
    assert "p3" in found["w1"].related and found["w1"].start_year == 1831
    assert "index.xml is not TEI" in warnings


@pytest.mark.parametrize(
    "content",
    [
        tei("<p/>").replace("<text>", f"<standOff>{PERSONS}</standOff><text>"),
        tei("<p/>", f"<sourceDesc>{PERSONS}</sourceDesc>"),
        PERSONS,
        tei(PERSONS)
        .replace("</", "</ ")
        .replace("<", "<t:")
        .replace("<t:/ ", "</t:")
        .replace("xmlns", "xmlns:t"),
    ],
    ids=["standOff", "sourceDesc", "a bare list", "prefixed"],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_wherever_the_list_stands(entities, tmp_path, content, encoding):
    found, _ = entities(write(tmp_path / "register.xml", content, encoding))
    assert sorted(found) == ["p1", "p2", "p3", "p4"]


def test_a_file_for_each_entry(entities, tmp_path):
    write(
        tmp_path / "r" / "a.xml",
        '<person xmlns="http://www.tei-c.org/ns/1.0" xml:id="p1"><persName>Ada</persName></person>',
    )
    write(
        tmp_path / "r" / "p2.xml",
        tei("<listPerson><person><persName>Charles</persName></person></listPerson>"),
    )
    found, _ = entities(tmp_path / "r")
    assert {iri: entity.label for iri, entity in found.items()} == {"p1": "Ada", "p2": "Charles"}


@pytest.mark.parametrize(
    ("entry", "label", "aliases"),
    [
        ('<item xml:id="x"><label>Difference engine</label></item>', "Difference engine", ()),
        (
            '<item xml:id="x">Difference engine</item><item xml:id="y">Loom</item>',
            "Difference engine",
            (),
        ),
        ('<item xml:id="x"><persName>Ada</persName></item>', "Ada", ()),
        ('<org><orgName xml:id="x">Royal Society</orgName></org>', "Royal Society", ()),
        (
            '<place xml:id="x"><settlement>Znaim (Znojmo)</settlement></place>',
            "Znaim (Znojmo)",
            ("Znojmo",),
        ),
        (
            '<person xml:id="x"><persName type="sort">Morgan, de</persName><persName type="main">'
            "<roleName>Prof.</roleName><surname>Morgan (Morgen)</surname><nameLink>de</nameLink>"
            "<forename>Augustus</forename></persName></person>",
            "Augustus de Morgan",
            ("Augustus de Morgen", "Morgan, de"),
        ),
    ],
)
def test_names(entities, tmp_path, entry, label, aliases):
    tag = "list" if entry.startswith("<item") else "listPerson"
    found, _ = entities(write(tmp_path / "r.xml", tei(f"<{tag}>{entry}</{tag}>")))
    assert (found["x"].label, found["x"].aliases) == (label, aliases)


def test_an_entry_that_is_left_out_is_named(entities, tmp_path):
    more = '<person xml:id="p2"><persName>Michael Faraday</persName></person>\n'
    more += "<person><persName>X</persName></person>"
    found, warnings = entities(
        write(tmp_path / "r.xml", PERSONS.replace("</listPerson>", f"{more}</listPerson>"))
    )
    assert found["p2"].labels + found["p2"].aliases == ("Charles Babbage",)
    assert "line 20: 'Michael Faraday' is left out" in warnings
    assert "line 21: <person> has no xml:id" in warnings


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (tei("<listPerson>"), "r.xml, line 3: it is not well-formed"),
        (tei("<p>A letter.</p>"), "no TEI register"),
        (f'<!DOCTYPE TEI [<!ENTITY e0 "ha">{BOMB}]>{tei("&e9;")}', "line 3: its entities expand"),
        (
            f'<!DOCTYPE TEI [<!ENTITY e SYSTEM "other.txt">]>{tei("&e;")}',
            "line 3: .*external entity",
        ),
        (
            f'<!DOCTYPE TEI SYSTEM "tei.dtd">{tei("&mine;")}',
            "line 3: &mine; is declared in another",
        ),
        (tei("<div>" * 300 + "</div>" * 300), "nested over"),
    ],
)
def test_refusals(entities, tmp_path, content, complaint):
    with pytest.raises(LinkwrightError, match=complaint):
        entities(write(tmp_path / "r.xml", content))
