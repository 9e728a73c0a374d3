"""The entry point of the built-in plugins."""

import sian_plug_builtin
from sian_plug import (
    Gamma,
    Metrics,
    Poisson,
    Recovery,
    Registry,
    SquaredError,
    Stability,
    TrainMetrics,
    Tweedie,
    hookimpl,
)


@hookimpl
def sian_plug_register(registry: Registry) -> None:
    for name in sian_plug_builtin.__all__:
        registry.add(getattr(sian_plug_builtin, name))
    for objective in (SquaredError, Poisson, Gamma, Tweedie):
        registry.add(objective)
    for scorer in (Metrics, TrainMetrics, Recovery, Stability):
        registry.add(scorer)
