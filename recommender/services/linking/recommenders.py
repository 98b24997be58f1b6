"""A configured recommender: its knowledge base, its linker, and whose model it asks."""

import threading
import time
from dataclasses import dataclass

from kb.catalog import Catalog
from kb.search import Browsable
from recommender.documents import Document
from recommender.errors import Unavailable
from recommender.linking.embeddings import Embeddings
from recommender.linking.linker import Linker
from recommender.settings import RecommenderSettings
from recommender.storage.owners import CURATOR, ModelKey


class Engine:
    """Keeps one linker, with its caches, for as long as the knowledge base stays the same."""

    def __init__(
        self, settings: RecommenderSettings, catalog: Catalog, embeddings: Embeddings | None
    ) -> None:
        self.names = tuple(settings.knowledge_bases or ())
        self.method = settings.method
        self.embeddings = embeddings if self.names else None
        self._catalog = catalog
        self._lock = threading.Lock()
        self._linkers: dict[bool, tuple[str | None, Linker]] = {}

    def ready(self) -> bool:
        return all(self._catalog.status(name).ready for name in self.names)

    def knowledge_base(self, timeout: float = 0.0) -> Browsable | None:
        """Waits for up to `timeout` seconds if its first index is still being built."""
        deadline = time.monotonic() + timeout
        for name in self.names:
            while not (status := self._catalog.status(name)).ready:
                if status.error:
                    raise Unavailable(f"The knowledge base '{name}' is not ready: {status.error}")
                if time.monotonic() >= deadline:
                    raise Unavailable(
                        f"The knowledge base '{name}' is still being indexed. Try again shortly."
                    )
                time.sleep(0.1)
        return self._catalog.open(self.names) if self.names else None

    def local_knowledge_base(self) -> Browsable | None:
        """Without live searches, so it never waits. None unless every part has an index."""
        return self._catalog.open(self.names, offline=True) if self.names and self.ready() else None

    def linker(self, timeout: float = 0.0, offline: bool = False) -> Linker:
        kb = self.knowledge_base(timeout)
        if offline:
            kb = self.local_knowledge_base()
        version = None if kb is None else kb.version
        with self._lock:
            if offline not in self._linkers or self._linkers[offline][0] != version:
                self._linkers[offline] = version, Linker(kb, self.method, self.embeddings)
            return self._linkers[offline][1]

    def resolve(self, documents: list[Document], timeout: float = 0.0) -> None:
        """Looks up the entities that annotators have added since the last sync.

        Answers that come after the timeout are still stored.
        """
        if self.names:
            iris = {iri for d in documents for a in d.annotations for iri in a.labels}
            self._catalog.resolve(self.names, sorted(iris), timeout=timeout)

    def encoded(self) -> bool:
        """Whether the knowledge base's vectors are complete."""
        kb = self.knowledge_base()
        return kb is not None and self.embeddings is not None and self.embeddings.covers(kb)


@dataclass(frozen=True)
class Recommender:
    name: str
    settings: RecommenderSettings
    engine: Engine

    @property
    def home(self) -> str:
        """The recommender under whose name its annotations and models are stored."""
        return self.settings.model or self.name

    def annotator(self, project: int, layer: str, feature: str, user: str) -> ModelKey:
        return ModelKey(self.home, str(project), layer, feature, user)

    def model_key(self, annotator: ModelKey) -> ModelKey:
        """The sharing rule: which model makes the suggestions for this annotator."""
        users = {"none": annotator.user, "project": None, "curated": CURATOR}
        return annotator._replace(recommender=self.home, user=users[self.settings.sharing])
