"""The plotting methods of models and decompositions. matplotlib loads only when one is drawn."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.plots.effects import Effects

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plottable(ABC):
    """Each plot goes into `ax`, or else into a new pyplot figure, and returns its `Axes`."""

    @abstractmethod
    def _effects(self) -> Effects: ...

    @abstractmethod
    def _encode(self, X: Any) -> Array: ...

    def plot(
        self,
        term: Hashable | Iterable[Hashable],
        *,
        with_subsets: bool = False,
        class_: object = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw a term of up to three features, alone or added to all the terms inside it."""
        from sian_plug.plots.terms import draw_term
        from sian_plug.plots.views import View

        effects = self._effects()
        return draw_term(
            View.of(effects, effects.find(term), with_subsets, effects.output(class_)), ax
        )

    def plot_importances(self, *, most: int = 20, ax: Axes | None = None) -> Axes:
        """Draw the importances of the `most` important terms."""
        from sian_plug.plots.overviews import draw_importances

        return draw_importances(self._effects(), most, ax)

    def plot_waterfall(
        self, row: Any, *, most: int = 12, class_: object = None, ax: Axes | None = None
    ) -> Axes:
        """Draw how the terms add up for one row: a Series, or a table of one row."""
        import numpy as np
        import pandas as pd

        from sian_plug.plots.overviews import draw_waterfall

        if isinstance(row, pd.Series):
            row = row.to_frame().T.infer_objects()
        X, effects = self._encode([row] if np.ndim(row) == 1 else row), self._effects()
        if len(X) != 1:
            raise SianError(f"A waterfall shows one row, and this table has {len(X):,}.")
        return draw_waterfall(effects, X, most, effects.output(class_), ax)
