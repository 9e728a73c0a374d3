"""The plotting methods of models and decompositions. matplotlib loads only when one is drawn."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from sian_plug.contract.errors import SianError, unknown
from sian_plug.contract.rows import Array
from sian_plug.plots.views.axis_values import FEW
from sian_plug.plots.views.effects import Effects
from sian_plug.plots.views.term_views import View
from sian_plug.plugging.options import checked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ViewName = Literal["effect", "ratio", "observed", "predicted"]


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
        view: ViewName = "effect",
        with_subsets: bool = False,
        class_: object = None,
        panels: Hashable | Mapping[Hashable, Any] | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw a term of up to three features.

        One feature is drawn as a curve, or as bars if it is a category or has two values. A pair
        gets one of those for each value of a feature with at most six, and otherwise a heat map. A
        triple gets panels of either, on one scale. If the model has bands, the effect of a main
        effect or a pair is drawn with its pointwise 95% band.

        A script such as Chinese needs an installed font, which is found automatically. After
        installing one, clear matplotlib's font cache.

        Parameters
        ----------
        term : str or sequence of str
            The names of the term's features in any order, or its label, such as "a × b".
        view : {"effect", "ratio", "observed", "predicted"}, default="effect"
            "effect" is what the term adds to the link, and "ratio" is the same as a relativity, an
            odds ratio or a hazard ratio. The other two show what happens: the mean of the training
            rows in each cell, and the whole model's mean prediction for them. Curves show both
            means at once. A decomposition has no means.
        with_subsets : bool, default=False
            Whether to add the effects of all the term's subsets to its own. Other terms may share
            these effects, so the sum need not be the shape of the data. It has no band.
        class_ : label, optional
            With three classes or more, the class to show. By default, a single feature shows up to
            six classes, and otherwise the class that the term moves the most is shown.
        panels : str or dict, optional
            For a term of three features, the one that makes the panels, or that and its values, as
            in `{"hr": [8, 17]}`. The default is the feature with the fewest values. If that has
            over six, the panels are at its six most common labels, or at the value in each quarter
            of its rows where there is most to see.
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new pyplot figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from sian_plug.plots.painter import paint
        from sian_plug.plots.term_charts import term_chart

        effects = self._effects()
        found, output = effects.find(term), effects.output(class_)
        if checked("view", view, ViewName) in ("effect", "ratio"):
            shown = View.of_effect(effects, found, with_subsets, as_ratio=view == "ratio")
        elif with_subsets:
            raise SianError("with_subsets is for effects. The means are those of the whole model.")
        else:
            shown = View.of_means(effects, found)
        shown, effect = _in_panels(_for_class(shown, effects.classes, output), panels), None
        if shown.is_map and not shown.is_effect:  # curves show both kinds of means at once
            shown = replace(shown, quantities=(f"{view} {shown.quantities[0]}",))
            if view == "predicted":
                shown = replace(shown, values=np.asarray(shown.predicted), predicted=shown.values)
            effect = View.of_effect(effects, found) if len(found) == 2 else None
        return paint(term_chart(shown, is_small=len(found) == 3, effect=effect), ax)

    def plot_importances(self, *, most: int = 20, ax: Axes | None = None) -> Axes:
        """Draw each term's variance as a share of the prediction's.

        Where terms cancel each other, one can exceed 100%.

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

        The bars are on the link scale, and are the numbers of `contributions`. For a model, a last
        line gives the probability or the amount that they come to, for one unit of any exposure.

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
        from sian_plug.plots.overviews import draw_waterfall

        if isinstance(row, pd.Series):
            row = row.to_frame().T.infer_objects()
        X, effects = self._encode([row] if np.ndim(row) == 1 else row), self._effects()
        if len(X) != 1:
            raise SianError(f"A waterfall shows one row, and this table has {len(X):,}.")
        return draw_waterfall(effects, X, most, effects.output(class_), ax)


def _for_class(view: View, classes: tuple[str, ...], output: int | None) -> View:
    """Keep one output, by default the strongest, unless each class can have a curve."""
    if output is None and len(view.axes) == 1 and 0 < len(classes) <= FEW:
        quantity = "effect on each class's logit" if view.is_effect else "share of each class"
        return replace(view, quantities=(quantity,), classes=classes)
    return view.of_output(int(view.strengths(0).sum(0).argmax()) if output is None else output)


def _in_panels(view: View, panels: Any) -> View:
    names = [axis.scale.name for axis in view.axes]
    if len(names) < 3:
        if panels is not None:
            raise SianError("Only a term of three features has panels.")
        return view
    if not isinstance(panels, Mapping):
        panels = {names[2] if panels is None else str(panels): None}
    if len(panels) != 1:
        raise SianError("panels takes one feature, as in 'hr' or {'hr': [8, 17]}.")
    ((name, values),) = panels.items()
    if str(name) not in names:
        raise unknown("feature", str(name), names)
    axis = view.axes[k := names.index(str(name))]
    if wanted := [] if values is None else list(values) if is_list_like(values) else [values]:
        return view.in_panels(k, np.array([axis.find(each) for each in wanted]))
    return view.in_panels(k, axis.panels(view.strengths(k).sum(axis=-1)))
