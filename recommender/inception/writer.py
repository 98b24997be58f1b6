"""Adds annotations to an XMI tree, new or existing."""

from collections.abc import Iterable, Sequence

import numpy as np
from lxml import etree

from recommender.documents import Spans
from recommender.inception import markup
from recommender.inception.cas import ID, INITIAL_VIEW, SOFA, STRING_ARRAY, VIEW, XMI
from recommender.inception.markup import Element
from recommender.inception.offsets import Offsets
from recommender.inception.schema import TOKEN, Schema, tag_of

Place = tuple[int, int]
"""Begin and end in UTF-16 units."""


class Writer:
    """Writes to the initial view."""

    def __init__(self, root: Element) -> None:
        self._root = root
        sofa = root.find(f"{SOFA}[@sofaID='{INITIAL_VIEW}']")
        self._sofa = sofa.get(ID)
        self._offsets = Offsets(sofa.get("sofaString", ""))
        views = (view for view in root.iterchildren(VIEW) if view.get("sofa") == self._sofa)
        self._view = next(views, etree.Element(VIEW, sofa=self._sofa))
        self.members: list[str] = self._view.get("members", "").split()
        ids = (element.get(ID, "") for element in root.iterchildren("*"))
        self._last_id = max((int(number) for number in ids if number.isdecimal()), default=0)

    @classmethod
    def blank(cls, text: str, layer: str) -> "Writer":
        tags = {"cas": SOFA, "segmentation": tag_of(TOKEN), "layer": tag_of(layer)}
        prefixes = {"xmi": XMI} | {key: etree.QName(tag).namespace for key, tag in tags.items()}
        root = etree.Element(f"{{{XMI}}}XMI", {f"{{{XMI}}}version": "2.0"}, prefixes)
        etree.SubElement(root, tag_of("uima.cas.NULL"), {ID: "0"})
        sofa = {ID: "1", "sofaNum": "1", "sofaID": INITIAL_VIEW, "mimeType": "text"}
        etree.SubElement(root, SOFA, {**sofa, "sofaString": markup.legal(text)})
        return cls(root)

    def places(self, spans: Sequence[Sequence[object]] | Spans) -> list[Place]:
        """Of records that start with their begin and end in code points."""
        points = np.array([span[:2] for span in spans], np.int32).reshape(-1, 2)
        return [(begin, end) for begin, end in self._offsets.to_units(points).tolist()]

    def add(self, tag: str, place: Place, attributes: dict[str, str]) -> Element:
        position = {"sofa": self._sofa, "begin": str(place[0]), "end": str(place[1])}
        element = self._new(tag, position | attributes)
        self.members.append(str(self._last_id))
        return element

    def label(self, annotation: Element, schema: Schema, labels: Iterable[str]) -> None:
        holder, name = annotation, schema.feature
        if schema.shared_array:
            holder, name = self._new(STRING_ARRAY, {}), "elements"
            annotation.set(schema.feature, str(self._last_id))
        for label in map(markup.legal, labels):
            if schema.multi_valued:
                holder.attrib.pop(name, None)  # An empty array is an empty attribute.
                etree.SubElement(holder, name).text = label
            else:
                holder.set(name, label)

    def finish(self) -> bytes:
        self._view.set("members", " ".join(self.members))
        self._root.append(self._view)
        return etree.tostring(self._root.getroottree(), encoding="UTF-8", xml_declaration=True)

    def _new(self, tag: str, attributes: dict[str, str]) -> Element:
        self._last_id += 1
        return etree.SubElement(self._root, tag, {ID: str(self._last_id), **attributes})
