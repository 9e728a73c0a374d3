"""Every pair of a wide table is scanned, and useless features cost nothing."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from commands import record, sian_plug
from helpers import interactions
from sian_plug import SIANClassifier, SIANRegressor, detect, load, strongest_pairs
from sian_plug.smoothing import screening


def test_the_scan_in_blocks_gives_what_a_loop_does(monkeypatch):
    monkeypatch.setattr(screening, "BLOCK", 4)
    rng = np.random.default_rng(0)
    modes, scores = rng.normal(size=(11, 2, 50)).astype(np.float32), rng.normal(size=(3, 50))
    sizes = {
        (a, b): np.sum(np.einsum("ur,vr,sr->uvs", modes[a], modes[b], scores) ** 2)
        for a, b in combinations(range(11), 2)
    }
    best = sorted(sizes, key=sizes.get, reverse=True)[:7]
    found = strongest_pairs(modes, scores, 7)
    assert list(found) == best
    assert list(found.values()) == pytest.approx([sizes[pair] for pair in best], rel=1e-4)


def genes(rows=1500, features=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.binomial(2, 0.5, (rows, features))).add_prefix("g")
    return X, rng.random(rows) < np.where((X.g70 == 1) ^ (X.g290 == 1), 0.65, 0.35)


@pytest.mark.slow
def test_a_pure_pair_is_found_and_the_rest_is_counted(tmp_path):
    X, y = genes()
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    files = f"--save {tmp_path}/m --report {tmp_path}/m.html"
    printed = sian_plug(f"run --data {tmp_path}/t.csv --target y {files}").stdout
    model, page = load(tmp_path / "m"), (tmp_path / "m.html").read_text(encoding="utf-8")
    assert interactions(model) == [("g70", "g290")] and len(model.terms_) == 301
    for text in (printed, page):
        assert "298 main effects have shrunk to nothing" in text
        assert "The search scored all pairs" in text
    assert page.count('class="card term"') == 3


@pytest.mark.slow
def test_other_detectors_keep_the_papers_search_and_say_what_they_scored(tmp_path):
    X, y = genes(200, 300)
    X.iloc[:, :100].assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    command = f"detect --data {tmp_path}/t.csv --target y --K 2"
    assert record(command)["search"][1]["share"] == 1
    command += " --detector random"
    assert record(command)["search"][1]["share"] == 1225 / 4950
    assert "The search scored 25% of the pairs." in sian_plug(command).stdout
    printed = sian_plug(f"{command} --K 3 --beam 2").stdout
    assert "The search scored 0.02% of the pairs and none of the triples." in printed


def normal(rows, features=400, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, features))).add_prefix("x"), rng.normal(size=rows)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_noise_costs_nothing(seed):
    X, noise = normal(1100, seed=seed)
    model = SIANRegressor(K=1).fit(X[:100], noise[:100])
    assert np.var(model.predict(X[100:])) < 0.02


@pytest.mark.slow
def test_new_rows_get_a_few_notes_and_not_one_for_each_column(caplog):
    X, noise = normal(60, 250)
    SIANRegressor(K=1).fit(X, noise).predict(X + 100)
    assert len(caplog.messages) == 13 and "training: 238, starting with 'x12'" in caplog.text


@pytest.mark.slow
def test_several_classes_keep_their_shares_among_useless_features():
    X, _ = normal(300)
    model = SIANClassifier(K=1).fit(X, np.arange(300) % 4 % 3)
    assert np.abs(model.predict_proba(X) - [0.5, 0.25, 0.25]).max() < 0.05
    assert model.band("x5", X).shape == (300, 6)


@pytest.mark.slow
def test_many_small_effects_are_used_as_well_as_ridge_regression_uses_them():
    X, noise = normal(1500)
    y = X @ np.random.default_rng(1).normal(0, 0.07, 400) + noise
    ours, ridge = (
        each.fit(X[:500], y[:500]) for each in (SIANRegressor(K=1), RidgeCV(np.geomspace(1, 1e4)))
    )
    assert ours.score(X[500:], y[500:]) > 0.85 * ridge.score(X[500:], y[500:]) > 0.2


@pytest.mark.slow
def test_a_curve_is_fitted_and_an_effect_too_faint_to_find_has_a_band_that_holds_it():
    X, noise = normal(600)
    model = SIANRegressor(K=1).fit(X, np.abs(X.x0) + 0.1 * X.x1 + noise)
    assert np.corrcoef(model.component("x0", X), np.abs(X.x0))[0, 1] > 0.97
    band = model.band("x1", X)
    assert not model.component("x1", X).any()
    assert (0.1 * (X.x1 - X.x1.mean())).between(band.low, band.high).mean() > 0.95
    (test,) = model.tests_.itertuples()
    assert test.p_value == pytest.approx(400 * test.raw_p_value)


@pytest.mark.slow
def test_a_monotone_feature_stays_monotone_among_many_small_effects():
    X, noise = normal(500)
    y = X @ np.full(400, -0.07) + noise
    model = SIANRegressor(K=1, monotone={f"x{j}": "up" for j in range(5)}).fit(X, y)
    for name in X.columns[:5]:
        assert np.diff(model.component(name, X.sort_values(name))).min() >= -1e-12


@pytest.mark.slow
def test_corners_are_ranked_about_as_well_as_by_fast():
    precisions = []
    for seed in range(16):
        X, noise = normal(1500, 15, seed)
        y = X.x0 + 3 * ((X.x1 > 1.4) & (X.x2 > 1.4)) + 3 * ((X.x3 < -1.4) & (X.x4 > 1.4)) + noise
        found = (
            detect(X, y, detector=d, K=2, truth="x1:x2,x3:x4") for d in ("cross-check", "fast")
        )
        precisions.append([each.recovery.average_precision[2] for each in found])
    ours, fast = np.mean(precisions, axis=0)
    assert ours > max(fast - 0.05, 0.8)
