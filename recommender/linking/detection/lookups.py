"""Where a passage spells a name of the knowledge base, or something annotated before."""

import numpy as np
import regex
from numpy.typing import NDArray

from kb.entity import Match
from kb.names import name_key
from kb.search import KnowledgeBase
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.text.automaton import Found
from recommender.linking.text.passages import LOWER, Passage, Span

_LEADING = regex.compile(r"\p{P}+")
_TRAILING = regex.compile(r"(?r)\p{P}+")
_SHORTEST_STEM = 4
_NAMESAKES = 5
UNMISTAKABLE = 11


def _with_punctuation(passage: Passage, span: Span, name: str) -> Span:
    """Keys drop punctuation, so take in what the name has at its edges: "U.S.", "Birr (town)"."""
    if name[0].isalnum() and name[-1].isalnum():
        return span
    begin, end = passage.offsets(*span)
    if (leading := _LEADING.match(name)) and passage.text.endswith(leading[0], 0, begin):
        begin -= len(leading[0])
    if (trailing := _TRAILING.match(name)) and passage.text.startswith(trailing[0], end):
        end += len(trailing[0])
    return passage.span_at(begin, end)


def learnt_spans(
    passage: Passage, stats: AnnotationStats, distance: int | None = None
) -> dict[Span, Found]:
    finds = [
        found for found in stats.finder(distance).find(passage.words) if stats.links(found.key)
    ]
    closest: dict[tuple[str, int], int] = {}
    for found in sorted(finds, key=lambda found: -found.distance):
        closest[found.key, found.start] = closest[found.key, -found.stop] = found.distance
    spans = {}
    for found in finds:
        # "of Kilkenny" is two edits from "Kilkenny", but no variant of it.
        if found.distance == closest[found.key, found.start] == closest[found.key, -found.stop]:
            span = passage.span_of_words(found.start, found.stop)
            spans[_with_punctuation(passage, span, stats.surface(found.key))] = found
    return spans


class Lookups:
    def __init__(self, passage: Passage, kb: KnowledgeBase, stats: AnnotationStats) -> None:
        self.learnt = learnt_spans(passage, stats)
        self.named: dict[Span, list[Match]] = {}
        spans = [passage.span_of_words(*run) for run in kb.scan(passage.words)]
        keys = [passage.key(*span) for span in spans]
        distinct = list(set(keys))
        matches = dict(zip(distinct, kb.named(distinct, _NAMESAKES), strict=True))
        for span, key in zip(spans, keys, strict=True):
            if found := matches[key]:
                self.named[_with_punctuation(passage, span, found[0].name)] = found

        vocabulary = {word: number for number, word in enumerate(set(passage.folded))}
        numbers = [vocabulary[word] for word in passage.folded]
        self.word_counts: NDArray[np.int32] = _counts_by_stem(list(vocabulary), kb)[numbers]
        """For each word: how many names hold it, start with it and end with it."""
        self.repeats = np.bincount(numbers)[numbers]
        """How often each word occurs in the passage."""
        self.word_numbers = np.array(numbers)

        self.lower_case_names = _lower_case_share(passage, self.named)
        """Near 1 if this text writes the knowledge base's names in lower case."""

        long_keys = {long: name_key(long) for long in passage.abbreviations.values()}
        named = kb.named(list(long_keys.values()), 1)
        self.long_forms = {
            long: bool(matches) + 2 * bool(stats.links(key))
            for (long, key), matches in zip(long_keys.items(), named, strict=True)
        }
        """For each abbreviation's long form: 1 if it is a name, plus 2 if it was annotated."""


def _lower_case_share(passage: Passage, named: dict[Span, list[Match]]) -> float:
    """Judged by long names only, which do not match by chance."""
    lower = {
        found[0].key: passage.case[stop - 1] == LOWER
        for (_, stop), found in named.items()
        if len(found[0].key) >= UNMISTAKABLE and passage.is_word[stop - 1]
    }
    return float(np.interp(sum(lower.values()) / (len(lower) + 1), [0.25, 0.5], [0, 1]))


def _counts_by_stem(words: list[str], kb: KnowledgeBase) -> NDArray[np.int32]:
    """An unknown word counts as itself less a letter or two, which is most inflections."""
    counts = kb.word_counts(words)
    for cut in (1, 2):
        rows = [
            r for r in np.flatnonzero(counts[:, 0] == 0) if len(words[r]) > _SHORTEST_STEM + cut
        ]
        counts[rows] = kb.word_counts([words[row][:-cut] for row in rows])
    return counts
