from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from helpers import evidence_of, uniform
from sian_plug.contract.selection import RankedTerms
from sian_plug.contract.terms import closure
from sian_plug.search.fis import search
from sian_plug.search.recovery import recovery
from sian_plug_builtin import Fraction, Random

TRUTH = closure([(0, 1, 2), (3, 4), (5, 6), (7, 8, 9)])


def level(strengths):
    terms = sorted(strengths, key=lambda term: -strengths[term])
    return RankedTerms(terms, [strengths[term] for term in terms], len(terms), False)


@pytest.mark.parametrize("seed", range(10))
def test_ranking_scores_equal_brute_force_with_ties_and_unscored_terms(seed):
    rng = np.random.default_rng(seed)
    pairs = list(combinations(range(10), 2))
    strengths = {pair: -float(rng.integers(6)) for pair in pairs if rng.random() < 0.6}
    scores = recovery(TRUTH, [level(strengths)], [], 10, 2)["2"]

    value = np.array([strengths.get(pair, -np.inf) for pair in pairs])
    true = np.array([pair in TRUTH for pair in pairs])
    wins = [(a > b) + (a == b) / 2 for a in value[true] for b in value[~true]]
    precisions = [true[value >= threshold].mean() for threshold in value[true]]
    assert scores["auroc"] == pytest.approx(np.mean(wins))
    assert scores["average_precision"] == pytest.approx(np.mean(precisions))
    assert scores["scored"] == pytest.approx(np.isfinite(value[true]).mean())
    # Each true term is among the top k with the chance that ties broken at random give it.
    places = [(true.sum() - (value > own).sum()) / (value == own).sum() for own in value[true]]
    assert scores["precision_at_k"] == pytest.approx(np.clip(places, 0, 1).mean())


def test_kept_terms_count_against_the_downward_closure():
    scores = recovery(TRUTH, [], closure([(0, 1, 2), (0, 3)]), 10, 4)
    assert (scores["2"]["precision"], scores["2"]["recall"]) == (3 / 4, 3 / 8)
    assert (scores["3"]["precision"], scores["3"]["recall"]) == (1, 1 / 2)
    assert scores["3"]["auroc"] == 0.5  # nothing was scored, so all terms tie
    assert scores["1"]["auroc"] is None  # every feature is true
    assert set(scores["4"].values()) == {None}
    assert recovery([], [], [(0,)], 10, 2) == {}


def test_a_wide_table_needs_no_list_of_all_its_terms():
    scores = recovery(closure([(0, 1, 2, 3, 4)]), [level({(0, 1, 2, 3, 4): 1.0})], [], 10_000, 5)
    assert scores["5"]["auroc"] == scores["5"]["average_precision"] == 1


@pytest.mark.slow
def test_the_random_control_scores_a_half_over_many_seeds():
    aurocs = []
    for seed in range(200):
        strengths = Random().prepare(evidence_of(None, uniform(5, 10), seed=seed))
        levels = search(strengths, Fraction(), 10, 2)
        aurocs.append(recovery(TRUTH, levels, [], 10, 2)["2"]["auroc"])
    # The Mann-Whitney statistic of 8 true and 37 false pairs has this spread by chance.
    spread = np.sqrt((8 + 37 + 1) / (12 * 8 * 37))
    assert np.mean(aurocs) == pytest.approx(0.5, abs=3 * spread / np.sqrt(200))
    assert np.std(aurocs) == pytest.approx(spread, rel=0.2)


def test_the_random_control_ranks_each_table_afresh():
    def ranking(y):
        evidence = replace(evidence_of(None, uniform(5, 10)), y=y)
        return search(Random().prepare(evidence), Fraction(), 10, 1)[0].terms

    assert ranking(np.zeros(5)) == ranking(np.zeros(5)) != ranking(np.ones(5))
