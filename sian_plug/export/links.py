"""How the sum of a model's terms becomes its prediction."""

from typing import Literal

from sian_plug.contract.objectives import LogLink
from sian_plug.model.additive import Model


def link_name(model: Model) -> Literal["identity", "log", "logit", "softmax"]:
    if model.target.classes:
        return "logit" if model.objective.outputs == 1 else "softmax"
    return "log" if isinstance(model.objective, LogLink) else "identity"
