"""From the pointers that editions write, such as `#p12` or a GND address, to entities and back."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from kb.entity import Entity
from kb.search import KnowledgeBase
from kb.sources.tei import FILE, ID, IDNO, NAME_ID, XML_ID, address_key, is_address
from recommender.corpora.tei.kinds import kind_called, kind_of_entity

_SHORTEST_AUTHORITY_NUMBER = 5


class Form(NamedTuple):
    """How pointers are written, such as `psn:{id}`, or `{address}` at the host d-nb.info."""

    template: str
    host: str = ""
    """Of the authority, or the property of its numbers."""

    def pointer_to(self, entity: Entity) -> str | None:
        try:
            return self.template.format_map(_fields(entity, self.host))
        except KeyError:
            return None

    @classmethod
    def of(cls, pointer: str, entity: Entity) -> "Form | None":
        """None if the pointer follows from nothing that the entity's record holds."""
        for address in entity.same_as:
            if address_key(address) == address_key(pointer):
                return cls("{address}", _host(address))
        numbers = (name for name, _ in entity.literals if name.startswith(IDNO))
        for host in ("", *map(_host, entity.same_as), *numbers):
            template = plain = pointer.replace("{", "{{").replace("}", "}}")
            for name, value in _fields(entity, host).items():
                whole = rf"(?<![^\s/#:=]){re.escape(value)}(?=$|#|\.xml|/$)"
                template = re.sub(whole, f"{{{name}}}", template)
            if template != plain:
                return cls(template, host)
        return None

    @classmethod
    def plain(cls, entity: Entity) -> "Form":
        has_own_id = any(name == XML_ID and not is_address(id_) for name, id_ in entity.literals)
        return cls("#{id}" if has_own_id or not is_address(entity.iri) else "{iri}")


class Directory:
    """Without a knowledge base, every pointer stands for itself."""

    def __init__(self, kb: KnowledgeBase | None) -> None:
        self._kb = kb
        self._own: dict[str, list[str]] = defaultdict(list)
        self._other: dict[str, list[str]] = defaultdict(list)
        self._addresses: dict[str, list[str]] = defaultdict(list)
        self._kinds: set[str] = set()
        self._entries: dict[str, Entity] = {}
        """The entities of TEI registers, with the literals that a lookup leaves out."""
        for entity in () if kb is None else kb:
            if entity.literals and XML_ID in dict(entity.literals):
                self._entries[entity.iri] = entity
            self._kinds.add(kind_of_entity(entity))
            self._own[_own_id(entity)].append(entity.iri)
            others = {value for name, value in entity.literals if name.startswith(ID)}
            for address in {address_key(a) for a in (entity.iri, *entity.same_as) if is_address(a)}:
                self._addresses[address].append(entity.iri)
                if len(number := _local(address)) >= _SHORTEST_AUTHORITY_NUMBER:
                    others.add(number)
            for other in others:
                self._other[other].append(entity.iri)

    def entity(self, iri: str) -> Entity:
        return next(iter(self._entities([iri])), None) or Entity(iri, (iri,))

    def fits(self, iri: str, kind: str) -> bool:
        """Whether the entity may be what a name of this kind means."""
        its_kind = kind_of_entity(self.entity(iri))
        return not (kind_called(kind) and its_kind) or kind == its_kind

    def resolve(self, pointer: str, kind: str) -> list[Entity]:
        """Several only if the register gives one address to several entries."""
        if self._kb is None:
            return [self.entity(pointer.removeprefix("#"))]
        for iris in self._readings(pointer):
            found = self._entities(iris)
            fitting = [entity for entity in found if kind_of_entity(entity) == kind]
            if kind and kind not in self._kinds:
                # The id may be a place's, whose register is not here, and a person's as well.
                found = [e for e in found if is_address(pointer) or not _excludes(kind, e)]
            found = fitting or found
            found = [e for e in found if _fields(e).get("file", "\0") in pointer] or found
            if len(found) == 1 or (found and is_address(pointer)):
                return found
        if self._kb.live and is_address(pointer):
            return [self.entity(pointer)]
        return []

    def _entities(self, iris: list[str]) -> list[Entity]:
        iris = list(dict.fromkeys(iris))
        others = [iri for iri in iris if iri not in self._entries]
        found = self._kb.entities(others) if others and self._kb is not None else {}
        return [self._entries[iri] for iri in iris if iri in self._entries] + [*found.values()]

    def _readings(self, pointer: str) -> Iterator[list[str]]:
        yield [pointer]
        local = _local(pointer)
        if is_address(pointer):
            yield self._addresses.get(address_key(pointer), [])
            if not local.isdigit():  # an authority's number is not the edition's
                yield self._own.get(local, [])
            yield [  # <idno type="GND">123</idno>, for https://d-nb.info/gnd/123
                entity.iri
                for entity in self._entities(self._other.get(local, []))
                for name, number in entity.literals
                if number == local and name.removeprefix(IDNO) in re.split(r"\W", pointer.lower())
            ]
        else:
            for identifier in (unquote(pointer.removeprefix("#")), local):
                yield self._own.get(identifier, [])
                yield self._other.get(identifier, [])


def _excludes(kind: str, entity: Entity) -> bool:
    kinds = {kind, kind_of_entity(entity)}
    return len(kinds) == 2 and kinds <= {"person", "place", "org", "work"}


def _local(pointer: str) -> str:
    return unquote(re.split("[/#:=]", pointer.rstrip("/"))[-1]).removesuffix(".xml")


def _host(address: str) -> str:
    return address_key(address).partition("/")[0]


def _own_id(entity: Entity) -> str:
    stated = dict(entity.literals).get(XML_ID)
    return stated or (_local(entity.iri) if is_address(entity.iri) else entity.iri)


def _fields(entity: Entity, host: str = "") -> dict[str, str]:
    """What a pointer can be made of, each before any that may be a part of it."""
    if number := dict(entity.literals).get(host):
        return {"number": number}
    if host:
        address = next((one for one in entity.same_as if _host(one) == host), None)
        return {"address": address, "number": _local(address_key(address))} if address else {}
    fields = {"iri": entity.iri} if is_address(entity.iri) else {}
    if path := dict(entity.literals).get(FILE):
        fields |= {"path": quote(path), "file": quote(path.rpartition("/")[2])}
    fields["id"] = _own_id(entity).replace(" ", "%20")
    if name_id := dict(entity.literals).get(NAME_ID):
        fields["name_id"] = name_id
    return fields
