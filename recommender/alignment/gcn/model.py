"""Free embeddings, dropout, and two graph convolutions without weights."""

import warnings

import numpy as np
import torch
from scipy import sparse

from recommender.alignment.adjacency import adjacency
from recommender.alignment.graphs import Graphs

DIMENSIONS = 200
# Embeddings are normalised before use, so their first size only sets how far a step turns them.
_FIRST_SPREAD = 10.0
# Matches spread their vectors until this share of the nodes has one, or for this many steps.
_REACHED, _MOST_STEPS = 0.85, 3
# Convolutions shrink the vectors of a dense graph until every pair is within the margin, and
# training crawls. At this length two unrelated vectors lie about one and a half margins apart.
_LENGTH = 0.3


class _Convolve(torch.autograd.Function):
    """The matrix is symmetric, which autograd cannot know: it would transpose it at every step."""

    @staticmethod
    def forward(context, vectors, matrix):  # type: ignore[no-untyped-def]
        context.matrix = matrix
        return matrix @ (matrix @ vectors)

    @staticmethod
    def backward(context, gradient):  # type: ignore[no-untyped-def]
        return context.matrix @ (context.matrix @ gradient), None


class _Normalise(torch.autograd.Function):
    """Scales each row to a length, in half the passes over memory that autograd would take."""

    @staticmethod
    def forward(context, vectors, length):  # type: ignore[no-untyped-def]
        scale = length / torch.linalg.vector_norm(vectors, dim=1, keepdim=True).clamp_min(1e-12)
        context.save_for_backward(scaled := vectors * scale, scale)
        context.length = length
        return scaled

    @staticmethod
    def backward(context, gradient):  # type: ignore[no-untyped-def]
        scaled, scale = context.saved_tensors
        along = torch.linalg.vecdot(gradient, scaled)[:, None] / context.length**2
        return torch.addcmul(gradient, scaled, along, value=-1).mul_(scale), None


class Model:
    """Both graphs in one matrix, the left nodes first."""

    def __init__(self, graphs: Graphs) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.random = torch.Generator(self.device).manual_seed(0)
        shape = sum(map(len, graphs)), DIMENSIONS
        start = torch.randn(shape, generator=self.random, device=self.device)
        self.embeddings = (_FIRST_SPREAD * start).requires_grad_()
        # Row b holds the bits of the byte b, doubled: dropout 0.5 for eight numbers at one draw.
        bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
        self._masks = torch.tensor(2.0 * bits, dtype=torch.float32, device=self.device)
        self.connect(graphs)

    def connect(self, graphs: Graphs) -> None:
        links = adjacency(graphs) + sparse.eye_array(len(self.embeddings), dtype=np.float32)
        scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
        matrix = (scale @ links @ scale).tocsr().sorted_indices()
        parts = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
        with warnings.catch_warnings(action="ignore"):  # That sparse tensors are in beta.
            self._matrix = torch.sparse_csr_tensor(
                *map(torch.from_numpy, parts), matrix.shape, device=self.device
            )

    def start_from(self, matches: torch.Tensor) -> None:
        """Gives a match's two nodes one vector, and other nodes the mean of their neighbours'.

        From random vectors, training spends its first few hundred epochs on getting this far.
        """
        embeddings = self.embeddings.detach()
        shared = embeddings[matches[:, 0]]
        spread = torch.zeros_like(embeddings)
        spread[matches[:, 0]] = spread[matches[:, 1]] = shared
        for _ in range(_MOST_STEPS):
            spread = _Normalise.apply(self._matrix @ spread, _FIRST_SPREAD * DIMENSIONS**0.5)
            spread[matches[:, 0]] = spread[matches[:, 1]] = shared
            if (reached := spread.any(dim=1)).float().mean() >= _REACHED:
                break
        embeddings[reached] = spread[reached] + 0.05 * embeddings[reached]

    def vectors(self, dropout: torch.Generator | None = None) -> torch.Tensor:
        inputs = _Normalise.apply(self.embeddings, 1.0)
        if dropout:
            draws = torch.randint(
                256, (inputs.numel() // 8,), generator=dropout, device=self.device
            )
            inputs = inputs * self._masks.index_select(0, draws).view_as(inputs)
        return _Normalise.apply(_Convolve.apply(inputs, self._matrix), _LENGTH)
