"""A user's own fitted model, or any function of rows, as the black box that a detector probes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.contract.black_boxes import BlackBox
from sian_plug.contract.detection import Detector
from sian_plug.contract.errors import SianError
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.rows import Array, Feature
from sian_plug.own_models.decoding import Decoder
from sian_plug.own_models.outputs import Scores, owner_of
from sian_plug.tables.cells import label
from sian_plug.tables.rows.target import Target

TRIAL_ROWS = 32
NUDGE = 1e-5  # in standard deviations: too short a step to cross a tree's threshold often


def is_model(given: Any) -> bool:
    """Whether something can be probed as it is, unlike a plugin, its name, or a class."""
    can_predict = callable(given) or hasattr(given, "predict") or hasattr(given, "predict_proba")
    return can_predict and not isinstance(given, Plugin | type)


def columns_for(model: Any, names: Sequence[str]) -> list[str] | None:
    """The columns that a model was fitted on, in its order, if it says so and all are there."""
    owner = owner_of(model)
    known = getattr(owner, "feature_names_in_", getattr(owner, "feature_names", None))
    own = [] if known is None else list(map(str, known))
    return own if own and set(own) <= set(names) else None


class Prober:
    """Calls a model with encoded rows, which it gets in its own form.

    It tries the model on a few of the rows `X` at once, to learn what it gives, and so that a model
    which can't take them fails before any work.
    """

    def __init__(self, model: Any, decode: Decoder, X: Array) -> None:
        self.name: str = getattr(model, "__name__", type(model).__name__)
        self.calls = 0  # the rows that the model has been given
        self._decode, self._trial = decode, X[:: -(-len(X) // TRIAL_ROWS)]
        self.scores = Scores.of(model, self._ask, self._trial)

    def require_fit_for(self, detector: Detector, features: Sequence[Feature]) -> None:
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

    def _is_stepwise(self, features: Sequence[Feature]) -> bool:
        is_number = np.array([not feature.is_category for feature in features])
        spread = np.ma.masked_invalid(self._trial).std(axis=0).filled(0)
        nudged = self.scores.at(self._trial + NUDGE * spread * is_number)
        return bool(is_number.any() and (nudged == self.scores.tried).all(axis=1).mean() > 0.5)

    def _ask(self, method: Callable[[Any], Any], X: Array) -> Array:
        self.calls += len(X)
        rows = self._decode(X)
        try:
            answer = np.asarray(method(rows))
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            raise SianError(f"The model {self.name} can't predict rows of X. {reason}") from error
        if answer.dtype == object:  # as arithmetic on an array of mixed columns gives
            answer = pd.Series(answer.ravel()).infer_objects().to_numpy().reshape(answer.shape)
        if answer.shape[:1] != (len(X),) or answer.ndim > 2 or answer.dtype.kind not in "biuf":
            raise SianError(
                f"The model must give a number, or the probabilities of classes, for each of "
                f"{len(X):,} rows, but gave {answer.dtype} of shape {answer.shape}. For a "
                "classifier, give the model itself instead of its `predict`."
            )
        if not np.isfinite(answer).all():
            raise SianError(
                f"The model {self.name} gave a gap or an infinite value. It must take every row of "
                "X, and rows that mix the values of several."
            )
        return answer.astype(float).reshape(len(X), -1)


class OwnModel(BlackBox):
    """A user's model on the scale of a target's link."""

    def __init__(self, prober: Prober, target: Target) -> None:
        self.name, scores = prober.name, prober.scores
        if len(target.classes) == 2 and scores.kind in ("numbers", "link"):
            scores = scores.for_two_classes()
        if bool(target.classes) != bool(scores.classes):
            gives = "the odds of classes" if scores.classes else "one number for each row"
            task = f"a classification of {len(target.classes)} classes"
            raise SianError(
                f"The model {self.name} gives {gives}, but the task is "
                f"{task if target.classes else 'a regression'}."
            )
        self._scores, self._columns = scores.at, _columns(target, scores)
        has_log = target.objective.link == "log" and not target.event  # a risk score is a logarithm
        self._takes_log = has_log and scores.kind != "link"
        self._link(scores.tried)

    def predict(self, X: Array) -> Array:
        return self._link(self._scores(X))

    def _link(self, scores: Array) -> Array:
        scores = scores[:, self._columns]
        if not self._takes_log:
            return np.diff(scores) if len(self._columns) == 2 else scores
        if (scores <= 0).any():
            raise SianError(
                f"Under a log link the model {self.name} must predict amounts above zero, but it "
                f"gave {scores.min():.3g}."
            )
        return np.asarray(np.log(scores))


def _columns(target: Target, scores: Scores) -> list[int]:
    """The model's column for each class: by its label, or in order if it was fitted on codes."""
    ours, theirs = (list(map(label, each.classes)) for each in (target, scores))
    if set(ours) <= set(theirs):
        return list(map(theirs.index, ours)) or [0]
    if len(ours) != len(theirs):
        raise SianError(
            f"The target {target.name!r} has the classes {list(target.classes)}, and the model "
            f"has {list(scores.classes)}."
        )
    return list(range(len(ours)))
