"""Reads one subject's record out of the statements: its names, parts, types, dates and links."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from kb.builder.statements import NODE, Statements
from kb.dates import Years, plain_span, year_of, years_of
from kb.entity import Entity, NameKind, NamePart
from kb.guessing import local_name, name_in_iri
from kb.names import name_key
from kb.schema import BLANK
from kb.vocabulary import (
    CLASS_TYPES,
    HELD,
    HELD_TEXT,
    INVERSES,
    LABEL,
    NAMES,
    NOTATION,
    PARTS,
    PREFIXES,
    SUBPROPERTY,
    Role,
)

MOST_RELATED = 100
LONGEST_DESCRIPTION = 2000
MOST_BORROWED = 20
"""How many texts an entity takes from a nameless node that it points to, such as its address."""

HOLDER_DEPTH = 2
"""A MeSH heading has concepts, which have terms, which have the texts."""

_OBSOLETE = re.compile(r"(?i)^\[?obsolete\]?[:_ ]+| \(obsolete\)$")
_PAGES = re.compile(r"(?i)pag|seite|pp$|phone|tel$|issn|id$")
_UNTELLING = tuple(PREFIXES[prefix] for prefix in ("rdf", "rdfs", "owl", "skos", "wikibase"))
_NO_NAMES = frozenset({PREFIXES["crm"] + "E42_Identifier"})
# Looking an enum's member up is slow, and these are needed for every entity.
_LABEL, _ALIAS, _DESCRIPTION, _SIZE = Role.LABEL, Role.ALIAS, Role.DESCRIPTION, Role.SIZE
_TYPE, _BROADER, _PART_OF, _OTHER = Role.TYPE, Role.BROADER, Role.PART_OF, Role.OTHER
_START, _END, _DATE, _SAME = Role.START, Role.END, Role.DATE, Role.SAME
_SCOPED = frozenset(NAMES[2:])
_PERSONAL = frozenset({*PARTS, Role.FALLBACK_TITLE})
_DATES = frozenset({_START, _END, _DATE})
_UNLISTED = frozenset({*NAMES, *PARTS, Role.DEPRECATED, Role.ACTIVE})

_Values = defaultdict[Role, dict[str, int]]
"""For each role, its values in the order of display, each with its property's number."""
_Entry = tuple[int, int, str, Role, int]
"""The language's rank, the property's precedence, the value, its role and the property's number."""


