import re
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from numpy import arccos, arcsin, arctan, cos, exp, log, maximum, pi, sin, sinh, sqrt, tanh
from scipy.linalg import hadamard

import sian_plug_builtin
from sian_plug import SianError
from sian_plug.contract.terms import closure
from sian_plug_builtin import BooleanFourier, Fourier

FUNCTIONS = [getattr(sian_plug_builtin, f"F{number}")(rows=300) for number in range(1, 11)]


def by_the_book(x1, x2, x3, x4, x5, x6, x7, x8, x9, x10):
    """The functions in one piece each, as they are published."""
    total = x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9 + x10
    # fmt: off
    f3 = (exp(abs(x1 - x2)) + abs(x2 * x3) - abs(x3) ** (2 * abs(x4))
          + log(x4**2 + x5**2 + x7**2 + x8**2) + x9 + 1 / (1 + x10**2))
    return {
        "f1": pi ** (x1 * x2) * sqrt(2 * x3) - arcsin(x4) + log(x3 + x5)
              - x9 / x10 * sqrt(x7 / x8) - x2 * x7,
        "f2": pi ** (x1 * x2) * sqrt(2 * abs(x3)) - arcsin(0.5 * x4) + log(abs(x3 + x5) + 1)
              - x9 / (1 + abs(x10)) * sqrt(abs(x7) / (1 + abs(x8))) - x2 * x7,
        "f3": f3,
        "f4": f3 + (x1 * x4) ** 2,
        "f5": 1 / (1 + x1**2 + x2**2 + x3**2) + exp((x4 + x5) / 2) + abs(x6 + x7) + x8 * x9 * x10,
        "f6": exp(abs(x1 * x2) + 1) - exp(abs(x3 + x4) + 1) + cos(x5 + x6 - x8)
              + sqrt(x8**2 + x9**2 + x10**2),
        "f7": (arctan(x1) + arctan(x2)) ** 2 + maximum(x3 * x4 + x6, 0)
              - 1 / (1 + (x4 * x5 * x6 * x7 * x8) ** 2) + (abs(x7) / (1 + abs(x9))) ** 5 + total,
        "f8": x1 * x2 + 2 ** (x3 + x5 + x6) + 2 ** (x3 + x4 + x5 + x7) + sin(x7 * sin(x8 + x9))
              + arccos(0.9 * x10),
        "f9": tanh(x1 * x2 + x3 * x4) * sqrt(abs(x5)) + exp(x5 + x6) + log((x6 * x7 * x8) ** 2 + 1)
              + x9 * x10 + 1 / (1 + abs(x10)),
        "f10": sinh(x1 + x2) + arccos(tanh(x3 + x5 + x7)) + cos(x4 + x5) + 1 / cos(x7 * x9),
    }
    # fmt: on


def positions(table):
    return [tuple(table.frame.columns.get_indexer(term).tolist()) for term in table.truth]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:invalid value")  # f1 on the inputs of the others
@pytest.mark.parametrize("dataset", FUNCTIONS, ids=lambda each: each.name)
def test_a_function_is_the_published_one_and_its_truth_is_where_differences_do_not_vanish(dataset):
    table = dataset.load()
    X = table.frame.drop(columns="y").to_numpy()
    assert table.frame.y.to_numpy() == pytest.approx(by_the_book(*X.T)[dataset.name])

    @cache  # many terms share a corner
    def corner(swapped):
        return dataset.formula(np.where(np.isin(range(10), swapped), X[40:80], X[:40]))

    def interacts(term):
        sizes = range(len(term) + 1)
        difference = sum((-1) ** k * corner(part) for k in sizes for part in combinations(term, k))
        return np.abs(difference).max() > 1e-9

    found = {term for order in range(1, 6) for term in combinations(range(10), order)}
    assert set(filter(interacts, found)) == set(closure(positions(table)))


def test_the_inputs_of_f1_have_their_own_ranges():
    lowest = FUNCTIONS[0].load().frame.drop(columns="y").min().round(1)
    assert lowest[lowest != 0].to_dict() == dict.fromkeys(["x4", "x5", "x8", "x10"], 0.6)


@pytest.mark.parametrize("seed", range(3))
def test_the_boolean_signal_has_its_truth_as_its_walsh_spectrum(seed):
    table = BooleanFourier(rows=3000, noise=0, features=6, seed=seed).load()
    corners = table.frame.drop_duplicates().sort_values([*table.frame.columns[:6]], ascending=False)
    spectrum = hadamard(64) @ corners.y.to_numpy() / 64
    bits = [f"{index:06b}" for index in np.flatnonzero(np.abs(spectrum) > 1e-9)]
    support = {tuple(match.start() for match in re.finditer("1", word)) for word in bits}
    assert support == set(positions(table))
    assert sorted(map(len, support)) == [1, 1, 1, 1, 2, 2, 2, 3, 3]
    assert spectrum @ spectrum == pytest.approx(1)


def test_the_smooth_signal_is_a_series_on_its_true_terms_with_unit_variance():
    table = Fourier(noise=0, frequencies=2).load()
    X, y = table.frame.drop(columns="y").to_numpy(), table.frame.y.to_numpy()
    phases = np.column_stack(
        [X[:, term] @ m for term in positions(table) for m in product([1, 2], repeat=len(term))]
    )
    waves = np.hstack([np.cos(np.pi * phases), np.sin(np.pi * phases)])
    coefficients = np.linalg.lstsq(waves, y)[0]
    assert waves @ coefficients == pytest.approx(y)
    assert coefficients @ coefficients / 2 == pytest.approx(1)
    assert Fourier(noise=0, frequencies=2, rows=50).load().frame.y.to_numpy() == pytest.approx(
        y[:50]
    )


@pytest.mark.parametrize(("terms", "message"), [((0,), "at least one"), ((1, 46), "no 46 terms")])
def test_impossible_terms_are_refused(terms, message):
    with pytest.raises(SianError, match=message):
        Fourier(terms=terms).load()
