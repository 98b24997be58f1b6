"""The queries that read one endpoint's data."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec

from kb.guessing import is_called_a_name, local_name
from kb.schema import BLANK, LANGUAGE_NEUTRAL, Schema, Statement
from kb.settings import KnowledgeBaseSettings
from kb.sparql.endpoint import Endpoint
from kb.sparql.paging import select_all
from kb.sparql.transport import EndpointError
from kb.sparql.wikibase import NAMESPACES
from kb.vocabulary import (
    CLASS_TYPES,
    INVERSES,
    NAMING,
    ON_PROPERTY,
    SOME_VALUES,
    SUBCLASS,
    SUBPROPERTY,
    TYPE,
    Role,
    is_iri,
)

BATCH = 500
_T = TypeVar("_T")
_MEMBERSHIP = (Role.TYPE, Role.IN_SCHEME, Role.HAS_MEMBER)
_HIERARCHY = (Role.BROADER, Role.NARROWER, Role.TOP_OF, Role.HAS_TOP)
_STATEMENT_KEY = (
    'CONCAT(STR(?s), " ", STR(?p), " ", COALESCE(STR(?q), ""), " ", STR(?o), " ",'
    ' IF(isLiteral(?o), STR(LANG(?o)), "-"),'
    ' " ", IF(isLiteral(?o), COALESCE(STR(DATATYPE(?o)), ""), ""))'
)


class Layout(msgspec.Struct, frozen=True):
    """How an endpoint keeps its data, as surveyed at each sync."""

    path: str = ""
    """What follows the source in its URL."""
    hidden_graphs: bool = False
    """Whether named graphs hold what the default graph does not, as is Fuseki's way."""
    restrictions: bool = False
    naming: tuple[str, ...] = ()
    """The unknown properties whose names say that they give names."""
    subproperties: tuple[tuple[str, str], ...] = ()
    classes: tuple[str, ...] = ()
    """The scope with all its descendants."""


def values(variable: str, iris: Iterable[str]) -> str:
    return f"VALUES {variable} {{ {' '.join(f'<{iri}>' for iri in iris if is_iri(iri))} }}"


