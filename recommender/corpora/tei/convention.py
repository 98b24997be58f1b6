"""How an edition tags its names, as learnt from the links that it has."""

from collections import Counter, defaultdict
from typing import NamedTuple

from kb.entity import Entity
from kb.sources.tei import FILE, ID
from kb.tei import Element
from recommender.corpora.tei.kinds import kind_of_entity
from recommender.corpora.tei.pointers import Form

_ELEMENTS = {
    "person": "persName",
    "place": "placeName",
    "org": "orgName",
    "work": "title",
    "term": "term",
}
_NEARLY_ALWAYS = 0.95

_Group = tuple[str, ...]
"""All entities, those of one kind, or those of that kind in one folder of registers."""


class Tag(NamedTuple):
    element: str
    type: str
    attribute: str
    """The one that holds the pointer."""
    subtype: str = ""


class Convention:
    def __init__(self) -> None:
        self._tags: dict[_Group, Counter[Tag]] = defaultdict(Counter)
        self._forms: dict[_Group, Counter[Form]] = defaultdict(Counter)
        self._pointers: dict[str, Counter[str]] = defaultdict(Counter)
        self.parents: set[tuple[str, str]] = set()
        """Each name's element with one that it was seen in, which the schema therefore allows."""

    def observe(self, element: Element, attribute: str, pointer: str, entity: Entity) -> None:
        tag = Tag(element.tag, element.get("type"), attribute, element.get("subtype"))
        form = Form.of(pointer, entity)
        for group in _groups(entity):
            self._tags[group][tag] += 1
            self._forms[group].update([form] if form else [])
        names_a_variant = (ID, pointer.rpartition("#")[2]) in entity.literals
        if form.host if form else not names_a_variant:
            self._pointers[entity.iri][pointer] += 1
        if element.parent:
            self.parents.add((element.tag, element.parent.tag))

    def tag(self, entity: Entity, element: str | None = None) -> Tag:
        """How to tag a mention of the entity, or how to link one that is tagged as `element`."""
        *own, everything = (self._tags.get(group, Counter()) for group in _groups(entity))
        if element:
            alike = (_commonest(tags, element) for tags in (*own, everything))
            if found := next(filter(None, alike), None):
                return found
        if found := next(filter(None, map(_commonest, own)), None):
            return found
        kind, usual = kind_of_entity(entity), _commonest(everything) or Tag("", "", "ref")
        if usual.element in ("rs", "name"):
            return Tag(usual.element, kind if usual.type else "", usual.attribute)
        name = _ELEMENTS.get(kind, "rs")
        return Tag(name, "", usual.attribute if usual.attribute != "sameAs" else "ref")

    def pointers(self, entity: Entity) -> list[str]:
        """The ways to point to the entity, the edition's most usual first."""
        forms = [
            form
            for group in _groups(entity)
            for form, _ in self._forms.get(group, Counter()).most_common()
        ]
        made = (form.pointer_to(entity) for form in (*forms, Form.plain(entity), Form("{iri}")))
        return list(dict.fromkeys(filter(None, made)))

    def used_pointer(self, entity: Entity) -> str | None:
        """The authority's address, or other pointer of its own, that the entity has had so far."""
        used = self._pointers.get(entity.iri)
        return used.most_common(1)[0][0] if used else None


def _groups(entity: Entity) -> list[_Group]:
    kind = kind_of_entity(entity)
    return [(kind, dict(entity.literals).get(FILE, "").partition("/")[0]), (kind,), ()]


def _commonest(tags: Counter[Tag], element: str | None = None) -> Tag | None:
    """With a subtype only if it goes with the entities, and not with some of their mentions."""
    plain: Counter[Tag] = Counter()
    for tag, count in tags.items():
        if element in (None, tag.element):
            plain[tag._replace(subtype="")] += count
    if not plain:
        return None
    usual, count = plain.most_common(1)[0]
    fullest, its_count = next(pair for pair in tags.most_common() if pair[0][:3] == usual[:3])
    return fullest if its_count >= _NEARLY_ALWAYS * count else usual
