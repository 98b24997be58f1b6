"""Finds the links that may be wrong, the mentions that were missed, and the dead links."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from kb.entity import Entity
from kb.search import KnowledgeBase
from kb.sources.tei import address_key
from recommender.corpora.corpus import Corpus, gold_links
from recommender.documents import Candidate, Document
from recommender.evaluation.review.evidence import CorpusCounts, Evidence, Link, links_of
from recommender.evaluation.review.held_out import Opinion, second_opinions
from recommender.evaluation.review.places import Place
from recommender.linking.linker import Linker
from recommender.linking.method import Offer

MODEL = Path(__file__).with_name("wrong_links.txt")
"""Written by benchmarks/audit_weights.py."""
ERROR_RATE = 0.02
"""The assumed share of wrong links, which scales the scores and leaves their order alone."""
_WORTH_A_LOOK = 0.05
_LIKELY = 0.5
_WORTH_PROPOSING = 0.1
_UNLIKE = 0.6
_RARE_TYPE = np.log(0.05)

Kind = Literal["wrong link", "missed mention", "dead link"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    score: float
    """The probability that there is something to correct."""
    place: Place
    link: str
    """The present ids, with spaces between; a dead pointer as it is written."""
    link_label: str
    proposed: Candidate | None
    why: str


def audit(
    linker: Linker, kb: KnowledgeBase, corpus: Corpus, progress: bool = False
) -> list[Finding]:
    """Likeliest first. Documents that nobody has begun are not judged."""
    begun = [document for document in corpus.documents if document.annotations]
    opinions = second_opinions(linker, begun, corpus.rules, Offer(1, _LIKELY), progress)
    links = links_of(begun)
    ranked = (found for opinion in opinions.values() for found in opinion.ranked.values())
    iris = {c.id for found in ranked for c in found} | {i for link in links for i in link.labels}
    entities = kb.entities(list(iris))
    findings = list(_wrong_links(corpus, links, opinions, entities))
    for document, opinion in opinions.items():
        findings += _dead_links(corpus, document, opinion, entities, kb)
        findings += _missed_mentions(corpus, document, opinion)
    return sorted(findings, key=lambda finding: -finding.score)


def _wrong_links(
    corpus: Corpus,
    links: Sequence[Link],
    opinions: Mapping[Document, Opinion],
    entities: Mapping[str, Entity],
) -> Iterator[Finding]:
    import lightgbm

    counts = CorpusCounts(links, entities)
    cases = [
        (link, label, counts.evidence(link, label, opinions[link.document].ranked[link.span]))
        for link in links
        for label in link.labels
        if label in entities
    ]
    if not cases:
        return
    rows = np.array([evidence for _, _, evidence in cases], float)
    odds = lightgbm.Booster(model_file=MODEL).predict(rows, raw_score=True, num_threads=1)
    # Of several ids on one span, any may be the one that the words name.
    least: dict[Link, tuple[float, str, Evidence]] = {}
    for (link, label, evidence), doubt in zip(cases, expit(odds + logit(ERROR_RATE)), strict=True):
        least[link] = min(least.get(link, (doubt, label, evidence)), (doubt, label, evidence))
    for link, (doubt, label, evidence) in least.items():
        if doubt >= _WORTH_A_LOOK:
            candidates = opinions[link.document].ranked[link.span]
            proposed = _proposal([c for c in candidates if c.id not in link.labels])
            if proposed and _shares_an_address(entities[label], entities.get(proposed.id)):
                continue
            names = "; ".join(entities[iri].label for iri in link.labels if iri in entities)
            why = " ".join(_reasons(link, entities[label], evidence, proposed, counts, entities))
            place = Place.of(corpus, link.document, *link.span)
            yield Finding(
                "wrong link", float(doubt), place, " ".join(link.labels), names, proposed, why
            )


def _shares_an_address(entity: Entity, other: Entity | None) -> bool:
    """Then a pointer to the one is a pointer to the other, and the register is what is amiss."""
    return other is not None and not set(map(address_key, entity.same_as)).isdisjoint(
        map(address_key, other.same_as)
    )


def _reasons(
    link: Link,
    entity: Entity,
    evidence: Evidence,
    proposed: Candidate | None,
    counts: CorpusCounts,
    entities: Mapping[str, Entity],
) -> Iterator[str]:
    elsewhere = counts.elsewhere(link)
    usual = [
        (iri, n) for iri, n in elsewhere.most_common() if iri in entities and iri not in link.labels
    ]
    if usual:
        yield (
            f"Other links of these words: {usual[0][1]:,} to {entities[usual[0][0]].label},"
            f" {elsewhere[entity.iri] or 'none'} to this entity."
        )
    if evidence.word_likeness < _UNLIKE:
        yield f"The words are unlike every name of {entity.label}."
    if evidence.anachronism:
        yield f"The entity dates from {entity.start_year}, and the text from {link.document.date}."
    if evidence.type_agreement < _RARE_TYPE:
        yield "Such mentions are seldom linked to an entity of its type."
    yield f"The linker gives the present link {np.exp(evidence.score):.0%}."
    if proposed:
        yield f"For the proposed one: {proposed.explanation}"


def _dead_links(
    corpus: Corpus,
    document: Document,
    opinion: Opinion,
    entities: Mapping[str, Entity],
    kb: KnowledgeBase,
) -> Iterator[Finding]:
    origin = corpus.origins.get(document)
    dead = [((begin, end), pointer) for begin, end, pointer, _ in (origin.dead if origin else ())]
    for span, labels in gold_links(document).items():
        dead += [(span, label) for label in labels if label not in entities]
    successors = kb.replacements([pointer for _, pointer in dead])
    for span, pointer in dead:
        why, proposed = "The knowledge base has no such entry.", _proposal(opinion.ranked[span])
        for heir in kb.entities([successors[pointer]] if pointer in successors else []).values():
            why = "The knowledge base has replaced this entry."
            proposed = Candidate(
                heir.iri, heir.label, heir.description, 1.0, why, heir.type_label, heir.years
            )
        yield Finding(
            "dead link", 1.0, Place.of(corpus, document, *span), pointer, "", proposed, why
        )


def _missed_mentions(corpus: Corpus, document: Document, opinion: Opinion) -> Iterator[Finding]:
    origin = corpus.origins.get(document)
    dead = {pointer[:2] for pointer in origin.dead} if origin else set()
    missed = [
        (span, opinion.ranked[span], "It is tagged, but has no link.")
        for span, labels in gold_links(document).items()
        if not labels and span not in dead
    ]
    reached = max(annotation.end for annotation in document.annotations)
    missed += [
        ((mention.begin, mention.end), mention.candidates, "It is not tagged.")
        for mention in opinion.found
        if document not in corpus.unfinished or mention.end <= reached
    ]
    for span, candidates, why in missed:
        if candidates and (best := candidates[0]).score >= _LIKELY:
            place = Place.of(corpus, document, *span)
            yield Finding(
                "missed mention", best.score, place, "", "", best, f"{why} {best.explanation}"
            )


def _proposal(candidates: Sequence[Candidate]) -> Candidate | None:
    return next((c for c in candidates[:1] if c.score >= _WORTH_PROPOSING), None)
