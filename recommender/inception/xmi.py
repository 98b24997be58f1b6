"""XMI files: read them, and write those that INCEpTION imports."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from cassis import TypeSystem
from cassis.typesystem import (
    TYPE_NAME_BOOLEAN,
    TYPE_NAME_DOUBLE,
    TYPE_NAME_STRING,
    TYPE_NAME_STRING_ARRAY,
)

from recommender.documents import Annotation, Document
from recommender.errors import InvalidInput
from recommender.inception import cas, markup
from recommender.inception.schema import (
    NAMED_ENTITY,
    PREDICTED,
    SENTENCE,
    TOKEN,
    Schema,
    check_names,
    describe_types,
    is_called,
    read_schema,
    tag_of,
    type_feature_among,
    type_of,
)
from recommender.inception.tokens import split_tokens
from recommender.inception.writer import Writer

_DEFAULT_FEATURE = "identifier"
_POSITION = {"sofa", "begin", "end"}
_LINK = re.compile(r"(?:https?://|urn:)\S+")
# These hold addresses too: of the file, of XML namespaces, or those that are words of the text.
_NO_LAYER = re.compile(r"^uima\.|\.api\.(?:metadata|xml|segmentation)\.type\.")


def find_schema(
    paths: Sequence[Path], layer: str | None = None, feature: str | None = None
) -> Schema:
    """The layer and feature meant by these names, which may be short or missing.

    Unless named, it is the one feature that holds IRIs in the files, or else the built-in named
    entity's identifier. A TypeSystem.xml beside the files is used, and is not needed.
    """
    type_system = _type_system_beside(paths)
    seen, linking = _survey(paths)
    known = {NAMED_ENTITY, *(schema.layer for schema in seen)}
    known.update(describe_types(type_system) if type_system else ())
    if layer is not None:
        layer = _full_name(layer, known)
    fitting = [s for s in seen if layer in (None, s.layer) and is_called(s.feature, feature)]
    linked = [schema for schema in fitting if schema in linking]
    found = {(s.layer, s.feature) for s in (linked or (fitting if feature else []))}
    if len(found) > 1:
        listed = "; ".join(f"layer {pair[0]} with feature {pair[1]}" for pair in sorted(found))
        raise InvalidInput(f"The XMI files have {listed}. Name the layer and the feature.")
    layer, feature = found.pop() if found else (layer or NAMED_ENTITY, feature)
    if feature is None and layer != NAMED_ENTITY:
        raise InvalidInput(f"Name the feature of the layer {layer} that holds the links.")
    feature = feature or _DEFAULT_FEATURE
    check_names(layer, feature)
    if type_system and layer in describe_types(type_system):
        return read_schema(type_system, layer, feature)
    strings = {s.feature for s in seen - linking if s.layer == layer and not s.multi_valued}
    sibling = type_feature_among(filter(str.isidentifier, strings - _POSITION), feature)
    return Schema(layer, feature, Schema(layer, feature, True) in seen, type_feature=sibling)


def read_xmi(path: Path, schema: Schema) -> Document:
    xmi = split_tokens(_read(path), schema)
    return replace(cas.read_document(xmi, schema, str(path)), name=path.name)


def write_xmi(document: Document, schema: Schema) -> bytes:
    """The document with its annotations. INCEpTION cuts it into tokens if it has none."""
    writer = Writer.blank(document.text, schema.layer)
    for tag, spans in ((tag_of(SENTENCE), document.sentences), (tag_of(TOKEN), document.tokens)):
        for place in writer.places(spans):
            writer.add(tag, place, {})
    annotations = document.annotations
    for annotation, place in zip(annotations, writer.places(annotations), strict=True):
        kind = document.span_types.get((annotation.begin, annotation.end))
        typed = {schema.type_feature: markup.legal(kind)} if schema.type_feature and kind else {}
        writer.label(writer.add(tag_of(schema.layer), place, typed), schema, annotation.labels)
    return writer.finish()


def extend_xmi(path: Path, schema: Schema, annotations: Sequence[Annotation]) -> bytes:
    """All that the file holds, plus the annotations. A drawn span gets its link; a link stays."""
    existing = read_xmi(path, schema).annotations
    linked = {annotation[:2] for annotation in existing if annotation.labels}
    new = [annotation for annotation in annotations if annotation[:2] not in linked]
    root = markup.parse(_read(path), str(path), "XMI")
    writer = Writer(root)
    members = set(writer.members)
    drawn = {
        (int(element.get("begin", 0)), int(element.get("end", 0))): element
        for element in root.iterchildren(*map(tag_of, (schema.layer, *schema.subtypes)))
        if element.get(cas.ID) in members
    }
    for annotation, place in zip(new, writer.places(new), strict=True):
        element = drawn[place] if place in drawn else writer.add(tag_of(schema.layer), place, {})
        writer.label(element, schema, annotation.labels)
    return writer.finish()


@lru_cache(16)
def write_type_system(schema: Schema, predicting: bool = False) -> str:
    """The least that describes what `write_xmi` writes, and with `predicting` its suggestions."""
    types = TypeSystem()
    for name in dict.fromkeys((SENTENCE, TOKEN, schema.layer)):
        types.create_type(name)
    features = {schema.feature: TYPE_NAME_STRING_ARRAY if schema.multi_valued else TYPE_NAME_STRING}
    if schema.type_feature:
        features[schema.type_feature] = TYPE_NAME_STRING
    if predicting:
        features[f"{schema.feature}_correction"] = TYPE_NAME_BOOLEAN
        features[f"{schema.feature}_correction_explanation"] = TYPE_NAME_STRING
        features[PREDICTED] = TYPE_NAME_BOOLEAN
        features[f"{schema.feature}_score"] = TYPE_NAME_DOUBLE
        features[f"{schema.feature}_score_explanation"] = TYPE_NAME_STRING
    for name, holds in features.items():
        types.create_feature(schema.layer, name, holds)
    return str(types.to_xml())


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from error


def _type_system_beside(paths: Iterable[Path]) -> bytes | None:
    for folder in dict.fromkeys(path.parent for path in paths):
        for path in folder.glob("*.xml"):
            if path.name.lower() == "typesystem.xml":
                return _read(path)
    return None


def _survey(paths: Iterable[Path]) -> tuple[set[Schema], set[Schema]]:
    """The features that the files' annotations have, and those among them that hold IRIs."""
    seen, linking = set(), set()
    for path in paths:
        for element in markup.stream(_read(path), str(path), "XMI", ["*"]):
            if (layer := _layer_of(element.tag)) and element.get("end"):
                for feature, value, is_array in _features(element):
                    seen.add((layer, feature, is_array))
                    if _LINK.fullmatch(value):
                        linking.add((layer, feature, is_array))
    return {Schema(*key) for key in seen}, {Schema(*key) for key in linking}


@lru_cache(1024)
def _layer_of(tag: str) -> str | None:
    return None if _NO_LAYER.search(name := type_of(tag)) else name


def _features(element: markup.Element) -> Iterator[tuple[str, str, bool]]:
    yield from ((name, value, False) for name, value in element.items())
    yield from ((child.tag, child.text or "", True) for child in element.iterchildren("*"))


def _full_name(layer: str, known: set[str]) -> str:
    if "." in layer or layer in known:
        return layer
    fitting = sorted(name for name in known if is_called(name, layer))
    if len(fitting) != 1:
        raise InvalidInput(
            f"Give the full name of the layer {layer!r}, as INCEpTION shows it under Technical "
            f"Properties, such as {' or '.join(fitting) or 'webanno.custom.' + layer}."
        )
    return fitting[0]
