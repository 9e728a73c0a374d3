"""`detect`: the strongest interactions of a table, or of the user's own model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from sian_plug.api import keywords
from sian_plug.api.detected import Detected
from sian_plug.api.searches import search
from sian_plug.contract.black_boxes import BestReference, Reference
from sian_plug.contract.datasets import Dataset
from sian_plug.contract.detection import Detector, Heredity
from sian_plug.contract.errors import SianError
from sian_plug.contract.objectives import Objective
from sian_plug.fitting.timing import StageTimer
from sian_plug.own_models.black_box import is_model
from sian_plug.plugging.choices import OBJECTIVE, REFERENCE, Choices
from sian_plug.plugging.options import checked
from sian_plug.tables.arguments import frame_of
from sian_plug.tables.reading import Kind

OF_A_FIT = ("selector", "backend", "monotone", "include", "exclude")
RENAMED = {"random_state": "seed", "sample_weight": "weights", "set": "options"}


def detect(
    X: Any = None,
    y: Any = None,
    *,
    model: Any = None,
    detector: str | Detector = Choices.detector,
    K: int = Choices.K,
    truth: str | Sequence[Sequence[str]] | None = None,
    budget: int | None = None,
    reference: str | Reference | BestReference = Choices.reference,
    heredity: str | Heredity = Choices.heredity,
    tau: float | None = None,
    theta: float | None = None,
    beam: int = Choices.beam,
    max_candidates: int = Choices.max_candidates,
    options: Mapping[str, Any] | None = None,
    data: Any = None,
    target: str | None = None,
    drop: str | Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
    task: Literal["regression", "classification"] | None = None,
    objective: str | Objective | None = OBJECTIVE,
    weights: Any = None,
    counts: Any = None,
    trials: Any = None,
    groups: Any = None,
    time: Any = None,
    exposure: Any = None,
    event: Any = None,
    independent: bool = False,
    seed: int = Choices.seed,
    device: str = Choices.device,
    **reading: Any,
) -> Detected:
    """Rank the features and interactions of a table, or of a fitted model.

    This is the command `sian-plug detect`. It holds no test rows out, and fits no additive model.
    It fits a reference only if the detector probes one and no `model` is given.

    Parameters
    ----------
    X : DataFrame, Arrow table, array or sparse matrix of shape (rows, features)
        A DataFrame may be from pandas or Polars. The columns of an array are called "x0", "x1" and
        so on.
    y : array-like of shape (rows,) or str, optional
        The target, or the name of its column. With a `model`, only a detector that uses the rows'
        labels needs it.
    model : fitted model or callable, optional
        What to probe instead of a reference. It gets rows in the form of `X`, with the same
        columns, labels and dtypes. A classifier is probed on its log-odds. A callable returns a
        number, or the probabilities of classes, for each row.
    detector : str or Detector, optional
        Scores how strongly features interact. `sian-plug plugins` lists the names.
    K : int, default=3
        The largest number of features in a term, from 1 to 12.
    truth : list of tuple of str, or str, optional
        The true terms, such as ``[("a", "b")]`` or ``"a:b,c:d:e"``, to score their recovery. A
        generated dataset knows its own.
    budget : int, optional
        The most rows that the detector may have the reference or the model predict.
    reference : str, Reference or BestReference, default="auto"
        The black box to fit and probe.
    heredity : str or Heredity, default="fraction"
        Chooses the terms to score from the kept terms of the order below.
    tau : float, optional
        For the rule "fraction", the share of a term's subsets that the kept ones must exceed.
    theta : float, optional
        If given, the search keeps the terms that are stronger than this, and ignores `beam`.
    beam : int, default=50
        How many terms of each order the search keeps.
    max_candidates : int, default=2000
        The most terms to score for each order past the first.
    options : dict, optional
        The plugins' options, as `--set` takes them, such as ``{"archipelago.pairs": 4096}``.
    data : str, path-like, Dataset or DataFrame, optional
        Instead of `X`, a file, a dataset or its name, or a table with the target in it.
    target : str, optional
        Instead of `y`, the name of the column to predict. A dataset knows its own.
    drop : str or list of str, default=()
        Columns to leave out. A `model` that takes them gets a typical value of each.
    kinds : dict, optional
        For columns whose kind should not be inferred, a map from the name to "number",
        "category", "date" or "ignored".
    task : {"regression", "classification"}, optional
        None infers it from the `model`, or else from the target.
    objective : str or Objective, default="auto"
        A regression's link and loss, such as "squared_error" or "poisson". "auto" leaves them to
        the rows. A `model` is probed on its logarithm only under a named objective with a log link.
    weights : array-like or str, optional
        The weight of each row, or the name of their column.
    counts : array-like or str, optional
        How many rows each row stands for.
    trials : array-like or str, optional
        The number of trials in each row, of which the target counts the events.
    groups : array-like or str, optional
        The rows of a group stay on one side of the split that a reference is fitted on.
    time : array-like or str, optional
        Dates or numbers. The latest rows are then those that a reference is probed around.
    exposure : array-like or str, optional
        A positive amount that the target is proportional to.
    event : array-like or str, optional
        1 where the target is the time of an event, and 0 where it is censored.
    independent : bool, default=False
        Whether to take the rows as independent, without checking whether neighbours are alike.
    seed : int, default=0
        Seeds the split, the reference and the detector.
    device : {"auto", "cpu", "cuda", "mps"}, default="auto"
        Where a torch reference trains.
    **reading : dict
        The command's other options, such as `decimal`, `dates`, `percent` and `missing`, and for a
        file `header`, `sheet`, `delimiter` and `encoding`.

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
    given = {name: value for name, value in locals().items() if name != "reading"} | reading
    _require_known(reading)
    _require_model(model, reference)
    if X is not None and data is not None:
        raise SianError("Give the table as X or as data, not as both.")
    if y is not None and target is not None:
        raise SianError("Give the target as y or as target, not as both.")
    if isinstance(y, str):
        given["target"], y = y, None
    given["data"] = _table(data if X is None else X)
    given["seed"] = checked("seed", seed, int, ge=0)
    return Detected(search(given, StageTimer(), y, model))


def _require_known(others: keywords.Keywords) -> None:
    for name in others:
        if name in RENAMED:
            raise SianError(f"Unknown keyword {name!r}. Here it is called {RENAMED[name]!r}.")
        if name in OF_A_FIT:
            raise SianError(f"detect fits no additive model, so it takes no {name}.")
    known = {*keywords.OF_A_TABLE, *keywords.OF_A_METHOD, "model", "budget"} - {*OF_A_FIT}
    keywords.require_known(others, sorted(known))


def _require_model(model: Any, reference: Any) -> None:
    if is_model(reference):
        raise SianError("Give a fitted model as model. reference names a plugin that fits one.")
    if model is not None and not is_model(model):
        raise SianError(f"model must be a fitted model or a function of rows, not {model!r}.")
    if model is not None and reference != REFERENCE:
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
