import csv
import json
from pathlib import Path

import cassis
import pytest

from recommender.api import Annotation, Document, LinkwrightError
from recommender.inception.schema import TOKEN
from recommender.inception.xmi import find_schema, read_xmi
from tests.evaluation.letters import ADA, BABBAGE, SOURCES, letters, write_letters
from tests.inception.exports import ENTITY, pack, xmi
from tests.requests import Annotator

TEXT = "😀 Dear all,\r\nthe Enchantress wrote to Charles Babbage."


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "texts" / "june").mkdir(parents=True)
    (tmp_path / "texts" / "june" / "a.TXT").write_bytes(TEXT.encode("utf-8-sig"))
    (tmp_path / "texts" / "empty.txt").touch()
    write_letters(tmp_path / "letters")


def first_links(line):
    return {m["text"]: m["candidates"][0]["id"] for m in line["mentions"] if m["candidates"]}


def links_in(path):
    document = read_xmi(Path(path), find_schema([Path(path)]))
    return {document.text[a.begin : a.end]: a.labels for a in document.annotations}


def test_json_lines_have_offsets_into_the_file(run, texts):
    empty, letter = map(json.loads, run("link texts --train letters").stdout.splitlines())
    assert empty == {"document": "empty.txt", "mentions": []}
    assert letter["document"] == "june/a.TXT"
    assert first_links(letter) == {"Enchantress": ADA, "Charles Babbage": BABBAGE}
    assert all(TEXT[m["begin"] : m["end"]] == m["text"] for m in letter["mentions"])


def test_standard_input_without_training(run):
    assert first_links(json.loads(run("link -", stdin=TEXT).stdout))["Charles Babbage"] == BABBAGE


