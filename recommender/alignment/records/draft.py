"""A first matching, by names and the fields that these show to correspond."""

import numpy as np

from recommender.alignment.labels import Labels
from recommender.alignment.matching import Correspondence, Matching
from recommender.alignment.propagation.scorer import Scorer
from recommender.alignment.records.candidates import Candidates
from recommender.alignment.records.competition import Competition, Overlap
from recommender.alignment.records.evidence import Levels, rivalry
from recommender.alignment.records.fields import find_comparisons

# Set by hand. Fields overlap in what they say, so each counts a little less than it would alone.
FIELD_WEIGHT = 0.8
# A pair is dropped below these log odds, unless it is among a node's best few.
HOPELESS, _KEPT_PER_NODE = -8.0, 4


class Draft:
    def __init__(self, candidates: Candidates, prior: Scorer, labels: Labels) -> None:
        self.candidates, self.prior, self.labels = candidates, prior, labels
        pairs = candidates.pairs.nodes
        competition = Competition(pairs, candidates.sizes, labels)
        features = candidates.names.features(candidates.pairs, competition.confirmed)
        evidence = names = np.concatenate([prior.log_odds(part) for part in features])
        beliefs, self.overlap = competition.run(names, Overlap())

        likeness = Matching(pairs, (beliefs + candidates.record_cosines) / 2, calibrated=False)
        anchors = np.concatenate([likeness.inferred(0.25).pairs, labels.matches])
        comparisons = find_comparisons(candidates.texts, anchors)
        levels = [Levels.compare(each, pairs, candidates.sizes) for each in comparisons]
        weights = []
        for _ in range(3 if levels else 0):
            rivals = rivalry(names, beliefs)
            weights = [each.weights(beliefs, rivals) for each in levels]
            fields = sum(own[each.of_pairs] for each, own in zip(levels, weights, strict=True))
            evidence = names + FIELD_WEIGHT * fields
            beliefs, self.overlap = competition.run(evidence, self.overlap)
        self.fields: tuple[Correspondence, ...] = tuple(
            each.describe(own) for each, own in zip(comparisons, weights, strict=True)
        )

        kept = (evidence > HOPELESS) | competition.confirmed
        ranked = Matching(np.column_stack([pairs, np.arange(len(pairs))]), np.exp(evidence / 4))
        for side in (0, 1):
            kept[ranked.best(side, _KEPT_PER_NODE).pairs[:, 2]] = True
        self.named = candidates.pairs.where(kept)
        self.pairs, self.evidence, self.beliefs = self.named.nodes, evidence[kept], beliefs[kept]
        self.levels = [each._replace(of_pairs=each.of_pairs[kept]) for each in levels]
