"""What the structure of the graphs says about pairs of nodes, given the matches believed so far."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from recommender.alignment.matching import Matching
from recommender.alignment.propagation import kernels
from recommender.alignment.propagation.kernels import Rows
from recommender.alignment.propagation.links import Structure

SKETCH_SIZE = 64
PARTNERS_PER_NODE = 6
LINKS_READ_PER_NODE = 500
# Relations seen this often together count as half proven.
SMOOTHING = 2


class Evidence:
    """`signatures` holds a random vector for each left node and for each left relation."""

    def __init__(self, sides: list[Structure], believed: Matching, signatures: np.ndarray) -> None:
        left, right = self._sides = sides
        matrices = [_belief_matrix(believed, side, sides) for side in (0, 1)]
        self._partners = [Rows.of(matrix) for matrix in matrices]
        matched = [np.minimum(1, matrix.sum(axis=1)) for matrix in matrices]
        kept, relation_vectors = self._compare_relations(signatures)
        self._affinity = _role_affinity(left, right, matrices[0], matched)
        self._roles = [Rows.of(side.roles) for side in sides]
        # A pair's two nodes share one signature.
        node_vectors = signatures[: left.size]
        marks = node_vectors * matched[0][:, None], matrices[1] @ node_vectors
        self._views = [
            _View(*parts)
            for parts in zip(sides, matched, kept, marks, relation_vectors, strict=True)
        ]
        gaps = left.log_degrees[believed.pairs[:, 0]] - right.log_degrees[believed.pairs[:, 1]]
        self._usual_gap = gaps @ believed.scores / (believed.scores.sum() + 1)

    def shortlist(
        self, side: int, wanted: np.ndarray, available: np.ndarray, limit: int
    ) -> np.ndarray:
        """For each wanted node of a side, nodes of the other that may match; -1 pads."""
        return kernels.shortlist(
            self._sides[side].links,
            self._sides[1 - side].links,
            self._partners[side],
            np.ascontiguousarray(self._agreement.T) if side else self._agreement,
            wanted,
            self._views[1 - side].scale * available,
            limit,
            LINKS_READ_PER_NODE,
        )

    def features(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        """Each treats the two sides alike. The pairs are sorted by their left node."""
        (left, right), (own, other) = self._sides, self._views
        i, j = pairs.T.astype(np.intp)
        shared, agreeing, rare, certain, own_kept, other_kept = kernels.compare_neighbours(
            left.links,
            right.links,
            self._partners[0],
            self._agreement,
            own.survival,
            other.survival,
            pairs,
        )
        roles, many_roles = kernels.compare_roles(*self._roles, self._affinity, pairs)
        scale = own.scale[i] * other.scale[j]
        expected = own.expected[i], other.expected[j]
        missing = np.sqrt(np.maximum(0, [expected[0] - own_kept, expected[1] - other_kept]))
        degrees = left.log_degrees[i], right.log_degrees[j]
        dot = kernels.dot_rows
        return {
            "shared_cosine": shared * scale,
            "agreeing_cosine": agreeing * scale,
            "certain_cosine": certain * scale,
            "shared": np.log(0.05 + shared),
            "agreeing": np.log(0.05 + agreeing),
            "rare": np.log(0.02 + rare),
            "scale": np.log(scale),
            "missing": missing.sum(axis=0),
            "least_missing": missing.min(axis=0),
            "kept_share": (own_kept + other_kept) / (expected[0] + expected[1] + 0.5),
            "roles": roles,
            "many_roles": np.arcsinh(many_roles),
            "profile": dot(own.profile, other.profile, pairs),
            "neighbours_profile": dot(own.neighbours_profile, other.neighbours_profile, pairs),
            "two_hops": dot(own.two_hops, other.two_hops, pairs),
            "three_hops": dot(own.three_hops, other.three_hops, pairs),
            "shortcut": dot(own.one_hop, other.two_hops, pairs)
            + dot(own.two_hops, other.one_hop, pairs),
            "reach": np.minimum(own.reach[i], other.reach[j]),
            "degree_gap": np.abs(degrees[0] - degrees[1] - self._usual_gap),
            "lower_degree": np.minimum(*degrees),
            "higher_degree": np.maximum(*degrees),
        }

    def _compare_relations(
        self, signatures: np.ndarray
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Learn which relations mean the same, from the links that both graphs have."""
        left, right = self._sides
        together = np.zeros((left.width, right.width), np.float32)
        kept = kernels.count_agreements(left.links, right.links, self._partners[0], together, 0.1)
        totals = []
        for side, beliefs in zip(self._sides, kept, strict=True):
            repeated = np.repeat(beliefs, np.diff(side.links.relation_starts))
            totals.append(
                np.bincount(side.links.relations, repeated, side.width).astype(np.float32)
            )
        # An equal name counts as one observation, which helps when there are few others.
        _, *same = np.intersect1d(left.relations, right.relations, return_indices=True)
        for direction in (0, 1):
            own, other = (2 * relations + direction for relations in same)
            together[own, other] += 1
            totals[0][own] += 1
            totals[1][other] += 1
        rows, columns = totals[0][:, None] + SMOOTHING, totals[1] + SMOOTHING
        self._agreement = np.sqrt(together / np.minimum(rows, columns))
        similar = together / np.sqrt(rows * columns)
        left_vectors = _unit(similar @ _unit(similar.T @ signatures[: left.width]))
        vectors = left_vectors, _unit(similar.T @ left_vectors)
        trusted = [
            v * (seen / (seen + 1))[:, None] for v, seen in zip(vectors, totals, strict=True)
        ]
        return list(kept), trusted


