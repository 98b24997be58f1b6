"""Turns annotated documents into passages to learn from, none of which sees its own labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from recommender.documents import Document
from recommender.linking.annotation_stats import AnnotationStats, DocumentCounts
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.history import History
from recommender.linking.ranking.similar_passages import SimilarPassageIndex, Votes
from recommender.linking.text.passages import PASSAGE_WORDS, Passage, cut_passages

_FEWEST_PASSAGES = 4
_SHORTEST_PASSAGE = 40
_CHARACTERS_PER_WORD = 5
_ENOUGH_TO_SPARE = 12
_NEW_SUBJECT_EVERY = 3
"""Such a passage is learnt as if its subject had never been linked. Projects dwell on their
subjects, so the models would otherwise trust the stats so far that they fail on the next one."""
_MOST_WORDS = 300_000
"""Past this much text the models gain little, so a refit takes an even sample of it."""


@dataclass(frozen=True)
class TrainingExample:
    passage: Passage
    learnt: History
    votes: Votes


def training_examples(
    documents: Sequence[Document], finder: CandidateFinder
) -> tuple[list[TrainingExample], SimilarPassageIndex]:
    # A single document must be cut too, or there would be nothing to hold out.
    reached = sum(max((a.end for a in d.annotations), default=0) for d in documents)
    size = reached // _CHARACTERS_PER_WORD // _FEWEST_PASSAGES
    size = min(max(size, _SHORTEST_PASSAGE), PASSAGE_WORDS)
    passages = [
        passage
        for document in documents
        for passage in cut_passages(document, size)
        if passage.annotated_spans or passage.rejections
    ]
    passages = passages[:: 1 + sum(map(len, passages)) // _MOST_WORDS]
    everything = History(AnnotationStats(documents), finder.kb, finder.idf)
    precedents = SimilarPassageIndex.of(passages, everything.entities)
    examples = []
    for number, passage in enumerate(passages):
        held_out = DocumentCounts.of(passage.text, passage.annotations, passage.rejections)
        labels = Counter(label for _, label in held_out.links if label)
        subject = max(labels, key=labels.__getitem__, default="")
        if (
            number % _NEW_SUBJECT_EVERY == _NEW_SUBJECT_EVERY - 1
            and len(passages) >= _ENOUGH_TO_SPARE
        ):
            held_out.links += everything.stats.links_to(subject)
        learnt = everything.without(held_out)
        examples.append(
            TrainingExample(passage, learnt, precedents.votes(passage, learnt.entities, number))
        )
    return examples, precedents
