"""What the linker makes of each document when it has learnt only from the others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tqdm import tqdm

from recommender.corpora.corpus import cut_into_parts, gold_links, unlinked
from recommender.documents import Candidate, Document, Layer, Mention
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.linker import Linker
from recommender.linking.method import Offer
from recommender.linking.model import Model

FOLDS = 3
"""Each more costs a refit, and the counts in `evidence` leave out only one annotation anyway."""
_CANDIDATES = 30

Span = tuple[int, int]


class Opinion(NamedTuple):
    ranked: dict[Span, tuple[Candidate, ...]]
    """For each annotated span."""
    found: list[Mention]
    """Where nothing is annotated."""


def second_opinions(
    linker: Linker, documents: Sequence[Document], rules: Layer, offer: Offer, progress: bool
) -> dict[Document, Opinion]:
    parts = list(_parts(documents))
    # Copies of a text would give each other's links away.
    fold = {text: n % FOLDS for n, text in enumerate(dict.fromkeys(p.text for _, _, p in parts))}
    opinions = {document: Opinion({}, []) for document in documents}
    with tqdm(total=len(parts), unit=" documents", leave=False, disable=not progress) as bar:
        for number in sorted(set(fold.values())):
            bar.set_description(f"Round {number + 1} of {FOLDS}, learning")
            others = [part for _, _, part in parts if fold[part.text] != number]
            stats, model = AnnotationStats(others), linker.fit(others) if others else Model()
            bar.set_description(f"Round {number + 1} of {FOLDS}, checking")
            for document, shift, part in parts:
                if fold[part.text] != number:
                    continue
                spans, opinion = list(gold_links(part)), opinions[document]
                ranked = linker.rank(unlinked(part), spans, stats, model, limit=_CANDIDATES)
                for (begin, end), candidates in zip(spans, ranked, strict=True):
                    opinion.ranked[begin + shift, end + shift] = candidates
                opinion.found.extend(
                    mention._replace(begin=mention.begin + shift, end=mention.end + shift)
                    for mention in linker.suggest(part, stats, model, rules, offer)
                    if (mention.begin + shift, mention.end + shift) not in opinion.ranked
                )
                bar.update()
    return opinions


def _parts(documents: Sequence[Document]) -> Iterator[tuple[Document, int, Document]]:
    """A document that is too much of the corpus to be held out whole is cut, at these offsets."""
    total = sum(len(document.text) for document in documents)
    for document in documents:
        count = 2 * FOLDS if FOLDS * len(document.text) > total else 1
        for offset, part in cut_into_parts([document], count) if count > 1 else [(0, document)]:
            yield document, offset, part
