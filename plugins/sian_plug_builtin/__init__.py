"""The built-in plugins. Each imports its heavy library only when it is used."""

from sian_plug import Registry, hookimpl
from sian_plug_builtin.backends.mlp import MLPBackend, PaperMLPBackend
from sian_plug_builtin.backends.node import NodeBackend
from sian_plug_builtin.backends.trees import TreesBackend
from sian_plug_builtin.datasets.planted import Planted
from sian_plug_builtin.detectors.archipelago import Archipelago
from sian_plug_builtin.detectors.hessian import Hessian
from sian_plug_builtin.detectors.shapley import Shap
from sian_plug_builtin.heredity import Fraction, NoHeredity, Strong, Weak
from sian_plug_builtin.references.auto import AutoReference
from sian_plug_builtin.references.mlp import MLPReference
from sian_plug_builtin.references.xgboost import XGBoostReference

__all__ = [
    "Archipelago",
    "AutoReference",
    "Fraction",
    "Hessian",
    "MLPBackend",
    "MLPReference",
    "NoHeredity",
    "NodeBackend",
    "PaperMLPBackend",
    "Planted",
    "Shap",
    "Strong",
    "TreesBackend",
    "Weak",
    "XGBoostReference",
]


@hookimpl
def sian_plug_register(registry: Registry) -> None:
    for name in __all__:
        registry.add(globals()[name])
