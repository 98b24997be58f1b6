"""Apache UIMA Java writes the requests and reads the replies, over Java's HTTP client."""

import json
import shutil
import subprocess
from pathlib import Path

import cramjam
import pytest

from recommender.documents import Annotation
from recommender.inception.export import read_export
from recommender.inception.xmi import extend_xmi, find_schema, read_xmi, write_xmi
from tests.inception.exports import ENTITY, feature, layer, pack
from tests.requests import marked
from tests.servers.support import CACHE, require

pytestmark = pytest.mark.servers

ADA, BABBAGE = "http://example.org/ada", "http://example.org/babbage"
AWKWARD = (
    '😀 𠮷田 & 한국 <b> "x"\r\n\tAda Lovelace met Charles Babbage \x85\u2028 '
    "👩\u200d👧 in Marylebone.\r\n"
)


@pytest.fixture(scope="module")
def java():
    require(shutil.which("javac") and (CACHE / "uima" / "pom.xml").exists(), "UIMA Java")
    source = Path(__file__).parent / "uima" / "Client.java"
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{CACHE / 'uima'}/*", source]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as process:

        def do(verb, target, *documents, **options):
            stated = {"user": "Zoë / 李", "feature": "concept", "anchoring": "tokens"} | options
            order = {"verb": verb, "target": str(target), "documents": documents, **stated}
            process.stdin.write(json.dumps(order).encode() + b"\n")
            process.stdin.flush()
            answer = json.loads(process.stdout.readline())
            assert "exception" not in answer
            return answer

        yield do


def text(content, *spans):
    return {"text": content, "spans": spans}


def span(covered, *labels, deleted=False):
    return {"text": covered, "labels": labels, "deleted": deleted}


def pairs(answer):
    return {(found["text"], *found["labels"]) for found in answer["spans"]}


def test_an_annotators_session(java, start_server, people_kb):
    token = "3f9a1c07b2e4d865a1"
    url = start_server("--kb", people_kb, env={"LINKWRIGHT_TOKEN": token}).url
    linker = f"{url}/t/{token}/linker"
    assert java("predict", f"{url}/linker", text(AWKWARD))["status"] == 401

    for name in ("concept", "from", "concepts"):
        cold = java("predict", linker, text(AWKWARD), feature=name)
        assert cold["text"] == AWKWARD
        assert {("Ada Lovelace", ADA), ("Charles Babbage", BABBAGE)} <= pairs(cold)
        assert all(0 < found["score"] <= 1 and found["explanation"] for found in cold["spans"])

        taught = text("😀 Then the Enchantress wrote.", span("Enchantress", ADA))
        variant = text("𠮷 So the Enchantresse replied.")
        assert java("train", linker, taught, feature=name)["status"] == 204
        assert ("Enchantresse", ADA) in pairs(java("predict", linker, variant, feature=name))
        stranger = java("predict", linker, variant, feature=name, user="other")
        assert ("Enchantresse", ADA) not in pairs(stranger)

        deleted = text(taught["text"], span("Enchantress", ADA, deleted=True), span("wrote"))
        assert java("train", linker, deleted, feature=name)["status"] == 204
        assert ("Enchantresse", ADA) not in pairs(java("predict", linker, variant, feature=name))

    drawn = text("Babbage met Ada Lovelace.", span("Babbage"), span("Ada Lovelace", ADA))
    for options in ({}, {"bare": True}, {"feature": "shared"}):
        offered = pairs(java("predict", linker, drawn, **options))
        assert ("Babbage", BABBAGE) in offered
        assert ("Ada Lovelace", ADA) not in offered

    assert java("predict", linker, text(""))["spans"] == []
    refusal = java("predict", linker, text("x"), feature="weight")
    assert refusal["status"] == 400
    assert "weight" in refusal["body"]


@pytest.mark.parametrize("name", ["concept", "from", "concepts", "shared"])
@pytest.mark.parametrize("snappy", [False, True])
def test_a_serialised_cas_reads_as_its_xmi_does(java, tmp_path, name, snappy):
    many = name in ("concepts", "shared")
    labels = (ADA, "한국 😀")[: 1 + many]
    spans = span("Ada Lovelace", *labels), span("𠮷田"), span("Babbage", BABBAGE, deleted=True)
    content = AWKWARD + "Longer than one Java string. " * 3000
    java("save", tmp_path / "a", text(content, *spans), feature=name)
    stored = (tmp_path / "a.ser").read_bytes()
    files = {
        "annotation_ser/a/ann.ser": bytes(cramjam.snappy.compress(stored)) if snappy else stored
    }
    export = read_export(pack(files, layers=[layer(ENTITY, feature(name, many=many))]))

    [document] = export.users["ann"]
    assert document.text == content
    found = [(content[begin:end], links) for begin, end, links in document.annotations]
    assert found == [("𠮷田", ()), ("Ada Lovelace", labels)]
    same = read_xmi(tmp_path / "a.xmi", find_schema([tmp_path / "a.xmi"], ENTITY, name))
    assert document.annotations == same.annotations
    assert document.tokens.tolist() == same.tokens.tolist()
    assert document.sentences.tolist() == same.sentences.tolist()


@pytest.mark.parametrize("name", ["concept", "concepts"])
def test_uima_loads_the_files_that_we_write(java, tmp_path, name):
    java("save", tmp_path / "a", text(AWKWARD, span("Babbage"), span("𠮷田", ADA)), feature=name)
    schema = find_schema([tmp_path / "a.xmi"])
    document = marked(AWKWARD.replace("Ada Lovelace", f"[Ada Lovelace|{ADA}]"))
    drawn = Annotation(AWKWARD.index("Babbage"), AWKWARD.index(" \x85"), (BABBAGE,))
    (tmp_path / "new.xmi").write_bytes(write_xmi(document, schema))
    extended = extend_xmi(tmp_path / "a.xmi", schema, [*document.annotations, drawn])
    (tmp_path / "extended.xmi").write_bytes(extended)

    new = java("load", tmp_path / "new.xmi", feature=name)
    assert (new["text"], pairs(new)) == (AWKWARD, {("Ada Lovelace", ADA)})
    old = java("load", tmp_path / "extended.xmi", feature=name)
    assert pairs(old) == {("𠮷田", ADA), ("Ada Lovelace", ADA), ("Babbage", BABBAGE)}
    assert (old["text"], old["views"]) == (AWKWARD, ["_InitialView", "other"])
