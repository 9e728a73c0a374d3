"""The effect of moving one feature between two values, through every term that holds it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from sian_plug.contract.errors import SianError, notes, option, worded
from sian_plug.contract.rows import Array
from sian_plug.model.additive import Model, checked_level
from sian_plug.model.rare_events import RareEvents
from sian_plug.model.values import encoded_value, position_of
from sian_plug.tables.cells import MISSING, labels, own_order, unambiguous, unmarked
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.unfamiliar import note_unfamiliar
from sian_plug.tables.names import column_of
from sian_plug.tables.notation.kinds import kind_of
from sian_plug.tables.notation.levels import tidy_labels, value_of

FEW_VALUES, RANGES = 8, 4  # a number with more values than the first is cut into the second
MOST_SUBGROUPS = 200
RATIO_COLUMNS = {"estimate": "ratio", "low": "ratio_low", "high": "ratio_high"}


@dataclass(frozen=True)
class Contrast:
    feature: str
    change: tuple[Any, Any]
    level: float
    keys: list[str]  # the columns that name a row of the table: any subgroup, and any class
    table: pd.DataFrame

    @property
    def names(self) -> list[str]:
        rows = zip(*(self.table[key].map(_text) for key in self.keys), strict=True)
        return [", ".join(row) for row in rows] or ["all rows"]

    @property
    def title(self) -> str:
        return "{} from {} to {}".format(self.feature, *map(_text, self.change))


def contrast_of(
    model: Model,
    parser: Parser,
    feature: str,
    change: Any,
    by: str | None = None,
    cuts: Sequence[Any] | None = None,
    level: float = 0.95,
    weights: Array | None = None,
) -> Contrast:
    """The mean change in the link over the rows of `parser`, in all or for each subgroup."""
    j, level, count = position_of(model, feature), checked_level(level), len(parser.frame)
    if isinstance(change, str) or np.shape(np.array(change, object)) != (2,):
        raise SianError(f"The change must be two values, such as (0, 1), not {change!r}.")
    if not count:
        raise SianError("A contrast is averaged over some rows, and there are none.")
    change, (column,) = tuple(change), model.schema.columns_for([j])
    ends = [encoded_value(model, j, value) for value in change]
    span = column.span if column.kind == "number" and column.span else (-np.inf, np.inf)
    if not np.ptp(np.clip(ends, *span)):
        raise SianError(f"To this model, {change[0]!r} and {change[1]!r} are the same {feature}.")
    partners = {k for each in model.components if j in each.term for k in each.term} - {j}
    note_unfamiliar(model.schema, parsed := model.schema.parse(parser, partners))
    X = np.tile(model.schema.encode(parsed), (2, 1))
    X[:, j] = np.repeat(ends, count)

    codes, subgroups = _subgroups(model, parser, by, cuts)
    weights = np.ones(count) if weights is None else weights
    if not (totals := np.bincount(codes, weights)).all():
        raise SianError("The weights of a subgroup are all zero.")
    means = sparse.csr_array((weights / totals[codes], (codes, np.arange(count))))
    estimate, error, freedom = summed_link(model, j, X, sparse.hstack([-means, means], "csr"))
    reach = -special.stdtrit(freedom, (1 - level) / 2) * error
    with np.errstate(invalid="ignore", divide="ignore"):
        p_value = 2 * special.stdtr(freedom, -np.abs(estimate / error))
    low, high = estimate - reach, estimate + reach
    if j in model.events:
        rare = RareEvents.between(X[:1], X[-1:], model.events[j], model.objective)
        low, high = rare.limits(estimate, low, high, level)
        p_value = np.maximum(p_value, rare.least_p_value(estimate))
    values = {"estimate": estimate, "low": low, "high": high, "p_value": p_value}
    columns = {name: own.ravel() for name, own in values.items()}
    columns["rows"] = np.bincount(codes).repeat(outputs := model.objective.outputs)
    if model.objective.link in ("log", "logit"):
        with np.errstate(over="ignore"):
            columns |= {ratio: np.exp(columns[name]) for name, ratio in RATIO_COLUMNS.items()}

    keys: dict[str, Any] = {"class": model.target.classes * len(subgroups)} if outputs > 1 else {}
    if by is not None:
        name = f"{by} (input)" if by in (*columns, *keys) else by
        keys = {name: [each for each in subgroups for _ in range(outputs)]} | keys
        _note_equal_effects(model, j, by)
    if np.isnan(error).any():
        notes.warning(
            f"This model gives the effect of {feature!r} without an interval. That needs a fit "
            f"with {option('backend', 'spline')} by this release, and under a thousand labels."
        )
    return Contrast(feature, change, level, [*keys], pd.DataFrame(keys | columns))


def summed_link(model: Model, j: int, X: Array, weights: Any) -> tuple[Array, Array, float]:
    """Sums of the link in which only the terms of feature `j` remain, without their shrinkage.

    Return the estimates and their standard errors, as (sums, outputs), and the degrees of freedom.
    The errors are NaN where the model can't give them.
    """
    estimate, scale, known = weights @ model.link(X), model.units.scale, model.covariance
    if known and j in known.blocks:
        shift, variance = known.of_sums(j, X, weights)
        return estimate + scale * shift, scale * np.sqrt(variance), known.freedom or np.inf
    if known and all(len(each.term) == 1 for each in model.components if j in each.term):
        band = model.bands[(j,)]  # the errors of its points may go either way, so they add up
        error = abs(weights) @ band.around.error(X)
        shift = weights @ band.around.shift(X)
        return estimate + scale * shift, scale * error, band.freedom or np.inf
    return estimate, np.full(estimate.shape, np.nan), np.inf


def _subgroups(
    model: Model, parser: Parser, by: str | None, cuts: Sequence[Any] | None
) -> tuple[Array, list[Any]]:
    """Each row's code, and the value or the range that each code stands for."""
    if by is None:
        if cuts is not None:
            raise SianError(f"{option('cuts')} divides a number that {option('by')} names.")
        return np.zeros(len(parser.frame), int), [None]
    cells = _dividing(model, parser, by)
    if cuts is not None or (cells.dtype.kind == "f" and cells.nunique() > FEW_VALUES):
        cells = _in_ranges(cells, cuts)
    codes, values = pd.factorize(cells, sort=True)
    if len(values) > MOST_SUBGROUPS:
        raise SianError(f"{by!r} has {len(values):,} labels, and the limit is {MOST_SUBGROUPS}.")
    names = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    names = [unambiguous(each) if isinstance(each, str) else each for each in names]
    return np.where(codes < 0, len(values), codes), names + [MISSING] * bool((codes < 0).any())


