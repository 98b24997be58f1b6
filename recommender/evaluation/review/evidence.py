"""The features by which an existing link is judged. None of them counts that link itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import log, log1p
from typing import NamedTuple

from rapidfuzz import fuzz, process

from kb.entity import Entity
from kb.names import name_key
from recommender.corpora.corpus import gold_links
from recommender.documents import Candidate, Document

_LEAST_SCORE = 1e-4
_MOST_NAMES = 50


class Link(NamedTuple):
    document: Document
    span: tuple[int, int]
    labels: tuple[str, ...]

    @property
    def key(self) -> str:
        return name_key(self.document.text[slice(*self.span)])


class Evidence(NamedTuple):
    score: float
    """The log of the linker's probability for the link; so too for the best other candidate."""
    rival_score: float
    rival_probability: float
    nil_probability: float
    agreeing: float
    """How often the same words have this link elsewhere, as a log. So too the next five counts."""
    dissenting: float
    """How often they have their commonest other link."""
    agreeing_here: float
    dissenting_here: float
    uses: float
    uses_here: float
    agreement: float
    """The share of the same words' other links that agree, smoothed."""
    variety: float
    """Different links for each use of the words: high for "mother", low for "Vienna"."""
    name_likeness: float
    """From 0 to 1: how like the words are to the entity's names. So too the next four."""
    word_likeness: float
    mention_likeness: float
    """To the entity's other mentions."""
    rival_likeness: float
    likeness_gap: float
    type_agreement: float
    """The log share of the entity's type among the links of the same words and span type."""
    same_type_as_rival: float
    related_here: float
    anachronism: float
    words: float


def links_of(documents: Iterable[Document]) -> list[Link]:
    return [
        Link(d, span, labels) for d in documents for span, labels in gold_links(d).items() if labels
    ]


class CorpusCounts:
    def __init__(self, links: Iterable[Link], entities: Mapping[str, Entity]) -> None:
        """`entities` are those of the links and of their candidates."""
        self._entities = entities
        self._labels: dict[object, Counter[str]] = defaultdict(Counter)
        """By key, by document, and by both."""
        self._types: dict[object, Counter[tuple[str, ...]]] = defaultdict(Counter)
        self._keys: dict[str, Counter[str]] = defaultdict(Counter)
        self._neighbours: dict[Document, Counter[str]] = defaultdict(Counter)
        for link in links:
            key = link.key
            for label in link.labels:
                for group in (key, link.document, (link.document, key)):
                    self._labels[group][label] += 1
                for kind in (key, (link.document.span_types.get(link.span),)):
                    self._types[kind][self._type(label)] += 1
                self._keys[label][key] += 1
                self._neighbours[link.document].update(self._around(label))

    def elsewhere(self, link: Link) -> Counter[str]:
        """The links of the same words at other places."""
        return self._labels[link.key] - Counter(link.labels)

    def evidence(self, link: Link, label: str, candidates: Sequence[Candidate]) -> Evidence:
        """For `label` in the link's place. Only the fitting asks for one that it does not have."""
        key, document, own = link.key, link.document, Counter(link.labels)
        judged = set(link.labels) if label in own else {label}
        score = sum(candidate.score for candidate in candidates if candidate.id in judged)
        rival = next((candidate for candidate in candidates if candidate.id not in judged), None)
        everywhere, here = self.elsewhere(link), self._labels[document, key] - own
        mentions = self._keys[label] - Counter({key: own[label]})
        names = self._names(label)
        likeness = _word_likeness(key, names)
        rival_likeness = _word_likeness(key, self._names(rival.id)) if rival else 0.0
        in_document = self._labels[document]
        born = self._entities[label].start_year if label in self._entities else None
        return Evidence(
            score=log(max(score, _LEAST_SCORE)),
            rival_score=log(max(rival.score if rival else 0, _LEAST_SCORE)),
            rival_probability=rival.score if rival else 0,
            nil_probability=max(1 - sum(candidate.score for candidate in candidates), 0),
            agreeing=log1p(everywhere[label]),
            dissenting=log1p(max((n for i, n in everywhere.items() if i not in judged), default=0)),
            agreeing_here=log1p(here[label]),
            dissenting_here=log1p(sum(n for iri, n in here.items() if iri not in judged)),
            uses=log1p(mentions.total()),
            uses_here=log1p(in_document[label] - own[label] + (label in document.correspondents)),
            agreement=log((everywhere[label] + 0.5) / (everywhere.total() + 1)),
            variety=(len(everywhere) + 0.5) / (everywhere.total() + 1),
            name_likeness=_likeness(key, names),
            word_likeness=likeness,
            mention_likeness=_likeness(
                key, [name for name, _ in mentions.most_common(_MOST_NAMES)]
            ),
            rival_likeness=rival_likeness,
            likeness_gap=max(rival_likeness - likeness, 0),
            type_agreement=self._type_agreement(link, label),
            same_type_as_rival=bool(rival and self._type(rival.id) == self._type(label)),
            related_here=log1p(
                sum(in_document[iri] > own[iri] for iri in self._around(label))
                + self._neighbours[document][label]
                - sum(label in self._around(iri) for iri in own)
            ),
            anachronism=bool(
                born and document.date[:4].isdigit() and born > int(document.date[:4])
            ),
            words=log1p(key.count(" ")),
        )

    def _type_agreement(self, link: Link, label: str) -> float:
        own, its_type = Counter(map(self._type, link.labels)), self._type(label)
        share = 1.0
        for kind in ((link.document.span_types.get(link.span),), link.key):
            others = self._types[kind] - own
            share = (others[its_type] + share) / (others.total() + 1)
        return log(share)

    def _type(self, iri: str) -> tuple[str, ...]:
        return self._entities[iri].types if iri in self._entities else ()

    def _around(self, iri: str) -> set[str]:
        entity = self._entities.get(iri)
        return {*entity.parents, *entity.related} if entity else set()

    def _names(self, iri: str) -> tuple[str, ...]:
        entity = self._entities.get(iri)
        return _keys_of((*entity.labels, *entity.aliases)[:_MOST_NAMES]) if entity else ()


@lru_cache(maxsize=1 << 14)
def _keys_of(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(name_key, names))


def _likeness(key: str, names: Sequence[str]) -> float:
    best = process.extractOne(key, names, scorer=fuzz.token_sort_ratio)
    return best[1] / 100 if best else 0.0


@lru_cache(maxsize=1 << 16)
def _word_likeness(key: str, names: tuple[str, ...]) -> float:
    """How well each of the mention's words, weighed by its length, is matched in the names."""
    words, known = key.split(), " ".join(names).split()
    initials = {"".join(word[0] for word in name.split()) for name in names}
    matched = (
        1.0
        if word in initials or any(one.startswith(word) for one in known)
        else _likeness(word, known)
        for word in words
    )
    return sum(len(word) * share for word, share in zip(words, matched, strict=True)) / max(
        len("".join(words)), 1
    )
