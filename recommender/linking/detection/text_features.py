"""The evidence for a span that needs no search: its form, its hits and the tagger's view of it."""

import numpy as np

from kb.entity import Match
from recommender.linking.annotation_stats import AnnotationStats, Label
from recommender.linking.arrays import columns_of, numbered
from recommender.linking.candidates.candidate_sets import case_conflict
from recommender.linking.detection.hit_features import hit_features
from recommender.linking.detection.name_hits import lower_case_share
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
from recommender.linking.text.passages import QUOTES
from recommender.linking.text.vocabulary import CASELESS, LOWER, TITLE, UPPER

_EDGE = 80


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
    passage, start, last, words = spans.passage, spans.start, spans.stop - 1, spans.words
    case, vocabulary = passage.case, passage.vocabulary
    letters = spans.total(passage.ends - passage.begins)
    # A letter of an abjad or an ideograph says about as much as its bytes do.
    sizes = vocabulary.by_word(map(len, map(str.encode, vocabulary.words)), float)
    letters = np.where(
        case[start] == CASELESS, np.minimum(spans.total(sizes), 2.5 * letters), letters
    )
    capital = passage.capitalised
    single, any_capital = words == 1, spans.total(case >= TITLE) > 0
    lower_edge = (case[start] == LOWER) | (case[last] == LOWER)
    held, _, closes, lower_in_names = np.log1p(spans.lookups.word_counts)
    closing = spans.after(passage.sentence + 1) != passage.sentence[last] + 1
    frequency = spans.least(np.where(passage.is_word, passage.frequency, 2))
    return {
        "bias": 1,
        "length": np.log(letters.clip(1, 16) / 6),
        "several_words": ~single,
        "words": np.log(words),
        "digits": spans.total(vocabulary.by_word(map(str.isdigit, vocabulary.words), bool))
        == words,
        "lower_case": lower_edge & ~any_capital,
        "lower_case_edge": lower_edge & any_capital,
        "caseless": (case[start] == CASELESS) & (case[last] == CASELESS),
        "capitalised": capital[start],
        "capitals": single & (case[start] == UPPER),
        "opens_sentence": passage.opens_sentence[start] & (case[start] >= TITLE),
        "also_lower_case": single & any_capital & passage.somewhere_lower_case[start],
        "also_capitalised": ~capital[start] & passage.somewhere_capitalised[start],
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
        "takes_full_stop": ~passage.is_word[last] & closing & (spans.stop - start - words == 1),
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
    capital = passage.capitalised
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
        "closes_line": np.concatenate([line, [-1, -1]])[spans.stop + 1] != line[last],
        "short_line": passage.in_short_line[start] & has_layout,
        "near_edge": near_edge,
        "twin_near_edge": spans.twin_mean(near_edge) > 0,
        "lower_case_like_names": lower_case_names * (case[last] == LOWER),
        "listed_language": bool(passage.language.zipf),
    }


@features(abbreviation=EITHER, long_form_named=by_hand(1.5), long_form_annotated=FOR, long_form=FOR)
def abbreviation_features(spans: Proposals) -> Columns:
    if not (known := spans.lookups.long_forms):
        return {}
    flags = spans.by_text(
        {short: known[long] for short, long in spans.passage.abbreviations.items()}
    )
    return {
        "abbreviation": spans.is_abbreviation,
        "long_form_named": flags % 2,
        "long_form_annotated": flags // 2,
        "long_form": spans.by_text(dict.fromkeys(known, 1)),
    }


def _rejections(counts: dict[Label, int], namesakes: list[Match]) -> int:
    """A rejected link says nothing against the span while another entity has that name."""
    if any(match.entity.iri not in counts for match in namesakes):
        return counts.get(None, 0)
    return sum(counts.values())


def _against(
    text: str, key: str, known: str, edits: int, stats: AnnotationStats
) -> tuple[float, ...]:
    """An annotated string's uses, its share of edits, and whether its case agrees or conflicts."""
    surface = stats.surface(known)
    return (
        sum(stats.links(known).values()),
        edits / len(known) if key != known else 0,
        surface[0].isupper() == text[0].isupper(),
        len(surface) <= 5 and case_conflict(text, surface),
    )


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
    keys, finds, places = (
        spans.keys,
        list(lookups.learnt.values()),
        spans.rows_in(lookups.learnt_bounds),
    )
    learnt = np.flatnonzero(places >= 0)
    pairs, pair_of = numbered(
        [
            (text, *finds[n][2:])
            for text, n in zip(spans.twin[learnt].tolist(), places[learnt].tolist(), strict=True)
        ]
    )
    columns = np.zeros((6, len(spans)))
    if pairs:
        rows = [
            _against(spans.texts[text], keys[text], key, edits, stats) for text, key, edits in pairs
        ]
        like = sightings.strings([key for _, key, _ in pairs])
        columns[:, learnt] = np.concatenate([columns_of(rows), like])[:, pair_of]
    uses, edits, same_case, conflict, like_taken, like_passed = columns
    same = (places >= 0) & (edits == 0)
    taken, passed = sightings.strings(keys)[:, spans.twin]
    # In training, a passage may be learnt as if its subject had never been annotated.
    passed = passed * (same | (taken == 0))
    rejected = np.zeros(len(spans))
    for row, text in enumerate(spans.twin.tolist() if stats.has_rejections else ()):
        if counts := stats.rejections(keys[text]):
            rejected[row] = _rejections(counts, lookups.named.get(spans.span(row), []))
    return {
        "annotations": stats.maturity,
        "annotated": same,
        "annotated_often": np.log1p(uses) * same,
        "annotated_variant": np.log1p(uses) * ~same,
        "annotated_variant_edits": 3 * edits,
        "annotated_case": same_case,
        "annotated_case_conflict": conflict,
        "within_annotated": spans.within(lookups.learnt_bounds[lookups.learnt_edits == 0]),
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
    best = np.full(len(spans.texts), -np.inf)
    np.maximum.at(best, spans.twin, joint)
    covering, sizes = spans.highest(joint, -2.0), spans.stop - spans.start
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
        "tag_long_form": spans.of_long_form(np.exp(1.5 * best) - 0.5, -0.5),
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
