"""A remote source: one endpoint, or each knowledge base of an INCEpTION project."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import quote

import msgspec

from kb.builder import EntityBuilder
from kb.entity import Entity
from kb.errors import KnowledgeBaseError
from kb.records import HOLDER_DEPTH
from kb.schema import Schema, Statement
from kb.settings import KnowledgeBaseSettings
from kb.sparql.dataset import Dataset, Layout, batches
from kb.sparql.endpoint import Endpoint
from kb.statements import Statements
from kb.vocabulary import HELD, is_iri


class _Listed(msgspec.Struct):
    id: str
    name: str


class _Listing(msgspec.Struct):
    body: list[_Listed] = []


class Remote:
    def __init__(
        self,
        settings: KnowledgeBaseSettings,
        layouts: Iterable[Layout],
        on_error: Callable[[str], None] | None = None,
    ) -> None:
        self.schema = Schema(settings)
        base = settings.inception_project[0] if settings.inception_project else settings.source
        self.datasets = [
            Dataset(settings, Endpoint(settings, base + each.path, on_error), each, self.schema)
            for each in layouts
        ]

    @staticmethod
    def contact(settings: KnowledgeBaseSettings, on_error: Callable[[str], None]) -> list[Layout]:
        """One trivial request. Returns where the data is, with nothing surveyed yet."""
        if not settings.inception_project:
            Endpoint(settings, settings.source, on_error).select("SELECT (1 AS ?one) WHERE {}")
            return [Layout()]
        project, chosen = settings.inception_project
        listing = Endpoint(settings, f"{project}/kbs", on_error)
        listed = listing.get(msgspec.json.Decoder(_Listing).decode).body
        ids = [each.id for each in listed if chosen in (None, each.id, each.name)]
        if not ids:
            raise KnowledgeBaseError(
                f"{project} has no enabled knowledge base{f' {chosen!r}' if chosen else ''}. "
                f"It has: {', '.join(each.name for each in listed) or 'none'}"
            )
        return [Layout(f"/kbs/{quote(each, safe='')}/sparql") for each in ids]

    @property
    def layouts(self) -> list[Layout]:
        return [dataset.layout for dataset in self.datasets]

    def survey(self) -> None:
        for dataset in self.datasets:
            dataset.survey()

    def fingerprint(self) -> str:
        return " ".join(dataset.fingerprint() for dataset in self.datasets).strip()

    def subjects(self) -> list[str]:
        return sorted(set().union(*(dataset.subjects() for dataset in self.datasets)))

    def statements(self, iris: Sequence[str], deadline: float | None = None) -> list[Statement]:
        return [each for dataset in self.datasets for each in dataset.statements(iris, deadline)]

    def collect(self, iris: Sequence[str], deadline: float | None = None) -> EntityBuilder:
        statements = Statements(self.schema)
        for batch in self.with_holders(iris, deadline):
            statements.add(batch)
        return EntityBuilder(statements)

    def with_holders(
        self, iris: Sequence[str], deadline: float | None = None
    ) -> Iterator[list[Statement]]:
        """In batches, what is said of the subjects and of the nodes that hold their names."""
        holding = set(self.schema.properties(*HELD))
        seen = set(iris)
        for _ in range(1 + HOLDER_DEPTH):
            holders: set[str] = set()
            for batch in batches(iris):
                yield (statements := self.statements(batch, deadline))
                holders.update(
                    value
                    for _, predicate, value, language in statements
                    if language is None and predicate in holding and is_iri(value)
                )
            seen.update(iris := sorted(holders - seen))

    def entities(self, iris: Sequence[str], deadline: float | None = None) -> list[Entity]:
        return list(self.collect(iris, deadline).entities())

    def contents(self) -> str:
        return " ".join(dataset.contents() for dataset in self.datasets)
