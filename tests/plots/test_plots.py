"""What is drawn is read back from the figure, and set against `contributions`."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from drawn import curves, marks, strip
from matplotlib import font_manager, pyplot
from matplotlib.text import Text

from helpers import AWKWARD, awkward_model, light, mixed_table, uniform
from sian_plug import SIANClassifier, SianError, SIANRegressor, decompose, load
from sian_plug.contract.selection import PruningStep
from sian_plug.plots.history_charts import path_chart
from sian_plug.plots.painter import paint
from sian_plug.plots.views.term_views import View


@pytest.fixture(scope="module")
def mixed():
    X, y = mixed_table()
    return SIANRegressor(**light()).fit(X, y), X


@pytest.fixture(scope="module")
def triple():
    """Rows on a band along a = b, with missing values in b."""
    X = pd.DataFrame(uniform(6000, 3), columns=list("abc"))
    X = X.assign(
        b=(X.a + X.b / 2).mask(X.index % 10 == 0),
        kind=np.where(X.c > 0, "u", "v"),
        c=uniform(6000, 1, 1),
    )

    def f(X):
        return X.a * X.b.fillna(2) * (X.c + (X.kind == "u")) + X.c

    return decompose(f, X, "fanova", 3, budget=200_000), X


def contribution(model, X, labels, **values):
    rows = X.iloc[np.zeros(max(map(np.size, values.values())), int)].assign(**values)
    return model.contributions(rows)[labels].sum(axis=1).to_numpy()


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def texts(ax):
    return [text.get_text() for text in ax.figure.findobj(Text)]


def test_a_curve_and_the_place_of_its_missing_values(mixed):
    model, X = mixed
    ax = model.plot("age")
    (curve,), (((place, missing),),) = curves(ax), marks(ax, "dashes")
    assert curve.y == pytest.approx(contribution(model, X, ["age"], age=curve.x))
    assert [missing] == pytest.approx(contribution(model, X, ["age"], age=np.nan))
    assert (ticks(ax.xaxis)[-1], ax.get_xticks()[-1]) == ("(missing)", place)
    assert curve.x.max() < place < ax.get_xlim()[1]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "effect on y")


def test_bars_stand_over_their_labels_and_the_rows_shares(mixed):
    model, X = mixed
    ax = model.plot(("colour",))
    assert ticks(ax.xaxis) == ["blue", "NA", "red"]
    expected = contribution(model, X, ["colour"], colour=ticks(ax.xaxis))
    assert ax.containers[0].datavalues == pytest.approx(expected)
    counts = X.colour.value_counts()[ticks(ax.xaxis)]
    assert strip(ax) / strip(ax).max() == pytest.approx(counts / counts.max(), abs=5e-4)


@pytest.mark.parametrize("with_subsets", [False, True])
def test_a_line_for_each_level(mixed, with_subsets):
    model, X = mixed
    ax = model.plot(("colour", "size"), with_subsets=with_subsets)
    labels = ["size × colour", *["size", "colour"] * with_subsets]
    legend = ax.get_legend()
    by_colour = {
        h.get_color(): t.get_text()
        for h, t in zip(legend.legend_handles, legend.texts, strict=True)
    }
    assert len(curves(ax)) == len(by_colour) == 3
    for curve in curves(ax):
        at = {"size": curve.x, "colour": by_colour[curve.colour]}
        assert curve.y == pytest.approx(contribution(model, X, labels, **at))


def mesh_of(ax):
    (mesh,) = ax.collections
    corners = mesh.get_coordinates()
    centres = (corners[:-1, :-1] + corners[1:, 1:]) / 2
    return mesh, centres[..., 0], centres[..., 1]


def test_a_heat_map_has_the_terms_values_and_fades_where_no_rows_are(triple):
    parts, X = triple
    ax = parts.plot("a × b")
    mesh, a, b = mesh_of(ax)
    assert (ax.get_xlabel(), ax.get_ylabel(), ticks(ax.yaxis)[-1]) == ("a", "b", "(missing)")
    assert mesh.get_array().mask[-2].all()  # what sets the missing values apart
    b[-2:] = np.nan
    expected = contribution(parts, X, ["a × b"], a=a.ravel(), b=b.ravel()).reshape(a.shape)
    assert np.delete(mesh.get_array().data, -2, 0) == pytest.approx(np.delete(expected, -2, 0))
    opacity = mesh.get_alpha()
    assert (opacity[abs(a - b) < 0.3] > 0.95).all()
    assert (opacity[abs(a - b) > 1.1] < 0.15).all()
    assert (opacity[-1] > 0.95).all()


def test_small_multiples_share_one_colour_scale(triple):
    parts, X = triple
    host = parts.plot(("a", "c", "kind"), with_subsets=True)
    panels = [ax for ax in host.figure.axes if " = " in ax.get_title()]
    assert [panel.get_title() for panel in panels] == ["kind = u", "kind = v"]
    assert len({panel.collections[0].get_clim() for panel in panels}) == 1
    inside = ["a", "c", "kind", "a × c", "a × kind", "c × kind", "a × c × kind"]
    for panel, kind in zip(panels, "uv", strict=True):
        mesh, a, c = mesh_of(panel)
        expected = contribution(parts, X, inside, a=a.ravel(), c=c.ravel(), kind=kind)
        assert mesh.get_array().data.ravel() == pytest.approx(expected)


def test_a_number_gets_panels_at_the_values_in_their_titles(triple):
    parts, X = triple
    panels = [ax for ax in parts.plot(("a", "b", "c")).figure.axes if " = " in ax.get_title()]
    slices = [float(panel.get_title().removeprefix("c = ")) for panel in panels]
    # The term grows with |c|, so the strongest value of each quarter is at its outer end.
    assert slices == [-1, -0.4, 0.5, 1]  # in steps of 0.1, of which -0.5 is in the first quarter
    mesh, a, b = mesh_of(panels[0])
    expected = contribution(
        parts, X, ["a × b × c"], a=a[:-2].ravel(), b=b[:-2].ravel(), c=slices[0]
    )
    assert mesh.get_array().data[:-2].ravel() == pytest.approx(expected, abs=2e-3)


def test_the_user_picks_the_panels(triple):
    parts, X = triple
    host = parts.plot(("a", "c", "kind"), panels={"a": [-0.5, 0.8]})
    panels = [ax for ax in host.figure.axes if " = " in ax.get_title()]
    values = [float(panel.get_title().removeprefix("a = ")) for panel in panels]
    assert values == pytest.approx([-0.5, 0.8], abs=0.05)
    for panel, a in zip(panels, values, strict=True):
        for curve, kind in zip(curves(panel), "uv", strict=True):
            at = {"a": a, "c": curve.x, "kind": kind}
            assert curve.y == pytest.approx(contribution(parts, X, ["a × c × kind"], **at))


@pytest.mark.parametrize(
    ("term", "options", "message"),
    [
        ("a × c × kind", {"panels": "knd"}, "Did you mean 'kind'"),
        ("a × c × kind", {"panels": {"kind": "w"}}, "value of kind"),
        ("a × c × kind", {"panels": {"a": 7}}, "covers a from"),
        ("a × c × kind", {"panels": {"a": 0, "c": 0}}, "one feature"),
        ("a", {"panels": "a"}, "three features"),
        ("a", {"view": "means"}, "observed"),
        ("a", {"view": "ratio"}, "two classes"),
        ("a", {"view": "observed"}, "keeps its rows' means"),
        ("a × c", {"view": "observed", "with_subsets": True}, "whole model"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(triple, term, options, message):
    with pytest.raises(SianError, match=message):
        triple[0].plot(term, **options)


def test_a_curve_fades_between_clusters_and_an_outlier_does_not_squeeze_it():
    x = np.r_[uniform(999, 1)[:, 0] + np.repeat([0, 10], [500, 499]), 1e6]
    ax = decompose(lambda X: np.tanh(X.x), pd.DataFrame({"x": x})).plot("x")
    at, solid = ax.lines[-1].get_data()
    assert at.max() < 11
    assert np.isnan(solid[(at > 2) & (at < 8)]).all()
    assert np.isfinite(solid[(at < 0.8) | (at > 9.2)]).all()
    assert any(text.endswith("to 1000000.") for text in texts(ax))


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_feature_gets_a_log_scale_that_covers_its_rows(sign):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"amount": sign * np.exp(rng.normal(0, 2.5, 1500))}).mask(
        rng.random((1500, 1)) < 0.05
    )
    model = SIANRegressor(**light("spline", K=1)).fit(X, np.log(X.amount.abs().fillna(1)))
    for view in ("observed", "effect"):
        ax = model.plot("amount", view=view)
        assert any("log scale" in text for text in texts(ax))
        pixels = ax.transData.transform(np.column_stack([X.amount.dropna(), X.amount.dropna()]))[
            :, 0
        ]
        places = (pixels - ax.bbox.x0) / ax.bbox.width
        assert np.mean((places < 0) | (places > 1)) <= 0.02
        assert np.ptp(np.quantile(places, [0.25, 0.75])) > 0.15
    (curve,) = curves(ax)
    assert curve.y == pytest.approx(contribution(model, X, ["amount"], amount=curve.x))
    assert curve.y.min() < -5
    lowest, highest = View.of_effect(model._effects(), (0,)).extremes()
    at = np.array([float(end.place.split(" = ")[1]) for end in (lowest, highest)])
    assert [lowest.value, highest.value] == pytest.approx(
        contribution(model, X, ["amount"], amount=at)
    )
    assert all(np.isclose(X.amount, each, rtol=0.2, atol=0).any() for each in at)


def test_dates_and_small_steps_on_large_numbers_read_in_their_own_units():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=700)})
    model = SIANRegressor(**light(K=1)).fit(days, days.day.dt.day_of_week == 5)
    assert ticks(model.plot("day.weekday").xaxis) == [
        "Mon",
        "Tue",
        "Wed",
        "Thu",
        "Fri",
        "Sat",
        "Sun",
    ]
    X = pd.DataFrame({"dose": [1000.25, 1000.5, 1000.75] * 9})
    assert ticks(decompose(lambda X: X.dose, X).plot("dose").xaxis) == [
        "1000.25",
        "1000.5",
        "1000.75",
    ]


def test_values_that_were_stored_in_single_precision_read_as_typed():
    X = pd.DataFrame({"size": np.tile(np.float32([38.7, 39.1, 40.3]), 9).astype(float)})
    assert ticks(decompose(lambda X: X["size"], X).plot("size").xaxis) == ["38.7", "39.1", "40.3"]


@pytest.mark.slow
def test_each_class_has_a_curve_and_a_pair_names_its_class():
    X, y = mixed_table()
    model = SIANClassifier(**light()).fit(X, pd.qcut(y, 3, ["low", "mid", "top"]).astype(str))
    for curve, name in zip(curves(model.plot("size")), model.classes_, strict=True):
        expected = contribution(model, X, [("size", name)], size=curve.x)
        assert curve.y == pytest.approx(expected)
    ax = model.plot("size × colour", class_="mid")
    blue = curves(ax)[0]
    expected = contribution(model, X, [("size × colour", "mid")], size=blue.x, colour="blue")
    assert blue.y == pytest.approx(expected)
    assert "y = mid" in ax.get_ylabel()
    assert f"y = {model.predict(X[:1])[0]}" in model.plot_waterfall(X[:1]).get_xlabel()
    with pytest.raises(SianError, match="Did you mean 'mid'"):
        model.plot("size", class_="mdi")


def test_a_waterfall_leads_from_the_intercept_to_the_prediction(mixed):
    model, X = mixed
    row = X.query("colour == 'red' and size > 0.9")[:1]
    ax = model.plot_waterfall(row.iloc[0], most=2)
    parts = model.contributions(row).iloc[0].sort_values(key=abs, ascending=False)
    bars = ax.containers[0]
    assert bars.datavalues == pytest.approx([*parts[:2], parts[2:].sum()])
    ends = model.intercept_ + bars.datavalues.cumsum()
    assert [bar.get_x() for bar in bars] == pytest.approx([model.intercept_, *ends[:-1]])
    assert ends[-1] == pytest.approx(model.predict(row)[0])
    assert ticks(ax.yaxis)[0] == f"size = {row['size'].item():.4g}, colour = red"
    with pytest.raises(SianError, match="one row"):
        model.plot_waterfall(X)


def test_importances_the_search_and_the_pruning_path(mixed):
    model, _ = mixed
    ax = model.plot_importances()
    assert ticks(ax.yaxis) == [" × ".join(term) for term in model.terms_]
    assert ax.containers[0].datavalues == pytest.approx(model.importances_)

    pairs = np.array([s for term, s in model.candidates_.items() if len(term) == 2])
    ax = model.plot_search()
    drawn = marks(ax, "dashes")[1][:, 0]
    assert sorted(drawn) == pytest.approx(sorted(pairs / pairs.max()))
    lengths = [length for bars in ax.containers for length in bars.datavalues]
    assert [text.get_text() for text in ax.texts] == [f"{length:.0%}" for length in lengths]

    lines, path = model.plot_pruning().lines, model.model_.history.path
    for style, loss in [("-", "validation_loss"), ("--", "train_loss")]:
        points = {
            tuple(xy) for line in lines if line.get_linestyle() == style for xy in line.get_xydata()
        }
        assert points == {(sum(step.counts), getattr(step, loss)) for step in path}


def test_each_order_of_the_pruning_path_starts_from_the_fit_that_it_builds_on():
    chosen = [(5,), (5, 10), (5, 10, 5), (5, 2, 20)]  # the last is the wide model
    fits = [(5,), (5, 2), (5, 10), (5, 10, 5), (5, 10, 5, 9), (5, 2, 20)]
    ax = paint(path_chart([PruningStep(counts, 0.5, 0.5, counts in chosen) for counts in fits], 27))
    drawn = [line.get_xdata().tolist() for line in ax.lines[::2]]
    assert drawn == [[5], [5, 7, 15], [15, 20, 27], [20, 29]]


@pytest.mark.slow
def test_plots_go_into_the_users_axes_and_save_in_every_format(triple, tmp_path):
    parts, _ = triple
    figure, axes = pyplot.subplots(1, 3, layout="constrained", figsize=(14, 4))
    for ax, term in zip(axes, ["a", ("a", "b"), ("a", "b", "c")], strict=True):
        assert parts.plot(term, ax=ax) is ax
    assert len(pyplot.get_fignums()) == 1
    for form, start in [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]:
        figure.savefig(tmp_path / f"a.{form}")
        assert (tmp_path / f"a.{form}").read_bytes().startswith(start)
    with pytest.raises(SianError, match="Did you mean 'kind'"):
        parts.plot("knd")


@pytest.mark.slow
@pytest.mark.parametrize(
    "kinds",
    [*product("ncfm", repeat=2), *map(tuple, ["nnn", "mmm", "ccc", "fcm", "1nc"])],
    ids="".join,
)
def test_any_mix_of_features_is_drawn_without_a_warning(kinds, tmp_path):
    rng = np.random.default_rng(0)
    draw = {
        "n": lambda: rng.lognormal(size=600),
        "c": lambda: rng.choice(["a", "a rather long label", "_b"], 600),
        "f": lambda: rng.integers(4, size=600),
        "m": lambda: np.char.add("label ", rng.zipf(1.3, 600).clip(0, 80).astype(str)),
        "1": lambda: np.ones(600),
    }
    X = pd.DataFrame({f"x{j}": draw[kind]() for j, kind in enumerate(kinds)}).mask(
        rng.random((600, len(kinds))) < 0.1
    )
    parts = decompose(lambda X: X.isna().prod(axis=1), X, order=3, budget=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ax = parts.plot(X.columns)
        ax.figure.savefig(tmp_path / "a.png")
    assert "(missing)" in texts(ax)


@pytest.mark.slow
def test_users_text_shows_as_typed():
    model, X = awkward_model()
    has_chinese = any(
        ord("温") in font_manager.get_font(font.fname).get_charmap()
        for font in font_manager.fontManager.ttflist
        if "Last Resort" not in font.name
    )
    axes = [model.plot(term) for term in model.terms_]
    axes += [model.plot_importances(), model.plot_search(), model.plot_waterfall(X[:1])]
    for ax in axes:
        with warnings.catch_warnings():
            warnings.simplefilter("error" if has_chinese else "ignore")
            ax.figure.canvas.draw()
        assert not any(t.get_parse_math() for t in ax.figure.findobj(Text) if "$" in t.get_text())
    shown = {text for ax in axes for text in texts(ax)}
    assert shown >= set(AWKWARD)


def test_a_rare_value_with_a_large_effect_stays_in_view():
    X = pd.DataFrame({"x": uniform(5000, 1)[:, 0], "flag": np.arange(5000) < 30})
    parts = decompose(lambda X: X.flag * (100 + 50 * X.x) + X.x, X)
    assert parts.plot("flag").get_ylim()[1] > 99
    assert parts.plot(("x", "flag")).get_ylim()[1] > 40
    model = SIANRegressor(**light("spline", K=1)).fit(X, 100 * X.flag + X.x)
    view = View.of_effect(model._effects(), (1,))
    _, highest = view.extremes()
    assert (highest.value, highest.place) == (pytest.approx(100, abs=3), "flag = True")


def test_the_rows_of_a_column_that_is_mostly_zeros_lie_at_zero():
    X = pd.DataFrame({"loss": np.r_[np.zeros(4000), np.linspace(1000, 2000, 1000)]})
    ax = decompose(lambda X: X.loss, X).plot("loss")
    at, solid = ax.lines[-1].get_data()
    assert np.isnan(solid[(at > 0) & (at < 450)]).all()
    bars = strip(ax)
    assert bars[(at > 0) & (at < 450)].max() == 0
    # The spike has a wide bar with its share, and doesn't flatten the others.
    assert [text.get_text().strip() for text in ax.texts] == ["80%"]
    (spike,) = (each for each in ax.collections if each.get_linewidth()[0] > 3)
    assert [segment[0, 0] for segment in spike.get_segments()] == [0]
    assert np.median(bars[at > 1100]) > bars.max() / 2


def test_labels_keep_their_difference_their_order_and_their_scale():
    X = pd.DataFrame(
        {
            "office": [
                f"Northern regional office {n % 4} of the sales division" for n in range(99)
            ],
            "grade": pd.Categorical(
                ["top", "low", "mid"] * 33, ["low", "mid", "top"], ordered=True
            ),
            "day": pd.date_range("2024-08-14", periods=99),
            "tiny": np.linspace(0, 1e-13, 99),
        }
    )
    parts = decompose(lambda X: 1e6 + X.tiny * 1e13, X, order=1)
    assert all(str(n) in label for n, label in enumerate(ticks(parts.plot("office").xaxis)))
    assert ticks(parts.plot("grade").xaxis) == ["low", "mid", "top"]
    assert ticks(parts.plot("day").xaxis) == ["2024-09-01", "2024-10-01", "2024-11-01"]
    assert ticks(parts.plot("tiny").xaxis)[:3] == ["0", "2e-14", "4e-14"]
    waterfall = parts.plot_waterfall(X[:1])
    assert "day = 2024-08-14" in ticks(waterfall.yaxis)
    assert waterfall.get_title() == "From 1000000.5 to 1000000"


@pytest.mark.slow
def test_an_ordered_category_keeps_its_order_in_every_plot_and_after_saving(tmp_path):
    order, rng = ["low", "middle", "high"], np.random.default_rng(0)
    codes = rng.choice(3, 1500, p=[0.2, 0.3, 0.5])
    grade = pd.Categorical.from_codes(codes, [*order, "unused"], ordered=True)
    X = pd.DataFrame(rng.uniform(-1, 1, (1500, 2)), columns=["a", "b"]).assign(grade=grade)
    model = SIANRegressor(**light(K=3, objective="squared_error")).fit(
        X, codes * (1 + X.a) * (1 + X.b)
    )
    model.save(tmp_path / "m.sian")
    for each in (model, load(tmp_path / "m.sian")):
        for term in ("grade", ("a", "grade"), ("a", "b", "grade")):
            figure = each.plot(term).get_figure(root=True)
            texts = [text.get_text().removeprefix("grade = ") for text in figure.findobj(Text)]
            assert list(dict.fromkeys(text for text in texts if text in order)) == order


def test_a_label_keeps_its_colour_where_the_means_leave_a_rare_one_out():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(2000), "coast": rng.choice(["bay", "ocean"], 2000)})
    X.loc[:4, "coast"] = "island"
    y = X.x * (X.coast == "bay") + rng.normal(0, 0.1, 2000)
    model = SIANRegressor(**light("spline", K=1, include=[("x", "coast")])).fit(X, y)

    def colours(view):
        legend = model.plot("x × coast", view=view).get_legend()
        pairs = zip(legend.texts, legend.legend_handles, strict=True)
        return {text.get_text(): handle.get_color() for text, handle in pairs}

    effect = colours("effect")
    assert len(set(effect.values())) == 3
    assert colours("observed") == {name: effect[name] for name in ("bay", "ocean")}


def test_a_map_fades_in_the_corners_that_two_normal_features_leave_empty():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 3)), columns=list("abc"))
    parts = decompose(lambda X: X.prod(axis=1), X, "fanova", 3, budget=20_000)
    view = View.of_effect(parts._effects(), (0, 1, 2))
    for end in view.extremes():
        place = pd.Series(dict(part.split(" = ") for part in end.place.split(", "))).astype(float)
        assert np.linalg.norm(X - place, axis=1).min() < 0.75, end.place
