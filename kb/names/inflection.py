"""When two folded words are forms of one, judged without knowing their language."""

import re
from collections.abc import Iterator
from functools import lru_cache

_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
ROMAN_NUMERALS = {"x" * (n // 10) + _UNITS[n % 10]: str(n) for n in range(1, 40)}

_SHORTEST_RESPELT = 4
_SAME_SOUND = str.maketrans("yjvc", "iiuk")
_SILENT = re.compile(r"(?<=[aou])e|(?<=t)h|[dt](?=z|t\b)|([^\W\d])(?=\1)")
# The Arabic article, and the conjunctions and prepositions that Arabic and Hebrew join to a word.
_ARTICLE = re.compile(r"^(?:ال|لل)(?=..)")
_JOINED_PREFIX = re.compile(r"[وفبكل]{1,2}|[והבכלמש]{1,3}")

SHORTEST_STEM = 3
LONGEST_ADDED, LONGEST_DROPPED = 5, 3


@lru_cache(maxsize=1 << 16)
def spelling(word: str) -> str:
    """One form for the spellings that old, foreign and careless writers choose among."""
    if len(word) < _SHORTEST_RESPELT or word in ROMAN_NUMERALS:
        return ROMAN_NUMERALS.get(word, word)
    return _SILENT.sub("", _ARTICLE.sub("", word).replace("ph", "f").translate(_SAME_SOUND))


def stem_length(written: int, listed: int) -> int:
    """How many first letters two spellings of these lengths must share to be forms of one word.

    The two endings together are shorter than the stem.
    """
    third = (written + listed + 3) // 3
    return max(third, SHORTEST_STEM, written - LONGEST_ADDED, listed - LONGEST_DROPPED)


def without_prefix(word: str) -> Iterator[str]:
    if not word.isascii() and (prefix := _JOINED_PREFIX.match(word)):
        yield from (word[n:] for n in range(1, min(prefix.end(), len(word) - 2) + 1))


def inflects(written: str, listed: str) -> bool:
    """Whether a word of a text may be an inflected or respelt form of a word of a name."""
    first, second = spelling(written), spelling(listed)
    if first == second:
        return True
    stem = stem_length(len(first), len(second))
    if stem <= len(first) and first[:stem] == second[:stem] and first.isalpha():
        return second.isalpha()
    return any(spelling(rest) == second for rest in without_prefix(written))
