"""From the search, through any selector, to the model's terms, evidence and path."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import QUICK, record, sian_plug
from helpers import BACKENDS, LIGHT, Given, Known, brief, interactions, light, planted_pair, uniform
from sian_plug import PruningStep, Selection, Selector, SianError, SIANRegressor, TermTest, load
from sian_plug.fitting.scoring.error_path import MOST_STEPS
from sian_plug.testing.selectors import Products

MAINS = [(0,), (1,), (2,), (3,)]
OLD_MODELS = sorted(
    path
    for path in Path(__file__).parents[1].glob("data/*.sian")
    if path.stem.split("-")[0] in ("format1", "format2", "format3")
)


def fit(function, rows=2000, columns=6, noise=0.2, **parameters):
    """A model whose search probes the true function, so that only the selection is on trial."""
    X = uniform(rows, columns)
    y = function(X) + np.random.default_rng(0).normal(0, noise, rows)
    return SIANRegressor(**light(**{"reference": Known(function), **parameters})).fit(X, y)


def fit_given(answer, **parameters):
    return SIANRegressor(**brief(selector=Given(answer), **parameters)).fit(*planted_pair(200))


def additive(X):
    return np.sin(4 * X[:, 0]) + X[:, 1] ** 2 + (X[:, 2] > 0)


def graded(X):
    return X[:, 0] * X[:, 1] + 0.6 * X[:, 2] * X[:, 3] + 4 * X[:, 3] * X[:, 4] * X[:, 5]


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("function", "noise"), [(additive, 0.3), (additive, 0), (lambda X: 0 * X[:, 0], 1)]
)
def test_no_interaction_is_kept_where_there_is_none(backend, function, noise):
    # The trees get all their rounds, and so every chance to overfit.
    options = {} if backend == "trees" else LIGHT[backend]
    model = fit(function, noise=noise, backend=backend, reference="xgboost", K=3, options=options)
    assert interactions(model) == []


@pytest.mark.slow
def test_a_pure_triple_stays_and_its_stepping_stones_go():
    model = fit(lambda X: 3 * X[:, :3].prod(axis=1), K=3)
    assert interactions(model) == [("x0", "x1", "x2")]
    implied = {term for term, flag in zip(model.terms_, model.implied_, strict=True) if flag}
    assert implied == {("x0", "x1"), ("x0", "x2"), ("x1", "x2")}


@pytest.mark.slow
def test_a_term_of_five_features_is_fitted():
    X = np.sign(uniform(2000, 6))
    model = SIANRegressor(**light(K=5)).fit(X, X[:, :5].prod(axis=1) + X[:, 5])
    assert interactions(model) == [("x0", "x1", "x2", "x3", "x4")]
    assert model.score(X, X[:, :5].prod(axis=1) + X[:, 5]) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("max_terms", [0, 1, 2, 3])
def test_max_terms_keeps_the_most_useful_interactions_of_any_order(max_terms):
    model = fit(graded, rows=6000, K=3, max_terms=max_terms)
    assert interactions(model) == [("x3", "x4", "x5"), ("x0", "x1"), ("x2", "x3")][:max_terms]


def test_theta_limits_the_main_effects():
    assert sorted(fit(additive, detector="archipelago", theta=1e-6).terms_) == [
        ("x0",),
        ("x1",),
        ("x2",),
    ]


@pytest.mark.parametrize(("theta", "pairs"), [(None, 15), (1e-6, 1)])
def test_with_theta_a_selector_gets_only_the_kept_terms(theta, pairs):
    seen = []

    class Spy(Selector):
        name = "spy"

        def select(self, problem, candidates, backend, job):
            seen.append((candidates.is_thresholded, candidates.K, len(candidates.levels[0].terms)))
            candidates.levels[0].terms.clear()
            return Selection(candidates.mains)

    model = fit(
        lambda X: X[:, 0] * X[:, 1] + X[:, 2],
        200,
        detector="archipelago",
        selector=Spy(),
        theta=theta,
        K=7,
    )
    assert seen == [(theta is not None, 6, pairs)]
    assert ("x0", "x1") in model.candidates_


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (MAINS, "must return a Selection"),
        (Selection(MAINS, [0.1]), "`p_values` in a dict"),
        (Selection([]), "chose no term"),
        (Selection([0, 1]), "tuple of positions, not 0"),
        (Selection([("a", "b")]), "tuple of positions"),
        (Selection([()]), "tuple of positions"),
        (Selection([(4,)]), r"chose \(4,\), which is no candidate"),
        (Selection([(0, 1, 2)]), r"chose \(0, 1, 2\), which is no candidate"),
        (Selection([(0, 1), (1, 2), (2, 3)]), "chose 3 interactions, and `max_terms` is 2"),
        (Selection(MAINS, {(0, 1): 0.01}), "which it didn't choose"),
        *((Selection([(0, 1)], {(0, 1): p}), "from 0 to 1") for p in (-0.1, 2, np.nan, None, "0")),
        *((Selection(MAINS, tests=t), "instances of TermTest") for t in (None, [((0,), 1, 1)])),
        (Selection(MAINS, tests=[TermTest((0,), 0.5, np.nan)]), "from 0 to 1"),
        (Selection(MAINS, tests=[TermTest((0, 4), 1, 1)]), r"test of \(0, 4\), which has no such"),
        (Selection(MAINS, tests=[TermTest((0, 1), 1, 1), TermTest((1, 0), 1, 1)]), "two tests"),
        (Selection(MAINS, path=[(4, 0.5)]), "instances of PruningStep"),
        (Selection(MAINS, path=[PruningStep((4,), 0.5, np.inf, True)]), "finite losses"),
    ],
)
def test_a_bad_selection_is_refused_with_its_cause(answer, message):
    with pytest.raises(SianError, match=f"The selector given .*{message}"):
        fit_given(answer, max_terms=2)


def test_each_terms_evidence_reaches_the_estimator_the_file_and_the_report(tmp_path):
    triple = tuple(np.array([2, 1, 0]))  # unsorted NumPy integers will do
    answer = Selection(
        [*MAINS, triple, (2, 3), (2, 3)], {triple: np.float32(0.03125)}, rivals={triple: (0, 1, 3)}
    )
    fit_given(answer, K=3).save(tmp_path / "m.sian")
    model = load(tmp_path / "m.sian")
    assert dict(zip(map("".join, model.terms_), model.evidence_, strict=True)) == {
        "abc": "confirmed",
        **dict.fromkeys(["ab", "ac", "bc"], "implied"),
        **dict.fromkeys([*"abcd", "cd"], "untested"),
    }
    expected = np.where(model.evidence_ == "confirmed", 0.03125, np.nan)
    np.testing.assert_array_equal(model.p_values_, expected)
    model.report(tmp_path / "m.html")
    page = (tmp_path / "m.html").read_text()
    kinds = "confirmed, p = 0.031", "implied", "untested"
    assert [page.count(f"%</span>, {each}") for each in kinds] == [1, 3, 1]
    assert page.count("<bdi>a × b × d</bdi>") == 2  # in the summary, and on the term's card


@pytest.mark.slow
@pytest.mark.parametrize("selector", ["confirm", "rank"])
def test_the_evidence_is_in_the_terminal_and_the_json(selector):
    command = f"run --set planted.rows=900 {QUICK} --selector {selector} --max-terms 1"
    run = record(command)
    (pair,) = (term for term in run["terms"] if len(term["features"]) == 2)
    mains = {(t["evidence"], t["p_value"] is None) for t in run["terms"] if t is not pair}
    assert (run["selector"], mains) == (selector, {("untested", selector == "rank")})
    if selector == "confirm":
        assert pair["evidence"] == "confirmed" and 0 <= pair["p_value"] < 1e-4
    else:
        assert (pair["evidence"], pair["p_value"]) == ("untested", None)
    shown = {"confirm": "p < 0.0001", "rank": "untested"}[selector]
    lines = sian_plug(command).stdout.splitlines()
    (line,) = (each for each in lines if each.startswith(" × ".join(pair["features"])))
    assert shown in line


@pytest.mark.parametrize("path", OLD_MODELS, ids=lambda path: path.stem)
def test_a_model_from_before_selectors_claims_no_test_and_draws_its_path(path):
    model = load(path)
    assert np.isnan(model.p_values_).all() and "confirmed" not in model.evidence_
    assert model.selector == "loss"
    steps = {(sum(step.counts), step.validation_loss) for step in model.model_.history.path}
    assert steps <= {tuple(xy) for line in model.plot_pruning().lines for xy in line.get_xydata()}


def test_the_report_of_such_a_model_names_no_selector(tmp_path):
    load(OLD_MODELS[0]).report(tmp_path / "m.html")
    page = (tmp_path / "m.html").read_text()
    assert ">detector<" in page and ">selector<" not in page
    assert "None of these has passed a test" in page


def test_a_selectors_own_path_is_kept():
    step = PruningStep((np.int64(4),), np.float32(0.5), np.float32(0.75), np.True_)
    (kept,) = fit_given(Selection(MAINS, path=[step])).model_.history.path
    assert json.dumps(vars(kept)) == json.dumps(vars(PruningStep((4,), 0.5, 0.75, True)))


def test_the_traced_path_adds_pure_interactions_by_their_effect():
    def function(X):  # the variances are 12/9 for the main effects, and 4/9 and 1/9 for the pairs
        return 2 * (X[:, 0] + 1) * X[:, 1] + X[:, 2] * X[:, 3]

    class Hiding(Products):
        """Keeps the main effect of x1 inside its pair, as trees may."""

        def fit(self, problem, terms, job):
            shapes = super().fit(problem, terms, job)

            class Moved(type(shapes)):
                def contributions(self, X):
                    parts = super().contributions(X)
                    parts[:, -1] += parts[:, 1]
                    parts[:, 1] = 0
                    return parts

            return Moved(**vars(shapes))

    X, chosen = uniform(20_000, 4), Given(Selection([*MAINS, (2, 3), (0, 1)]))
    model = SIANRegressor(reference=Known(function), selector=chosen, backend=Hiding(), K=2)
    path = model.fit(X, function(X)).model_.history.path
    assert [(s.counts, s.chosen) for s in path] == [((4,), False), ((4, 1), False), ((4, 2), True)]
    for loss in ("train_loss", "validation_loss"):
        assert [getattr(s, loss) for s in path] == pytest.approx([5 / 17, 1 / 17, 0], abs=0.025)


@pytest.mark.slow
def test_the_traced_path_has_few_steps_and_ends_at_the_model():
    model = fit(graded, 600, 8, selector="rank", max_terms=28)
    path = model.model_.history.path
    assert len(path) == MOST_STEPS
    assert [step.counts for step in (*path[:3], path[-1])] == [(8,), (8, 1), (8, 3), (8, 28)]
    r2 = model.model_.history.metrics["tuning_model"]["r2"]
    assert path[-1].validation_loss == pytest.approx(1 - r2, rel=0.05)


def test_the_tuning_rows_are_scored_before_the_refit_learns_them():
    calls = []

    class Negated(Products):
        def refit(self, shapes, problem, job):
            calls.append((len(problem.train), len(np.unique(problem.train.group))))
            return replace(shapes, slopes=-shapes.slopes)

    X, y = planted_pair(400)
    parameters = brief(selector=Given(Selection([(0,), (1, 2)]))) | {"backend": Negated()}
    model = SIANRegressor(**parameters).fit(X, y, groups=pd.Series(range(400)) // 4)
    assert calls == [(400, 100)]  # the main effects alone are only scored, and so not refitted
    assert model.score(X, y) < -2
    assert model.model_.history.metrics["tuning_model"]["r2"] > 0.95
    assert model.model_.history.path[-1].validation_loss < 0.05
