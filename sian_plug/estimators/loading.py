"""A saved model as a fitted estimator."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from sian_plug.contract.errors import SianError
from sian_plug.contract.plugin import KINDS
from sian_plug.estimators.classifier import SIANClassifier
from sian_plug.estimators.regressor import SIANRegressor
from sian_plug.estimators.survival import SIANSurvival
from sian_plug.fitting.constraints import Constraints
from sian_plug.model.storage.format import load_model
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.options import configure, options_of
from sian_plug.plugging.registry import installed

FORMER_SELECTOR = "loss"  # the nearest to how the terms of a model without a selector were chosen


def load(path: str | PathLike[str]) -> SIANRegressor | SIANClassifier | SIANSurvival:
    """Read a model that `save` or `sian-plug run --save` wrote. No pickle is involved.

    Parameters
    ----------
    path : str or path-like
        The model's file.

    Returns
    -------
    SIANRegressor, SIANClassifier or SIANSurvival
        The fitted estimator.

    Raises
    ------
    SianError
        If the file is damaged, if its backend or its objective is not installed, or if the model no
        longer predicts what it did when it was saved.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import SIANRegressor, load
    >>> X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    >>> model = SIANRegressor(reference="xgboost", backend="trees", K=1).fit(X, np.sin(X).sum(1))
    >>> model.save("model.sian")
    >>> np.allclose(load("model.sian").predict(X), model.predict(X))
    True
    """
    model = load_model(Path(path), installed())
    choices: dict[str, Any] = {"selector": FORMER_SELECTOR} | model.history.choices
    parameters = {
        name: _rebuilt(choice) if name in KINDS else choice
        for name, choice in vars(Choices(**choices)).items()
    }
    parameters |= Constraints.of(Choices(**choices)).parameters  # JSON has no tuples
    parameters["random_state"] = parameters.pop("seed")
    parameters["options"] = parameters["options"] or None
    if model.target.task == "regression" and not model.target.is_auto:
        loss = model.target.loss
        parameters["objective"] = loss if options_of(loss) else loss.name
    parameters["missing"] = list(model.schema.missing) or None
    columns = model.schema.columns
    parameters["cap"] = {each.name: each.cap for each in columns if each.cap} or None
    parameters["merge"] = {
        each.name: _merges(each.merged) for each in columns if each.merged
    } or None
    if model.target.event:
        return SIANSurvival(**parameters)._adopt(model)
    is_classifier = model.target.classes and not model.target.is_share
    return (SIANClassifier if is_classifier else SIANRegressor)(**parameters)._adopt(model)


def _merges(merged: Sequence[tuple[str, str]]) -> list[list[str]]:
    return [[label for label, _ in own] for _, own in groupby(merged, lambda pair: pair[1])]


def _rebuilt(choice: Any) -> Any:
    """Rebuild a stored plugin instance. Predicting doesn't need it, so on failure keep its name."""
    if isinstance(choice, list):
        return [_rebuilt(each) for each in choice]
    if not isinstance(choice, dict) or choice.keys() != {"kind", "name", "options"}:
        return choice
    try:
        options = {name: _rebuilt(value) for name, value in choice["options"].items()}
        return configure(installed().get(choice["kind"], choice["name"])(), options)
    except SianError:
        return choice["name"]
