"""The fitted additive model: g(E[y | x]) = intercept + Σ f_A(x_A)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.contract.backends import Shapes
from sian_plug.contract.errors import SianError, option
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Units
from sian_plug.contract.terms import Term, term_label
from sian_plug.grids.functions import GridFunction
from sian_plug.model.bands import MOST_BANDED_FEATURES, Band
from sian_plug.model.baseline import BaselineHazard
from sian_plug.model.components import Component
from sian_plug.model.history import History
from sian_plug.model.means import Means
from sian_plug.model.purification import Purification
from sian_plug.model.rare_events import RareEvents
from sian_plug.model.spread import Spread
from sian_plug.plugging.guards import contributions_of, total_of
from sian_plug.smoothing.covariance import Covariance
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.reasons import reasons_of
from sian_plug.tables.encoding.schema import Schema, needed
from sian_plug.tables.encoding.unfamiliar import note_unfamiliar
from sian_plug.tables.reading import ReadOptions
from sian_plug.tables.rows.design import sizes_of
from sian_plug.tables.rows.target import Target

BATCH_ROWS = 8192


@dataclass(frozen=True)
class Model:
    schema: Schema
    target: Target
    backend: str
    shapes: Shapes
    units: Units
    purification: Purification
    components: list[Component]  # the most important first
    histograms: list[GridFunction]
    history: History
    bands: dict[Term, Band] = field(default_factory=dict)  # of main effects and pairs, if any
    means: dict[Term, Means] = field(default_factory=dict)  # none before format 6
    bases: dict[int, float] = field(default_factory=dict)  # what ratios are taken against
    exposures: list[GridFunction] = field(default_factory=list)  # as `histograms`, of any exposure
    covariance: Covariance | None = None
    events: dict[int, GridFunction] = field(default_factory=dict)  # of some features' labels
    spread: Spread | None = None  # of a regression's targets
    baseline: BaselineHazard | None = None  # of a survival model

    @property
    def objective(self) -> Objective:
        return self.target.objective

    @property
    def intercept(self) -> Array:
        """The intercept on the link scale, as (outputs,)."""
        means: Array = self.purification.means.sum(axis=0)
        return self.units.constant + self.units.scale * means

    @property
    def used(self) -> set[int]:
        """The features that are in some term."""
        return {j for each in self.components for j in each.term}

    @property
    def base_row(self) -> Array:
        """The encoded row that has every feature at its base level."""
        return np.array([[self.bases.get(j, np.nan) for j in range(len(self.schema.features))]])

    def noting(self, notes: Sequence[str]) -> Model:
        return replace(self, history=replace(self.history, notes=list(notes)))

    def parser(self, frame: pd.DataFrame, reading: ReadOptions) -> Parser:
        """A parser that reads new rows in the same way as the training rows were read."""
        return self.schema.parser(frame, reading, self.target.spellings)

    def encode(self, parser: Parser, strict: bool = False, only: Term | None = None) -> Array:
        """Encode a table, which needs only the columns of the model's terms, or of the term `only`.

        Values unlike any in training get a note or, if `strict`, an error.
        """
        parsed = self.schema.parse(parser, only or self.used)
        note_unfamiliar(self.schema, parsed, strict)
        return self.schema.encode(parsed)

    def exposure(self, parser: Parser) -> Array | None:
        """The exposure of a table's rows, if the model was fitted with a column for it."""
        name = self.target.exposure
        return sizes_of(parser, needed(parser, name)) if name else None

    def link(self, X: Array) -> Array:
        """The link, as (rows, outputs). Purification doesn't change the sum, so it is skipped."""
        return link_of_shapes(self.shapes, self.units, self.objective, X)

    def amounts(self, X: Array, exposure: Array | None = None) -> Array:
        """A regression's expected target; without an exposure, for one unit of it.

        A survival model gives its log hazard ratio.
        """
        if self.baseline:
            return self.link(X)[:, 0]
        rates: Array = self.objective.mean(self.link(X))[:, 0]
        with np.errstate(over="ignore"):
            amounts = rates if exposure is None else rates * exposure
        if not np.isfinite(amounts).all():
            raise SianError("An exposure is so large that its prediction is infinite.")
        return amounts

    def interval(self, amounts: Array, level: float) -> pd.DataFrame:
        """The limits `low` and `high` for new targets that are predicted as these `amounts`."""
        level = checked_level(level)
        if self.target.task != "regression":
            kind = "events out of trials" if self.target.is_share else self.target.task
            raise SianError(f"Intervals for a row are for amounts, and this is a model of {kind}.")
        if not self.spread:
            raise SianError(
                "This model has no held-out residuals to make intervals from. An earlier release "
                "saved it, or its rows were too few. Fit it again."
            )
        return pd.DataFrame(
            dict(zip(("low", "high"), self.spread.interval(amounts, level), strict=True))
        )

    def survival(self, X: Array, times: Any) -> Array:
        """The chance of no event up to each time, as (rows, times)."""
        if not self.baseline:
            raise SianError(
                f"{option('times')} is for a model that was fitted with an {option('event')}."
            )
        return self.baseline.survival(self.link(X), times)

    def probabilities(self, X: Array) -> Array:
        """The class probabilities, as (rows, classes)."""
        return class_probabilities(self.link(X), self.objective)

    def predictions(
        self, X: Array, exposure: Array | None = None, threshold: float | None = None
    ) -> pd.DataFrame:
        """A column `prediction`, and for a classifier `probability_<class>` for each class.

        The label is the likeliest, or the second of two where its probability is above `threshold`.
        """
        self.require_threshold(threshold)
        if not (classes := self.target.classes):
            return pd.DataFrame({"prediction": self.amounts(X, exposure)})
        probabilities = self.probabilities(X)
        frame = pd.DataFrame(probabilities, columns=[f"probability_{name}" for name in classes])
        codes = probabilities.argmax(1) if threshold is None else probabilities[:, 1] > threshold
        frame.insert(0, "prediction", np.array(classes)[codes.astype(int)])
        return frame

    def require_threshold(self, threshold: float | None) -> None:
        if threshold is None:
            return
        if (count := len(self.target.classes)) != 2:
            own = f"has {count} classes" if count else "is a regression"
            raise SianError(f"{option('threshold')} is for two classes, and this model {own}.")
        if not 0 < threshold < 1:
            raise SianError(
                f"{option('threshold')} must be a probability between 0 and 1, such as 0.2, not "
                f"{threshold:g}."
            )

    def reasons(self, parsed: pd.DataFrame, X: Array, count: int) -> pd.DataFrame:
        """Each row's `count` largest terms; with three classes or more, for its likeliest one."""
        terms = [each.term for each in self.components]
        parts = self.contributions(X).to_numpy().reshape(len(X), len(terms), self.objective.outputs)
        outputs = (self.intercept + parts.sum(axis=1)).argmax(axis=1)
        return reasons_of(self.schema, parsed, terms, parts[np.arange(len(X)), :, outputs], count)

    def explained_predictions(
        self, X: Array, exposure: Array | None = None, threshold: float | None = None
    ) -> pd.DataFrame:
        """`predictions`, followed by the intercept and the contributions that sum to the link."""
        predictions, parts = self.predictions(X, exposure, threshold), self.contributions(X)
        classes = (
            [f": {each}" for each in self.target.classes] if parts.columns.nlevels > 1 else [""]
        )
        intercepts = zip(classes, self.intercept, strict=True)
        frame = predictions.assign(**{f"intercept{name}": value for name, value in intercepts})
        if exposure is not None:
            with np.errstate(divide="ignore"):
                frame["offset"] = np.log(exposure)
        terms = parts.columns.get_level_values(0)[:: len(classes)]
        names = [term + name for term in terms for name in classes]
        parts.columns = [f"{name} (term)" if name in frame else name for name in names]
        return pd.concat([frame, parts], axis=1)

    def contributions(self, X: Array) -> pd.DataFrame:
        """A column for each component or, with three classes or more, for each class within it."""
        order = [self.purification.terms.index(each.term) for each in self.components]
        parts = [
            self.purification.apply(self._raw(batch), batch)[:, order] for batch in _batches(X)
        ]
        columns = pd.Index([term_label(self.schema.names(each.term)) for each in self.components])
        if self.objective.outputs > 1:
            columns = pd.MultiIndex.from_product([columns, self.target.classes])
        values = self.units.scale * np.concatenate(parts).reshape(len(X), len(columns))
        return pd.DataFrame(values, columns=columns)

    def component(self, term: Term, X: Array) -> Array:
        """One component alone, as (rows, outputs)."""
        values = self.purification.correction(term, X)
        if (index := self.purification.terms.index(term)) < self._selected:
            values += self.objective.identified(self.shapes.contribution(X, index))
        return self.units.scale * values

    def has_band(self, term: Term) -> bool:
        return term in self.bands

    def band(self, term: Term, X: Array, level: float) -> tuple[Array, Array]:
        """The ends of a pointwise interval around a component, each as (rows, outputs)."""
        level = checked_level(level)
        if len(term) > MOST_BANDED_FEATURES:
            raise SianError(
                f"{term_label(self.schema.names(term))} has {len(term)} features, and only main "
                "effects and pairs have bands."
            )
        if not self.bands:
            raise SianError(
                f"This model has no bands. To get them, fit with {option('backend', 'spline')}."
            )
        component = self.component(term, X)
        _, low, high = self.estimate(term, X, level)
        return np.minimum(low, component), np.maximum(high, component)

    def estimate(
        self, term: Term, X: Array, level: float, base: Array | None = None
    ) -> tuple[Array, Array, Array]:
        """A component without its shrinkage, and the ends of its interval, each (rows, outputs).

        Given the encoded row of the `base` levels, they are for its difference from that row. An
        end is then infinite if one of two labels has no events.
        """
        from scipy.special import stdtrit  # slow to load, and predicting needs none

        band, fitted = self.bands[term], self.component(term, X)
        if base is None:
            shift, error = band.around.shift(X), band.around.error(X)
        elif len(term) == 1 and self.covariance and term[0] in self.covariance.blocks:
            shift, variance = self.covariance.of_main_effect(term[0], X, base)
            error = np.sqrt(variance)
        else:
            shift, error = band.against(X, base)
        fitted -= 0 if base is None else self.component(term, base)
        centre = fitted + self.units.scale * shift
        reach = -stdtrit(band.freedom or np.inf, (1 - level) / 2) * self.units.scale * error
        ends = centre - reach, centre + reach
        if base is not None and len(term) == 1 and term[0] in self.events:
            rare = RareEvents.between(base, X, self.events[term[0]], self.objective)
            ends = rare.limits(centre, *ends, level)
        return centre, *ends

    @cached_property
    def _selected(self) -> int:
        return sum(not each.implied for each in self.components)

    def _raw(self, X: Array) -> Array:
        return contributions_of(self.shapes, X, self._selected, self.objective)


def link_of_shapes(shapes: Shapes, units: Units, objective: Objective, X: Array) -> Array:
    totals: Array = np.concatenate([total_of(shapes, batch, objective) for batch in _batches(X)])
    return units.constant + units.scale * totals


def checked_level(level: Any) -> float:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise SianError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)


def class_probabilities(link: Array, objective: Objective) -> Array:
    if objective.outputs == 1:
        return np.hstack([objective.mean(-link), objective.mean(link)])
    return np.asarray(objective.mean(link))


def _batches(X: Array) -> Iterator[Array]:
    """Batches that bound the memory. An empty `X` gives one too, so that shapes come out right."""
    return (X[start : start + BATCH_ROWS] for start in range(0, max(len(X), 1), BATCH_ROWS))
