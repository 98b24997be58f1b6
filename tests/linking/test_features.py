import re

import numpy as np
import pytest

from recommender.linking.detection.detector import SPAN_FEATURES
from recommender.linking.detection.text_features import TEXT_FEATURES
from recommender.linking.features import FOR, FeatureSet, features
from recommender.linking.priors import Prior, load_priors
from recommender.linking.ranking.features import LINK_FEATURES
from recommender.linking.scorer import Scorer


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


@pytest.mark.parametrize(("leaves", "least_rows"), [(2, 1), (12, 5), (31, 1), (31, 10_000)])
def test_trees_score_as_lightgbm_does_even_at_their_thresholds(leaves, least_rows):
    import lightgbm

    rng = np.random.default_rng(leaves)
    rows = (rng.normal(size=(2_000, 6)) * [1, 1, 1e-3, 1e3, 1, 0]).astype(np.float32)
    rows[:, 4] = rows[:, 4] > 0
    truth = rows[:, 0] * rows[:, 1] + np.sign(rows[:, 2]) + np.sin(rows[:, 3]) + rows[:, 4]
    settings = {"num_leaves": leaves, "min_data_in_leaf": least_rows, "verbosity": -1}
    booster = lightgbm.train(settings | {"num_threads": 1}, lightgbm.Dataset(rows, truth), 20)
    text = booster.model_to_string()
    edges = np.float32(" ".join(re.findall("^threshold=(.*)", text, re.M)).split())
    edges = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    asked = np.vstack([rows, edges[abs(edges) > 1e-30, None].repeat(6, axis=1)])
    scorer = Scorer([0.0] * 6, text)
    assert np.allclose(scorer(asked), booster.predict(asked, num_threads=1), atol=1e-9)
    assert scorer(asked[:0]).shape == (0,)
