"""The objectives poisson and gamma."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize_scalar
from sklearn import metrics as sk

from commands import QUICK, predictions, record, refusal
from helpers import BACKENDS, DETECTORS, LIGHT, LIGHT_XGBOOST, interactions, light, uniform
from sian_plug import Rows, SianError, SIANRegressor, load
from sian_plug.contract.families import Gamma, Poisson
from sian_plug.fitting.scoring.metrics import metrics

POWERS = {"poisson": 1, "gamma": 2}
each_objective = pytest.mark.parametrize("objective", [Poisson(), Gamma()], ids=POWERS)


def claims(objective, rows=3000, seed=0):
    """log rate = 1 + a/2 + b·c. The exposure goes with d, so ignoring it gives d an effect."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(uniform(rows, 4, seed + 1), columns=list("abcd"))
    X["years"] = np.exp(X.d + rng.normal(0, 0.3, rows))
    rate = np.exp(1 + X.a / 2 + X.b * X.c)
    mean = rate * X.years
    return X, rng.poisson(mean) if objective == "poisson" else rng.gamma(4, mean / 4), rate


def rows_and_link(objective):
    X, y, _ = claims(objective.name, 200)
    rng = np.random.default_rng(0)
    offset = np.log(X[["years"]].to_numpy())
    return Rows(X.to_numpy(), y * 1.0, rng.uniform(0.5, 2, 200), offset), rng.normal(size=(200, 1))


@each_objective
def test_metrics_match_scikit_learn(objective):
    rows, link = rows_and_link(objective)
    mean, options = np.exp(rows.offset + link)[:, 0], {"sample_weight": rows.weight}
    scores, power = metrics(link, rows, objective), POWERS[objective.name]
    deviance = sk.mean_tweedie_deviance(rows.y, mean, power=power, **options)
    assert scores["deviance"] == pytest.approx(deviance)
    assert scores["mse"] == pytest.approx(sk.mean_squared_error(rows.y, mean, **options))
    plain = Rows.of(rows.X, rows.y, rows.weight, 1)
    d2 = sk.d2_tweedie_score(rows.y, np.exp(link), power=power, **options)
    assert metrics(link, plain, objective)["d2"] == pytest.approx(d2)


@each_objective
def test_gradient_and_expected_curvature_match_autograd(objective):
    rows, link = rows_and_link(objective)

    def derivatives(targets):
        tensor = torch.tensor(link, requires_grad=True)
        loss = objective.loss(tensor, torch.tensor(targets), torch).sum()
        (slope,) = torch.autograd.grad(loss, tensor, create_graph=True)
        return slope.detach(), torch.autograd.grad(slope.sum(), tensor)[0]

    targets = objective.targets(rows.y)
    np.testing.assert_allclose(objective.gradient(link, targets), derivatives(targets)[0])
    np.testing.assert_allclose(objective.curvature(link), derivatives(np.exp(link))[1])


@each_objective
def test_the_constant_minimizes_the_loss(objective):
    rows, _ = rows_and_link(objective)
    best = minimize_scalar(lambda c: rows.mean(objective.row_losses(c, rows)), bounds=(-5, 5))
    assert objective.units(rows).constant == pytest.approx(best.x, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("objective", POWERS)
@pytest.mark.parametrize(
    ("detector", "reference", "backend"),
    list(zip(cycle(DETECTORS), cycle(["node", "xgboost", "mlp"]), BACKENDS)),
)
def test_every_reference_and_backend_learns_the_rate(objective, detector, reference, backend):
    X, y, _ = claims(objective)
    options = LIGHT[backend] | (
        LIGHT_XGBOOST if reference == "xgboost" else {f"reference.{reference}.steps": 500}
    )
    chosen = light(backend, detector=detector, reference=reference, options=options)
    model = SIANRegressor(objective=objective, **chosen).fit(X, y, exposure="years")

    new, _, rate = claims(objective, 500, seed=5)
    assert interactions(model)[0] == ("b", "c")
    assert model.model_.history.metrics["tuning_reference"]["d2"] > 0.2
    assert np.sqrt(np.mean(np.log(model.predict(new) / (rate * new.years)) ** 2)) < 0.2
    assert model.score(new, rate * new.years, exposure=new.years) > 0.85
    link = model.contributions(new).sum(axis=1) + model.intercept_
    np.testing.assert_allclose(np.exp(link), model.predict(new, exposure=np.ones(500)))


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("objective", POWERS)
def test_the_targets_unit_does_not_matter(objective, backend):
    X, y, rate = claims(objective, 1500)
    for unit in (1e-30, 1e60):
        model = SIANRegressor(objective=objective, **light(backend))
        model.fit(X.drop(columns="years"), y * unit, exposure=X.years)
        predicted = model.predict(X, exposure=1)
        assert np.sqrt(np.mean(np.log(predicted / unit / rate) ** 2)) < 0.25


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("objective", POWERS)
def test_one_vast_amount_does_not_wreck_the_fit(objective, backend):
    X, y, _ = claims(objective, 1500)
    y = y * np.where(np.arange(1500) % 300, 1, 1000) + (objective == "poisson")
    model = SIANRegressor(objective=objective, **light(backend)).fit(X, y)
    assert np.abs(np.log(model.predict(X) / np.median(y))).max() < 10


@pytest.mark.slow
def test_counts_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, _ = claims("poisson", 1000)
    X.assign(y=y)[:800].to_csv("t.csv", index=False)
    X.assign(y=y)[800:].to_csv("new.csv", index=False)
    X.drop(columns="years").to_csv("bare.csv", index=False)
    data = f"--data t.csv --target y --exposure years {QUICK}"
    run = record(f"run {data} --test new.csv --save m.sian --report m.html")
    out = predictions("m.sian --data new.csv --contributions")

    assert run["objective"] == load("m.sian").objective_ == "poisson"
    assert run["metrics"]["deviance"] == pytest.approx(
        sk.mean_poisson_deviance(y[800:], out.prediction)
    )
    np.testing.assert_allclose(np.exp(out.iloc[:, 1:].sum(axis=1)), out.prediction)
    assert "predicts y per years" in (tmp_path / "m.html").read_text()
    assert "no column 'years'" in refusal("predict m.sian --data bare.csv")

    compared = record(f"compare {data} --baseline xgboost,lasso --folds 2 --out results")
    assert [row["status"] for row in compared["summary"]] == ["ok", "ok", "skipped"]
    assert "deviance" in (tmp_path / "results" / "results.md").read_text()


@pytest.mark.parametrize(
    ("objective", "y", "exposure", "message"),
    [
        ("poisson", -1, None, "a poisson target must be zero or more"),
        ("gamma", 0, None, "a gamma target must be above zero"),
        ("poisson", 1, 0, "an exposure must be above zero"),
        ("squared_error", 1, 1, "An exposure needs"),
        ("tweedie", -1, None, "a tweedie target must be zero or more"),
        ("cubic", 1, None, "Choose from auto, squared_error, poisson, gamma, tweedie"),
    ],
)
def test_values_outside_an_objective_are_refused(objective, y, exposure, message):
    exposure = None if exposure is None else np.full(20, exposure)
    with pytest.raises(SianError, match=message):
        SIANRegressor(objective=objective).fit(uniform(20, 2), np.full(20, y), exposure=exposure)