class RecordReader:
    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self.predicates = list(statements.numbers)
        self.fallback_names: dict[str, str] = {}
        schema = statements.schema
        schema.inherit(self._subproperties())
        known = {iri: (role, rank) for rank, (iri, role) in enumerate(schema.roles.items())}
        self.roles: list[Role] = []
        """By the property's number, as are the following."""
        self._precedence: list[int] = []
        for predicate in self.predicates:
            role, rank = known.get(predicate) or schema.guess(predicate, self._labels(predicate))
            self.roles.append(role)
            self._precedence.append(rank if predicate in known else len(known) + rank)
        self.holding = [schema.roles.get(predicate) in HELD for predicate in self.predicates]
        """Whether a node that the property points to is only the holder of a text."""
        self._listed_as = [
            _listed_as(predicate, role, predicate in known)
            for predicate, role in zip(self.predicates, self.roles, strict=True)
        ]
        self._link_roles = [
            role if role in (_TYPE, _BROADER, _PART_OF, _SAME, *INVERSES) else _OTHER
            for role in self.roles
        ]
        self._type_labels: dict[tuple[str, ...], str] = {}

    def entity(
        self,
        iri: str,
        members: Container[str],
        nameless: Container[str],
        references: int,
        replaced: Sequence[str],
    ) -> Entity:
        values, nodes, literals = self._read(iri, nameless)
        types = tuple(nodes.get(_TYPE, ()))
        if (type_label := self._type_labels.get(types)) is None:
            type_label = self._type_labels[types] = self._type_label(types)
        if not (labels := tuple(values[_LABEL])):
            labels = self._other_labels(values) or tuple(
                filter(None, [self.fallback_names.get(iri)])
            )
            literals = {pair for pair in literals if pair[1] not in labels}
        if description := next(iter(values[_DESCRIPTION]), ""):
            literals.discard((self.predicates[values[_DESCRIPTION][description]], description))
        for old in replaced:
            former = (_OBSOLETE.sub("", name) for name in self.names(old))
            values[Role.FORMER_NAME] |= dict.fromkeys(filter(None, former), 0)
        aliases, kinds = _aliases(values, labels)
        parents = nodes[_BROADER] | nodes[_PART_OF]
        related = sorted((nodes[_OTHER].keys() | nodes[_SAME].keys()) - parents.keys())
        if len(related) > MOST_RELATED:
            related = sorted(related, key=lambda other: other not in members)[:MOST_RELATED]
        start, end = _years(values, types, labels, literals)
        personal = not _PERSONAL.isdisjoint(values)
        return Entity(
            iri=iri,
            labels=labels,
            aliases=aliases,
            description=description[:LONGEST_DESCRIPTION],
            types=types,
            parents=tuple(parents),
            related=tuple(related),
            size=max(map(_size, values[_SIZE]), default=0.0),
            references=references,
            alias_kinds=kinds,
            name_parts=_parts(values, labels, type_label) if personal else (),
            type_label=type_label,
            start_year=start,
            end_year=end,
            literals=tuple(sorted(literals)),
            same_as=tuple(nodes[_SAME]),
        )

    def names(self, subject: str) -> list[str]:
        """Its labels and exact aliases."""
        values, _, _ = self._read(subject, ())
        return [*(values[_LABEL] or self._other_labels(values)), *values[_ALIAS]]

    def texts(self, subject: str) -> list[tuple[str, str]]:
        """Property and value of its texts that play no known part."""
        return sorted(
            (self.predicates[number], value)
            for rank, number, value in self._statements[subject]
            if rank != NODE and self.roles[number] is _OTHER
        )

    def _read(
        self, subject: str, nameless: Container[str]
    ) -> tuple[_Values, _Values, set[tuple[str, str]]]:
        """Its texts and its nodes by role, and its other literals."""
        roles, precedence, listed_as = self.roles, self._precedence, self._listed_as
        entries: list[_Entry] = []
        literals = set()
        for rank, number, value in self._statements[subject]:
            if rank != NODE:
                entries.append((rank, precedence[number], value, roles[number], number))
                continue
            blank = value.startswith(BLANK)
            if self.holding[number] or (blank and roles[number] <= Role.FALLBACK_TITLE):
                entries += self._held(value, roles[number], number, HOLDER_DEPTH)
                continue
            role = self._link_roles[number]
            if role is _OTHER and (blank or value in nameless):
                literals.update(self._borrowed(number, value))
            if not blank:
                entries.append((NODE, precedence[number], value, role, number))
        entries.sort()
        values: _Values = defaultdict(dict)
        nodes: _Values = defaultdict(dict)
        for rank, _, value, role, number in entries:
            if rank == NODE:
                nodes[role][value] = number
            else:
                values[role][value] = number
                if predicate := listed_as[number]:
                    literals.add((predicate, value))
        return values, nodes, literals

    def _held(self, holder: str, role: Role, via: int, depth: int) -> Iterator[_Entry]:
        """What a holder says, as if its owner had said it with the property that leads there."""
        facts = self._statements[holder]
        if any(value in _NO_NAMES for _, _, value in facts):
            role = Role.NOTATION
        for rank, number, value in facts:
            inner = self.roles[number]
            if self.predicates[number] in HELD_TEXT or inner is Role.FALLBACK_NAME:
                inner = _LABEL
            # Only the preferred name gives its parts, and only an exact one its description.
            kept = PARTS if role is _LABEL else (_DESCRIPTION,) if role is _ALIAS else ()
            if inner in NAMES:
                inner = max(role, inner)
            elif inner not in kept:
                continue
            if rank != NODE:
                yield rank, self._precedence[via], value, inner, via
            elif depth > 1:
                yield from self._held(value, inner, via, depth - 1)

    def _borrowed(self, via: int, node: str) -> list[tuple[str, str]]:
        """The property is the path: two IRIs and a space between them."""
        texts = {
            (f"{self.predicates[via]} {self.predicates[number]}", value)
            for rank, number, value in self._statements[node]
            if rank != NODE
        }
        return sorted(texts)[:MOST_BORROWED]

    def _other_labels(self, values: _Values) -> tuple[str, ...]:
        """For what has no property that is known to give its label."""
        given, family, particle = (next(iter(values.get(part, ())), "") for part in PARTS[:3])
        names = self._foremost(values[Role.FALLBACK_NAME])
        # Beside one part, "name" may be the other, as in "Vorname, Name" and "nombre, apellido".
        lone = "" if given and family else given or family
        if lone and names and _may_be_other_part(names[0], lone):
            given, family = given or names[0], family or names[0]
            values[Role.GIVEN].setdefault(given, 0)
            values[Role.FAMILY].setdefault(family, 0)
            names = ()
        composed = " ".join(filter(None, (given, particle, family))) if given or family else ""
        aliases = [name for role in NAMES[1:] for name in values.get(role, ())]
        titles = self._foremost(values.get(Role.FALLBACK_TITLE, {}))
        return names or ((composed,) if composed else titles or tuple(aliases[:1]))

    def _foremost(self, values: dict[str, int]) -> tuple[str, ...]:
        """Those of the property that takes precedence."""
        best = min((self._precedence[number] for number in values.values()), default=0)
        return tuple(value for value, number in values.items() if self._precedence[number] == best)

    def _type_label(self, types: Iterable[str]) -> str:
        telling = [each for each in types if not each.startswith(_UNTELLING)]
        general = {value for each in telling for value in self._read(each, ())[1][_BROADER]}
        for each in sorted(telling, key=general.__contains__):
            plain = each == local_name(each)
            if label := next(iter(self.names(each)), "") or (each if plain else name_in_iri(each)):
                return label
        return ""

    def _labels(self, predicate: str) -> list[str]:
        label = self._statements.numbers.get(LABEL)
        return [
            value for _, number, value in sorted(self._statements[predicate]) if number == label
        ]

    def _subproperties(self) -> Iterator[tuple[str, str]]:
        """The ancestry of the properties that are in use."""
        subproperty = self._statements.numbers[SUBPROPERTY]
        seen = set(waiting := list(self.predicates))
        while waiting:
            for _, number, parent in self._statements[child := waiting.pop()]:
                if number == subproperty:
                    yield child, parent
                    waiting += {parent} - seen
                    seen.add(parent)


