import gzip
import sys
from zipfile import ZipFile

import pytest
from pyoxigraph import RdfFormat, parse

from benchmarks.alignment_graphs import read_training_data
from benchmarks.alignment_sets import read_set
from benchmarks.corpora.__main__ import CONVERTERS, main
from benchmarks.linking_corpora import LinkingCorpus

EHRI = "ehri-online-editions/teipublisher/ehri-online-editions/data"
BAHR = "Hermann-Bahr_Arthur-Schnitzler/app/data"
UBERON = "CRAFT/concept-annotation/UBERON/UBERON"


@pytest.fixture
def convert(tmp_path):
    def convert(name, files):
        for file, content in files.items():
            path = tmp_path / file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        CONVERTERS[name](tmp_path, tmp_path / "output")
        return tmp_path / "output"

    return convert


def tei(content, name="file"):
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:id="{name}">{content}</TEI>'


def short(iri):
    return iri.replace("#", "/").rpartition("/")[2]


def documents(folder):
    return LinkingCorpus.read(folder, metadata=True).documents


def mentions(document):
    return [
        (document.text[begin:end], document.span_types[begin, end], *map(short, iris))
        for begin, end, iris in document.annotations
    ]


def statements(path):
    triples = parse(gzip.decompress(path.read_bytes()), RdfFormat.TURTLE)
    return {tuple(short(term.value) for term in each.triple) for each in triples}


def rows(folder, name):
    lines = gzip.decompress((folder / f"{name}.tsv.gz").read_bytes()).decode().splitlines()
    return [line.split("\t") for line in lines]


def test_bahr_schnitzler(convert):
    person = """<person xml:id="p1"><persName><forename>Ida</forename><surname>Roth</surname>
        </persName><birth><date when="1860-01-02"/></birth><occupation code="Malerin"/></person>"""
    letter = """<sender><persName ref="#p1"/></sender><dateSender><date when="1900"/></dateSender>
        <body><p>Die <rs type="person" subtype="implied" ref="#p1"> Tante </rs><note>Ida</note>
        kommt. Über <del>Linz</del><rs type="place" ref="#a #b">beide</rs></p><p>Gruß</p></body>"""
    files = {f"{BAHR}/indices/list{name}.xml": tei("") for name in ("place", "org", "work")}
    files |= {f"{BAHR}/indices/listperson.xml": tei(person), f"{BAHR}/letters/1.xml": tei(letter)}
    output = convert("bahr-schnitzler", files | {f"{BAHR}/letters/2.xml": tei("<body/>")})
    (document,) = documents(output)
    sentences = [document.text[begin:end] for begin, end in document.sentences]
    assert sentences == ["Die Tante kommt.", "Über beide", "Gruß"]
    assert mentions(document) == [("Tante", "person", "p1"), ("beide", "place")]
    assert (document.date, *map(short, document.correspondents)) == ("1900", "p1")
    stated = statements(output / "kb.ttl.gz")
    assert {("p1", "prefLabel", "Ida Roth"), ("p1", "comment", "Malerin, 1860–")} <= stated


def test_ehri_merges_entries_with_one_address(convert):
    place = (
        '<place xml:id="{0}"><placeName>{0}</placeName><link type="normal" target="{1}"/></place>'
    )
    places = place.format("Vienna", "https://www.geonames.org/7/vienna.html")
    places += place.format("Wien", "http://geonames.org/7")
    report = """<body><div><div xml:lang="de">Wien</div><div xml:lang="cs">Do <placeName
        ref="#Wien">Ví<lb break="no"/>dně</placeName></div></div></body>"""
    registers = {"persons": "", "places": places, "organizations": ""}
    files = {f"{EHRI}/indexes/EHRI_index_{name}.xml": tei(xml) for name, xml in registers.items()}
    output = convert("ehri-czech", files | {f"{EHRI}/bordered_escape/EHRI-1.xml": tei(report)})
    assert list(map(mentions, documents(output))) == [[("Vídně", "place", "Vienna")]]
    assert ("Vienna", "altLabel", "Wien") in statements(output / "kb.ttl.gz")


def test_jean_paul_is_sampled_and_split_by_date(convert):
    letter = """<correspAction type="sent"><date notBefore="{}"/></correspAction>
        <body><bibl sameAs="#w">Titan</bibl> und <bibl>Anderes</bibl></body>"""
    files = {
        f"briefe/umfeldbriefe/a/{n}.xml": tei(letter.format(1839 - n), f"l{n}") for n in range(140)
    }
    files |= {f"register/{name}/a.xml": tei("") for name in ("personen", "orte", "werke")}
    files["register/werke-jp/a.xml"] = tei('<bibl xml:id="w"><title>Titan</title></bibl>')
    output = convert("jean-paul", {f"jean_paul_briefe/{name}": xml for name, xml in files.items()})
    corpus = LinkingCorpus.read(output, metadata=True)
    assert [int(document.date) for document in corpus.documents] == list(range(1700, 1840, 14))
    assert corpus.splits == ["train"] * 6 + ["dev"] + ["test"] * 3
    assert mentions(corpus.documents[0]) == [("Titan", "work", "w")]


