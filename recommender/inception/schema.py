"""What a UIMA type system says about the layer and feature that are asked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from graphlib import TopologicalSorter

from cassis import TypeSystem
from cassis.typesystem import (
    TYPE_NAME_ANNOTATION,
    TYPE_NAME_STRING,
    TYPE_NAME_STRING_ARRAY,
    Type,
    TypeNotFoundError,
)
from lxml import etree

from recommender.errors import InvalidInput, TooLarge
from recommender.inception import markup

TOKEN = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Token"
SENTENCE = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Sentence"
NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
PREDICTED = "inception_internal_predicted"
INITIAL_USER = "INITIAL_CAS"
"""Stands for the documents as they were imported, with any annotations that they came with."""

MOST_TYPES = 5000
"""INCEpTION's own number about 250, and a layer adds one or two."""

_TYPE_FEATURES = ("value", "type", "label", "category", "class", "tag", "kind")
_SUGGESTION_DETAILS = ("_explanation", "_auto_accept")


def tag_of(type_name: str) -> str:
    """The XMI element that stands for a UIMA type."""
    package, _, name = type_name.rpartition(".")
    return f"{{http:///{(package or 'uima.noNamespace').replace('.', '/')}.ecore}}{name}"


@dataclass(frozen=True)
class Schema:
    layer: str
    feature: str
    multi_valued: bool = False
    shared_array: bool = False
    """The values are an element of their own, which the annotation refers to."""
    subtypes: frozenset[str] = frozenset()
    features: frozenset[str] = frozenset()
    """All features of the layer. Older releases lack some of those that describe a suggestion."""
    type_feature: str | None = None
    """Another string feature of the layer, which gives a span's type."""


def type_of(tag: str) -> str:
    name = etree.QName(tag)
    package = (name.namespace or "").removeprefix("http:///").removesuffix(".ecore")
    return f"{package.replace('/', '.')}.{name.localname}".removeprefix("uima.noNamespace.")


def type_feature_among(string_features: Iterable[str], feature: str) -> str | None:
    """The one with a usual name for a type, or else the only one beside `feature`."""
    others = [n for n in string_features if n != feature and not n.endswith(_SUGGESTION_DETAILS)]
    usual = [n for word in _TYPE_FEATURES for n in sorted(others) if n.lower().endswith(word)]
    return usual[0] if usual else others[0] if len(others) == 1 else None


def is_called(name: str, wanted: str | None, *aliases: str) -> bool:
    """Whether a person who typed `wanted` may mean this layer or feature. None means any."""
    names = (name, name.rpartition(".")[2], *aliases)
    return wanted is None or _plain(wanted) in map(_plain, names)


def _plain(name: str) -> str:
    return "".join(name.casefold().split())


def describe_types(type_system: bytes) -> dict[str, markup.Element]:
    root = markup.parse(type_system, "The type system", "typeSystemDescription")
    return {_text(d, "name"): d for d in root.iterfind("{*}types/{*}typeDescription")}


def read_schema(type_system: bytes, layer: str, feature: str) -> Schema:
    descriptions = describe_types(type_system)
    if layer not in descriptions:
        hint = _hint(layer, descriptions)
        raise InvalidInput(f"The type system has no layer {layer!r}.{hint}")
    types = _hierarchy(descriptions)
    layer_type = types.get_type(layer)
    features = {
        _text(description, "name"): description
        for name in _lineage(layer_type)
        if name in descriptions
        for description in descriptions[name].iterfind("{*}features/{*}featureDescription")
    }
    if {"Governor", "Dependent"} <= features.keys():
        raise InvalidInput(f"{layer!r} is a relation layer. Choose a span layer.")
    if not types.subsumes(TYPE_NAME_ANNOTATION, layer_type):
        raise InvalidInput(f"The layer {layer!r} does not mark spans of text. Choose a span layer.")
    if feature not in features:
        hint = _hint(feature, features)
        raise InvalidInput(f"The layer {layer!r} has no feature {feature!r}.{hint}")

    ranges = {name: _text(description, "rangeTypeName") for name, description in features.items()}
    strings = [
        name
        for name, holds in ranges.items()
        if types.contains_type(holds, True) and types.subsumes(TYPE_NAME_STRING, holds)
    ]
    holds = ranges[feature]
    multi_valued = holds == TYPE_NAME_STRING_ARRAY
    if not (multi_valued or feature in strings):
        raise InvalidInput(
            f"The feature {feature!r} holds {holds}. Choose a concept, lookup or string feature."
        )
    shared = multi_valued and _text(features[feature], "multipleReferencesAllowed") == "true"
    subtypes = frozenset(t.name for t in types.get_types() if layer_type.subsumes(t)) - {layer}
    sibling = type_feature_among(strings, feature)
    check_names(layer, feature, sibling or feature, *subtypes)
    return Schema(layer, feature, multi_valued, shared, subtypes, frozenset(features), sibling)


def check_names(*names: str) -> None:
    for name in names:
        if not all(part.isidentifier() for part in name.split(".")):
            raise InvalidInput(f"{name!r} is not a valid name for a UIMA type or feature.")
        try:
            etree.QName(tag_of(name))
        except ValueError as error:
            raise InvalidInput(f"The name {name!r} cannot be written in XMI.") from error


def _hierarchy(descriptions: dict[str, markup.Element]) -> TypeSystem:
    """The types without their features, which are most of the cost of loading them in cassis."""
    if len(descriptions) > MOST_TYPES:
        raise TooLarge(f"The type system has more than {MOST_TYPES:,} types.")
    types = TypeSystem()
    parents = {name: _text(d, "supertypeName") for name, d in descriptions.items()}
    try:
        for name in TopologicalSorter(
            {n: [parent] for n, parent in parents.items()}
        ).static_order():
            if name in parents and not types.contains_type(name, True):
                types.create_type(name, parents[name])
    except (ValueError, TypeNotFoundError) as error:
        raise InvalidInput(f"The type system is inconsistent: {error}") from error
    return types


def _lineage(type_: Type | None) -> Iterable[str]:
    while type_ is not None:
        yield type_.name
        type_ = type_.supertype


def _text(description: markup.Element, child: str) -> str:
    return description.findtext("{*}" + child, "").strip()


def _hint(name: str, known: Iterable[str]) -> str:
    close = [other for other in known if is_called(other, name)]
    close = close or get_close_matches(name[:200], list(known), 1, 0.8)
    return f" Did you mean {close[0]!r}?" if close else ""
