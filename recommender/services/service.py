"""Everything that one process needs to serve or to work, opened from the settings."""

import threading
import time

from sqlalchemy import Connection

from recommender.documents import Document
from recommender.errors import NotFound
from recommender.services import folders
from recommender.services.linking.acceptance import AcceptanceLog
from recommender.services.linking.model_cache import ModelCache
from recommender.services.linking.recommenders import Engine, Recommender
from recommender.settings import Settings
from recommender.storage.history import History
from recommender.storage.jobs import Jobs
from recommender.storage.models import Models
from recommender.storage.owners import ModelKey, owners
from recommender.storage.snapshots import Snapshots

REFITS = "refit"
"""The lane of linker refits, whose keys are the digests of model keys."""


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.node = folders.node(settings)
        self.stopping = threading.Event()
        """Set when this process's worker is to stop."""
        self._started = time.monotonic()
        self.catalog = folders.open_catalog(settings)
        self.embeddings = folders.open_embeddings(settings)
        self.database = folders.open_database(settings)
        self.jobs = Jobs(self.database)
        self.snapshots = Snapshots(self.database)
        self.models = Models(self.database)
        self.history = History(self.database)
        self.acceptance = AcceptanceLog(self.history)
        self.model_cache = ModelCache(
            self.database, settings.limits.cached_characters, self._resolve, self._replace_model
        )
        self.engines: dict[tuple[object, ...], Engine] = {}
        self.recommenders: dict[str, Recommender] = {}
        for name, stated in settings.recommenders.items():
            engine = self.engines.setdefault(
                (stated.knowledge_bases, stated.method),
                Engine(stated, self.catalog, self.embeddings),
            )
            self.recommenders[name] = Recommender(name, stated, engine)

    def uptime(self) -> float:
        return time.monotonic() - self._started

    def recommender(self, name: str) -> Recommender:
        if name not in self.recommenders:
            raise NotFound(f"There is no recommender '{name}'. Check the URL against /status.")
        return self.recommenders[name]

    def model_keys(self, annotator: ModelKey) -> set[ModelKey]:
        """Of the models in use that learn from this annotator."""
        used = {r.model_key(annotator) for r in self.recommenders.values()}
        return {key for key in used if key.learns_from(annotator)}

    def enqueue_refit(self, connection: Connection, key: ModelKey, debounce: float = 0.0) -> int:
        self.database.upsert(connection, owners, **key.row())
        return self.jobs.enqueue(connection, REFITS, key.digest, debounce)

    def close(self) -> None:
        self.acceptance.flush()
        self.database.close()

    def _resolve(self, key: ModelKey, documents: list[Document]) -> None:
        self.recommender(key.recommender).engine.resolve(documents)

    def _replace_model(self, key: ModelKey) -> None:
        with self.database.write() as connection:
            self.models.discard(connection, key)
            self.enqueue_refit(connection, key)
