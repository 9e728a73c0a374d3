"""`score-test`, and the rows that a detector without a reference is given."""

import numpy as np
import pytest

from helpers import all_terms, brief, numbers, planted_pair, strengths_of, uniform
from sian_plug import Detector, Evidence, SIANRegressor
from sian_plug.contract.families import Poisson, SquaredError
from sian_plug_builtin import ScoreTest


def strengths(X, y, K=2, objective=None, **more):
    rng, features = np.random.default_rng(0), numbers(X.shape[1])
    evidence = Evidence(
        X, y, np.ones(len(y)), features, objective or SquaredError(), None, rng, **more
    )
    return strengths_of(ScoreTest(), evidence, all_terms(X.shape[1], K))


def ranked(scores, order):
    return sorted((term for term in scores if len(term) == order), key=lambda term: -scores[term])


def test_true_terms_outrank_their_correlated_stand_ins():
    rng = np.random.default_rng(1)
    X = uniform(3000, 7)
    X[:, 6] = X[:, 1] + 0.3 * rng.normal(size=3000)
    y = X[:, 5] + 2 * X[:, 0] * X[:, 1] + 0.4 * X[:, 2] * X[:, 5] + X[:, 2:5].prod(axis=1)
    scores = strengths(X, y + rng.normal(0, 0.4, 3000), K=3)
    assert ranked(scores, 1)[0] == (5,)
    assert ranked(scores, 2)[:2] == [(0, 1), (2, 5)]
    assert ranked(scores, 3)[0] == (2, 3, 4)


def test_an_exposure_is_not_taken_for_an_interaction():
    X = uniform(3000, 4)
    offset = 1.5 * X[:, :1] * X[:, 1:2]
    y = np.random.default_rng(1).poisson(np.exp(1 + offset[:, 0] + 0.4 * X[:, 2] * X[:, 3])) * 1.0
    assert ranked(strengths(X, y, objective=Poisson()), 2)[0] == (0, 1)
    scores = strengths(X, y, objective=Poisson(), offset=offset)
    assert ranked(scores, 2)[0] == (2, 3) and scores[0, 1] < 5


def test_a_constant_feature_scores_nothing():
    X = uniform(300, 3) * [1, 1, 0]
    scores = strengths(X, X[:, 0] * X[:, 1], K=3)
    assert [value for term, value in scores.items() if 2 in term] == [0] * 4


@pytest.mark.parametrize(("grounds", "count"), [("rows", 400), ("reference", 60)])
def test_only_a_detector_that_rests_on_rows_gets_them_all(grounds, count):
    seen = []

    class Spy(Detector):
        name, rests_on = "spy", grounds

        def prepare(self, evidence):
            seen.append((len(evidence.X), len(np.unique(evidence.rows.group))))
            return lambda terms: np.ones(len(terms))

    model = SIANRegressor(**brief(detector=Spy(), max_terms=0))
    model.fit(*planted_pair(400), groups=np.arange(400) // 4)
    assert seen == [(count, count // 4)]
