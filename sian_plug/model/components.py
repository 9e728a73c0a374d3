"""Each term's importance and histogram, which plots need once the training data are gone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.selection import Selection
from sian_plug.contract.terms import Term
from sian_plug.grids.bases import MOST_KNOTS, Axis, Gridder
from sian_plug.grids.functions import GridFunction
from sian_plug.model.overlaps import Overlaps
from sian_plug.model.purification import Purification

HISTOGRAM_CELLS = 1000
MOST_DRAWN_FEATURES = 3
# Among more than so many main effects, those under this importance are counted and not listed.
MANY_MAINS, NEGLIGIBLE = 25, 0.0005


@dataclass(frozen=True)
class Component:
    term: Term
    importance: float  # the component's variance divided by the link's
    implied: bool  # whether it is there only as a subset of a selected term
    p_value: float | None = None  # of a confirmed term, a forced one or a main effect
    forced: bool = False  # whether the user demanded it
    class_importances: tuple[float, ...] = ()  # within each logit, if there are several
    overlaps: tuple[tuple[Term, float], ...] = ()  # terms that share its effect, and correlations
    rival: Term | None = None  # a term outside the model that its effect may belong to
    is_unconditional: bool = False  # whether it would be shown whatever its p-value
    of_scale: bool = False  # whether it vanishes once the sum may pass through a monotone curve
    # For each output, its covariance with the link over the link's variance. These sum to 1.
    shares: tuple[float, ...] = ()
    group: Term = ()  # features whose effects partly cancel, if all of its own are among them

    @property
    def evidence(self) -> Literal["confirmed", "implied", "forced", "untested"]:
        if self.forced:
            return "forced"
        if self.p_value is not None and not self.is_unconditional:
            return "confirmed"
        return "implied" if self.implied else "untested"


def ranked_components(
    raw: Array,
    purification: Purification,
    rows: Rows,
    selection: Selection,
    forced: Collection[Term] = (),
) -> list[Component]:
    """The purified terms, the most important first, from the backend's contributions at `rows`."""
    parts, link = purification.apply(raw, rows.X), raw.sum(axis=1)
    variances = rows.variance(parts)  # (terms, outputs)
    totals = np.where(np.ptp(link, axis=0) > 0, rows.variance(link), 0)
    shares = variances.sum(axis=1) / (totals.sum() or np.inf)
    by_class = (variances / np.where(totals > 0, totals, np.inf)).tolist()
    overlaps = Overlaps(parts, rows, purification.terms, variances.sum(axis=1))
    groups = overlaps.cancelling(totals.sum())
    moved = rows.weight[:, None] / rows.weight.sum() * (link - rows.mean(link))
    covariances = np.einsum("rto,ro->to", parts, moved) / np.where(totals > 0, totals, np.inf)
    of_mains: dict[Term, float] = {t.term: t.p_value for t in selection.tests if len(t.term) == 1}
    components = [
        Component(
            term=term,
            importance=float(shares[index]),
            implied=index >= raw.shape[1],
            p_value=selection.p_values.get(term, of_mains.get(term)),
            forced=term in forced,
            class_importances=tuple(by_class[index]) if len(totals) > 1 else (),
            overlaps=overlaps.of(term),
            shares=tuple(covariances[index].tolist()),
            group=next((each for each in groups if {*term} <= {*each}), ()),
            rival=selection.rivals.get(term),
            is_unconditional=term in of_mains and term not in selection.p_values,
        )
        for index, term in enumerate(purification.terms)
    ]
    return sorted(components, key=lambda each: -each.importance)


def negligible(components: Sequence[Component]) -> set[Term]:
    """The main effects that have shrunk to nothing, and that no test or other term speaks for."""
    if sum(len(each.term) == 1 for each in components) <= MANY_MAINS:
        return set()
    needed = {j for each in components if len(each.term) > 1 or each.forced for j in each.term}
    needed |= {*components[0].term}
    return {
        each.term
        for each in components
        if each.importance < NEGLIGIBLE and each.term[0] not in needed
        if each.p_value is None or each.p_value > 0.05
    }


def histograms(
    terms: Sequence[Term], rows: Rows, features: Sequence[Feature]
) -> list[GridFunction]:
    """Where the rows lie: for each term, the share of their weight at each cell of a grid."""
    gridder = Gridder(rows.X, features)
    grids = [gridder.grid(t, HISTOGRAM_CELLS) for t in terms if len(t) <= MOST_DRAWN_FEATURES]
    shares = rows.weight / rows.weight.sum()
    return [
        GridFunction.of_cells(grid, (shares @ grid.design(rows.X)).astype(np.float32))
        for grid in grids
    ]


def histogram_of(histograms: Sequence[GridFunction], term: Term) -> GridFunction:
    return next(each for each in histograms if each.grid.term == term)


def base_levels(histograms: Sequence[GridFunction]) -> dict[int, float]:
    """Each feature's most common label or number. Among many numbers, it is the median."""

    def base(axis: Axis, mass: Array) -> float:
        if axis.is_category or len(axis.knots) < MOST_KNOTS:
            return float(axis.knots[mass.argmax()])
        return float(axis.knots[np.searchsorted(mass.cumsum(), mass.sum() / 2)])

    mains = (each for each in histograms if len(each.grid.term) == 1)
    return {each.grid.term[0]: base(each.grid.axes[0], each.values[:-1]) for each in mains}
