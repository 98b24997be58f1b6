"""Lays out every group's candidates and evidence as one table, and scores it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kb.entity import Entity, Match
from recommender.linking.arrays import Floats, Ints
from recommender.linking.candidates import history as experience
from recommender.linking.candidates.candidate_sets import COLUMNS
from recommender.linking.candidates.finder import CandidateFinder
from recommender.linking.candidates.generators import Depth, gather
from recommender.linking.candidates.history import History, Neighbours
from recommender.linking.ranking import coherence, context
from recommender.linking.ranking import similar_passages as precedents
from recommender.linking.ranking.similar_passages import Votes
from recommender.linking.scorer import Scorer, softmax_within, stack
from recommender.linking.text.mention_groups import MentionGroup
from recommender.linking.text.passages import UPPER, Passage, case_of
from recommender.linking.weights import LINK_WEIGHTS

FIXED = Scorer(list(LINK_WEIGHTS.values()))
INDEX = {name: index for index, name in enumerate(LINK_WEIGHTS)}

_COHERENCE = np.array([INDEX[name] for name in coherence.COLUMNS])
_CONTEXT = np.array([INDEX[name] for name in context.COLUMNS])
_RIVALS = 6
_RELATIVE = ("spelling", "both_covered", "meaning", "size", "names")
_COHERENCE_ROUNDS = 2


@dataclass(frozen=True)
class CandidateFeatures:
    """Each group has a row for "none of these", then one for each of its candidates."""

    groups: Sequence[MentionGroup]
    matches: list[list[Match]]
    neighbours: list[Neighbours]
    features: Floats
    starts: Ints

    def probabilities(self, scorer: Scorer) -> Floats:
        return softmax_within(scorer(self.features), self.starts)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.features))

    @cached_property
    def is_candidate(self) -> NDArray[np.bool_]:
        mask = np.ones(len(self.features), bool)
        mask[self.starts] = False
        return mask

    def per_group(self, values: Floats) -> list[Floats]:
        """The candidates' values, without "none of these"."""
        bounds = [*self.starts.tolist(), len(values)]
        return [values[first + 1 : last] for first, last in pairwise(bounds)]


def tabulate(
    passage: Passage,
    groups: Sequence[MentionGroup],
    depths: Sequence[Depth],
    finder: CandidateFinder,
    learnt: History,
    votes: Votes,
    deadline: float | None = None,
    certainty: Sequence[float] | None = None,
) -> CandidateFeatures:
    """`certainty` is how likely each group is to be a mention, while that is still open."""
    pools, neighbours = gather(groups, depths, finder, learnt, deadline)
    matches = [pool.matches for pool in pools]
    entities = [[match.entity for match in some] for some in matches]
    sizes = np.array([len(some) + 1 for some in matches], np.intp)
    features = np.zeros((sizes.sum(), len(INDEX)), np.float32)
    table = CandidateFeatures(groups, matches, neighbours, features, sizes.cumsum() - sizes)
    if not groups:
        return table

    spelt = np.concatenate([pool.features for pool in pools])
    remembered = learnt.describe(groups, pools, neighbours)
    columns = dict(zip(COLUMNS, spelt.T, strict=True))
    columns |= dict(zip(experience.COLUMNS, remembered.T, strict=True))
    pairs = [(q, match) for q, some in zip(groups, matches, strict=True) for match in some]
    voted = votes.describe([match.entity for _, match in pairs])
    columns |= dict(zip(precedents.COLUMNS, voted.T, strict=True))
    columns["all_words"] = columns["mention_covered"] > 0.999
    columns["same_case"] = np.array([q.text == match.name for q, match in pairs], bool)
    columns["capitals_agree"] = np.array([q.text.isupper() & m.name.isupper() for q, m in pairs])
    short = np.array([q.text.isupper() or "." in q.text for q in groups]).repeat(sizes - 1)
    columns["shortens"] = columns["shortens"] * short
    columns["landmark"] = columns["landmark"] * (1 - finder.profile.terms)
    columns["landmark_inexact"] = columns["landmark"] * (columns["meaning"] > 0)
    features[table.is_candidate] = stack(columns, LINK_WEIGHTS, len(pairs))
    _add_standing(table)
    _add_none_of_these(table, learnt, finder.profile.crowding)
    _add_coherence(table, passage, entities, finder, certainty)
    if certainty is None:
        _add_context(table, passage, entities, finder)
    return table


