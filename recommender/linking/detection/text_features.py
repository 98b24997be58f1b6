"""The evidence for a span that needs no search: its form, its hits and the tagger's view of it."""

import numpy as np

from kb.entity import Match, NameForm
from kb.names.forms import Category
from recommender.linking.annotation_stats import Label
from recommender.linking.arrays import ranges
from recommender.linking.candidates.candidate_sets import case_conflict
from recommender.linking.detection.lookups import FACTS, lower_case_share
from recommender.linking.detection.spans import Proposals
from recommender.linking.detection.tagger import BEGIN, END, INSIDE
from recommender.linking.features import (
    AGAINST,
    EITHER,
    FOR,
    Columns,
    FeatureSet,
    by_hand,
    features,
)
from recommender.linking.text.passages import CASELESS, LOWER, QUOTES, TITLE, UPPER

_SHORT_LINE = 8
_EDGE = 80
_COMMON = 0.7
_NO_HIT = (0,) * len(FACTS)


@features(
    bias=EITHER,
    length=FOR,
    several_words=EITHER,
    words=EITHER,
    digits=by_hand(-2.0),
    lower_case=AGAINST,
    lower_case_edge=AGAINST,
    caseless=EITHER,
    capitalised=FOR,
    capitals=EITHER,
    opens_sentence=EITHER,
    also_lower_case=AGAINST,
    also_capitalised=FOR,
    repeats=EITHER,
    frequency=AGAINST,
    edge_frequency=AGAINST,
    lower_case_frequency=AGAINST,
    rarest_in_names=EITHER,
    closes_names=FOR,
    lower_case_in_names=FOR,
    initial_before=by_hand(-1.5),
    punctuated=by_hand(-1.5),
    crosses_sentences=by_hand(-1.0),
    dotted=EITHER,
    takes_full_stop=by_hand(-1.5),
)
def form_features(spans: Proposals) -> Columns:
    passage, lookups, start, last = spans.passage, spans.lookups, spans.start, spans.stop - 1
    case, words, numbers = passage.case, spans.total(passage.is_word), lookups.word_numbers
    letters = spans.total(passage.ends - passage.begins)
    # A letter of an abjad or an ideograph says about as much as its bytes do.
    dense = np.minimum([len(key.encode()) for key in spans.keys] - (words - 1), 2.5 * letters)
    letters = np.where(case[start] == CASELESS, dense, letters)
    capital = (case >= TITLE) & ~passage.opens_sentence
    single, any_capital = words == 1, spans.total(case >= TITLE) > 0
    lower_edge = (case[start] == LOWER) | (case[last] == LOWER)
    held, _, closes, lower_in_names = np.log1p(lookups.word_counts.T)
    closing = spans.after(passage.sentence + 1) != passage.sentence[last] + 1
    frequency = spans.least(np.where(passage.is_word, passage.frequency, 2))
    return {
        "bias": 1,
        "length": np.log(letters.clip(1, 16) / 6),
        "several_words": ~single,
        "words": np.log(words.clip(1)),
        "digits": [key.replace(" ", "").isdigit() for key in spans.keys],
        "lower_case": lower_edge & ~any_capital,
        "lower_case_edge": lower_edge & any_capital,
        "caseless": (case[start] == CASELESS) & (case[last] == CASELESS),
        "capitalised": capital[start],
        "capitals": single & (case[start] == UPPER),
        "opens_sentence": passage.opens_sentence[start] & (case[start] >= TITLE),
        "also_lower_case": single
        & any_capital
        & (np.bincount(numbers, case == LOWER) > 0)[numbers[start]],
        "also_capitalised": ~capital[start] & (np.bincount(numbers, capital) > 0)[numbers[start]],
        "repeats": np.log(np.bincount(spans.twin))[spans.twin],
        "frequency": frequency,
        "edge_frequency": np.maximum(passage.frequency[start], passage.frequency[last]) * ~single,
        "lower_case_frequency": frequency * ~(spans.total(capital) > 0),
        "rarest_in_names": spans.least(np.where(passage.is_word, held, 9)).clip(0, 9) / 3,
        "lower_case_in_names": (case[last] == LOWER) * lower_in_names[last].clip(max=3) / 2,
        "initial_before": spans.before(passage.closes_initial),
        "closes_names": closes[last] / 3,
        "punctuated": spans.total(passage.has_form(',;:()[]!?"“”„»«')) > 0,
        "crosses_sentences": passage.sentence[start] != passage.sentence[last],
        "dotted": ~passage.is_word[last] & ~closing,
        "takes_full_stop": ~passage.is_word[last] & closing & (spans.total(~passage.is_word) == 1),
    }


