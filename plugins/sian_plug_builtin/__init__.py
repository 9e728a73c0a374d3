"""The built-in plugins. Each imports its heavy library only when it is used."""

from sian_plug_builtin.backends.blend import BlendBackend
from sian_plug_builtin.backends.nets import MLPBackend, NodeBackend, PaperMLPBackend
from sian_plug_builtin.backends.spline import SplineBackend
from sian_plug_builtin.backends.trees import TreesBackend
from sian_plug_builtin.baselines.black_boxes import DNN, SVM, RandomForest, XGBoostBaseline
from sian_plug_builtin.baselines.extras import EBM, NodeGAM
from sian_plug_builtin.baselines.linear import GLM, Lasso
from sian_plug_builtin.datasets.challenge import Challenge
from sian_plug_builtin.datasets.fourier import BooleanFourier, Fourier
from sian_plug_builtin.datasets.functions import F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, Planted
from sian_plug_builtin.datasets.learnt import Learnt
from sian_plug_builtin.datasets.lss import LSS
from sian_plug_builtin.datasets.overlay import Overlay
from sian_plug_builtin.datasets.public import Adult, Bike, Energy, Higgs, Housing, Song, Wine
from sian_plug_builtin.detectors.archipelago import Archipelago
from sian_plug_builtin.detectors.controls import Random, Truth
from sian_plug_builtin.detectors.cross_check import CrossCheck
from sian_plug_builtin.detectors.fast import Fast
from sian_plug_builtin.detectors.h_statistic import HStatistic
from sian_plug_builtin.detectors.hessian import Hessian
from sian_plug_builtin.detectors.integrated_hessians import IntegratedHessians
from sian_plug_builtin.detectors.irf import IRF
from sian_plug_builtin.detectors.proxy_spex import ProxySpex
from sian_plug_builtin.detectors.scores import ScoreTest
from sian_plug_builtin.detectors.shapley import Shap
from sian_plug_builtin.heredity import Fraction, NoHeredity, Strong, Weak
from sian_plug_builtin.references import (
    AutoReference,
    Exact,
    MLPReference,
    NodeReference,
    XGBoostReference,
)
from sian_plug_builtin.scorers import SelectionScorer, ShapesScorer
from sian_plug_builtin.selectors.confirm import Confirm
from sian_plug_builtin.selectors.loss import Loss
from sian_plug_builtin.selectors.rank import Rank
from sian_plug_builtin.suites import Detect1, Quick1, Select1, Shapes1

__all__ = [
    "DNN",
    "EBM",
    "F1",
    "F2",
    "F3",
    "F4",
    "F5",
    "F6",
    "F7",
    "F8",
    "F9",
    "F10",
    "GLM",
    "IRF",
    "LSS",
    "SVM",
    "Adult",
    "Archipelago",
    "AutoReference",
    "Bike",
    "BlendBackend",
    "BooleanFourier",
    "Challenge",
    "Confirm",
    "CrossCheck",
    "Detect1",
    "Energy",
    "Exact",
    "Fast",
    "Fourier",
    "Fraction",
    "HStatistic",
    "Hessian",
    "Higgs",
    "Housing",
    "IntegratedHessians",
    "Lasso",
    "Learnt",
    "Loss",
    "MLPBackend",
    "MLPReference",
    "NoHeredity",
    "NodeBackend",
    "NodeGAM",
    "NodeReference",
    "Overlay",
    "PaperMLPBackend",
    "Planted",
    "ProxySpex",
    "Quick1",
    "Random",
    "RandomForest",
    "Rank",
    "ScoreTest",
    "Select1",
    "SelectionScorer",
    "Shap",
    "Shapes1",
    "ShapesScorer",
    "Song",
    "SplineBackend",
    "Strong",
    "TreesBackend",
    "Truth",
    "Weak",
    "Wine",
    "XGBoostBaseline",
    "XGBoostReference",
]
