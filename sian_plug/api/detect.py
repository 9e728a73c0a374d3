"""`detect`: the strongest interactions of a table, or of the user's own model."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

import pandas as pd

from sian_plug.api import keywords
from sian_plug.api.detected import Detected
from sian_plug.api.keywords import Keywords
from sian_plug.api.running import search
from sian_plug.contract.black_boxes import BestReference, Reference
from sian_plug.contract.datasets import Dataset
from sian_plug.contract.detection import Detector
from sian_plug.contract.errors import SianError
from sian_plug.contract.objectives import Objective
from sian_plug.fitting.timing import StageTimer
from sian_plug.own_models.black_box import is_model
from sian_plug.plugging.choices import OBJECTIVE, Choices
from sian_plug.plugging.options import checked
from sian_plug.tables.arguments import frame_of, located, target_of
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.reading import ReadOptions
from sian_plug.tables.rows.design import ROLES

ONLY_FOR_A_FIT = ("selector", "backend", "monotone", "include", "exclude")
RENAMED = {"random_state": "seed", "sample_weight": "weights", "set": "options"}


def detect(
    X: Any = None,
    y: Any = None,
    *,
    model: Any = None,
    detector: str | Detector = Choices.detector,
    reference: str | Reference | BestReference = Choices.reference,
    K: int = Choices.K,
    truth: str | Sequence[Sequence[str]] | None = None,
    budget: int | None = None,
    options: Mapping[str, Any] | None = None,
    data: Any = None,
    target: str | None = None,
    task: Literal["regression", "classification"] | None = None,
    objective: str | Objective | None = OBJECTIVE,
    seed: int = Choices.seed,
    **settings: Any,
) -> Detected:
    """Rank the features and interactions of a table, or of a fitted model.

    This is the command `sian-plug detect`. It holds no test rows out, and fits no additive model.
    It fits a reference only if the detector probes one and no `model` is given.

    Parameters
    ----------
    X : DataFrame, Arrow table, array or sparse matrix of shape (rows, features)
        A DataFrame may be from pandas or Polars. An array's columns are called "x0", "x1", ….
    y : array-like of shape (rows,) or str, optional
        The target, or the name of its column. Rows without a target are left out. A `model` needs
        none, unless the detector compares the two, which takes rows that the model has not seen.
    model : fitted model or callable, optional
        What to probe instead of a reference. It gets rows in the form of `X`, or from a file as
        floats, dates and text. If it names its columns, it gets just those. Each column is one
        feature, even a date or an identifier. A column of fractions may take values between its
        own, and any other column only values that occur in it. A column that is dropped, or that
        has a role such as `weights`, is held at its median or its most common value. The model is
        first tried on up to 32 rows, which count towards `budget`.
    detector : str or Detector, default="cross-check"
        Scores how strongly features interact. `sian-plug plugins` lists the names.
    reference : str, Reference or BestReference, default="auto"
        The black box to fit and probe.
    K : int, default=3
        The largest number of features in a term, from 1 to 12.
    truth : list of tuple of str, or str, optional
        The true terms, such as `[("a", "b")]` or `"a:b,c:d:e"`, to score their recovery. A
        generated dataset knows its own.
    budget : int, optional
        The most rows that the detector may have the reference or the model predict.
    options : dict, optional
        The plugins' options, as `--set` takes them, such as `{"archipelago.pairs": 4096}`.
    data : str, path-like, Dataset or DataFrame, optional
        Instead of `X`, a file, a dataset or its name, or a table with the target in it.
    target : str, optional
        Instead of `y`, the name of the column to predict. A dataset knows its own.
    task : {"regression", "classification"}, optional
        None infers it from the `model`, or else from the target.
    objective : str or Objective, default="auto"
        A regression's link and loss, such as "squared_error" or "poisson". "auto" leaves them to
        the rows. A `model` is probed on its logarithm only under a named objective with a log link.
    seed : int, default=0
        Seeds the split, the reference and the detector.
    **settings : dict
        The command's other options, such as `drop`, `heredity`, `beam`, `kinds` or `sheet`, in the
        form that `SIANRegressor` takes where it has them. Each of `weights`, `counts`, `trials`,
        `groups`, `time`, `exposure` and `event` is a column's name or a value for each row.

    Returns
    -------
    Detected
        The scored terms in `candidates`, with `recovery` and `calls`.

    Raises
    ------
    SianError
        If the data, the model or a keyword can't be used. This is a `ValueError`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sian_plug import detect
    >>> X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (500, 3)), columns=["a", "b", "c"])
    >>> found = detect(X, X.a + 3 * X.b * X.c, reference="xgboost", K=2)
    >>> found.candidates.features[3]  # the strongest pair, after the three features
    ('b', 'c')

    A model needs no target:

    >>> detect(X, model=lambda rows: rows.a * rows.c + rows.b, K=2).candidates.features[3]
    ('a', 'c')
    """
    given = {**locals(), **settings}
    _require_known(settings)
    _require_model(model, reference)
    if X is not None and data is not None:
        raise SianError("Give the table as X or as data, not as both.")
    if y is not None and target is not None:
        raise SianError("Give the target as y or as target, not as both.")
    if isinstance(y, str):
        given["target"], y = y, None
    given["data"] = table = _table(data if X is None else X)
    given["seed"] = checked("seed", seed, int, ge=0)
    X = table if keywords.holds_rows(table) else None
    return Detected(search(_in_one_table(given, y), StageTimer(), X, model))


def _require_known(settings: Keywords) -> None:
    for name in settings:
        if name in RENAMED:
            raise SianError(f"Unknown keyword {name!r}. Here it is called {RENAMED[name]!r}.")
        if name in ONLY_FOR_A_FIT:
            raise SianError(f"detect fits no additive model, so it takes no {name}.")
    keywords.require_known(
        settings, sorted({*keywords.NAMES, "model", "budget"} - {*ONLY_FOR_A_FIT})
    )


def _require_model(model: Any, reference: Any) -> None:
    if is_model(reference):
        raise SianError("Give a fitted model as model. reference names a plugin that fits one.")
    if model is not None and not is_model(model):
        raise SianError(f"model must be a fitted model or a function of rows, not {model!r}.")
    if model is not None and reference != Choices.reference:
        raise SianError("Give a model to probe or a reference to fit, not both.")


def _table(given: Any) -> Any:
    """The table as it came, except that a list of rows becomes an array."""
    if isinstance(given, str | PathLike | Dataset | None) or hasattr(given, "shape"):
        return given
    if isinstance(given, list | tuple):
        return frame_of(given).to_numpy()
    raise SianError(
        "The table must be a DataFrame, an array, a file or a dataset, not a "
        f"{type(given).__name__}."
    )


def _in_one_table(given: Keywords, y: Any) -> Keywords:
    """The keywords, after `y` and any roles that came as values have joined the data as columns."""
    apart = {role: given[role] for role in ROLES if not isinstance(given.get(role), str | None)}
    if y is None and not apart:
        return given
    frame = keywords.source(given.get("data"))
    if not isinstance(frame, pd.DataFrame):
        name = "y" if y is not None else min(apart)
        raise SianError(f"With a file or a dataset, {name} must be the name of a column.")
    parser = Parser(frame, ReadOptions())
    columns = {role: located(parser, role, values)[0] for role, values in apart.items()}
    columns |= {} if y is None else {"target": target_of(y, parser)}
    changed: dict[str, Any] = {}
    for role, column in columns.items():
        ((name, cells),) = column.frame.items()
        while name in frame.columns:
            name = f"{name} ({role})"
        frame, changed[role] = frame.copy(deep=False), name
        frame[name] = cells.array
    if "time" in apart:  # unlike a column of times, times given as values are not a feature
        changed["drop"] = [*keywords.listed(given.get("drop")), changed["time"]]
    return {**given, **changed, "data": frame}
