"""The inner loops of propagation. Each takes time in proportion to the links it reads.

`partners` is the soft matching: a row for each node, with its partners and the belief in each.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from recommender.alignment.propagation.links import Links
from recommender.compiled import compiled


class Rows(NamedTuple):
    """A sparse matrix: row n has the entries starts[n] to starts[n + 1]."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: csr_array) -> "Rows":
        return cls(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)


@compiled
def count_agreements(
    own: Links, other: Links, partners: Rows, counts: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Add to `counts` how often two relations join the same two matched pairs.

    Returns, for each side's links, the belief that the other graph has that link too.
    """
    own_kept = np.zeros(len(own.neighbours), np.float32)
    other_kept = np.zeros(len(other.neighbours), np.float32)
    link_to = np.full(len(other.weights), -1, np.int32)
    for node in range(len(own.weights)):
        for entry in range(partners.starts[node], partners.starts[node + 1]):
            if partners.values[entry] < least:
                continue
            partner = partners.columns[entry]
            first, last = other.starts[partner], other.starts[partner + 1]
            for b in range(first, last):
                link_to[other.neighbours[b]] = b
            for a in range(own.starts[node], own.starts[node + 1]):
                neighbour = own.neighbours[a]
                for far in range(partners.starts[neighbour], partners.starts[neighbour + 1]):
                    b = link_to[partners.columns[far]]
                    if first <= b < last:
                        belief = partners.values[entry] * partners.values[far]
                        own_kept[a] += belief
                        other_kept[b] += belief
                        for x in range(own.relation_starts[a], own.relation_starts[a + 1]):
                            for y in range(other.relation_starts[b], other.relation_starts[b + 1]):
                                counts[own.relations[x], other.relations[y]] += belief
    return own_kept, other_kept


@compiled
def keep_best(
    node: int, seen: np.ndarray, totals: np.ndarray, scale: np.ndarray, best: np.ndarray
) -> None:
    """Write the `seen` nodes with the highest scaled totals to best[node], and clear the totals."""
    limit = best.shape[1]
    scores = np.zeros(limit, np.float32)
    for candidate in seen:
        score = totals[candidate] * scale[candidate]
        totals[candidate] = 0
        if score > scores[limit - 1]:
            place = limit - 1
            while place > 0 and scores[place - 1] < score:
                scores[place], best[node, place] = scores[place - 1], best[node, place - 1]
                place -= 1
            scores[place], best[node, place] = score, candidate


@compiled
def shortlist(
    own: Links,
    other: Links,
    partners: Rows,
    agreement: np.ndarray,
    wanted: np.ndarray,
    scale: np.ndarray,
    limit: int,
    budget: int,
) -> np.ndarray:
    """For each wanted node, the likeliest neighbours of its neighbours' partners; -1 pads.

    About `budget` links are read for a node, the most telling first, so hubs cost no more.
    """
    best = np.full((len(own.weights), limit), -1, np.int32)
    totals = np.zeros(len(other.weights), np.float32)
    seen = np.empty(len(other.weights) + 1, np.int32)
    tier_sizes = np.empty(32, np.int64)
    tiers = np.empty(len(partners.columns), np.int32)
    for entry in range(len(tiers)):
        partner = partners.columns[entry]
        cost = (1 + other.starts[partner + 1] - other.starts[partner]) / partners.values[entry]
        tiers[entry] = min(31, int(np.log2(cost + 1)))
    for node in np.flatnonzero(wanted):
        tier_sizes[:] = 0
        for a in range(own.starts[node], own.starts[node + 1]):
            neighbour = own.neighbours[a]
            for entry in range(partners.starts[neighbour], partners.starts[neighbour + 1]):
                partner = partners.columns[entry]
                tier_sizes[tiers[entry]] += other.starts[partner + 1] - other.starts[partner]
        allowed = budget + 4 * (own.starts[node + 1] - own.starts[node])
        last_tier, spent = -1, 0
        while (
            last_tier < 31 and spent < allowed and spent + tier_sizes[last_tier + 1] < 4 * allowed
        ):
            last_tier += 1
            spent += tier_sizes[last_tier]
        count = 0
        for a in range(own.starts[node], own.starts[node + 1]):
            neighbour = own.neighbours[a]
            agrees = agreement[own.main_relations[a] ^ 1]
            for entry in range(partners.starts[neighbour], partners.starts[neighbour + 1]):
                if tiers[entry] > last_tier:
                    continue
                partner = partners.columns[entry]
                weight = partners.values[entry] * own.weights[neighbour] * other.weights[partner]
                for b in range(other.starts[partner], other.starts[partner + 1]):
                    candidate = other.neighbours[b]
                    seen[count] = candidate
                    count += totals[candidate] == 0
                    totals[candidate] += weight * (
                        np.float32(0.2) + agrees[other.main_relations[b]]
                    )
        keep_best(node, seen[:count], totals, scale, best)
    return best


@compiled
def compare_neighbours(
    left: Links,
    right: Links,
    partners: Rows,
    agreement: np.ndarray,
    left_survival: np.ndarray,
    right_survival: np.ndarray,
    pairs: np.ndarray,
) -> np.ndarray:
    """Sums over the neighbours that each pair shares. The pairs are sorted by their left node."""
    sums = np.zeros((6, len(pairs)), np.float32)
    link_for = np.full(len(right.weights), -1, np.int32)
    belief_for = np.zeros(len(right.weights), np.float32)
    current = first = last = -1
    for pair in range(len(pairs)):
        node, candidate = pairs[pair, 0], pairs[pair, 1]
        if node != current:
            current, first, last = node, left.starts[node], left.starts[node + 1]
            for a in range(first, last):
                neighbour = left.neighbours[a]
                for entry in range(partners.starts[neighbour], partners.starts[neighbour + 1]):
                    partner, belief = partners.columns[entry], partners.values[entry]
                    if neighbour != node and (
                        link_for[partner] < first or belief > belief_for[partner]
                    ):
                        link_for[partner], belief_for[partner] = a, belief
        begin, end = right.starts[candidate], right.starts[candidate + 1]
        shared = agreeing = rare = left_kept = right_kept = certain = np.float32(0)
        for b in range(begin, end):
            partner = right.neighbours[b]
            a = link_for[partner]
            if a < first or partner == candidate:
                continue
            belief = belief_for[partner]
            agrees = np.float32(0)
            for x in range(left.relation_starts[a], left.relation_starts[a + 1]):
                for y in range(right.relation_starts[b], right.relation_starts[b + 1]):
                    agrees = max(agrees, agreement[left.relations[x], right.relations[y]])
            weight = belief * left.weights[left.neighbours[a]] * right.weights[partner]
            shared += weight
            agreeing += weight * agrees
            rare += belief * agrees * left.rarity[a] * right.rarity[b]
            left_kept += belief * left_survival[a]
            right_kept += belief * right_survival[b]
            certain += weight * agrees * belief
        sums[0, pair], sums[1, pair], sums[2, pair] = shared, agreeing, rare
        sums[3, pair], sums[4, pair], sums[5, pair] = certain, left_kept, right_kept
    return sums


@compiled
def multiply(matrix: Rows, vectors: np.ndarray) -> np.ndarray:
    """Faster than SciPy, whose build cannot count on the processor's wide registers."""
    products = np.zeros((len(matrix.starts) - 1, vectors.shape[1]), np.float32)
    for row in range(len(products)):
        product = products[row]
        for entry in range(matrix.starts[row], matrix.starts[row + 1]):
            weight, vector = matrix.values[entry], vectors[matrix.columns[entry]]
            for column in range(len(product)):
                product[column] += weight * vector[column]
    return products


@compiled
def dot_rows(left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    products = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        one, another = left[pairs[pair, 0]], right[pairs[pair, 1]]
        total = np.float32(0)
        for column in range(len(one)):
            total += one[column] * another[column]
        products[pair] = total
    return products


@compiled
def compare_roles(left: Rows, right: Rows, affinity: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """How well each relation of one node is explained by the best relation of the other.

    Both directions are summed: first as means, then with more weight on nodes of many relations.
    """
    sums = np.zeros((2, len(pairs)), np.float32)
    explained = np.empty(affinity.shape[1], np.float32)
    for pair in range(len(pairs)):
        own = left.columns[left.starts[pairs[pair, 0]] : left.starts[pairs[pair, 0] + 1]]
        other = right.columns[right.starts[pairs[pair, 1]] : right.starts[pairs[pair, 1] + 1]]
        if len(own) == 0 or len(other) == 0:
            continue
        explained[: len(other)] = -3
        forward = np.float32(0)
        for relation in own:
            best = np.float32(-3)
            for place in range(len(other)):
                value = affinity[relation, other[place]]
                best = max(best, value)
                explained[place] = max(explained[place], value)
            forward += best
        backward = explained[: len(other)].sum()
        sums[0, pair] = forward / len(own) + backward / len(other)
        sums[1, pair] = forward / np.sqrt(len(own)) + backward / np.sqrt(len(other))
    return sums


@compiled
def compete(pairs: np.ndarray, odds: np.ndarray, size: int, steps: int) -> np.ndarray:
    """Sinkhorn scaling with a slot for "no partner": each node's pairs then sum to under 1."""
    scales = np.ones((2, size))
    totals = np.empty(size)
    for step in range(2 * steps):
        side = step % 2
        totals[:] = 1
        for pair in range(len(pairs)):
            totals[pairs[pair, side]] += odds[pair] * scales[1 - side, pairs[pair, 1 - side]]
        scales[side] = 1 / totals
    beliefs = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        beliefs[pair] = odds[pair] * scales[0, pairs[pair, 0]] * scales[1, pairs[pair, 1]]
    return beliefs


@compiled
def shortlist_by_terms(
    own: Rows, holders: Rows, other_size: int, limit: int, budget: int
) -> np.ndarray:
    """For each row, the other side's rows with most weight on its rarest terms; -1 pads."""
    best = np.full((len(own.starts) - 1, limit), -1, np.int32)
    totals, unscaled = np.zeros(other_size, np.float32), np.ones(other_size, np.float32)
    seen = np.empty(other_size + 1, np.int32)
    for node in range(len(best)):
        terms = own.columns[own.starts[node] : own.starts[node + 1]]
        count = spent = 0
        for place in np.argsort(holders.starts[terms + 1] - holders.starts[terms]):
            first, last = holders.starts[terms[place]], holders.starts[terms[place] + 1]
            if spent + last - first > budget:
                break
            spent += last - first
            weight = own.values[own.starts[node] + place]
            for entry in range(first, last):
                candidate = holders.columns[entry]
                seen[count] = candidate
                count += totals[candidate] == 0
                totals[candidate] += weight * holders.values[entry]
        keep_best(node, seen[:count], totals, unscaled, best)
    return best


@compiled
def dot_sparse_rows(left: Rows, right: Rows, width: int, pairs: np.ndarray) -> np.ndarray:
    """Fastest when the pairs are sorted by their left node."""
    products = np.zeros(len(pairs), np.float32)
    row = np.zeros(width, np.float32)
    current, first, last = -1, 0, 0
    for pair in range(len(pairs)):
        if pairs[pair, 0] != current:
            for entry in range(first, last):
                row[left.columns[entry]] = 0
            current = pairs[pair, 0]
            first, last = left.starts[current], left.starts[current + 1]
            for entry in range(first, last):
                row[left.columns[entry]] = left.values[entry]
        total = np.float32(0)
        for entry in range(right.starts[pairs[pair, 1]], right.starts[pairs[pair, 1] + 1]):
            total += row[right.columns[entry]] * right.values[entry]
        products[pair] = total
    return products
