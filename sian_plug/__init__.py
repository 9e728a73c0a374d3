"""Find feature interactions and fit readable additive models on them."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from sian_plug.decomposition.dependence import Dependences, predict_each
from sian_plug.errors import Refusal, SianError, notes
from sian_plug.interfaces import (
    Backend,
    Baseline,
    BestReference,
    BlackBox,
    Dataset,
    Detector,
    Evidence,
    Heredity,
    Reference,
    Shapes,
    State,
    Strengths,
    Table,
    TreeEnsemble,
)
from sian_plug.knots import knot_rank, knots_of
from sian_plug.objectives import Objective
from sian_plug.options import bounded
from sian_plug.problem import Array, Feature, Job, Problem, Rows, Term, Units

if TYPE_CHECKING:
    from sian_plug.decomposition.decompose import Decomposition, decompose
    from sian_plug.estimators import SIANClassifier, SIANRegressor, load
    from sian_plug.hookspecs import hookimpl
    from sian_plug.registry import Registry, installed

__all__ = [
    "Array",
    "Backend",
    "Baseline",
    "BestReference",
    "BlackBox",
    "Dataset",
    "Decomposition",
    "Dependences",
    "Detector",
    "Evidence",
    "Feature",
    "Heredity",
    "Job",
    "Objective",
    "Problem",
    "Reference",
    "Refusal",
    "Registry",
    "Rows",
    "SIANClassifier",
    "SIANRegressor",
    "Shapes",
    "SianError",
    "State",
    "Strengths",
    "Table",
    "Term",
    "TreeEnsemble",
    "Units",
    "bounded",
    "decompose",
    "hookimpl",
    "installed",
    "knot_rank",
    "knots_of",
    "load",
    "notes",
    "predict_each",
]

# GNU OpenMP's idle threads spin 300,000 times before they sleep. A fit is many short parallel
# steps, so two fits on the same cores would spend nearly all their time spinning. The runtime reads
# this when torch or XGBoost loads it, which the imports above don't.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

_LAZY = {
    # These import pandas and scikit-learn, which would add a second to every command.
    **dict.fromkeys(("SIANClassifier", "SIANRegressor", "load"), "estimators"),
    **dict.fromkeys(("Decomposition", "decompose"), "decomposition.decompose"),
    # These import pluggy, which a bare checkout on a GPU machine does without.
    **dict.fromkeys(("Registry", "installed"), "registry"),
    "hookimpl": "hookspecs",
}


def __getattr__(name: str) -> object:
    if name in _LAZY:
        return getattr(import_module(f"sian_plug.{_LAZY[name]}"), name)
    raise AttributeError(f"module 'sian_plug' has no attribute {name!r}")
