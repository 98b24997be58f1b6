"""Turns short texts into unit vectors with sentence-transformers."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

_BATCH = 64
_LONGEST_TEXT = 300
_CACHED_TEXTS = 30_000

Vectors = NDArray[np.float32]


class Encoder:
    def __init__(self, model: str) -> None:
        import torch
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        torch.set_num_threads(1)
        try:
            self._model = SentenceTransformer(model, local_files_only=True)
        except OSError:  # not downloaded yet; asking the hub first would stall an offline server
            self._model = SentenceTransformer(model)
        if torch.cpu.get_capabilities().get("avx512_bf16"):
            self._model.to(torch.bfloat16)  # three times as fast, at a cosine above 0.99
        self._model.eval()
        self._lock = threading.Lock()
        self._cache: LRUCache[str, NDArray[np.float16]] = LRUCache(_CACHED_TEXTS)
        self.dimensions: int = self._model.encode("a").shape[0]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A text in a script that the model cannot read gets zeros: it is similar to nothing."""
        import torch

        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        by_length = np.argsort([len(text) for text in texts])
        unknown = getattr(self._model.tokenizer, "unk_token_id", None)
        for first in range(0, len(texts), _BATCH):
            rows = by_length[first : first + _BATCH]
            with self._lock, torch.inference_mode():
                batch = self._model.preprocess([texts[row][:_LONGEST_TEXT] for row in rows])
                batch = {
                    name: part.to(self._model.device) if torch.is_tensor(part) else part
                    for name, part in batch.items()
                }
                encoded = self._model(batch)["sentence_embedding"].float()
                encoded = torch.nn.functional.normalize(encoded)
                if unknown is not None:
                    encoded[(batch["input_ids"] == unknown).any(dim=1)] = 0
                vectors[rows] = encoded.cpu().numpy()
        return vectors

    def encode_cached(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            known = {text: self._cache.get(text) for text in texts}
        missing = [text for text, vector in known.items() if vector is None]
        fresh = dict(zip(missing, self.encode(missing).astype(np.float16), strict=True))
        with self._lock:
            self._cache.update(fresh)
        known.update(fresh)
        return np.array([known[text] for text in texts], np.float32).reshape(-1, self.dimensions)
