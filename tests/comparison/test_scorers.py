"""The built-in scorers against independent answers, and a scorer of one's own."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from commands import start_fork_server
from sian_plug import (
    Dataset,
    Findings,
    KnownTruth,
    Measure,
    Results,
    Rows,
    Scorer,
    Selection,
    Selector,
    SianError,
    SquaredError,
    Table,
    closure,
    compare,
)
from sian_plug.comparison.scoring import scores_of
from sian_plug.contract.problem import Job
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.preparation.true_terms import TrueTerms
from sian_plug.testing import check_plugin
from sian_plug_builtin import Challenge, Confirm, SelectionScorer, ShapesScorer

X = np.random.default_rng(0).uniform(-1, 1, (4000, 3))
ROWS = Rows.of(X, X[:, 0], np.ones(len(X)), 1)
NOTHING = Findings((), SquaredError(), ROWS, ROWS)
SMALL = {"K": 2, "folds": 1, "repeats": 2}
TINY = Challenge(rows=300, features=4, terms=1, strength=3)


@pytest.fixture(autouse=True)
def fork_server():
    start_fork_server()


@pytest.mark.parametrize(
    ("shown", "true", "expected"),
    [
        ([(0,)], [(0,)], (1, 0, None, 0)),
        ([(0, 1)], [(0,)], (0, 1, None, 1)),
        ([(0,)], [(0, 1)], (0, 0, 0, 0)),
        ([(0, 1), (2, 3)], [(0, 1), (1, 2)], (0.5, 0.5, 0.5, 1)),
        ([(0, 1)], [(0, 1, 2)], (0, 0, 0, 0)),
        ([(0, 1, 2)], [(0, 1)], (0.4, 0.75, 1, 1)),
    ],
)
def test_the_false_share_and_the_power_of_a_selection(shown, true, expected):
    findings, truth = replace(NOTHING, terms=closure(shown)), KnownTruth(closure(true), None)
    scores = SelectionScorer().score(findings, truth)
    assert [scores[n] for n in ("f1", "fdr", "power", "any_false")] == pytest.approx(expected)


def test_the_error_and_the_coverage_of_shapes_have_their_closed_forms():
    """The truth is x0 + x1. The model has 1.5 x0 with a band of ± 0.2, and a false 0.3 x2."""

    def component(term, X):
        return {(0,): 1.5, (2,): 0.3}[term] * X[:, term]

    bands = {(0,): lambda X: (component((0,), X) - 0.2, component((0,), X) + 0.2)}
    findings = replace(NOTHING, terms=[(0,), (2,)], component=component, bands=bands)
    truth = KnownTruth(((0,), (1,)), lambda X: {(0,): X[:, :1], (1,): X[:, 1:2]})
    expected = {"error": (0.25 + 1 + 0.09) / 2, "coverage": 0.4, "width": 0.4 / np.sqrt(2 / 3)}
    assert ShapesScorer().score(findings, truth) == pytest.approx(expected, rel=0.04)


def shifted_product(frame):
    return ((frame.a + 1) * (frame.b > 0) + frame.c**2).to_numpy()


@dataclass(frozen=True)
class Stepped(Dataset):
    name = "stepped"
    truth: tuple = (("a", "b"), ("c",))

    def load(self):
        frame = pd.DataFrame(X, columns=list("abc"))
        frame["y"] = shifted_product(frame) + np.random.default_rng(1).normal(0, 0.5, len(X))
        return Table(frame, "y", truth=self.truth, signal=shifted_product)


def true_terms(dataset):
    (fold,) = folds_of(DataOptions(dataset).parse(dataset.load()), 1, Job())
    return TrueTerms(fold.training)(fold.test.X), fold.test.X.T


def test_a_known_function_is_split_into_its_pure_terms():
    found, (a, b, c) = true_terms(Stepped())
    side = (b > 0) - 0.5
    exact = {(0,): a / 2, (1,): side, (2,): c**2 - 1 / 3, (0, 1): a * side}
    assert found.keys() == exact.keys()
    for term, values in exact.items():
        assert np.sqrt(np.mean((found[term][:, 0] - values) ** 2)) < 0.02, term


def test_a_function_that_is_no_sum_of_its_stated_terms_is_not_split():
    assert true_terms(Stepped(truth=(("a",), ("b",), ("c",))))[0] is None


@dataclass(frozen=True)
class Size(Scorer):
    """The number of pairs."""

    name = "size"
    measures = (Measure("pairs", "lower", "pairs shown"),)

    def score(self, findings, truth):
        terms = findings.terms
        return {} if terms is None else {"pairs": np.sum([len(term) == 2 for term in terms])}


@pytest.mark.slow
def test_a_scorer_of_ones_own_gets_columns_ranks_marks_and_figures(tmp_path):
    tables = {"one": TINY, "other": replace(TINY, design=1)}
    sweep = {"rank.terms": [5, 1]}
    results = compare(
        tables, selector="rank", backend="spline", scorer=Size(), sweep=sweep, **SMALL
    )
    results.save(tmp_path)
    for each in (results, Results.load(tmp_path)):
        assert each.cells["size.pairs"].tolist() == [5, 5, 1, 1] * 2
        assert each.summary["size.pairs.mark"].tolist()[1::2] == ["best", "best"]
        assert each.ranks.index[0].endswith("terms=1") and "pairs shown" in repr(each)
        assert {"sweep-rank.terms", "sweep-rank.terms-size"} <= each.figures().keys()
    assert results.summary["selection.fdr.mean"].tolist() == pytest.approx([0.8, 0] * 2)
    assert results.ranked_by("selection.any_false").matrix.iloc[0].tolist() == [0, 1]
    with pytest.raises(SianError, match=r"Did you mean 'selection\.fdr'"):
        results.ranked_by("selection.frd")


@dataclass(frozen=True)
class Greedy(Selector):
    name = "greedy"
    alpha: float = 0.1

    @property
    def nominal_fdr(self):
        return self.alpha

    def select(self, problem, candidates, backend, job):
        return Selection([*candidates.mains, *candidates.levels[0].terms[: round(10 * self.alpha)]])


@pytest.mark.slow
def test_selectors_share_the_axis_of_their_nominal_error_rates():
    sweep = {"selector.fdr": [0.01, 0.1], "greedy.alpha": [0.1, 0.4]}
    results = compare(TINY, selector=[Confirm(), Greedy()], backend="spline", sweep=sweep, **SMALL)
    observed, power = results.figures()["error-rate"].axes
    lines = [line.get_xydata().tolist() for line in observed.lines]
    assert [x for x, _ in lines[0]] == [0.01, 0.1]
    assert lines[1:] == [[[0.1, 0], [0.4, 0.75]], [[0.01, 0.01], [0.1, 0.1], [0.4, 0.4]]]
    assert (observed.get_ylabel(), power.get_ylabel()) == ("FDR", "power")
    assert results.summary["stability.jaccard.mean"].iloc[2] == results.summary.stability[2] == 1
    assert all(len(table["draws"]) == 2 for table in results.record["datasets"])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"pair": 1}, "Did you mean 'pairs'"),
        ({"pairs": "many"}, "one finite number"),
        ({"pairs": np.ones(2)}, "one finite number"),
        ({"pairs": np.inf}, "one finite number"),
        (3, "a dict of numbers"),
    ],
)
def test_a_scorers_wrong_answer_is_named(answer, message):
    class Wrong(Size):
        """It answers wrongly."""

        def score(self, findings, truth):
            return answer

    with pytest.raises(SianError, match=message):
        scores_of([Wrong()], NOTHING, None)
    with pytest.raises(AssertionError, match=message):
        check_plugin(Wrong())


def test_the_check_finds_a_scorer_that_forgets_searches_without_a_model():
    class Careless(Size):
        """It takes the terms for granted."""

        def score(self, findings, truth):
            return {"pairs": len(findings.terms)}

    check_plugin(Size())
    with pytest.raises(AssertionError, match="For a search alone"):
        check_plugin(Careless())
