"""Find feature interactions and fit readable additive models on them."""

from typing import TYPE_CHECKING

from sian_plug.errors import Refusal, SianError, notes
from sian_plug.hookspecs import hookimpl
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
from sian_plug.registry import Registry

if TYPE_CHECKING:
    from sian_plug.estimators import SIANClassifier, SIANRegressor, load

__all__ = [
    "Array",
    "Backend",
    "Baseline",
    "BestReference",
    "BlackBox",
    "Dataset",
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
    "hookimpl",
    "knot_rank",
    "knots_of",
    "load",
    "notes",
]


def __getattr__(name: str) -> object:
    # The estimators import scikit-learn, which would add a second to every command.
    if name in ("SIANClassifier", "SIANRegressor", "load"):
        from sian_plug import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module 'sian_plug' has no attribute {name!r}")
