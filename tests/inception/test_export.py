import random
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile, ZipInfo

import cramjam
import pytest

from recommender.documents import Layer, Rejection
from recommender.errors import InvalidInput
from recommender.inception.export import CURATION_USER, INITIAL_USER, read_export
from recommender.inception.schema import NAMED_ENTITY, Schema
from recommender.inception.xmi import write_xmi
from tests.inception.exports import ENTITY, feature, layer, pack, record, xmi, zipped
from tests.requests import marked
from tests.shared import DATA, needs_shared_data


def links(export):
    return {
        (user, document.name): [label for a in document.annotations for label in a.labels]
        for user, documents in export.users.items()
        for document in documents
    }


def test_each_user_has_their_own_documents_and_the_imported_ones():
    files = {
        "annotation/a.txt/INITIAL_CAS.xmi": xmi("[Ada|urn:imported]"),
        "annotation/a.txt/ann.zip": zipped({"ann.xmi": xmi("[Ada|urn:ann]")}).read(),
        "annotation/b.txt/INITIAL_CAS.xmi": xmi("Bob"),
        "/annotation/b.txt/b.o'b@x.org.xmi": xmi("[Bob|urn:bob]"),
        "curation/b.txt/CURATION_USER.xmi": xmi("[Bob|urn:curated]"),
    }
    export = read_export(
        pack(
            files,
            annotation_documents=[{"name": "a.txt", "user": "ann", "state": "FINISHED"}],
            source_documents=[{"name": "b.txt", "state": "CURATION_IN_PROGRESS"}],
        )
    )
    assert links(export) == {
        (CURATION_USER, "b.txt"): ["urn:curated"],
        ("ann", "a.txt"): ["urn:ann"],
        ("b.o'b@x.org", "a.txt"): ["urn:imported"],
        ("b.o'b@x.org", "b.txt"): ["urn:bob"],
    }
    assert list(export.states.values()) == ["IN_PROGRESS", "FINISHED", "NEW", "NEW"]
    assert (export.name, export.project) == ("Letters", None)


def test_a_project_that_nobody_has_opened():
    export = read_export(pack({"annotation/a/INITIAL_CAS.xmi": xmi("[Ada|urn:ada]")}))
    assert links(export) == {(INITIAL_USER, "a"): ["urn:ada"]}


def test_the_project_id_comes_from_the_newest_lines_of_the_log():
    def project(*lines):
        log = ZipInfo("log/project.log", (2025, 3, 4, 12, 0, 0))
        return read_export(pack({log: "older\n" * 20_000 + "\n".join(lines)})).project

    imported = "2024-01-01 09:00:00 INFO [ann] Created project [Letters](7)"
    exported = "2025-03-04 12:00:00 INFO [ann] Exported document 1/1: [Letters](5) in [Letters](0)"
    assert project(imported, exported) == 0
    assert project(imported) is None


def test_an_export_packed_again_with_its_folder():
    with ZipFile(pack({"annotation/a/ann.xmi": xmi("[Ada|urn:ada]")})) as original:
        files = {f"My project/{name}": original.read(name) for name in original.namelist()}
    files |= {"__MACOSX/My project/._exportedproject.json": "", "My project/.DS_Store": ""}
    assert links(read_export(zipped(files))) == {("ann", "a"): ["urn:ada"]}


def test_rejections_belong_to_one_user_document_and_feature():
    records = [
        record("ann", "a", 3, 6, "urn:wrong"),
        record("ann", "a", 3, 6, "urn:wrong"),
        record("ann", "a", 7, 10, None),
        record("ann", "a", 3, 6, "urn:ada"),
        record("ann", "a", 3, 6, None),
        record("ann", "a", 3, 6, "urn:skipped", "SKIPPED"),
        record("ann", "a", 3, 6, "urn:tag", feature="other"),
        record("ann", "a", 3, 99, "urn:outside"),
        record("ann", "b", 0, 3, "urn:only"),
        record("bob", "a", 3, 6, "urn:bobs"),
    ]
    files = {
        "annotation/a/ann.xmi": xmi("😀 [Ada|urn:ada] met"),
        "annotation/b/ann.xmi": xmi("Bob"),
    }
    first, second = read_export(pack(files, learning_records=records)).users["ann"]
    assert first.rejections == (Rejection(2, 5, "urn:wrong"), Rejection(6, 9, None))
    assert second.rejections == (Rejection(0, 3, "urn:only"),)


