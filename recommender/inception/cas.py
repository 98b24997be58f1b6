"""From XMI to a Document: the initial view's text, tokens, sentences and one layer."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from recommender.documents import Document
from recommender.errors import InvalidInput
from recommender.inception import markup
from recommender.inception.markup import Element
from recommender.inception.schema import PREDICTED, SENTENCE, TOKEN, Schema, tag_of
from recommender.inception.tokens import Xmi
from recommender.inception.view import View

XMI = "http://www.omg.org/XMI"
ID = f"{{{XMI}}}id"
SOFA = tag_of("uima.cas.Sofa")
VIEW = tag_of("uima.cas.View")
INITIAL_VIEW = "_InitialView"

STRING_ARRAY = tag_of("uima.cas.StringArray")
_TOKEN = tag_of(TOKEN)
_SENTENCE = tag_of(SENTENCE)
_NAME_HOLDERS = {
    tag_of("de.tudarmstadt.ukp.clarin.webanno.api.type.CASMetadata"): "sourceDocumentName",
    tag_of("de.tudarmstadt.ukp.dkpro.core.api.metadata.type.DocumentMetaData"): "documentTitle",
}
_PROJECT_NAME = re.compile(rb':CASMetadata xmi:id=[^<]{0,4000}? projectName="([^"<]{1,1000})"')

_Row = tuple[str, str, str]
"""An annotation's id, begin and end."""


def read_document(xmi: Xmi, schema: Schema, what: str) -> Document:
    """`what` names the XMI in error messages."""
    found = _gather(xmi.markup, schema, what)
    if found.sofa is None:
        raise InvalidInput(f"{what} has no text: its sofa {INITIAL_VIEW} is missing.")
    try:
        members = _integers(found.members.get(found.sofa, "").split())
        annotations, tokens, sentences = (
            _integers(chain.from_iterable(rows)).reshape(-1, 3)
            for rows in (found.annotations, found.tokens, found.sentences)
        )
    except (ValueError, OverflowError) as error:
        problem = f"{what} has an id or offset that is not a whole number"
        raise InvalidInput(f"{problem}: {str(error)[:100]}") from error
    tokens = np.concatenate([xmi.tokens, tokens])
    view = View(found.text, members, what)
    return view.document(
        annotations, found.values_at, found.types.__getitem__, tokens, sentences, found.name
    )


def project_name(xmi: Xmi) -> str:
    """Empty if the XMI does not tell. Found without parsing, which a train can mostly skip."""
    found = _PROJECT_NAME.search(xmi.markup)
    return html.unescape(found[1].decode()) if found else ""


def _integers(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(int, texts), np.int64)


@dataclass
class _Found:
    """What matters in an XMI, from all views: which is the initial one shows only at the end."""

    sofa: str | None = None
    text: str = ""
    name: str = ""
    members: dict[str, str] = field(default_factory=dict)
    tokens: list[_Row] = field(default_factory=list)
    sentences: list[_Row] = field(default_factory=list)
    annotations: list[_Row] = field(default_factory=list)
    values: list[list[str]] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    arrays: dict[str, list[str]] | None = None
    """Only for a feature whose values are references to arrays."""

    def values_at(self, row: int) -> list[str]:
        if self.arrays is None:
            return self.values[row]
        return [item for value in self.values[row] for item in self.arrays.get(value, [value])]


def _gather(xmi: bytes, schema: Schema, what: str) -> _Found:
    found = _Found(arrays={} if schema.shared_array else None)
    layer = {tag_of(name) for name in (schema.layer, *schema.subtypes)}
    tags = {_TOKEN, _SENTENCE, SOFA, VIEW, STRING_ARRAY, *_NAME_HOLDERS, *layer}
    for element in markup.stream(xmi, what, "XMI", tags):
        tag, get = element.tag, element.get
        row = (get(ID, "0"), get("begin", "0"), get("end", "0"))
        if tag in layer and get(PREDICTED) != "true":
            found.annotations.append(row)
            found.values.append(values_of(element, schema.feature))
            found.types.append(get(schema.type_feature, "") if schema.type_feature else "")
        if tag == _TOKEN:
            found.tokens.append(row)
        elif tag == _SENTENCE:
            found.sentences.append(row)
        elif tag == SOFA and get("sofaID") == INITIAL_VIEW:
            found.sofa, found.text = get(ID), get("sofaString", "")
        elif tag == VIEW:
            found.members[get("sofa", "")] = get("members", "")
        elif tag == STRING_ARRAY and found.arrays is not None:
            found.arrays[row[0]] = values_of(element, "elements")
        elif tag in _NAME_HOLDERS:
            found.name = found.name or get(_NAME_HOLDERS[tag], "")
    return found


def values_of(element: Element, feature: str) -> list[str]:
    if len(element) and (items := [child.text or "" for child in element.iterchildren(feature)]):
        return items
    return [element.get(feature, "")]
