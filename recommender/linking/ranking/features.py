"""The ranker's features, in the order in which they are computed."""

from collections.abc import Iterator, Sequence
from math import log, log1p

import numpy as np

from recommender.linking.annotation_stats import Label
from recommender.linking.arrays import columns_of
from recommender.linking.candidates.candidate_sets import COLUMN, STATIC_FEATURES
from recommender.linking.context import Context
from recommender.linking.features import (
    AGAINST,
    EITHER,
    FOR,
    Columns,
    FeatureSet,
    by_hand,
    features,
)
from recommender.linking.ranking.coherence import coherence_features
from recommender.linking.ranking.descriptions import description_features
from recommender.linking.ranking.table import CandidateFeatures
from recommender.linking.text.mention_groups import MentionGroup
from recommender.linking.text.vocabulary import LOWER, TITLE, UPPER

_LEARNT = {
    "learnt_spelling": COLUMN["spelling"],
    "learnt_covered": COLUMN["both_covered"],
    "learnt_nearly_equal": COLUMN["nearly_equal"],
}
_SYMBOL = 5
"""Up to this length, case alone may tell entities apart."""
_RELATIVE = (
    "spelling",
    "both_covered",
    "embedding_cosine",
    "size",
    "names",
    "references",
    "documented",
)
_BEST_FOR_NIL = (
    "exact",
    "spelling",
    "both_covered",
    "same_words",
    "whole_name",
    "embedding_cosine",
)


@features(
    mention_words=EITHER,
    mention_length=EITHER,
    mention_capitals=EITHER,
    mention_lower_case=EITHER,
    mention_frequency=EITHER,
    capitalised_frequency=EITHER,
    namesakes=EITHER,
    annotations=EITHER,
    covered_in_small_kb=FOR,
    inflected=by_hand(1.5),
)
def mention_features(table: CandidateFeatures) -> Columns:
    """Mostly equal for a group's candidates, so they weigh against NIL."""
    passage = table.context.passage
    rows = [(g.key.count(" "), len(g.key), *g.spans[0], g.abbreviated) for g in table.groups]
    spaces, length, start, stop, abbreviated = columns_of(rows, np.intp)[:, table.group_of]
    last = np.maximum(stop - 1, start).clip(max=len(passage) - 1)
    frequency = passage.frequency[last] * (spaces == 0)
    whole, any_form = (
        np.bincount(table.group_of, table[name] > 0, len(table.groups))
        for name in ("whole_name", "same_words")
    )
    unmatched = table.best("exact")[table.group_of] == 0
    namesakes = np.where(whole > 0, whole, any_form)
    return {
        "mention_words": np.log1p(spaces),
        "mention_length": np.log(length.clip(1, 24) / 6),
        "mention_capitals": (passage.case[last] == UPPER) & (abbreviated == 0),
        "mention_lower_case": passage.case[last] == LOWER,
        "mention_frequency": frequency,
        "capitalised_frequency": frequency * (passage.case[last] >= TITLE) * (1 - table["place"]),
        "namesakes": np.log1p(namesakes)[table.group_of],
        "covered_in_small_kb": table.context.finder.smallness * table["mention_covered"] ** 2,
        "inflected": (table["same_words"] > 0)
        * (1 - table["exact"])
        * unmatched
        * passage.language.inflection,
        "annotations": table.context.stats.maturity,
    }


@features(
    linked_before=FOR,
    link_share=by_hand(3.0),
    short_form_share=FOR,
    linked_elsewhere=AGAINST,
    rejected=by_hand(-3.0),
    **dict.fromkeys(_LEARNT, FOR),
)
def string_history_features(table: CandidateFeatures) -> Columns:
    """How this string, and strings like it, were linked before."""
    stats = table.context.stats
    if not stats.keys and not stats.has_rejections:
        return {}
    columns = {name: np.zeros(len(table.entities)) for name in string_history_features.bounds}
    first = 0
    for number, found in enumerate(table.sets):
        if total := sum(stats.links(table.groups[number].key).values()):
            columns["linked_elsewhere"][first : first + len(found.matches)] = log1p(total)
        for name, iri, value in _string_history(table, number):
            if iri in found.rows:
                columns[name][first + found.rows[iri]] = value
        first += len(found.matches)
    return columns


def _string_history(table: CandidateFeatures, number: int) -> Iterator[tuple[str, Label, float]]:
    group, stats = table.groups[number], table.context.stats
    links = stats.links(group.key)
    for iri, count in links.items():
        yield "linked_before", iri, log1p(count)
        yield "link_share", iri, count / (sum(links.values()) + 0.5)
        yield "linked_elsewhere", iri, 0
    short = stats.links(group.written_key) if group.abbreviated else {}
    for iri, count in short.items():
        yield "short_form_share", iri, count / (sum(short.values()) + 0.5)
    for iri, count in stats.rejections(group.written_key).items():
        yield "rejected", iri, log1p(count)
    for iri, (_, likeness, share) in table.neighbours[number].items():
        for name, column in _LEARNT.items():
            yield name, iri, likeness[column] * share