def _dividing(model: Model, parser: Parser, by: str) -> pd.Series:
    """The numbers or the labels of a feature as the model reads them, or of any other column."""
    for column in model.schema.columns:
        if by in (names := [each.name for each in column.features]):
            cells = model.schema.parse(parser, model.schema.positions([column.name])[column.name])
            if column.kind == "category":
                texts = column.respelt(cells[by]).replace(dict(column.merged))
                seen = sorted(texts.dropna().unique(), key=lambda each: (value_of(each) or 0, each))
                order = dict.fromkeys([*column.order, *seen])
                return texts.astype(pd.CategoricalDtype([*order]))
            return pd.Series(
                column.as_given().encode(cells[column.name])[:, names.index(by)], name=by
            )
    name = column_of(parser.origin.name, by, parser.frame.columns)
    if kind_of(cells := parser.cells(name)) == "number":
        return Parser(parser.frame, parser.reading).read(name, "number")
    if own_order(cells):
        return labels(cells).astype(pd.CategoricalDtype(own_order(cells)))
    return tidy_labels(cells) if kind_of(cells) == "category" else labels(unmarked(cells))


def _in_ranges(cells: pd.Series, cuts: Sequence[Any] | None) -> pd.Series:
    if cells.dtype.kind != "f":
        raise SianError(f"{option('cuts')} divides numbers, and {cells.name!r} holds labels.")
    if cuts is None:  # the lowest value has no rows under it, so the next one takes its place
        quartiles = cells.quantile(np.arange(1, RANGES) / RANGES, interpolation="higher")
        cuts = quartiles.clip(lower=cells[cells > cells.min()].min()).tolist()
    try:
        borders = np.unique(np.array(cuts, float))
    except (TypeError, ValueError):
        borders = np.zeros(0)
    if not len(borders) or not np.isfinite(borders).all():
        raise SianError(f"{option('cuts')} must be numbers, not {cuts!r}.")
    if cells.nunique() > 1 and not ((cells.min() < borders) & (borders <= cells.max())).any():
        raise SianError(
            f"{option('cuts')} divides no rows, since {cells.name!r} runs from {cells.min():g} to "
            f"{cells.max():g}."
        )
    texts = [_text(each) for each in borders]
    names = [f"under {texts[0]}", *(f"{a} to under {b}" for a, b in pairwise(texts))]
    edges = [-np.inf, *borders, np.inf]
    return pd.cut(cells, edges, right=False, labels=[*names, f"{texts[-1]} and over"])


def _note_equal_effects(model: Model, j: int, by: str) -> None:
    terms = (model.schema.names(each.term) for each in model.components if j in each.term)
    name = model.schema.features[j].name
    if by != name and not any(by in names for names in terms):
        remedy = worded(f"--include {name}:{by}", f"include=[({name!r}, {by!r})]")
        notes.warning(
            f"The model has no term with both {name!r} and {by!r}, so equal effects are assumed "
            f"for rows that differ only in {by!r}. To estimate them apart, fit it with {remedy}."
        )


def _text(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
