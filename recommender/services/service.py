"""Everything that one process needs to serve or to work, opened from the settings."""

import socket
import time
from functools import cached_property

from sqlalchemy import Connection

from recommender.documents import Document
from recommender.errors import NotFound
from recommender.services import folders
from recommender.services.linking.acceptance import Scorekeeper
from recommender.services.linking.learnt import LearntCache
from recommender.services.linking.recommenders import Engine, Recommender
from recommender.settings import Settings
from recommender.storage.history import History
from recommender.storage.jobs import Jobs
from recommender.storage.models import Models
from recommender.storage.owners import Owner, digest, owners
from recommender.storage.snapshots import Snapshots

REFITS = "refit"
"""The lane of linker refits, whose keys are those of the models' owners."""


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._started = time.monotonic()
        self.catalog = folders.open_catalog(settings)
        self.embeddings = folders.open_embeddings(settings)
        self.database = folders.open_database(settings)
        self.jobs = Jobs(self.database)
        self.snapshots = Snapshots(self.database)
        self.models = Models(self.database)
        self.history = History(self.database)
        self.scorekeeper = Scorekeeper(self.history)
        self.learnt = LearntCache(
            self.database, settings.limits.cached_characters, self.resolve, self._replace_model
        )
        self.engines: dict[tuple[object, ...], Engine] = {}
        self.recommenders: dict[str, Recommender] = {}
        for name, stated in settings.recommenders.items():
            engine = self.engines.setdefault(
                (stated.knowledge_bases, stated.method),
                Engine(stated, self.catalog, self.embeddings),
            )
            self.recommenders[name] = Recommender(name, stated, engine)

    @cached_property
    def node(self) -> str:
        """Equal for the processes that share a data folder, and so its indexes."""
        return digest(f"{socket.gethostname()} {self.settings.data_dir}".encode())[:12]

    def uptime(self) -> float:
        return time.monotonic() - self._started

    def recommender(self, name: str) -> Recommender:
        if name not in self.recommenders:
            raise NotFound(f"There is no recommender '{name}'. Check the URL against /status.")
        return self.recommenders[name]

    def teachers(self, annotator: Owner) -> set[Owner]:
        """The owners of the models in use that learn from this annotator."""
        found = {
            recommender.teacher(annotator)
            for recommender in self.recommenders.values()
            if recommender.home == annotator.recommender
        }
        return {teacher for teacher in found if teacher.user in {None, annotator.user}}

    def enqueue_refit(self, connection: Connection, owner: Owner, debounce: float = 0.0) -> int:
        self.database.upsert(connection, owners, **owner.row())
        return self.jobs.enqueue(connection, REFITS, owner.key, debounce)

    want_refit = enqueue_refit

    def resolve(self, owner: Owner, documents: list[Document]) -> None:
        """Looks up the entities that annotators have added since the last sync."""
        if names := self.recommender(owner.recommender).engine.names:
            iris = {iri for d in documents for a in d.annotations for iri in a.labels}
            self.catalog.resolve(names, sorted(iris))

    def close(self) -> None:
        self.scorekeeper.flush()
        self.database.close()

    def _replace_model(self, owner: Owner) -> None:
        with self.database.write() as connection:
            self.models.discard(connection, owner)
            self.enqueue_refit(connection, owner)
