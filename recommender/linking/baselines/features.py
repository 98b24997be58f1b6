"""The paper's features: mention against label, sentence against description, and typed query."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from jellyfish import match_rating_comparison, soundex
from rapidfuzz.distance import JaroWinkler, Levenshtein

from kb.entity import Entity
from kb.names import name_key
from recommender.linking.arrays import Floats
from recommender.linking.embeddings.encoder import Encoder

_STRING_TESTS = ("equal", "prefix", "suffix", "substring", "levenshtein", "jaro_winkler")
NAMES = (
    *(f"mention_label_{test}" for test in _STRING_TESTS),
    *(f"label_mention_{test}" for test in _STRING_TESTS[1:4]),
    "mention_label_soundex",
    "mention_label_match_rating",
    *(f"sentence_description_{t}" for t in ("levenshtein", "jaro_winkler", "dice", "jaccard")),
    "query_length",
    *(f"query_label_{test}" for test in _STRING_TESTS),
    *(f"query_mention_{test}" for test in _STRING_TESTS[1:]),
    "sentence_description_cosine",
)
_LONGEST_TEXT = 500

_key = lru_cache(maxsize=1 << 14)(name_key)


def _string_tests(part: str, whole: str) -> tuple[float, ...]:
    return (
        part == whole,
        whole.startswith(part),
        whole.endswith(part),
        part in whole,
        Levenshtein.normalized_similarity(part, whole),
        JaroWinkler.similarity(part, whole),
    )


def _sound_alike(mention: str, label: str) -> tuple[float, ...]:
    left, right = ("".join(filter(str.isalpha, text)) for text in (mention, label))
    if not (left and right and left.isascii() and right.isascii()):
        return 0, 0  # both codes are defined for the Latin alphabet only
    return soundex(left) == soundex(right), bool(match_rating_comparison(left, right))


def _overlap(sentence: str, description: str) -> tuple[float, ...]:
    left, right = set(sentence.split()), set(description.split())
    shared, together = len(left & right), max(len(left) + len(right), 1)
    return (
        Levenshtein.normalized_similarity(sentence, description),
        JaroWinkler.similarity(sentence, description),
        2 * shared / together,
        shared / max(together - shared, 1),
    )


def paper_features(
    mention: str, sentence: str, typed: str, entities: Sequence[Entity], encoder: Encoder | None
) -> Floats:
    """A row of NAMES for each entity. Without a typed query, the mention is the query."""
    mention, sentence = _key(mention), _key(sentence[:_LONGEST_TEXT])
    query = _key(typed) or mention
    descriptions = [_key(entity.description[:_LONGEST_TEXT]) for entity in entities]
    cosines = np.zeros(len(entities))
    if encoder and any(descriptions):
        vectors = encoder.encode_cached([sentence, *descriptions])
        cosines = (vectors[1:] @ vectors[0]) * list(map(bool, descriptions))
    labels = [_key(entity.label) for entity in entities]
    rows = [
        (
            *_string_tests(mention, label),
            *_string_tests(label, mention)[1:4],
            *_sound_alike(mention, label),
            *_overlap(sentence, description),
            len(query) / 10,
            *_string_tests(query, label),
            *_string_tests(query, mention)[1:],
            cosine,
        )
        for label, description, cosine in zip(labels, descriptions, cosines, strict=True)
    ]
    return np.array(rows, np.float32).reshape(-1, len(NAMES))
