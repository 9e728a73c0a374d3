"""The bands that are drawn are read back from the figure, and set against `band`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Text

from helpers import light, mixed_table
from model.least_squares import least_squares
from sian_plug import GridFunction, SIANClassifier, decompose
from sian_plug.model.bands import Band, Interval
from sian_plug.plots.views.opacity import SOLID
from sian_plug.plots.views.term_views import View


@pytest.fixture(scope="module")
def mixed():
    X, y = mixed_table()
    y += X["size"] * X.age.fillna(1) / 4 + np.random.default_rng(1).normal(0, 1, len(y))
    return least_squares(X, y, [(0, 1), (1, 3), (0, 2), (2, 3), (0, 1, 3)]), X


def band(model, term, **values):
    return model.band(term, pd.DataFrame(values)).to_numpy()


def ribbons(ax):
    """Each ribbon's positions, and its two ends there."""
    shapes = (each for each in ax.collections if isinstance(each, PolyCollection))
    outlines = (pd.DataFrame(each.get_paths()[0].vertices, columns=["x", "y"]) for each in shapes)
    ends = (outline.groupby("x").y.agg(["min", "max"]) for outline in outlines)
    return [(each.index.to_numpy(), each.to_numpy()) for each in ends]


def whiskers(ax):
    """Each set of whiskers' positions, and their two ends."""
    sets = (np.array(c.get_segments()) for c in ax.collections if isinstance(c, LineCollection))
    return [(segments[:, 0, 0], segments[:, :, 1]) for segments in sets]


def hatchings(ax):
    return [patch.get_path() for patch in ax.patches if patch.get_hatch()]


def keys(ax):
    lines = (line for text in ax.figure.findobj(Text) for line in text.get_text().splitlines())
    return [line for line in lines if "band" in line]


def test_a_curve_has_a_ribbon_and_its_missing_value_has_whiskers(mixed):
    model, _ = mixed
    ax = model.plot("age")
    ((at, ends),), ((place, missing),) = ribbons(ax), whiskers(ax)
    assert ends == pytest.approx(band(model, "age", age=at))
    assert missing == pytest.approx(band(model, "age", age=[np.nan]))
    assert place == ax.get_xticks()[-1]
    assert keys(ax) == ["Shaded: the pointwise 95% band."]
    low, high = ax.get_ylim()
    assert low < ends[abs(at) < 1].min() and missing.max() < high


def test_each_line_of_a_pair_has_its_own_ribbon(mixed):
    model, _ = mixed
    ax = model.plot(("size", "colour"))
    for (at, ends), text in zip(ribbons(ax), ax.get_legend().texts, strict=True):
        assert ends == pytest.approx(band(model, "size × colour", size=at, colour=text.get_text()))


def test_the_missing_values_of_several_lines_stand_side_by_side(mixed):
    ax = mixed[0].plot(("age", "member"))
    ((first,), _), ((second,), _) = whiskers(ax)
    assert ribbons(ax)[0][0].max() < first < ax.get_xticks()[-1] < second < ax.get_xlim()[1]


def test_each_bar_has_whiskers(mixed):
    model, _ = mixed
    ax = model.plot(("colour", "member"))
    colours = [label.get_text() for label in ax.get_xticklabels()]
    for (at, ends), bars, member in zip(
        whiskers(ax), ax.containers[:2], [False, True], strict=True
    ):
        assert at == pytest.approx([bar.get_center()[0] for bar in bars])
        assert ends == pytest.approx(band(model, "colour × member", colour=colours, member=member))
    assert keys(ax) == ["Whiskers: the pointwise 95% band."]


def test_a_heat_map_is_hatched_where_it_is_solid_and_the_band_includes_zero(mixed):
    model, _ = mixed
    ax = model.plot(("size", "age"))
    corners, (hatching,) = ax.collections[0].get_coordinates(), hatchings(ax)
    centres = (corners[:-1, :-1] + corners[1:, 1:]) / 2  # (age, size, 2)
    is_hatched = np.array([hatching.contains_points(row) for row in centres])
    centres[-1, :, 1] = np.nan
    low, high = band(
        model, "size × age", size=centres[..., 0].ravel(), age=centres[..., 1].ravel()
    ).T
    expected = ((low <= 0) & (high >= 0)).reshape(is_hatched.shape)
    opacity = View.of_effect(model._effects(), (0, 2)).opacity.T
    expected &= np.insert(opacity >= SOLID, -1, False, axis=0)  # the row before the missing
    assert 0.02 < expected.mean() < 0.98
    np.testing.assert_array_equal(is_hatched, expected)
    assert keys(ax) == ["Hatched: the pointwise 95% band includes zero."]


def test_only_a_pure_main_effect_or_pair_of_a_model_has_a_band(mixed):
    model, X = mixed
    axes = [
        model.plot(("size", "colour"), with_subsets=True),
        model.plot(("size", "age"), with_subsets=True),
        model.plot(("size", "colour", "member")),
        decompose(lambda X: X["size"], X, order=1).plot("size"),
    ]
    plots = (ax for host in axes for ax in host.figure.axes if ax.get_label() != "<colorbar>")
    for ax in plots:
        assert not (ribbons(ax) or whiskers(ax) or hatchings(ax) or keys(ax))
    assert ribbons(model.plot("size", with_subsets=True))


def with_errors(model, error):
    """Give every main effect the standard error `error(knots)`, in the units of the link."""
    grids = [each.grid for each in model.model_.histograms if len(each.grid.term) == 1]
    errors = [error(np.append(grid.axes[0].knots, 0)) / model.model_.units.scale for grid in grids]
    bands = {}
    for grid, own in zip(grids, errors, strict=True):
        cells = own.reshape(len(own), -1)
        interval = Interval(GridFunction(grid, 0 * cells), GridFunction(grid, cells))
        bands[grid.term] = Band(interval, interval)
    model.model_ = replace(model.model_, bands=bands)
    return model


def test_a_wide_band_in_a_sparse_tail_does_not_flatten_the_curve():
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=3000)})
    model = least_squares(X, X.x, [(0,)])
    ax = with_errors(model, lambda x: np.where(abs(x) > 2.5, 100, 0.5)[:, None]).plot("x")
    ((at, ends),), (low, high) = ribbons(ax), ax.get_ylim()
    assert ends.max() > 100 and high - low < 2.5 * np.ptp(X.x)
    assert low < ends[abs(at) < 1.5].min() and ends[abs(at) < 1.5].max() < high


def test_the_band_of_an_effect_of_nearly_zero_is_in_view():
    X = pd.DataFrame({"x": np.linspace(0, 1, 500)})
    ax = with_errors(least_squares(X, X.x, [(0,)]), lambda x: np.full((len(x), 1), 50)).plot("x")
    ((_, ends),), (low, high) = ribbons(ax), ax.get_ylim()
    assert low < ends.min() < -90 and 90 < ends.max() < high


def test_each_class_has_its_own_ribbon():
    X, y = mixed_table()
    model = SIANClassifier(**light(K=1)).fit(X, pd.qcut(y, 3, ["low", "mid", "top"]).astype(str))
    with_errors(model, lambda x: np.tile([1.0, 2.0, 3.0], (len(x), 1)))
    drawn = ribbons(model.plot("size")) + ribbons(model.plot("size", class_="mid"))
    for (at, ends), name in zip(drawn, ["low", "mid", "top", "mid"], strict=True):
        expected = model.band("size", pd.DataFrame({"size": at})).xs(name, axis=1, level=1)
        assert ends == pytest.approx(expected.to_numpy())
