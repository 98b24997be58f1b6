"""The evidence that a proposed span is a mention."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kb.entity import Match
from recommender.linking.annotation_stats import AnnotationStats, Label
from recommender.linking.arrays import Floats, Ints
from recommender.linking.detection.lookups import Lookups
from recommender.linking.detection.tagger import BEGIN, END, INSIDE
from recommender.linking.ranking.table import FIXED, INDEX, CandidateFeatures
from recommender.linking.text.passages import LOWER, TITLE, UPPER, Passage, Span

Columns = dict[str, Any]
Sightings = Callable[[str], tuple[int, int]]
"""For a key: in how many passages it was annotated, and in how many it was passed over."""

_OF_BEST_CANDIDATE = (
    "both_covered",
    "mention_covered",
    "same_case",
    "exact_label",
    "exact_unqualified",
    "shortens",
    "landmark",
    "size",
    "names",
    "references",
    "entity_used",
    "learnt_covered",
    "parent_named",
    "child_named",
    "sibling_named",
    "parent_follows",
)


class Spans:
    def __init__(self, passage: Passage, spans: Sequence[Span]) -> None:
        self.passage = passage
        self.pairs = spans
        self.start, self.stop = np.array(spans, np.intp).reshape(-1, 2).T
        self.keys = [passage.key(*span) for span in spans]
        self.surfaces = [passage.surface(*span) for span in spans]
        numbers: dict[str, int] = {}
        self.twin = np.array([numbers.setdefault(s, len(numbers)) for s in self.surfaces], np.intp)

    def total(self, values: NDArray[Any]) -> Floats:
        sums = np.concatenate([[0.0], np.cumsum(values)])
        return sums[self.stop] - sums[self.start]

    def least(self, values: Floats, skip_first: int = 0, skip_last: int = 0) -> Floats:
        bounds = np.column_stack([self.start + skip_first, self.stop - skip_last])
        least = np.minimum.reduceat(np.append(values, 0), bounds.ravel())[::2]
        return np.where(bounds[:, 0] < bounds[:, 1], least, 8)

    def before(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.append(values, values.dtype.type(0))[self.start - 1]

    def after(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.append(values, values.dtype.type(0))[self.stop]

    def twin_mean(self, values: NDArray[Any]) -> Floats:
        """The mean over the passage's spans of the same text."""
        return (np.bincount(self.twin, values) / np.bincount(self.twin))[self.twin]

    def within(self, others: Sequence[Span]) -> NDArray[np.bool_]:
        """Whether each lies inside a longer one of the others."""
        reach = np.zeros(len(self.passage) + 1, np.intp)
        np.maximum.at(reach, [start for start, _ in others], [stop for _, stop in others])
        earlier = np.maximum.accumulate(np.append(0, reach))[self.start]
        return (reach[self.start] > self.stop) | (earlier >= self.stop)


