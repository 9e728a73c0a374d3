"""The card of a term, or of a group of features that cancel: its verdict, charts and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sian_plug.contract.terms import Term
from sian_plug.model.components import MOST_DRAWN_FEATURES, Component
from sian_plug.plots.charts import Chart
from sian_plug.plots.term_charts import BAND, term_chart
from sian_plug.plots.text import p_text, percent
from sian_plug.plots.views.effects import Effects
from sian_plug.plots.views.term_views import View
from sian_plug.report.wording import evidence

ROUNDING_ERROR = 1e-12  # of an importance
SIGNIFICANT = 0.05  # the adjusted p-value up to which a main effect is called real
CORRELATED = 0.5  # two effects with this correlation can stand in for each other
MOST_PANELS = 4  # that a triple shows at once
# The index sorts the evidence by its kind, in this order, and then by any p-value.
KINDS = "confirmed", "forced", "implied", "untested", "main effect", "group"


@dataclass(frozen=True)
class Card:
    id: str
    label: str
    features: Term
    shares: tuple[float, ...]  # of each output; a term in a group has those of the group
    component: Component | None = None  # a group has none

    @property
    def kind(self) -> str:
        if not self.component:
            return "group"
        return self.component.evidence if len(self.features) > 1 else "main effect"

    @property
    def evidence(self) -> str:
        if not (own := self.component):
            return "a sum of terms"
        text = evidence(self.kind, own.p_value, own.of_scale)
        return text if text.startswith(self.kind) else f"{self.kind}, {text}"

    @property
    def is_drawn(self) -> bool:
        return len(self.features) <= MOST_DRAWN_FEATURES

    @property
    def shown_shares(self) -> list[dict[str, Any]]:
        """Each output's share as the index shows it. A term in a group has no bar of its own."""
        lead = "part of " if self.component and self.component.group else ""
        return [
            {"value": each, "text": lead + percent(each), "bar": 0 if lead else max(each, 0)}
            for each in self.shares
        ]


@dataclass(frozen=True)
class Arrangement:
    """Charts that stand side by side. A triple has one for each feature that may be held fixed."""

    charts: list[Chart]
    feature: str = ""
    values: tuple[str, ...] = ()  # of that feature, one for each panel
    start: int | None = None  # the panel to show first, or None for all of them


def card_data(card: Card, effects: Effects) -> dict[str, Any]:
    """Return what scripts/model.js needs to sort, filter and fill a card."""
    p_value = card.component.p_value if card.component else None
    return {
        "id": card.id,
        "features": card.features,
        "shares": card.shown_shares,
        "doubt": 2 * KINDS.index(card.kind) + (p_value or 0),
        "outputs": list(_outputs(card, effects)) if card.is_drawn else None,
    }


def correlated_feature(component: Component) -> Term | None:
    """Find a feature that may have made a main effect fail its test, by standing in for it."""
    if len(component.term) > 1 or (component.p_value or 0) <= SIGNIFICANT:
        return None
    return next(
        (term for term, r in component.overlaps if len(term) == 1 and r >= CORRELATED), None
    )


def verdict(effects: Effects, component: Component) -> str:
    """Say whether a term is real."""
    p_value, order = component.p_value, len(component.term)
    if p_value is None:
        why = " It is here only as a part of a larger term." if component.implied else ""
        return f"This term was not tested, so it may be chance.{why}"
    finding = "is real, by its test" if p_value <= SIGNIFICANT else "may be chance"
    if other := correlated_feature(component):
        finding = f"is not shown to add anything to the others, such as {effects.label(other)}"
    kind = "main effect" if order == 1 else "interaction"
    unadjusted = ", not adjusted" if component.forced and order > 1 else ""
    return f"This {kind} {finding} ({p_text(p_value)}{unadjusted})."


def _outputs(card: Card, effects: Effects) -> Iterator[dict[str, Any]]:
    term, is_group = card.features, not card.component
    effect = View.of_effect(effects, term, with_subsets=is_group, as_ratio=bool(effects.ratio))
    means = View.of_means(effects, term) if effects.has_means(term) and not is_group else None
    title = "What they add together" if is_group else "What this term adds"
    for output in range(len(effects.intercept)):
        views = effect.of_output(output), means and means.of_output(output)
        yield {
            "arrangements": _arrangements(effects, term, *views, title),
            "sentences": _sentences(card.component, *views),
        }


def _sentences(component: Component | None, effect: View, means: View | None) -> list[str]:
    def extremes(subject: str, view: View | None) -> list[str]:
        ends = [each.text for each in view.extremes()] if view else []
        return [f"{subject} is lowest at {ends[0]}, and highest at {ends[1]}."] if ends else []

    if not component:
        return ["The rows may lie along a thinner ridge than the solid part of the plot."]
    if component.importance < ROUNDING_ERROR:
        adds = ["This term makes no difference to any row."]
    elif effect.may_be_zero:
        adds = [f"Its {BAND} includes {effect.zero_text} wherever the plot is solid."]
    else:
        adds = extremes("Where the plot is solid, this term", effect)
    return extremes("The observed mean", means) + adds


def _arrangements(
    effects: Effects, term: Term, effect: View, means: View | None, title: str
) -> list[Arrangement]:
    # An effect that has shrunk can be far smaller than its band, and a mean may be near zero.
    effect, means = effect.rounded(5 if effect.band is None else 6), means and means.rounded(6)
    if len(term) < 3:
        happens = _charts_of_means(means, effect) if means else []
        return [Arrangement([*happens, replace(term_chart(effect), title=title)])]

    def holding(k: int) -> Arrangement:
        axis, panels, charts = effect.axes[k], effect.in_panels(k), []
        if means:  # each of the effect's panels gets the means of the range that holds its value
            bins = effects.means[term].bins[term.index(axis.feature)]
            is_inside = bins.locate(axis.values)[:, None] == bins.locate(means.axes[k].values)
            charts = [
                replace(each, panels=np.where(is_inside.any(axis=1), each.panels, "").tolist())
                for each in _charts_of_means(means.in_panels(k, is_inside.argmax(axis=1)), panels)
            ]
        start = int(effect.strengths(k).argmax()) if len(axis) > MOST_PANELS else None
        charts.append(replace(term_chart(panels), title=title))
        return Arrangement(charts, axis.scale.name, tuple(axis.texts), start)

    return [holding(k) for k in range(3)]


def _charts_of_means(means: View, effect: View) -> list[Chart]:
    chart = term_chart(means, effect=effect)
    if not chart.cells:  # curves show both kinds of means at once
        return [replace(chart, title="What happens")]
    observed, *veil = chart.cells
    values = np.reshape(means.predicted, np.shape(observed.values))  # type: ignore[arg-type]
    predicted = [replace(observed, values=values), *veil]
    return [
        replace(chart, title="What happens: observed"),
        replace(chart, title="What happens: the whole model", cells=predicted, caption=()),
    ]
