"""What happens, and ratios, read back from the figures and set against the data."""

import numpy as np
import pandas as pd
import pytest
from drawn import marks

from helpers import light, mixed_table
from sian_plug import SIANClassifier, SianError, SIANRegressor


@pytest.fixture(scope="module")
def hours():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, [24, 7, 2], (9000, 3)), columns=["hr", "day", "member"])
    y = (X.hr == 8) * (X.day < 5) * (1 + X.member) * 9 + rng.normal(size=9000)
    model = SIANRegressor(**light(include=[("hr", "day", "member")])).fit(X, y)
    return model, X.assign(observed=y, predicted=model.predict(X))


@pytest.mark.slow
def test_dots_are_the_observed_means_and_lines_the_whole_models(hours):
    model, table = hours
    ax = model.plot(("member", "hr"), view="observed")
    means = table.groupby(["member", "hr"]).mean()
    for member, line, dots in zip((0, 1), ax.lines, marks(ax, "dots"), strict=True):
        assert dots[:, 0].tolist() == list(range(24))
        assert dots[:, 1] == pytest.approx(means.observed[member])
        assert line.get_ydata() == pytest.approx(means.predicted[member])
    assert ax.get_ylabel() == "mean y"


def test_the_two_heat_maps_share_a_scale(hours):
    model, table = hours
    meshes = {v: model.plot("hr × day", view=v).collections[0] for v in ("observed", "predicted")}
    for view, mesh in meshes.items():
        expected = table.pivot_table(view, "day", "hr").to_numpy()
        assert mesh.get_array().data == pytest.approx(expected)
        assert mesh.figure.axes[-1].get_ylabel() == f"{view} mean y"
    assert len({mesh.get_clim() for mesh in meshes.values()}) == 1


@pytest.mark.parametrize("view", ["effect", "observed"])
def test_the_default_panels_find_the_rush_hour(hours, view):
    figure = hours[0].plot(("hr", "day", "member"), view=view, panels="hr").figure
    titles = [ax.get_title() for ax in figure.axes if " = " in ax.get_title()]
    assert len(titles) == 4 and "hr = 8" in titles


@pytest.mark.slow
def test_ratios_relabel_the_scale_and_classes_get_their_shares():
    X, y = mixed_table()
    model = SIANClassifier(**light()).fit(X, y > 1)
    ax, plain = model.plot("member", view="ratio"), model.plot("member")
    assert ax.containers[0].datavalues == pytest.approx(plain.containers[0].datavalues)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert "×1" in labels and ax.get_ylabel() == "odds ratio of y = True"
    assert [float(label[1:]) for label in labels] == pytest.approx(np.exp(ax.get_yticks()))

    thirds = pd.qcut(y, 3, False)
    ax = SIANClassifier(**light()).fit(X, thirds).plot("member", view="observed")
    dots = [each[:, 1] for each in marks(ax, "dots")]
    assert dots == pytest.approx(pd.crosstab(thirds, X.member, normalize="columns").to_numpy())


def test_a_trifling_difference_does_not_fill_the_scale():
    X = pd.DataFrame({"x": np.linspace(0, 1, 600), "flag": np.arange(600) % 2})
    ax = SIANRegressor(**light("spline", K=1)).fit(X, 100 * X.x).plot("flag", view="observed")
    assert np.ptp(ax.get_ylim()) > 9


def test_a_table_without_a_cell_of_ten_rows_has_no_means():
    X, y = mixed_table(9)
    with pytest.raises(SianError, match="No cell of member has 10 rows"):
        SIANRegressor().fit(X, y).plot("member", view="observed")
