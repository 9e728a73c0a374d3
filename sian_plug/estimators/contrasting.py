"""The estimators' `contrast`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from sian_plug.model.additive import Model
from sian_plug.model.contrasts import Contrast, contrast_of
from sian_plug.plots.views.effects import Effects
from sian_plug.tables.arguments import located
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.rows.design import sizes_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Contrasting:
    """The part of an estimator that gives the effect of changing one feature."""

    model_: Model

    def contrast(
        self,
        X: Any,
        feature: str,
        change: tuple[Any, Any],
        by: str | None = None,
        *,
        cuts: Sequence[float] | None = None,
        level: float = 0.95,
        sample_weight: Any = None,
    ) -> pd.DataFrame:
        """Return the effect of moving one feature between two values, averaged over `X`.

        It goes through every term that holds the feature, and is not shrunk.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The rows to average over. Their other features stay as they are.
        feature : str
            The name of the feature to change.
        change : tuple of two values
            The number or label to move from, and the one to move to.
        by : str, optional
            A feature or another column of `X`, each of whose labels or ranges gets its own effect.
        cuts : list of float, optional
            Where the ranges of `by` begin. A number of over eight values is otherwise cut at its
            quartiles.
        level : float, default=0.95
            The confidence level, between 0 and 1.
        sample_weight : array-like or str, optional
            The rows' weights or counts in the average, or the name of their column.

        Returns
        -------
        pandas.DataFrame
            Any subgroup, and with three classes or more the `class`. Then `estimate`, `low` and
            `high` on the scale of the link, `p_value` and `rows`. Where effects multiply, `ratio`,
            `ratio_low` and `ratio_high` follow. Only the backend "spline" gives intervals.
        """
        return self._contrast(X, feature, change, by, cuts, level, sample_weight).table

    def plot_contrast(
        self,
        X: Any,
        feature: str,
        change: tuple[Any, Any],
        by: str | None = None,
        *,
        cuts: Sequence[float] | None = None,
        level: float = 0.95,
        sample_weight: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw `contrast`, which has the same arguments, as a forest plot.

        The plot goes into `ax`, or else into a new figure. Its `Axes` is returned.
        """
        from sian_plug.plots.forest import draw_forest

        found = self._contrast(X, feature, change, by, cuts, level, sample_weight)
        return draw_forest(found, Effects.of(self.model_), ax)

    def _contrast(
        self, X: Any, feature: str, change: Any, by: Any, cuts: Any, level: float, weights: Any
    ) -> Contrast:
        parser = self._parser(X)
        sizes = None if weights is None else sizes_of(*located(parser, "weights", weights))
        by = None if by is None else str(by)
        return contrast_of(self.model_, parser, feature, change, by, cuts, level, sizes)

    def _parser(self, X: Any) -> Parser:
        raise NotImplementedError
