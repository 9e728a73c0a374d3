"""Each term's importance and histogram, which plots need once the training data are gone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term
from sian_plug.grids.bases import Gridder
from sian_plug.grids.functions import GridFunction
from sian_plug.model.purification import Purification

HISTOGRAM_CELLS = 1000
MOST_DRAWN_FEATURES = 3


@dataclass(frozen=True)
class Component:
    term: Term
    importance: float  # the component's variance divided by the link's
    implied: bool  # whether it is there only as a subset of a selected term
    p_value: float | None = None  # of a term that passed the selector's test, or a forced one
    forced: bool = False  # whether the user demanded it

    @property
    def evidence(self) -> Literal["confirmed", "implied", "forced", "untested"]:
        if self.forced:
            return "forced"
        if self.p_value is not None:
            return "confirmed"
        return "implied" if self.implied else "untested"


def ranked_components(
    raw: Array,
    purification: Purification,
    rows: Rows,
    p_values: Mapping[Term, float],
    forced: Collection[Term] = (),
) -> list[Component]:
    """The purified terms, the most important first, from the backend's contributions at `rows`."""
    variances = rows.variance(purification.apply(raw, rows.X)).sum(axis=1)
    link = raw.sum(axis=1)
    total = rows.variance(link).sum() if np.ptp(link, axis=0).any() else np.inf
    shares = variances / total
    components = [
        Component(term, float(share), index >= raw.shape[1], p_values.get(term), term in forced)
        for index, (term, share) in enumerate(zip(purification.terms, shares, strict=True))
    ]
    return sorted(components, key=lambda each: -each.importance)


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
