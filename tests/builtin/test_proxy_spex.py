"""`proxy-spex`, against the Walsh-Hadamard transform and against `shapiq`."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.linalg import hadamard

from helpers import Function, all_terms, evidence_of, numbers, strengths_of, uniform
from sian_plug import Budget, Feature, Refusal
from sian_plug.contract.families import Softmax
from sian_plug.testing import check_plugin
from sian_plug_builtin.detectors.proxy_spex import ProxySpex
from sian_plug_builtin.detectors.spectra import fit_proxy, refined, spectrum_of


def cube(features):
    return np.array(list(product([False, True], repeat=features)))


def transform(values, features):
    """The Walsh-Hadamard coefficients of the values on a whole cube, without the constant."""
    coefficients = hadamard(len(values)) @ values / len(values)
    sets = [tuple(np.flatnonzero(mask).tolist()) for mask in cube(features)]
    return dict(zip(sets[1:], coefficients[1:], strict=True))


def game(masks):
    m = 1.0 * masks.T
    return 2 * m[0] - m[1] + 3 * m[1] * m[2] - 4 * m[3] * m[4] * m[5]


def learnt(masks, values):
    return refined(spectrum_of(fit_proxy(masks, values, 20, 5, seed=0)), masks, values, 200)


def assert_same(spectrum, exact, tolerance):
    assert spectrum.keys() <= exact.keys()
    assert {term: spectrum.get(term, 0) for term in exact} == pytest.approx(exact, abs=tolerance)


def strengths(evidence, K=2, **options):
    terms = all_terms(len(evidence.features), K)
    return strengths_of(ProxySpex(**{"rows": 12} | options), replace(evidence, y=None), terms)


def test_it_conforms():
    check_plugin(ProxySpex())


def test_the_trees_coefficients_are_exact():
    masks, values = cube(7), np.random.default_rng(0).normal(size=128)
    proxy = fit_proxy(masks, values, 10, 4, seed=0)
    assert_same(spectrum_of(proxy), transform(proxy.inplace_predict(1.0 * masks), 7), 1e-6)


def test_a_sparse_game_is_recovered_from_a_quarter_of_its_masks():
    masks = np.random.default_rng(0).permutation(cube(10))[:266]
    assert_same(learnt(masks, game(masks)), transform(game(cube(10)), 10), 0.005)


def test_a_pure_parity_is_found():
    masks = np.random.default_rng(0).permutation(cube(8))[:192]
    assert learnt(masks, (-1.0) ** masks[:, 1:4].sum(axis=1))[1, 2, 3] == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_the_coefficients_give_shapiqs_banzhaf_interactions():
    shapiq = pytest.importorskip("shapiq")
    exact = shapiq.ExactComputer(n_players=8, game=game)("BII", 3)
    masks = np.random.default_rng(0).permutation(cube(8))[:192]
    spectrum = learnt(masks, game(masks))
    for term in all_terms(8, 3):
        assert (-2) ** len(term) * spectrum.get(term, 0) == pytest.approx(exact[term], abs=1e-3)


@pytest.mark.parametrize(("masks", "tolerance"), [(64, 1e-9), (60, 0.005)], ids=["all", "proxy"])
def test_a_strength_is_the_share_of_the_energy_in_the_terms_that_hold_it(masks, tolerance):
    # Between these two rows, either way round, every game has the same squared coefficients.
    X = np.array([np.zeros(6), np.ones(6)])
    energy = {term: F**2 for term, F in transform(game(cube(6)), 6).items()}
    for term, strength in strengths(evidence_of(game, X), K=3, masks=masks).items():
        held = sum(value for features, value in energy.items() if set(term) <= set(features))
        assert strength == pytest.approx(held / sum(energy.values()), abs=tolerance)


def test_many_classes_count_by_their_centred_logits():
    def logits(X):
        shared = 9 * X[:, 0] * X[:, 3]  # changes no probability
        return np.column_stack([X[:, 0] * X[:, 1], X[:, 2] * X[:, 3], X[:, 0]]) + shared[:, None]

    scores = strengths(evidence_of(logits, uniform(100, 4), objective=Softmax(3)))
    assert {term for term in scores if len(term) == 2 and scores[term] > 1e-9} == {(0, 1), (2, 3)}


def test_gaps_and_levels_are_swapped_whole_and_a_constant_scores_nothing():
    X = np.column_stack([uniform(90, 2), np.arange(90) % 3, np.zeros(90), np.full(90, np.nan)])
    X[::2, 0] = np.nan
    reference = Function(lambda X: np.isnan(X[:, 0]) * (X[:, 2] == 1) + X[:, 1])
    features = (*numbers(2), Feature("kind", 3), Feature("zero"), Feature("gap"))
    scores = strengths(evidence_of(reference, X, features), rows=30)
    assert [term for term in scores if scores[term] > 1e-9] == [(0,), (1,), (2,), (0, 2)]
    assert set(np.vstack(reference.rows_seen)[:, 2]) == {0, 1, 2}


def test_weights_decide_which_rows_are_explained():
    X, half = uniform(200, 4), np.arange(200) % 2 == 0
    X[half, :2], X[~half, 2:] = 0, 0
    evidence = evidence_of(lambda X: X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3], X)
    scores = strengths(replace(evidence, weight=np.where(half, 2, 1e-6)))
    assert scores[2, 3] > 0.01 and scores[0, 1] == 0


def test_a_budget_sets_the_number_of_games():
    reference = Function(lambda X: X[:, 0] * X[:, 1])
    evidence = evidence_of(reference, uniform(500, 10))
    strengths(replace(evidence, budget=Budget(1000)))
    assert list(map(len, reference.rows_seen)) == [266] * 3
    with pytest.raises(Refusal, match="too small"):
        strengths(replace(evidence, budget=Budget(200)))


def test_a_wide_table_has_its_pair_found():
    evidence = evidence_of(lambda X: X[:, 3] * X[:, 69] + X[:, 5], uniform(100, 70))
    scores = strengths(evidence, rows=3, masks=300)
    assert [term for term in scores if len(term) == 2 and scores[term] > 1e-6] == [(3, 69)]


def test_terms_larger_than_the_trees_are_refused():
    with pytest.raises(Refusal, match=r"proxy-spex\.depth"):
        strengths(evidence_of(game, uniform(50, 6)), K=3, depth=2)


def test_a_constant_reference_scores_nothing():
    assert not any(strengths(evidence_of(lambda X: np.ones(len(X)), uniform(50, 3))).values())
