"""The annotation simulation of Klie, Eckart de Castilho and Gurevych (ACL 2020).

A simulated annotator links the given spans in reading order, and the ranker is refitted after each
batch. Every span is scored before it is learnt.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from tqdm import tqdm

from recommender.corpora.corpus import gold_links, unlinked
from recommender.documents import Annotation, Document
from recommender.errors import InvalidInput
from recommender.evaluation.scores import place_of
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.linker import Linker
from recommender.linking.model import Model

PHASES = ("mention", "first word", "label")
"""What the annotator searches for, in this order, until the right entity is in the list."""
NOT_FOUND = "not found"
SEED_LINKS = 10
SHOWN = 50
_BATCHES = 20
_SMALLEST_BATCH = 10

_Step = tuple[int, Annotation]
"""A document's number, and the next annotation to make in it."""


@dataclass(frozen=True)
class Batch:
    learnt: int
    """How many links had been made when this batch began."""
    links: int
    accuracy_at_1: float
    """Before anything is typed. So too at 5."""
    accuracy_at_5: float
    searched_accuracy_at_1: float
    """In the list at which the search ended, as the paper counts it. So too at 5."""
    searched_accuracy_at_5: float
    phases: dict[str, float]


@dataclass(frozen=True)
class Curve:
    overall: Batch
    batches: list[Batch]


def simulate(
    linkers: Mapping[str, Linker],
    documents: Sequence[Document],
    batch: int | None = None,
    links: int | None = None,
    shown: int = SHOWN,
    progress: bool = False,
) -> dict[str, Curve]:
    """Stops after `links`. The annotator looks at the first `shown` candidates of each search."""
    steps = [
        (number, Annotation(*span, labels))
        for number, document in enumerate(documents)
        for span, labels in gold_links(document).items()
    ]
    link_places = [place for place, (_, mark) in enumerate(steps) if mark.labels][:links]
    if len(link_places) <= SEED_LINKS:
        raise InvalidInput(
            f"A simulation starts from {SEED_LINKS} links and needs more to score,"
            f" but there {'is' if len(link_places) == 1 else 'are'} {len(link_places)}."
        )
    scored = len(link_places) - SEED_LINKS
    batch = batch or max(_SMALLEST_BATCH, -(-scored // _BATCHES))
    starts = link_places[SEED_LINKS::batch]
    stops = [*starts[1:], link_places[-1] + 1]

    curves = {}
    total = scored * len(linkers)
    with tqdm(total=total, unit=" links", leave=False, disable=not progress) as bar:
        for name, linker in linkers.items():
            bar.set_description(name)
            annotator = _Annotator(linker, documents, shown)
            annotator.annotate(steps[: starts[0]])
            counts: dict[int, Counter[str]] = {}
            for number, (start, stop) in enumerate(zip(starts, stops, strict=True)):
                counts[SEED_LINKS + number * batch] = done = annotator.work(steps[start:stop])
                bar.update(done["links"])
            overall = _summary(SEED_LINKS, sum(counts.values(), Counter()))
            curves[name] = Curve(overall, [_summary(*item) for item in counts.items()])
    return curves


def _summary(learnt: int, counts: Counter[str]) -> Batch:
    links = counts["links"]
    return Batch(
        learnt,
        links,
        counts["first"] / links,
        counts["in_five"] / links,
        counts["searched_first"] / links,
        counts["searched_in_five"] / links,
        {phase: counts[phase] / links for phase in (*PHASES, NOT_FOUND)},
    )


def _by_document(steps: Sequence[_Step]) -> Iterator[tuple[int, list[Annotation]]]:
    for number, group in groupby(steps, key=lambda step: step[0]):
        yield number, [annotation for _, annotation in group]


class _Annotator:
    def __init__(self, linker: Linker, documents: Sequence[Document], shown: int) -> None:
        self._linker = linker
        self._documents = list(map(unlinked, documents))
        self._shown = shown
        self._memory, self._model = AnnotationStats(), Model()

    def annotate(self, steps: Sequence[_Step]) -> None:
        for number, annotations in _by_document(steps):
            document = self._documents[number]
            done = (*document.annotations, *annotations)
            self._documents[number] = replace(document, annotations=done)

    def work(self, steps: Sequence[_Step]) -> Counter[str]:
        """Refits on what is annotated so far, then searches for and links each of the steps."""
        begun = [document for document in self._documents if document.annotations]
        self._memory, self._model = AnnotationStats(begun), self._linker.fit(begun)
        counts: Counter[str] = Counter()
        for number, annotations in _by_document(steps):
            document = self._documents[number]
            typed = self._search(document, [mark for mark in annotations if mark.labels], counts)
            self._documents[number] = replace(document, queries={**document.queries, **typed})
        self.annotate(steps)
        return counts

    def _search(
        self, document: Document, wanted: list[Annotation], counts: Counter[str]
    ) -> dict[tuple[int, int], str]:
        """Returns what was typed for each span whose entity came up only then."""
        counts["links"] += len(wanted)
        typed = {}
        for phase in PHASES:
            if not wanted:
                break
            spans = [(mark.begin, mark.end) for mark in wanted]
            queries = [self._query(phase, document, mark) for mark in wanted]
            lists = self._linker.rank(
                document, spans, self._memory, self._model, queries, max(self._shown, 5)
            )
            missing = []
            for mark, query, candidates in zip(wanted, queries, lists, strict=True):
                place = place_of(mark.labels, candidates)
                if phase == "mention":
                    counts.update(first=place == 1, in_five=place <= 5)
                if place > self._shown:
                    missing.append(mark)
                    continue
                counts.update([phase], searched_first=place == 1, searched_in_five=place <= 5)
                if query:
                    typed[mark.begin, mark.end] = query
            wanted = missing
        counts[NOT_FOUND] += len(wanted)
        return typed

    def _query(self, phase: str, document: Document, mark: Annotation) -> str | None:
        if phase == "first word":
            return next(iter(document.text[mark.begin : mark.end].split()), None)
        if phase == "label" and self._linker.kb:
            known = self._linker.kb.entities(mark.labels)
            return next((entity.label for entity in known.values()), None)
        return None