@features(
    run_goes_left=AGAINST,
    run_goes_right=AGAINST,
    runs_go_left=AGAINST,
    runs_go_right=AGAINST,
    common_capital_before=FOR,
    hyphenated=EITHER,
    quoted=FOR,
    frequency_before=EITHER,
    frequency_after=EITHER,
    opens_line=EITHER,
    closes_line=EITHER,
    short_line=EITHER,
    near_edge=EITHER,
    twin_near_edge=EITHER,
    lower_case_like_names=FOR,
    listed_language=EITHER,
)
def surroundings_features(spans: Proposals) -> Columns:
    passage, start, last = spans.passage, spans.start, spans.stop - 1
    case, quotes, hyphens = passage.case, passage.has_form(QUOTES), passage.has_form("-‐")
    capital = (case >= TITLE) & ~passage.opens_sentence
    run_left = spans.before(capital) & (case[start] >= TITLE)
    run_right = spans.after(capital) & (case[last] >= TITLE)
    line = passage.line
    # Where letters have their dateline, greeting and signature.
    has_layout = line[-1] > 0
    from_edge = np.minimum(passage.begins[start], len(passage.text) - passage.ends[last])
    near_edge = (from_edge < _EDGE) & has_layout
    lower_case_names = lower_case_share(passage, spans.lookups.named)
    return {
        "run_goes_left": run_left,
        "run_goes_right": run_right,
        "runs_go_left": spans.twin_mean(run_left),
        "runs_go_right": spans.twin_mean(run_right),
        "common_capital_before": run_left * spans.before(passage.frequency),
        "hyphenated": spans.before(hyphens) | spans.after(hyphens),
        "quoted": spans.before(quotes) & spans.after(quotes),
        "frequency_before": spans.before(passage.frequency),
        "frequency_after": spans.after(passage.frequency),
        "opens_line": spans.before(line + 1) != line[start] + 1,
        "closes_line": np.append(line, [-1, -1])[spans.stop + 1] != line[last],
        "short_line": (np.bincount(line)[line[start]] <= _SHORT_LINE) & has_layout,
        "near_edge": near_edge,
        "twin_near_edge": spans.twin_mean(near_edge) > 0,
        "lower_case_like_names": lower_case_names * (case[last] == LOWER),
        "listed_language": bool(passage.language.zipf),
    }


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
    passage, lookups = spans.passage, spans.lookups
    hits = [lookups.hits.get(span) for span in spans.spans]
    rows = np.array([hit.facts if hit else _NO_HIT for hit in hits], np.float32)
    fact = dict(zip(FACTS, rows.T, strict=True))
    # An abbreviation means what the text says, whichever name it spells.
    hit = (fact["namesakes"] > 0) & [s not in passage.abbreviations for s in spans.surfaces]
    complete, form = hit & (fact["missing"] <= 0), fact["form"]
    usual = passage.language.endings.get
    endings = [
        (min(usual(one.endings[0], 0), usual(one.endings[1], 0)), not one.endings[1])
        if one and not one.facts[0]
        else (0, 0)
        for one in hits
    ]
    conflict = [
        one is not None and all(case_conflict(surface, match.name) for match in one.matches)
        if one and one.matches[0].name.isupper()
        else False
        for one, surface in zip(hits, spans.surfaces, strict=True)
    ]
    ending, added = np.array(endings, np.float32).T * complete
    lower = passage.case[spans.start] == LOWER
    longer = [s for s in (*lookups.named, *lookups.learnt) if s[1] - s[0] > 1]
    last_words = {passage.folded[stop - 1] for _, stop in longer if passage.case[stop - 1] == TITLE}
    # The knowledge base writes this name, or its last word, as a common noun.
    fact["lower_case"] = np.maximum(fact["lower_case"], lookups.word_counts[spans.stop - 1, 3] > 0)
    small = spans.context.finder.smallness
    # "bath" for Bath: a common word in lower case, where the list has a proper name.
    unlike = lower * (fact["lower_case"] == 0) * (spans.least(passage.frequency) > _COMMON)
    unlike *= spans.stop - spans.start == 1
    # How often this text's ordinary words look like proper names of the knowledge base.
    ordinary = (passage.case == LOWER) & ~passage.is_function_word & (passage.frequency > 0)
    alike = (
        ordinary[spans.start]
        & (spans.stop - spans.start == 1)
        & complete
        & (fact["lower_case"] == 0)
    )
    chance = np.sqrt((alike.sum() + 0.5) / (ordinary.sum() + 10)) * 2
    content_words = spans.total(passage.is_word & ~passage.is_function_word)
    lengths = np.fromiter(map(len, spans.keys), float)
    return {
        "hit": hit,
        "hit_exact": hit * fact["exact"],
        "hit_complete": complete,
        "hit_by_chance": chance * (spans.stop - spans.start == 1),
        "inexact_hit_by_chance": chance * (1 - fact["exact"]),
        "hit_in_small_kb": small * (complete | (hit & ~lower)) * ~unlike,
        "hit_common_word_in_small_kb": small * hit * unlike,
        "hit_named_in_small_kb": small * complete * (form <= NameForm.INVERTED) * ~unlike,
        "hit_named": complete & (form <= NameForm.INVERTED),
        "hit_named_words": complete
        * (form <= NameForm.INVERTED)
        * [" " in key for key in spans.keys],
        # Several content words spell a whole name only by intent, whatever their case.
        "hit_named_term": lower
        * fact["exact"]
        * (form <= NameForm.INVERTED)
        * (content_words > 1)
        * (fact["category"] == Category.OTHER),
        "hit_part_in_lower_case": hit
        * lower
        * (content_words == 1)
        * (~complete | (form > NameForm.INVERTED)),
        "hit_place_frequency": (fact["category"] == Category.PLACE)
        * ~lower
        * passage.frequency[spans.start],
        "hit_edits": complete * np.minimum(3 * fact["edits"] / lengths, 2),
        "hit_ending": ending,
        # Where names inflect, another ending is no reason for doubt.
        "hit_inflected": complete * (1 - fact["exact"]) * ~lower * passage.language.inflection,
        "hit_added_ending": added,
        "hit_missing_words": hit * np.log1p(fact["missing"].clip(0)),
        "hit_namesakes": np.log(fact["namesakes"].clip(1)),
        "hit_label": complete * fact["label"],
        "hit_loose": hit * fact["loose"],
        "hit_head": form == NameForm.HEAD,
        "hit_family_name": form == NameForm.FAMILY,
        "hit_given_name": form == NameForm.GIVEN,
        "hit_qualifier": form == NameForm.QUALIFIER,
        "hit_person": fact["category"] == Category.PERSON,
        "hit_place": fact["category"] == Category.PLACE,
        "hit_work": fact["category"] == Category.WORK,
        "hit_lower_case": complete * lower * fact["lower_case"],
        "hit_proper_name_in_lower_case": lower * (fact["category"] > 0) * (1 - fact["lower_case"]),
        "hit_case_conflict": conflict,
        "hit_size": complete * spans.context.finder.popular.relative_size(fact["size"]),
        "hit_references": complete * np.log1p(fact["references"]) / 3,
        "within_name": spans.within([s for s in lookups.named if s[1] - s[0] > 1]),
        "within_hit": spans.within([s for s, one in lookups.hits.items() if one.facts[2] <= 0]),
        "ends_longer_name": [key in last_words for key in spans.keys],
    }


