"""Exports a model's network to ONNX, with 8-bit weights."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

_WEIGHT_STEPS = 63
"""Processors without VNNI overflow at the full 127."""


def write_network(model: Any, sample: dict[str, Any], path: Path) -> None:
    """`sample` is the model's input for two equal texts."""
    for name, module in list(model.named_modules()):
        if type(module) is nn.Linear:
            model.set_submodule(name, _QuantizedLinear(module))
    torch.onnx.export(
        _Network(model, sample).eval(),
        (sample["input_ids"].reshape(2, -1),),
        path,
        input_names=["tokens"],
        dynamic_shapes=[[torch.export.Dim.DYNAMIC] * 2],
        external_data=True,  # mapped, so unused words stay on disk
        verbose=False,
    )


class _Network(nn.Module):
    """From texts with equally many tokens, one in each row, to their unit vectors."""

    def __init__(self, model: Any, sample: dict[str, Any]) -> None:
        super().__init__()
        self.model, self._sample = model, sample
        self._unknown = getattr(model.tokenizer, "unk_token_id", None)
        # Without padding, the mask and the segment numbers are the same for every token.
        self._uniform = {
            name: int(value.ravel()[0])
            for name, value in sample.items()
            if torch.is_tensor(value) and value.shape == sample["input_ids"].shape
        }

    def forward(self, tokens: Tensor) -> Tensor:
        if "offsets" in self._sample:  # static models take all texts in one row
            starts = torch.arange(tokens.shape[0]) * tokens.shape[1]
            given = {"input_ids": tokens.reshape(-1), "offsets": starts}
        else:
            given = {name: torch.full_like(tokens, n) for name, n in self._uniform.items()}
            given["input_ids"] = tokens
        vectors = nn.functional.normalize(self.model(self._sample | given)["sentence_embedding"])
        if self._unknown is None:
            return vectors
        # A text in a script that the model cannot read is similar to nothing.
        return vectors * (tokens != self._unknown).all(dim=1, keepdim=True)


class _QuantizedLinear(nn.Module):
    """Scales each token by itself.

    ONNX Runtime's own quantizer takes one scale for a whole batch, which would make a name's
    vector depend on the names that it is encoded with.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach().T
        self.scales = nn.Buffer(_largest(weight, dim=0)[0] / _WEIGHT_STEPS)
        self.weight = nn.Buffer((weight / self.scales).round().to(torch.int8).contiguous())
        self.bias = linear.bias
        self.step = nn.Buffer(torch.tensor(1 / 127))
        self.zero = nn.Buffer(torch.tensor(128, dtype=torch.uint8))

    def forward(self, values: Tensor) -> Tensor:
        scale = _largest(values, dim=-1)
        quantized = symbolic(
            "QuantizeLinear",
            (values / scale, self.step, self.zero),
            dtype=torch.uint8,
            shape=values.shape,
        )
        product = scale * symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (quantized, self.weight, self.step, self.scales, self.zero),
            dtype=values.dtype,
            shape=(*values.shape[:-1], len(self.scales)),
            version=1,
        )
        return product if self.bias is None else product + self.bias


def _largest(values: Tensor, dim: int) -> Tensor:
    return values.abs().amax(dim, keepdim=True) + 1e-12
