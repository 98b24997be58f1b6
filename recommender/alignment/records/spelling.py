"""The inner loops that line up the words of two names."""

from typing import NamedTuple

import numpy as np

from recommender.alignment.propagation.kernels import Rows
from recommender.compiled import compiled

MOST_WORDS = 40
WORD, CODE, NUMBER = range(3)
SUMS = (
    "weight",
    "missed",
    "missed_words",
    "rarest_missed",
    "unexplained",
    "surprise",
    "misspelt",
    "code_found",
    "code_missed",
    "number_missed",
    "first_found",
    "last_found",
    "essential",
    "essential_missed",
    "worst_missed",
)


class Lexicon(NamedTuple):
    starts: np.ndarray
    """Word n has the letters starts[n] to starts[n + 1]."""
    letters: np.ndarray
    letter_sets: np.ndarray
    """A bit for each letter, which rules out most pairs of words at once."""
    kinds: np.ndarray
    digits: np.ndarray
    """A hash of the word's digits."""
    weights: np.ndarray
    """Inverse document frequency, from 0 to 1."""
    synonyms: Rows


@compiled
def _edit_distance(one: np.ndarray, other: np.ndarray, rows: np.ndarray) -> int:
    """A swap of two neighbouring letters is one edit."""
    for j in range(len(other) + 1):
        rows[0, j] = j
    for i in range(1, len(one) + 1):
        row, above, before = rows[i % 3], rows[(i - 1) % 3], rows[(i + 1) % 3]
        row[0] = i
        for j in range(1, len(other) + 1):
            row[j] = min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (one[i - 1] != other[j - 1]))
            if i > 1 and j > 1 and one[i - 1] == other[j - 2] and one[i - 2] == other[j - 1]:
                row[j] = min(row[j], before[j - 2] + 1)
    return rows[len(one) % 3, len(other)]


@compiled
def _likeness(one: np.ndarray, other: np.ndarray, close: bool, rows: np.ndarray) -> float:
    """Of two different words: an initial, a shortening, another ending or another spelling."""
    short, long = min(len(one), len(other)), max(len(one), len(other))
    stem = 0
    while stem < short and one[stem] == other[stem]:
        stem += 1
    best = 0.0
    if stem == short:
        best = 0.6 if short < 3 else 0.98 if long - short == 1 else 0.55 + 0.45 * short / long
    elif stem >= 3 and 5 * stem >= 3 * short:
        best = 0.3 + 0.7 * stem / long
    if close and short >= 3 and long < rows.shape[1] and 3 * (long - short) <= long:
        share = 1 - _edit_distance(one, other, rows) / long
        best = max(best, share if share > 0.65 else 0.0)
    return best


@compiled
def _find_compounds(
    lexicon: Lexicon, own: np.ndarray, other: np.ndarray, found: np.ndarray, text: np.ndarray
) -> None:
    """Finds "hindlimb" in "hind limb". Row 0 of `found` is for `own`, and row 1 for `other`."""
    size = 0
    for place in range(len(other)):
        for at in range(lexicon.starts[other[place]], lexicon.starts[other[place] + 1]):
            if size < text.shape[1] - 1:
                text[0, size], text[1, size] = lexicon.letters[at], place
                size += 1
    text[1, size] = -1
    for place in range(len(own)):
        first = lexicon.starts[own[place]]
        length = lexicon.starts[own[place] + 1] - first
        if found[0, place] == 1 or length < 3:
            continue
        for begin in range(size - length + 1):
            run = 0
            while run < length and text[0, begin + run] == lexicon.letters[first + run]:
                run += 1
            if run < length:
                continue
            opens = begin == 0 or text[1, begin - 1] != text[1, begin]
            closes = text[1, begin + length] != text[1, begin + length - 1]
            if not (opens and closes) and length < 4:
                continue
            share = 1.0 if opens and closes else 0.75 if opens or closes else 0.6
            found[0, place] = max(found[0, place], share)
            for part in range(text[1, begin], text[1, begin + length - 1] + 1):
                whole = lexicon.starts[other[part] + 1] - lexicon.starts[other[part]]
                found[1, part] = max(found[1, part], share * min(1.0, length / whole))


