"""Training the GCN with early stopping, and reading matches off its embeddings."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.special import expit

from recommender.alignment.gcn.loss import distances_to, margin_gradient
from recommender.alignment.gcn.model import Model
from recommender.alignment.graphs import Graphs
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching

NEGATIVES = 50
MAX_EPOCHS, VALIDATE_EVERY = 4000, 10
# Training ends after this many epochs without a gain, or as many as led to the last gain.
PATIENCE, MOST_PATIENCE, LEAST_GAIN = 40, 200, 0.002
# Epochs for a few more matches, and the share of new ones from which training starts anew.
TOP_UP, REGROWN = 12, 0.2
HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 500
CANDIDATES = 30
_RIVALS_IN_VALIDATION = 2000
_NEIGHBOURHOOD = 5
# The most numbers in one block of distances.
_BLOCK = 1 << 22


class Gcn:
    """A fit with a few more matches goes on from the one before."""

    def __init__(self, graphs: Graphs) -> None:
        self.model = Model(graphs)
        self._offset = np.array([0, len(graphs[0])])
        self._learnt, self._started_with = Labels(), 0
        self._rivals: list[torch.Tensor] = []

    def train(
        self,
        graphs: Graphs,
        labels: Labels,
        removed: list[np.ndarray],
        progress: Callable[[str], None],
    ) -> None:
        """`removed` are the nodes of each side that are never sampled as negatives."""
        before, now = Labels(self._learnt.matches), Labels(labels.matches)
        if anew := len(before - now) or len(now) > (1 + REGROWN) * self._started_with:
            self.model, self._started_with = Model(graphs), len(now)
        self.model.connect(graphs)
        self._learnt, self._free = labels, labels.unlabelled(graphs)
        self._rivals = [
            self._tensor(np.setdiff1d(np.arange(len(graph)), gone) + offset)
            for graph, gone, offset in zip(graphs, removed, self._offset, strict=True)
        ]
        if not len(labels.matches):
            return
        matches = self._tensor(labels.matches + self._offset)
        epochs = TOP_UP if now != before or any(map(len, removed)) else 0
        if anew:
            lots = labels.matches[:, 0].astype(np.int64) * 2654435761 % 1000
            held_out = self._tensor(lots < 1000 * min(HELD_OUT_SHARE, MOST_HELD_OUT / len(matches)))
            self._optimizer = torch.optim.Adam([self.model.embeddings], lr=1.0, fused=True)
            if held_out.any() and not held_out.all():
                self.model.start_from(matches[~held_out])
                best = self._train_until_stopped(matches[~held_out], matches[held_out], progress)
                # The held-out matches are labels too, and too dear to leave unused.
                epochs = max(2 * TOP_UP, best // 4)
            else:
                self.model.start_from(matches)
                epochs = PATIENCE
        for epoch in range(epochs):
            progress(f"Training the GCN on all matches, epoch {epoch + 1}")
            self._step(matches)

    def vectors(self, dropout: torch.Generator | None = None) -> torch.Tensor:
        with torch.no_grad():
            return self.model.vectors(dropout)

    def matching(self) -> Matching:
        if not len(self._learnt.matches) or not all(mask.any() for mask in self._free):
            return Matching.empty()
        vectors, keys, distances = self.vectors(), [], []
        usual = [np.zeros(len(mask), np.float32) for mask in self._free]
        nodes = [np.flatnonzero(mask) for mask in self._free]
        for side in (0, 1):
            own, other = (vectors[nodes[s] + self._offset[s]] for s in (side, 1 - side))
            places, near = (part.cpu().numpy() for part in self.nearest(own, other))
            ends = np.repeat(nodes[side], places.shape[1]), nodes[1 - side][places.ravel()]
            keys.append(ends[side] << 32 | ends[1 - side])
            distances.append(near.ravel())
            usual[side][nodes[side]] = near[:, :_NEIGHBOURHOOD].mean(axis=1)
        distinct, first = np.unique(np.concatenate(keys), return_index=True)
        pairs = np.stack([distinct >> 32, distinct & 0xFFFFFFFF], axis=1, dtype=np.int32)
        # Local scaling, or a few vectors in crowded places would be everyone's nearest.
        lead = usual[0][pairs[:, 0]] + usual[1][pairs[:, 1]] - 2 * np.concatenate(distances)[first]
        # Only a clear lead gives over a half. This is not a probability.
        return Matching(pairs, expit(4 * lead - 2), calibrated=False)

    def shortlist(self, nodes: np.ndarray) -> tuple[np.ndarray, torch.Tensor]:
        """The nodes in another order, and for each the nearest nodes of the other graph."""
        vectors = self.vectors()
        groups = nodes[nodes < self._offset[1]], nodes[nodes >= self._offset[1]]
        limit = min(CANDIDATES, *map(len, self._rivals))
        found = [
            rivals[self.nearest(vectors[group], vectors[rivals])[0][:, :limit]]
            for group, rivals in zip(groups, self._rivals[::-1], strict=True)
        ]
        return np.concatenate(groups), torch.cat(found)

    @staticmethod
    def nearest(queries: torch.Tensor, among: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Places in `among` and L1 distances, the nearest first.

        Euclidean distance, which is a matrix product, picks the few that are measured by L1.
        """
        squares = among.square().sum(dim=1)
        places, distances = [], []
        for block in queries.split(max(1, _BLOCK // len(among))):
            rough = torch.addmm(squares, block, among.T, alpha=-2)
            close = rough.topk(min(2 * CANDIDATES, len(among)), largest=False, sorted=False).indices
            exact = distances_to(block, among, close).topk(
                min(CANDIDATES, len(among)), largest=False
            )
            places.append(close.gather(1, exact.indices))
            distances.append(exact.values)
        return torch.cat(places), torch.cat(distances)

    def _train_until_stopped(
        self,
        training: torch.Tensor,
        validation: torch.Tensor,
        progress: Callable[[str], None],
    ) -> int:
        """Leaves the model at its best epoch, and returns that epoch."""
        rivals = [self._sample(side, (_RIVALS_IN_VALIDATION,)).unique() for side in (0, 1)]
        embeddings = self.model.embeddings
        best, best_epoch, best_state = -1.0, 0, embeddings.detach().clone()
        for epoch in range(1, MAX_EPOCHS + 1):
            self._step(training)
            if epoch % VALIDATE_EVERY:
                continue
            quality = _mean_reciprocal_rank(self.vectors(), validation, rivals)
            progress(f"Training the GCN, epoch {epoch}, validation MRR {quality:.3f}")
            if quality > best + LEAST_GAIN:
                best, best_epoch, best_state = quality, epoch, embeddings.detach().clone()
            elif epoch - best_epoch >= min(MOST_PATIENCE, max(PATIENCE, best_epoch)):
                break
        embeddings.detach().copy_(best_state)
        return best_epoch

    def _step(self, matches: torch.Tensor) -> None:
        negatives = torch.cat([self._sample(side, (len(matches), NEGATIVES)) for side in (1, 0)])
        vectors = self.model.vectors(self.model.random)
        self._optimizer.zero_grad()
        vectors.backward(margin_gradient(vectors, torch.cat([matches, matches.flip(1)]), negatives))
        self._optimizer.step()

    def _sample(self, side: int, shape: tuple[int, ...]) -> torch.Tensor:
        rivals, random = self._rivals[side], self.model.random
        return rivals[torch.randint(len(rivals), shape, generator=random, device=rivals.device)]

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.model.device)


def _mean_reciprocal_rank(
    vectors: torch.Tensor, matches: torch.Tensor, rivals: list[torch.Tensor]
) -> float:
    true = (vectors[matches[:, 0]] - vectors[matches[:, 1]]).abs().sum(dim=1, keepdim=True)
    ranks = []
    for side in (0, 1):
        closer = torch.cdist(vectors[matches[:, side]], vectors[rivals[1 - side]], p=1) <= true
        ranks.append(1 + (closer & (rivals[1 - side] != matches[:, 1 - side, None])).sum(dim=1))
    return float(torch.cat(ranks).reciprocal().mean())
