"""The evidence for a span that the knowledge base's nearest name gives."""

from math import sqrt

import numpy as np

from kb.entity import NameForm
from kb.names.forms import Category
from recommender.linking.arrays import Ints
from recommender.linking.candidates.candidate_sets import case_conflict
from recommender.linking.detection.spans import Proposals
from recommender.linking.features import AGAINST, EITHER, FOR, Columns, by_hand, features
from recommender.linking.text.vocabulary import LOWER, TITLE

_COMMON = 0.7


@features(
    hit=EITHER,
    hit_exact=FOR,
    hit_complete=FOR,
    hit_named=FOR,
    hit_by_chance=AGAINST,
    inexact_hit_by_chance=AGAINST,
    hit_in_small_kb=FOR,
    hit_common_word_in_small_kb=by_hand(-1.0),
    hit_named_in_small_kb=by_hand(2.5),
    hit_named_words=FOR,
    hit_named_term=by_hand(1.2),
    hit_part_in_lower_case=by_hand(-1.2),
    hit_place_frequency=EITHER,
    hit_edits=AGAINST,
    hit_ending=FOR,
    hit_inflected=by_hand(1.0),
    hit_added_ending=FOR,
    hit_missing_words=AGAINST,
    hit_namesakes=EITHER,
    hit_label=FOR,
    hit_loose=by_hand(-1.0),
    hit_head=EITHER,
    hit_family_name=EITHER,
    hit_given_name=EITHER,
    hit_qualifier=EITHER,
    hit_person=EITHER,
    hit_place=EITHER,
    hit_work=EITHER,
    hit_lower_case=FOR,
    hit_proper_name_in_lower_case=AGAINST,
    hit_case_conflict=by_hand(-4.0),
    hit_size=FOR,
    hit_references=FOR,
    within_name=by_hand(-2.0),
    within_hit=AGAINST,
    ends_longer_name=FOR,
)
def hit_features(spans: Proposals) -> Columns:
    passage, lookups, hits = spans.passage, spans.lookups, spans.lookups.hits
    fact = hits.facts_at(spans.rows_in(hits.bounds))
    # An abbreviation means what the text says, whichever name it spells.
    hit = (fact["namesakes"] > 0) & ~spans.is_abbreviation
    complete, form = hit & (fact["missing"] <= 0), fact["form"]
    unshortened, inexact = form <= NameForm.INVERTED.value, 1 - fact["exact"]
    category, named = fact["category"], complete & unshortened
    conflict = np.zeros(len(spans), bool)
    for row in np.flatnonzero(fact["acronym"]).tolist():
        text, names = spans.texts[spans.twin[row]], hits.by_span[spans.span(row)].matches
        conflict[row] = all(case_conflict(text, match.name) for match in names)
    lower, one_form = passage.case[spans.start] == LOWER, spans.stop - spans.start == 1
    long_names = _several(hits.bounds[hits.whole])
    lasts = np.concatenate([long_names, _several(lookups.learnt_bounds)])[:, 1] - 1
    word_at, ends_name = passage.vocabulary.word_at, np.zeros(len(passage), bool)
    ends_name[word_at[lasts[passage.case[lasts] == TITLE]]] = True
    # The knowledge base writes this name, or its last word, as a common noun.
    common_noun = (fact["lower_case"] > 0) | (lookups.word_counts[3, spans.stop - 1] > 0)
    small = spans.context.finder.smallness
    # "bath" for Bath: a common word in lower case, where the list has a proper name.
    unlike = lower & one_form & ~common_noun & (passage.frequency[spans.start] > _COMMON)
    # How often this text's ordinary words look like proper names of the knowledge base.
    ordinary = (passage.case == LOWER) & ~passage.is_function_word & (passage.frequency > 0)
    alike = ordinary[spans.start] & one_form & complete & ~common_noun
    chance = 2 * sqrt((np.count_nonzero(alike) + 0.5) / (np.count_nonzero(ordinary) + 10))
    words, content_words = spans.words, spans.total(passage.is_word & ~passage.is_function_word)
    lengths = spans.total(passage.vocabulary.by_word(map(len, passage.vocabulary.words), float))
    place = category == Category.PLACE.value
    return {
        "hit": hit,
        "hit_exact": hit * fact["exact"],
        "hit_complete": complete,
        "hit_by_chance": chance * one_form,
        "inexact_hit_by_chance": chance * inexact,
        "hit_in_small_kb": small and small * ((complete | (hit & ~lower)) & ~unlike),
        "hit_common_word_in_small_kb": small and small * (hit & unlike),
        "hit_named_in_small_kb": small and small * (named & ~unlike),
        "hit_named": named,
        "hit_named_words": named & (words > 1),
        # Several content words spell a whole name only by intent, whatever their case.
        "hit_named_term": fact["exact"]
        * (lower & unshortened & (content_words > 1) & (category == Category.OTHER.value)),
        "hit_part_in_lower_case": hit & lower & (content_words == 1) & ~named,
        "hit_place_frequency": (place & ~lower) * passage.frequency[spans.start],
        "hit_edits": complete * np.minimum(3 * fact["edits"] / (lengths + words - 1), 2),
        "hit_ending": complete * fact["ending"],
        # Where names inflect, another ending is no reason for doubt.
        "hit_inflected": (complete & ~lower) * inexact * passage.language.inflection,
        "hit_added_ending": complete * fact["added_ending"],
        "hit_missing_words": hit * np.log1p(np.maximum(fact["missing"], 0)),
        "hit_namesakes": np.log(np.maximum(fact["namesakes"], 1)),
        "hit_label": complete * fact["label"],
        "hit_loose": hit * fact["loose"],
        "hit_head": form == NameForm.HEAD.value,
        "hit_family_name": form == NameForm.FAMILY.value,
        "hit_given_name": form == NameForm.GIVEN.value,
        "hit_qualifier": form == NameForm.QUALIFIER.value,
        "hit_person": category == Category.PERSON.value,
        "hit_place": place,
        "hit_work": category == Category.WORK.value,
        "hit_lower_case": complete & lower & common_noun,
        "hit_proper_name_in_lower_case": lower & (category > 0) & ~common_noun,
        "hit_case_conflict": conflict,
        "hit_size": complete * spans.context.finder.popular.relative_size(fact["size"]),
        "hit_references": complete * np.log1p(fact["references"]) / 3,
        "within_name": spans.within(long_names),
        "within_hit": spans.within(hits.bounds[hits.fact["missing"] <= 0]),
        "ends_longer_name": (words == 1) & (spans.total(ends_name[word_at] & passage.is_word) > 0),
    }


def _several(bounds: Ints) -> Ints:
    """Those of more than one word."""
    return bounds[bounds[:, 1] - bounds[:, 0] > 1]
