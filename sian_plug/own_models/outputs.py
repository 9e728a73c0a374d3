"""Which method of a user's model to call, and how its numbers become a target's link."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.special import softmax
from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import label
from sian_plug.tables.rows.target import Target

HIGHEST_FLOOR = 0.005  # of a probability: half a vote in a forest of 100 trees
ROUNDING = 1e-4  # the error of probabilities in single precision, with room to spare


@dataclass(frozen=True)
class Outputs:
    """A model's outputs as a function of encoded rows, and their values on the trial rows.

    A regressor gives "amounts", a classifier "logits" with a column for each class, and a booster
    of XGBoost its "link". The "numbers" of a plain function may be any of these.
    """

    at: Callable[[Array], Array]  # gives (rows, columns)
    tried: Array
    kind: Literal["amounts", "logits", "link", "numbers"] = "numbers"
    classes: tuple[Any, ...] = ()

    @property
    def columns(self) -> int:
        return self.tried.shape[1]

    def then(self, step: Callable[[Array], Array]) -> Outputs:
        return replace(self, at=lambda X: step(self.at(X)), tried=step(self.tried))


TryOut = Callable[[Callable[[Any], Any]], Outputs]  # takes a method of the model


def outputs_of(model: Any, try_out: TryOut) -> Outputs:
    def of_classes(logits: Outputs) -> Outputs:
        known = np.asarray(getattr(owner_of(model), "classes_", ())).tolist()
        classes = known if len(known) == logits.columns else range(logits.columns)
        return replace(logits, kind="logits", classes=tuple(classes))

    if hasattr(model, "predict_proba"):
        return of_classes(_logits(model, try_out))
    if hasattr(model, "decision_function") and hasattr(model, "classes_"):
        notes.warning("The classifier gives no probabilities, so its decision function is probed.")
        return of_classes(try_out(model.decision_function).then(_per_class))
    if hasattr(model, "inplace_predict"):  # a Booster, whose `predict` takes only a DMatrix
        margins = try_out(partial(model.inplace_predict, predict_type="margin"))
        return replace(margins, kind="link") if margins.columns == 1 else of_classes(margins)
    outputs = try_out(getattr(model, "predict", model))
    if outputs.columns == 1:
        is_amount = hasattr(model, "__sklearn_tags__") and is_regressor(model)
        return replace(outputs, kind="amounts") if is_amount else outputs
    if (outputs.tried < 0).any() or not np.allclose(outputs.tried.sum(axis=1), 1, atol=ROUNDING):
        raise SianError(
            f"The model gives {outputs.columns} numbers for each row, and they are not the "
            "probabilities of classes. Pick one, as in `lambda X: model.predict(X)[:, 0]`."
        )
    return of_classes(_logarithms(outputs))


def as_link(outputs: Outputs, target: Target, name: str) -> Outputs:
    """The outputs of the model `name` on the scale of the target's link."""

    def logarithm(amounts: Array) -> Array:
        if (amounts <= 0).any():
            raise SianError(
                f"Under a log link the model {name} must predict amounts above zero, but it gave "
                f"{amounts.min():.3g}."
            )
        return np.log(amounts)

    if len(target.classes) == 2 and outputs.kind in ("numbers", "link"):
        outputs = replace(_two_logits(outputs), classes=(0, 1))
    if bool(target.classes) != bool(outputs.classes):
        gives = "the odds of classes" if outputs.classes else "one number for each row"
        task = f"a classification of {len(target.classes)} classes"
        raise SianError(
            f"The model {name} gives {gives}, but the task is "
            f"{task if target.classes else 'a regression'}."
        )
    if target.classes:
        columns = _class_columns(target, outputs)
        outputs = outputs.then(lambda logits: logits[:, columns])
        return outputs.then(np.diff) if len(columns) == 2 else outputs
    # A booster's margin and a survival model's risk score are logarithms already.
    takes_log = target.objective.link == "log" and outputs.kind != "link" and not target.event
    return outputs.then(logarithm) if takes_log else outputs


def owner_of(model: Any) -> Any:
    """The model itself or, for a bound method, the model that it belongs to."""
    return getattr(model, "__self__", model)


def _logits(model: Any, try_out: TryOut) -> Outputs:
    """A classifier's margins if they are its logits, since probabilities saturate near 0 and 1."""
    probabilities = try_out(model.predict_proba)
    methods = [model.decision_function] if hasattr(model, "decision_function") else []
    if hasattr(model[-1] if isinstance(model, Pipeline) else model, "get_booster"):
        methods.append(partial(model.predict, output_margin=True))
    for method in methods:
        with suppress(SianError):  # a pipeline's last step may not take the argument
            margins = try_out(method).then(_per_class)
            found, expected = softmax(margins.tried, 1), probabilities.tried
            if found.shape == expected.shape and np.allclose(found, expected, atol=ROUNDING):
                return margins
    return _logarithms(probabilities)


def _two_logits(outputs: Outputs) -> Outputs:
    """Single numbers are taken as log-odds, or as probabilities if they all lie from 0 to 1."""
    if outputs.kind == "numbers" and ((outputs.tried >= 0) & (outputs.tried <= 1)).all():
        return _logarithms(outputs.then(lambda p: np.hstack([1 - p, p])))
    return outputs.then(_per_class)


def _logarithms(probabilities: Outputs) -> Outputs:
    """Log-probabilities. A 0, as a forest gives, counts as half of the least on the trial rows."""
    tried = probabilities.tried
    floor = min(tried[tried > 0].min(initial=1) / 2, HIGHEST_FLOOR)
    return probabilities.then(lambda p: np.log(np.where(p > 0, p, floor)))


def _per_class(margins: Array) -> Array:
    return np.hstack([0 * margins, margins]) if margins.shape[1] == 1 else margins


def _class_columns(target: Target, outputs: Outputs) -> list[int]:
    """The model's column for each class: by its label, or in order if it was fitted on codes."""
    ours, theirs = (list(map(label, each.classes)) for each in (target, outputs))
    if set(ours) <= set(theirs):
        return list(map(theirs.index, ours))
    if len(ours) != len(theirs):
        raise SianError(
            f"The target {target.name!r} has the classes {list(target.classes)}, and the model "
            f"has {list(outputs.classes)}."
        )
    return list(range(len(ours)))
