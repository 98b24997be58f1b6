"""Between XMI and plain records: the initial view's text, tokens, sentences and one layer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from lxml import etree

from recommender.documents import Annotation, Document, Spans
from recommender.errors import InvalidInput
from recommender.inception import markup
from recommender.inception.markup import Element
from recommender.inception.offsets import Offsets
from recommender.inception.schema import PREDICTED, SENTENCE, TOKEN, Schema, tag_of

XMI = "http://www.omg.org/XMI"
ID = f"{{{XMI}}}id"
SOFA = tag_of("uima.cas.Sofa")
VIEW = tag_of("uima.cas.View")
INITIAL_VIEW = "_InitialView"

_STRING_ARRAY = tag_of("uima.cas.StringArray")
_TOKEN = tag_of(TOKEN)
_SENTENCE = tag_of(SENTENCE)
_NAME_HOLDERS = {
    tag_of("de.tudarmstadt.ukp.clarin.webanno.api.type.CASMetadata"): "sourceDocumentName",
    tag_of("de.tudarmstadt.ukp.dkpro.core.api.metadata.type.DocumentMetaData"): "documentTitle",
}

_Row = tuple[str, str, str]
"""An annotation's id, begin and end."""


def read_document(xmi: bytes, schema: Schema, what: str) -> Document:
    """`what` names the XMI in error messages."""
    found = _gather(xmi, schema, what)
    if found.sofa is None:
        raise InvalidInput(f"{what} has no text: its sofa {INITIAL_VIEW} is missing.")
    view = _View(found.text, found.members.get(found.sofa, ""), what)
    spans, kept = view.place(found.annotations, schema.layer)
    labels = [found.labels(row) for row in kept.tolist()]
    return Document(
        found.text,
        tuple(Annotation(*span, label) for span, label in zip(spans.tolist(), labels, strict=True)),
        tokens=view.place(found.tokens, "Token")[0],
        sentences=view.place(found.sentences, "Sentence")[0],
        name=found.name,
    )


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
    arrays: dict[str, list[str]] | None = None
    """Only for a feature whose values are references to arrays."""

    def labels(self, row: int) -> tuple[str, ...]:
        values = self.values[row]
        if self.arrays is not None:
            values = [item for value in values for item in self.arrays.get(value, [value])]
        return tuple(dict.fromkeys(value for value in values if value.strip()))


def _gather(xmi: bytes, schema: Schema, what: str) -> _Found:
    found = _Found(arrays={} if schema.shared_array else None)
    layer = {tag_of(name) for name in (schema.layer, *schema.subtypes)}
    tags = {_TOKEN, _SENTENCE, SOFA, VIEW, _STRING_ARRAY, *_NAME_HOLDERS, *layer}
    for element in markup.stream(xmi, what, "XMI", tags):
        tag, get = element.tag, element.get
        row = (get(ID, "0"), get("begin", "0"), get("end", "0"))
        if tag in layer and get(PREDICTED) != "true":
            found.annotations.append(row)
            found.values.append(_values(element, schema.feature))
        if tag == _TOKEN:
            found.tokens.append(row)
        elif tag == _SENTENCE:
            found.sentences.append(row)
        elif tag == SOFA and get("sofaID") == INITIAL_VIEW:
            found.sofa, found.text = get(ID), get("sofaString", "")
        elif tag == VIEW:
            found.members[get("sofa", "")] = get("members", "")
        elif tag == _STRING_ARRAY and found.arrays is not None:
            found.arrays[row[0]] = _values(element, "elements")
        elif tag in _NAME_HOLDERS:
            found.name = found.name or get(_NAME_HOLDERS[tag], "")
    return found


def _values(element: Element, feature: str) -> list[str]:
    if len(element) and (items := [child.text or "" for child in element.iterchildren(feature)]):
        return items
    return [element.get(feature, "")]