class _View:
    """Each node of one graph, described in terms that hold in the other graph too."""

    def __init__(
        self,
        side: Structure,
        matched: np.ndarray,
        kept: np.ndarray,
        marks: np.ndarray,
        relation_vectors: np.ndarray,
    ) -> None:
        links, adjacency = side.links, side.adjacency
        far_end = matched[links.neighbours]
        comparable = far_end * matched[side.owners]
        usual = (kept.sum() + 1) / (comparable.sum() + 2)
        kept_share = (np.bincount(links.main_relations, kept, side.width) + 3 * usual) / (
            np.bincount(links.main_relations, comparable, side.width) + 3
        )
        surprise = -np.log1p(-np.minimum(kept_share, 0.9), dtype=np.float32)
        self.survival = surprise[links.main_relations]
        """For each link, how surprising it would be if the other graph lacked it."""
        self.expected = np.bincount(side.owners, self.survival * far_end, side.size).astype("f4")
        self.scale = (0.3 + adjacency @ (links.weights * (0.03 + 0.97 * matched))) ** -0.4

        spread = partial(kernels.multiply, Rows.of(adjacency))
        self.one_hop = spread(marks)
        shrink = 1 / np.sqrt(_squares(self.one_hop) + 0.02 * SKETCH_SIZE)
        self.one_hop *= shrink[:, None]
        # Paths that return to the node are left out, or a guess would confirm itself.
        returning = (adjacency @ shrink) * links.weights
        two_hops = spread(self.one_hop) - returning[:, None] * marks
        self.reach = np.log(0.01 + _squares(two_hops))
        self.two_hops = _unit(two_hops)
        self.three_hops = _unit(spread(self.two_hops))
        self.profile = _unit(kernels.multiply(Rows.of(side.profiles), relation_vectors))
        self.neighbours_profile = _unit(spread(self.profile))


def _belief_matrix(believed: Matching, side: int, sides: list[Structure]) -> csr_array:
    best = believed.best(side, PARTNERS_PER_NODE)
    shape = sides[side].size, sides[1 - side].size
    return csr_array((best.scores, (best.pairs[:, side], best.pairs[:, 1 - side])), shape=shape)


def _role_affinity(
    left: Structure, right: Structure, beliefs: csr_array, matched: list[np.ndarray]
) -> np.ndarray:
    """Pointwise mutual information between the relations that the nodes of a pair have."""
    together = (left.roles.T @ (beliefs @ right.roles)).toarray(order="C")
    by_chance = np.outer(matched[0] @ left.roles, matched[1] @ right.roles / (matched[0].sum() + 1))
    return np.log((together + 0.5) / (by_chance + 0.5))


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", vectors, vectors)


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors *= 1 / np.sqrt(_squares(vectors) + 1e-3)[:, None]
    return vectors