LAYERS = [
    layer(NAMED_ENTITY, feature("identifier"), feature("value", "uima.cas.String")),
    layer(
        ENTITY,
        feature("concept"),
        feature("weight", "uima.cas.Integer"),
        uiName="People & places",
        anchoring_mode="SINGLE_TOKEN",
        cross_sentence=True,
    ),
    layer("webanno.custom.Knows", feature("how"), type="relation"),
]


@pytest.mark.parametrize(
    ("asked", "chosen"),
    [
        ({}, "concept"),
        ({"concepts": False}, "value"),
        ({"layer": "Named entity"}, "identifier"),
        ({"layer": "people & places"}, "concept"),
        ({"feature": "VALUE"}, "value"),
    ],
)
def test_the_feature_is_chosen_where_that_is_clear(asked, chosen):
    export = read_export(pack({"annotation/a/u.xmi": xmi("[Ada|urn:ada]")}, layers=LAYERS), **asked)
    assert export.feature == chosen
    assert export.rules == (Layer("singleToken", True) if chosen == "concept" else Layer())


def test_an_unclear_choice_is_refused_with_the_options():
    files = {
        "annotation/a/u.xmi": xmi("[Ada|urn:ada]"),
        "annotation/b/u.xmi": xmi("[Ada|urn:ada]", NAMED_ENTITY, "identifier"),
    }
    with pytest.raises(InvalidInput, match=r"several .* feature identifier; .* feature concept"):
        read_export(pack(files, layers=LAYERS))
    for asked in ({"layer": "Knows"}, {"feature": "weight"}):
        with pytest.raises(InvalidInput, match=r"'(Knows|weight)'\. It has: .* feature concept"):
            read_export(pack(files, layers=LAYERS), **asked)


def test_what_is_no_sound_export_is_refused_by_name():
    zeros = bytes(70 << 20)
    sound = pack({"annotation/a/u.xmi": xmi("[Ada|urn:ada]")}).read()
    for file, cause in [
        (BytesIO(b"text"), "zip file"),
        (BytesIO(sound[:60] + b"??" + sound[62:]), "exportedproject.json is damaged"),
        (zipped({"a.xmi": ""}), "no exportedproject.json"),
        (zipped({"exportedproject.json": "{}"}), "missing required field"),
        (pack({"annotation_ser/a/u.ser": "text"}), "u.ser is damaged"),
        (pack({"annotation/a/u.zip": zipped({"u.txt": ""}).read()}), "0 XMI files"),
        (pack({"source/big": zeros}), "zip bomb"),
        (pack({"annotation/a/u.zip": zipped({"u.xmi": zeros}).read()}), "zip bomb"),
        (pack({"annotation_ser/a/u.ser": bytes(cramjam.snappy.compress(zeros))}), "too large"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            read_export(file)


@needs_shared_data
def test_a_real_default_export():
    export = read_export(DATA / "cas" / "test-project-with-recommenders.zip")
    assert (export.project, export.layer, export.feature) == (141, "custom.Span", "label")
    assert export.last_change == 1722899194.705
    [document] = export.users["admin"]
    # The two suggestions that its learning records show as accepted.
    assert {(179, 184, ("PER",)), (411, 418, ("LOC",))} <= set(document.annotations)
    assert (len(document.annotations), document.rejections) == (7, ())
    assert [document.text[b:e] for b, e in document.tokens[:2]] == ["Barack", "Hussein"]


@needs_shared_data
def test_a_damaged_serialised_cas_is_read_or_refused_but_never_crashes():
    with ZipFile(DATA / "cas" / "test-project-with-recommenders.zip") as archive:
        sound = bytes(cramjam.snappy.decompress(archive.read("annotation_ser/Obama.txt/admin.ser")))
    layers = [layer("custom.Span", feature("label"))]
    chance, refused = random.Random(0), 0
    for _ in range(300):
        damaged = bytearray(sound)
        for _ in range(5):
            damaged[chance.randrange(len(sound))] = chance.choice([0, 1, 0x71, 0x7F, 0xFF])
        try:
            read_export(pack({"annotation_ser/a/u.ser": bytes(damaged)}, layers=layers))
        except InvalidInput as error:
            refused += "u.ser" in str(error)
    assert refused > 50


def test_a_string_feature_beside_the_link_gives_the_type():
    typed = replace(marked("[Ada|urn:ada] wrote."), span_types={(0, 3): "PER"})
    files = {"annotation/a/u.xmi": write_xmi(typed, Schema(ENTITY, "concept", type_feature="kind"))}
    strings = [feature(name, "uima.cas.String") for name in ("comment", "kind")]
    export = read_export(pack(files, layers=[layer(ENTITY, feature("concept"), *strings)]))
    assert export.users["u"][0].span_types == {(0, 3): "PER"}