@features(abbreviation=EITHER, long_form_named=by_hand(1.5), long_form_annotated=FOR, long_form=FOR)
def abbreviation_features(spans: Proposals) -> Columns:
    if not (known := spans.lookups.long_forms):
        return {}
    long_forms = list(map(spans.passage.abbreviations.get, spans.surfaces))
    flags = np.array([known[long] if long else 0 for long in long_forms])
    return {
        "abbreviation": [long is not None for long in long_forms],
        "long_form_named": flags & 1,
        "long_form_annotated": flags >> 1,
        "long_form": [surface in known for surface in spans.surfaces],
    }


def _rejections(counts: dict[Label, int], namesakes: list[Match]) -> int:
    """A rejected link says nothing against the span while another entity has that name."""
    if counts and any(match.entity.iri not in counts for match in namesakes):
        return counts.get(None, 0)
    return sum(counts.values())


@features(
    annotations=EITHER,
    annotated=FOR,
    annotated_often=FOR,
    annotated_variant=FOR,
    annotated_variant_edits=AGAINST,
    annotated_case=FOR,
    annotated_case_conflict=by_hand(-4.0),
    within_annotated=AGAINST,
    passed_over=AGAINST,
    passed_share=AGAINST,
    variant_passed_share=AGAINST,
    rejected=by_hand(-9.0),
)
def annotation_features(spans: Proposals) -> Columns:
    stats, lookups, sightings = spans.context.stats, spans.lookups, spans.sightings
    if not stats.keys and not stats.has_rejections:
        return {}
    rows = np.zeros((len(spans), 7))
    for row, span in enumerate(spans.spans):
        if found := lookups.learnt.get(span):
            known, surface = stats.surface(found.key), spans.surfaces[row]
            rows[row] = (
                1,
                sum(stats.links(found.key).values()),
                found.distance / len(found.key) if spans.keys[row] != found.key else 0,
                known[0].isupper() == surface[0].isupper(),
                len(known) <= 5 and case_conflict(surface, known),
                *sightings.string(found.key),
            )
    learnt, uses, edits, same_case, conflict, like_taken, like_passed = rows.T
    same = (learnt > 0) & (edits == 0)
    taken, passed = np.array(list(map(sightings.string, spans.keys))).T
    # In training, a passage may be learnt as if its subject had never been annotated.
    passed = passed * (same | (taken == 0))
    rejected = np.zeros(len(spans))
    for row, key in enumerate(spans.keys if stats.has_rejections else ()):
        rejected[row] = _rejections(stats.rejections(key), lookups.named.get(spans.spans[row], []))
    return {
        "annotations": stats.maturity,
        "annotated": same,
        "annotated_often": np.log1p(uses) * same,
        "annotated_variant": np.log1p(uses) * ~same,
        "annotated_variant_edits": 3 * edits,
        "annotated_case": same_case,
        "annotated_case_conflict": conflict,
        "within_annotated": spans.within([s for s, f in lookups.learnt.items() if not f.distance]),
        "passed_over": np.log1p(passed / (1 + taken)),
        "passed_share": passed / (passed + taken + 1),
        "variant_passed_share": ~same * like_passed / (like_passed + like_taken + 1),
        "rejected": np.log1p(rejected) * ~same,
    }


