"""Suggests what was annotated before, by automaton alone. It needs no knowledge base."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, Self

from msgspec import Struct
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extract

from recommender.documents import Candidate
from recommender.linking.annotation_stats import AnnotationStats, times
from recommender.linking.context import Context
from recommender.linking.detection.lookups import learnt_spans
from recommender.linking.text.automaton import SHORT_NAME, could_be, distance_for_length
from recommender.linking.text.mention_groups import MentionGroup
from recommender.linking.text.passages import Span

_PER_EDIT = 0.8


class Matcher(Struct):
    """Finds the spans near earlier annotations, the long and close ones first."""

    distance: ClassVar[int | None] = None
    """None lets each name's length decide."""

    @classmethod
    def fit(cls, _examples: Sequence[Context]) -> Self:
        return cls()

    def detect(self, context: Context) -> list[tuple[Span, float]]:
        passage, stats = context.passage, context.stats
        spans = {
            span: found
            for span, found in learnt_spans(passage, stats, self.distance).items()
            if (
                could_be(passage.surface(*span), stats.surface(found.key), found.distance)
                if self.distance is None
                else len(passage.surface(*span)) > SHORT_NAME
            )
            and not _turned_down(passage.key(*span), found.key, stats)
        }
        order = sorted(spans, key=lambda span: 3 * spans[span].distance - len(spans[span].key))
        return [(span, _PER_EDIT ** spans[span].distance) for span in order]


class StringMatcher(Matcher):
    distance = 0


class OneEditMatcher(Matcher):
    distance = 1


class TwoEditMatcher(Matcher):
    distance = 2


def _turned_down(key: str, known: str, stats: AnnotationStats) -> bool:
    """Whether this text has been rejected, more than accepted, with every label on offer."""
    rejections, links = stats.rejections(key), stats.links(key)
    return bool(rejections) and all(
        rejections.get(label, 0) > links.get(label, 0) for label in stats.links(known)
    )


def _nearest_keys(key: str, stats: AnnotationStats, drawn: bool) -> list[str]:
    """The key itself, else its closest spellings, else the keys that share a word with it."""
    if any(stats.links(key)):
        return [key]
    edits = distance_for_length(len(key) + 2) + 1
    found = extract(key, stats.keys, scorer=Levenshtein.distance, score_cutoff=edits)
    near = [(other, distance) for other, distance, _ in found if any(stats.links(other))]
    if near or not drawn:
        return [other for other, distance in near if distance == near[0][1]]
    words = {word for word in key.split(" ") if len(word.encode()) > 2}
    return [other for other in stats.keys if not words.isdisjoint(other.split(" "))]


def tags_for(group: MentionGroup, stats: AnnotationStats, limit: int) -> list[Candidate]:
    """The labels of the nearest earlier annotations. A drawn span falls back on the commonest."""
    key, drawn = group.written_key, group.drawn
    nearest = _nearest_keys(key, stats, drawn)
    counts: Counter[str] = Counter()
    reasons = {}
    for other in nearest:
        for label, count in stats.links(other).items():
            if label is not None:
                counts[label] += count
                reasons[label] = stats.used_before("labelled", label, other)
    total = counts.total() / stats.labels_per_span(nearest[0] if nearest else key) + 0.1
    counts -= Counter(
        {tag: n for tag, n in stats.rejections(key).items() if tag and key not in nearest}
    )
    if not counts and drawn:
        counts.update({label: stats.uses(label) for label in stats.labels()})
        reasons = {label: f"used {times(count)} for other text" for label, count in counts.items()}
        total = 2 * counts.total()
    return [
        Candidate(tag, tag, "", min(n / total, 1.0), reasons[tag])
        for tag, n in counts.most_common(limit)
    ]