def _add_context(
    table: CandidateFeatures,
    passage: Passage,
    entities: list[list[Entity]],
    finder: CandidateFinder,
) -> None:
    """Only where everything else leaves rivals."""
    around = context.Context(passage, finder.encoder)
    for number, probabilities in enumerate(table.per_group(table.probabilities(FIXED))):
        if len(probabilities) < 2 or not any(entity.description for entity in entities[number]):
            continue
        rows = np.argsort(-probabilities)[:_RIVALS]
        rows = rows[probabilities[rows] > 0.05 * probabilities.max(initial=0)]
        rivals = [table.matches[number][row] for row in rows]
        if len({rival.entity.description for rival in rivals}) > 1:
            found = around.compare(table.groups[number], rivals)
            table.features[(table.starts[number] + 1 + rows)[:, None], _CONTEXT] = found


def _add_standing(table: CandidateFeatures) -> None:
    """How far each candidate trails the group's best. Trees cannot see this for themselves."""
    values = table.features[:, [INDEX[name] for name in _RELATIVE]]
    values[table.starts] = -100
    behind = values - np.maximum.reduceat(values, table.starts).repeat(table.sizes, axis=0)
    table.features[:, [INDEX[f"{name}_behind"] for name in _RELATIVE]] = behind


def _add_none_of_these(table: CandidateFeatures, learnt: History, crowding: float) -> None:
    best = dict(zip(INDEX, np.maximum.reduceat(table.features, table.starts).T, strict=True))
    links = [learnt.stats.links(group.written_key) for group in table.groups]
    columns = {
        "none": 1,
        "none_in_small_kb": max(-crowding, 0) * best["mention_covered"] ** 2,
        "none_exact": best["exact"],
        "none_spelling": best["spelling"],
        "none_covered": best["both_covered"],
        "none_embedded": best["meaning"] > 0,
        "none_meaning": best["meaning"],
        "none_before": [some.get(None, 0) / (sum(some.values()) + 0.5) for some in links],
        "none_words": np.log1p([group.key.count(" ") for group in table.groups]),
        "none_capitals": [case_of(group.text) == UPPER for group in table.groups],
    }
    table.features[table.starts] = stack(columns, LINK_WEIGHTS, len(links))


def _add_coherence(
    table: CandidateFeatures,
    passage: Passage,
    entities: list[list[Entity]],
    finder: CandidateFinder,
    certainty: Sequence[float] | None,
) -> None:
    """Judged by the fixed weights, so that the features do not shift as the model learns."""
    parents = {iri for some in entities for entity in some for iri in entity.parents}
    ancestry = finder.kb.entities(list(parents))
    named = table.features[table.starts, INDEX["none_exact"]].repeat(table.sizes)
    upstaged = (named * (1 - table.features[:, INDEX["all_words"]]))[table.is_candidate]
    before = passage.words_before
    starting = {before[start]: n for n, q in enumerate(table.groups) for start, _ in q.spans}
    following = [
        next((starting[before[stop]] for _, stop in q.spans if before[stop] in starting), None)
        for q in table.groups
    ]
    for _ in range(_COHERENCE_ROUNDS if parents and certainty is None else 1):
        probabilities = table.per_group(table.probabilities(FIXED))
        if certainty is not None:
            probabilities = [
                probability * sure
                for probability, sure in zip(probabilities, certainty, strict=True)
            ]
        fit = coherence.coherence(
            entities, probabilities, following, ancestry, finder.kb.key_count()
        )
        # A disease's siblings in an ontology say less about it than a town's neighbours do.
        fit[:, 1:] *= 1 - 0.6 * finder.profile.terms
        # A mention that is one entity's name is seldom a variant of another's.
        fit[:, 0] *= 1 - 0.7 * upstaged
        table.features[np.flatnonzero(table.is_candidate)[:, None], _COHERENCE] = fit
