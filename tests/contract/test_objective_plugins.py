"""Objectives that researchers ship, and `tweedie`."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from commands import record, refusal
from helpers import BACKENDS, interactions, light, planted_pair, uniform
from sian_plug import Objective, Registry, SianError, SIANRegressor, Tweedie, installed, load
from sian_plug.model.storage.format import load_model, save_model
from sian_plug.testing import check_plugin

MANUAL = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text(encoding="utf-8")
exec(
    re.search(r"## An objective.*?```python\n(.*?)```", MANUAL, re.S)[1],
    example := {"__name__": __name__},
)
Huber = example["Huber"]


@dataclass(frozen=True)
class Expectile(Objective):
    """Squared errors, with more weight above the fit."""

    name = "expectile"
    level: float = 0.9

    def loss(self, link, targets, xp=np):
        return (xp.where(targets > link, self.level, 1 - self.level) * (link - targets) ** 2)[:, 0]

    def gradient(self, link, targets, xp=np):
        return 2 * xp.where(targets > link, self.level, 1 - self.level) * (link - targets)

    def curvature(self, link):
        return np.ones_like(link)


@dataclass(frozen=True)
class NegativeBinomial(Objective):
    """Counts with the variance μ + μ²."""

    name = "negative-binomial"
    link = "log"

    def loss(self, link, targets, xp=np):
        return ((targets + 1) * xp.log1p(xp.exp(link)) - targets * link)[:, 0]

    def gradient(self, link, targets, xp=np):
        return (xp.exp(link) - targets) / (1 + xp.exp(link))

    def curvature(self, link):
        return 1 / (1 + np.exp(-link))


@pytest.mark.parametrize(
    "objective", [*installed().names("objective"), Huber, Expectile, NegativeBinomial], ids=str
)
def test_sound_objectives_pass_their_checks(objective):
    assert {each.status for each in check_plugin(objective)} == {"passed"}


@pytest.mark.parametrize(
    ("method", "fault", "advice"),
    [
        ("gradient", lambda s, link, y, xp=np: link - y, "must be the derivative of `loss`"),
        ("curvature", lambda s, link: 0 * link + 0.3, "about the derivative of `gradient`"),
        ("curvature", lambda s, link: np.ones(len(link)), r"must give \(rows, 1\)"),
        ("loss", lambda s, link, y, xp=np: Expectile.loss(s, np.array(link), y), "must use `xp`"),
        ("mean", lambda s, link, xp=np: link**3, "Leave `mean` as it is"),
    ],
)
def test_a_fault_is_named(method, fault, advice):
    fault.__name__ = method
    with pytest.raises(AssertionError, match=advice):
        check_plugin(type("Faulty", (Expectile,), {method: fault, "__doc__": "Wrong."}))


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_fits_an_expectile(backend):
    """The noise grows with `a`, so the expectile has a slope where the mean has none."""
    X = pd.DataFrame(uniform(3000, 2), columns=["a", "b"])
    noise = np.random.default_rng(1).normal(size=3000)
    model = SIANRegressor(**light(backend, objective=Expectile(), K=1))
    model.fit(X, 5000 + 100 * (X.b + (1.2 + X.a) * noise))
    truth = 5000 + 100 * (X.b + (1.2 + X.a) * stats.expectile(noise, 0.9))
    assert model.objective_ == "expectile"
    assert np.sqrt(np.mean((model.predict(X) - truth) ** 2)) < 25  # the mean is off by 115


@pytest.mark.parametrize("unit", [1, 1e4])
def test_huber_has_the_estimate_and_the_interval_of_robust_regression(unit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": np.arange(2000) % 2 * 1.0})
    y = X.a + rng.standard_t(1.5, 2000)
    robust = sm.RLM(y, sm.add_constant(X), sm.robust.norms.HuberT(0.5))
    robust = robust.fit(start_scale=1.0, update_scale=False)
    model = SIANRegressor(objective=Huber(delta=0.5 * unit)).fit(X, unit * y)
    assert model.predict(X[:2]) / unit == pytest.approx(robust.fittedvalues[:2], abs=0.02)
    band = model.band("a", X[:1]).iloc[0] / unit
    assert band.high - band.low == pytest.approx(1.96 * robust.bse["a"], rel=0.15)


def test_an_own_log_link_has_the_estimates_of_a_glm():
    rng = np.random.default_rng(0)
    X, years = pd.DataFrame({"a": np.arange(3000) % 2 * 1.0}), rng.uniform(0.5, 3, 3000)
    y = rng.poisson(20 * years * np.exp(X.a) * rng.exponential(size=3000))
    glm = sm.GLM(y, sm.add_constant(X), sm.families.NegativeBinomial(alpha=1), exposure=years).fit()
    model = SIANRegressor(objective=NegativeBinomial()).fit(X, y, exposure=years)
    assert model.predict(X, years) == pytest.approx(glm.fittedvalues, rel=0.005)


def test_a_robust_loss_finds_a_pair_under_wild_targets():
    X, y = planted_pair()
    y += np.random.default_rng(2).standard_cauchy(len(y)) / 3
    assert interactions(SIANRegressor(objective=Huber(0.3)).fit(X, y)) == [("b", "c")]


def test_a_saved_model_names_its_objective_and_keeps_its_options(tmp_path):
    registry, path, (X, y) = Registry(), tmp_path / "m.sian", planted_pair(200)
    registry.entries = dict(installed().entries)
    registry.add(Expectile)
    model = SIANRegressor(objective=Expectile(0.7)).fit(X, y).model_
    save_model(model, path, registry)
    assert load_model(path, registry).objective == Expectile(0.7)
    with pytest.raises(SianError, match="needs the objective plugin 'expectile'"):
        load(path)


def costs(rows=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": np.arange(rows) % 2 * 1.0, "b": rng.integers(2, size=rows)})
    return X, rng.gamma(2 * rng.poisson(0.4 * np.exp(X.a - X.b / 2)), 500)


def test_tweedie_has_the_deviance_and_the_fit_of_scikit_learn():
    X, y = costs()
    theirs = TweedieRegressor(power=1.7, alpha=0).fit(X, y).predict(X)
    losses = Tweedie(1.7).loss(np.log(theirs)[:, None], y[:, None])
    assert losses.mean() == pytest.approx(mean_tweedie_deviance(y, theirs, power=1.7))
    model = SIANRegressor(objective="tweedie", options={"tweedie.power": 1.7}, K=1).fit(X, y)
    assert model.predict(X) == pytest.approx(theirs, rel=0.02)


@pytest.mark.slow
def test_the_commands_take_its_power(tmp_path):
    X, y = costs(400)
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    given = f"--data {tmp_path}/t.csv --target y --objective tweedie"
    run = record(f"run {given} --set tweedie.power=1.2 --reference xgboost --save {tmp_path}/m")
    assert run["objective"] == "tweedie" and run["metrics"]["deviance"] > 0
    assert load(tmp_path / "m").objective == Tweedie(1.2)
    swept = record(f"compare {given} --baseline glm,lasso --folds 1 --sweep tweedie.power=1.2,1.8")
    statuses = [(cell["baseline"], cell["status"]) for cell in swept["cells"] if cell["baseline"]]
    assert sorted(statuses) == [("glm", "ok")] * 2 + [("lasso", "skipped")] * 2
    assert "less than 2" in refusal(f"run {given} --set tweedie.power=2")
    assert "Did you mean 'tweedie'" in refusal(f"run {given[:-2]}y")