def test_csv_opens_in_a_spreadsheet_and_runs_no_formula(run, tmp_path):
    Path("=1+1.txt").write_text("Charles Babbage saw London.")
    run("link =1+1.txt -o links.csv --candidates 1")
    assert Path("links.csv").read_bytes().startswith(b"\xef\xbb\xbfdocument,")
    rows = list(csv.DictReader(Path("links.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0]["document"], rows[0]["id"], rows[0]["end"]) == ("'=1+1.txt", BABBAGE, "15")
    assert {row["rank"] for row in rows} <= {"1", ""}


def test_xmi_is_on_the_layer_of_the_export_and_on_tokens(run, texts):
    files = {f"annotation/{n}/ann.xmi": xmi(source) for n, source in enumerate(SOURCES)}
    Path("project.zip").write_bytes(pack(files).read())
    run("link texts --train project.zip -o out")
    types = cassis.load_typesystem(Path("out/june/TypeSystem.xml"))
    cas = cassis.load_cas_from_xmi(Path("out/june/a.xmi"), types)
    assert cas.sofa_string == TEXT
    assert {e.get_covered_text(): e.concept for e in cas.select(ENTITY)} == {
        "Enchantress": ADA,
        "Charles Babbage": BABBAGE,
    }
    assert [len(cas.select_covered(TOKEN, e)) for e in cas.select(ENTITY)] == [1, 2]
    assert Path("out/empty.xmi").exists()


def test_xmi_input_keeps_its_links_and_gets_the_missing_ones(run, tmp_path):
    write_letters(tmp_path / "begun", [f"[Mary Somerville|{ADA}] met [Charles Babbage]."])
    run("link begun -o out --min-score 0.5")
    assert links_in("out/0.xmi") == {"Mary Somerville": (ADA,), "Charles Babbage": (BABBAGE,)}


def test_xmi_holds_no_guess_between_namesakes(run, tmp_path):
    write_letters(tmp_path / "begun", ["We saw [London]."])
    assert "--min-score" in run("link begun -o out").stderr
    assert links_in("out/0.xmi") == {"London": ()}


def test_the_model_that_the_service_stored(run, texts, make_client):
    client = make_client()
    client.post("/linker/train", data=Annotator("ann", project=7).train_body(letters()))
    line = json.loads(run("link texts/june --project 7 --user ann").stdout)
    assert first_links(line)["Enchantress"] == ADA
    assert "has learnt nothing" in run("link texts --project 7 --user bob", 1).stderr


def test_tags_need_no_knowledge_base(run, texts, tmp_path):
    write_letters(tmp_path / "tagged", ["The [Enchantress|PER] came."])
    assert first_links(json.loads(run("link texts/june --train tagged", kb=False).stdout)) == {
        "Enchantress": "PER"
    }
    assert "--kb" in run("link texts", 2, kb=False).stderr


def test_a_bad_file_is_named_and_the_rest_is_done(run, texts):
    Path("texts/latin.txt").write_bytes("Émilie".encode("latin-1"))
    assert "latin.txt is not text in UTF-8" in run("link texts -o links.jsonl", 1).stderr
    assert len(Path("links.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_other_forms_of_unicode_are_not_taken_for_utf_8(run, encoding):
    Path("a.txt").write_text("Ada Lovelace met Charles Babbage.", encoding)
    assert "a.txt is not text in UTF-8" in run("link a.txt", 1).stderr


@pytest.mark.parametrize(
    "line",
    [
        "link texts -o {}.csv",
        "link texts -o {}.jsonl",
        "evaluate letters -m string --folds 2 --json {}.json",
        "simulate letters -r most-frequent --plot {}.png",
        "simulate letters -r most-frequent --plot {}.pdf",
        "simulate letters -r most-frequent --plot curves.svg --json {}.json",
    ],
)
def test_only_earlier_output_is_replaced_and_only_by_force(run, texts, line):
    theirs = Path(line.format("theirs").split()[-1])
    theirs.write_text("id,label\n")
    assert "no earlier output" in run(line.format("theirs") + " --force", 1).stderr
    assert theirs.read_text() == "id,label\n"
    run(line.format("ours"))
    assert "add --force" in run(line.format("ours"), 1).stderr
    run(line.format("ours") + " --force")


def test_neither_a_knowledge_base_nor_training_data_is_replaced(run, texts, tmp_path):
    Path("kb.csv").write_text("id,label\np1,Charles Babbage\n")
    assert "one of the inputs" in run("link texts --kb kb.csv -o kb.csv --force", 1).stderr
    Path("0.txt").write_text("Charles Babbage")
    assert "one of the inputs" in run("link 0.txt --train letters -o letters --force", 1).stderr
    assert "no earlier output" in run("link 0.txt -o letters --force", 1).stderr


def test_a_broken_knowledge_base_is_not_answered_from_its_last_index(run, texts):
    Path("kb.csv").write_text("id,label\np1,Charles Babbage\n")
    assert "base_iri" in run("link texts --kb kb.csv -o out --min-score 0", kb=False).stderr
    Path("kb.csv").write_bytes(b"\xff\xfe\xff")
    assert "kb.csv" in run("link texts --kb kb.csv", 1, kb=False).stderr


def test_nothing_is_overwritten_unasked_and_inputs_never(run, texts):
    before = Path("letters/0.xmi").read_bytes()
    assert "one of the inputs" in run("link letters -o letters --force", 1).stderr
    assert Path("letters/0.xmi").read_bytes() == before
    run("link texts -o texts/out")
    assert "--force" in run("link texts -o texts/out", 1).stderr
    assert "Documents 2," in run("link texts -o texts/out --force").stderr


def test_a_failed_run_keeps_the_earlier_output(run):
    Path("links.csv").write_text(earlier := run("link - --format csv", stdin=TEXT).stdout)
    Path("scan.pdf").write_text("%PDF")
    assert "not plain text, XMI or TEI" in run("link scan.pdf -o links.csv --force", 1).stderr
    assert Path("links.csv").read_text() == earlier


def test_files_of_the_same_name_stay_apart(run, texts, tmp_path):
    write_letters(tmp_path / "more")
    run("link letters/0.xmi more/0.xmi -o out")
    assert Path("out/letters/0.xmi").exists() and Path("out/more/0.xmi").exists()
    Path("more/0.txt").touch()
    assert "would both become" in run("link more -o other", 1).stderr


def test_the_api_learns_and_ranks_drawn_spans(linkwright):
    linkwright.train(letters())
    (mention,) = linkwright.link(Document("Enchantress", (Annotation(0, 11),)), candidates=1)
    assert [candidate.id for candidate in mention.candidates] == [ADA]
    linkwright.train([])
    assert not linkwright.link("the Enchantress", min_score=0.8)


@pytest.mark.parametrize("annotation", [Annotation(0, 9, (ADA,)), Annotation(0, 3, ADA)])
def test_the_api_refuses_malformed_annotations(linkwright, annotation):
    with pytest.raises(LinkwrightError, match="inside its text and have a tuple"):
        linkwright.train([Document("Ada", (annotation,))])


def test_a_final_slash_names_a_folder(run, texts):
    run("link texts -o v1.0/")
    assert Path("v1.0/june/a.xmi").is_file()
    for line in (
        "link texts --format csv -o",
        "audit letters -o",
        "missing texts -o",
        "evaluate letters --json",
        "simulate letters --plot",
        "backup",
    ):
        assert "new/ is a folder" in run(f"{line} new/", status=2).stderr
    assert not Path("new").exists()
