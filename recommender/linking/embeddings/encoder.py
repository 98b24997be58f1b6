"""Turns short texts into unit vectors, with the model that `conversion` has prepared."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen
from typing import TypeVar

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

NETWORK, TOKENIZER, WORD_CLASSES = "network.onnx", "tokenizer.json", "word-classes"

# From the moment that it is imported, ONNX Runtime would report its use to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_LONGEST_TEXT = 300
_CACHED_TEXTS = 3_000
_MOST_THREADS = 4
_BATCH_TOKENS = 256
_BULK_TEXTS, _AWAITED_TEXTS = 256, 24
"""How many texts a thread takes at once: more make fuller batches, fewer an earlier start."""

_T = TypeVar("_T")
Vectors = NDArray[np.float32]
Encode = Callable[[Sequence[str]], Vectors]


def load_model(name: str, folder: Path) -> Encode:
    """Converts the model into the folder, unless that holds it whole."""
    if folder.exists():
        try:
            return open_model(folder)
        except Exception:  # neither library has a narrower class for a damaged file
            shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-P", "-m", f"{__package__}.conversion", name, str(folder)]
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, errors="replace") as conversion:
        assert conversion.stdout
        said = conversion.stdout.read().splitlines()
        if (status := conversion.wait()) < 0:
            raise OSError(f"Its conversion ended by signal {-status}, perhaps for lack of memory.")
        if status:
            raise OSError("".join(said[-1:]))
    return open_model(folder)


def open_model(folder: Path) -> Encode:
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    options = SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of text
    options.enable_cpu_mem_arena = False  # it would keep the memory of the largest batch
    session = InferenceSession(
        folder / NETWORK,
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # slower than the steps that it fuses
    )
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    # This also refuses the network of release 0.1.0, which took one text at a time.
    dimensions = session.run(None, {"tokens": np.zeros((1, 2), np.int64)})[0].shape[1]

    def encode(texts: Sequence[str]) -> Vectors:
        """In batches of equally many tokens, which need no padding."""
        tokens = [tokenizer.encode(text[:_LONGEST_TEXT]).ids or [0] for text in texts]
        lengths = np.array([len(each) for each in tokens])
        vectors = np.empty((len(texts), dimensions), np.float32)
        for length in np.unique(lengths):
            equal = np.flatnonzero(lengths == length)
            for rows in _chunks(equal.tolist(), max(_BATCH_TOKENS // length, 1)):
                batch = np.array([tokens[row] for row in rows], np.int64)
                vectors[rows] = session.run(None, {"tokens": batch})[0]
        return vectors

    return encode


def _chunks(items: Sequence[_T], size: int) -> list[Sequence[_T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class Encoder:
    def __init__(self, encode: Encode) -> None:
        self._encode = encode
        self._thread_count = min(os.cpu_count() or 1, _MOST_THREADS)
        self._threads = ThreadPoolExecutor(self._thread_count, "encoding")
        self._lock = threading.Lock()
        self._cache: LRUCache[str, Future[Vectors]] = LRUCache(_CACHED_TEXTS)
        self.dimensions = encode(["a"]).shape[1]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Fastest if the texts are sorted by length."""
        parts = self._threads.map(self._encode, _chunks(texts, _BULK_TEXTS))
        return np.concatenate([np.empty((0, self.dimensions), np.float32), *parts])

    def start(self, texts: Iterable[str], spare_a_core: bool = False) -> list[Future[Vectors]]:
        """Other threads work on these, while the caller gets on with something else."""
        texts = list(texts)
        with self._lock:
            futures = {text: self._cache.get(text) or Future() for text in texts}
            new = sorted((text for text in futures if text not in self._cache), key=len)
            self._cache.update(futures)
        size = min(len(new) // max(self._thread_count - spare_a_core, 1) + 1, _AWAITED_TEXTS)
        for chunk in _chunks(new, size):
            self._threads.submit(self._answer, {text: futures[text] for text in chunk})
        return [futures[text] for text in texts]

    def encode_cached(self, texts: Sequence[str]) -> Vectors:
        vectors = [future.result() for future in self.start(texts)]
        return np.array(vectors, np.float32).reshape(-1, self.dimensions)

    def _answer(self, futures: dict[str, Future[Vectors]]) -> None:
        try:
            vectors = self._encode(list(futures))
        except Exception as error:  # whoever waits for a vector gets it instead
            with self._lock:
                for text, future in futures.items():
                    self._cache.pop(text, None)
                    future.set_exception(error)
        else:
            for future, vector in zip(futures.values(), vectors, strict=True):
                future.set_result(vector.copy())
