"""Linkwright from Python: the pipeline of the HTTP service, without a server.

>>> linkwright = Linkwright("people.ttl")
>>> linkwright.train(linkwright.read("project.zip"))
>>> linkwright.link("Ada Lovelace wrote to Babbage.")
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from kb.catalog import Catalog
from kb.errors import KnowledgeBaseError
from kb.search import KnowledgeBase
from kb.wording import counted
from recommender.corpora.corpus import (
    Corpus,
    Round,
    cross_validation,
    describe_dead_pointers,
    gold_links,
)
from recommender.corpora.reading import read_corpus
from recommender.corpora.tei.edition import Edition
from recommender.corpora.tei.writing import LinkedTei
from recommender.documents import Annotation, Candidate, Document, Mention
from recommender.errors import InvalidInput, LinkwrightError
from recommender.evaluation import simulation
from recommender.evaluation.comparison import Report, Result, compare
from recommender.evaluation.methods import parse_methods, parse_rankers
from recommender.evaluation.review.audit import Finding, audit
from recommender.evaluation.review.missing import MissingName, missing_names
from recommender.evaluation.scope import FEWEST_FALSE_ALARMS, describe_scope, suggest_scope
from recommender.evaluation.simulation import Curve
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.linker import Linker
from recommender.linking.method import BEST_ONLY, Method, Offer
from recommender.linking.model import Model
from recommender.services.alignment.offline import Alignment, Side
from recommender.services.folders import open_catalog, open_embeddings
from recommender.services.linking.predicting import find_model
from recommender.services.linking.recommenders import Engine
from recommender.services.linking.training import check_length
from recommender.services.service import Service
from recommender.settings import Settings, load_settings

__all__ = [
    "Alignment",
    "Annotation",
    "Candidate",
    "Corpus",
    "Document",
    "Finding",
    "LinkedTei",
    "Linkwright",
    "LinkwrightError",
    "Mention",
    "MissingName",
    "Side",
]

Documents = Corpus | Iterable[Document]

_LONGEST_LOOKUP_SECONDS = 24 * 3600
"""Nobody waits at an editor here, and an entity that came late would pass for a missing one."""


class Linkwright:
    def __init__(
        self,
        *kb: str | Path,
        recommender: str | None = None,
        progress: bool = False,
        settings: Settings | None = None,
        **options: Any,
    ) -> None:
        """`kb` are files or endpoints, and `options` are settings such as `config` or `data_dir`.

        Of the configured recommenders, the first is used unless another is named.
        """
        self.settings = settings or load_settings(kb=kb, **options)
        self.recommender = recommender or next(iter(self.settings.recommenders))
        if self.recommender not in self.settings.recommenders:
            known = ", ".join(self.settings.recommenders)
            raise InvalidInput(f"There is no recommender '{recommender}'. Choose from {known}.")
        self._chosen = self.settings.recommenders[self.recommender]
        self.offer = self._chosen.offer
        self._progress = progress
        self.kb_names = tuple(self._chosen.knowledge_bases or ())
        self.catalog = open_catalog(self.settings)
        self.embeddings = open_embeddings(self.settings) if self.kb_names else None
        self._engine = Engine(self._chosen, self.catalog, self.embeddings)
        self._indexed = False
        self._edition: Edition | None = None
        self.taught = Corpus(())
        """What was last learnt from."""
        self._stats, self._model = AnnotationStats(), Model()

    def read(
        self,
        *paths: str | Path,
        layer: str | None = None,
        feature: str | None = None,
        user: str | None = None,
        annotated: bool = True,
    ) -> Corpus:
        """Documents from project exports, XMI, NIF, TEI, and folders of these.

        Unless they must be `annotated`, they may be plain text, and need have no links.
        """
        files, concepts = list(map(Path, paths)), bool(self.kb_names)
        longest = 0 if annotated else self.settings.limits.document_characters
        return read_corpus(
            files, self.edition, layer, feature, user, concepts, longest, self._progress
        )

    def train(self, documents: Documents) -> None:
        """Learns from these documents, in place of any earlier ones."""
        corpus = self._checked(documents)
        self._model = self._linker().fit(corpus.documents)
        self.taught, self._stats = corpus, AnnotationStats(corpus.documents)

    def load(
        self,
        project: int | None = None,
        user: str | None = None,
        layer: str | None = None,
        feature: str | None = None,
    ) -> None:
        """Takes over what the service has learnt. Give enough to tell one model from the rest."""
        with closing(Service(self.settings)) as service:
            recommender = service.recommender(self.recommender)
            key = find_model(service, recommender, project, user, layer, feature)
            if key is None:
                raise InvalidInput("Name the project or the user whose model is to be loaded.")
            state = service.model_cache.current(key)
        corpus = Corpus(state.corpus.documents, layer=key.layer, feature=key.feature)
        if state.checksum is None:  # the service has not fitted it yet
            self.train(corpus)
        else:
            self.taught, self._stats, self._model = corpus, state.corpus.stats, state.model

    def link(
        self,
        document: str | Document,
        candidates: int | None = None,
        min_score: float | None = None,
    ) -> list[Mention]:
        """New mentions, and candidates for the spans of a Document that have no link yet."""
        offer = Offer(
            self.offer.candidates if candidates is None else candidates,
            self.offer.min_score if min_score is None else min_score,
        )
        document = Document(document) if isinstance(document, str) else document
        check_length(document, self.settings.limits)
        return self._linker().suggest(document, self._stats, self._model, self.taught.rules, offer)

    def link_tei(self, path: str | Path, min_score: float = BEST_ONLY.min_score) -> LinkedTei:
        """The file with links added, in the convention of all TEI that has been read so far."""
        return self.edition().link(
            Path(path), partial(self.link, candidates=5, min_score=min_score)
        )

    def evaluate(
        self,
        documents: Documents,
        methods: Sequence[str] = ("default",),
        folds: int = 10,
        train: Documents | None = None,
        errors: int = 10,
    ) -> Report:
        """Cross-validates, or scores after learning from `train`, which may be empty."""
        chosen = self.methods(methods)
        corpus = self._checked(documents)
        scored = corpus.scorable()
        labels = [labels for document in scored for labels in gold_links(document).values()]
        if not any(labels):
            dead = describe_dead_pointers(corpus.origins.values())[:1]
            raise InvalidInput(" ".join(["The documents have no links to score against.", *dead]))
        notes = [*self.warnings(corpus), *_scoring_notes(corpus)]
        if train is None:
            rounds = cross_validation(scored, folds)
            protocol = f"Cross-validation in {len(rounds)} folds"
            if len({document.text for document in scored}) == 1:
                notes.append("The one text was cut into parts. Other texts will be harder.")
        else:
            taught = self._checked(train)
            learnt = taught.documents
            notes += [*taught.left_out, *describe_dead_pointers(taught.origins.values())]
            rounds = [Round(learnt, scored)]
            protocol = (
                f"Trained on {counted(len(learnt), 'other document')}" if learnt else "No training"
            )
            if both := {d.text for d in learnt} & {d.text for d in corpus.documents}:
                notes.append(f"Texts that are both learnt and scored: {len(both):,}.")
        linkers = self._linkers(chosen)
        results = compare(linkers, rounds, corpus.rules, self.offer, errors, self._progress)
        notes += self._scope_notes(corpus, next(iter(results.values())))
        return Report(protocol, len(scored), len(labels), sum(map(bool, labels)), notes, results)

    def simulate(
        self,
        documents: Documents,
        rankers: Sequence[str] = ("auto",),
        batch: int | None = None,
        links: int | None = None,
        shown: int = simulation.SHOWN,
    ) -> dict[str, Curve]:
        """Replays the annotation of the documents, and returns each ranker's learning curve."""
        chosen = parse_rankers(rankers)
        self._needed_kb("A simulation")
        replayed = self._checked(documents).documents
        linkers = self._linkers(chosen)
        return simulation.simulate(linkers, replayed, batch, links, shown, self._progress)

    def audit(self, documents: Documents) -> list[Finding]:
        """The links that may be wrong, the mentions that were missed and the dead links."""
        kb = self._needed_kb("An audit")
        return audit(self._linker(), kb, self._checked(documents), self._progress)

    def missing(self, documents: Documents, train: Documents = ()) -> list[MissingName]:
        """The names that the knowledge base lacks. It learns from the links in both arguments."""
        kb = self._needed_kb("A list of missing names")
        corpus, taught = self._checked(documents), self._checked(train).documents
        return missing_names(self._linker(), kb, corpus, taught, self._progress)

    def methods(self, names: Sequence[str]) -> dict[str, Method]:
        """The detector and ranker that each name stands for."""
        return parse_methods(names, self._chosen.method, bool(self.kb_names))

    def warnings(self, corpus: Corpus, dead_links: bool = True) -> list[str]:
        """Why these documents may be linked worse than they could be."""
        notes = list(corpus.left_out)
        if dead_links:
            notes += describe_dead_pointers(corpus.origins.values())
        if (kb := self.knowledge_base()) is None:
            return [*notes, "There is no knowledge base, so only annotated strings are suggested."]
        used = _labels(corpus) if dead_links else []
        self.catalog.resolve(self.kb_names, used, _LONGEST_LOOKUP_SECONDS)
        known = (self.knowledge_base() or kb).entities(used)
        if missing := [label for label in used if label not in known]:
            linked = counted(len(used), "entity that is", "entities that are")
            notes.append(
                f"The knowledge base lacks {len(missing):,} of the {linked}"
                f" linked to, such as {missing[0]!r}."
            )
        if self.embeddings and not self.embeddings.load():
            notes.append("The embedding model could not be loaded, and is not used.")
        return notes

    def knowledge_base(self) -> KnowledgeBase | None:
        """Indexed and encoded on first use, unless the data folder holds that work already."""
        kb = self.index()
        if kb is not None and self.embeddings and self.embeddings.load():
            self.embeddings.encode_knowledge_base(kb)
        return kb

    def edition(self) -> Edition:
        """Resolves the pointers of TEI files, and remembers how they are written."""
        self._edition = self._edition or Edition(self.index())
        return self._edition

    def index(self) -> KnowledgeBase | None:
        """Like `knowledge_base`, but leaves the names to be encoded later."""
        if not self._indexed:
            for name in self.kb_names:
                build_index(self.catalog, name, self._progress)
            self._indexed = True
        return self._engine.knowledge_base()

    def _needed_kb(self, work: str) -> KnowledgeBase:
        if (kb := self.knowledge_base()) is None:
            raise InvalidInput(f"{work} needs a knowledge base. Name one with --kb.")
        return kb

    def _scope_notes(self, corpus: Corpus, result: Result) -> list[str]:
        alarms = result.false_alarms
        local = self.kb_names and not any(self.catalog.status(n).live for n in self.kb_names)
        if not local or (total := sum(alarms.values())) < FEWEST_FALSE_ALARMS:
            return []
        links = Counter(i for d in corpus.documents for a in d.annotations for i in a.labels)
        if not (scope := suggest_scope(map(self.catalog.graph, self.kb_names), links, alarms)):
            return []
        return [describe_scope(scope, links.total(), total)]

    def _linker(self) -> Linker:
        self.knowledge_base()
        return self._engine.linker()

    def _linkers(self, methods: dict[str, Method]) -> dict[str, Linker]:
        """Each has caches of its own, so that none is timed on the work of another."""
        kb = self.knowledge_base()
        return {name: Linker(kb, method, self.embeddings) for name, method in methods.items()}

    def _checked(self, documents: Documents) -> Corpus:
        corpus = documents if isinstance(documents, Corpus) else Corpus(list(documents))
        for document in corpus.documents:
            check_length(document, self.settings.limits)
            for begin, end, labels in document.annotations:
                if not 0 <= begin <= end <= len(document.text) or isinstance(labels, str):
                    raise InvalidInput(
                        f"The annotation at {begin} to {end} must lie inside its text and have a"
                        " tuple of labels."
                    )
        if self.knowledge_base() is not None:
            self.catalog.resolve(self.kb_names, _labels(corpus), _LONGEST_LOOKUP_SECONDS)
        return corpus


def build_index(catalog: Catalog, name: str, progress: bool) -> None:
    """A server goes on with the last index of a broken file. Other work would be wrong on it."""
    with tqdm(bar_format="{desc} [{elapsed}]", leave=False, disable=not progress) as bar:
        catalog.build(name, lambda step: bar.set_description_str(f"{name}: {step}"))
    state = catalog.status(name)
    if state.error and "://" not in state.source:
        raise KnowledgeBaseError(state.error)


def _scoring_notes(corpus: Corpus) -> list[str]:
    notes = []
    if corpus.unfinished:
        notes.append(
            "Documents not marked as finished, and so scored only up to their last"
            f" annotation: {len(corpus.unfinished):,}."
        )
    if empty := sum(not document.annotations for document in corpus.scorable()):
        notes.append(
            f"Documents without annotations, where every suggestion counts as wrong: {empty:,}."
        )
    return notes


def _labels(corpus: Corpus) -> list[str]:
    return sorted({label for d in corpus.documents for a in d.annotations for label in a.labels})
