"""The objective `auto`, and the mark on interactions that only describe the scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from commands import record, sian_plug
from helpers import interactions, uniform
from sian_plug import SIANClassifier, SIANRegressor, Smoother, detect, load
from sian_plug.contract.families import SquaredError
from sian_plug.contract.rows import Feature, Rows
from sian_plug.fitting.preparation.pilot import Pilot
from sian_plug_builtin import SplineBackend


def table(rows=1500, seed=0):
    X = pd.DataFrame(uniform(rows, 4, seed), columns=list("abcd"))
    return X, X.a + np.sin(2 * X.b) + X.c**2, np.random.default_rng(seed + 1)


TARGETS = {
    "prices": ("gamma", lambda s, rng: 1000 * np.exp(s + rng.normal(0, 0.2, len(s)))),
    "counts": ("poisson", lambda s, rng: rng.poisson(3 * np.exp(s))),
    "costs": ("tweedie", lambda s, rng: rng.gamma(rng.poisson(np.exp(s / 2)), np.exp(s / 2))),
    "a sum": ("squared_error", lambda s, rng: 5 + s + rng.normal(0, 0.3, len(s))),
    "a sum of counts": ("squared_error", lambda s, rng: rng.poisson(10 * (2.2 + s))),
    "growing noise": ("squared_error", lambda s, rng: (3 + s) * rng.gamma(30, 1, len(s))),
    "noise": ("squared_error", lambda s, rng: rng.lognormal(size=len(s))),
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", TARGETS)
def test_the_scale_on_which_effects_add_is_chosen(case, seed, caplog):
    (X, total, rng), (expected, make) = table(seed=seed), TARGETS[case]
    model = SIANRegressor().fit(X, make(total, rng))
    assert (model.objective_, interactions(model)) == (expected, [])
    assert ("with a log link" in caplog.text) == (expected != "squared_error")


@pytest.mark.slow
def test_bike_rentals_multiply_as_counts_do(public_tables):
    frame = pd.read_csv(public_tables / "hour.csv").sample(frac=1, random_state=0)
    X = frame.drop(columns=["instant", "dteday", "casual", "registered", "cnt"])
    assert detect(X, frame.cnt, detector="fast", K=2).record["objective"] == "poisson"


@pytest.mark.slow
def test_a_true_pair_in_a_sum_is_not_taken_for_a_log_link():
    X, total, rng = table()
    model = SIANRegressor().fit(X, 5 + total + X.a * np.sin(2 * X.b) + rng.normal(0, 0.1, len(X)))
    assert (model.objective_, interactions(model)) == ("squared_error", [("a", "b")])
    assert not model.of_scale_.any()


def flats(rows, seed):
    """Prices that are one product: a log link fits its main effects, and a sum needs the pair."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"area": rng.uniform(30, 200, rows), "rate": rng.uniform(5, 40, rows)})
    return X, 200 + X.area * X.rate + rng.normal(0, 50, rows)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limit", [{"K": 1}, {"max_terms": 0}])
def test_a_model_without_interactions_gets_the_link_that_suits_its_main_effects(limit, seed):
    model, (X, y) = SIANRegressor(**limit).fit(*flats(120, seed)), flats(1000, 99)
    assert model.objective_ == "poisson"
    # The noise has a variance of 2,500, and the best sum of main effects misses by 245,000 more.
    assert np.mean((model.predict(X) - y) ** 2) < 15_000


@pytest.mark.parametrize("given", [{}, {"K": 1, "include": [("area", "rate")]}])
def test_a_model_that_may_have_the_pair_keeps_the_sum(given):
    model = SIANRegressor(**given).fit(*flats(120, 0))
    assert (model.objective_, interactions(model)) == ("squared_error", [("area", "rate")])


def test_rows_that_are_left_out_are_predicted_as_by_a_fit_without_them():
    X, y = np.arange(60)[:, None] % 3 * 1.0, np.random.default_rng(0).normal(size=60)
    rows, features = Rows.of(X, 9 * X[:, 0] ** 2 + y, np.ones(60), 1), [Feature("x", 3)]
    pilot = Pilot(rows, features, SquaredError())
    without = Smoother(pilot.rows[1:], features, SquaredError())
    without.fit([(0,)])
    assert pilot.left_out_means()[0] == pytest.approx(
        without.functions()[0](pilot.rows.X[:1]).item(), abs=0.01
    )


@pytest.fixture
def prices(tmp_path):
    X, total, rng = table(1500)
    frame = X.assign(y=TARGETS["prices"][1](total, rng))
    frame.to_csv(tmp_path / "t.csv", index=False)
    return X, frame.y, f"--data {tmp_path}/t.csv --target y"


@dataclass(frozen=True)
class SumsOnly(SplineBackend):
    name = "sums-only"

    def refusal(self, problem, job):
        return None if problem.objective.name == "squared_error" else "it fits sums only"


