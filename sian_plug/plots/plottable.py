"""The plotting methods of models and decompositions. matplotlib loads only when one is drawn."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.plots.views.effects import Effects

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plottable(ABC):
    """The plotting methods that fitted models and decompositions share."""

    @abstractmethod
    def _effects(self) -> Effects: ...

    @abstractmethod
    def _encode(self, X: Any) -> Array: ...

    def plot(
        self,
        term: Hashable | Iterable[Hashable],
        *,
        view: Literal["effect", "ratio", "observed", "predicted"] = "effect",
        with_subsets: bool = False,
        class_: object = None,
        panels: Hashable | Mapping[Hashable, Any] | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw a term of up to three features.

        If the model has bands, a main effect or a pair on its own is drawn with its pointwise 95%
        band.

        Parameters
        ----------
        term : str or sequence of str
            The names of the term's features in any order, or its label, such as "a × b".
        view : {"effect", "ratio", "observed", "predicted"}, default="effect"
            "effect" is what the term adds to the link, and "ratio" is the same as a relativity or
            an odds ratio. The other two show what happens: the mean of the training rows in each
            cell, and the whole model's mean prediction for them. Curves show both means at once.
        with_subsets : bool, default=False
            Whether to add the effects of all the term's subsets to its own. Other terms may share
            these effects, so the sum need not be the shape of the data.
        class_ : label, optional
            With three classes or more, the class to show. By default, a single feature shows up to
            six classes, and otherwise the class that the term moves the most is shown.
        panels : str or dict, optional
            For a term of three features, the one that makes the panels, or that and its values, as
            in ``{"hr": [8, 17]}``. The default is the feature with the fewest values.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from sian_plug.plots.painter import paint
        from sian_plug.plots.term_charts import term_chart
        from sian_plug.plots.views.requests import requested_view
        from sian_plug.plots.views.term_views import View

        effects = self._effects()
        found, output = effects.find(term), effects.output(class_)
        shown = requested_view(effects, found, view, with_subsets, output, panels)
        effect = None if shown.is_effect or len(found) != 2 else View.of_effect(effects, found)
        return paint(term_chart(shown, is_small=len(found) == 3, effect=effect), ax)

    def plot_importances(self, *, most: int = 20, ax: Axes | None = None) -> Axes:
        """Draw each term's variance as a share of the prediction's.

        Parameters
        ----------
        most : int, default=20
            How many of the most important terms to show.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from sian_plug.plots.overviews import draw_importances

        return draw_importances(self._effects(), most, ax)

    def plot_waterfall(
        self, row: Any, *, most: int = 12, class_: object = None, ax: Axes | None = None
    ) -> Axes:
        """Draw how the terms lead from the intercept to one row's prediction.

        The bars are on the link scale. For a model, a last line gives the probability or the amount
        that they come to; with an exposure, the amount for one unit of it.

        Parameters
        ----------
        row : Series, 1-D array or table of one row
            The row to explain.
        most : int, default=12
            How many of the largest terms to show. The others share one bar.
        class_ : label, optional
            With three classes or more, the class to show. The default is the predicted one.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        import numpy as np
        import pandas as pd

        from sian_plug.plots.overviews import draw_waterfall

        if isinstance(row, pd.Series):
            row = row.to_frame().T.infer_objects()
        X, effects = self._encode([row] if np.ndim(row) == 1 else row), self._effects()
        if len(X) != 1:
            raise SianError(f"A waterfall shows one row, and this table has {len(X):,}.")
        return draw_waterfall(effects, X, most, effects.output(class_), ax)
