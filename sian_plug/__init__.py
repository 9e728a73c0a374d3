"""Find feature interactions and fit readable additive models on them."""

from importlib import import_module
from typing import TYPE_CHECKING

from sian_plug.contract.backends import Backend, Shapes, State
from sian_plug.contract.black_boxes import (
    Baseline,
    BestReference,
    BlackBox,
    NetWeights,
    Reference,
    TreeEnsemble,
)
from sian_plug.contract.datasets import Dataset, Suite, SuiteTable, Table
from sian_plug.contract.detection import Budget, Detector, Evidence, Heredity, Strengths
from sian_plug.contract.errors import Refusal, SianError, notes
from sian_plug.contract.families import Gamma, Poisson, SquaredError, Tweedie
from sian_plug.contract.objectives import Objective
from sian_plug.contract.problem import Job, Monotone, Problem
from sian_plug.contract.rows import Array, Feature, Rows, Units
from sian_plug.contract.scoring import Findings, KnownTruth, Measure, Scorer
from sian_plug.contract.selection import (
    Candidates,
    PruningStep,
    RankedTerms,
    Selection,
    Selector,
    TermTest,
)
from sian_plug.contract.terms import Term, closure, subsets
from sian_plug.fitting.scoring.scorers import Metrics, Recovery, Stability, TrainMetrics
from sian_plug.grids.knots import knot_rank, knots_of
from sian_plug.openmp import short_spins
from sian_plug.plugging.options import bounded
from sian_plug.search.dependence import Dependences, predict_each

if TYPE_CHECKING:
    from sian_plug.api.changes import Changes
    from sian_plug.api.compare import compare
    from sian_plug.api.detect import detect
    from sian_plug.api.detected import Detected
    from sian_plug.api.results import Results
    from sian_plug.decomposition.decompose import Decomposition, decompose
    from sian_plug.estimators.classifier import SIANClassifier
    from sian_plug.estimators.loading import load
    from sian_plug.estimators.regressor import SIANRegressor
    from sian_plug.estimators.survival import SIANSurvival
    from sian_plug.fitting.preparation.sources import read_features
    from sian_plug.grids.bases import Axis, KnotGrid
    from sian_plug.grids.functions import GridFunction
    from sian_plug.plugging.registry import Registry, hookimpl, installed
    from sian_plug.smoothing.posterior import Posterior
    from sian_plug.smoothing.sampling import thinned
    from sian_plug.smoothing.screening import leading_modes, relevant, strongest_pairs
    from sian_plug.smoothing.smoother import Checkpoint, Smoother
    from sian_plug.smoothing.threads import in_threads, own_threads

__all__ = [
    "Array",
    "Axis",
    "Backend",
    "Baseline",
    "BestReference",
    "BlackBox",
    "Budget",
    "Candidates",
    "Changes",
    "Checkpoint",
    "Dataset",
    "Decomposition",
    "Dependences",
    "Detected",
    "Detector",
    "Evidence",
    "Feature",
    "Findings",
    "Gamma",
    "GridFunction",
    "Heredity",
    "Job",
    "KnotGrid",
    "KnownTruth",
    "Measure",
    "Metrics",
    "Monotone",
    "NetWeights",
    "Objective",
    "Poisson",
    "Posterior",
    "Problem",
    "PruningStep",
    "RankedTerms",
    "Recovery",
    "Reference",
    "Refusal",
    "Registry",
    "Results",
    "Rows",
    "SIANClassifier",
    "SIANRegressor",
    "SIANSurvival",
    "Scorer",
    "Selection",
    "Selector",
    "Shapes",
    "SianError",
    "Smoother",
    "SquaredError",
    "Stability",
    "State",
    "Strengths",
    "Suite",
    "SuiteTable",
    "Table",
    "Term",
    "TermTest",
    "TrainMetrics",
    "TreeEnsemble",
    "Tweedie",
    "Units",
    "bounded",
    "closure",
    "compare",
    "decompose",
    "detect",
    "hookimpl",
    "in_threads",
    "installed",
    "knot_rank",
    "knots_of",
    "leading_modes",
    "load",
    "notes",
    "own_threads",
    "predict_each",
    "read_features",
    "relevant",
    "strongest_pairs",
    "subsets",
    "thinned",
]

_LAZY = {
    # These import pandas and scikit-learn, which would add a second to every command.
    "SIANClassifier": "estimators.classifier",
    "SIANRegressor": "estimators.regressor",
    "SIANSurvival": "estimators.survival",
    "Changes": "api.changes",
    "compare": "api.compare",
    "detect": "api.detect",
    "Detected": "api.detected",
    "Results": "api.results",
    "load": "estimators.loading",
    "read_features": "fitting.preparation.sources",
    **dict.fromkeys(("Decomposition", "decompose"), "decomposition.decompose"),
    # These import SciPy.
    **dict.fromkeys(("Axis", "KnotGrid"), "grids.bases"),
    "GridFunction": "grids.functions",
    **dict.fromkeys(("Checkpoint", "Smoother"), "smoothing.smoother"),
    "Posterior": "smoothing.posterior",
    **dict.fromkeys(("in_threads", "own_threads"), "smoothing.threads"),
    "thinned": "smoothing.sampling",
    **dict.fromkeys(("leading_modes", "relevant", "strongest_pairs"), "smoothing.screening"),
    # These import pluggy, which may be missing where a plain checkout is run on a GPU machine.
    **dict.fromkeys(("Registry", "hookimpl", "installed"), "plugging.registry"),
}


def __getattr__(name: str) -> object:
    if name in _LAZY:
        with short_spins():  # scikit-learn loads OpenMP as it is imported
            return getattr(import_module(f"sian_plug.{_LAZY[name]}"), name)
    raise AttributeError(f"module 'sian_plug' has no attribute {name!r}")