@pytest.mark.slow
def test_a_name_a_plugin_a_model_or_known_terms_keep_the_plain_scale(prices):
    X, y, _ = prices
    for given in ({"objective": "squared_error"}, {"backend": SumsOnly()}):
        assert SIANRegressor(**given).fit(X, y).objective_ == "squared_error"
    own = SIANRegressor(reference=lambda rows: rows.a, K=2).fit(X, y)
    assert own.objective_ == "squared_error"
    assert detect(X, y).record["objective"] == "gamma"
    assert detect(X, y, truth=[("a", "b")]).record["objective"] == "squared_error"
    counts = {"overlay.objective": "counts"}
    assert detect(data="overlay", options=counts, K=2).record["objective"] == "poisson"


@pytest.mark.slow
def test_an_exposure_keeps_a_log_link():
    X, total, rng = table()
    years = rng.uniform(1, 2, len(X))
    counts = SIANRegressor(K=1).fit(X, rng.poisson(years * (2.2 + total)), exposure=years)
    costs = SIANRegressor(K=1).fit(X, years * TARGETS["prices"][1](total, rng), exposure=years)
    assert (counts.objective_, costs.objective_) == ("poisson", "gamma")


@pytest.mark.slow
def test_run_says_what_it_chose_and_saves_it(prices, tmp_path):
    X, _, given = prices
    command = f"run {given} --reference xgboost --save {tmp_path}/m"
    assert "The objective is gamma, with a log link" in sian_plug(command).stdout
    run, model = record(command), load(tmp_path / "m")
    assert run["objective"] == run["scored_objective"] == model.objective_ == "gamma"
    assert model.objective == "auto" and "less error" in run["objective_reason"]
    link = model.intercept_ + model.contributions(X).sum(axis=1)
    np.testing.assert_allclose(np.exp(link), model.predict(X))


@pytest.mark.slow
def test_a_test_row_outside_the_chosen_domain_leaves_only_the_deviance_undefined(prices, tmp_path):
    X, y, given = prices
    (X[:50] * 0.9).assign(y=y[:50].mask(y.index[:50] == 3, -1)).to_csv(
        tmp_path / "u.csv", index=False
    )
    run = record(
        f"run {given} --reference xgboost --test {tmp_path}/u.csv --report {tmp_path}/m.html"
    )
    assert run["objective"] == "gamma" and run["metrics"]["deviance"] is None
    assert run["metrics"]["r2"] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("baselines", "expected"), [("glm", "gamma"), ("glm,lasso", "squared_error")]
)
def test_compare_has_one_objective_that_every_method_takes(prices, baselines, expected):
    result = record(f"compare {prices[2]} --baseline {baselines} --folds 2")
    assert result["datasets"][0]["objective"] == expected
    assert {cell["status"] for cell in result["cells"]} == {"ok"}
    assert {"deviance" in cell["metrics"] for cell in result["cells"]} == {expected == "gamma"}


def marked(model):
    return {
        term for term, is_marked in zip(model.terms_, model.of_scale_, strict=True) if is_marked
    }


@pytest.mark.slow
@pytest.mark.parametrize("curve", [lambda s: s.clip(0), lambda s: np.tanh(s), np.exp])
def test_interactions_that_a_curve_makes_are_marked_and_a_real_one_is_not(curve):
    X, _, rng = table(3000)
    y = curve(X.a + X.b + 1.5 * X.c * X.d) + rng.normal(0, 0.05, len(X))
    model = SIANRegressor(objective="squared_error").fit(X, y)
    shown = {term for term in model.terms_ if len(term) > 1}
    assert {("a", "b"), ("c", "d")} <= shown
    assert marked(model) == shown - {("c", "d")}


@pytest.mark.slow
def test_classes_under_a_ceiling_are_marked_too():
    X, _, rng = table(8000)
    chance = 0.6 / (1 + np.exp(-5 * (X.a + X.b)))
    assert marked(SIANClassifier().fit(X, rng.random(len(X)) < chance)) == {("a", "b")}


@pytest.mark.slow
def test_the_mark_reaches_the_terminal_the_json_the_file_and_the_page(tmp_path):
    X, _, rng = table(800)
    X.assign(y=(X.a + X.b).clip(0) + rng.normal(0, 0.05, 800)).to_csv(
        tmp_path / "t.csv", index=False
    )
    command = f"run --data {tmp_path}/t.csv --target y --reference xgboost"
    printed = sian_plug(f"{command} --save {tmp_path}/m --report {tmp_path}/m.html").stdout
    assert "p < 0.0001, scale" in printed and "marked `scale`" in printed
    assert [t["features"] for t in record(command)["terms"] if t["of_scale"]] == [["a", "b"]]
    assert marked(load(tmp_path / "m")) == {("a", "b")}
    assert "describes the scale of the target" in (tmp_path / "m.html").read_text(encoding="utf-8")
