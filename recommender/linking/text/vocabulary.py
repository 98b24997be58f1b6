"""A passage's distinct forms, so that what depends on a form alone is worked out once."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kb.names import fold
from recommender.linking.arrays import numbered
from recommender.linking.text.language import Language, language_of

CASELESS, LOWER, TITLE, UPPER = range(4)


def _case_of(form: str) -> int:
    if form.isupper() and len(form) > 1:
        return UPPER
    if form[0].isupper():
        return TITLE
    if form[0].islower():
        return LOWER if form.islower() else TITLE
    return CASELESS


@lru_cache(maxsize=1 << 16)
def _read(form: str) -> tuple[str, str, int]:
    return fold(form), form.casefold(), _case_of(form)


class Vocabulary:
    def __init__(self, forms: Sequence[str]) -> None:
        self._numbers, self.form_at = numbered(forms)
        self.forms = list(self._numbers)
        self.folded, self.casefolded, cases = zip(*map(_read, self.forms), strict=True)
        self.cases = np.frombuffer(bytes(cases), np.int8)
        words, word_of = numbered(self.folded)
        self.words = list(words)
        """The distinct folded forms. That of punctuation is empty."""
        self.word_at = word_of[self.form_at]

    @cached_property
    def language(self) -> Language:
        counts = np.bincount(self.form_at) * np.fromiter(map(bool, self.folded), bool)
        return language_of(self.casefolded, counts.tolist())

    def by_form(self, values: Iterable[Any], dtype: Any) -> NDArray[Any]:
        """From a value for each of `forms`, one for each place in the passage."""
        return np.fromiter(values, dtype, len(self.forms))[self.form_at]

    def by_word(self, values: Iterable[Any], dtype: Any) -> NDArray[Any]:
        """The same for `words`."""
        return np.fromiter(values, dtype, len(self.words))[self.word_at]

    def is_among(self, forms: Iterable[str]) -> NDArray[np.bool_]:
        among = np.zeros(len(self.forms), bool)
        among[[self._numbers[form] for form in forms if form in self._numbers]] = True
        return among[self.form_at]
