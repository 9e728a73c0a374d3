"""Rows that depend on each other are found, and rows that are merely sorted are not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from commands import record
from helpers import interactions
from sian_plug import SIANRegressor, Table
from sian_plug.fitting.preparation.autocorrelation import (
    block_length,
    group_correlation,
    serial_correlation,
)
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.tables.rows.sorting import sort_keys


def wandering(rng, memory, *shape):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=shape), axis=0)


def series(seed=0, rows=2500):
    """Slow features with additive effects, a pair of fast ones, and noise that drifts."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(wandering(rng, 0.99, rows, 4), columns=list("abcd"))
    frame["u"], frame["v"] = rng.uniform(-1, 1, (2, rows))
    return frame.assign(
        y=frame.a + np.sin(frame.b) + frame.u * frame.v + wandering(rng, 0.95, rows)
    )


def parsed(frame, **options):
    return DataOptions(frame, **options).parse(Table(frame, "y"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_series_shows_only_its_true_pair(seed, caplog):
    X = series(seed)
    y = X.pop("y")
    assert interactions(SIANRegressor().fit(X, y)) == [("u", "v")]
    assert "Neighbours in the order of the table have residuals that are alike" in caplog.text
    if not seed:
        assert len(interactions(SIANRegressor(independent=True).fit(X, y))) > 3


@pytest.mark.slow
def test_a_date_gives_a_shuffled_series_the_same_blocks():
    frame = series().assign(at=pd.date_range("2024-01-01", periods=2500, freq="h"))
    tables = parsed(frame), parsed(frame.sample(frac=1, random_state=0))
    first, second = (pd.Series(t.rows.design.groups, t.rows.frame.index) for t in tables)
    assert first.is_monotonic_increasing and first.equals(second.sort_index())
    assert "in the order of 'at'" in tables[1].dependence


def test_the_test_rows_are_whole_blocks():
    table = parsed(series())
    for train, test in table.splits(folds=3, seed=0):
        assert not set(train.design.groups) & set(test.design.groups)


@pytest.mark.slow
def test_the_scores_of_a_series_are_too_good_only_if_its_rows_are_taken_as_independent(tmp_path):
    series().to_csv(tmp_path / "t.csv", index=False)
    command = f"run --data {tmp_path}/t.csv --target y --reference xgboost --K 2"
    own, naive = record(command), record(f"{command} --independent")
    assert "blocks" in own["dependence"] and not naive["dependence"]
    # No model can have less error than the noise, whose variance is about 1.
    assert naive["reference_metrics"]["mse"] < 0.7 < own["reference_metrics"]["mse"]


def test_the_length_of_a_block_follows_andrewss_rule():
    steps, rng = np.arange(200_000), np.random.default_rng(0)
    for memory in (0.5, 0.9):
        length = block_length(wandering(rng, memory, len(steps), 1), steps)
        reach = 2 * memory / (1 - memory**2)
        assert length == pytest.approx(2 * (1.5 * len(steps) * reach**2) ** (1 / 3), rel=0.25)


def test_the_correlation_within_groups_is_estimated():
    rng, codes = np.random.default_rng(0), np.arange(20_000) // 5
    residuals = rng.normal(size=(4000, 1))[codes] + 2 * rng.normal(size=(20_000, 1))
    assert group_correlation(residuals, codes) == pytest.approx(1 / 5, abs=0.02)


def test_uneven_and_skewed_noise_is_seldom_taken_for_dependence():
    rng, steps = np.random.default_rng(0), np.arange(500)
    draws = (
        np.exp(steps[:, None] / 100) * (rng.exponential(size=(500, 1)) - 1) for _ in range(1000)
    )
    assert sum(serial_correlation(each, steps) > 0 for each in draws) < 10


def independent(seed=0, rows=1200):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(4, size=(rows, 3)), columns=list("pqr"))
    frame["label"], frame["x"] = rng.choice(list("zebra"), rows), rng.normal(size=rows)
    signal = frame.p * frame.q * (frame.r - 1.5) / 3 + (frame.label == "b") * np.sin(2 * frame.x)
    return frame.assign(y=signal + rng.normal(0, 0.3, rows))


@pytest.mark.slow
@pytest.mark.parametrize("has_classes", [False, True])
@pytest.mark.parametrize("keys", ["y", "x", "p q r", "label x", "label y", "y x", "r label q p x"])
def test_rows_that_are_merely_sorted_are_independent(keys, has_classes):
    frame = independent()
    frame["y"] = (
        np.array(list("mbz"))[np.digitize(frame.y, [-0.2, 0.4])] if has_classes else frame.y
    )
    for is_rising in (True, False):
        assert not parsed(frame.sort_values(keys.split(), ascending=is_rising)).dependence


@pytest.mark.slow
def test_a_sorted_table_gives_the_model_of_the_shuffled_one():
    tables = independent(), independent().sort_values(["label", "y"])
    first, second = (SIANRegressor().fit(each.drop(columns="y"), each.y) for each in tables)
    assert first.terms_ == second.terms_
    np.testing.assert_allclose(first.predict(tables[0]), second.predict(tables[0]), atol=0.01)


def test_the_error_of_a_fit_on_a_sample_is_not_taken_for_dependence():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.linspace(0, 1, 300_000), "z": rng.random(300_000)})
    assert not parsed(frame.assign(y=np.sin(30 * frame.x) + rng.normal(size=300_000))).dependence


