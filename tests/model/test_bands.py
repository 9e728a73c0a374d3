"""Bands are set against the textbook's standard errors for balanced designs."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pandas.api.types import is_float_dtype

from helpers import numbers, uniform
from model.least_squares import LeastSquares, basis, least_squares
from sian_plug import Feature, Rows, Shapes, SianError, installed, load
from sian_plug.contract.errors import on_command_line
from sian_plug.contract.families import Softmax, SquaredError
from sian_plug.files.archive import read_archive, write_archive
from sian_plug.model.bands import BandMaker
from sian_plug.model.purification import purify
from sian_plug.plugging.registry import Entry

Z_95, Z_50 = 1.959964, 0.674490
PAIR = [(0,), (1,), (0, 1)]


def crossed(repeats=1, **values):
    return pd.DataFrame(list(product(*values.values())) * repeats, columns=list(values))


def noise(X):
    return np.random.default_rng(0).normal(0, 7, len(X))


def unfitted_noise(X, term):
    """Noise of which `term` fits nothing, so that purification has no pure part to divide."""
    levels = [0 if is_float_dtype(X[name]) else X[name].nunique() for name in X]
    codes = [X[name].astype("category").cat.codes.replace(-1, np.nan) for name in X]
    columns = [
        code if count else X[name] for name, code, count in zip(X, codes, levels, strict=True)
    ]
    design = basis(np.column_stack(columns), term, levels)
    return noise(X) - design @ np.linalg.lstsq(design, noise(X))[0]


def sigma_of(model, X, y, parameters):
    return np.sqrt(((y - model.predict(X)) ** 2).sum() / (len(X) - parameters))


def half_width(model, term, X, level=0.95):
    band = model.band(term, X, level)
    np.testing.assert_allclose(band.mean(axis=1), model.component(term, X), atol=1e-9)
    return ((band.high - band.low) / 2).to_numpy()


@pytest.fixture(scope="module")
def two_way():
    X = crossed(40, a=list("pqr"), b=["s", "t", "u", None])
    y = 100 + 30 * (X.a == "p") + 40 * X.b.isna() + unfitted_noise(X, (0, 1))
    return least_squares(X, y, PAIR), X, y


@pytest.mark.parametrize(("term", "freedom"), [("a", 2), ("b", 3), ("a × b", 6)])
@pytest.mark.parametrize(("level", "z"), [(0.95, Z_95), (0.5, Z_50)])
def test_a_two_way_layout_has_the_standard_errors_of_its_anova(two_way, term, freedom, level, z):
    model, X, y = two_way
    expected = z * sigma_of(model, X, y, 12) * np.sqrt(freedom / len(X))
    assert half_width(model, term, X, level) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "terms", [PAIR, [(0, 1)], [(0, 1, 2)]], ids=["listed", "implied", "implied by a triple"]
)
def test_slopes_have_the_standard_errors_of_a_centred_regression(terms):
    # Far from zero, so that the error of the product is mostly one of the main effects.
    X = crossed(a=np.linspace(2, 5, 24), b=np.linspace(10, 30, 24), c=[1.0, 2.0, 3.0])
    y = 20 * X.a + 3 * X.b + unfitted_noise(X, terms[-1])
    model, centred = least_squares(X, y, terms), X - X.mean()
    sigma = sigma_of(model, X, y, 2 ** len(terms[-1]))
    for term in (["a"], ["b"], ["a", "b"]):
        column = centred[term].prod(axis=1)
        expected = Z_95 * sigma * column.abs().to_numpy() / np.linalg.norm(column)
        assert half_width(model, term, X) == pytest.approx(expected, abs=0.01 * expected.mean())


def test_a_band_is_faithful_between_its_knots_and_in_a_long_tail():
    X = pd.DataFrame({"x": np.random.default_rng(1).lognormal(size=5000)})
    y = X.x + noise(X)
    model, new = least_squares(X, y, [(0,)]), pd.DataFrame({"x": np.geomspace(0.05, 20, 500)})
    slope_error = sigma_of(model, X, y, 2) / np.linalg.norm(X.x - X.x.mean())
    expected = Z_95 * slope_error * (new.x - X.x.mean()).abs().to_numpy()
    assert half_width(model, "x", new) == pytest.approx(expected, abs=0.002)


def test_each_of_many_labels_has_the_band_of_its_own_count():
    counts = pd.Series({f"label {n}": 4 + n % 20 for n in range(300)})
    X = pd.DataFrame({"kind": counts.index.repeat(counts)})
    model = least_squares(X, y := noise(X), [(0,)])
    expected = Z_95 * sigma_of(model, X, y, 300) * np.sqrt(1 / counts.to_numpy() - 1 / len(X))
    found = half_width(model, "kind", pd.DataFrame({"kind": counts.index}))
    assert found == pytest.approx(expected, rel=1e-4)


@dataclass
class Draws(Shapes):
    """The draws of a single term."""

    function: object

    def contributions(self, X):
        return self.function(np.nan_to_num(X))[:, None]

    def state(self):
        return {}


def band_of(errors, X, term=(0,), objective=None, weight=None, features=None):
    objective, weight = objective or SquaredError(), np.ones(len(X)) if weight is None else weight
    rows = Rows.of(X, np.zeros(len(X)), weight, objective.outputs)
    raw = np.zeros((len(X), 1, objective.outputs))
    maker, features = BandMaker(errors, [term], rows, objective), features or numbers(X.shape[1])
    purify(raw, [term], rows, features, maker.follow)
    return maker.bands(features, dict(enumerate(X[0])))[term].around.error


def test_draws_are_centred_over_the_classes_and_under_the_weights():
    X = np.linspace(0, 1, 101)[:, None]
    weight = 1 + 9 * X[:, 0]
    slopes = np.array([[3.0, 9.0], [0.0, 6.0], [0.0, 0.0]])  # (classes, draws)
    band = band_of(Draws(lambda X: X * slopes.ravel()), X, objective=Softmax(3), weight=weight)
    # Less the mean over the classes, the slopes are (2, 4), (−1, 1) and (−1, −5).
    expected = abs(X - np.average(X[:, 0], weights=weight)) * np.sqrt([10, 1, 13])
    np.testing.assert_allclose(band(X), expected, atol=1e-6)


def test_a_pair_of_large_categories_has_a_band_in_every_cell():
    X = np.array(list(product(range(100), repeat=2)), dtype=float)
    table = np.random.default_rng(0).normal(size=(100, 100))
    table -= table.mean(axis=0)
    table -= table.mean(axis=1, keepdims=True)
    errors = Draws(lambda X: table[*X.T.astype(int)][:, None] * [1, -1])
    band = band_of(errors, X, (0, 1), features=[Feature("a", 100), Feature("b", 100)])
    np.testing.assert_allclose(band(X)[:, 0], abs(table.ravel()), atol=1e-5)


@pytest.mark.parametrize(
    ("errors", "message"),
    [
        (np.zeros(3), "must return Shapes or None, not ndarray"),
        (Draws(lambda X: X[:, 0]), r"\(1, 1, 3 × draws\), not \(1, 1\)"),
        (Draws(lambda X: X * np.ones(4)), r"3 × draws\), not \(1, 1, 4\)"),
        (Draws(lambda X: X[:, :0]), r"3 × draws\), not \(1, 1, 0\)"),
        (Draws(lambda X: np.ones((1, 6))), r"= \(50, 6\), not \(1, 6\)"),
        (Draws(lambda X: np.where(X > 0.9, np.inf, np.ones(6))), "must be finite"),
    ],
)
def test_errors_that_break_the_contract_are_refused(errors, message):
    with pytest.raises(SianError, match=message):
        band_of(errors, uniform(50, 1), objective=Softmax(3))


@pytest.mark.parametrize("level", [0, 1, 95, -0.5, np.nan, "0.9", None])
def test_a_level_must_be_between_0_and_1(two_way, level):
    with pytest.raises(SianError, match="level must be a number between 0 and 1"):
        two_way[0].model_.band((0,), np.zeros((1, 2)), level)


def test_a_triple_has_no_band():
    X = pd.DataFrame(uniform(500, 3), columns=list("abc"))
    with pytest.raises(SianError, match="a × b × c has 3 features, and only main effects and pa"):
        least_squares(X, noise(X), [(0, 1, 2)]).band(("a", "b", "c"), X)


def test_a_model_without_bands_names_the_backend_that_gives_them(two_way):
    class Silent(LeastSquares):
        def errors(self, shapes, problem, job):
            return None

    _, X, y = two_way
    model = least_squares(X, y, PAIR, Silent())
    with pytest.raises(SianError, match=r'has no bands.* backend="spline"'):
        model.band("a", X)
    with on_command_line(), pytest.raises(SianError, match="--backend spline"):
        model.band("a", X)


@pytest.fixture
def saved(two_way, tmp_path, monkeypatch):
    monkeypatch.setitem(
        installed().entries, ("backend", LeastSquares.name), Entry(LeastSquares, "tests")
    )
    two_way[0].save(tmp_path / "model.sian")
    return tmp_path / "model.sian"


def test_a_loaded_model_has_the_same_bands(two_way, saved):
    (model, X, _), loaded = two_way, load(saved)
    for term in ("a", "b", "a × b"):
        pd.testing.assert_frame_equal(loaded.band(term, X), model.band(term, X), check_exact=True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda bands: bands.pop(),
        lambda bands: bands[0].update(error=-bands[0]["error"]),
        lambda bands: bands[0].update(error=bands[0]["error"] * np.nan),
        lambda bands: bands[0].update(error=bands[0]["error"][1:]),
        lambda bands: bands[0].update(error=bands[0]["error"][:, 0]),
        lambda bands: bands[0].update(base_shift=bands[0]["base_shift"] * np.nan),
        lambda bands: bands[0].update(freedom=-1),
    ],
    ids=[
        "missing",
        "negative",
        "not a number",
        "too short",
        "no outputs",
        "no shift",
        "no freedom",
    ],
)
def test_a_damaged_band_is_found_on_loading(saved, damage):
    content = read_archive(saved)
    damage(content["bands"])
    write_archive(saved, content)
    with pytest.raises(SianError, match="damaged"):
        load(saved)
