"""Turns short texts into unit vectors with sentence-transformers."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

_BATCH = 64
_LONGEST_TEXT = 300
_CACHED_TEXTS = 30_000

Vectors = NDArray[np.float32]
Encode = Callable[[Sequence[str]], Vectors]
"""Encodes one batch. If the model runs in another process, it may raise OSError."""


def load_model(name: str) -> Encode:
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    torch.set_num_threads(1)
    try:
        model = SentenceTransformer(name, local_files_only=True)
    except OSError:  # not downloaded yet; asking the hub first would stall an offline server
        model = SentenceTransformer(name)
    if torch.cpu.get_capabilities().get("avx512_bf16"):
        model.to(torch.bfloat16)  # three times as fast, at a cosine above 0.99
    model.eval()
    device, tokenizing = model.device, threading.Lock()
    unknown = getattr(model.tokenizer, "unk_token_id", None)

    @torch.inference_mode()
    def encode(texts: Sequence[str]) -> Vectors:
        """A text in a script that the model cannot read gets zeros: it is similar to nothing."""
        with tokenizing:
            batch = model.preprocess(list(texts))
        batch = {key: v.to(device) if torch.is_tensor(v) else v for key, v in batch.items()}
        vectors = torch.nn.functional.normalize(model(batch)["sentence_embedding"].float())
        if unknown is not None:
            vectors[(batch["input_ids"] == unknown).any(dim=1)] = 0
        return vectors.cpu().numpy()

    return encode


class Encoder:
    def __init__(self, encode: Encode) -> None:
        self._encode = encode
        self._lock = threading.Lock()
        self._cache: LRUCache[str, NDArray[np.float16]] = LRUCache(_CACHED_TEXTS)
        self.dimensions: int = encode(["a"]).shape[1]

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        by_length = np.argsort([len(text) for text in texts])
        for first in range(0, len(texts), _BATCH):
            rows = by_length[first : first + _BATCH]
            vectors[rows] = self._encode([texts[row][:_LONGEST_TEXT] for row in rows])
        return vectors

    def encode_cached(self, texts: Sequence[str]) -> Vectors:
        """Zeros while the model is out of reach, so that linking goes on by spelling."""
        with self._lock:
            known = {text: self._cache.get(text) for text in texts}
        missing = [text for text, vector in known.items() if vector is None]
        try:
            fresh = dict(zip(missing, self.encode(missing).astype(np.float16), strict=True))
        except OSError:
            return np.zeros((len(texts), self.dimensions), np.float32)
        with self._lock:
            self._cache.update(fresh)
        known.update(fresh)
        return np.array([known[text] for text in texts], np.float32).reshape(-1, self.dimensions)
