"""How text is cut into words and folded into keys, alike for names and for documents."""

import re
import unicodedata
from functools import lru_cache

import regex

# Scripts written without spaces get one word per character, so a name is found inside a run.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Hangul}]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_JOINERS = r"\p{M}\u00ad\u200c\u200d"
_RUN = rf"{_SPACED}[{_SPACED}{_JOINERS}]*+"
# Where the line break has become a space, a short word after the hyphen is rather an "and".
_BROKEN_LINE = (
    r"(?:(?<=\p{L})(?:[-‐‑=¬⸗][^\S\n]*\n[^\S\n]*|[¬⸗] |- (?=\p{Ll}{4}))|(?<=\u00ad)\s+)(?=\p{Ll})"
)
_POSSESSIVE = r"(?<=\p{L})['’]s\b"
_PLAIN_WORD = r"[A-Za-z0-9]++(?=[ ,.;:)])|[,.;:()](?=[ -~])"  # only a shortcut
WORD = regex.compile(
    _PLAIN_WORD + rf"|{_RUN}(?:{_BROKEN_LINE}{_RUN})*|{_POSSESSIVE}|(?=[^\s\p{{Cc}}\p{{Cf}}])\X",
    regex.VERSION1,
)
AT_WORDS = regex.compile(f"({WORD.pattern})", WORD.flags)
"""Splits a text into its words and what lies between them."""

# Accents and optional vowel points go. The marks of Indic scripts and kana spell the word and stay,
# as does the sharp that tells C# from C.
_IGNORED = regex.compile(
    r"^['’]s$|[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670"
    r"\u0640\u02bb\u02bc\u00b4`\ufe00-\ufe0f\p{Cf}\p{Cs}¬=−\s[\p{P}--#]]",
    regex.VERSION1,
)
# Letters whose accent or ligature Unicode does not decompose.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | {"ƿ": "w", "ȝ": "y", "ᵹ": "g", "ŋ": "n", "ŧ": "t"}
    # Arabic and Persian writers use these for one another.
    | {"ة": "ه", "ى": "ي", "ی": "ي", "ک": "ك", "ٱ": "ا", "ہ": "ه"}
)
GREEK_LETTERS = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_SPELT_OUT = str.maketrans(GREEK_LETTERS)
_GREEK_AS_SYMBOL = regex.compile(r"^\p{Greek}$|[a-z\d]")
_ASCII_WORD = re.compile(r"[a-z0-9]+|[#$+<>^|~]")


@lru_cache(maxsize=1 << 17)
def fold(word: str) -> str:
    """One word without case, accents or Unicode form. Punctuation folds to the empty string."""
    if word.isascii() and word.isalnum():
        return word.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    plain = _IGNORED.sub("", decomposed).translate(_PLAIN_LETTERS)
    if _GREEK_AS_SYMBOL.search(plain):
        plain = plain.translate(_SPELT_OUT)
    return unicodedata.normalize("NFC", plain)


def name_key(name: str) -> str:
    """The form in which names are compared: folded words joined by single spaces."""
    if name.isascii() and "'" not in name and "\n" not in name and "- " not in name:
        return " ".join(_ASCII_WORD.findall(name.lower()))  # the same, five times as fast
    return " ".join(filter(None, map(fold, WORD.findall(name, concurrent=False))))
