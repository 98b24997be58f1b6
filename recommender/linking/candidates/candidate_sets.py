"""A mention's candidates, with the features that are the same for every user and document."""

import unicodedata
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from rapidfuzz import fuzz, process

from kb.entity import LOOSE_KINDS, Entity, Match, NameForm, NameKind
from kb.index.local import match_of
from kb.names import name_key
from kb.names.forms import Category, category_of, forms_of
from recommender.linking.arrays import Floats, columns_of, numbered
from recommender.linking.candidates.popular import PopularEntities
from recommender.linking.features import (
    AGAINST,
    EITHER,
    FOR,
    Columns,
    FeatureSet,
    by_hand,
    features,
)
from recommender.linking.text.similarity import Idf, KeyPairs, spelling_features

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "−": "-", "‐": "-", "’": "'"})
_LONGEST_ACRONYM = 8

cached_key = lru_cache(maxsize=1 << 15)(name_key)


class Query(NamedTuple):
    text: str
    key: str


class Pairs(NamedTuple):
    queries: list[Query]
    matches: list[Match]
    popular: PopularEntities


@lru_cache(maxsize=1 << 15)
def _letters(text: str) -> str:
    """Without case, but with the accents and signs that a key drops."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_UMLAUTS)


def case_conflict(text: str, name: str) -> bool:
    """Whether the name is an acronym or symbol, and the text writes it as an ordinary word."""
    return (
        len(name) <= _LONGEST_ACRONYM
        and name.isupper()
        and (text[1:].islower() or text.islower())
        and not text.startswith(name)
    )


@features(
    exact=FOR,
    label=FOR,
    same_case=by_hand(0.4),
    same_letters=by_hand(0.4),
    case_conflict=by_hand(-1.5),
    lower_case_name=EITHER,
    loose_synonym=by_hand(-1.5),
    former_name=AGAINST,
    reworded=AGAINST,
    inverted=EITHER,
    comma_skipped=AGAINST,
    shortened_name=AGAINST,
    head=EITHER,
    family_name=EITHER,
    given_name=EITHER,
    qualifier=AGAINST,
)
def name_features(pairs: Pairs) -> Columns:
    rows = []
    for (text, key), match in zip(pairs.queries, pairs.matches, strict=True):
        name, same = match.name, (False, False, False)
        if key == match.key and match.form:
            same = True, text in name, _letters(text) in _letters(name)
        elif key == match.key:
            same = True, text == name, _letters(text) == _letters(name)
        elif len(key) > len(match.key):
            same = False, False, _letters(text) == _letters(name)
        comma = "," in name and "," not in text
        conflict, loose = case_conflict(text, name), match.kind in LOOSE_KINDS
        rows.append((*same, conflict, name[0].islower(), comma, loose, match.kind, match.form))
    columns = columns_of(rows, np.int8)
    exact, same_case, same_letters, conflicts, lower, commas, loose, kind, form = columns
    return {
        "exact": exact,
        "label": kind == NameKind.LABEL.value,
        "same_case": same_case,
        "same_letters": same_letters,
        "case_conflict": conflicts,
        "inverted": exact * (form == NameForm.INVERTED.value),
        "comma_skipped": exact * commas * (form <= NameForm.UNQUALIFIED.value),
        "lower_case_name": lower,
        "loose_synonym": loose,
        "former_name": kind == NameKind.FORMER.value,
        "reworded": (form == NameForm.UNQUALIFIED.value) | (form == NameForm.INVERTED.value),
        "shortened_name": form > NameForm.INVERTED.value,
        "head": form == NameForm.HEAD.value,
        "family_name": form == NameForm.FAMILY.value,
        "given_name": form == NameForm.GIVEN.value,
        "qualifier": form == NameForm.QUALIFIER.value,
    }


@features(
    person=EITHER,
    place=EITHER,
    work=EITHER,
    popular=FOR,
    size=FOR,
    names=FOR,
    references=FOR,
    documented=FOR,
)
def entity_features(pairs: Pairs) -> Columns:
    entities, popular = [match.entity for match in pairs.matches], pairs.popular
    rows = [
        (
            category_of(e),
            e.iri in popular.iris,
            e.size,
            len(e.labels) + len(e.aliases),
            e.references,
            bool(e.description) + bool(e.same_as) + bool(e.start_year) + bool(e.end_year),
        )
        for e in entities
    ]
    category, is_popular, size, names, references, documented = columns_of(rows, np.float32)
    return {
        "person": category == Category.PERSON.value,
        "place": category == Category.PLACE.value,
        "work": category == Category.WORK.value,
        "popular": is_popular * (size > 0),
        "size": popular.relative_size(size),
        "names": np.log(names) / 2,
        "documented": documented / 2,
        "references": np.log1p(references) / 3,
    }


@features(
    exact_label=FOR,
    label_spelling=FOR,
    whole_name=FOR,
    shortens=by_hand(4.0),
    embedding_cosine=EITHER,
)
def search_features(_pairs: Pairs) -> Columns:
    """`describe` and the finder fill these in."""
    return {}


STATIC_FEATURES = FeatureSet(spelling_features, search_features, name_features, entity_features)
COLUMN = STATIC_FEATURES.index
SPELLING = STATIC_FEATURES.columns[spelling_features]
_BEST_OF_NAMES = slice(0, STATIC_FEATURES.columns[search_features].stop)
_PREFERRED = {"both_covered": 1, "spelling": 1, "label": 0.03, "same_case": 0.01}
_AVOIDED = {"loose_synonym": -0.3, "shortened_name": -0.1, "reworded": -0.04}
_NAME_CHOICE = np.array([(_PREFERRED | _AVOIDED).get(name, 0) for name in COLUMN], np.float32)


@dataclass(frozen=True)
class CandidateSet:
    matches: list[Match]
    """One for each entity: that of its names which is most like the mention."""
    features: Floats
    """A row of STATIC_FEATURES for each entity."""
    settled: bool = False
    """Whether the search found the mention as a name, but for its inflection or a letter."""

    @cached_property
    def rows(self) -> dict[str, int]:
        return {match.entity.iri: row for row, match in enumerate(self.matches)}

    def without(self, iris: Container[str]) -> "CandidateSet":
        kept = [row for iri, row in self.rows.items() if iri not in iris]
        return CandidateSet([self.matches[row] for row in kept], self.features[kept])


EMPTY = CandidateSet([], np.empty((0, len(STATIC_FEATURES)), np.float32))


def settles(key: str, matches: list[Match]) -> bool:
    """Whether a search by name has found the mention itself."""
    return any(
        match.key == key and match.form != NameForm.HEAD and match.kind not in LOOSE_KINDS
        for match in matches[:3]
    )


@lru_cache(maxsize=1 << 14)
def _form_keys(name: str, person: bool) -> dict[str, NameForm]:
    forms = ((name_key(text), form) for text, form in forms_of(name, person))
    return {key: form for key, form in reversed(list(forms)) if key}


def in_closest_form(match: Match, key: str) -> Match:
    if len(key) > len(match.key) + 2 and "," not in match.name:
        return match  # its other forms are shorter still
    best = fuzz.ratio(key, match.key)
    for other, form in _form_keys(match.name, category_of(match.entity) is Category.PERSON).items():
        if (ratio := fuzz.ratio(key, other)) > best:
            best, match = ratio, replace(match, key=other, form=form)
    return match


def closest_name(entity: Entity, query: Query) -> Match:
    names = entity.labels + entity.aliases
    name, _, number = process.extractOne(query.text, names, scorer=fuzz.ratio, processor=str.lower)
    return in_closest_form(match_of(entity, cached_key(name) or "?", number), query.key)


def describe(pairs: Pairs, idf: Idf) -> Floats:
    """A row of STATIC_FEATURES for each pair."""
    if not (count := len(pairs.matches)):
        return EMPTY.features
    keys = KeyPairs([one.key for one in pairs.queries], [one.key for one in pairs.matches], idf)
    others = (group(pairs, count) for group in STATIC_FEATURES.groups[1:])
    rows = np.concatenate([spelling_features(keys, count), *others], axis=1)
    whole_label = rows[:, COLUMN["label"]] * (1 - rows[:, COLUMN["shortened_name"]])
    rows[:, COLUMN["exact_label"]] = rows[:, COLUMN["exact"]] * whole_label
    rows[:, COLUMN["label_spelling"]] = rows[:, COLUMN["spelling"]] * whole_label
    strict = 1 - np.maximum(rows[:, COLUMN["shortened_name"]], rows[:, COLUMN["loose_synonym"]])
    rows[:, COLUMN["whole_name"]] = rows[:, COLUMN["same_words"]] * strict
    return rows


def one_per_entity(sizes: list[int], matches: list[Match], rows: Floats) -> list[CandidateSet]:
    """For runs of matches of these sizes.

    Each entity keeps its nearest name, and the best spelling that any of its names has.
    """
    owners = np.arange(len(sizes)).repeat(sizes)
    order = np.lexsort((rows @ -_NAME_CHOICE, owners))
    iris = (matches[row].entity.iri for row in order.tolist())
    _, entity_of = numbered(list(zip(owners.tolist(), iris, strict=True)))
    by_entity = order[entity_of.argsort(kind="stable")]
    names = np.bincount(entity_of)
    firsts = names.cumsum() - names
    best = by_entity[firsts]
    merged = rows[best]
    merged[:, _BEST_OF_NAMES] = np.maximum.reduceat(rows[by_entity, _BEST_OF_NAMES], firsts)
    same_words, spelling, loose, head = (
        merged[:, COLUMN[name]] for name in ("same_words", "spelling", "loose_synonym", "head")
    )
    same = ((same_words >= 0.9) | (spelling >= 0.97)) & (loose + head == 0)
    settled = (np.bincount(owners[best], same, len(sizes)) > 0).tolist()
    kept = [matches[row] for row in best.tolist()]
    bounds = owners[best].searchsorted(np.arange(len(sizes) + 1)).tolist()
    return [
        CandidateSet(kept[first:stop], merged[first:stop].copy(), is_settled)
        for (first, stop), is_settled in zip(pairwise(bounds), settled, strict=True)
    ]
