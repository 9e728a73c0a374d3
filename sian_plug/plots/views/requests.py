"""From the arguments of `plot` to the view that it draws."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pandas.api.types import is_list_like

from sian_plug.contract.errors import SianError, unknown
from sian_plug.contract.terms import Term
from sian_plug.plots.views.axis_values import FEW
from sian_plug.plots.views.effects import Effects
from sian_plug.plots.views.term_views import View
from sian_plug.plugging.options import checked

Kind = Literal["effect", "ratio", "observed", "predicted"]


def requested_view(
    effects: Effects, term: Term, kind: str, with_subsets: bool, output: int | None, panels: Any
) -> View:
    if checked("view", kind, Kind) in ("effect", "ratio"):
        view = View.of_effect(effects, term, with_subsets, as_ratio=kind == "ratio")
    elif with_subsets:
        raise SianError("with_subsets is for effects. The means are those of the whole model.")
    else:
        view = View.of_means(effects, term)

    if output is None and len(term) == 1 and 0 < len(effects.classes) <= FEW:
        quantity = "effect on each class's logit" if view.is_effect else "share of each class"
        view = replace(view, quantities=(quantity,), classes=effects.classes)
    else:  # by default, the class that it moves the most
        view = view.of_output(int(view.strengths(0).sum(0).argmax()) if output is None else output)
    if len(term) == 3:
        view = _in_panels(view, panels)
    elif panels is not None:
        raise SianError("Only a term of three features has panels.")

    if view.is_effect or not view.is_map:  # curves show both kinds of means at once
        return view
    view = replace(view, quantities=(f"{kind} {view.quantities[0]}",))
    if kind == "predicted":
        return replace(view, values=np.asarray(view.predicted), predicted=view.values)
    return view


def _in_panels(view: View, panels: Any) -> View:
    if panels is None:
        panels = view.rulers[2].scale.name
    chosen = panels if isinstance(panels, Mapping) else {str(panels): None}
    if len(chosen) != 1:
        raise SianError("panels takes one feature, as in 'hr' or {'hr': [8, 17]}.")
    ((name, values),), names = chosen.items(), [ruler.scale.name for ruler in view.rulers]
    if str(name) not in names:
        raise unknown("feature", str(name), names)
    ruler = view.rulers[axis := names.index(str(name))]
    if wanted := [] if values is None else list(values) if is_list_like(values) else [values]:
        return view.in_panels(axis, np.array([ruler.find(each) for each in wanted]))
    return view.in_panels(axis, ruler.slices(view.strengths(axis).sum(axis=-1)))
