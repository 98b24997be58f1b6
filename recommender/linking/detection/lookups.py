"""Where a passage has words of a knowledge base's name, or something annotated before."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz.distance import Indel, Prefix

from kb.entity import Match, NameForm, NameKind
from kb.names import name_key
from kb.names.forms import category_of
from kb.names.inflection import spelling
from kb.search import KnowledgeBase
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.arrays import Ints
from recommender.linking.context import Context
from recommender.linking.text.automaton import Found
from recommender.linking.text.passages import CASELESS, LOWER, TITLE, Passage, Span

_LEADING = regex.compile(r"\p{P}+")
_TRAILING = regex.compile(r"(?r)['’]s|\p{P}+")
_SHORTEST_STEM = 4
_NAMESAKES = 5
_RARE = 0.5
"""On the scale of `Passage.frequency`."""
UNMISTAKABLE = 11
"""Names of this many letters do not match by chance."""


class NameHit(NamedTuple):
    """The names that hold a run of words."""

    matches: list[Match]
    """The nearest first."""
    endings: tuple[str, str]
    """What follows the shared start, in the run and in the nearest name."""
    facts: tuple[float, ...]
    """Of the nearest name: see FACTS."""


FACTS = (
    "exact", "edits", "missing", "namesakes", "label", "loose", "form", "category",
    "lower_case", "size", "references",
)  # fmt: skip


def _name_hit(key: str, matches: list[Match]) -> NameHit:
    best = matches[0]
    namesakes = [match for match in matches if match.key == best.key]
    namesakes = [match for match in namesakes if match.form <= NameForm.INVERTED] or namesakes
    best = min(namesakes, key=lambda m: (NameKind.BROAD <= m.kind <= NameKind.RELATED, m.form))
    stem, entity = Prefix.similarity(key, best.key), best.entity
    facts = (
        key == best.key,
        0
        if key == best.key
        else Indel.distance(*(" ".join(map(spelling, one.split(" "))) for one in (key, best.key))),
        best.key.count(" ") - key.count(" "),
        len(namesakes),
        any(match.preferred for match in namesakes),
        NameKind.BROAD <= best.kind <= NameKind.RELATED,
        best.form,
        category_of(entity),
        any(match.name[0].islower() for match in namesakes),
        entity.size,
        entity.references,
    )
    others = [match for match in namesakes if match is not best]
    return NameHit([best, *others], (key[stem:], best.key[stem:]), facts)


def _with_punctuation(passage: Passage, span: Span, name: str) -> Span:
    """Keys drop punctuation, so take in what the name has at its edges: "U.S.", "Birr (town)"."""
    if name[0].isalnum() and name[-2:].isalnum():
        return span
    begin, end = passage.offsets(*span)
    if (leading := _LEADING.match(name)) and passage.text.endswith(leading[0], 0, begin):
        begin -= len(leading[0])
    if (trailing := _TRAILING.match(name)) and passage.text.startswith(trailing[0], end):
        end += len(trailing[0])
    return passage.span_at(begin, end)


def learnt_spans(
    passage: Passage, stats: AnnotationStats, distance: int | None = None
) -> dict[Span, Found]:
    finds = [one for one in stats.finder(distance).find(passage.words) if stats.links(one.key)]
    closest: dict[tuple[str, int], int] = {}
    for found in sorted(finds, key=lambda found: -found.distance):
        closest[found.key, found.start] = closest[found.key, -found.stop] = found.distance
    spans = {}
    for found in finds:
        # "of Kilkenny" is two edits from "Kilkenny", but no variant of it.
        if found.distance == closest[found.key, found.start] == closest[found.key, -found.stop]:
            span = passage.span_of_words(found.start, found.stop)
            spans[_with_punctuation(passage, span, stats.surface(found.key))] = found
    return spans


class Lookups:
    def __init__(self, context: Context) -> None:
        passage, stats, kb = context.passage, context.stats, context.finder.index
        self.variants = learnt_spans(passage, stats) if stats.keys else {}
        """Within a few edits of an earlier annotation."""
        self.learnt: dict[Span, Found] = {
            passage.span_of_words(found.start, found.stop): found
            for found in stats.inflected_finder.find(passage.words)
            if stats.links(found.key)
        } | self.variants
        # An edit changes the annotations, and none of this.
        known = context.finder.passages.get(passage.digest)
        if known is None:
            known = context.finder.passages[passage.digest] = _in_knowledge_base(context)
        self.hits, self.named, self.word_numbers, self.word_counts = _Listed(*known)

        long_keys = {long: name_key(long) for long in passage.abbreviations.values()}
        named = kb.containing(list(long_keys.values()), 1)
        self.long_forms = {
            long: bool(matches) + 2 * bool(stats.links(key))
            for (long, key), matches in zip(long_keys.items(), named, strict=True)
        }
        """For each abbreviation's long form: 1 if a name holds it, plus 2 if it was annotated."""


