"""Where a passage has words of a knowledge base's name, or something annotated before."""

import numpy as np

from kb.names import name_key
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.context import Context
from recommender.linking.detection.name_hits import NameHits, hits_for, with_punctuation
from recommender.linking.text.automaton import Found
from recommender.linking.text.passages import Passage, Span, bounds_of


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
        self.hits = NameHits.of(passage, context.finder)
        self.named = self.hits.named

        longs = list(dict.fromkeys(passage.abbreviations.values()))
        keys = list(map(name_key, longs))
        self.long_forms = {
            long: bool(hit) + 2 * bool(stats.links(key))
            for long, key, hit in zip(
                longs, keys, hits_for(keys, passage.language, context.finder), strict=True
            )
        }
        """For each abbreviation's long form: 1 if a name holds it, plus 2 if it was annotated."""
