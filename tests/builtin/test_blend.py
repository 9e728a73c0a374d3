"""The blend backend, and the references that `auto` keeps in reserve."""

import json
import zipfile
from dataclasses import dataclass, replace

import numpy as np
import pytest

from helpers import Known, light, mixed_problem, mixed_table, planted_pair
from sian_plug import Backend, BestReference, Job, Shapes, SianError, SIANRegressor, load
from sian_plug.contract.families import Softmax, SquaredError
from sian_plug.fitting import references
from sian_plug.fitting.method import Method
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed
from sian_plug_builtin import BlendBackend, MLPBackend, SplineBackend, TreesBackend

TERMS = [(0,), (0, 1), (2, 3)]


@dataclass(frozen=True)
class Given(Shapes, Backend):
    name = "given"
    function: object = None

    def fit(self, problem, terms, job):
        return self

    def contributions(self, X):
        return self.function(X)[:, None, None]

    def state(self):
        return {}

    @classmethod
    def restore(cls, state):
        raise NotImplementedError


def resolved(**choices):
    choices = Choices(**choices)
    return Method.of(choices, PluginMaker(installed(), choices.options))


def test_the_shares_are_those_of_least_squares_where_rows_abound():
    problem = mixed_problem(SquaredError(), rows=100_000).standardized()[0]
    functions = [lambda X: np.nan_to_num(X[:, 0]), lambda X: np.nan_to_num(X[:, 0] * X[:, 1]) * 3]
    shapes = BlendBackend(tuple(map(Given, functions))).fit(problem, [(0, 1)], Job())
    rows, root = problem.validation, np.sqrt(problem.validation.weight)
    design = np.column_stack([each(rows.X) * root for each in functions])
    np.testing.assert_allclose(shapes.shares, np.linalg.lstsq(design, rows.y * root)[0], atol=2e-3)


def test_a_refit_reaches_the_members_that_can_and_keeps_the_shares():
    problem = mixed_problem(SquaredError()).standardized()[0]
    whole, new = replace(problem, train=problem.train + problem.validation), problem.validation
    blend = BlendBackend((TreesBackend(rounds=30), SplineBackend()))
    before = blend.fit(problem, TERMS, Job())
    after = blend.refit(before, whole, Job())
    assert after.shares == before.shares and after.members[0] is before.members[0]
    fits = (each.members[1].total_contribution(new.X) for each in (before, after))
    first, second = (problem.objective.relative_loss(fit, new) for fit in fits)
    assert second < first


def test_a_short_fit_is_made_by_the_spline_alone():
    problem = mixed_problem(SquaredError()).standardized()[0]
    shapes = BlendBackend().fit(problem, TERMS, Job(effort=0.25))
    assert BlendBackend().refit(shapes, problem, Job()).names == shapes.names == ["spline"]


@pytest.mark.slow
@pytest.mark.parametrize("objective", [SquaredError(), Softmax(3)], ids=lambda each: each.name)
def test_the_quick_total_of_trees_is_exactly_the_sum_of_their_terms(objective):
    problem = mixed_problem(objective).standardized()[0]
    shapes, X = TreesBackend().fit(problem, TERMS, Job()), problem.validation.X
    np.testing.assert_array_equal(shapes.total_contribution(X), shapes.contributions(X).sum(axis=1))


def test_options_reach_the_members_and_a_reserve_takes_only_its_own():
    method = resolved(backend="blend", options={"backend.mlp.hidden": "7,5", "trees.depth": "3"})
    assert method.backend.made_of() == [
        SplineBackend(),
        TreesBackend(depth=3),
        MLPBackend(hidden=(7, 5)),
    ]
    method = resolved(backend="node", options={"node.steps": 9, "node.layers": 3})
    assert (method.backend.steps, method.references.reserves[0].layers) == (9, 3)
    assert method.references.reserves[0].steps != 9
    with pytest.raises(SianError, match="other backends"):
        resolved(backend="blend", options={"blend.members": "trees,blend"})


def test_a_saved_blend_is_the_same_model_and_names_a_member_that_is_gone(tmp_path):
    X, y = mixed_table(300)
    blend = BlendBackend((SplineBackend(), TreesBackend(rounds=50), MLPBackend(steps=50)))
    model = SIANRegressor(**light() | {"backend": blend}).fit(X, y)
    model.save(path := tmp_path / "m.sian")
    np.testing.assert_array_equal(load(path).predict(X), model.predict(X))
    np.testing.assert_allclose(
        model.contributions(X).sum(axis=1) + model.intercept_, model.predict(X)
    )
    assert load(path).backend == blend

    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "n.sian", "w") as new:
        content = json.loads(old.read("model.json"))
        content["backend"]["state"]["names"][1] = "gp"
        for name in old.namelist():
            new.writestr(name, json.dumps(content) if name == "model.json" else old.read(name))
    with pytest.raises(SianError, match="needs the backend 'gp'"):
        load(tmp_path / "n.sian")


@pytest.mark.parametrize(("among", "fitted"), [(["poor", "good"], 3), (["good", "poor"], 2)])
def test_a_reserve_is_fitted_only_when_the_last_reference_clearly_wins(among, fitted, monkeypatch):
    functions = {"poor": lambda X: X[:, 0], "good": lambda X: X[:, 0] + 2 * X[:, 1] * X[:, 2]}
    stand_ins = dict(zip(["xgboost", "mlp", "node"], [*among, "good"], strict=True))
    seen, fit_reference = [], references.fit_reference

    def spy(*given, reference):
        fitted = fit_reference(*given, reference=Known(functions[stand_ins[reference.name]]))
        seen.extend([reference.name] if fitted else [])
        return fitted

    @dataclass(frozen=True)
    class Best(BestReference):
        name = "best"

    monkeypatch.setattr(references, "fit_reference", spy)
    SIANRegressor(**light(reference=Best(("xgboost", "mlp"), then=("node",)))).fit(*planted_pair())
    assert seen == ["xgboost", "mlp", "node"][:fitted]
