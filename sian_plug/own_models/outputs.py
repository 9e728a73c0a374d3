"""Which method of a user's model to call, and what the numbers that it gives mean."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.special import softmax
from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.rows import Array

Score = Callable[[Array], Array]  # from encoded rows to (rows, columns)
Asker = Callable[[Callable[[Any], Any], Array], Array]  # calls a method of the model on such rows

HIGHEST_FLOOR = 0.005  # half a vote in a forest of 100 trees
ROUNDING = 1e-4  # of probabilities in single precision, with room to spare


@dataclass(frozen=True)
class Scores:
    """A model's outputs, with their values on a few trial rows.

    A regressor gives "amounts", a classifier "logits" with a column for each class, and a booster
    of XGBoost its "link". A function's "numbers" may be any of these.
    """

    kind: Literal["amounts", "logits", "link", "numbers"]
    at: Score
    tried: Array
    classes: tuple[Any, ...] = ()

    @classmethod
    def of(cls, model: Any, ask: Asker, trial: Array) -> Scores:
        if hasattr(model, "predict_proba") or _has_only_margins(model):
            logits, tried = _logits(model, ask, trial)
            return cls("logits", logits, tried, _classes(model, tried))
        if hasattr(model, "inplace_predict"):  # its `predict` takes only a DMatrix
            at = partial(ask, partial(model.inplace_predict, predict_type="margin"))
            if (tried := at(trial)).shape[1] == 1:
                return cls("link", at, tried)
            return cls("logits", at, tried, _classes(model, tried))
        at = partial(ask, getattr(model, "predict", model))
        if (tried := at(trial)).shape[1] == 1:
            return cls("amounts" if _is_regressor(model) else "numbers", at, tried)
        if (tried < 0).any() or not np.allclose(tried.sum(axis=1), 1, atol=ROUNDING):
            raise SianError(
                f"The model gives {tried.shape[1]} numbers for each row, and they are not the "
                "probabilities of classes. Pick one, as in `lambda X: model.predict(X)[:, 0]`."
            )
        return cls("logits", *_logarithms(at, tried), _classes(model, tried))

    def for_two_classes(self) -> Scores:
        """Single numbers as logits. They are the log-odds, unless they all lie from 0 to 1."""
        if self.kind == "numbers" and ((self.tried >= 0) & (self.tried <= 1)).all():
            both = _then(self.at, lambda p: np.hstack([1 - p, p]))
            tried = np.hstack([1 - self.tried, self.tried])
            return Scores("logits", *_logarithms(both, tried), (0, 1))
        return Scores("logits", _then(self.at, _per_class), _per_class(self.tried), (0, 1))


def _logits(model: Any, ask: Asker, trial: Array) -> tuple[Score, Array]:
    """A classifier's margins where they are its logits, since probabilities saturate."""
    if not hasattr(model, "predict_proba"):
        notes.warning("The classifier gives no probabilities, so its decision function is probed.")
        margins = _then(partial(ask, model.decision_function), _per_class)
        return margins, margins(trial)
    probabilities = partial(ask, model.predict_proba)
    tried = probabilities(trial)
    for method in _margins(model):
        with suppress(SianError):  # a pipeline's last step may not take the argument
            margins = _then(partial(ask, method), _per_class)
            found = margins(trial)
            if found.shape == tried.shape and np.allclose(softmax(found, 1), tried, atol=ROUNDING):
                return margins, found
    return _logarithms(probabilities, tried)


def _margins(model: Any) -> Iterator[Callable[[Any], Any]]:
    if hasattr(model, "decision_function"):
        yield model.decision_function
    if hasattr(model[-1] if isinstance(model, Pipeline) else model, "get_booster"):
        yield partial(model.predict, output_margin=True)


def _logarithms(probabilities: Score, tried: Array) -> tuple[Score, Array]:
    """Log-probabilities. A forest's 0 becomes half of the least that it gave on the trial rows."""
    floor = min(tried[tried > 0].min(initial=1) / 2, HIGHEST_FLOOR)

    def logarithm(p: Array) -> Array:
        return np.asarray(np.log(np.where(p > 0, p, floor)))

    return _then(probabilities, logarithm), logarithm(tried)


def _per_class(margins: Array) -> Array:
    return np.hstack([0 * margins, margins]) if margins.shape[1] == 1 else margins


def _then(first: Score, second: Score) -> Score:
    return lambda X: second(first(X))


def _classes(model: Any, tried: Array) -> tuple[Any, ...]:
    known = np.asarray(getattr(owner_of(model), "classes_", ())).tolist()
    return tuple(known if len(known) == tried.shape[1] else range(tried.shape[1]))


def _has_only_margins(model: Any) -> bool:
    return hasattr(model, "decision_function") and hasattr(model, "classes_")


def _is_regressor(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and bool(is_regressor(model))


def owner_of(model: Any) -> Any:
    """The model itself, or the one whose method was given."""
    return getattr(model, "__self__", model)
