"""Turns annotated documents into passages to learn from, none of which sees its own labels."""

from collections import Counter
from collections.abc import Sequence

from recommender.documents import Document
from recommender.linking import hyperparameters as limits
from recommender.linking.annotation_stats import AnnotationStats, DocumentCounts
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.history import History
from recommender.linking.candidates.similar_passages import SimilarPassageIndex
from recommender.linking.context import Context
from recommender.linking.priors import Priors
from recommender.linking.text.passages import PASSAGE_WORDS, cut_passages

_FEWEST_PASSAGES = 4
_SHORTEST_PASSAGE = 40
_CHARACTERS_PER_WORD = 5
_ENOUGH_TO_SPARE = 12


def training_examples(
    documents: Sequence[Document], finder: CandidateFinder, priors: Priors
) -> tuple[list[Context], SimilarPassageIndex]:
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
    passages = passages[:: 1 + sum(map(len, passages)) // limits.TRAINING_WORDS]
    everything = History(AnnotationStats(documents), finder)
    similar = SimilarPassageIndex.of(passages, everything.entities)
    examples = []
    for number, passage in enumerate(passages):
        held_out = DocumentCounts.of(passage.document, passage.annotations, passage.rejections)
        labels = Counter(label for _, label in held_out.links if label)
        if (
            labels
            and (number + 1) % limits.NEW_SUBJECT_EVERY == 0
            and len(passages) >= _ENOUGH_TO_SPARE
        ):
            held_out.links += everything.stats.links_to(labels.most_common(1)[0][0])
        history = everything.without(held_out)
        votes = similar.votes(passage, history.entities, number)
        examples.append(Context(passage, history, priors, votes))
    return examples, similar