def batches(items: Sequence[_T], size: int = BATCH) -> Iterator[Sequence[_T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Dataset:
    def __init__(
        self, settings: KnowledgeBaseSettings, endpoint: Endpoint, layout: Layout, schema: Schema
    ) -> None:
        """Teaches the schema what the layout knows."""
        self.settings = settings
        self.endpoint = endpoint
        self.schema = schema
        self._adopt(layout)

    def survey(self) -> None:
        if self.settings.live != "wikidata":
            self._learn(hidden_graphs=not self.settings.graphs and self._hides_graphs())
            pattern = f"?s <{SUBPROPERTY}> ?o FILTER(isIRI(?s) && isIRI(?o))"
            key = 'CONCAT(STR(?s), " ", STR(?o))'
            rows = select_all(self.endpoint, "?s ?o", self.anywhere(pattern), key)
            self._learn(
                subproperties=tuple(sorted((str(row["s"]), str(row["o"])) for row in rows)),
                naming=() if self.settings.live or self.settings.scope else self._naming(),
                restrictions=self._uses(SOME_VALUES),
            )
        self._learn(classes=self._descendants())

    def anywhere(self, pattern: str) -> str:
        """The pattern, matched in each of the graphs that are read."""
        if self.settings.graphs:
            return " UNION ".join(
                f"{{ GRAPH <{graph}> {{ {pattern} }} }}" for graph in self.settings.graphs
            )
        if self.layout.hidden_graphs:
            return f"{{ {pattern} }} UNION {{ GRAPH ?graph {{ {pattern} }} }}"
        return f"{{ {pattern} }}"

    def subjects(self) -> set[str]:
        """Everything that may be an entity."""
        if not self.settings.scope:
            classes = f"{{ {values('?o', sorted(CLASS_TYPES))} ?s <{TYPE}> ?o }}"
            named = self._subjects(self._named(Role.DEPRECATED, Role.SUBPROPERTY))
            return named | self._subjects(f"{classes} UNION {{ ?s <{SUBCLASS}> ?o }}")
        found = (self._linked(self.layout.classes, role) for role in _MEMBERSHIP)
        return set(self.layout.classes).union(*found)

    def fingerprint(self) -> str:
        """Changes when an entity is added; empty if nothing cheaper than `subjects` tells."""
        if self.settings.scope:
            return ""
        query = f"SELECT (COUNT(*) AS ?names) WHERE {{ {self.anywhere(self._named())} }}"
        return " ".join(str(row.get("names")) for row in self.endpoint.select(query))

    def is_wikidata(self) -> bool:
        """Its query service says when it was last updated."""
        pattern = "<http://www.wikidata.org> <http://schema.org/dateModified> ?o"
        return bool(self.endpoint.select(f"SELECT ?o WHERE {{ {pattern} }} LIMIT 1"))

    def knows(self, iris: Collection[str]) -> bool:
        patterns = (f"{values(end, iris)} ?s ?p ?o" for end in ("?s", "?o"))
        queries = (f"SELECT ?p WHERE {{ {self.anywhere(each)} }} LIMIT 1" for each in patterns)
        return any(map(self.endpoint.select, queries))

    def some_names(self, limit: int) -> list[str]:
        pattern = self.anywhere(f"{self._named()} FILTER(isLiteral(?o))")
        rows = self.endpoint.select(f"SELECT ?o WHERE {{ {pattern} }} LIMIT {limit}")
        return [str(row["o"]) for row in rows]

    def statements(
        self, iris: Sequence[str], deadline: float | None = None, only: Role | None = None
    ) -> list[Statement]:
        """All that is said of a batch of subjects, or all in one role."""
        if not any(map(is_iri, iris)):
            return []
        subjects, wanted = values("?s", iris), self._wanted_values()
        properties = self.schema.properties(*Role if only is None else [only])
        if self.settings.live == "wikidata":
            # An item has thousands of statements. No reply is capped, so none is counted.
            own = self.settings.own_properties
            known = (iri for iri in properties if iri.startswith(NAMESPACES) or iri in own)
            pattern = f"{subjects} {values('?p', known)} ?s ?p ?o {wanted}"
            rows = self.endpoint.select(f"SELECT ?s ?p ?o WHERE {{ {pattern} }}", deadline)
        else:
            patterns = [f"{values('?p', properties)} ?s ?p ?o"] if only is not None else self._all()
            pattern = " UNION ".join(self.anywhere(f"{subjects} {p} {wanted}") for p in patterns)
            rows = select_all(self.endpoint, "?s ?p ?q ?o", pattern, _STATEMENT_KEY, deadline)
        statements: list[Statement] = []
        for row in rows:
            subject, predicate, term = str(row["s"]), str(row["p"]), row["o"]
            if "q" in row:
                # A blank node's name holds for one reply only, so it is named after its place.
                holder = f"{BLANK}{subject} {predicate}"
                statements.append((subject, predicate, holder, None))
                subject, predicate = holder, str(row["q"])
            if term.type.endswith("literal"):
                statements.append((subject, predicate, str(term), term.language))
            elif term.type == "uri":
                statements.append((subject, predicate, str(term), None))
        return statements

    def contents(self) -> str:
        """What the endpoint holds, in words, for when none of it is an entity."""
        graphs = []
        if self._has_graphs():
            query = "SELECT DISTINCT ?g WHERE { GRAPH ?g { ?s ?p ?o } } LIMIT 10"
            graphs = [f"<{row['g']}>" for row in self.endpoint.select(query)]
        sample = f"SELECT ?p WHERE {{ {self.anywhere('?s ?p ?o')} }} LIMIT 100000"
        rows = self.endpoint.select(
            f"SELECT ?p (COUNT(*) AS ?n) WHERE {{ {{ {sample} }} }} GROUP BY ?p"
            " ORDER BY DESC(?n) LIMIT 8"
        )
        predicates = [f"<{row['p']}> ({row['n']})" for row in rows if "p" in row]
        return (
            f"Named graphs at {self.endpoint.location}: {', '.join(graphs) or 'none'}. "
            f"Commonest predicates in the graphs read: {', '.join(predicates) or 'none'}."
        )

    def _all(self) -> list[str]:
        patterns = ["?s ?p ?o", "?s ?p ?node . ?node ?q ?o FILTER(isBlank(?node) && isLiteral(?o))"]
        if self.layout.restrictions:
            patterns.append(f"?s <{SUBCLASS}> ?node . ?node <{ON_PROPERTY}> ?p; <{SOME_VALUES}> ?o")
        return patterns

    def _adopt(self, layout: Layout) -> None:
        self.layout = layout
        self.schema.inherit(layout.subproperties)
        self.schema.scope = self.schema.scope.union(layout.classes)

    def _learn(self, **findings: object) -> None:
        self._adopt(msgspec.structs.replace(self.layout, **findings))

    def _has_graphs(self, condition: str = "") -> bool:
        sample = "SELECT ?s ?p ?o WHERE { GRAPH ?g { ?s ?p ?o } } LIMIT 1000"
        try:
            return bool(self.endpoint.select(f"SELECT ?p {{ {{ {sample} }} {condition} }} LIMIT 1"))
        except EndpointError as error:
            if error.status != 400:
                raise
            return False  # A store of plain triples refuses the word GRAPH.

    def _hides_graphs(self) -> bool:
        return self._has_graphs("FILTER NOT EXISTS { ?s ?p ?o }")

    def _uses(self, predicate: str) -> bool:
        pattern = self.anywhere(f"?s <{predicate}> ?o")
        return bool(self.endpoint.select(f"SELECT ?s WHERE {{ {pattern} }} LIMIT 1"))

    def _naming(self) -> tuple[str, ...]:
        sample = f"SELECT ?p WHERE {{ {self.anywhere('?s ?p ?o')} }} LIMIT 1000000"
        rows = select_all(self.endpoint, "?p", f"{{ {sample} }}", "STR(?p)")
        unknown = sorted({str(row["p"]) for row in rows} - self.schema.roles.keys())
        return tuple(
            iri
            for iri in unknown
            if self.schema.guess(iri)[0] in NAMING or is_called_a_name(local_name(iri))
        )

    def _named(self, *also: Role) -> str:
        properties = [*self.schema.properties(*NAMING, *also), *self.layout.naming]
        return f"{values('?p', properties)} ?s ?p ?o"

    def _subjects(self, pattern: str) -> set[str]:
        rows = select_all(
            self.endpoint, "?s", self.anywhere(f"{pattern} FILTER(isIRI(?s))"), "STR(?s)"
        )
        return {str(row["s"]) for row in rows}

    def _linked(self, targets: Collection[str], role: Role) -> set[str]:
        """What is directly below the targets."""
        triple = "?o ?p ?s" if role in INVERSES else "?s ?p ?o"
        properties = values("?p", self.schema.properties(role))
        found: set[str] = set()
        for batch in batches(sorted(filter(is_iri, targets))):
            found |= self._subjects(f"{values('?o', batch)} {properties} {triple}")
        return found

    def _descendants(self) -> tuple[str, ...]:
        """Level by level, since a property path stops at a graph's border."""
        classes: set[str] = set()
        level = set().union(*self.schema.stated_scope.values())
        while level:
            classes |= level
            level = set().union(*(self._linked(level, role) for role in _HIERARCHY)) - classes
        return tuple(sorted(classes))

    def _wanted_values(self) -> str:
        if not self.settings.languages:
            return "FILTER(!isBlank(?o))"
        tests = [f'LANG(?o) = "{tag}"' for tag in LANGUAGE_NEUTRAL]
        tests += [f'langMatches(LANG(?o), "{tag}")' for tag in self.settings.languages]
        return f"FILTER(isIRI(?o) || {' || '.join(tests)})"
