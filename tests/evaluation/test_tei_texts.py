import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from recommender.api import Candidate, Linkwright, LinkwrightError, Mention
from recommender.corpora.tei.edition import Edition
from tests.evaluation.edition import PERSONS, PLACES, tei, write, write_registers

MARKS = ' resp="#linkwright" cert="high"'


@pytest.fixture(scope="module")
def linkwright(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edition")
    return Linkwright(write_registers(folder / "indices"), data_dir=folder, embeddings="off")


@pytest.fixture
def read(linkwright, tmp_path):
    def read(body, header=""):
        return linkwright.read(write(tmp_path / "a.xml", tei(body, header)), annotated=False)

    return read


def links(document):
    return [(document.text[a.begin : a.end], *a.labels) for a in document.annotations]


def suggesting(*wanted):
    """In place of the linker: the first occurrence of each text, with the ids that follow it."""

    def suggest(document):
        return [
            Mention(at, at + len(text), 1, tuple(Candidate(id_, "", "", 0.9, "") for id_ in ids))
            for text, *ids in wanted
            for at in [document.text.index(text)]
        ]

    return suggest


@pytest.fixture
def linked(linkwright, tmp_path):
    """The paragraph after linking, without the marks, and what was left out."""

    def link(paragraph, *wanted, done=""):
        edition = Edition(linkwright.knowledge_base())
        edition.read(write(tmp_path / "done.xml", tei(f"<p>{done}</p>")), "done")
        path = write(tmp_path / "a.xml", tei(f"<p>{paragraph}</p>"))
        data, _, left_out = edition.link(path, suggesting(*wanted))
        written = re.search("<body><p>(.*)</p></body>", data.decode(), re.DOTALL)[1]
        return written.replace(MARKS, ""), left_out

    return link


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p>A\n   b<note>c</note> <del>d</del>e<!-- f --></p><p>G</p>", "A b e\n\nG"),
        ("<p>Dear<lb/>Ada, Bab\n<lb break='no'/>\nbage</p>", "Dear Ada, Babbage"),
        (
            "<p>Bab-<lb/>bage, Bab¬<pb/><fw>2</fw>bage, Baden-<lb/>Baden</p>",
            "Babbage, Babbage, Baden-Baden",
        ),
        ("<p>Bab<pc>-</pc><lb/>bage - <lb/>and Bab<pb/>bage</p>", "Babbage - and Babbage"),
        ("<p><choice>\n<abbr>B.</abbr>\n<expan>Babbage</expan>\n</choice>'s</p>", "Babbage's"),
        ("<p><subst>\n<del>C</del>\n<add>B</add>\n</subst>abbage</p>", "Babbage"),
        ("<p>B<damage>\n<supplied>ab</supplied>\n</damage>bage</p>", "Babbage"),
        ("<p><app><lem>Ada</lem><rdg>Ida</rdg></app> &amp; <![CDATA[<co>]]></p>", "Ada & <co>"),
        (f"<list><item xml:id='i'>Tea</item></list>{PERSONS}", "Tea"),
    ],
)
def test_the_reading_text(read, body, text):
    assert read(body).documents[0].text == text


@pytest.mark.parametrize(
    ("pointer", "ids"),
    [
        ('ref="#p2"', ["p2"]),
        ('key="p2"', ["p2"]),
        ('sameAs="psn:p2"', ["p2"]),
        ('corresp="../indices/persons.xml#p2"', ["p2"]),
        ('ref="http://wikidata.org/entity/Q46633"', ["p2"]),
        ('ref="https://d-nb.info/gnd/118505459"', ["p2"]),
        ('ref="gnd:118505459"', ["p2"]),
        ('ref="n:2"', ["p2"]),
        ('ref="#p1b"', ["p1"]),
        ('ref="#p1 #p2"', ["p1", "p2"]),
        ('ref="https://example.org/9" key="p2"', ["p2"]),
        ('ref=""', []),
    ],
)
def test_pointers(read, pointer, ids):
    prefix = '<prefixDef ident="n" matchPattern="(.+)" replacementPattern="persons.xml#p$1"/>'
    corpus = read(f"<p>To <persName {pointer}>him</persName>.</p>", prefix)
    assert links(corpus.documents[0]) == [("him", *ids)]
    assert not corpus.origins[corpus.documents[0]].dead


