"""The means that a model keeps, against pandas' own."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import light, mixed_table
from sian_plug import Feature, Rows, SIANRegressor, load
from sian_plug.contract.families import Logistic, Poisson, Softmax, SquaredError
from sian_plug.files.archive import read_archive
from sian_plug.fitting.scoring.calibration import check_of
from sian_plug.grids.bins import Bins
from sian_plug.model.means import Outcomes, means_by_term

STORED = Path(__file__).parents[1] / "data"
FEATURES = Feature("x"), Feature("hour"), Feature("kind", 50)
TERMS = [(0,), (1,), (2,), (0, 1), (1, 2), (0, 1, 2)]


def random_rows(objective, count, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.lognormal(size=count), rng.integers(24, size=count), rng.zipf(1.5, count) % 50]
    )
    X[rng.random(X.shape) < 0.03] = np.nan
    y = rng.integers(max(objective.outputs, 2), size=count).astype(float)
    offset = np.zeros((count, objective.outputs))
    offset += np.log(rng.uniform(0.1, 5, (count, 1))) * isinstance(objective, Poisson)
    return Rows(X, y, rng.uniform(0.5, 2, count), offset), rng.normal(size=offset.shape)


def means_of(rows, link, objective):
    return means_by_term(TERMS, Outcomes.of(link, rows, objective), rows, FEATURES, objective)


def slots_by_hand(bins, x):
    inside = (bins.lows <= x[:, None]) & (x[:, None] <= bins.highs)
    assert inside.sum(axis=1).max() == 1
    assert bins.is_category or (inside.any(axis=1) | np.isnan(x)).all()
    return np.where(inside.any(axis=1), inside.argmax(axis=1), len(bins.lows) + np.isnan(x))


@pytest.mark.parametrize("objective", [SquaredError(), Poisson(), Logistic(), Softmax(3)], ids=str)
def test_each_cell_of_ten_rows_has_its_weighted_means_and_no_other_has_any(objective):
    rows, link = random_rows(objective, 3000)
    sums = pd.DataFrame(
        {
            "observed": rows.weight * objective.targets(rows.y)[:, -1],
            "predicted": rows.weight * objective.mean(rows.offset + link)[:, -1],
            "volume": rows.weight * np.exp(rows.offset[:, 0]),
            "rows": 1,
        }
    )
    for term, means in means_of(rows, link, objective).items():
        slots = [
            slots_by_hand(bins, rows.X[:, j]) for bins, j in zip(means.bins, term, strict=True)
        ]
        cells = sums.groupby(slots).sum().query("rows >= 10")
        kept = means.rows > 0
        assert means.rows[kept].tolist() == cells.rows.tolist()
        assert means.observed[kept][:, -1] == pytest.approx(cells.observed / cells.volume)
        assert means.predicted[kept][:, -1] == pytest.approx(cells.predicted / cells.volume)
        assert np.isnan(means.observed[~kept]).all() and np.isnan(means.predicted[~kept]).all()


@pytest.mark.parametrize("count", [200, 3000, 30_000])
def test_most_rows_lie_in_a_cell_with_a_mean_and_hours_stay_apart_if_rows_allow(count):
    rows, link = random_rows(SquaredError(), count)
    found = means_of(rows, link, SquaredError())
    assert min(means.rows.sum() for means in found.values()) > 0.7 * count
    assert (len(found[0, 1].bins[1].lows) == 24) == (count > 200)


def test_many_labels_leave_a_number_few_bins_so_that_their_cells_are_filled():
    rows, link = random_rows(SquaredError(), 3000)
    even = Rows(
        np.column_stack([rows.X[:, :2], np.arange(3000) % 50]), rows.y, rows.weight, rows.offset
    )
    labelled = means_of(even, link, SquaredError())[1, 2].rows[:-2, :-2]
    assert labelled.shape == (3, 31) and np.mean(labelled > 0) > 0.95


def test_the_deciles_hold_every_row_however_the_predictions_tie():
    rng = np.random.default_rng(0)
    for _ in range(50):
        count = rng.integers(10, 300)
        link = rng.choice(8, (count, 1), p=rng.dirichlet(np.full(8, 0.4))).astype(float)
        rows = Rows.of(link, link[:, 0], np.ones(count), 1)
        (deciles,) = check_of(link, rows, SquaredError()).deciles
        sizes = [each.rows for each in deciles]
        assert sum(sizes) == count and min(sizes) >= 10 and len(sizes) <= 10
        assert np.average([each.observed for each in deciles], weights=sizes) == pytest.approx(
            link.mean()
        )
    assert check_of(link[:9], rows[:9], SquaredError()).observed == []


def test_a_rare_event_gets_fewer_cells():
    rows, link = random_rows(Logistic(), 3000)
    rare = Rows(rows.X, 1.0 * (np.arange(3000) < 40), rows.weight, rows.offset)
    sizes = [len(means_of(each, link, Logistic())[0,].bins[0].lows) for each in (rows, rare)]
    known = np.mean(~np.isnan(rows.X[:, 0]))  # only those rows can fill a range
    assert sizes == [30, int(40 * known / 5)] == [30, 7]


@pytest.mark.parametrize("seed", range(20))
def test_bins_hold_like_shares_and_a_common_value_stands_alone(seed):
    rng = np.random.default_rng(seed)
    x = np.r_[rng.normal(size=900).round(rng.integers(2, 5)), np.full(600, common := rng.normal())]
    bins = Bins.over(*np.unique(x, return_counts=True), 10, is_category=False)
    groups = pd.Series(x).groupby(bins.locate(x))
    assert (
        groups.min().tolist() == bins.lows.tolist() and groups.max().tolist() == bins.highs.tolist()
    )
    assert groups.quantile(0.5, "lower").tolist() == bins.middles.tolist()
    assert groups.size().max() == 600 == sum(x == common)
    assert groups.size().nlargest(2).min() < 115 and len(groups) <= 11


def test_the_file_holds_the_means_and_nothing_of_a_small_cell(tmp_path):
    X, y = mixed_table()
    X.loc[:8, "colour"], y[:9] = "rare", 1234.5678
    model = SIANRegressor(**light(include=[("colour", "member")])).fit(X, y)
    model.save(tmp_path / "m.sian")
    loaded = load(tmp_path / "m.sian").model_
    assert loaded.components == model.model_.components and loaded.history == model.model_.history
    for term, means in model.model_.means.items():
        np.testing.assert_array_equal(loaded.means[term].observed, means.observed)
    for stored in read_archive(tmp_path / "m.sian")["means"]:
        assert not ((stored["rows"] > 0) & (stored["rows"] < 10)).any()
        assert np.nanmax([stored["observed"], stored["predicted"]]) < 1000


def test_a_model_in_format_6_still_opens_whole():
    model, expected = (
        load(STORED / "format6.sian"),
        json.loads((STORED / "format6.json").read_text()),
    )
    np.testing.assert_allclose(
        model.predict(pd.DataFrame(expected["rows"])), expected["predictions"], atol=1e-6
    )
    X, y = mixed_table()
    colours = model.model_.means[1,].observed[:3, 0]
    assert sorted(colours) == pytest.approx(sorted(y.groupby(X.colour).mean()))
    assert (
        model.model_.history.rows == 900
        and len(model.model_.history.checks["tuning"].deciles[0]) == 10
    )
