"""Where a passage has words of a knowledge base's name, or something annotated before."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kb.entity import Match
from kb.names import name_key
from kb.search import KnowledgeBase
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.context import Context
from recommender.linking.detection.name_hits import NameHits, hits_for, with_punctuation
from recommender.linking.text.automaton import Found
from recommender.linking.text.passages import Passage, Span, bounds_of
from recommender.linking.text.vocabulary import TITLE, Vocabulary

_SHORTEST_STEM = 4


def learnt_spans(
    passage: Passage, stats: AnnotationStats, distance: int | None = None
) -> dict[Span, Found]:
    finds = [one for one in stats.finder(distance).find(passage.words) if stats.links(one.key)]
    closest: dict[tuple[str, int], int] = {}
    for start, stop, key, edits in sorted(finds, key=lambda found: -found.distance):
        closest[key, start] = closest[key, -stop] = edits
    spans = {}
    for found in finds:
        start, stop, key, edits = found
        # "of Kilkenny" is two edits from "Kilkenny", but no variant of it.
        if edits == closest[key, start] == closest[key, -stop]:
            span = passage.span_of_words(start, stop)
            spans[with_punctuation(passage, span, stats.surface(key))] = found
    return spans


class Lookups:
    def __init__(self, context: Context) -> None:
        passage, stats = context.passage, context.stats
        self.variants = learnt_spans(passage, stats) if stats.keys else {}
        """Within a few edits of an earlier annotation."""
        self.learnt: dict[Span, Found] = {
            passage.span_of_words(found.start, found.stop): found
            for found in stats.inflected_finder.find(passage.words)
            if stats.links(found.key)
        } | self.variants
        self.learnt_bounds = bounds_of(self.learnt)
        self.learnt_edits = np.array([found.distance for found in self.learnt.values()], np.intp)
        self._passage, self._finder, self._searched = passage, context.finder, passage.positions
        self.word_counts = _word_counts(passage.vocabulary, context.finder.index)
        """A column for each word, of the counts that the knowledge base gives."""

        longs = list(dict.fromkeys(passage.abbreviations.values()))
        keys = list(map(name_key, longs))
        self.long_forms = {
            long: bool(hit) + 2 * bool(stats.links(key))
            for long, key, hit in zip(
                longs, keys, hits_for(keys, passage.language, context.finder), strict=True
            )
        }
        """For each abbreviation's long form: 1 if a name holds it, plus 2 if it was annotated."""

    def pass_over(self, unlikely: NDArray[np.bool_]) -> None:
        """Leaves words out of the search for `hits`, unless they could be names by themselves."""
        passage, (_, opens, closes, _) = self._passage, self.word_counts
        like_name = (passage.case >= TITLE) | (
            (np.minimum(opens, closes) > 0) & ~passage.is_function_word
        )
        self._searched = np.flatnonzero(passage.is_word & (like_name | ~unlikely))

    @cached_property
    def hits(self) -> NameHits:
        cache, key = self._finder.passages, (self._passage.digest, self._searched.tobytes())
        if (hits := cache.get(key)) is None:
            hits = cache[key] = NameHits(self._passage, self._finder, self._searched)
        return hits

    @property
    def named(self) -> dict[Span, list[Match]]:
        return self.hits.named


def _word_counts(vocabulary: Vocabulary, kb: KnowledgeBase) -> NDArray[np.int32]:
    """An unknown word counts as itself less a letter or two, which is most inflections."""
    words = vocabulary.words
    counts = kb.word_counts(words)
    for cut in (1, 2):
        unknown = np.flatnonzero(counts[:, 0] == 0).tolist()
        rows = [row for row in unknown if len(words[row]) > _SHORTEST_STEM + cut]
        counts[rows] = kb.word_counts([words[row][:-cut] for row in rows])
    return counts.T[:, vocabulary.word_at]
