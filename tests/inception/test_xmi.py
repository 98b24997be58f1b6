from dataclasses import replace

import pytest
from lxml import etree

from recommender.documents import Annotation
from recommender.errors import InvalidInput
from recommender.inception.schema import NAMED_ENTITY, Schema
from recommender.inception.xmi import (
    extend_xmi,
    find_schema,
    read_xmi,
    write_type_system,
    write_xmi,
)
from tests.inception.exports import ENTITY, xmi
from tests.requests import marked
from tests.shared import DATA, needs_shared_data

DEFAULT = Schema(NAMED_ENTITY, "identifier")


@pytest.fixture
def save(tmp_path):
    def write(content, name="a.xmi"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("schema", [DEFAULT, Schema(ENTITY, "in", multi_valued=True)])
def test_what_is_written_is_found_and_read(save, schema):
    document = marked("😀\x0c[Ada|http://example.org/ada]\r\nmet [Babbage].")
    path = save(write_xmi(document, schema))
    assert find_schema([path]) == schema
    read = read_xmi(path, schema)
    assert (read.name, read.text) == ("a.xmi", document.text.replace("\x0c", " "))
    assert read.annotations == document.annotations


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_a_file_saved_again_in_an_editor_reads_the_same(save, encoding):
    source = xmi("[Zoë|urn:zoë] wrote.").decode().replace("><", ">\r\n<!-- seen -->\r\n<")
    path = save(source.replace("UTF-8", encoding.removesuffix("-sig")).encode(encoding))
    assert read_xmi(path, find_schema([path])).annotations == ((0, 3, ("urn:zoë",)),)


def test_layers_and_features_go_by_short_names_in_any_case(save):
    paths = [save(xmi("[Ada|urn:ada]")), save(xmi("[Ada|PER]", NAMED_ENTITY, "value"), "b.xmi")]
    assert find_schema(paths) == find_schema(paths, "entity") == Schema(ENTITY, "concept")
    assert find_schema(paths, feature="Value") == Schema(NAMED_ENTITY, "value")
    assert find_schema([]) == DEFAULT
    assert find_schema(paths, "Named entity") == replace(DEFAULT, type_feature="value")
    assert find_schema([], "custom.Span", "label") == Schema("custom.Span", "label")


def test_an_unclear_choice_is_refused_with_the_options(save):
    paths = [save(xmi("[Ada|urn:ada]")), save(xmi("[Ada|urn:ada]", ENTITY, "other"), "b.xmi")]
    with pytest.raises(InvalidInput, match=r"feature concept; .* feature other"):
        find_schema(paths)
    with pytest.raises(InvalidInput, match=r"webanno\.custom\.Place"):
        find_schema(paths, "Place")
    with pytest.raises(InvalidInput, match="Name the feature"):
        find_schema([], ENTITY)
    with pytest.raises(InvalidInput, match="not a valid name"):
        find_schema([], ENTITY, "my feature")


def test_a_type_system_beside_the_files_tells_what_they_cannot(save):
    path = save(xmi("[Ada]"))
    save(write_type_system(Schema(ENTITY, "concept", True)).encode(), "TypeSystem.xml")
    assert find_schema([path], "Entity", "concept").multi_valued
    with pytest.raises(InvalidInput, match="Did you mean 'concept'"):
        find_schema([path], "Entity", "concepts")


def test_extending_fills_drawn_spans_and_keeps_links(save):
    schema = Schema(ENTITY, "concept")
    path = save(xmi("😀 [Ada|urn:ada] met [Bob] and Eve").replace(b"<cas:V", b"<!--kept--><cas:V"))
    offered = marked("😀 [Ada|urn:other] met [Bob|urn:bob] and [Eve|urn:eve]").annotations
    extended = extend_xmi(path, schema, offered)
    labels = [annotation.labels for annotation in read_xmi(save(extended), schema).annotations]
    assert labels == [("urn:ada",), ("urn:bob",), ("urn:eve",)]
    assert b"<!--kept-->" in extended
    assert extend_xmi(path, schema, offered) == extended


def test_a_missing_or_foreign_file_is_named(save, tmp_path):
    for path in (tmp_path / "gone.xmi", save(b"plain text"), save(b"<TEI/>", "tei.xmi")):
        with pytest.raises(InvalidInput, match=path.name):
            read_xmi(path, DEFAULT)


@needs_shared_data
@pytest.mark.parametrize(
    "name", ["Wikipedia-Obama", "cas_with_smileys", "assembled_views_concepts"]
)
def test_extending_a_real_file_loses_nothing(save, name):
    def content(data):
        elements = [e for e in etree.fromstring(data) if not e.tag.endswith("}View")]
        return [(e.tag, dict(e.attrib), [child.text for child in e]) for e in elements]

    path = DATA / "cas" / f"{name}.xmi"
    added = Annotation(0, 1, ("urn:new",))
    extended = extend_xmi(path, DEFAULT, [added])
    assert content(extended)[:-1] == content(path.read_bytes())
    before, after = read_xmi(path, DEFAULT), read_xmi(save(extended), DEFAULT)
    assert set(after.annotations) == {added, *before.annotations}
    assert after.tokens.tolist() == before.tokens.tolist()


@pytest.mark.parametrize("name", ["value", "entityType", "Sorte"])
def test_another_string_feature_gives_the_spans_their_types(save, name):
    schema = Schema(ENTITY, "concept", type_feature=name)
    document = replace(marked("😀 [Ada|urn:ada] in [Bath]."), span_types={(9, 13): "LOC"})
    path = save(write_xmi(document, schema))
    assert read_xmi(path, find_schema([path])).span_types == {(9, 13): "LOC"}
    save(write_type_system(schema, predicting=True).encode(), "TypeSystem.xml")
    assert read_xmi(path, find_schema([path])).span_types == {(9, 13): "LOC"}
