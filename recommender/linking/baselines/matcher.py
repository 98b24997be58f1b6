"""Suggests what was annotated before, by automaton alone. It needs no knowledge base."""

from collections import Counter

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extract

from recommender.documents import Candidate
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.detection.lookups import learnt_spans
from recommender.linking.explanations import times, used_before
from recommender.linking.text.automaton import distance_for_length
from recommender.linking.text.passages import Passage, Span

_PER_EDIT = 0.8
_SHORT = 3
_PAPER_DISTANCES = {"string": 0, "levenshtein-1": 1, "levenshtein-2": 2}


def could_be(surface: str, known: str, distance: int) -> bool:
    """Case tells "US" from "us", and "Clare" from a misspelt "care"."""
    if len(surface) <= _SHORT:
        return surface == known or surface == known[0].upper() + known[1:]
    return not distance or not (surface.islower() and known[0].isupper() and len(known) < 9)


def matched_spans(
    passage: Passage, stats: AnnotationStats, detector: str
) -> list[tuple[Span, float]]:
    """The spans near earlier annotations, with scores, the long and close ones first."""
    if detector in _PAPER_DISTANCES:
        spans = learnt_spans(passage, stats, _PAPER_DISTANCES[detector])
        spans = {s: found for s, found in spans.items() if len(passage.surface(*s)) > _SHORT}
    else:
        spans = {
            span: found
            for span, found in learnt_spans(passage, stats).items()
            if could_be(passage.surface(*span), stats.surface(found.key), found.distance)
        }
    letters = {span: len(found.key) - 3 * found.distance for span, found in spans.items()}
    order = sorted(spans, key=lambda span: -letters[span])
    return [
        (span, _PER_EDIT ** spans[span].distance)
        for span in order
        if not _turned_down(passage.key(*span), spans[span].key, stats)
    ]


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


def tags_for(key: str, stats: AnnotationStats, limit: int, drawn: bool) -> list[Candidate]:
    """The labels of the nearest earlier annotations. A drawn span falls back on the commonest."""
    nearest = _nearest_keys(key, stats, drawn)
    counts: Counter[str] = Counter()
    reasons = {}
    for other in nearest:
        for label, count in stats.links(other).items():
            if label is not None:
                counts[label] += count
                reasons[label] = used_before("labelled", label, other, stats)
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
