"""The wrapper through which `detect`, the estimators and `decompose` call a user's own model."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.contract.black_boxes import BlackBox
from sian_plug.contract.detection import Detector
from sian_plug.contract.errors import SianError
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.rows import Array, Feature
from sian_plug.own_models.decoding import Decoder, as_pandas
from sian_plug.own_models.outputs import Outputs, as_link, outputs_of, owner_of
from sian_plug.tables.arguments import has_names
from sian_plug.tables.rows.target import Target

TRIAL_ROWS = 32
NUDGE = 1e-5  # in standard deviations: a step so short that it rarely crosses a tree's threshold


def is_model(given: Any) -> bool:
    """Whether this is a fitted model or a function, and not a plugin, its name, or a class."""
    can_predict = callable(given) or hasattr(given, "predict") or hasattr(given, "predict_proba")
    return can_predict and not isinstance(given, Plugin | type)


def input_columns(model: Any, X: Any, target: str | None = None) -> list[str]:
    """The columns of `X` to give the model: those that it names, or else all but the target."""
    present = [name for name in map(str, as_pandas(X).columns) if name != target]
    owner = owner_of(model)
    known = getattr(owner, "feature_names_in_", getattr(owner, "feature_names", None))
    own = list(map(str, known)) if known is not None and has_names(X) else []
    return own if own and set(own) <= set(present) else present


class OwnModel(BlackBox):
    """A user's model as a function of encoded rows, which `decode` puts into the model's own form.

    `X` holds encoded rows. The model is tried on a few of them to learn what it gives, so a model
    that can't take them fails before the search starts.
    """

    def __init__(self, model: Any, decode: Decoder, X: Array) -> None:
        self.name: str = getattr(model, "__name__", type(model).__name__)
        self.calls = 0  # the number of rows that the model has been given
        self._model, self._decode = model, decode
        self._trial = X[:: -(-len(X) // TRIAL_ROWS)]

    @cached_property
    def outputs(self) -> Outputs:
        def try_out(method: Callable[[Any], Any]) -> Outputs:
            return Outputs(partial(self.call, method), self.call(method, self._trial))

        return outputs_of(self._model, try_out)

    def adapt(self, target: Target, detector: Detector, features: Sequence[Feature]) -> None:
        """Make `predict` give the target's link, and check that the detector can probe it."""
        self.outputs = as_link(self.outputs, target, self.name)
        needs = detector.needs()
        if lacking := sorted(needs - {"smooth"}):
            raise SianError(
                f"The detector {detector.name} needs a reference that offers "
                f"{' and '.join(map(repr, lacking))}, and a model of your own offers only its "
                "predictions. Choose another detector, or let it fit a reference."
            )
        if "smooth" in needs and self._is_stepwise(features):
            raise SianError(
                f"With these options the detector {detector.name} needs a smooth model, and "
                f"{self.name} is flat between steps, as trees are. Choose another detector."
            )

    def predict(self, X: Array) -> Array:
        return self.outputs.at(X)

    def call(self, method: Callable[[Any], Any], X: Array, advice: str = "") -> Array:
        """Call a method of the model, and return its checked answer as (rows, columns).

        `advice` is added to the error for a value that is not finite.
        """
        self.calls += len(X)
        rows = self._decode(X)
        try:
            answer = np.asarray(method(rows))
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise SianError(f"The model {self.name} can't predict rows of X. {reason}") from error
        if answer.dtype == object:  # arithmetic on an array of mixed columns gives objects
            answer = pd.Series(answer.ravel()).infer_objects().to_numpy().reshape(answer.shape)
        if answer.shape[:1] != (len(X),) or answer.ndim > 2 or answer.dtype.kind not in "biuf":
            raise SianError(
                f"The model {self.name} must give one number for each of {len(X):,} rows, or the "
                f"probabilities of its classes, but gave {answer.dtype} of shape {answer.shape}. "
                "For a classifier, use `predict_proba` instead of `predict`."
            )
        if not np.isfinite(answer).all():
            raise SianError(
                f"The model {self.name} gave a missing or an infinite value. It must take every "
                f"row of X, and rows that mix the values of several. {advice}".strip()
            )
        return answer.astype(float).reshape(len(X), -1)

    def _is_stepwise(self, features: Sequence[Feature]) -> bool:
        is_number = np.array([not feature.is_category for feature in features])
        spread = np.ma.masked_invalid(self._trial).std(axis=0).filled(0)
        nudged = self.predict(self._trial + NUDGE * spread * is_number)
        return bool(is_number.any() and (nudged == self.outputs.tried).all(axis=1).mean() > 0.5)
