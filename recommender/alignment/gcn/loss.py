"""L1 distances, the margin loss on them, and its gradient."""

import numpy as np
import torch

from recommender.compiled import compiled

MARGIN = 3.0


def margin_loss(
    vectors: torch.Tensor, pairs: torch.Tensor, negatives: torch.Tensor
) -> torch.Tensor:
    """Each row of `pairs` is an anchor and its partner; that row of `negatives` has its rivals."""
    anchors = vectors[pairs[:, 0]]
    near = (anchors - vectors[pairs[:, 1]]).abs().sum(-1, keepdim=True)
    far = (anchors[:, None] - vectors[negatives]).abs().sum(-1)
    return (MARGIN + near - far).relu().mean()


def margin_gradient(
    vectors: torch.Tensor, pairs: torch.Tensor, negatives: torch.Tensor
) -> torch.Tensor:
    """On a CPU, autograd would spend most of an epoch on tensors of pairs x rivals x dimensions."""
    vectors = vectors.detach()
    if vectors.is_cuda:
        loss = margin_loss(vectors.requires_grad_(), pairs, negatives)
        return torch.autograd.grad(loss, vectors)[0]
    return torch.from_numpy(_gradient(vectors.numpy(), pairs.numpy(), negatives.numpy()))


def distances_to(queries: torch.Tensor, among: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """From each query to the rows of `among` in its row of `places`."""
    if not queries.is_cuda:
        return torch.from_numpy(_distances(queries.numpy(), among.numpy(), places.numpy()))
    blocks = zip(queries.split(64), places.split(64), strict=True)
    return torch.cat([among[rows].sub_(block[:, None]).abs_().sum(dim=2) for block, rows in blocks])


@compiled
def _distance(one: np.ndarray, another: np.ndarray) -> np.float32:
    total = np.float32(0)
    for column in range(len(one)):
        total += abs(one[column] - another[column])
    return total


@compiled
def _distances(queries: np.ndarray, among: np.ndarray, places: np.ndarray) -> np.ndarray:
    distances = np.empty(places.shape, np.float32)
    for row, column in np.ndindex(places.shape):
        distances[row, column] = _distance(queries[row], among[places[row, column]])
    return distances


@compiled
def _pull(vectors: np.ndarray, gradient: np.ndarray, one: int, another: int, by: float) -> None:
    for column in range(vectors.shape[1]):
        gap = vectors[one, column] - vectors[another, column]
        step = np.float32(by) * (np.float32(gap > 0) - np.float32(gap < 0))
        gradient[one, column] += step
        gradient[another, column] -= step


@compiled
def _gradient(vectors: np.ndarray, pairs: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    gradient = np.zeros_like(vectors)
    for row in range(len(pairs)):
        anchor, partner = pairs[row]
        reach = MARGIN + _distance(vectors[anchor], vectors[partner])
        violations = 0
        for rival in negatives[row]:
            if _distance(vectors[anchor], vectors[rival]) < reach:
                violations += 1
                _pull(vectors, gradient, anchor, rival, -1 / negatives.size)
        _pull(vectors, gradient, anchor, partner, violations / negatives.size)
    return gradient
