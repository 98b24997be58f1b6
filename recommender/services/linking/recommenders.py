"""A configured recommender: its knowledge base, its linker, and whose model it asks."""

import threading
import time
from dataclasses import dataclass

from kb.catalog import Catalog
from kb.search import Browsable
from recommender.errors import Unavailable
from recommender.linking.embeddings import Embeddings
from recommender.linking.linker import Linker
from recommender.settings import RecommenderSettings
from recommender.storage.owners import CURATOR, Owner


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
        self._current: tuple[str | None, Linker] | None = None

    def ready(self) -> bool:
        return all(self._catalog.status(name).ready for name in self.names)

    def knowledge_base(self, patience: float = 0.0) -> Browsable | None:
        """Waits for up to `patience` seconds if its first index is still being built."""
        deadline = time.monotonic() + patience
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

    def linker(self, patience: float = 0.0) -> Linker:
        kb = self.knowledge_base(patience)
        version = None if kb is None else kb.version
        with self._lock:
            if self._current is None or self._current[0] != version:
                self._current = version, Linker(kb, self.method, self.embeddings)
            return self._current[1]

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

    def knowledge_base(self) -> Browsable | None:
        return self.engine.knowledge_base()

    def linker(self) -> Linker:
        return self.engine.linker()

    def owner(self, project: int, layer: str, feature: str, user: str) -> Owner:
        return Owner(self.home, str(project), layer, feature, user)

    def teacher(self, annotator: Owner) -> Owner:
        """Whose model makes the suggestions for this annotator."""
        users = {"none": annotator.user, "project": None, "curated": CURATOR}
        return annotator._replace(user=users[self.settings.sharing])
