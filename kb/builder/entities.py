"""Decides which of a source's subjects are entities, and builds their records."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from kb.builder.records import RecordReader
from kb.builder.statements import NODE, Statements
from kb.entity import Entity
from kb.guessing import is_called_a_name, likeliest_name, local_name, name_in_iri
from kb.schema import BLANK, Statement
from kb.vocabulary import (
    ARTICLE,
    BUILT_IN,
    CLASS_TYPES,
    DEPRECATED_CLASSES,
    HELD,
    INVERSES,
    NAME_SOURCES,
    NAMING,
    PROPERTY_TYPES,
    SCHEMA_TYPES,
    SUBCLASS,
    Role,
    obo_iri,
)

_VOCABULARIES = ("http://www.w3.org/", "http://purl.org/dc/", "http://xmlns.com/")
"""Importing these adds no entities."""
_NAME_SAMPLE = 1000
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_TYPE, _BROADER = Role.TYPE, Role.BROADER  # Looking an enum's member up is slow.


class EntityBuilder:
    """The result does not depend on the statements' order, so a file and its endpoint agree."""

    def __init__(self, statements: Statements, whole: bool = True) -> None:
        """From less than the `whole` source, it cannot be told that no instance has a name."""
        self._statements = statements
        self._records = RecordReader(statements)
        self._roles = self._records.roles
        self.deprecated: set[str] = set()
        self.holders: set[str] = set()
        """Nodes that hold the text of a name or description for another."""
        self._named: set[str] = set()
        self._nameless: set[str] = set()
        self._classes: set[str] = set()
        self._properties: set[str] = set()
        self._excluded: set[str] = set()
        self._successors: defaultdict[str, set[str]] = defaultdict(set)
        self._groups: set[str] = set()
        """Those of the scope that anything is said to be in."""
        self._survey()
        self._name_the_nameless(whole)

    @property
    def warnings(self) -> list[str]:
        """What was left out of the source or had to be guessed, in sentences."""
        return self._statements.warnings + [
            f"The scope's {stated} is not in the knowledge base"
            for stated, iris in self._statements.schema.stated_scope.items()
            if self.members
            and not any(self._statements[iri] or iri in self._groups for iri in iris)
        ]

    @cached_property
    def members(self) -> set[str]:
        """The IRIs of the entities: named, in use, and within the scope."""
        members = self._usable(self._named)
        return members & self._in_scope if self._statements.schema.scope else members

    @cached_property
    def replacements(self) -> dict[str, str]:
        """For each obsolete IRI with one successor, the IRI that is in use at the chain's end."""
        replacements = {}
        for old in self._successors.keys() - self._usable(self._named & self._successors.keys()):
            new, seen = old, set()
            while new not in seen and len(successors := self._successors.get(new, ())) == 1:
                seen.add(new)
                new = min(successors)
                if new not in self.deprecated and (
                    new in self._named or new not in self._successors
                ):
                    replacements[old] = new
                    break
        return replacements

    def entities(self, members: Collection[str] | None = None) -> Iterator[Entity]:
        """By IRI. Of `nodes`, those without a name come with no labels."""
        members = self.members if members is None else members
        counted = [role is not Role.TYPE for role in self._roles]
        references: Counter[str] = Counter()
        for iri in members:
            references.update(
                {
                    value
                    for rank, number, value in self._statements[iri]
                    if rank == NODE and value in members and counted[number]
                }
            )
        replaced = defaultdict(list)
        for old, new in sorted(self.replacements.items()):
            replaced[new].append(old)
        for iri in sorted(members):
            yield self._records.entity(
                iri, members, self._nameless, references.get(iri, 0), replaced.get(iri, ())
            )

    def nodes(self) -> set[str]:
        """The members, the declared properties, and what lacks only a name, such as an address."""
        others = self._usable(self._nameless) | self._in_use(self._properties)
        return self.members | (others & self._in_scope if self._statements.schema.scope else others)

    def links(self, members: Collection[str] | None = None) -> Iterator[tuple[str, str, str, bool]]:
        """Each statement between entities or of identity, with whether it is the latter."""
        members = self.members if members is None else members
        predicates = self._records.predicates
        identities = [role is Role.SAME for role in self._roles]
        for iri in sorted(members):
            found = {
                (iri, predicates[number], value, identities[number])
                for rank, number, value in self._statements[iri]
                if rank == NODE
                and (value in members or (identities[number] and not value.startswith(BLANK)))
            }
            yield from sorted(found)

    def name_sources(self, iri: str) -> dict[str, str]:
        return self._statements.name_cells.get(iri) or {
            self._records.predicates[number]: value
            for rank, number, value in sorted(self._statements[iri], reverse=True)
            if rank != NODE and self._roles[number] in NAME_SOURCES
        }

    def why_empty(self) -> str:
        """What was read instead of entities, and which setting may help."""
        facts = (fact for _, facts in self._statements.items() for fact in facts)
        if self._statements.schema.scope and (self._named or not self._statements.unread_languages):
            groups = (Role.TYPE, Role.BROADER, Role.IN_SCHEME)
            found = Counter(value for _, number, value in facts if self._roles[number] in groups)
            stated = ", ".join(self._statements.schema.stated_scope)
            return f"Nothing is within the scope {stated}. Commonest classes: {_commonest(found)}."
        if languages := self._statements.unread_languages:
            return f"No name is in the chosen languages. Found: {_commonest(languages)}."
        if self._named:
            return "All that has a name is deprecated, or is a property or an ontology."
        predicates = self._records.predicates
        if found := Counter(predicates[number] for rank, number, _ in facts if rank != NODE):
            return (
                "Nothing with an IRI has a name; set label_properties. "
                f"Commonest predicates with text: {_commonest(found)}."
            )
        return "No name was found in it; if it has any, see the settings graphs and languages."

    def _usable(self, subjects: set[str]) -> set[str]:
        return self._in_use(subjects - self._properties)

    def _in_use(self, subjects: set[str]) -> set[str]:
        usable = subjects.difference(self._excluded, self.deprecated, self.holders)
        return {iri for iri in usable if not iri.startswith((*BUILT_IN, BLANK))}

    def _survey(self) -> None:
        """One pass over everything, for what cannot be seen from a subject's own statements."""
        roles, holding = self._roles, self._records.holding
        naming = [role in NAMING for role in roles]
        plain = {
            *HELD,
            *NAMING,
            Role.SIZE,
            Role.START,
            Role.END,
            Role.PART_OF,
            Role.SAME,
            Role.OTHER,
        }
        special = [role not in plain for role in roles]
        inverses: list[Statement] = []
        through_holders = []
        for subject, facts in self._statements.items():
            named = holds = False
            for rank, number, value in facts:
                if special[number]:
                    if roles[number] in INVERSES:
                        if rank == NODE:
                            inverses.append((value, INVERSES[roles[number]], subject, None))
                    else:
                        self._note(subject, number, value, rank == NODE)
                elif rank != NODE:
                    named = named or naming[number]
                elif holding[number]:
                    self.holders.add(value)
                    holds = holds or naming[number]
                elif naming[number] and value.startswith(BLANK):
                    self.holders.add(value)
                    holds = True
            if named:
                self._named.add(subject)
            elif holds:
                through_holders.append(subject)
            else:
                self._nameless.add(subject)
        self._statements.add(inverses)
        # A synonym may also be given as another class, which stays an entity.
        self.holders -= self._classes
        self._note_redirects()
        for subject in through_holders:
            (self._named if self._records.names(subject) else self._nameless).add(subject)
        self._nameless -= self._excluded
        self._named -= (blank := {node for node in self._named if node.startswith(BLANK)})
        if unlinkable := blank - self.holders - self._excluded:
            example = min(name for node in unlinkable for name in self._records.names(node))
            self._statements.warn(
                f"Left out, because they have a name but no IRI: {len(unlinkable):,}, "
                f"such as {example[:100]!r}"
            )

    def _note(self, subject: str, number: int, value: str, is_node: bool) -> None:
        role = self._roles[number]
        if role is _TYPE:
            if value in CLASS_TYPES:
                self._classes.add(subject)
            elif value in PROPERTY_TYPES:
                self._properties.add(subject)
            # Wikibase describes each sitelink as an article with the entity's own name.
            elif value in SCHEMA_TYPES or (value == ARTICLE and "/wiki/" in subject):
                self._excluded.add(subject)
            elif value in DEPRECATED_CLASSES:
                self.deprecated.add(subject)
        elif role is _BROADER:
            if value in DEPRECATED_CLASSES:
                self.deprecated.add(subject)
            elif self._records.predicates[number] == SUBCLASS:
                self._classes.add(subject)
        elif role is Role.DISAMBIGUATES:
            self._excluded.add(subject)
        elif role is Role.IMPORTS and not value.startswith(_VOCABULARIES):
            self._statements.warn(
                f"It imports {value}, which is not read; add that as a source too"
            )
        elif role is Role.SUBPROPERTY:
            self._properties.add(subject)
        elif role in (Role.DEPRECATED, Role.ACTIVE):
            if _FLAGS.get(value.lower()) == (role is Role.DEPRECATED):
                self.deprecated.add(subject)
        elif role in (Role.REPLACED_BY, Role.REPLACES):
            other = value if is_node else obo_iri(value)
            old, new = (subject, other) if role is Role.REPLACED_BY else (other, subject)
            self._successors[old].add(new)

    def _note_redirects(self) -> None:
        """Wikidata leaves nothing but `owl:sameAs` of an item that was merged into another."""
        for subject in (self._nameless | self.deprecated) - self._successors.keys():
            facts = self._statements[subject]
            same = {value for _, number, value in facts if self._roles[number] is Role.SAME}
            if same and (len(facts) == 1 or subject in self.deprecated):
                self._successors[subject] = same
                self._nameless.discard(subject)

    def _name_the_nameless(self, whole: bool) -> None:
        """Classes are named after their IRIs, and instances by the likeliest of their texts."""
        # Their names may be there, under other properties or in other languages.
        if Role.LABEL in self._statements.schema.replaced or self._statements.unread_languages:
            return
        nameless = self._usable(self._nameless)
        instances = nameless - self._classes
        named = self._usable(self._named)
        only_schema = whole and named <= self._classes
        found = {
            iri: name_in_iri(iri) for iri in self._nameless & (self._classes | self._properties)
        }
        for types, iris in self._by_type(instances).items():
            # An ontology's or thesaurus's own records, such as its licence, stay nameless.
            is_data = only_schema and (not named or not named.isdisjoint(types))
            texts = {iri: self._records.texts(iri) for iri in iris[:_NAME_SAMPLE]}
            columns = defaultdict(list)
            for predicate, value in sorted(pair for pairs in texts.values() for pair in pairs):
                if is_data or is_called_a_name(local_name(predicate)):
                    columns[predicate].append(value)
            if chosen := likeliest_name(columns):
                if not is_called_a_name(local_name(chosen)):
                    self._statements.warn(
                        f"Names are taken from {chosen}; to choose another, set label_properties"
                    )
                found |= {iri: dict(self._records.texts(iri)).get(chosen, "") for iri in iris}
            elif is_data and types:
                found |= {iri: name_in_iri(iri) for iri in iris}
        self._records.fallback_names = {iri: name for iri, name in found.items() if name}
        self._named |= self._records.fallback_names.keys() & nameless
        self._nameless -= self._records.fallback_names.keys()

    def _by_type(self, iris: Iterable[str]) -> dict[frozenset[str], list[str]]:
        groups = defaultdict(list)
        for iri in sorted(iris):
            facts = self._statements[iri]
            groups[frozenset(v for _, n, v in facts if self._roles[n] is _TYPE)].append(iri)
        return groups

    @cached_property
    def _in_scope(self) -> set[str]:
        children: defaultdict[str, list[str]] = defaultdict(list)
        instances: defaultdict[str, list[str]] = defaultdict(list)
        below = {
            Role.BROADER: children,
            Role.TOP_OF: children,
            Role.TYPE: instances,
            Role.IN_SCHEME: instances,
        }
        for subject, facts in self._statements.items():
            for _, number, value in facts:
                if (groups := below.get(self._roles[number])) is not None:
                    groups[value].append(subject)
        classes = set(self._statements.schema.scope)
        self._groups = {iri for iri in classes if iri in children or iri in instances}
        waiting = list(classes)
        while waiting:
            found = set(children.pop(waiting.pop(), ())) - classes
            classes |= found
            waiting += found
        return classes.union(*(instances.get(iri, ()) for iri in classes))


def _commonest(counts: Counter[str]) -> str:
    return ", ".join(f"{value} ({count})" for value, count in counts.most_common(8)) or "none"
