"""Turns a sentence-transformers model into files that ONNX Runtime runs without torch.

It is a program of its own, so that the gigabyte that torch takes is given back when it ends:

    python -m recommender.linking.embeddings.conversion MODEL FOLDER
"""

import os
import shutil
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from kb.names import fold
from kb.plumbing import DRAFT_PREFIX, replacing
from recommender.linking.embeddings.encoder import NETWORK, TOKENIZER, WORD_CLASSES
from recommender.linking.embeddings.word_classes import write_word_classes

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_SAMPLE = "a name of several words"


def convert(name: str, folder: Path) -> None:
    from sentence_transformers import SentenceTransformer

    from recommender.linking.embeddings.network import write_network

    try:
        model = SentenceTransformer(name, device="cpu", local_files_only=True)
    except OSError:  # not downloaded yet; asking the hub first would stall an offline server
        model = SentenceTransformer(name, device="cpu")
    model.float().eval()
    sample = model.preprocess([_SAMPLE] * 2)
    tokenizer = _tokenizer(model, sample["input_ids"].numel() // 2)
    with replacing(folder) as draft:
        draft.mkdir()
        tokenizer.save(str(draft / TOKENIZER))
        _write_classes(model, tokenizer, draft / WORD_CLASSES)
        write_network(model, sample, draft / NETWORK)


def _tokenizer(model: Any, sample_length: int) -> "Tokenizer":
    tokenizer = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    tokenizer.no_padding()
    if len(tokenizer.encode(_SAMPLE)) > sample_length:  # static models leave out the markers
        tokenizer.post_processor = None
    return tokenizer


def _write_classes(model: Any, tokenizer: "Tokenizer", path: Path) -> None:
    from torch.nn import Embedding, EmbeddingBag

    tables = (module for module in model.modules() if isinstance(module, Embedding | EmbeddingBag))
    table = max(tables, key=lambda module: module.num_embeddings).weight.detach()
    # Some tokenizers mark the pieces that start a word, which then replace the unmarked ones.
    pieces = sorted(tokenizer.get_vocab().items(), key=lambda p: (p[0][:1] in "▁Ġ", p[1]))
    words = {fold(piece.lstrip("▁Ġ")): row for piece, row in pieces if piece.lstrip("▁Ġ").isalnum()}
    write_word_classes(words, table.numpy(), path)


def _end_with_caller() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(name: str, folder: Path) -> None:
    threading.Thread(target=_end_with_caller, daemon=True).start()
    os.nice(10)
    with FileLock(folder.with_suffix(".lock")):
        for left_over in folder.parent.glob(f"{DRAFT_PREFIX}*/{folder.name}"):
            shutil.rmtree(left_over.parent, ignore_errors=True)
        try:
            if not folder.exists():
                convert(name, folder)
        except Exception as error:  # whatever the hub or the files do, the caller is told
            sys.exit(_describe(error))


def _describe(error: BaseException) -> str:
    """On one line, with the error behind it, since the exporter's own says only that it failed."""
    said = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
    return f"{said} ({_describe(error.__cause__)})" if error.__cause__ else said


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
