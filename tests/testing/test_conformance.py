"""Every built-in passes the suite, and the suite catches each fault that it looks for."""

import json
import threading
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from helpers import Function
from sian_plug import Dataset, Detector, Refusal, Selection, Selector, Shapes, Suite, Table
from sian_plug.cli import app
from sian_plug.plugging.registry import installed
from sian_plug.testing import check_plugin, checks_of, parametrize_with_checks
from sian_plug.testing.cases import Signal
from sian_plug.testing.selectors import Products, ProductShapes
from sian_plug_builtin import (
    EBM,
    Archipelago,
    AutoReference,
    BlendBackend,
    Fraction,
    Lasso,
    Learnt,
    MLPBackend,
    NodeGAM,
    Shap,
    TreesBackend,
    XGBoostReference,
)
from sian_plug_builtin.datasets.public import Archived
from sian_plug_nid import NID

# The defaults of these take minutes. The public tables are checked where a test can serve them.
SHORTENED = {EBM: EBM(bags=1, rounds=100), NodeGAM: NodeGAM(steps=200, trees=20, batch=128)}
# The members of a blend are checked with their defaults on their own.
SHORTENED[BlendBackend] = BlendBackend((TreesBackend(rounds=100), MLPBackend(steps=200)))
SHORTENED[Learnt] = Learnt("f1", rows=500)
# The suites are checked with their stored results, and some need the public tables.
BUILT_INS = [
    SHORTENED.get(entry.plugin) or entry.plugin()
    for entry in installed().entries.values()
    if entry.package == "sian-plug" and not issubclass(entry.plugin, Archived | Suite)
]
CALLS = count()


@pytest.mark.slow
@pytest.mark.parametrize("plugin", [*BUILT_INS, NID()], ids=lambda each: f"{each.kind}.{each.name}")
def test_every_built_in_conforms(plugin):
    if plugin.name == "node-gam" and not find_spec("nodegam"):
        pytest.skip("the extra node-gam is not installed")
    skipped = [each.check for each in check_plugin(plugin) if each.status == "skipped"]
    assert skipped == (["planted pair"] if plugin.name == "random" else [])


@parametrize_with_checks(["heredity.weak"])
def test_the_checks_serve_as_pytest_parameters(check):
    assert check() is None


def detector(change):
    """Archipelago, with `change(evidence, terms, strengths)` made to what it gives."""

    class Changed(Detector):
        """A faulty detector."""

        name = "changed"

        def prepare(self, evidence):
            right = Archipelago(pairs=64).prepare(evidence)
            return lambda terms: change(evidence, terms, np.array(right(terms)))

    return Changed


def backend(change=lambda X, parts: parts, save=lambda state: state):
    """The trees backend, with a change made to its contributions or to its state."""

    @dataclass
    class ChangedShapes(Shapes):
        right: Shapes

        def contributions(self, X):
            return change(X, self.right.contributions(X))

        def state(self):
            return save(self.right.state())

    class Changed(TreesBackend):
        """A faulty backend."""

        def fit(self, problem, terms, job):
            return ChangedShapes(TreesBackend(rounds=60).fit(problem, terms, job))

    return Changed


def extended(**methods):
    """A quick backend with some of the optional methods."""
    return type("Changed", (Products,), {name: staticmethod(f) for name, f in methods.items()})


def scaled(factor):
    return lambda shapes, problem, job: replace(shapes, slopes=factor * shapes.slopes)


def drawn(size=1.0, draws=20, seed=lambda job: job.seed):
    """Errors of about the size that least squares has on the plain case, times `size`."""

    def errors(shapes, problem, job):
        shape = len(shapes.terms), draws * problem.objective.outputs
        slopes = np.random.default_rng(seed(job)).normal(0, 0.003 * size, shape)
        return ProductShapes(shapes.terms, slopes)

    return extended(errors=errors)


def selector(choose):
    """A selector whose answer is `choose(mains, pairs, candidates)`."""

    class Changed(Selector):
        """A faulty selector."""

        name = "changed"

        def select(self, problem, candidates, backend, job):
            pairs = candidates.levels[0].terms[: candidates.max_terms] if candidates.levels else []
            return choose(list(candidates.mains), pairs, candidates)

    return Changed


