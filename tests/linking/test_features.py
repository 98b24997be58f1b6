import numpy as np
import pytest

from recommender.linking.detection.detector import SPAN_FEATURES
from recommender.linking.detection.text_features import TEXT_FEATURES
from recommender.linking.features import FOR, FeatureSet, features
from recommender.linking.priors import Prior, load_priors
from recommender.linking.ranking.features import LINK_FEATURES


@features(first=FOR, second=FOR)
def pair(columns):
    return columns


def test_a_misspelt_feature_is_an_error():
    with pytest.raises(KeyError, match=r"secnod.*second"):
        pair({"first": 1, "secnod": 2}, 3)
    with pytest.raises(KeyError, match="third"):
        Prior({"third": 1.0})(np.ones((1, 2)), FeatureSet(pair))


def test_a_feature_that_is_newer_than_the_priors_counts_for_nothing():
    assert Prior({"second": 3.0})(pair({"first": 5, "second": 2}, 1), FeatureSet(pair)) == [6]


def test_the_priors_were_fitted_on_todays_features():
    priors = load_priors()
    fitted = [list(prior.weights) for prior in (priors.screen, priors.span, priors.link)]
    assert fitted == [TEXT_FEATURES.names, SPAN_FEATURES.names, LINK_FEATURES.names]