class _Listed(NamedTuple):
    hits: dict[Span, NameHit]
    named: dict[Span, list[Match]]
    """The hits that spell a whole name."""
    word_numbers: Ints
    """The same for equal words."""
    word_counts: NDArray[np.int32]
    """A row for each word, as the knowledge base gives it."""


def _in_knowledge_base(context: Context) -> _Listed:
    folded, hits = context.passage.folded, _name_hits(context)
    named = {
        span: hit.matches
        for span, hit in hits.items()
        if hit.facts[0] and hit.matches[0].form <= NameForm.INVERTED
    }
    vocabulary = {word: number for number, word in enumerate(dict.fromkeys(folded))}
    numbers = np.fromiter(map(vocabulary.__getitem__, folded), np.intp)
    counts = _counts_by_stem(list(vocabulary), context.finder.index)
    return _Listed(hits, named, numbers, counts[numbers])


def _name_hits(context: Context) -> dict[Span, NameHit]:
    passage, finder = context.passage, context.finder
    runs = np.array(finder.index.scan(passage.words), np.intp).reshape(-1, 3)
    positions = np.array(passage.positions, np.intp)
    first, last, missing = positions[runs[:, 0]], positions[runs[:, 1] - 1], runs[:, 2]
    content, single = ~passage.is_function_word, first == last
    capital = passage.case >= TITLE
    notable = content & (capital | ((passage.case == CASELESS) & (passage.frequency < _RARE)))
    # Part of a name is proposed only if it looks like one.
    partial = (
        content[first]
        & content[last]
        & (notable[first] | notable[last] | (~single & (missing == 1)))
    )
    whole = (missing == 0) & (content[first] | content[last] | (passage.case[last] != LOWER))
    kept = np.flatnonzero(partial | whole)
    spans = list(zip(first[kept].tolist(), (last[kept] + 1).tolist(), strict=True))
    keys = [passage.key(*span) for span in spans]

    known = {key: finder.name_hits.get(key) for key in keys}
    new = [key for key, hit in known.items() if hit is None]
    for key, matches in zip(new, finder.index.containing(new, _NAMESAKES), strict=True):
        known[key] = finder.name_hits[key] = _name_hit(key, matches) if matches else ()
    hits = {}
    for span, key in zip(spans, keys, strict=True):
        if isinstance(hit := known[key], NameHit):
            best = hit.matches[0]
            hits[span if best.form else _with_punctuation(passage, span, best.name)] = hit
    for found, matches in finder.exonyms(passage.language.code).find(passage.words):
        span = passage.span_of_words(found.start, found.stop)
        if content[span[0]] and not (span in hits and hits[span].facts[0]):
            hits[span] = _name_hit(passage.key(*span), matches)
    return dict(_with_initials(passage, hits)) | hits


def _with_initials(passage: Passage, hits: dict[Span, NameHit]) -> Iterator[tuple[Span, NameHit]]:
    """Each hit again, with the initials before or after it that one of its names bears out."""
    stops = set(np.flatnonzero(passage.closes_initial).tolist())
    for (start, stop), hit in hits.items() if stops else ():
        if stop + 1 in stops and _has_initial(hit, passage.forms[stop]):
            yield (start, stop + 2), hit
        first = start
        while first - 1 in stops:
            first -= 2
            if _has_initial(hit, passage.forms[first]):
                yield (first, stop), hit


def _has_initial(hit: NameHit, initial: str) -> bool:
    return any(f" {initial}" in f" {match.name}" for match in hit.matches)


def _counts_by_stem(words: list[str], kb: KnowledgeBase) -> NDArray[np.int32]:
    """An unknown word counts as itself less a letter or two, which is most inflections."""
    counts = kb.word_counts(words)
    for cut in (1, 2):
        unknown = np.flatnonzero(counts[:, 0] == 0).tolist()
        rows = [row for row in unknown if len(words[row]) > _SHORTEST_STEM + cut]
        counts[rows] = kb.word_counts([words[row][:-cut] for row in rows])
    return counts


def lower_case_share(passage: Passage, named: dict[Span, list[Match]]) -> float:
    """Near 1 if this text writes the knowledge base's names in lower case."""
    lower = {
        found[0].key: passage.case[stop - 1] == LOWER
        for (_, stop), found in named.items()
        if len(found[0].key) >= UNMISTAKABLE and passage.is_word[stop - 1]
    }
    return sum(lower.values()) / (len(lower) + 1)
