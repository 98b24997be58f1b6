"""Turns statements, in any order and from any source, into entities."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import msgspec

from kb.entity import Entity
from kb.schema import Schema, Statement
from kb.vocabulary import (
    ARTICLE,
    BROADER,
    BUILT_IN,
    DEPRECATED_CLASSES,
    SCHEMA_TYPES,
    SUBPROPERTY,
    Role,
)

MOST_RELATED = 100
LONGEST_DESCRIPTION = 2000

_LITERAL_ROLES = frozenset({Role.LABEL, Role.ALIAS, Role.DESCRIPTION, Role.SIZE, Role.DEPRECATED})
# The language's rank (-1 for an IRI), the property's number and the value: also the display order.
_Fact = tuple[int, int, str]
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(_Fact).decode_lines


class EntityBuilder:
    """The result does not depend on the statements' order, so a file and its endpoint agree."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.subproperties: set[tuple[str, str]] = set()
        self.deprecated: set[str] = set()
        self._literal_counts: Counter[str] = Counter()
        self._language_counts: Counter[str] = Counter()
        # One buffer a subject takes a quarter of the memory that Python objects would.
        self._facts: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._named: set[str] = set()
        self._excluded: set[str] = set()
        self._numbers = {iri: number for number, iri in enumerate(schema.roles)}
        self._roles = list(schema.roles.values())

    def add(self, statements: Iterable[Statement]) -> None:
        facts, numbers, roles = self._facts, self._numbers, self._roles
        language_rank = cache(self.schema.language_rank)
        for subject, predicate, value, language in statements:
            number = numbers.get(predicate)
            if language is None:
                if number is None:
                    number = numbers[predicate] = len(roles)
                    roles.append(Role.RELATED)
                role = roles[number]
                if predicate == SUBPROPERTY:
                    self.subproperties.add((subject, value))
                    self._excluded.add(subject)
                elif role is Role.NARROWER:
                    subject, number, value = value, numbers[BROADER], subject
                elif role in _LITERAL_ROLES:
                    continue
                elif value in DEPRECATED_CLASSES and role is not Role.RELATED:
                    self.deprecated.add(subject)
                elif role is Role.TYPE and _is_no_entity(subject, value):
                    self._excluded.add(subject)
                rank: int | None = -1
            elif number is None or (role := roles[number]) not in _LITERAL_ROLES:
                self._literal_counts[predicate] += 1
                continue
            elif role is Role.DEPRECATED:
                if value.strip().lower() in ("true", "1"):
                    self.deprecated.add(subject)
                continue
            elif (rank := language_rank(language)) is None:
                self._language_counts[language] += 1
                continue
            elif not (value := " ".join(value.split())):
                continue
            elif role <= Role.ALIAS:
                self._named.add(subject)
            buffer = facts[subject]
            buffer += _encode((rank, number, value))
            buffer += b"\n"

    def members(self) -> set[str]:
        """The IRIs of the entities: named, in use, and within the scope."""
        usable = self._named.difference(self._excluded, self.deprecated)
        members = {iri for iri in usable if not iri.startswith(BUILT_IN)}
        return members & self._in_scope() if self.schema.scope else members

    def why_empty(self) -> str:
        """What was read instead of entities, and which setting may help."""
        if self._named and self.schema.scope:
            found = (
                value
                for facts in self._facts.values()
                for _, number, value in _decode(facts)
                if self._roles[number] in (Role.TYPE, Role.BROADER)
            )
            return f"Nothing is within the scope. Commonest classes: {_commonest(Counter(found))}."
        if self._language_counts:
            return (
                f"No name is in the chosen languages. Found: {_commonest(self._language_counts)}."
            )
        if self._named:
            return "All that has a name is deprecated, or is a property or an ontology."
        if self._literal_counts:
            return (
                "Nothing with an IRI has a name; set label_properties. "
                f"Commonest predicates with text: {_commonest(self._literal_counts)}."
            )
        return "No name was found; see label_properties, graphs, languages and scope."

    def entities(self, members: set[str]) -> Iterator[Entity]:
        references: Counter[str] = Counter()
        for iri in members:
            references.update(
                {
                    value
                    for rank, number, value in _decode(self._facts[iri])
                    if rank < 0 and value in members and self._roles[number] is not Role.TYPE
                }
            )
        for iri in sorted(members):
            yield self._entity(iri, members, references.get(iri, 0))

    def links(self, members: set[str]) -> Iterator[tuple[str, str, str, bool]]:
        """Each statement between entities or of identity, with whether it is the latter."""
        predicates = list(self._numbers)
        for iri in sorted(members):
            found = {
                (iri, predicates[number], value, same)
                for rank, number, value in _decode(self._facts[iri])
                if rank < 0 and ((same := self._roles[number] is Role.SAME) or value in members)
            }
            yield from sorted(found)

    def _entity(self, iri: str, members: set[str], references: int) -> Entity:
        values: list[dict[str, None]] = [{} for _ in Role]
        for _, number, value in sorted(_decode(self._facts[iri])):
            values[self._roles[number]][value] = None
        labels = values[Role.LABEL] or dict.fromkeys(list(values[Role.ALIAS])[:1])
        parents = values[Role.BROADER] | values[Role.PART_OF]
        related = sorted((values[Role.RELATED] | values[Role.SAME]).keys() - parents.keys())
        if len(related) > MOST_RELATED:
            related = sorted(related, key=lambda other: other not in members)[:MOST_RELATED]
        return Entity(
            iri=iri,
            labels=tuple(labels),
            aliases=tuple(alias for alias in values[Role.ALIAS] if alias not in labels),
            description=next(iter(values[Role.DESCRIPTION]), "")[:LONGEST_DESCRIPTION],
            types=tuple(values[Role.TYPE]),
            parents=tuple(parents),
            related=tuple(related),
            size=max(map(_size, values[Role.SIZE]), default=0.0),
            references=references,
        )

    def _in_scope(self) -> set[str]:
        children: dict[Role, defaultdict[str, list[str]]] = {
            Role.BROADER: defaultdict(list),
            Role.TYPE: defaultdict(list),
        }
        for subject, facts in self._facts.items():
            for _, number, value in _decode(facts):
                if (below := children.get(self._roles[number])) is not None:
                    below[value].append(subject)
        classes = set(self.schema.scope)
        waiting = list(classes)
        while waiting:
            found = set(children[Role.BROADER].pop(waiting.pop(), ())) - classes
            classes |= found
            waiting += found
        return classes.union(*(children[Role.TYPE].get(iri, ()) for iri in classes))


def _is_no_entity(subject: str, its_type: str) -> bool:
    # Wikibase describes each sitelink as an article with the entity's own name.
    return its_type in SCHEMA_TYPES or (its_type == ARTICLE and "/wiki/" in subject)


def _commonest(counts: Counter[str]) -> str:
    return ", ".join(f"{value} ({count})" for value, count in counts.most_common(8)) or "none"


def _size(value: str) -> float:
    try:
        size = float(value)
    except ValueError:
        return 0.0
    return size if 0 < size < math.inf else 0.0
