"""Which existing links to question while the annotator works.

Annotators are right far more often than the model, so its confidence alone would mostly raise false
alarms. A link is questioned only if nothing speaks for it.
"""

from collections.abc import Sequence

from rapidfuzz import fuzz

from kb.names import name_key
from recommender.documents import Annotation, Candidate, Document
from recommender.linking.candidates.history import History

_CONSISTENT_LINKS = 3
_RESEMBLES = 75
_SURE, _HOPELESS = 0.95, 0.005


def doubted_links(document: Document, history: History) -> list[Annotation]:
    """Those of a string that elsewhere always means one other entity, to one with no such name."""
    doubted = []
    for mark in document.annotations:
        key = name_key(document.text[mark.begin : mark.end])
        links = history.stats.links(key)
        if len(mark.labels) != 1 or len(links) != 2 or None in links:
            continue
        entity = history.entities.get(mark.labels[0])
        if entity and links.get(entity.iri) == 1 and sum(links.values()) > _CONSISTENT_LINKS:
            names = map(name_key, entity.labels + entity.aliases)
            if all(fuzz.partial_ratio(key, name) < _RESEMBLES for name in names):
                doubted.append(mark)
    return doubted


def is_correction(mark: Annotation, candidates: Sequence[Candidate]) -> bool:
    """The candidates were ranked without a look at this annotation."""
    present = sum(candidate.score for candidate in candidates if candidate.id in mark.labels)
    return bool(candidates) and candidates[0].score >= _SURE and present < _HOPELESS