class _View:
    def __init__(self, text: str, members: str, what: str) -> None:
        self._what = what
        self._offsets = Offsets(text)
        self._members = self._integers(members.split())

    def place(self, rows: list[_Row], kind: str) -> tuple[Spans, np.ndarray]:
        """The sorted spans, and their rows, of the annotations that are in the view and not empty.

        A deleted annotation stays in the XMI for as long as another refers to it.
        """
        table = self._integers(rows).reshape(-1, 3)
        kept = np.flatnonzero(np.isin(table[:, 0], self._members) & (table[:, 1] != table[:, 2]))
        kept = kept[np.lexsort((table[kept, 2], table[kept, 1]))]
        spans = table[kept, 1:]
        length = self._offsets.units
        wrong = (spans[:, 0] < 0) | (spans[:, 0] > spans[:, 1]) | (spans[:, 1] > length)
        if wrong.any():
            begin, end = spans[wrong][0]
            raise InvalidInput(
                f"{self._what} has a {kind} from {begin} to {end}, "
                f"which is no span of its text of length {length}."
            )
        return self._offsets.to_points(spans), kept

    def _integers(self, texts: list[str] | list[_Row]) -> np.ndarray:
        try:
            return np.array(texts, np.int64)
        except (ValueError, OverflowError) as error:
            problem = f"{self._what} has an id or offset that is not a whole number"
            raise InvalidInput(f"{problem}: {error}") from error


def unit_spans(text: str, spans: Iterable[Sequence[int]] | Spans) -> list[list[str]]:
    """Begin and end as XMI has them."""
    points = np.array(list(spans), np.int32).reshape(-1, 2)
    return [[str(begin), str(end)] for begin, end in Offsets(text).to_units(points).tolist()]


class Writer:
    """Adds annotations to the initial view of an XMI tree."""

    def __init__(self, root: Element) -> None:
        self._root = root
        sofa = root.find(f"{SOFA}[@sofaID='{INITIAL_VIEW}']")
        self._sofa = sofa.get(ID)
        self._last_id = max(int(element.get(ID, 0)) for element in root)
        self._added: list[str] = []

    @classmethod
    def blank(cls, text: str, layer: str) -> "Writer":
        packages = {"cas": SOFA, "segmentation": _TOKEN, "layer": tag_of(layer)}
        prefixes = {prefix: etree.QName(tag).namespace for prefix, tag in packages.items()}
        root = etree.Element(
            f"{{{XMI}}}XMI", {f"{{{XMI}}}version": "2.0"}, {"xmi": XMI, **prefixes}
        )
        etree.SubElement(root, tag_of("uima.cas.NULL"), {ID: "0"})
        sofa = {ID: "1", "sofaNum": "1", "sofaID": INITIAL_VIEW, "mimeType": "text"}
        etree.SubElement(root, SOFA, {**sofa, "sofaString": markup.legal(text)})
        return cls(root)

    def add(self, tag: str, span: Sequence[str], attributes: dict[str, str]) -> Element:
        position = {"sofa": self._sofa, "begin": span[0], "end": span[1]}
        element = self._new(tag, {**position, **attributes})
        self._added.append(str(self._last_id))
        return element

    def label(self, annotation: Element, schema: Schema, labels: Iterable[str]) -> None:
        holder, name = annotation, schema.feature
        if schema.multi_valued:
            annotation.attrib.pop(name, None)  # An empty array is an empty attribute.
        if schema.shared_array:
            holder, name = self._new(_STRING_ARRAY, {}), "elements"
            annotation.set(schema.feature, str(self._last_id))
        for label in map(markup.legal, labels):
            if schema.multi_valued:
                etree.SubElement(holder, name).text = label
            else:
                holder.set(name, label)

    def finish(self) -> bytes:
        view = next(self._views(), None)
        if view is None:
            view = etree.Element(VIEW, sofa=self._sofa)
        view.set("members", " ".join([*view.get("members", "").split(), *self._added]))
        self._root.append(view)
        return etree.tostring(self._root, encoding="UTF-8", xml_declaration=True)

    def _views(self) -> Iterator[Element]:
        return (view for view in self._root.iterchildren(VIEW) if view.get("sofa") == self._sofa)

    def _new(self, tag: str, attributes: dict[str, str]) -> Element:
        self._last_id += 1
        return etree.SubElement(self._root, tag, {ID: str(self._last_id), **attributes})