@features(
    tagged=EITHER,
    tag_begin=FOR,
    tag_end=FOR,
    tag_weakest=EITHER,
    tag_inside=EITHER,
    tag_broken=AGAINST,
    tag_before=AGAINST,
    tag_after=AGAINST,
    tag_joint=FOR,
    tag_twins=FOR,
    tag_best_twin=FOR,
    tag_behind=FOR,
    tag_long_form=FOR,
    tag_trusted=FOR,
)
def tagger_features(spans: Proposals) -> Columns:
    if spans.tags is None:
        return {}
    tags = spans.tags.clip(-9, 7) / 3
    begin, inside, end = tags[:, BEGIN], tags[:, INSIDE], tags[:, END]
    log_p = -np.logaddexp(0, -3 * tags) / 3
    first, last = log_p[spans.start, BEGIN], log_p[spans.stop - 1, END]
    broken = np.maximum(-spans.least(-begin, skip_first=1), -spans.least(-end, skip_last=1))
    joint = first + last - np.logaddexp(0, 3 * broken) / 3 + spans.least(log_p[:, INSIDE])
    best = np.full(spans.twin.max() + 1, -np.inf)
    np.maximum.at(best, spans.twin, joint)
    by_surface = dict(zip(spans.surfaces, best[spans.twin].tolist(), strict=True))
    long_forms = map(spans.passage.abbreviations.get, spans.surfaces)
    covering, sizes = np.full(len(tags), -2.0), spans.stop - spans.start
    np.maximum.at(covering, ranges(spans.start, sizes), joint.repeat(sizes))
    # A young tagger's doubts say little, and must not hide what the names show.
    trust = spans.context.stats.maturity
    return {
        "tagged": trust,
        "tag_begin": trust * begin[spans.start],
        "tag_end": trust * end[spans.stop - 1],
        "tag_weakest": trust * spans.least(inside),
        "tag_inside": trust * spans.total(inside) / sizes,
        "tag_broken": trust * broken.clip(-3),
        "tag_before": trust * spans.before(inside),
        "tag_after": trust * spans.after(inside),
        "tag_joint": trust * joint,
        "tag_twins": spans.twin_mean(np.exp(1.5 * joint)),
        "tag_best_twin": trust * best[spans.twin],
        "tag_behind": trust * (joint + spans.least(-covering)).clip(-3, 0),
        "tag_long_form": [
            np.exp(1.5 * by_surface.get(long, -9.0)) - 0.5 if long else 0 for long in long_forms
        ],
        "tag_trusted": trust * np.exp(joint),
    }


TEXT_FEATURES = FeatureSet(
    form_features,
    surroundings_features,
    hit_features,
    abbreviation_features,
    annotation_features,
    tagger_features,
)
