"""How common a word is in the text's language, by the lists of the wordfreq package."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import compress
from math import log, log1p
from statistics import fmean
from threading import Lock

_TELLING_ZIPF = 5.3
_LONGEST_ENDING = 4
_FEWEST_TELLING = 0.08
"""The share of telling words below which the text's language is none of those listed."""
_reading = Lock()


class Language:
    def __init__(self, code: str | None) -> None:
        self.code = code
        self.zipf = _read(code) if code else {}
        """Log10 of a word's uses in a billion words, from 3 up. Rarer words are missing."""

    @cached_property
    def inflection(self) -> float:
        """How many forms a common word has: 0 as in English, 1 as in Czech, 0.5 if unknown."""
        words = [word for word in self.zipf if len(word) > 5]
        stems = Counter(word[:-size] for word in words for size in (1, 2, 3))
        forms = [log(stems[word[:-1]] + stems[word]) for word in words[:2000]]
        return min(max((fmean(forms) - 1) / 0.6, 0), 1) if forms else 0.5

    @cached_property
    def endings(self) -> dict[str, float]:
        """From 0 to 1: how many common words are another one with this ending added."""
        sizes = range(1, _LONGEST_ENDING + 1)
        counts = Counter(
            word[-size:]
            for word in self.zipf
            for size in sizes
            if len(word) > size + 3 and word[:-size] in self.zipf
        )
        most = log1p(max(counts.values(), default=1))
        return {"": 1.0} | {end: log1p(n) / most for end, n in counts.items() if n > 2}


def _read(code: str, lowest: float = 0.0) -> dict[str, float]:
    import wordfreq

    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[code])
    kept = bands[: round(100 * (9 - lowest))]
    return {word: 9 - centibels / 100 for centibels, words in enumerate(kept) for word in words}


def telling_words() -> dict[str, list[tuple[str, float]]]:
    """The commonest words of every language. The first call takes half a second."""
    with _reading:
        return _read_telling_words()


@cache
def _read_telling_words() -> dict[str, list[tuple[str, float]]]:
    import wordfreq

    found: dict[str, list[tuple[str, float]]] = {}
    for code in sorted(wordfreq.available_languages("small")):
        for word, zipf in _read(code, _TELLING_ZIPF).items():
            if word.isalpha():
                found.setdefault(word, []).append((code, zipf - 4))
    return found


_language = lru_cache(maxsize=8)(Language)


def language_of(words: Sequence[str], counts: Sequence[int]) -> Language:
    """For case-folded words with their counts. A language that is not listed has no frequencies."""
    languages = list(map(telling_words().get, words))
    scores: dict[str, float] = {}
    for some, count in compress(zip(languages, counts, strict=True), languages):
        for code, weight in some or ():
            scores[code] = scores.get(code, 0) + weight * count
    several = len(set(compress(words, languages))) > 1
    best = max(sorted(scores), key=scores.__getitem__) if several else None
    return _language(best if best and scores[best] > 2 * _FEWEST_TELLING * sum(counts) else None)