@features(
    entity_used=FOR,
    entity_uses=FOR,
    parent_used=FOR,
    type_used=FOR,
    in_similar_texts=FOR,
    parent_in_similar_texts=FOR,
    in_most_similar_text=FOR,
)
def entity_history_features(table: CandidateFeatures) -> Columns:
    """How the entity and its kin were linked before, at all and in the most similar passages."""
    history, votes = table.context.history, table.context.votes
    if not (known := history.entities):
        return {}
    uses, commonest, own, kin = history.stats.uses, history.commonest, votes.entities, votes.kin
    rows = [
        (
            uses(e.iri) if e.iri in known else 0,
            commonest(e.parents),
            commonest(e.types),
            own.get(e.iri, 0),
            sum([kin.get(iri, 0) for iri in e.parents]) if e.parents else 0,
            votes.nearest.get(e.iri, 0),
        )
        for e in table.entities
    ]
    used, parents, types, in_similar, parent_in_similar, in_nearest = columns_of(rows)
    return {
        "entity_used": used > 0,
        "entity_uses": np.log1p(used),
        "parent_used": np.log1p((parents - (used > 0)).clip(0)),
        "type_used": np.sqrt((types - (used > 0)).clip(0) / (len(known) + 5)),
        "in_similar_texts": 2 * np.sqrt(in_similar),
        "parent_in_similar_texts": 2 * np.sqrt(parent_in_similar),
        "in_most_similar_text": 5 * in_nearest,
    }


@features(
    type_fit=by_hand(1.0),
    correspondent=by_hand(1.0),
    later_than_text=by_hand(-1.0),
    long_gone=AGAINST,
)
def metadata_features(table: CandidateFeatures) -> Columns:
    """The span's type, and the document's date and correspondents."""
    document, history = table.context.passage.document, table.context.history
    year, types = table.context.passage.year, [group.span_type for group in table.groups]
    if year is None and not document.correspondents and not any(types):
        return {}
    rows = [
        (
            log(2 * history.type_share(types[group], e)) if types[group] else 0,
            e.iri in document.correspondents,
            0 if year is None or e.start_year is None else e.start_year - year - 1,
            0 if year is None or e.end_year is None else year - e.end_year,
        )
        for group, e in zip(table.group_of.tolist(), table.entities, strict=True)
    ]
    type_fit, correspondent, too_late, gone = columns_of(rows)
    return {
        "type_fit": type_fit,
        "correspondent": correspondent,
        "later_than_text": np.log1p(too_late.clip(0, 30)),
        "long_gone": np.log1p(gone.clip(0, 60)) / 3,
    }


@features(
    **{f"{name}_behind": FOR for name in _RELATIVE},
    synonym_behind=by_hand(4.0),
    upstaged=AGAINST,
    upstaged_part=by_hand(-1.2),
    upstaged_by_exact=AGAINST,
    other_case=by_hand(-3.0),
    other_accents=by_hand(-0.5),
    other_order=by_hand(-3.5),
)
def standing_features(table: CandidateFeatures) -> Columns:
    """How far each candidate trails the group's best. Trees cannot see this for themselves."""
    firsts = (table.counts.cumsum() - table.counts)[table.counts > 0]
    values = table.features[table.candidate_rows[:, None], [COLUMN[name] for name in _RELATIVE]]
    best = np.maximum.reduceat(values, firsts).repeat(table.counts[table.counts > 0], axis=0)
    behind = dict(zip(standing_features.bounds, (values - best).T, strict=False))
    short = np.array([len(group.key) <= _SYMBOL for group in table.groups])[table.group_of]
    common_noun = np.array([group.is_common_noun for group in table.groups])[table.group_of]
    # Another entity has the mention as its whole name.
    upstaged = table.best("whole_name")[table.group_of] * (table["whole_name"] == 0)
    return behind | {
        # Common nouns have synonyms; names seldom do.
        "synonym_behind": behind["embedding_cosine_behind"] * common_noun,
        "upstaged": upstaged,
        # Another entity's name is written just as the mention is.
        "other_case": short
        * (table.best("same_case")[table.group_of] - table["same_case"])
        * table["exact"],
        "other_accents": (table.best("same_letters")[table.group_of] - table["same_letters"])
        * (table["same_words"] > 0),
        "other_order": table.best("inverted")[table.group_of] * table["comma_skipped"],
        "upstaged_part": upstaged * (1 - table["person"]),
        "upstaged_by_exact": (table.best("whole_name")[table.group_of] == 1) * (1 - table["exact"]),
    }


@features(
    nil=EITHER,
    nil_before=by_hand(2.0),
    nil_embedded=EITHER,
    nil_candidates=EITHER,
    **{f"nil_{name}": EITHER for name in _BEST_FOR_NIL},
)
def nil_features(table: CandidateFeatures) -> Columns:
    stats, own = table.context.stats, table.context.own
    # A span that is waiting for its link here was not judged to have none.
    links = [
        {} if None in own.labels(group.written_key) else stats.links(group.written_key)
        for group in table.groups
    ]
    return {f"nil_{name}": table.best(name) for name in _BEST_FOR_NIL} | {
        "nil": 1,
        "nil_before": [some.get(None, 0) / (sum(some.values()) + 0.5) for some in links],
        "nil_embedded": table.best("embedding_cosine") > 0,
        "nil_candidates": np.log1p(table.counts) / 2,
    }


CANDIDATE_GROUPS = (
    mention_features,
    string_history_features,
    entity_history_features,
    metadata_features,
    standing_features,
)
"""Each sees the features of those before it. A new group goes here."""

LINK_FEATURES = FeatureSet(
    *STATIC_FEATURES.groups,
    *CANDIDATE_GROUPS,
    nil_features,
    coherence_features,
    description_features,
)


def rough_table(
    context: Context, groups: Sequence[MentionGroup], final: bool = False
) -> CandidateFeatures:
    """Cheap enough for spans that may be no mentions."""
    table = CandidateFeatures(context, groups, LINK_FEATURES, final)
    if groups:
        for group in CANDIDATE_GROUPS:
            table.add(group)
        table.add(nil_features, to_nil=True)
        table.add(coherence_features)
    return table


def final_table(context: Context, groups: Sequence[MentionGroup]) -> CandidateFeatures:
    table = rough_table(context, groups, final=True)
    if any(entity.parents for entity in table.entities):
        table.add(coherence_features)  # neighbours that have just been told apart say more
    table.add(description_features)
    return table
