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
from recommender.linking.embeddings.encoder import NETWORK, TOKENIZER, WORD_CLASSES
from recommender.linking.embeddings.word_classes import write_word_classes

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_SAMPLE = "a name of several words"


def convert(name: str, folder: Path) -> None:
    from sentence_transformers import SentenceTransformer

    try:
        model = SentenceTransformer(name, device="cpu", local_files_only=True)
    except OSError:  # not downloaded yet; asking the hub first would stall an offline server
        model = SentenceTransformer(name, device="cpu")
    model.float().eval()
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    sample = model.preprocess([_SAMPLE])
    tokenizer = _tokenizer(model, sample["input_ids"].numel())
    tokenizer.save(str(draft / TOKENIZER))
    _write_classes(model, tokenizer, draft / WORD_CLASSES)
    _write_network(model, sample, draft / NETWORK)
    draft.rename(folder)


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


def _write_network(model: Any, sample: dict[str, Any], path: Path) -> None:
    """From one text's token numbers to its unit vector, with 8-bit weights."""
    import torch
    from onnxruntime.quantization import quantize_dynamic

    shape = sample["input_ids"].shape
    unknown = getattr(model.tokenizer, "unk_token_id", None)

    class OneText(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, tokens: torch.Tensor) -> torch.Tensor:
            ids = tokens.reshape(*shape[:-1], -1)
            # Without padding, the mask and the segment numbers are the same for every token.
            uniform = {name: torch.full_like(ids, number) for name, number in per_token.items()}
            vector = self.model(sample | uniform | {"input_ids": ids})["sentence_embedding"]
            vector = torch.nn.functional.normalize(vector)[0]
            # A text in a script that the model cannot read is similar to nothing.
            return vector if unknown is None else vector * (tokens != unknown).all()

    per_token = {
        name: int(value.ravel()[0])
        for name, value in sample.items()
        if torch.is_tensor(value) and value.shape == shape
    }
    network = torch.onnx.export(
        OneText().eval(),
        (sample["input_ids"].ravel(),),
        input_names=["tokens"],
        dynamic_shapes=[[torch.export.Dim.DYNAMIC]],
        verbose=False,
    ).model_proto
    del network.graph.value_info[:]  # the quantizer infers shapes anew, and trips over these
    quantize_dynamic(
        network,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # processors without VNNI overflow at the full range
        use_external_data_format=True,  # mapped, so unused words stay on disk
    )


def _end_with_caller() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(name: str, folder: Path) -> None:
    threading.Thread(target=_end_with_caller, daemon=True).start()
    os.nice(10)
    with FileLock(folder.with_suffix(".lock")):
        try:
            if not folder.exists():
                convert(name, folder)
        except Exception as error:  # whatever the hub or the files do, the caller is told
            print(str(error).partition("\n")[0])
            sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
