"""Abbreviations that a text defines, as in "myotonic dystrophy (DM)"."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import regex

from kb.names import AT_WORDS, WORD, fold

_SHORT = r"\w[\w\-./ ]{0,11}?"
_LEAD_IN = r"(?:\p{Ll}[\p{Ll}.]*:?\s+){0,3}[\"“„'‘]?"
# Both patterns begin with a rare sign and look back from it, which is several times as fast.
_AFTER_LONG_FORM = regex.compile(
    rf"[(\[（]\s*{_LEAD_IN}({_SHORT})[\"”“'’]?\s*[)\];,）]"
    r"|(?:,(?: \p{Ll}{1,9})?|[-–—](?<= .)) (\p{Lu}[\w-]*\p{Lu}\w?)(?=[,;)]| [-–—])"
)
_BEFORE_LONG_FORM = regex.compile(
    r"(?:[(\[（]|= ?|: )(?<=(?<![\w-])(\p{L}[\w-]{0,8}\p{Lu}\w?)(?: ?[(\[（=]|:) ?)"
    r"(\p{L}[^.;,:()\[\]\n]{5,120})"
)
_CLAUSE = regex.compile(r"(?r)(?:[^.;:()\[\]!?]|\.(?=\S))*$")
_LOOK_BACK = 160


def find_abbreviations(text: str) -> dict[str, str]:
    """Maps each short form, in the singular and the plural, to its long form."""
    found: dict[str, str] = {}
    for match in _AFTER_LONG_FORM.finditer(text, concurrent=False):
        short = match[1] or match[2]
        if short not in found and (letters := _letters(short)):
            clause = _CLAUSE.search(text[max(0, match.start() - _LOOK_BACK) : match.start()])
            # Without brackets, only the initials show that this is a definition.
            fits = (_same_initials, _spelt_within) if match[1] else (_same_initials,)
            long = clause and _long_form(letters, clause[0], fits)
            if long and _spaced(short) not in _spaced(long):
                found[short] = long
    for match in _BEFORE_LONG_FORM.finditer(text, concurrent=False):
        if match[1] not in found and (letters := _letters(match[1])):
            words = [word for word in WORD.finditer(match[2]) if fold(word[0])]
            for count in range(1, min(len(words), len(letters) + 2) + 1):
                if _same_initials(letters, [fold(word[0]) for word in words[:count]]):
                    found.setdefault(match[1], match[2][: words[count - 1].end()])
    other_number = {
        short[:-1] if short[-1] == "s" else short + "s": long
        for short, long in found.items()
        if short.removesuffix("s")[-1].isupper() and len(short) > 2
    }
    return other_number | found


def _letters(short: str) -> str:
    """Empty for what does not look like an abbreviation."""
    plural = short[-1] == "s" and short[-2:-1].isupper()
    letters = "".join(map(fold, WORD.findall(short[:-1] if plural else short)))
    capitals = sum(map(str.isupper, short))
    return letters if len(letters) > 1 and capitals >= max(1, len(letters) / 4) else ""


def _spaced(text: str) -> str:
    return f" {' '.join(WORD.findall(text))} "


def _long_form(letters: str, clause: str, tests: Sequence[Callable[..., bool]]) -> str | None:
    """The run of last words that the letters abbreviate, by initials if they can."""
    parts = AT_WORDS.split(clause, concurrent=False)
    places = zip(list(accumulate(map(len, parts)))[::2], map(fold, parts[1::2]), strict=False)
    words = [place for place in places if place[1]][-min(len(letters) + 5, 2 * len(letters)) :]
    keys = [key for _, key in words]
    for fits in tests:
        for start in reversed(range(len(keys))):
            if fits(letters, keys[start:]) and len("".join(keys[start:])) > len(letters) + 1:
                return clause[words[start][0] :].rstrip()
    return None


def _same_initials(letters: str, words: list[str]) -> bool:
    """In any order, since short forms are often borrowed from another language."""
    initials = [word[0] for word in words]
    inner = [word[0] for word in words[1:-1] if len(word) > 3]
    without_particles = [initials[0], *inner, initials[-1]] if len(words) > 2 else initials
    return sorted(letters) == sorted(initials) or list(letters) == without_particles


def _spelt_within(letters: str, words: list[str]) -> bool:
    rest = iter("".join(words))
    return words[0][0] == letters[0] and all(letter in rest for letter in letters)
