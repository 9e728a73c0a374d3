"""The tutorial's detector against sums over paths, and on a trained net."""

from itertools import combinations, product

import numpy as np
import pytest

from helpers import Function, evidence_of, planted_pair, strengths_of, uniform
from sian_plug import NetWeights, SianError, detect
from sian_plug.contract.families import Softmax
from sian_plug_nid import NID


def strengths(layers, owners, terms, objective=None, **options):
    reference = Function(None)  # it can't predict
    reference.weights = NetWeights(tuple(map(np.array, layers)), np.array(owners))
    evidence = evidence_of(reference, uniform(5, max(owners) + 1), objective=objective)
    return strengths_of(NID(**options), evidence, terms)


def test_a_pair_sums_its_weaker_entry_over_all_paths():
    rng = np.random.default_rng(0)
    first, second, last = (rng.normal(size=shape) for shape in [(6, 4), (5, 6), (3, 5)])
    expected = {
        (i, j): sum(
            min(abs(first[a, i]), abs(first[a, j])) * abs(second[b, a] * last[c, b])
            for a, b, c in product(range(6), range(5), range(3))
        )
        for i, j in combinations(range(4), 2)
    }
    found = strengths([first, second, last], range(4), list(expected), Softmax(3))
    assert found == pytest.approx(expected)


def test_a_unit_offers_only_its_heaviest_features_as_a_larger_term():
    layers = [[[4, -3, 2, 1], [-5, 6, 7, 8], [9, 8, -7, 1]], [[1, -10, 100]]]
    terms = [(0, 1, 2), (1, 2, 3), (0, 1, 3), (0, 1, 2, 3)]
    assert list(strengths(layers, range(4), terms).values()) == [702, 60, 0, 151]
    assert list(strengths(layers, range(4), terms, greedy=False).values()) == [752, 161, 151, 151]


def test_a_feature_enters_by_its_heaviest_input():
    assert strengths([[[1, 5, -3]], [[2]]], [0, 1, 0], [(0, 1)]) == {(0, 1): 6}


def test_it_finds_a_pair_in_the_default_references_weights_and_refuses_trees():
    X, y = planted_pair()
    candidates = detect(X, y, detector=NID(), K=2).candidates
    pairs = candidates[candidates.features.map(len) == 2]
    assert pairs.features[pairs.strength.idxmax()] == ("b", "c")
    with pytest.raises(SianError, match="offers 'weights', and xgboost does not"):
        detect(X, y, detector=NID(), reference="xgboost")
