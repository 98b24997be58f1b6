"""Lists the names that a knowledge base lacks."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import regex
from tqdm import tqdm

from kb.names import WORD, fold
from kb.search import KnowledgeBase
from recommender.corpora.corpus import Corpus, gold_links
from recommender.documents import Candidate, Document, Mention
from recommender.evaluation.review.grouping import Sighting, fullest, group_sightings
from recommender.evaluation.review.name_words import Word, capitalised_words
from recommender.evaluation.review.places import Place
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.linker import Linker
from recommender.linking.method import BEST_ONLY
from recommender.linking.model import Model

MODELS = Path(__file__).with_name("names.txt"), Path(__file__).with_name("unknown_names.txt")
"""Whether a word is a name, and if so whether it lacks an entry. benchmarks/missing_names.py fits
them, and measures the thresholds below."""
_NAME_WORD = 0.2
_PERHAPS_A_NAME = 0.1
_WORTH_COUNTING = 0.05
_WORTH_LISTING = 0.25
"""For a name that occurs once. A repeated one is listed if it is worth counting."""
_NAMESAKE = 0.3
"""The model was fitted with a quarter of the entries gone, and real registers lack fewer."""
_UNTAGGED_SPAN = 0.5
"""A found span without a link is about as often something else as it is a new entity."""
_EVERYDAY_WORD = 5.5
"""On the Zipf scale: "she", "yours", "today"."""
_NEAREST = 3
_BETWEEN_NAME_WORDS = regex.compile(r"-| (?:\p{Lu}\. ?)*(?:(?:v[oa]n|v\.|d[aeiu]|l[ae]) ){0,2}")

Span = tuple[int, int]


class JudgedWord(NamedTuple):
    word: Word
    name: float
    """The probability that it is part of a name."""
    unknown: float
    """The probability that the name, if it is one, lacks an entry."""


@dataclass(frozen=True)
class MissingName:
    label: str
    aliases: tuple[str, ...]
    """Its other spellings, commonest first."""
    type: str
    score: float
    """The probability that it is a name and has no entry."""
    documents: int
    dead_pointer: str
    """The id that its mentions already point to, if they do."""
    nearest: tuple[Candidate, ...]
    places: tuple[Place, ...]


def missing_names(
    linker: Linker,
    kb: KnowledgeBase,
    corpus: Corpus,
    train: Sequence[Document] = (),
    progress: bool = False,
) -> list[MissingName]:
    """Most worth adding first."""
    mentions, sightings = read_through(linker, kb, corpus, train, progress)
    words, rows = capitalised_words(mentions, kb)
    if words:
        import lightgbm

        shares = (lightgbm.Booster(model_file=m).predict(rows, num_threads=1) for m in MODELS)
        sightings = with_untagged_names(sightings, map(JudgedWord, words, *shares))
    return list_names(sightings, corpus, kb)


def read_through(
    linker: Linker, kb: KnowledgeBase, corpus: Corpus, train: Sequence[Document], progress: bool
) -> tuple[dict[Document, list[Mention]], list[Sighting]]:
    """The linker's mentions in each document, and the tagged or found spans that nothing fits."""
    known = {d.text: d for d in (*corpus.documents, *train) if any(a.labels for a in d.annotations)}
    mentions = {}
    sightings: list[Sighting] = []
    with tqdm(
        corpus.documents, "Learning", unit=" documents", leave=False, disable=not progress
    ) as bar:
        learnt = list(known.values())
        stats, model = AnnotationStats(learnt), linker.fit(learnt) if learnt else Model()
        bar.set_description("Looking for names")
        for document in bar:
            mentions[document] = found = linker.suggest(document, stats, model, corpus.rules)
            sightings += _unfitting(document, found, linker, kb, corpus)
    return mentions, sightings


def _unfitting(
    document: Document, found: Sequence[Mention], linker: Linker, kb: KnowledgeBase, corpus: Corpus
) -> Iterator[Sighting]:
    tagged = gold_links(document)
    alive = kb.entities([label for labels in tagged.values() for label in labels])
    origin = corpus.origins.get(document)
    dead = {span: labels[0] for span, labels in tagged.items() if labels}
    dead |= {(begin, end): pointer for begin, end, pointer, _ in (origin.dead if origin else ())}
    unlinked = [span for span, labels in tagged.items() if alive.keys().isdisjoint(labels)]
    fits = {(m.begin, m.end): sum(candidate.score for candidate in m.candidates) for m in found}
    # A model that has learnt these very spans as unlinked would overlook that an entry fits.
    untaught = (
        linker.rank(document, unlinked, AnnotationStats(), Model(), limit=1) if unlinked else []
    )
    lacking = {
        span: 1.0 if span in dead else 1 - fits.get(span, 0)
        for span, best in zip(unlinked, untaught, strict=True)
        if span in dead or not best or best[0].score < BEST_ONLY.min_score
    }
    lacking |= {
        (m.begin, m.end): m.score * _UNTAGGED_SPAN
        for m in found
        if not m.candidates and m[:2] not in tagged
    }
    for span, probability in lacking.items():
        if words := _name_words(document.text[slice(*span)]):
            kind = document.span_types.get(span, "")
            yield Sighting(document, span, probability, words, kind, dead.get(span, ""))