@compiled
def line_up(lexicon: Lexicon, left: Rows, right: Rows, pairs: np.ndarray) -> np.ndarray:
    """For each word of each pair of names, left then right, how well the other name has it."""
    total = 0
    for i, j in pairs:
        total += left.starts[i + 1] - left.starts[i] + right.starts[j + 1] - right.starts[j]
    shares, filled = np.empty(total, np.float32), 0
    found, rows = np.empty((2, MOST_WORDS), np.float32), np.empty((3, 32), np.int32)
    text, starts, synonyms = np.empty((2, 256), np.int32), lexicon.starts, lexicon.synonyms
    for i, j in pairs:
        own = left.columns[left.starts[i] : left.starts[i + 1]]
        other = right.columns[right.starts[j] : right.starts[j + 1]]
        found[:] = 0
        for x in range(len(own)):
            for y in range(len(other)):
                if own[x] == other[y] and found[0, x] == 0 and found[1, y] == 0:
                    found[0, x] = found[1, y] = 1
        _find_compounds(lexicon, own, other, found, text)
        _find_compounds(lexicon, other, own, found[::-1], text)
        for x in range(len(own)):
            for y in range(len(other)):
                if found[0, x] == 1 or found[1, y] == 1:
                    continue
                a, b, share = own[x], other[y], 0.0
                for entry in range(synonyms.starts[a], synonyms.starts[a + 1]):
                    if synonyms.columns[entry] == b:
                        share = synonyms.values[entry]
                unshared = lexicon.letter_sets[a] ^ lexicon.letter_sets[b]
                for _ in range(4):
                    unshared &= unshared - 1
                if lexicon.digits[a] == lexicon.digits[b] and (
                    unshared == 0 or lexicon.letters[starts[a]] == lexicon.letters[starts[b]]
                ):
                    one = lexicon.letters[starts[a] : starts[a + 1]]
                    another = lexicon.letters[starts[b] : starts[b + 1]]
                    share = max(share, _likeness(one, another, unshared == 0, rows))
                found[0, x], found[1, y] = max(found[0, x], share), max(found[1, y], share)
        for side, length in enumerate((len(own), len(other))):
            shares[filled : filled + length] = found[side, :length]
            filled += length
    return shares


@compiled
def count_missed(
    names: tuple[Rows, Rows], pairs: np.ndarray, shares: np.ndarray, beliefs: np.ndarray, size: int
) -> np.ndarray:
    """By side and word: in how many believed pairs it stands, and in how many it is missed."""
    counts, filled = np.zeros((2, 2, size), np.float32), 0
    for pair in range(len(pairs)):
        for side in range(2):
            rows, name = names[side], pairs[pair, side]
            for word in rows.columns[rows.starts[name] : rows.starts[name + 1]]:
                counts[side, 0, word] += beliefs[pair]
                counts[side, 1, word] += beliefs[pair] * (1 - shares[filled])
                filled += 1
    return counts


@compiled
def sum_up(
    lexicon: Lexicon,
    names: tuple[Rows, Rows],
    contexts: tuple[Rows, Rows],
    pairs: np.ndarray,
    nodes: np.ndarray,
    shares: np.ndarray,
    counts: np.ndarray,
    beliefs: np.ndarray,
) -> np.ndarray:
    """SUMS by side and pair. `counts` are those of `count_missed`, less the pair's own part."""
    sums, filled = np.zeros((len(pairs), 2, len(SUMS)), np.float32), 0
    for pair in range(len(pairs)):
        for side in range(2):
            rows, name, out = names[side], pairs[pair, side], sums[pair, side]
            context, node = contexts[1 - side], nodes[pair, 1 - side]
            around = context.columns[context.starts[node] : context.starts[node + 1]]
            words = rows.columns[rows.starts[name] : rows.starts[name + 1]]
            for word in words:
                share, weight = shares[filled], lexicon.weights[word]
                filled += 1
                out[0] += weight
                if lexicon.kinds[word] == CODE:
                    out[7] = max(out[7], weight * share)
                missed = 1 - share
                seen = counts[side, 0, word] - beliefs[pair]
                dropped = (counts[side, 1, word] - beliefs[pair] * missed + 0.15) / (seen + 1)
                out[12] += weight * (1 - dropped)
                if share == 1:
                    continue
                out[13] += weight * (1 - dropped) * missed
                out[14] = max(out[14], missed)
                out[1] += weight * missed
                out[2] += missed
                out[3] = max(out[3], weight * missed)
                out[5] -= missed * np.log(dropped)
                out[6] += weight * share
                at = np.searchsorted(around, word)
                if at < len(around) and around[at] == word:
                    if lexicon.kinds[word] == CODE:
                        out[7] = max(out[7], weight)
                    continue
                out[4] += weight * missed
                if lexicon.kinds[word] != WORD:
                    place = 7 + lexicon.kinds[word]
                    out[place] = max(out[place], weight * missed)
            if len(words):
                out[10], out[11] = shares[filled - len(words)], shares[filled - 1]
    return sums
