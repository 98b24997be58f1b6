"""Abbreviations that a text defines, as in "myotonic dystrophy (DM)"."""

import regex

from kb.names import WORD, fold

_SHORT_FORM = regex.compile(r"[(\[（]\s*(\w[\w\-./ ]{0,11}?)\s*[)\];,）]")
_CLAUSE = regex.compile(r"(?r)(?:[^.;:()\[\]!?]|\.(?=\S))*$")
_LOOK_BACK = 160


def find_abbreviations(text: str) -> dict[str, str]:
    """Maps each short form, as written, to its long form."""
    found: dict[str, str] = {}
    for match in _SHORT_FORM.finditer(text):
        short = match[1]
        letters = "".join(map(fold, WORD.findall(short)))
        capitals = sum(map(str.isupper, short))
        if len(letters) < 2 or capitals < max(1, len(letters) / 4) or short in found:
            continue
        clause = _CLAUSE.search(text[max(0, match.start() - _LOOK_BACK) : match.start()])
        long = clause and _long_form(letters, clause[0])
        if long and _spaced(short) not in _spaced(long):
            found[short] = long
    return found


def _spaced(text: str) -> str:
    return f" {' '.join(WORD.findall(text))} "


def _long_form(letters: str, clause: str) -> str | None:
    """The run of last words that the letters abbreviate, by initials if they can."""
    words = [(word.start(), key) for word in WORD.finditer(clause) if (key := fold(word[0]))]
    words = words[-min(len(letters) + 5, 2 * len(letters)) :]
    keys = [key for _, key in words]
    for fits in (_same_initials, _spelt_within):
        for start in reversed(range(len(keys))):
            if fits(letters, keys[start:]) and len("".join(keys[start:])) > len(letters) + 1:
                return clause[words[start][0] :].rstrip()
    return None


def _same_initials(letters: str, words: list[str]) -> bool:
    """In any order, since short forms are often borrowed from another language."""
    return sorted(letters) == sorted(word[0] for word in words)


def _spelt_within(letters: str, words: list[str]) -> bool:
    rest = iter("".join(words))
    return words[0][0] == letters[0] and all(letter in rest for letter in letters)