def black_box(base, make):
    class Changed(base):
        """A faulty reference or baseline."""

        def fit(self, problem, job):
            return Function(make(Signal(problem.objective).predict))

    return Changed


def rule(candidates):
    body = {"__doc__": "A faulty rule.", "candidates": staticmethod(candidates)}
    return type("Changed", (Fraction,), body)


def dataset(load):
    body = {"__doc__": "A faulty dataset.", "name": "changed", "load": staticmethod(load)}
    return type("Changed", (Dataset,), body)


def frame(seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(50, 2)), columns=["x", "y"])


def unlocking(evidence, terms, strengths):
    evidence.y.base.flags.writeable = evidence.y.flags.writeable = True
    evidence.y[0] += 1
    return strengths


def locked(predict):
    lock = threading.Lock()
    return lambda X: lock and predict(X)


@dataclass(frozen=True)
class Undocumented(Archipelago):
    pass


SHAPES, ALONE, PAIR = "shapes and finite values", "inputs left alone", "planted pair"
FAULTS = {
    "no docstring": (Undocumented, "definition", "docstring"),
    "too few": (detector(lambda e, t, s: s[1:]), SHAPES, "one strength for each"),
    "squeezed": (detector(lambda e, t, s: s.squeeze()), SHAPES, "each of 1 terms"),
    "misspelt": (type("Misspelt", (Archipelago,), {"imports": ("tourch",)}), SHAPES, "'tourch'"),
    "probabilities": (black_box(Lasso, lambda f: lambda X: expit(f(X))), "classes", "log-odds"),
    "wrong class": (backend(lambda X, p: -p), "classes", "two classes.*log-odds of class 1"),
    "nan on gaps": (
        detector(lambda e, t, s: s + 0 * e.X.sum()),
        SHAPES,
        "with missing values.*finite",
    ),
    "raises": (detector(lambda e, t, s: {}[1]), SHAPES, r"KeyError: 1 \(test_conformance.py"),
    "unseeded": (detector(lambda e, t, s: s + next(CALLS)), "determinism", "evidence.rng"),
    "writes": (detector(lambda e, t, s: e.X.sort()), ALONE, "Copy it first"),
    "unlocks": (detector(unlocking), ALONE, "changed the rows' `y`"),
    "reorders": (detector(lambda e, t, s: t.reverse() or s), ALONE, "changed its terms"),
    "upside down": (detector(lambda e, t, s: -s), PAIR, "Larger must mean stronger"),
    "all equal": (detector(lambda e, t, s: 0 * s), PAIR, "only .1, 2. interacts"),
    "no output axis": (backend(lambda X, p: p[:, :, 0]), SHAPES, "rows, terms, outputs"),
    "leaks": (backend(lambda X, p: p + X[:, :1, None]), "additivity", r"term \(3,\) changes"),
    "by batch": (backend(lambda X, p: p - p.mean(axis=0)), "additivity", "rows that come with it"),
    "halved": (backend(lambda X, p: p / 2), PAIR, "must sum to the fit"),
    "scribbles": (backend(lambda X, p: X.sort(axis=0) or p), ALONE, "`X` of `contributions`"),
    "objects": (backend(save=lambda s: s | {"a": {1}}), "save and restore", "only JSON values"),
    "forgets": (backend(lambda X, p: p * 1.01), "save and restore", "Put all that they need"),
    "units": (black_box(XGBoostReference, lambda f: lambda X: f(X) / 10), PAIR, "own units"),
    "no trees": (black_box(XGBoostReference, lambda f: f), "offers", "TreeEnsemble"),
    "lock": (black_box(XGBoostReference, locked), "save and restore", "survive pickling"),
    "centres": (
        black_box(Lasso, lambda f: lambda X: f(X - np.nan_to_num(X).mean(axis=0))),
        "independent rows",
        "Scale by the training rows",
    ),
    "constant": (black_box(Lasso, lambda f: lambda X: f(0 * X)), "planted main effects", "line"),
    "no member": (replace(AutoReference(), among=("auto",)), "members", "fit a model"),
    "wrong order": (rule(lambda kept, features, order: kept), "valid terms", "not 2 different"),
    "ranks": (rule(lambda kept, features, order: [range(order)]), PAIR, "not ranks"),
    "sorts": (rule(lambda kept, features, order: features.sort() or []), ALONE, "`features`"),
    "shifts": (rule(lambda *_: [(0, 1, 2 + next(CALLS) % 2)]), "determinism", "no randomness"),
    "no refit": (extended(refit=lambda *_: None), "refit", "instance of `Shapes`"),
    "refit in other units": (extended(refit=scaled(3)), "refit", "raised the loss"),
    "errors as an array": (extended(errors=lambda *_: np.ones(3)), "errors", "`Shapes` or None"),
    "one draw": (drawn(draws=1), "errors", "two draws or more"),
    "unseeded draws": (drawn(seed=lambda job: next(CALLS)), "errors", "job.seed"),
    "wide draws": (drawn(10), "errors", "in the units of the contributions"),
    "narrow draws": (drawn(0.1), "errors", "in the units of the contributions"),
    "bare list": (selector(lambda m, p, c: m + p), SHAPES, "must return a Selection"),
    "invents": (selector(lambda m, p, c: Selection([(0, 2, 4)])), SHAPES, "no candidate"),
    "weakest": (selector(lambda m, p, c: Selection(m + p[-1:])), PAIR, "left out the pair"),
    "wavers": (selector(lambda m, p, c: Selection([m[next(CALLS) % 2]])), "determinism", "seed"),
    "resorts": (selector(lambda m, p, c: c.mains.sort() or Selection(m)), ALONE, "candidates"),
    "always sure": (
        selector(lambda m, p, c: Selection(m + p, dict.fromkeys(p, 0.0))),
        "p values",
        "which has no effect",
    ),
    "greedy": (
        selector(lambda m, p, c: Selection(m + c.levels[0].terms)),
        "limits",
        "max_terms = 0: .* 10 interactions",
    ),
    "needs pairs": (
        selector(lambda m, p, c: c.levels[0] and Selection(m + p)),
        "limits",
        "main effects only: IndexError",
    ),
    "bare frame": (dataset(frame), "usable table", "must return a Table"),
    "no target": (dataset(lambda: Table(frame(), "z")), "usable table", "column 'z'"),
    "flat truth": (dataset(lambda: Table(frame(), "y", truth=("x",))), "usable table", "tuple"),
    "drifts": (dataset(lambda: Table(frame(next(CALLS)), "y")), "determinism", "fixed seed"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_its_check_with_advice(fault):
    plugin, name, advice = FAULTS[fault]
    (check,) = (each for each in checks_of(plugin) if each.name == name)
    with pytest.raises(AssertionError, match=advice):
        check()


@pytest.mark.parametrize(
    ("plugin", "names"),
    [(extended(), []), (extended(refit=scaled(1)), ["refit"]), (drawn(), ["errors"])],
)
def test_an_optional_method_is_checked_only_where_a_backend_has_it(plugin, names):
    verdicts = [check.verdict() for check in checks_of(plugin) if check.name in ("refit", "errors")]
    assert [(each.check, each.message) for each in verdicts] == [(name, None) for name in names]


@pytest.mark.slow
def test_a_detector_may_keep_to_pairs_or_to_trees():
    def pairs_only(evidence, terms, strengths):
        if len(terms[0]) > 2:
            raise Refusal("pairs only")
        return strengths

    class TreesOnly(Shap):
        """SHAP on trees alone."""

        def needs(self):
            return frozenset({"trees"})

    assert {verdict.status for verdict in check_plugin(TreesOnly(tree_rows=16))} == {"passed"}
    *passed, triples = check_plugin(detector(pairs_only))
    assert {verdict.status for verdict in passed} == {"passed"}
    assert (triples.status, "--K 2" in triples.message) == ("skipped", True)


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("hessian", 0, "detector hessian: 8 passed"),
        ("backend.trees --set trees.rounds=1", 1, "Given the true terms"),
        ("mlp", 2, "reference.mlp or backend.mlp"),
        ("hesian", 2, "Did you mean 'hessian'"),
    ],
)
def test_the_command(arguments, status, expected):
    result = CliRunner().invoke(app, f"plugins check {arguments}", catch_exceptions=False)
    assert result.exit_code == status
    assert expected in result.output


def test_the_commands_json():
    record = json.loads(CliRunner().invoke(app, "plugins check random --json").stdout)
    assert record["checks"][-2] == {
        "check": "planted pair",
        "status": "skipped",
        "message": "It rests on chance.",
    }
