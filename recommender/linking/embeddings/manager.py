"""The embedding model and the encoded knowledge bases, neither of which anything waits for."""

import logging
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from kb.search import KnowledgeBase
from recommender.linking.embeddings.encoder import WORD_CLASSES, Encoder, load_model
from recommender.linking.embeddings.vectors import NameVectors, VectorStore
from recommender.linking.embeddings.word_classes import WordClasses

log = logging.getLogger(__name__)

_NAMES_PER_STEP = 1_024
_KEPT_VIEWS = 16
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5.0, 900.0


def _file_name(text: str) -> str:
    return blake2b(text.encode(), digest_size=10).hexdigest()


def _identity(model: str) -> str:
    """A folder's model may be replaced under the same name."""
    files = sorted(Path(model).glob("*.safetensors"))
    return " ".join([model, *(f"{f.stat().st_size}:{f.stat().st_mtime_ns}" for f in files)])


def preinstall(model: str) -> None:
    """Converts the model into the Python environment, where every data folder finds it."""
    load_model(model, _preinstalled(model))


def _preinstalled(model: str) -> Path:
    return Path(sys.prefix, "share", "linkwright", _file_name(_identity(model)))


class Embeddings:
    def __init__(self, model: str, folder: Path) -> None:
        self.model = model
        self.encoder: Encoder | None = None
        """None until the model has loaded."""
        self.error: str | None = None
        self._root = folder
        self._locate()
        self._word_classes: WordClasses | None = None
        self._retry_at, self._retry_pause = 0.0, _FIRST_RETRY_SECONDS
        self._loading = threading.Lock()

    def load_in_background(self) -> None:
        """Keeps trying until the model has loaded."""

        def keep_trying() -> None:
            while not self.load(retry=True):
                time.sleep(1)

        threading.Thread(target=keep_trying, name="embedding-model", daemon=True).start()

    def load(self, retry: bool = False) -> bool:
        """After a failure only `retry` tries again, so that a command's run stays consistent."""
        if self.error and not (retry and time.monotonic() >= self._retry_at):
            return False
        with self._loading:
            if self.encoder is None and time.monotonic() >= self._retry_at:
                self._try_to_load()
        return self.encoder is not None

    def _try_to_load(self) -> None:
        try:
            self._locate()
            self.encoder, self.error = Encoder(load_model(self.model, self._converted)), None
        except Exception as error:  # whatever the hub or the files do, we serve without
            cause = str(error).partition("\n")[0]
            message = (
                f"The embedding model '{self.model}' could not be loaded, so names are compared"
                f" by spelling alone. Give a hub name or a model folder. {cause}"
            )
            if message != self.error:
                log.warning("%s", message)
            self._retry_at, self.error = time.monotonic() + self._retry_pause, message
            self._retry_pause = min(2 * self._retry_pause, _LONGEST_RETRY_SECONDS)

    def _locate(self) -> None:
        self._folder = self._root / _file_name(_identity(self.model))
        shipped = _preinstalled(self.model)
        self._converted = shipped if shipped.is_dir() else self._folder / "model"

    def word_classes(self) -> WordClasses | None:
        """None until the model has been loaded once on this machine."""
        if self._word_classes is None and self._converted.exists():
            try:
                self._word_classes = WordClasses(self._converted / WORD_CLASSES)
            except (OSError, msgspec.DecodeError):
                shutil.rmtree(self._converted, ignore_errors=True)  # the next start converts again
        return self._word_classes

    def covers(self, kb: KnowledgeBase) -> bool:
        """False while the model fails, so that what is fitted meanwhile is fitted again."""
        return not self.error and self._view(kb).is_dir()

    def status(self, kb: KnowledgeBase) -> dict[str, Any]:
        total = encoded = kb.key_count()
        state = "ready" if self.encoder else "loading"
        if not self.covers(kb):
            state, encoded = "encoding", 0
            with suppress(OSError, msgspec.DecodeError):
                progress = self._view(kb).with_suffix(".progress")
                encoded = msgspec.json.decode(progress.read_bytes(), type=int)
        return {
            "model": self.model,
            "state": "missing" if self.error else state,
            "encoded": encoded,
            "total": total,
            "error": self.error,
        }

    def names(self, kb: KnowledgeBase) -> NameVectors | None:
        """None until both the model and this knowledge base's vectors are there."""
        if self.encoder is None or not self.covers(kb):
            return None
        try:
            return NameVectors(self._view(kb), self._store(self.encoder))
        except (OSError, ValueError, RuntimeError, EOFError):
            log.warning("The name vectors are damaged and will be rebuilt.")
            shutil.rmtree(self._view(kb), ignore_errors=True)
            return None

    def encode_knowledge_base(
        self,
        kb: KnowledgeBase,
        progress: Callable[[int, int], None] | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> None:
        """Encodes the names that no earlier run has. `progress` gets the done and total counts."""
        if self.covers(kb) or not self.load() or self.encoder is None:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        store, view = self._store(self.encoder), self._view(kb)
        with FileLock(self._folder / "lock"):
            if self.covers(kb):
                return
            missing = sorted(compress(kb.keys(), store.rows(kb.keys()) < 0), key=len)
            for first in range(0, len(missing), _NAMES_PER_STEP):
                if should_stop and should_stop():
                    return
                keys = missing[first : first + _NAMES_PER_STEP]
                store.append(keys, self.encoder.encode(keys))
                done = kb.key_count() - len(missing) + first + len(keys)
                view.with_suffix(".progress").write_text(str(done))
                if progress:
                    progress(done, kb.key_count())
            NameVectors.write(view, kb.keys(), store)
            view.with_suffix(".progress").unlink(missing_ok=True)
            views = sorted(self._folder.glob("*.view"), key=lambda path: path.stat().st_mtime)
            for old in views[:-_KEPT_VIEWS]:
                shutil.rmtree(old, ignore_errors=True)

    def _view(self, kb: KnowledgeBase) -> Path:
        return self._folder / f"{_file_name(kb.version)}.view"

    def _store(self, encoder: Encoder) -> VectorStore:
        return VectorStore(self._folder / "vectors", encoder.dimensions)
