"""Under `time`, neighbouring rows are not taken as independent."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from helpers import interactions, light, planted_pair
from sian_plug import SIANRegressor
from sian_plug.tables.design import STRETCHES, Design


def test_stretches_are_runs_in_time_of_equal_size_that_keep_a_moment_whole():
    time = np.random.default_rng(0).permutation(np.repeat(np.arange(4 * STRETCHES) ** 2, 3))
    stretches = Design(time=time).dependent_sets()
    assert (stretches[np.argsort(time)] == np.repeat(np.arange(STRETCHES), 12)).all()


def test_named_groups_come_before_stretches_and_are_numbered_by_their_last_time():
    design = Design(groups=np.array(["b", "a", "b", "c"]), time=np.array([0, 2, 3, 1]))
    assert design.dependent_sets().tolist() == [2, 1, 2, 0]


def drifting(seed):
    """Five features and a target that wander slowly, and have nothing to do with each other."""
    walks = lfilter([1], [1, -0.97], np.random.default_rng(seed).normal(size=(3000, 6)), axis=0)
    return pd.DataFrame(walks[:, :5], columns=list("abcde")), walks[:, 5]


@pytest.mark.slow
def test_series_that_only_drift_show_interactions_unless_their_time_is_given():
    def count(**design):
        models = (SIANRegressor(**light("spline")).fit(*drifting(s), **design) for s in range(4))
        return sum(len(interactions(model)) for model in models)

    assert count(time=np.arange(3000)) <= 1  # the error rate allows one table in twenty
    assert count() >= 30


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_pair_is_confirmed_beside_a_trend(seed):
    X, y = planted_pair(1500, seed)
    X["t"] = np.arange(1500)
    model = SIANRegressor(**light("spline", random_state=seed)).fit(X, y + X.t / 50, time="t")
    assert interactions(model) == [("b", "c")]