def with_untagged_names(
    sightings: Sequence[Sighting], words: Iterable[JudgedWord]
) -> list[Sighting]:
    spans: dict[Document, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        spans[sighting.document].append(sighting)
    judged: dict[Document, list[JudgedWord]] = defaultdict(list)
    for word in words:
        # The linker's detector has learnt what is a mention in these very texts.
        judged[word.word.document].append(word._replace(name=max(word.name, word.word.seen.span)))
    found = []
    for document in {**spans, **judged}:
        tagged, own = gold_links(document), judged[document]
        begins = [one.word.begin for one in own]
        for sighting in spans[document]:
            inside = own[slice(*(bisect_left(begins, offset) for offset in sighting.span))]
            names = [one for one in inside if one.name >= _NAME_WORD]
            if names:
                sighting = sighting._replace(words=tuple(one.word.folded for one in names))
            if sighting.span not in tagged:
                found += [] if names else [sighting]
                continue
            # Where nothing is linked yet, the lack of a link says nothing.
            if inside and not sighting.pointer and not any(tagged.values()):
                unknown = _unknown(names or inside)
                sighting = sighting._replace(probability=min(sighting.probability, unknown))
            found.append(sighting)
        covered = {offset for span in tagged for offset in range(*span)}
        found += _runs(document, [one for one in own if one.word.begin not in covered])
    return found


def _runs(document: Document, words: Sequence[JudgedWord]) -> Iterator[Sighting]:
    """Each name word, together with the given names before it."""
    runs: list[list[JudgedWord]] = []
    for one in words:
        last = runs[-1][-1].word if runs else None
        adjacent = last and _BETWEEN_NAME_WORDS.fullmatch(document.text, last.end, one.word.begin)
        if one.word.seen.frequency >= _EVERYDAY_WORD and not one.word.seen.given_name:
            continue
        # A known person's name is complete, and "Ada Lovelace Street" is no namesake of hers.
        is_open = last and last.seen.given_name and not last.seen.known_person
        goes_on = adjacent and (is_open or one.word.seen.known_person)
        if goes_on and one.name >= _NAME_WORD:
            runs[-1].append(one)
        elif (one.name >= _PERHAPS_A_NAME or one.word.seen.given_name) and one.word.folded[2:]:
            runs.append([one])
    for run in runs:
        first, final = run[0].word, run[-1].word
        probability = max(one.name for one in run) * _unknown(run)
        if probability >= _WORTH_COUNTING:
            kind = "person" if len(run) > 1 and first.seen.given_name else ""
            folded = tuple(one.word.folded for one in run)
            yield Sighting(document, (first.begin, final.end), probability, folded, kind)


def _unknown(words: Sequence[JudgedWord]) -> float:
    """Where an entry goes by the one word, nothing shows that another bearer is meant."""
    seen = words[-1].word.seen
    borne = min(seen.from_family_name, seen.from_given_name, seen.from_other_name) <= 1
    return words[-1].unknown * (_NAMESAKE if borne and not seen.other_given_name else 1)


def _probability(group: Sequence[Sighting]) -> float:
    """One full name that is surely unknown outweighs many a surname that others bear too."""
    by_words = defaultdict(list)
    for sighting in group:
        by_words[sighting.words].append(sighting.probability)
    return max(map(fmean, by_words.values()))


def list_names(
    sightings: Sequence[Sighting], corpus: Corpus, kb: KnowledgeBase
) -> list[MissingName]:
    groups = [(_probability(group), group) for group in group_sightings(sightings)]
    groups = [
        (score, group)
        for score, group in groups
        if score >= (_WORTH_COUNTING if group[1:] else _WORTH_LISTING)
    ]
    # A doubtful word gains little by being frequent, since common words are too.
    groups.sort(key=lambda pair: -pair[0] * len(pair[1]) ** (pair[0] / 2))
    labels = [fullest(group).text for _, group in groups]
    order = {document: number for number, document in enumerate(corpus.documents)}
    names = []
    for (score, group), label, matches in zip(
        groups, labels, kb.similar(labels, _NEAREST), strict=True
    ):
        group.sort(key=lambda sighting: (order[sighting.document], sighting.span))
        # A pointer also stands on "your wife", which is no name of hers.
        stems = {word[:3] for word in fullest(group).words}
        spellings = Counter(s.text for s in group if any(word[:3] in stems for word in s.words))
        kinds = Counter(sighting.kind for sighting in group if sighting.kind).most_common(1)
        nearest = list({match.entity.iri: match.entity for match in matches}.values())[:_NEAREST]
        names.append(
            MissingName(
                label,
                tuple(text for text, _ in spellings.most_common() if text != label),
                kinds[0][0] if kinds else "",
                float(score),
                len({sighting.document for sighting in group}),
                next((sighting.pointer for sighting in group if sighting.pointer), ""),
                tuple(
                    Candidate(e.iri, e.label, e.description, 0.0, "", e.type_label, e.years)
                    for e in nearest
                ),
                tuple(Place.of(corpus, sighting.document, *sighting.span) for sighting in group),
            )
        )
    return names


def _name_words(text: str) -> tuple[str, ...]:
    """Where some words have capitals, the others are articles and particles."""
    words = [word for word in WORD.findall(text) if fold(word)]
    capitals = [word for word in words if word[0].isupper() and len(word) > 1]
    return tuple(map(fold, capitals or words))
