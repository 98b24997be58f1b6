"""A remote source: one endpoint, or each knowledge base of an INCEpTION project."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import msgspec
from cachetools import TTLCache

from kb.builder import EntityBuilder, Statements
from kb.builder.records import HOLDER_DEPTH
from kb.entity import Entity
from kb.errors import KnowledgeBaseError
from kb.schema import Schema, Statement
from kb.settings import KnowledgeBaseSettings
from kb.sparql import wikibase
from kb.sparql.dataset import Dataset, Layout, batches
from kb.sparql.dialects import text_search
from kb.sparql.endpoint import Endpoint, Retries
from kb.vocabulary import BUILT_IN, HELD, Role, is_iri

_TEST_NAMES = 8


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
        retries: Retries,
        folder: Path,
    ) -> None:
        """Processes that share the folder share a public service's rate limit."""
        self.schema = Schema(settings)
        base = settings.inception_project[0] if settings.inception_project else settings.source
        public = settings.live == "wikidata"
        throttle = wikibase.throttle_of(base, folder) if public else None
        self._entity_search = wikibase.EntitySearch(settings, retries, folder) if public else None
        self.datasets = [
            Dataset(
                settings, Endpoint(settings, base + each.path, retries, throttle), each, self.schema
            )
            for each in layouts
        ]
        self._type_labels: TTLCache[str, list[Statement]] = TTLCache(10_000, 3600)
        self._lock = threading.Lock()

    @staticmethod
    def contact(settings: KnowledgeBaseSettings, retries: Retries, folder: Path) -> list[Layout]:
        """One trivial request. Returns where the data is, with nothing surveyed yet."""
        wikibase.require_contact(settings)
        if not settings.inception_project:
            (dataset,) = Remote(settings, [Layout()], retries, folder).datasets
            dataset.endpoint.select("SELECT (1 AS ?one) WHERE {}")
            return [Layout()]
        project, chosen = settings.inception_project
        listing = Endpoint(settings, f"{project}/kbs", retries)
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

    def contents(self) -> str:
        return " ".join(dataset.contents() for dataset in self.datasets)

    def statements(
        self, iris: Sequence[str], deadline: float | None = None
    ) -> Iterator[list[Statement]]:
        """In batches, what is said of the subjects and of the nodes that hold their names."""
        holding = set(self.schema.properties(*HELD))
        seen = set(iris)
        for _ in range(1 + HOLDER_DEPTH):
            holders: set[str] = set()
            for batch in batches(iris):
                found = [
                    each for part in self.datasets for each in part.statements(batch, deadline)
                ]
                holders |= _targets(found, holding)
                yield found
            seen.update(iris := sorted(holders - seen))

    def collect(self, iris: Sequence[str], deadline: float | None = None) -> EntityBuilder:
        """Its members may include the subjects' types."""
        collected = Statements(self.schema)
        typing = set(self.schema.properties(Role.TYPE))
        types: set[str] = set()
        for found in self.statements(iris, deadline):
            collected.add(found)
            types |= _targets(found, typing)
        collected.add(self._labels(sorted(types), deadline))
        return EntityBuilder(collected, whole=False)

    def entities(self, iris: Sequence[str], deadline: float | None = None) -> list[Entity]:
        builder = self.collect(iris, deadline)
        return list(builder.entities(builder.members.intersection(iris)))

    def search(
        self, texts: Sequence[str], unfinished: bool, deadline: float | None
    ) -> list[list[str]]:
        """The IRIs that the server's own search gives for each text."""
        if self._entity_search:
            return [self._entity_search.find(text, deadline) for text in texts]
        found = (text_search(dataset, texts, unfinished, deadline) for dataset in self.datasets)
        return [[iri for iris in hits for iri in iris] for hits in zip(*found, strict=True)]

    def check_search(self) -> None:
        """A server without a text index answers every search with nothing, and with no error."""
        for stated, iris in self.schema.stated_scope.items():
            if not any(dataset.knows(iris) for dataset in self.datasets):
                raise KnowledgeBaseError(f"The scope's {stated} is not in the knowledge base")
        for dataset in self.datasets:
            location = dataset.endpoint.location
            if self._entity_search:
                hits = self._entity_search.find("a", None)
                if hits and not dataset.statements(hits):
                    raise KnowledgeBaseError(
                        f"{location} knows nothing of {hits[0]}, which "
                        f"{dataset.settings.search_api} finds; check source and search_api"
                    )
            elif not (names := dataset.some_names(_TEST_NAMES)):
                raise KnowledgeBaseError(f"No names were found. {dataset.contents()}")
            elif not any(text_search(dataset, names, False, None)):
                raise KnowledgeBaseError(
                    f"The text search of {location} does not find its own name {names[0]!r}; "
                    "build its text index, or sync it by leaving out the setting live"
                )

    def _labels(self, types: Sequence[str], deadline: float | None) -> list[Statement]:
        with self._lock, self._type_labels.timer:
            known = {iri: self._type_labels[iri] for iri in types if iri in self._type_labels}
        new: dict[str, list[Statement]] = {iri: [] for iri in types if iri not in known}
        for batch in batches(list(new)):
            for dataset in self.datasets:
                for statement in dataset.statements(batch, deadline, Role.LABEL):
                    new.setdefault(statement[0], []).append(statement)
        with self._lock:
            self._type_labels.update(new)
        return [statement for found in (known | new).values() for statement in found]


def _targets(statements: Iterable[Statement], properties: set[str]) -> set[str]:
    return {
        value
        for _, predicate, value, language in statements
        if language is None
        and predicate in properties
        and is_iri(value)
        and not value.startswith(BUILT_IN)
    }
