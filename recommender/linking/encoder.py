"""Turns short texts into unit vectors with sentence-transformers."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from kb.names import fold
from recommender.linking.word_classes import write_word_classes

log = logging.getLogger(__name__)

_BATCH = 64
_LONGEST_TEXT = 300
_CACHED_TEXTS = 30_000

Vectors = NDArray[np.float32]
Encode = Callable[[Sequence[str]], Vectors]
"""Encodes one batch. If the model runs in another process, it may raise OSError."""


def _classify_words(model: Any, path: Path) -> None:
    import torch

    tables = (
        m for m in model.modules() if isinstance(m, torch.nn.Embedding | torch.nn.EmbeddingBag)
    )
    table = max(tables, key=lambda module: module.num_embeddings).weight.detach().float().cpu()
    # Some tokenizers mark the pieces that start a word, which then replace the unmarked ones.
    pieces = sorted(
        model.tokenizer.get_vocab().items(), key=lambda piece: (piece[0][:1] in "▁Ġ", piece[1])
    )
    words = {fold(piece.lstrip("▁Ġ")): row for piece, row in pieces if piece.lstrip("▁Ġ").isalnum()}
    write_word_classes(words, table.numpy(), path)


def load_model(name: str, word_classes: Path) -> Encode:
    """Also writes the model's word classes to that file, if they are not there."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    torch.set_num_threads(1)
    try:
        model = SentenceTransformer(name, local_files_only=True)
    except OSError:  # not downloaded yet; asking the hub first would stall an offline server
        model = SentenceTransformer(name)
    if not word_classes.exists():
        _classify_words(model, word_classes)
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
        except OSError as error:
            log.warning("Linking by spelling alone for now. %s", error)
            return np.zeros((len(texts), self.dimensions), np.float32)
        with self._lock:
            self._cache.update(fresh)
        known.update(fresh)
        return np.array([known[text] for text in texts], np.float32).reshape(-1, self.dimensions)