def _listed_as(predicate: str, role: Role, known: bool) -> str:
    """The property under which its texts are among an entity's literals, if they are."""
    if role in _UNLISTED or (known and role is _DESCRIPTION):
        return ""
    return NOTATION if role is Role.NOTATION else predicate


def _aliases(
    values: _Values, labels: Sequence[str]
) -> tuple[tuple[str, ...], tuple[NameKind, ...]]:
    if _SCOPED.isdisjoint(values):
        return tuple([alias for alias in values[_ALIAS] if alias not in labels]), ()
    kinds: dict[str, NameKind] = {}
    for role in NAMES[1:]:
        for alias in values[role]:
            if alias not in labels:
                kinds.setdefault(alias, NameKind(role))
    scoped = any(kind != NameKind.EXACT for kind in kinds.values())
    return tuple(kinds), tuple(kinds.values()) if scoped else ()


def _may_be_other_part(name: str, part: str) -> bool:
    words = name_key(name).split()
    return "," not in name and len(words) <= 3 and set(words).isdisjoint(name_key(part).split())


def _parts(
    values: _Values, labels: Container[str], type_label: str
) -> tuple[tuple[NamePart, str], ...]:
    parts = [(part, text) for part in NamePart for text in values.get(PARTS[part], ())]
    if parts or "person" in type_label.lower():
        titles = values.get(Role.FALLBACK_TITLE, ())
        parts += [(NamePart.TITLE, title) for title in titles if title not in labels]
    return tuple(parts)


def _years(
    values: _Values, types: Sequence[str], labels: Sequence[str], literals: set[tuple[str, str]]
) -> Years:
    start = end = None
    if not _DATES.isdisjoint(values):
        start = next(filter(None, map(year_of, values[_START])), None)
        end = next(filter(None, map(year_of, values[_END])), None)
        # A time of day, or any date of a class or concept, says when the record was made.
        if not (start or end) and CLASS_TYPES.isdisjoint(types):
            spans = (years_of(date) for date in values[_DATE] if ":" not in date)
            start, end = next(filter(any, spans), (None, None))
    if start or end:
        return start, end
    short = [value for name, value in literals if 8 < len(value) < 12 and not _PAGES.search(name)]
    return next(filter(None, map(plain_span, [*labels[:1], *sorted(short)])), (None, None))


def _size(value: str) -> float:
    try:
        size = float(value)
    except ValueError:
        return 0.0
    return size if 0 < size < math.inf else 0.0
