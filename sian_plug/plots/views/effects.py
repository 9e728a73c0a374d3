"""What plots need of a sum of terms, be it a fitted model or a decomposition."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from sian_plug.contract.errors import SianError, unknown
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, term_label
from sian_plug.grids.functions import GridFunction
from sian_plug.model.components import Component
from sian_plug.model.means import Means
from sian_plug.tables.cells import MISSING, OTHER, unambiguous
from sian_plug.tables.encoding.reasons import CALENDAR_NAMES

if TYPE_CHECKING:
    from sian_plug.model.additive import Model

LEVEL = 0.95  # of the bands that plots draw
OTHER_CODE = -1.0  # stands for the labels of a category that share a bin
FEWEST_DIGITS, MOST_DIGITS = 4, 15


@dataclass(frozen=True)
class Scale:
    """How a feature's encoded values are shown as text."""

    name: str
    levels: tuple[str, ...] = ()  # a category's labels, by code
    names: tuple[str, ...] = ()  # labels for a number's values 0, 1, …, such as the weekdays
    order: tuple[str, ...] = ()  # the levels from first to last, if they have an order of their own
    is_time: bool = False  # whether its values are days since 1970

    def text(self, value: float, digits: int = 12) -> str:
        """Format a value. The default precision is high, since values may be very close."""
        if value != value:
            return MISSING
        if self.levels and value == OTHER_CODE:
            return OTHER
        if labels := self.levels or self.names:
            return unambiguous(labels[round(value)])
        if self.is_time:
            moment = str(np.datetime64(round(value * 86_400), "s"))
            return moment.removesuffix("T00:00:00").removesuffix(":00").replace("T", " ")
        # Whole digits are never rounded off, and years read best without separators.
        return f"{value + 0:.{max(digits, min(len(f'{abs(value):.0f}'), 15))}g}"

    def texts(self, values: Array, among: Array) -> list[str]:
        """Format values with the digits that place each to within 1% of a step of `among`."""
        steps = np.abs(values[:, None] - among)
        steps = np.min(steps, axis=1, initial=np.inf, where=steps > 0)

        def digits(value: float, step: float) -> int:
            tries = range(FEWEST_DIGITS, MOST_DIGITS)
            enough = (d for d in tries if abs(float(f"{value:.{d}g}") - value) < step / 100)
            return next(enough, MOST_DIGITS)

        return [self.text(x, digits(x, step)) for x, step in zip(values, steps, strict=True)]


@dataclass(frozen=True)
class Effects:
    """The terms with their histograms and means, and the words for what they stand for."""

    scales: Sequence[Scale]  # of each feature
    components: Sequence[Component]  # downward closed, the most important first
    histograms: Sequence[GridFunction]
    evaluate: Callable[[Term, Array], Array]  # one component at encoded rows, as (rows, outputs)
    intercept: Array  # (outputs,)
    quantities: tuple[str, ...]  # what each output of the link stands for
    classes: tuple[str, ...] = ()  # of each output, if there are several
    # The ends of a component's band, each as (rows, outputs), or None without a band.
    band: Callable[[Term, Array], tuple[Array, Array] | None] = lambda term, X: None
    inverse_link: Callable[[Array], Array] | None = None  # a decomposition has none
    ratio: str = ""  # what the exponential of an effect is, where that has a meaning
    means: Mapping[Term, Means] = field(default_factory=dict)
    subjects: tuple[str, ...] = ()  # what each output of the means is a mean of
    has_shares: bool = False  # whether the means are shares of the rows

    @classmethod
    def of(cls, model: Model) -> Effects:
        scales = [
            Scale(feature.name, column.levels, CALENDAR_NAMES.get(part, ()), column.order)
            for column in model.schema.columns
            for feature, part in zip(column.features, column.parts or [""], strict=False)
        ]
        target, classes = model.target.name, tuple(map(str, model.target.classes))
        ratio = ""
        if len(classes) > 2:
            quantities = tuple(f"the logit of {target} = {each}" for each in classes)
            subjects = tuple(f"{target} = {each}" for each in classes)
        elif classes:
            quantities = (f"the log-odds of {target} = {classes[1]}",)
            subjects = (f"{target} = {classes[1]}",)
            ratio = f"odds ratio of {target} = {classes[1]}"
        elif event := model.target.event:
            ratio = f"hazard ratio of {event}"
            quantities, subjects = (f"the log hazard of {event}",), (ratio,)
        elif model.objective.link == "log":
            has_exposure = model.target.exposure or model.target.exposure_spelling
            rate = f"{target} per {model.target.exposure or 'exposure'}" if has_exposure else target
            quantities, subjects = (f"the logarithm of {rate}",), (rate,)
            ratio = f"relativity of {rate}"
        else:
            quantities = subjects = (target,)
        return cls(
            *(scales, model.components, model.histograms, model.component, model.intercept),
            quantities=quantities,
            classes=classes if len(classes) > 2 else (),
            band=lambda term, X: model.band(term, X, LEVEL) if model.has_band(term) else None,
            inverse_link=model.objective.mean,
            ratio=ratio,
            means=model.means,
            subjects=subjects,
            has_shares=bool(classes),
        )

    @property
    def measures(self) -> tuple[str, ...]:
        """What each output of the means is."""
        kind = "share of" if self.has_shares else "mean"
        return tuple(f"{kind} {subject}" for subject in self.subjects)

    @property
    def unit_of_means(self) -> Literal["share", "mean"]:
        return "share" if self.has_shares else "mean"

    @property
    def contrasted(self) -> str:
        """What a change in the link is."""
        return self.ratio or f"difference in {'the logit' if self.classes else self.quantities[0]}"

    @cached_property
    def widest_range(self) -> Array:
        """For each output, the widest range of the observed means of any one term."""
        shown = (each.observed[each.rows > 0] for each in self.means.values() if each.rows.any())
        return np.asarray(np.max([np.ptp(each, axis=0) for each in shown], axis=0))

    def has_means(self, term: Term) -> bool:
        return term in self.means and bool(self.means[term].rows.any())

    def label(self, term: Term) -> str:
        return term_label(self.scales[j].name for j in term)

    def find(self, term: Hashable | Iterable[Hashable]) -> Term:
        """Return the term with these features, in any order, or with this label."""
        many = isinstance(term, Iterable) and not isinstance(term, str)
        names = [str(name) for name in term] if many else [str(term)]  # type: ignore[union-attr]
        terms = [each.term for each in self.components]
        by_names = (t for t in terms if sorted(self.scales[j].name for j in t) == sorted(names))
        by_label = (t for t in terms if [self.label(t)] == names)
        if found := next(by_names, None) or next(by_label, None):
            return found
        raise unknown("term", term_label(names), map(self.label, terms))

    def output(self, wanted: object) -> int | None:
        """Return the index of a class's output. None leaves the choice to the plot."""
        if wanted is None:
            return None
        if not self.classes:
            raise SianError(
                f"class_ is for three classes or more. These plots show {self.quantities[0]}."
            )
        if str(wanted) not in self.classes:
            raise unknown("class", str(wanted), self.classes)
        return self.classes.index(str(wanted))
