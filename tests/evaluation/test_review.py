import csv
from pathlib import Path

import pytest
from lxml import html

from recommender.api import Linkwright
from tests.evaluation.edition import tei, write, write_registers
from tests.evaluation.letters import ADA, BABBAGE, SOURCES, write_letters
from tests.requests import marked

LETTER = """<p>On day {day} <persName ref="#p1">Ada Lovelace</persName> wrote.
She had met <persName ref="#p2">Charles Babbage</persName>
at <placeName ref="#l1">Ockham Park</placeName>.</p>"""


@pytest.fixture
def edition(tmp_path):
    write_registers(tmp_path / "indices")
    for day in range(12):
        write(tmp_path / "letters" / f"{day}.xml", tei(LETTER.format(day=day)))


def change(number, old, new):
    path = Path(f"letters/{number}.xml")
    path.write_text(path.read_text().replace(old, new))


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_an_audit_finds_each_kind_of_error(run, edition):
    change(3, "#p2", "#p3")
    change(4, "#l1", "#l9")
    change(5, '<persName ref="#p2">Charles Babbage</persName>', "Charles Babbage")
    change(6, ' ref="#p1"', "")
    run("audit letters --kb indices -o audit.csv", kb=False)
    found = rows("audit.csv")
    shown = ("kind", "document", "line", "text", "link", "proposed")
    assert sorted(tuple(row[column] for column in shown) for row in found) == [
        ("dead link", "4.xml", "5", "Ockham Park", "#l9", "l1"),
        ("missed mention", "5.xml", "4", "Charles Babbage", "", "p2"),
        ("missed mention", "6.xml", "3", "Ada Lovelace", "", "p1"),
        ("wrong link", "3.xml", "4", "Charles Babbage", "p3", "p2"),
    ]
    wrong = next(row for row in found if row["kind"] == "wrong link")
    assert "10 to Charles Babbage" in wrong["why"] and wrong["before"].endswith("She had met ")
    assert [row["score"] for row in found] == sorted((row["score"] for row in found), reverse=True)
    assert "add --force" in run("audit letters --kb indices -o audit.csv", 1, kb=False).stderr


def test_an_audit_of_xmi_in_one_long_document(run, tmp_path):
    source = " ".join(
        [*SOURCES, SOURCES[0].replace(BABBAGE, ADA), "[Faraday|http://example.org/x]"]
    )
    write_letters(tmp_path / "letters", [source])
    run("audit letters -o audit.csv")
    text = marked(source).text
    first = {row["kind"]: row for row in reversed(rows("audit.csv"))}
    assert int(first["wrong link"]["begin"]) == text.rindex("Charles Babbage")
    assert text[int(first["dead link"]["begin"]) : int(first["dead link"]["end"])] == "Faraday"


@pytest.mark.parametrize("command", ["audit", "missing"])
def test_texts_stay_text_in_pages_and_spreadsheets(run, edition, command):
    change(0, "</p>", '&lt;script>x&lt;/script> <persName ref="#&lt;b>">=Faraday</persName></p>')
    run(f"{command} letters --kb indices -o page.html", kb=False)
    page = html.parse("page.html")
    assert page.xpath("//mark/text()")[-1] == "=Faraday" and not page.xpath("//script|//b|//@src")
    run(f"{command} letters --kb indices -o page.html --force", kb=False)
    assert ",'=Faraday," in run(f"{command} letters --kb indices", kb=False).stdout


def test_missing_names_are_grouped_and_become_a_knowledge_base(run, edition):
    for number, name in enumerate(["Michael Faraday", "Faraday", "Faradays", "Mary Somerville"]):
        change(number, "</p>", f" Then <persName>{name}</persName> came.</p>")
    change(4, "</p>", ' <placeName ref="#l9">Torquay</placeName> is warm.</p>')
    line = "missing letters --kb indices -o missing.csv"
    run(line, kb=False)
    faraday, torquay = rows("missing.csv")
    assert (faraday["label"], faraday["aliases"]) == ("Michael Faraday", "Faraday|Faradays")
    assert (faraday["times"], faraday["seen_at"]) == ("3", "0.xml:5; 1.xml:5; 2.xml:5")
    assert (torquay["label"], torquay["type"], torquay["dead_pointer"]) == (
        "Torquay",
        "place",
        "#l9",
    )

    path = Path("missing.csv")
    path.write_bytes(path.read_bytes().replace(b"\n,M", b"\np9,M").replace(b"\n,T", b"\nl9,T"))
    assert "no earlier output" in run(f"{line} --force", 1, kb=False).stderr
    added = (
        Linkwright(path, data_dir="data", embeddings="off").knowledge_base().entities(["p9"])["p9"]
    )
    assert (added.aliases, added.parents, added.size) == (("Faraday", "Faradays"), (), 0)
    run("link letters --kb indices --kb missing.csv -o out --min-score 0.3", kb=False)
    assert '<persName ref="#p9"' in Path("out/0.xml").read_text()
    assert "names 0," in run("missing letters --kb indices --kb missing.csv", kb=False).stderr


def test_untagged_names_are_found_in_plain_text(linkwright):
    texts = [
        "Yesterday Charles Babbage dined with Mr Wheatstone, and they spoke of the Engine.",
        "I have written to Charles Wheatstone and to Ada Lovelace. Nothing has come back.",
        "It was said by Wheatstone that Mary Somerville would come on Monday.",
    ]
    first, *others = linkwright.missing(map(marked, texts))
    assert (first.label, first.aliases, first.documents) == (
        "Charles Wheatstone",
        ("Wheatstone",),
        3,
    )
    assert not {"Charles Babbage", "Ada Lovelace", "Nothing"} & {name.label for name in others}


def test_evaluate_suggests_the_scope_that_is_annotated(run, tmp_path):
    organs, stages = ["Heart Valve", "Optic Nerve"], ["Larval Stage", "Adult Stage"]
    table = [f"o{n},{name},organ" for n, name in enumerate(organs)]
    table += [f"s{n},{name},stage" for n, name in enumerate(stages)]
    write("kb.csv", "\n".join(["id,label,parent", "organ,Organ,", "stage,Life Phase,", *table]))
    source = "The [Heart Valve|o0] in Larval Stage, the [Optic Nerve|o1] in Adult Stage {}."
    write_letters(tmp_path / "texts", [source.format(n) for n in range(8)])
    line = "evaluate texts --kb kb.csv --cold -m default --feature identifier"
    assert "add: --scope organ\n" in run(line, kb=False).stdout
    assert "--scope" not in run(f"{line} --scope organ", kb=False).stdout