def test_a_grid_without_noise_is_independent():
    frame = pd.DataFrame(product(np.linspace(0, 1, 12), repeat=3), columns=list("abc"))
    assert not parsed(frame.assign(y=np.sin(3 * frame.a * frame.b) + frame.c * frame.a)).dependence


def test_the_keys_of_a_sorted_table_are_found():
    frame = independent().assign(
        label=lambda f: pd.factorize(f.label)[0] * 7 % 5, name=lambda f: f.p
    )
    frame = frame.drop(columns="name").sort_values(
        ["label", "q", "y"], ascending=[True, False, True]
    )
    frame["label"] = frame.label * 3 % 5  # labels are sorted by their text, and not by their codes
    assert list(frame.columns[sort_keys(frame.to_numpy(float))]) == ["label", "q", "y"]
    assert sort_keys(frame.sample(frac=1, random_state=0).to_numpy(float)) == []


def visits(spread, seed=0):
    rng = np.random.default_rng(seed)
    person = rng.permutation(np.arange(1500) % 300)
    frame = pd.DataFrame(rng.normal(size=(300, 3))[person], columns=["age", "height", "income"])
    y = frame.age + spread * rng.normal(size=300)[person] + rng.normal(size=1500)
    return frame.assign(y=y), person


@pytest.mark.slow
@pytest.mark.parametrize(("name", "form"), [("patient_id", int), ("Subject", "P{:04}".format)])
def test_an_identifier_whose_rows_are_alike_gives_the_model_of_named_groups(name, form, caplog):
    frame, person = visits(1.5)
    X = frame.drop(columns="y").assign(**{name: list(map(form, person))})
    found = SIANRegressor().fit(X, frame.y)
    assert f"Rows with the same {name!r} have residuals that are alike" in caplog.text
    named = SIANRegressor().fit(X, frame.y, groups=name)
    assert found.terms_ == named.terms_ and not interactions(found)
    np.testing.assert_allclose(found.predict(X), named.predict(X), atol=1e-3)


@pytest.mark.slow
def test_an_identifier_stays_a_feature_if_its_rows_differ_or_are_many_or_it_has_a_kind():
    (alike, person), unlike = visits(1.5), visits(0)[0]
    assert not parsed(unlike.assign(patient_id=person)).dependence
    assert not parsed(unlike.assign(shop_id=person % 25, y=unlike.y + person % 25 % 4)).dependence
    X = alike.drop(columns="y").assign(patient_id=person)
    model = SIANRegressor(kinds={"patient_id": "category"}, K=1).fit(X, alike.y)
    assert ("patient_id",) in model.terms_
