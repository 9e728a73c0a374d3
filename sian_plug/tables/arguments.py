"""The estimators' arguments as pandas objects, whether from Polars, Arrow, NumPy or SciPy.

SciPy and scikit-learn are imported where they are used, since the commands need neither to read.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_number

from sian_plug.contract.errors import SianError
from sian_plug.contract.limits import require_shape
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.names import column_of, positional
from sian_plug.tables.rows.target import Target, TargetCells


def has_names(X: Any) -> bool:
    return hasattr(X, "columns")


def frame_of(X: Any, fewest_rows: int = 1) -> pd.DataFrame:
    from scipy import sparse
    from sklearn.utils import check_array

    if sparse.issparse(X):
        require_shape("X", X.shape[0], X.shape[-1])
        X = X.toarray()
    if not has_names(X):
        # NumPy would turn every cell of a list with one word in it into text.
        values = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        with _as_our_own():
            array = check_array(
                values, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows
            )
        return pd.DataFrame(array, columns=positional(array.shape[1])).infer_objects()
    if isinstance(X, pd.DataFrame):
        frame = X
    elif hasattr(X, "to_pandas"):
        frame = X.to_pandas()
    else:
        frame = pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    return frame.set_axis([str(name) for name in frame.columns], axis=1)


def located(table: Parser, role: str, given: Any) -> tuple[Parser, str]:
    """Where to read a role that is given as a column's name, or as a value for each row.

    An exposure or a number of trials may also be one value for all rows.
    """
    if isinstance(given, str):
        return table, column_of("X", given, table.frame.columns)
    name = "sample_weight" if role == "weights" else role
    if role in ("exposure", "trials") and is_number(given):
        given = np.full(len(table.frame), given)
    cells = _series(given)
    if cells is None:
        if (values := np.asarray(given)).ndim != 1:
            raise SianError(f"{name} must hold one value for each row, or name a column of X.")
        cells = pd.Series(values).infer_objects()
    return _beside(table, cells, name, name), name


def target_of(y: Any, table: Parser) -> Parser:
    """A table whose one column is `y`."""
    from sklearn.utils.validation import column_or_1d

    if fields := getattr(getattr(y, "dtype", None), "names", None):
        raise SianError(
            f"y must be one value for each row, and has the fields {', '.join(fields)}."
        )
    if (cells := _series(y)) is None:
        with _as_our_own():
            values = column_or_1d(y, warn=True)
        # A list of labels with a missing value in it would hold the label "nan".
        cells = pd.Series(np.array(y, object).ravel() if values.dtype.kind == "U" else values)
    name = getattr(y, "name", None)
    return _beside(table, cells, "y", "y" if name in (None, "") else str(name))


class GivenLabels(TargetCells):
    """A classifier's `y`, whose labels come back in the spelling and the type that they had."""

    def target(self, task: str | None, loss: Objective) -> Target:
        y = labels_of(self.texts)
        return Target(self.texts.name, tuple(np.unique(y).tolist()), dtype=y.dtype.str)

    def encoded(self, target: Target) -> Array:
        return np.asarray(np.unique(labels_of(self.texts), return_inverse=True)[1], dtype=float)


def labels_of(cells: pd.Series) -> Array:
    """A classifier's targets, none of them missing, in the NumPy type that is nearest their own."""
    from sklearn.utils.multiclass import check_classification_targets

    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(cells.dtype.categories.dtype)
    kind = infer_dtype(cells)
    if kind not in ("string", "boolean", "integer", "floating", "mixed-integer-float", "empty"):
        raise SianError(
            f"Unknown label type: {kind}. The labels must be all text, all booleans or all numbers."
        )
    y = cells.infer_objects().to_numpy(getattr(cells.dtype, "numpy_dtype", None))
    if kind == "string":
        return y.astype(str)
    if not np.isfinite(y).all():
        raise SianError("The target y holds an infinite value.")
    with _as_our_own():
        check_classification_targets(y)
    return np.asarray(y)


@contextmanager
def _as_our_own() -> Iterator[None]:
    """scikit-learn's checks word their errors well, and its own tests expect those words."""
    try:
        yield
    except ValueError as error:
        raise SianError(str(error)) from None


def _series(values: Any) -> pd.Series | None:
    if hasattr(values, "to_pandas") and not has_names(values):
        # Through Arrow's types, whole numbers and booleans stay so beside a missing value.
        arrow = values.to_arrow() if hasattr(values, "to_arrow") else values
        return pd.Series(pd.arrays.ArrowExtensionArray(arrow))
    is_pandas = isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray)
    return pd.Series(values) if is_pandas else None


def _beside(table: Parser, cells: pd.Series, argument: str, name: str) -> Parser:
    if len(cells) != len(table.frame):
        raise SianError(f"X has {len(table.frame):,} rows, but {argument} has {len(cells):,}.")
    frame = cells.set_axis(table.frame.index).to_frame(name)
    return Parser(frame, replace(table.reading, kinds={}))
