"""Proportional hazards, against statsmodels' Cox model and against brute force."""

import json
import sqlite3
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.model_selection import cross_val_score

from commands import predictions, record, refusal, sian_plug
from helpers import interactions, light, read_workbook
from sian_plug import SianError, SIANSurvival, compare, detect, load
from sian_plug.contract.hazards import Cox, RiskSets
from sian_plug.fitting.scoring.survival import concordance
from sian_plug.tables.rows.design import Design


def cohort(rows=600, seed=0, effect=2.0, pair=0.0, step=None):
    """Censoring depends on `a`. With a `step`, the times are rounded up to its multiples."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(2, size=(rows, 3)), columns=["treated", "a", "b"])
    link = effect * X.treated + 0.7 * X.a + pair * X.a * X.b
    ends = 100 * (rng.exponential(size=rows) * np.exp(-link)) ** 0.7
    leaves = rng.exponential(150 / (1 + X.a))
    days = np.minimum(ends, leaves)
    return X, np.ceil(days / step) * step if step else days, ends <= leaves


def encoded(days, died, weights=None):
    design = Design(weights=weights, event=np.asarray(died, float))
    return design.rows(np.zeros((len(days), 1)), np.asarray(days), 1)


@pytest.mark.parametrize("step", [None, 20])
def test_the_loss_and_its_gradient_are_those_of_efrons_partial_likelihood(step):
    X, days, died = cohort(80, step=step)
    rows, slopes = encoded(days, died), np.array([1.5, -0.5, 0.2])
    fit, peer = (X @ slopes).to_numpy()[:, None], sm.PHReg(days, X, status=died, ties="efron")
    assert Cox().row_losses(fit, rows).sum() == pytest.approx(-peer.loglike(slopes))
    gradient = Cox().gradient(Cox().link_at(fit, rows), rows.y[:, None])[:, 0]
    np.testing.assert_allclose(X.T @ gradient, -peer.score(slopes), atol=1e-3)
    seen, expected = RiskSets(rows, fit).periods()
    np.testing.assert_allclose(seen.sum(axis=0), expected.sum(axis=0), atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("step", "is_grouped"), [(None, False), (10, False), (None, True)])
def test_strong_effects_have_coxs_estimates_and_intervals(step, is_grouped):
    X, days, died = cohort(step=step, effect=2.5)
    groups = np.arange(len(X)) if is_grouped else None
    if is_grouped:  # every row three times, which only the sandwich can tell
        X, days, died, groups = (
            pd.concat([pd.DataFrame(each)] * 3).squeeze() for each in (X, days, died, groups)
        )
    model = SIANSurvival(K=1).fit(X, days, event=died, groups=groups)
    X, days, died = cohort(step=step, effect=2.5)
    peer = sm.PHReg(days, X, status=died, ties="efron").fit()
    for name, slope, error in zip(X, peer.params, peer.bse, strict=True):
        own = model.contrast(X, name, (0, 1)).iloc[0]
        assert own.estimate == pytest.approx(slope, abs=0.15 * error)
        assert (own.high - own.low) / 3.92 == pytest.approx(error, rel=0.12 if is_grouped else 0.03)


@pytest.mark.slow
def test_survival_curves_are_those_that_made_the_rows(caplog):
    X, days, died = cohort(6000, effect=1.0)
    model, times = SIANSurvival(K=1).fit(X, days, event=died), np.array([0, 20, 60, 120])
    truth = np.exp(-np.outer(np.exp(X.treated + 0.7 * X.a), (times / 100) ** (1 / 0.7)))
    np.testing.assert_allclose(model.survival(X, times), truth, atol=0.03)
    np.testing.assert_allclose(model.contributions(X).sum(axis=1), model.predict(X), atol=1e-9)
    assert len(model.model_.baseline.times) <= 258 and "not proportional" not in caplog.text
    assert model.survival(X, days.max() + 1).isna().all(axis=None) and "unknown" in caplog.text


def test_heaped_times_keep_their_jump_and_durations_count_days():
    X, days, _ = cohort(2000, effect=0)
    days, died = days.mask(X.index % 3 == 0, 40), np.ones(len(X))
    model = SIANSurvival(K=1).fit(X[["b"]], pd.to_timedelta(days, unit="D"), event=died)
    times = [39.5, 40, 60]
    expected = [(days > time).mean() for time in times]
    np.testing.assert_allclose(model.survival(X, times).mean(), expected, atol=0.01)
    with pytest.raises(SianError, match="in days if that held durations"):
        model.survival(X, np.timedelta64(40, "D"))
    quicker = model.refit(X[["b"]], days / 2, event=died).changes_.predictions["50%"]
    assert quicker > 1.5


def test_the_concordance_counts_every_pair_whose_order_is_known():
    rng = np.random.default_rng(0)
    days, died, link = rng.integers(9, size=60), rng.integers(2, size=60), rng.integers(5, size=60)
    weight = rng.uniform(1, 3, 60)
    pairs = [
        (weight[i] * weight[j], (np.sign(link[i] - link[j]) + 1) / 2)
        for i, j in permutations(range(60), 2)
        if died[i] and (days[i] < days[j] or (days[i] == days[j] and not died[j]))
    ]
    weights, right = np.transpose(pairs)
    found = concordance(link[:, None], encoded(days, died, weight))
    assert found == pytest.approx(np.average(right, weights=weights))


@pytest.mark.parametrize("pair", [0, 1.5])
def test_only_a_true_pair_is_shown_even_in_a_table_sorted_by_time(pair, caplog):
    X, days, died = cohort(1500, effect=3, pair=pair, step=1)
    order = np.argsort(days)
    model = SIANSurvival().fit(X.iloc[order], days[order], event=died[order])
    assert [*map(tuple, interactions(model))] == [("a", "b")] * bool(pair)
    assert not caplog.text


def test_a_feature_whose_hazards_cross_is_named(caplog):
    X, _, _ = cohort(800)
    days = np.random.default_rng(1).exponential(np.exp(-X.a)) ** np.where(X.treated, 1.5, 0.5)
    SIANSurvival(K=1).fit(X, days, event=np.ones(len(X)))
    assert "The hazards of 'treated' are clearly not proportional" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["trees", "mlp"])
def test_other_backends_reach_a_strong_effect(backend):
    X, days, died = cohort(3000, effect=2.5)
    model = SIANSurvival(backend=backend, K=1).fit(X, days, event=died)
    assert model.contrast(X, "treated", (0, 1)).estimate[0] == pytest.approx(2.5, abs=0.25)


@pytest.mark.slow
def test_it_goes_through_detect_compare_and_cross_validation():
    X, days, died = cohort(pair=2)
    found = detect(X, days, event=died, detector="archipelago", reference="xgboost", K=2)
    assert found.candidates.features[3] == ("a", "b")
    table = X.assign(days=days, died=died)
    results = compare(table, target="days", event="died", backend="spline", baseline="glm", K=2)
    ours, glm = results.summary["metrics.partial_log_loss.mean"]
    assert ours < glm and results.ranks.index[1] == "glm"
    model, X = SIANSurvival(**light()), X.assign(died=died)
    assert cross_val_score(model, X, days, params={"event": "died"}, cv=2).min() > 0.75


@pytest.mark.slow
def test_the_commands_agree_with_the_estimator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, days, died = cohort(step=1)
    X.assign(days=days, died=np.where(died, "Yes", "no")).to_csv("t.csv", index=False)
    run = record("run --data t.csv --target days --event died --K 2 --save m.sian --report m.html")
    assert run["task"] == "survival" and run["metrics"]["concordance"] > 0.7
    assert run["metrics"]["partial_log_loss"] < run["constant_metrics"]["partial_log_loss"]
    assert "has the event first" in Path("m.html").read_text()
    model, direct = load("m.sian"), SIANSurvival(K=2).fit(X, days, event=died)
    found, link = predictions("m.sian --data t.csv --times 30,90"), direct.predict(X)
    assert isinstance(model, SIANSurvival)
    np.testing.assert_allclose(found.prediction, link, atol=1e-4)
    np.testing.assert_allclose(found.iloc[:, 1:], direct.survival(X, [30, 90]), atol=1e-4)

    for name in ("m.json", "m.sql", "m.xlsx"):
        sian_plug(f"export m.sian --out {name}")
    baseline = json.loads(Path("m.json").read_text())["baseline"]
    hazard = np.interp(90, baseline["times"], baseline["cumulative"])
    np.testing.assert_allclose(np.exp(-np.exp(found.prediction) * hazard), found.survival_90)
    sheet = read_workbook("m.xlsx", sheet_name="Baseline")
    np.testing.assert_allclose(sheet["cumulative hazard"], baseline["cumulative"])
    X.to_sql("data", database := sqlite3.connect(":memory:"))
    by_sql = pd.read_sql(Path("m.sql").read_text(), database)
    np.testing.assert_allclose(by_sql.prediction, found.prediction, atol=1e-6)
    assert "for amounts" in refusal("predict m.sian --data t.csv --interval 0.9")
    assert "from zero up" in refusal("predict m.sian --data t.csv --times soon")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda days, died: (days, died + 1), "an event must be 1, true or yes"),
        (lambda days, died: (days - 50, died), "a length of follow-up must be zero or more"),
        (lambda days, died: (days, 0 * died), "needs at least 2 events"),
        (lambda days, died: (days, None), "Give `event`"),
    ],
)
def test_mistakes_are_named(change, message):
    X, *outcome = cohort(100)
    days, died = change(*outcome)
    with pytest.raises(SianError, match=message):
        SIANSurvival().fit(X, days, event=died)
