from pathlib import Path

import pytest

from recommender.api import LinkwrightError
from tests.evaluation.letters import ADA, BABBAGE, write_letters
from tests.inception.exports import ENTITY, pack, xmi, zipped

NIF = """@prefix nif: <http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#> .
@prefix its: <http://www.w3.org/2005/11/its/rdf#> .
<urn:doc#char=0,> a nif:Context ; nif:isString "{text}" .
"""


def phrase(begin, end, said):
    place = f"nif:beginIndex {begin} ; nif:endIndex {end}"
    return f"<urn:doc#{begin},{end}> nif:referenceContext <urn:doc#char=0,> ; {place} ; {said} .\n"


def said(document):
    return [(document.text[a.begin : a.end], *a.labels) for a in document.annotations]


@pytest.fixture
def read_nif(linkwright, tmp_path):
    def read(text, *phrases, encoding="utf-8"):
        path = tmp_path / "corpus.TTL"
        path.write_text(NIF.format(text=text) + "".join(phrases), encoding)
        (document,) = linkwright.read(path).documents
        return said(document)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_nif_as_its_writers_differ(read_nif, encoding):
    assert read_nif(
        "Ada met Babbage and Bob in Paris",
        phrase(0, 4, f'nif:anchorOf "Ada " ; its:taIdentRef <{ADA}>'),
        phrase(4, 7, "a nif:Word"),
        phrase(0, 32, "a nif:Sentence"),
        phrase(8, 15, f"nif:annotationUnit [ its:taIdentRef <{BABBAGE}> ]"),
        phrase(20, 23, "its:taIdentRef <http://aksw.org/notInWiki/Bob>"),
        phrase(27, 32, "a nif:Word, nif:EntityOccurrence"),
        encoding=encoding,
    ) == [("Ada", ADA), ("Babbage", BABBAGE), ("Bob",), ("Paris",)]


@pytest.mark.parametrize("begin", [3, 5], ids=["code points", "UTF-16 units"])
def test_nif_offsets_in_either_unit(read_nif, begin):
    ada = phrase(begin, begin + 3, f'nif:anchorOf "Ada" ; its:taIdentRef <{ADA}>')
    assert read_nif("😀😀 Ada wrote", ada) == [("Ada", ADA)]


@pytest.mark.parametrize("begin", [6, 8], ids=["added on saving", "counted"])
def test_nif_with_carriage_returns(read_nif, begin):
    ada = phrase(begin, begin + 3, f'nif:anchorOf "Ada" ; its:taIdentRef <{ADA}>')
    assert read_nif(r"Dear\r\n\r\nAda wrote", ada) == [("Ada", ADA)]


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        (phrase(1, 4, f'nif:anchorOf "Ada" ; its:taIdentRef <{ADA}>'), "not its nif:anchorOf"),
        (phrase(0, 10**12, f"its:taIdentRef <{ADA}>"), "outside its text"),
        (phrase(0, '"three"', "a nif:Phrase").replace(',"three">', ">"), "needs a nif:beginIndex"),
        ("<urn:x> a nif:Phrase ; nif:referenceContext <urn:other> .", "in none of the files"),
    ],
)
def test_a_faulty_nif_annotation_is_named_and_skipped(linkwright, tmp_path, statement, complaint):
    path = tmp_path / "corpus.ttl"
    sound = phrase(8, 15, f'nif:anchorOf "Babbage" ; its:taIdentRef <{BABBAGE}>')
    path.write_text(NIF.format(text="Ada met Babbage") + statement + sound)
    corpus = linkwright.read(path)
    assert list(map(said, corpus.documents)) == [[("Babbage", BABBAGE)]]
    (note,) = linkwright.warnings(corpus)
    assert complaint in note and statement.split()[0] in note


def test_nif_annotations_may_lie_in_another_file_than_their_text(linkwright, tmp_path):
    (tmp_path / "text.ttl").write_text(NIF.format(text="Ada wrote"))
    prefixes = NIF.partition("<urn:doc")[0]
    (tmp_path / "links.ttl").write_text(prefixes + phrase(0, 3, f"its:taIdentRef <{ADA}>"))
    assert list(map(said, linkwright.read(tmp_path).documents)) == [[("Ada", ADA)]]


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("<urn:x> a", "not Turtle"),
        ("", "has a value for itsrdf:taIdentRef"),
    ],
)
def test_bad_nif_is_refused_with_its_cause(read_nif, statement, complaint):
    with pytest.raises(LinkwrightError, match=complaint):
        read_nif("Ada wrote", statement)


def test_a_folder_is_read_at_any_depth_beside_a_knowledge_base(linkwright, tmp_path):
    folder = write_letters(tmp_path / "1843" / "june")
    (folder / "._0.xmi").write_bytes(b"\0\5")
    documents = linkwright.read(tmp_path, folder / "0.xmi").documents
    assert [d.name for d in documents] == [f"1843/june/{n}.xmi" for n in range(6)]


def test_a_document_exported_as_a_zip(linkwright, tmp_path):
    (tmp_path / "letter.zip").write_bytes(zipped({"ann.xmi": xmi(f"[Ada|{ADA}]")}).read())
    corpus = linkwright.read(tmp_path / "letter.zip")
    assert (list(map(said, corpus.documents)), corpus.layer) == ([[("Ada", ADA)]], ENTITY)


@pytest.fixture
def export(tmp_path):
    files = {
        "annotation/curated/ann.xmi": xmi(f"[Ada|{BABBAGE}] one"),
        "curation/curated/CURATION_USER.xmi": xmi(f"[Ada|{ADA}] one"),
        "annotation/pooled/ann.xmi": xmi(f"[Ada|{ADA}] two"),
        "annotation/pooled/bob.xmi": xmi("Ada [two]"),
        "annotation/finished/ann.xmi": xmi(f"[Ada|{BABBAGE}] three"),
        "annotation/finished/bob.xmi": xmi(f"[Ada|{ADA}] three"),
    }
    path = tmp_path / "project.zip"
    packed = pack(
        files,
        source_documents=[{"name": "curated", "state": "CURATION_FINISHED"}],
        annotation_documents=[{"name": "finished", "user": "bob", "state": "FINISHED"}],
    )
    path.write_bytes(packed.read())
    return path


def test_an_export_gives_the_best_version_of_each_document(linkwright, export):
    corpus = linkwright.read(export)
    assert {d.name: said(d) for d in corpus.documents} == {
        "curated": [("Ada", ADA)],
        "finished": [("Ada", ADA)],
        "pooled": [("Ada", ADA), ("two",)],
    }
    assert [d.name for d in corpus.unfinished] == ["pooled"]


def test_one_annotator_of_an_export(linkwright, export):
    assert [d.name for d in linkwright.read(export, user="bob").documents] == ["finished", "pooled"]
    with pytest.raises(LinkwrightError, match="It has: CURATION_USER, ann, bob"):
        linkwright.read(export, user="cy")


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("notes.txt", "is not a project export"), ("a.zip", "as a zip"), ("a.xmi", "well-formed")],
)
def test_other_files_are_refused(linkwright, tmp_path, name, complaint):
    Path(tmp_path, name).write_text("Ada")
    with pytest.raises(LinkwrightError, match=complaint):
        linkwright.read(tmp_path / name)
