"""Intervals between two labels of which one has few events, against a profile likelihood."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import optimize, stats

from commands import record, sian_plug
from helpers import read_workbook
from sian_plug import SIANClassifier, SIANRegressor, SIANSurvival, load

ROWS = 2000
X = pd.DataFrame({"arm": ["old"] * (ROWS + 1) + ["new"] * ROWS})
CHANGE = "arm", ("old", "new")
STORED = Path(__file__).parents[1] / "data"


def events(old, new):
    return 1 * np.r_[np.arange(ROWS + 1) < old, np.arange(ROWS) < new]


def profile_fall(count):
    """How far the likelihood-ratio interval of a Poisson count reaches below its logarithm."""

    def excess(fall):
        gain = stats.poisson.logpmf(count, count) - stats.poisson.logpmf(count, count / np.e**fall)
        return 2 * gain - stats.chi2.ppf(0.95, 1)

    return optimize.brentq(excess, 0, 20)


def fitted(kind, y):
    if kind == "survival":
        days = np.where(y, np.random.default_rng(0).random(len(y)), 1)
        return SIANSurvival(independent=True).fit(X, days, event=y)
    if kind == "classes":
        return SIANClassifier(independent=True).fit(X, y)
    return SIANRegressor(objective="poisson", independent=True).fit(X, 0.001 * y)


@pytest.mark.parametrize("kind", ["classes", "amounts", "survival"])
@pytest.mark.parametrize("count", [1, 3])
def test_the_far_limit_is_that_of_the_labels_own_likelihood(kind, count):
    model = fitted(kind, events(60, count))
    found = model.contrast(X, *CHANGE).iloc[0]
    assert found.estimate - found.low == pytest.approx(profile_fall(count), rel=0.01)
    back = model.contrast(X, "arm", ("new", "old")).iloc[0]
    np.testing.assert_allclose([back.low, back.high], [-found.high, -found.low])


@pytest.mark.parametrize(("y", "open_end"), [(events(30, 0), "low"), (1 - events(30, 0), "high")])
def test_a_label_with_no_events_or_nothing_else_leaves_one_end_open(y, open_end):
    found = fitted("classes", y).contrast(X, *CHANGE).iloc[0][["low", "high"]]
    assert np.isinf(found.pop(open_end))
    exact = stats.contingency.odds_ratio([[0, ROWS], [30, ROWS - 29]]).confidence_interval()
    near = found.item() * (-1 if open_end == "low" else 1)
    assert 0 < near < -np.log(exact.high), "it shows the effect, and claims no more than is exact"


def test_a_number_with_two_values_is_treated_as_two_labels():
    coded = 1 * (X == "new")
    model = SIANClassifier(independent=True).fit(coded, events(30, 0))
    assert model.contrast(coded, "arm", (0, 1)).ratio_low.item() == 0


def test_a_class_that_a_label_lacks_has_no_lower_limit_and_the_others_no_upper():
    y = np.where(events(30, 0), "c", np.tile(["a", "b"], ROWS + 1)[1:])
    found = fitted("classes", y).contrast(X, *CHANGE)
    assert np.isinf(found[["low", "high"]]).to_numpy().tolist() == [[0, 1], [0, 1], [1, 0]]


def test_the_p_value_is_that_at_which_the_widened_interval_reaches_zero():
    few = pd.DataFrame({"arm": ["old"] * 1000 + ["new"] * 3})
    model = SIANClassifier(independent=True).fit(few, np.r_[np.arange(1000) < 30, 1, 0, 0])
    p_value = model.contrast(few, *CHANGE).p_value.item()
    at_that_level = model.contrast(few, *CHANGE, level=1 - p_value).iloc[0]
    assert at_that_level.low == pytest.approx(0, abs=1e-4)
    assert at_that_level.high < 2 * at_that_level.estimate - 0.1, "the low end was widened"


@pytest.mark.parametrize(
    ("y", "shown", "end"), [(events(30, 0), 0, "low"), (1 - events(30, 0), "no limit", "high")]
)
def test_every_output_shows_an_open_end(y, shown, end, tmp_path):
    model = fitted("classes", y)
    model.save(saved := tmp_path / "m.sian")
    X.to_csv(data := tmp_path / "t.csv", index=False)
    command = f"contrast {saved} --data {data} --change arm=old:new"
    assert record(command)["effects"][0][end] is None
    assert {"low": "0.000 to ", "high": " to inf"}[end] in sian_plug(command).stdout

    load(saved).export(book := tmp_path / "m.xlsx")
    sheet = read_workbook(book, header=2, sheet_name=1).set_index("arm")
    assert sheet[f"odds ratio {end}"].to_dict() == {"old": 1, "new": shown}

    ax = model.plot_contrast(X, *CHANGE, ax=Figure().add_subplot())
    assert ax.lines[-1].get_marker() == {"low": "<", "high": ">"}[end]
    assert np.isfinite(ax.collections[0].get_segments()).all()
    model.refit(X, y).changes_.report(tmp_path / "changes.html")


def test_format_11_keeps_its_events():
    expected = json.loads((STORED / "format11.json").read_text())
    model, rows = load(STORED / "format11.sian"), pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict_proba(rows), expected["probabilities"], rtol=1e-6)
    for label, ends in expected["odds ratios against a"].items():
        found = model.contrast(rows, "kind", ("a", label))[["ratio_low", "ratio_high"]]
        np.testing.assert_allclose(found.iloc[0], ends, rtol=1e-5)
