"""The evidence for a span that its candidates give, and its standing among the other spans."""

from functools import cached_property

import numpy as np

from recommender.linking.arrays import Floats
from recommender.linking.detection.spans import Proposals
from recommender.linking.features import (
    AGAINST,
    EITHER,
    FOR,
    Columns,
    FeatureSet,
    by_hand,
    features,
)
from recommender.linking.hyperparameters import ENCODE_PROBABILITY
from recommender.linking.ranking.features import LINK_FEATURES, rough_table
from recommender.linking.scorer import sigmoid
from recommender.linking.text.mention_groups import group_mentions

_FOR = """
    spelling nearly_equal both_covered mention_covered name_covered same_words last_word same_case
    whole_name exact_label shortens popular size names references entity_used entity_uses
    learnt_covered link_share named_elsewhere parent_named child_named sibling_named related_named
    parent_follows nearby_places in_similar_texts
"""
_AGAINST = "loose_synonym shortened_name later_than_text"
_EITHER = "person place work family_name given_name namesakes correspondent"
_OF_BEST_CANDIDATE = {
    name: bounds
    for names, bounds in ((_FOR, FOR), (_AGAINST, AGAINST), (_EITHER, EITHER))
    for name in names.split()
}
_COLUMNS = [LINK_FEATURES.index[name] for name in _OF_BEST_CANDIDATE]


class Shortlist:
    """The proposals that have passed the screen, with their candidates."""

    def __init__(self, proposals: Proposals, screen_scores: Floats) -> None:
        self.proposals, self.screen_scores = proposals, screen_scores
        groups = group_mentions(proposals.passage, proposals.spans)
        numbers = {span: number for number, group in enumerate(groups) for span in group.spans}
        self.group_of = np.array([numbers[span] for span in proposals.spans], np.intp)
        probabilities = np.zeros(len(groups))
        np.maximum.at(probabilities, self.group_of, sigmoid(screen_scores))
        for group, probability in zip(groups, probabilities.tolist(), strict=True):
            group.probability = probability
            if (near := proposals.lookups.learnt.get(group.spans[0])) and near.distance:
                group.resembles = near.key
        context = proposals.context
        context.finder.expect(
            group.key
            for group in groups
            if group.probability >= ENCODE_PROBABILITY
            and group.spans[0] not in proposals.lookups.named
            and not (group.resembles or context.history.has_linked(group.key))
        )
        self.table = table = rough_table(context, groups)
        self.rough = table.rough_probabilities()

    @cached_property
    def best_rows(self) -> np.ndarray:
        """For each group, the row of its likeliest candidate, or else its NIL row."""
        table, shares = self.table, self.rough.copy()
        shares[table.starts] = -1
        return table.order(shares)[table.starts]


@features(
    **{f"link_{name}": bounds for name, bounds in _OF_BEST_CANDIDATE.items()},
    link_probability=FOR,
    link_nil=AGAINST,
    link_none=EITHER,
)
def candidate_features(shortlist: Shortlist) -> Columns:
    table, rows = shortlist.table, shortlist.best_rows[shortlist.group_of]
    nil = table.starts[shortlist.group_of]
    best = table.features[rows[:, None], _COLUMNS].T
    return dict(zip(candidate_features.bounds, best, strict=False)) | {
        "link_probability": shortlist.rough[rows] * (rows != nil),
        "link_nil": shortlist.rough[nil],
        "link_none": rows == nil,
    }


@features(branch_passed_over=by_hand(0.5), branch_taken=FOR)
def branch_features(shortlist: Shortlist) -> Columns:
    """Whether annotators take or leave the names of the best candidate's types and ancestors."""
    table, sightings = shortlist.table, shortlist.proposals.sightings
    if not sightings:
        return {}
    rows = []
    for matches, place in zip(
        table.matches, (shortlist.best_rows - table.starts).tolist(), strict=True
    ):
        branches = table.context.finder.branches(matches[place - 1].entity) if place else ()
        odds = [0.0, *map(sightings.branch_odds, branches)]
        rows.append((min(odds), max(odds)))
    lowest, highest = np.array(rows)[shortlist.group_of].T
    return {"branch_passed_over": lowest, "branch_taken": highest}


@features(
    screen_behind=FOR,
    screen_twins=FOR,
    screen_long_form=FOR,
    covers_better=AGAINST,
    likely_nearby=FOR,
)
def rival_span_features(shortlist: Shortlist) -> Columns:
    spans, table = shortlist.proposals, shortlist.table
    scores = shortlist.screen_scores.clip(-5, 5)
    p = sigmoid(scores)
    linked = p * (1 - shortlist.rough[table.starts][shortlist.group_of])
    best, best_linked = spans.highest(scores, -5.0), spans.highest(linked, 0.0)
    of_text = np.empty(len(spans.texts))
    of_text[spans.twin] = p
    padded = np.concatenate([[0, 0], sigmoid(best), [0, 0]])
    return {
        "screen_behind": (scores + spans.least(-best)) / 2,
        "screen_twins": spans.twin_mean(p) - p,
        "screen_long_form": spans.of_long_form(of_text - 0.3, -0.3),
        "covers_better": -spans.least(-best_linked) - linked,
        # Names come in lists.
        "likely_nearby": np.maximum(padded[spans.start], padded[spans.stop + 3]),
    }


SHORTLIST_FEATURES = FeatureSet(candidate_features, branch_features, rival_span_features)
