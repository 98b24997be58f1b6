"""Turns short texts into unit vectors, with the model that `conversion` has prepared."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

NETWORK, TOKENIZER, WORD_CLASSES = "network.onnx", "tokenizer.json", "word-classes"

# From the moment that it is imported, ONNX Runtime would report its use to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_LONGEST_TEXT = 300
_CACHED_TEXTS = 10_000
_MOST_THREADS = 4

Vectors = NDArray[np.float32]
Encode = Callable[[str], Vectors]
"""One text at a time: 8-bit arithmetic would make a vector depend on the rest of its batch."""


def load_model(name: str, folder: Path) -> Encode:
    """Converts the model into the folder, unless that holds it whole."""
    if folder.exists():
        try:
            return _open(folder)
        except Exception:  # neither library has a narrower class for a damaged file
            shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    command = [
        sys.executable,
        "-P",
        "-m",
        "recommender.linking.embeddings.conversion",
        name,
        str(folder),
    ]
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True) as conversion:
        assert conversion.stdout
        said = conversion.stdout.read().splitlines()
        if conversion.wait():
            raise OSError(said[-1] if said else "It was cut short, perhaps for lack of memory.")
    return _open(folder)


def _open(folder: Path) -> Encode:
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    options = SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of text
    session = InferenceSession(folder / NETWORK, options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))

    def encode(text: str) -> Vectors:
        tokens = np.array(tokenizer.encode(text[:_LONGEST_TEXT]).ids or [0], np.int64)
        return session.run(None, {"tokens": tokens})[0]

    return encode


class Encoder:
    def __init__(self, encode: Encode) -> None:
        self._encode = encode
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), "encoding")
        self._lock = threading.Lock()
        self._cache: LRUCache[str, Future[Vectors]] = LRUCache(_CACHED_TEXTS)
        self.dimensions = len(encode("a"))

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self._stack(self._threads.map(self._encode, texts))

    def start(self, texts: Iterable[str]) -> list[Future[Vectors]]:
        """Other threads work on these, while the caller gets on with something else."""
        started = []
        with self._lock:
            for text in texts:
                if text not in self._cache:
                    self._cache[text] = self._threads.submit(self._encode, text)
                started.append(self._cache[text])
        return started

    def encode_cached(self, texts: Sequence[str]) -> Vectors:
        return self._stack(future.result() for future in self.start(texts))

    def _stack(self, vectors: Iterable[Vectors]) -> Vectors:
        return np.array(list(vectors), np.float32).reshape(-1, self.dimensions)
