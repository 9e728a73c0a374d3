"""Under `time`, neighbouring rows are not taken as independent."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from helpers import interactions, light, planted_pair
from sian_plug import SIANRegressor, Table
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.tables.rows.design import Design


def test_stretches_are_runs_in_time_that_keep_a_moment_whole_and_follow_the_dependence():
    rng = np.random.default_rng(0)
    time, counts = rng.permutation(np.repeat(np.arange(2000), 2)), []
    for memory in (0, 0.6, 0.95):
        noise = lfilter([1], [1, -memory], rng.normal(size=2000))
        frame = pd.DataFrame({"t": time**2, "x": rng.random(4000), "y": noise[time]})
        options = DataOptions(frame, time="t", drop=["t"])
        stretches = options.parse(Table(frame, "y")).rows.design.dependent_sets()
        moments = pd.Series(stretches).groupby(time)
        assert (moments.nunique() == 1).all() and moments.first().is_monotonic_increasing
        counts.append(len(np.unique(stretches)))
    assert counts[0] > 300 and 100 > counts[1] > counts[2] == 32


def test_the_latest_rows_have_no_say_in_the_stretches():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": range(2000), "x": rng.random(2000), "y": rng.normal(size=2000)})
    tables = frame, frame.assign(y=frame.y + 50 * np.sin(frame.t / 30) * (frame.t >= 1600))
    first, second = (DataOptions(t, time="t").parse(Table(t, "y")).rows.design for t in tables)
    assert (first.stretches == second.stretches).all()


def test_named_groups_come_before_stretches_and_are_numbered_by_their_last_time():
    design = Design(groups=np.array(["b", "a", "b", "c"]), time=np.array([0, 2, 3, 1]))
    assert design.dependent_sets().tolist() == [2, 1, 2, 0]


def drifting(seed):
    """Five features and a target that wander slowly, and have nothing to do with each other."""
    walks = lfilter([1], [1, -0.97], np.random.default_rng(seed).normal(size=(3000, 6)), axis=0)
    return pd.DataFrame(walks[:, :5], columns=list("abcde")), walks[:, 5]


@pytest.mark.slow
def test_series_that_only_drift_show_interactions_only_if_taken_as_independent():
    def count(independent=False, **design):
        model = SIANRegressor(**light("spline"), independent=independent)
        return sum(len(interactions(model.fit(*drifting(seed), **design))) for seed in range(4))

    assert count(time=np.arange(3000)) <= 1  # the error rate allows one table in twenty
    assert count() <= 1
    assert count(independent=True) >= 30


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_pair_is_confirmed_beside_a_trend(seed):
    X, y = planted_pair(1500, seed)
    X["t"] = np.arange(1500)
    model = SIANRegressor(**light("spline", random_state=seed)).fit(X, y + X.t / 50, time="t")
    assert interactions(model) == [("b", "c")]