def test_nested_names_types_date_and_correspondents(read):
    header = """<correspDesc><correspAction type="sent"><persName ref="#p1"/><placeName ref="#l1"/>
        <date notBefore="1843-07"/></correspAction>
        <correspAction type="received"><persName key="p2"/><date when="1844"/></correspAction>
        </correspDesc>"""
    (document,) = read(
        '<p><rs type="person" ref="#p1">Lady of <placeName ref="#l1"><settlement>Ock<hi>ham</hi>'
        "</settlement></placeName></rs> read <title>Faust</title></p>",
        header,
    ).documents
    assert links(document) == [("Lady of Ockham", "p1"), ("Ockham", "l1"), ("Faust",)]
    assert list(document.span_types.values()) == ["person", "place", "work"]
    assert (document.date, document.correspondents) == ("1843-07", ("p1", "l1", "p2"))


def test_a_dead_pointer_is_named_with_its_line(linkwright, read):
    corpus = read('<p>\n<persName ref="#p9">Michael</persName></p>')
    assert "a.xml, line 4: '#p9' leads to nothing" in linkwright.warnings(corpus)[0]


def test_ids_that_two_registers_share(tmp_path):
    persons = write(tmp_path / "persons.xml", tei(PERSONS))
    places = write(tmp_path / "places.xml", tei(PLACES.replace('id="l', 'id="p')))
    body = '<p><persName ref="#p1">A</persName> <placeName ref="#p1">O</placeName> Florence</p>'
    letter = write(tmp_path / "a.xml", tei(body))
    both = Linkwright(persons, places, data_dir=tmp_path / "data", embeddings="off")
    assert links(both.read(letter).documents[0]) == [("A", "person/p1"), ("O", "place/p1")]
    written = both.edition().link(letter, suggesting(("Florence", "place/p3"))).data.decode()
    assert f'<placeName ref="#p3"{MARKS}>Florence</placeName>' in written
    one = Linkwright(persons, data_dir=tmp_path / "data", embeddings="off")
    assert links(one.read(letter).documents[0]) == [("A", "p1"), ("O",)]


@pytest.mark.parametrize(
    ("done", "start_tag"),
    [
        ("", 'persName ref="#p2"'),
        ('<rs ref="#p1 gnd:119232022">A</rs>', 'rs ref="#p2 gnd:118505459"'),
        ('<rs type="p" subtype="s" ref="p1">A</rs>', 'rs type="p" subtype="s" ref="p2"'),
        ('<rs ref="p1">A</rs><rs subtype="implied" ref="p2">he</rs>', 'rs ref="p2"'),
        ('<persName ref="n1">A</persName>', 'persName ref="n2"'),
        ('<persName key="p1">A</persName>', 'persName key="p2"'),
        ('<placeName ref="x:l1">O</placeName>', 'persName ref="x:p2"'),
        ('<rs type="place" ref="l1">O</rs>', 'rs type="person" ref="p2"'),
        (
            '<name type="pers" ref="../persons.xml#p1">A</name>',
            'name type="pers" ref="../persons.xml#p2"',
        ),
        ('<placeName ref="places.xml#l1">O</placeName>', 'persName ref="persons.xml#p2"'),
        ('<persName ref="gnd:119232022">A</persName>', 'persName ref="gnd:118505459"'),
        (
            '<persName ref="https://d-nb.info/gnd/119232022">A</persName>',
            'persName ref="https://d-nb.info/gnd/118505459"',
        ),
        (
            '<persName ref="http://wikidata.org/wiki/Q268702">M</persName>',
            'persName ref="https://www.wikidata.org/wiki/Q46633"',
        ),
    ],
)
def test_links_follow_the_editions_convention(linked, done, start_tag):
    end_tag = start_tag.split()[0]
    assert linked("Babbage", ("Babbage", "p2"), done=done)[0] == f"<{start_tag}>Babbage</{end_tag}>"


@pytest.mark.parametrize(
    "expected",
    [
        "Mr <hi>[C. Babbage]</hi>",
        "[<hi>C.</hi>\r\n Bab-<lb/>ba<note>n</note>ge].",
        "[C. <choice><abbr>B.</abbr><expan>Babbage</expan></choice>]",
        "[<choice><abbr>B.</abbr><expan>C. Babbage</expan></choice>]",
        "[<w>C.</w> <w>Babbage</w>]",
        "&#160;[&#67;. Babbag&#101;]&amp;",
    ],
)
def test_the_tag_goes_where_the_file_stays_valid(linked, expected):
    written, _ = linked(re.sub(r"[][]", "", expected), ("C. Babbage", "p2"))
    assert written == expected.replace("[", '<persName ref="#p2">').replace("]", "</persName>")


