"""The datasets `challenge` and `learnt`."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sian_plug import SianError
from sian_plug_builtin import Challenge, Learnt
from sian_plug_builtin.datasets.effects import FORMS

SMALL = Challenge(rows=400, features=6, terms=2)
CASES = [
    *(replace(SMALL, form=form) for form in FORMS),
    replace(SMALL, order=3, columns="labels", target="rare"),
    replace(SMALL, columns="skewed", target="heavy"),
    Learnt("f1", pairs=3, triples=1, rows=400),
]


@pytest.mark.slow
@pytest.mark.parametrize("dataset", CASES, ids=lambda each: getattr(each, "form", each.name))
def test_the_pairs_that_interact_are_just_those_of_the_truth_for_any_seed(dataset):
    table, other = dataset.load(), replace(dataset, seed=1).load()
    X, moved = (each.frame.drop(columns=each.target) for each in (table, other))
    assert table.truth == other.truth and not X.equals(moved)
    np.testing.assert_array_equal(table.signal(X), other.signal(X))

    def at(*names):
        return table.signal(X.assign(**moved[list(names)]))

    for a, b in combinations(X, 2):
        interacts = np.abs(at(a, b) - at(a) - at(b) + at()).max() > 1e-9
        assert interacts == any({a, b} <= {*term} for term in table.truth), (a, b)


@pytest.mark.slow
def test_the_oracle_finds_the_weakest_pair_about_half_of_the_time():
    """By a two-way ANOVA on five bins a side, which lose a little of a smooth term."""

    def is_found(seed):
        table = Challenge(rows=1000, features=4, terms=1, correlation=0, seed=seed).load()
        frame, pair = table.frame, table.truth[-1]
        others = table.signal(frame) - table.signal.terms(frame)[pair]
        cells = (frame.y - others).groupby([pd.qcut(frame[n], 5, labels=False) for n in pair])
        means = cells.mean().unstack().to_numpy()
        pure = means - means.mean(axis=0) - means.mean(axis=1, keepdims=True) + means.mean()
        return stats.chi2.sf(len(frame) / 25 * (pure**2).sum(), 16) < 0.05 / 6

    assert 0.3 < np.mean(list(map(is_found, range(60)))) < 0.65


def test_a_rare_class_has_a_twentieth_of_the_rows():
    assert Challenge(target="rare", rows=20_000).load().frame.y.mean() == pytest.approx(
        0.05, abs=0.01
    )


@pytest.mark.slow
def test_a_learnt_tables_noise_is_its_sources_residuals_with_random_signs():
    table = Learnt("f1", rows=2000).load()
    noise = table.frame.y - table.signal(table.frame)
    assert abs(noise.mean()) < 3 * noise.sem() and 0 < noise.var() < table.frame.y.var() / 2


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (Challenge(features=3, terms=4), "Lower challenge.terms"),
        (Challenge(source="f1", rows=20_000), "its source has 10,000"),
        (Learnt("f1", pairs=22), "at most 21"),
        (Learnt("lss", rows=10**6), "at least 1,000,000 rows"),
    ],
)
def test_what_cannot_be_drawn_is_refused(dataset, message):
    with pytest.raises(SianError, match=message):
        dataset.load()