def test_craft_keeps_continuous_mentions_in_the_opening(convert, tmp_path):
    (tmp_path / UBERON).mkdir(parents=True)
    with ZipFile(tmp_path / UBERON / "UBERON.obo.zip", "w") as archive:
        archive.writestr(
            "UBERON.obo",
            '\n[Term]\nid: UBERON:1\nname: eye\nsynonym: "\\"orb\\"" EXACT []\n'
            "\n[Term]\nid: UBERON:2\nname: unused\n"
            "\n[Term]\nid: UBERON:3\nname: old\nis_obsolete: true\n",
        )
    opening = "eye " * 1200 + "ends"
    spans = "".join(
        '<annotation><mention id="m"/>'
        + "".join(f'<span start="{begin}" end="{begin + 3}"/>' for begin in begins)
        + "</annotation>"
        for begins in ([0], [4, 12], [len(opening) + 1])
    )
    files = {f"CRAFT/articles/ids/craft-ids-{split}.txt": "" for split in ("train", "dev")} | {
        "CRAFT/articles/ids/craft-ids-test.txt": "1\n",
        "CRAFT/articles/txt/1.txt": f"{opening}\neye\n",
        f"{UBERON}/unused_classes_for_UBERON_annotations.txt": "UBERON:2\n",
        f"{UBERON}/knowtator/1.txt.knowtator.xml": f"""<annotations>{spans}<classMention id="m">
            <mentionClass id="UBERON:1"/></classMention></annotations>""",
    }
    output = convert("craft-uberon", files)
    (document,) = documents(output)
    assert (document.text, mentions(document)) == (opening, [("eye", "anatomy", "UBERON_1")])
    assert statements(output / "kb.ttl.gz") == {
        ("UBERON_1", "type", "Class"),
        ("UBERON_1", "prefLabel", "eye"),
        ("UBERON_1", "hasExactSynonym", '"orb"'),
    }


def test_persons_match_by_an_id_that_is_left_out(convert):
    person = '<person xml:id="{}"><idno>{}</idno><persName>Roth</persName></person>'
    left = person.format("a", "x/gnd/12X") + person.format("unknown", "")
    files = {
        "jean_paul_briefe/register/personen/a.xml": tei(left),
        "edition-humboldt-digital/data/index/person/b.xml": tei(person.format("b", "y/gnd/12X")),
    }
    output = convert("gnd-persons", files)
    assert [list(map(short, link)) for link in read_set(output)[0].links] == [["a", "b"]]
    assert statements(output / "left.ttl.gz") == {
        ("a", "type", "Person"),
        ("a", "prefLabel", "Roth"),
    }


def test_restaurants_keep_equivalences_and_a_scope(convert):
    rdf = '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">{}</r:RDF>'
    node = '<r:Description r:about="urn:{}"><r:value>Deli</r:value></r:Description>'
    cell = """<Cell><entity1 r:resource="urn:a-Restaurant1"/><entity2 r:resource="urn:{}"/>
        <relation>{}</relation></Cell>"""
    files = {
        "restaurant1": node.format("a-Restaurant1"),
        "restaurant2": node.format("b-Restaurant1") + node.format("b-City1"),
        "restaurant1_restaurant2_goldstandard": cell.format("b-Restaurant1", "=")
        + cell.format("b-City1", "&lt;"),
    }
    folder = "OAEI_IM/src/main/resources/dataSet/PR/restaurants"
    files = {f"{folder}/{name}.rdf": rdf.format(xml) for name, xml in files.items()}
    (case,) = read_set(convert("restaurants", files))
    assert case.links == [("urn:a-Restaurant1", "urn:b-Restaurant1")]
    assert case.scope == {"left": ["urn:a-Restaurant1"], "right": ["urn:b-Restaurant1"]}


def test_tables_are_recoded(convert):
    folder = "LIMES/limes-core/src/main/resources/datasets/Abt-Buy"
    files = {
        f"{folder}/Abt.csv": "id,name\n1,Café\n".encode("latin-1"),
        f"{folder}/Buy.csv": "id,name\n2,Café\n".encode("utf-8-sig"),
        f"{folder}/abt_buy_perfectMapping.csv": 'idAbt,idBuy\r\n"1",2\r\n',
    }
    output = convert("abt-buy", files)
    assert (output / "gold.tsv").read_text() == "1\t2\n"
    assert gzip.decompress((output / "left.csv.gz").read_bytes()).decode() == "id,name\n1,Café\n"


@pytest.mark.parametrize(
    ("name", "folder", "counts"),
    [("dbp15k-fr-en", "DBP_FR_EN", [24, 6, 70]), ("srprs-en-de-x", "SRPRS_DE_EN", [17, 4, 49])],
)
def test_graphs_are_renamed_and_their_links_split(convert, name, folder, counts):
    files = {"sup_ent_ids": "", "ref_ent_ids": "".join(f"{n}\t{n}\n" for n in range(100))}
    for side in 1, 2:
        files[f"triples_{side}"] = "".join(f"{n}\t0\t100\n" for n in range(100))
        files[f"ent_ids_{side}"] = "".join(f"{n}\turn:/resource/No_{n}\n" for n in range(100))
    output = convert(name, {f"LightEA/EA_datasets/{folder}/{k}": v for k, v in files.items()})
    splits = [rows(output, split) for split in ("train", "valid", "test")]
    assert list(map(len, splits)) == counts
    assert len(read_training_data(output)[1]) == counts[0]
    left, right = dict(rows(output, "left_names")), dict(rows(output, "right_names"))
    assert all(left[a] == right[b] for split in splits for a, b in split)
    assert any(a[1:] != b[1:] for a, b in splits[0])


@pytest.mark.parametrize("name", CONVERTERS)
def test_missing_sources_are_named(name, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["corpora", name, str(tmp_path), str(tmp_path / "output")])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert str(tmp_path) in capsys.readouterr().err
    assert not (tmp_path / "output").exists()