@pytest.mark.parametrize(
    ("paragraph", "reason"),
    [
        ("<hi>Mr C.</hi> Babbage", "cross markup"),
        ("<![CDATA[C. Babbage]]>", "CDATA"),
        ("<w>C. Babbage's</w>", "<w> may not hold <persName>"),
    ],
)
def test_a_link_that_does_not_fit_is_reported(linked, paragraph, reason):
    written, (note,) = linked(paragraph, ("C. Babbage", "p2"))
    assert written == paragraph and "a.xml, line 3: 'C. Babbage'" in note and reason in note


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<placeName n='>'\n>", "<placeName n='>' ref=\"#l3\"\n>"),
        ("<placeName ref=''>", "<placeName ref='#l3'>"),
        ("<placeName cert='low'>", '<placeName cert=\'low\' ref="#l3" resp="#linkwright">'),
        ("<placeName ref='#gone'>", "<placeName ref='#gone'>"),
    ],
)
def test_a_tagged_name_gets_a_link_of_its_type_unless_it_has_one(linked, before, after):
    written, _ = linked(f"{before}Florence</placeName>", ("Florence", "p4", "l3"))
    assert written == f"{after}Florence</placeName>"


BITS = [
    "Ada",
    "é😀",
    " ",
    "\r\n",
    "-<lb/>",
    "<pb/>",
    "&amp;",
    "&own;",
    "&tag;",
    "<!--c-->",
    "<![CDATA[x]]>",
]
WRAPPERS = [
    "<hi>{}</hi>",
    "<del>{}</del>",
    "<rs>{}</rs>",
    "<l>{}</l>",
    "<choice><sic>s</sic><corr>{}</corr></choice>",
]
MARKUP = st.recursive(
    st.sampled_from(BITS),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=5).map("".join)
        | st.builds(str.format, st.sampled_from(WRAPPERS), inner)
    ),
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(MARKUP, st.sampled_from(["utf-8", "utf-16", "iso-8859-1"]), st.data())
def test_only_the_links_are_added(linkwright, tmp_path_factory, markup, encoding, data):
    prolog = f'<?xml version="1.0" encoding="{encoding}"?>\r\n'
    prolog += '<!DOCTYPE TEI [<!ENTITY own "a &#38;amp; b"><!ENTITY tag "u<hi>v</hi>w">]>'
    source = (prolog + tei(f"<p>ab {markup} cd</p>")).encode(encoding, "xmlcharrefreplace")
    path = tmp_path_factory.getbasetemp() / "any.xml"
    path.write_bytes(source)
    edition = Edition(linkwright.knowledge_base())
    before, _ = edition.read(path, "")
    letters = [n for n, letter in enumerate(before.text) if not letter.isspace()]
    a, b, c, d = sorted(data.draw(st.lists(st.sampled_from(letters), min_size=4, max_size=4)))
    spans = {(a, d + 1), (b, c + 1)}
    mentions = [Mention(*span, 1, (Candidate("p2", "", "", 0.9, ""),)) for span in spans]

    written, added, left_out = edition.link(path, lambda _: mentions)

    assert len(added) + len(left_out) == len(spans)
    path.write_bytes(written)
    after, _ = edition.read(path, "")
    assert after.text == before.text
    assert {a[:2] for a in after.annotations if a.labels} == {m[:2] for m in added}
    ours = rf'<persName ref="#p2"{MARKS}>|</persName>| ref="#p2"{MARKS}'
    assert re.sub(ours, "", written.decode(encoding)) == source.decode(encoding)


def test_an_edition_is_linked_by_one_command(run, tmp_path):
    write_registers(tmp_path / "indices")
    write("done/1.xml", tei('<p>Dear <rs type="person" key="p3">Mary Somerville</rs>.</p>'))
    letter = write("letters/1843/a.xml", tei("<p>I saw Charles Bab-<lb/>bage.</p>"))
    write("letters/nothing.xml", tei("<p>Rain.</p>"))
    write("letters/contents.xml", "<collection/>")
    line = "link letters --kb indices --train done -o out --min-score 0.3"
    assert "contents.xml is not TEI" in run(line, kb=False).stderr
    (name,) = etree.parse("out/1843/a.xml").iter("{*}rs")
    assert (name.get("key"), name.get("resp"), name.text) == ("p2", "#linkwright", "Charles Bab-")
    assert Path("out/nothing.xml").read_bytes() == Path("letters/nothing.xml").read_bytes()
    assert "add --force" in run(line, 1, kb=False).stderr
    write("letters/broken.xml", tei("<p>"))
    assert "broken.xml, line 3" in run(f"{line} --force", 1, kb=False).stderr
    assert "one of the inputs" in run("link letters --kb indices -o letters", 1, kb=False).stderr
    (mention,) = json.loads(run(f"link {letter} --kb indices", kb=False).stdout)["mentions"]
    assert mention["text"] == "Charles Babbage"


def test_other_xml_is_refused(linkwright, tmp_path):
    with pytest.raises(LinkwrightError, match=r"a\.xml, line 2: it is not TEI.*<html>"):
        linkwright.read(write(tmp_path / "a.xml", "\n<html/>"))
