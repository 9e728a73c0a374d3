"""The notes on a row, or on weights, that outweigh the rest."""

import re

import numpy as np
import pytest

from commands import sian_plug
from helpers import brief, planted_pair
from sian_plug import Job, SIANRegressor, Table
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.preparation.data_options import DataOptions

X, Y = planted_pair(1500)
RNG = np.random.default_rng(0)


def prepared(y, folds=1, **options):
    table = Table(X[: len(y)].assign(y=y, years=np.linspace(0.1, 1, len(y))), "y", "regression")
    return folds_of(DataOptions("t", **options).parse(table), folds, Job())


@pytest.mark.slow
def test_a_dominant_row_is_named_by_its_label_with_its_share(caplog):
    y = Y.mask(Y.index == 700, 100).mask(Y.index < 5)
    SIANRegressor(**brief()).fit(X.set_axis(X.index + 1000), y.to_numpy())
    share = (100 - y.mean()) ** 2 / ((y - y.mean()) ** 2).sum()
    assert f"is 100 in row 1700. That row holds {share:.0%} of" in caplog.text


def test_so_is_the_first_of_a_few(caplog):
    prepared(Y.mask(Y.index < 5, 999))
    assert re.search(r"is 999 in row [0-4]\. That row and [12] more hold [5-7]\d% of", caplog.text)


def test_in_a_file_it_is_named_by_its_line(tmp_path):
    X.assign(y=Y.mask(Y.index == 700, 100)).to_csv(tmp_path / "t.csv", index=False)
    result = sian_plug(f"detect --data {tmp_path}/t.csv --target y --reference xgboost --K 1")
    assert "is 100 in row 702" in result.stderr


def test_it_is_named_among_the_test_rows_too(caplog):
    prepared(Y.mask(Y.index == 700, 100), folds=3)
    assert sorted(re.findall("row 700.* sway the (.*?)\\.", caplog.text)) == [
        "fit",
        "fit",
        "test metrics",
    ]


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (Y, {}),
        (np.exp(Y), {"objective": "gamma"}),
        (RNG.lognormal(0, 1, 1500), {}),
        (np.append(Y[:11], 6), {}),
        (np.ones(1500), {}),
        (np.isin(range(1500), [3]) * 1.0, {}),
        (np.isin(range(1500), [3, 1400]) * 1.0, {"exposure": "years"}),
        (RNG.poisson(0.05, 1500), {"exposure": "years"}),
    ],
    ids=["normal", "gamma", "skewed", "small", "constant", "one event", "two events", "counts"],
)
def test_ordinary_tables_get_no_such_note(y, options, caplog):
    prepared(y, **options)
    assert "sway" not in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weight", "is_noted"),
    [
        (RNG.lognormal(0, 2.5, 1500), True),
        (np.append(1000, np.ones(1499)), True),
        (RNG.lognormal(0, 0.8, 1500), False),
        (np.arange(1500) % 10 == 0, False),
    ],
)
def test_very_uneven_weights_get_their_effective_number_of_rows(weight, is_noted, caplog):
    SIANRegressor(**brief(K=1)).fit(X, Y, weight * 1.0)
    effective = 1500 / (1 + (weight.std() / weight.mean()) ** 2)
    noted = re.findall(r"effective number of rows is (\d+), out of 1,500", caplog.text)
    assert noted == [f"{effective:.0f}"] * is_noted
    assert ("effective" in caplog.text) == is_noted
