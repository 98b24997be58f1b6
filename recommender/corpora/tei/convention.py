"""How an edition tags its names, as learnt from the links that it has."""

from collections import Counter, defaultdict
from collections.abc import Iterator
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
_NEARLY_ALWAYS = 0.9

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
        self._forms: dict[_Group, Counter[tuple[Form, ...]]] = defaultdict(Counter)
        self._pointers: dict[str, Counter[str]] = defaultdict(Counter)
        self._subtypes: dict[str, Counter[str]] = defaultdict(Counter)
        self.parents: set[tuple[str, str]] = set()
        """Each name's element with one that it was seen in, which the schema therefore allows."""

    def observe(
        self, element: Element, attribute: str, pointers: list[str], entity: Entity
    ) -> None:
        """Some editions give several `pointers` to one entity, such as its id and its address."""
        tag = Tag(element.tag, element.get("type"), attribute, element.get("subtype"))
        forms = tuple(filter(None, (Form.of(pointer, entity) for pointer in pointers)))
        for group in _groups(entity):
            self._tags[group][tag] += 1
            self._forms[group].update([forms] if forms else [])
        names_a_variant = (ID, pointers[0].rpartition("#")[2]) in entity.literals
        if any(form.host for form in forms) or not (forms or names_a_variant):
            self._pointers[entity.iri][" ".join(pointers)] += 1
        self._subtypes[entity.iri][tag.subtype] += 1
        if element.parent:
            self.parents.add((element.tag, element.parent.tag))

    def tag(self, entity: Entity, element: str | None = None) -> Tag:
        """How to tag a mention of the entity, or how to link one that is tagged as `element`."""
        *own, everything = (self._tags.get(group, Counter()) for group in _groups(entity))
        if element:
            alike = (_commonest(tags, element) for tags in (*own, everything))
            if found := next(filter(None, alike), None):
                return found
        for tags in own:
            if found := _commonest(tags):
                return found._replace(subtype=self._subtype(entity, found, tags))
        kind, usual = kind_of_entity(entity), _commonest(everything) or Tag("", "", "ref")
        if usual.element in ("rs", "name"):
            return Tag(usual.element, kind if usual.type else "", usual.attribute)
        name = _ELEMENTS.get(kind, "rs")
        return Tag(name, "", usual.attribute if usual.attribute != "sameAs" else "ref")

    def pointers(self, entity: Entity) -> Iterator[str]:
        """The ways to point to the entity, the edition's most usual first."""
        usual = (self._forms.get(group, Counter()).most_common() for group in _groups(entity))
        last_resorts = [(Form.plain(entity),), (Form("{iri}"),)]
        for forms in (*(forms for counted in usual for forms, _ in counted), *last_resorts):
            if made := " ".join(filter(None, (form.pointer_to(entity) for form in forms))):
                yield made

    def used_pointer(self, entity: Entity) -> str | None:
        """The authority's address, or other pointer of its own, that the entity has had so far."""
        used = self._pointers.get(entity.iri)
        return used.most_common(1)[0][0] if used else None

    def _subtype(self, entity: Entity, usual: Tag, tags: Counter[Tag]) -> str:
        """Only if such tags always have one, unlike `implied`, and it is clear which."""
        subtypes = Counter({tag.subtype: n for tag, n in tags.items() if tag[:3] == usual[:3]})
        if subtypes[""] > (1 - _NEARLY_ALWAYS) * subtypes.total():
            return ""
        subtypes = self._subtypes.get(entity.iri, subtypes)
        subtype, count = subtypes.most_common(1)[0]
        return subtype if count >= _NEARLY_ALWAYS * subtypes.total() else ""


def _groups(entity: Entity) -> list[_Group]:
    kind = kind_of_entity(entity)
    return [(kind, dict(entity.literals).get(FILE, "").partition("/")[0]), (kind,), ()]


def _commonest(tags: Counter[Tag], element: str | None = None) -> Tag | None:
    plain: Counter[Tag] = Counter()
    for tag, count in tags.items():
        if element in (None, tag.element):
            plain[tag._replace(subtype="")] += count
    return plain.most_common(1)[0][0] if plain else None
