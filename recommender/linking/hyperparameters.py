"""The thresholds that decide what the linker looks at, learns and shows. All are set by hand."""


def at_maturity(bounds: tuple[float, float], maturity: float) -> float:
    """A pair of thresholds runs from no annotations to thousands."""
    return bounds[0] + maturity * (bounds[1] - bounds[0])


# Finding mentions

SCREEN_PROBABILITY = 0.035
"""A proposal below this is not searched for. That drops most of the work and few mentions."""
CORRECTED_SCREEN = (0.08, 0.2)
"""The same once the project has corrected the screen: for a whole name, and for anything else."""
SEARCH_PROBABILITY = 0.12
"""Below this, a proposal gets no fuzzy search and no coherence features, which cost the most."""
ENCODE_PROBABILITY = 0.3
"""From here, an unknown name is encoded while the rest is worked out. It changes no result."""
TAGGED_LOG_ODDS = -4.0
"""A mature tagger rules out a word that it scores below this, before any feature is computed."""
UNSEARCHED_LOG_ODDS = -7.0
"""No name is looked for at a word that it scores below this without knowing of any."""
REPEAT_PROBABILITY = 0.75
"""For a string that was just annotated: shown at once, but not sure enough for bulk prediction."""
TRUST_BY_MATURITY = ((0.05, 1.0), (0.2, 0.45), (0.4, 0.45), (0.8, 1.0))
"""Scales a span's log odds above 1. A project's first documents are seldom like the rest, so what
it learns from about 60 to 200 annotations is right less often than it seems."""
FUNCTION_WORD_ZIPF = 5.6
"""Words more frequent than this, about one in 2,500, are no names and no part that tells one."""

# What is shown

LINK_PROBABILITY = (0.27, 0.42)
"""For span and link together, from no annotations to thousands. F1 peaks where the threshold is
half of it, and it grows from about 0.55 to 0.8."""
NAMESAKES_PROBABILITY = (0.45, 0.6)
"""For the span and all entities of that name together: they split the score, yet one is meant."""
NESTED_PROBABILITY = 0.6
"""Parts of a name look like mentions, so one inside another must be surer."""
RIVAL_PROBABILITY = 0.02
"""The editor stacks every candidate of a found span over the text, so hopeless ones are noise.
Entities that share the name are shown all the same."""
BARE_SPAN_PROBABILITY = 0.5
"""A mention with no likely entity is shown if it is more likely right than wrong."""
UNKNOWN_ID_PROBABILITY = 0.6
"""The most for an id that the knowledge base lacks. It may be new there, but may also be dead."""
SAME_SENSE_PROBABILITY = 0.85
"""That a string means what it was linked to elsewhere in the same document."""

# Candidates

NAMESAKES = 40
"""For a found span. More cost time on every common name, and are seldom told apart."""
DRAWN_NAMESAKES = 160
"""For a drawn span, whose candidates the annotator is waiting to see."""

MATURITY_TO_SKIP_SEARCH = 0.8
"""About 1,300 annotations. From then on, spans are judged before any fuzzy search for them."""
SMALL_KB, LARGE_KB = 500, 2_000
"""Names. A short list seldom matches a word by chance, so its matches count for more. The bonus
fades between these sizes; elsewhere the number of unrelated entities changes nothing."""

# Learning

MENTIONS_FOR_TAGGER = 20
"""With fewer, its folds hold too few mentions to say how far it can be trusted."""
MENTIONS_FOR_TREES = 300
"""With fewer, trees learn the examples by heart, and only the weights are corrected."""
MATURITY_TO_CORRECT_SCREEN = 0.5
"""About 350 annotations. Earlier, a project has not shown enough to rule proposals out by."""
MENTIONS_TO_TRUST = 60
"""Until about this many, a likely name without an annotation has more probably been overlooked."""
L2_TO_PRIOR = 25.0
"""Keeps a few annotations from moving the weights far from the priors."""
DETECTOR_TREES, RANKER_TREES = 120, 50
"""More gain nothing on the development splits, and slow every prediction."""
TRAINING_WORDS = 300_000
"""Past this much text the models gain little, so a refit takes an even sample of it."""
NEW_SUBJECT_EVERY = 3
"""Such a passage is learnt as if its subject had never been linked. Projects dwell on their
subjects, so the models would otherwise trust the history so far that they fail on the next one."""