def form_columns(spans: Spans, lookups: Lookups, terms: float) -> Columns:
    passage, start, last = spans.passage, spans.start, spans.stop - 1
    case, words = passage.case, spans.total(passage.is_word)
    letters = np.array([len(key.encode()) for key in spans.keys]) - (words - 1)
    letters = np.minimum(letters, 2.5 * spans.total(passage.ends - passage.begins))
    characters = spans.total(passage.ends - passage.begins)
    letters = np.where(case[start] > 0, characters, letters)  # an ideograph is worth a syllable
    capital = (case >= TITLE) & ~passage.opens_sentence
    seen_lower = (np.bincount(lookups.word_numbers, case == LOWER) > 0)[lookups.word_numbers]
    single, proper = words == 1, 1 - terms
    # Where nouns are capitalised, or in a headline, a capital says less.
    telling = proper * np.interp(
        capital.sum() / max(passage.is_word.sum(), 1), [0.2, 0.35], [1, 0.4]
    )
    run_left = spans.before(capital) & (case[start] >= TITLE)
    run_right = spans.after(capital) & (case[last] >= TITLE)
    held, _, closes = np.log1p(lookups.word_counts.T)
    lower_edge = (case[start] == LOWER) | (case[last] == LOWER)
    capitalised = spans.total(capital) > 0
    closing = spans.after(passage.sentence + 1) != passage.sentence[last] + 1
    odd = np.array([form in ',;:()[]!?"“”' for form in passage.forms])
    return {
        "bias": 1,
        "terms": terms,
        "length": np.log(letters.clip(1, 16) / 6),
        "short": letters <= 3,
        "several_words": ~single,
        "words": np.log(words.clip(1)),
        "digits": [key.replace(" ", "").isdigit() for key in spans.keys],
        "lower_case_name": proper * (lower_edge & ~capitalised),
        "lower_case_edge": proper * (lower_edge & capitalised),
        "capitalised": telling * capital[start],
        "term_length": terms * np.log(letters.clip(1, 16) / 6),
        "capitals": single & (case[start] == UPPER),
        "opens_sentence": proper * (single & passage.opens_sentence[start]),
        "also_lower_case": proper * (single & seen_lower[start]),
        "run_goes_left": telling * run_left,
        "run_goes_right": telling * run_right,
        "runs_go_left": telling * spans.twin_mean(run_left),
        "runs_go_right": telling * spans.twin_mean(run_right),
        "repeats": np.log(np.bincount(spans.twin))[spans.twin],
        "common_word": single * (held[start] - 4).clip(0),
        "rarest_word": spans.least(np.where(passage.is_word, held, 9)).clip(0, 9) / 3,
        "closes_names": closes[last] / 3,
        "punctuated": spans.total(odd) > 0,
        "crosses_sentences": passage.sentence[start] != passage.sentence[last],
        "dotted": ~passage.is_word[last] & ~closing,
        "takes_full_stop": ~passage.is_word[last] & closing & (spans.total(~passage.is_word) == 1),
        "hyphenated": spans.before(_hyphens(passage)) | spans.after(_hyphens(passage)),
    }


def _hyphens(passage: Passage) -> NDArray[np.bool_]:
    return np.array([form == "-" for form in passage.forms])


def _rejections(counts: dict[Label, int], namesakes: list[Match]) -> int:
    """A rejected link says nothing against the span while another entity has that name."""
    if counts and any(match.entity.iri not in counts for match in namesakes):
        return counts.get(None, 0)
    return sum(counts.values())


def lookup_columns(
    spans: Spans, lookups: Lookups, stats: AnnotationStats, sightings: Sightings
) -> Columns:
    passage = spans.passage
    learnt = [lookups.learnt.get(span) for span in spans.pairs]
    long_forms = [passage.abbreviations.get(surface) for surface in spans.surfaces]
    known = np.array([lookups.long_forms[long] if long else 0 for long in long_forms])
    annotated, passed = np.array(list(map(sightings, spans.keys))).T
    uses = np.array([sum(stats.links(key).values()) for key in spans.keys])
    alike = [
        found is not None and stats.surface(found.key)[0].isupper() == surface[0].isupper()
        for found, surface in zip(learnt, spans.surfaces, strict=True)
    ]
    rejected = np.array(
        [
            _rejections(stats.rejections(k), lookups.named.get(s, []))
            for k, s in zip(spans.keys, spans.pairs, strict=True)
        ]
    )
    longer = (s for s in (*lookups.named, *lookups.learnt) if s[1] - s[0] > 1)
    last_words = {passage.folded[stop - 1] for _, stop in longer if passage.case[stop - 1] == TITLE}
    defined = np.array([long is not None for long in long_forms])
    return {
        "named": np.array([span in lookups.named for span in spans.pairs]) & ~defined,
        "ends_longer_name": [key in last_words for key in spans.keys],
        "within_name": spans.within([s for s in lookups.named if s[1] - s[0] > 1]),
        "annotated": uses > 0,
        "annotated_often": np.log1p(uses),
        "annotated_variant": (uses == 0) & np.array([found is not None for found in learnt]),
        "annotated_case": alike,
        "within_annotated": spans.within([s for s, f in lookups.learnt.items() if not f.distance]),
        "passed_over": np.log1p(passed / (1 + annotated)),
        "passed_share": passed / (passed + annotated + 1),
        "rejected": np.log1p(rejected) * (uses == 0),
        "abbreviation": defined,
        "long_form_named": known & 1,
        "long_form_annotated": known >> 1,
        "long_form": [surface in lookups.long_forms for surface in spans.surfaces],
    }


def tagger_columns(spans: Spans, tags: Floats) -> Columns:
    tags = tags.clip(-9, 7) / 3
    begin, inside, end = tags[:, BEGIN], tags[:, INSIDE], tags[:, END]
    log_chance = -np.logaddexp(0, -3 * tags) / 3
    first, last = log_chance[spans.start, BEGIN], log_chance[spans.stop - 1, END]
    weakest = spans.least(inside)
    broken = np.maximum(-spans.least(-begin, skip_first=1), -spans.least(-end, skip_last=1))
    joint = first + last - np.logaddexp(0, 3 * broken) / 3 + spans.least(log_chance[:, INSIDE])
    best = np.full(spans.twin.max() + 1, -np.inf)
    np.maximum.at(best, spans.twin, joint)
    # The same for the long form, where the span is an abbreviation.
    by_surface = dict(zip(spans.surfaces, best[spans.twin].tolist(), strict=True))
    long_forms = map(spans.passage.abbreviations.get, spans.surfaces)
    covering = np.full(len(tags), -np.inf)
    for (start, stop), value in zip(spans.pairs, joint.tolist(), strict=True):
        if value > -2:
            np.maximum(covering[start:stop], value, out=covering[start:stop])
    return {
        "tagged": 1,
        "tag_begin": begin[spans.start],
        "tag_end": end[spans.stop - 1],
        "tag_weakest": weakest,
        "tag_inside": spans.total(inside) / (spans.stop - spans.start),
        "tag_broken": broken.clip(-3),
        "tag_before": spans.before(inside),
        "tag_after": spans.after(inside),
        "tag_joint": joint,
        "tag_twins": spans.twin_mean(np.exp(1.5 * joint)),
        "tag_best_twin": best[spans.twin],
        "tag_behind": (joint + spans.least(-covering.clip(-2))).clip(-3, 0),
        "tag_long_form": [
            np.exp(1.5 * by_surface.get(long, -9.0)) - 0.5 if long else 0 for long in long_forms
        ],
    }


def link_columns(
    table: CandidateFeatures, group_of: Ints, terms: float, crowding: float
) -> Columns:
    """What the knowledge base has for each span, as judged by the fixed weights."""
    scores = np.where(table.is_candidate, FIXED(table.features), -np.inf)
    owner = np.arange(len(table.starts)).repeat(table.sizes)
    best = dict(
        zip(
            INDEX,
            table.features[np.lexsort((-scores, owner))[table.starts]][group_of].T,
            strict=True,
        )
    )
    spelling, inexact = (best["spelling"] - 0.6).clip(0) / 0.4, 1 - best["exact"]
    single = np.array([" " not in group.key for group in table.groups])[group_of]
    covered = terms * best["both_covered"] + (1 - terms) * best["mention_covered"]
    crowded_names = max(crowding, 0) * (1 - terms)
    return {f"link_{name}": best[name] for name in _OF_BEST_CANDIDATE} | {
        "link_spelling": spelling,
        "link_inexact_term": terms * inexact * best["both_covered"],
        "link_inexact_name": (1 - terms) * inexact * spelling,
        "link_inexact_in_large_kb": crowded_names * inexact * (1 - best["shortens"]),
        "link_covered_in_small_kb": max(-crowding, 0) * inexact * covered**2,
        "link_prominent_word": crowded_names
        * single
        * np.maximum(best["size"], best["references"]),
    }
