"""The charts and the sentences of one term, or of a group of features, for each output."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sian_plug.contract.terms import Term
from sian_plug.model.components import Component
from sian_plug.plots.charts import Chart
from sian_plug.plots.term_charts import BAND, term_chart
from sian_plug.plots.views.effects import Effects
from sian_plug.plots.views.extremes import extremes_of
from sian_plug.plots.views.term_views import View
from sian_plug.report.terminal.runs import p_text

NOTHING = 1e-12  # an importance below this is rounding error
REAL = 0.05  # the adjusted p-value up to which a main effect is called real
ALIKE = 0.5  # two effects that correlate so can stand in for each other
MOST_TOGETHER = 4  # panels of a triple


@dataclass(frozen=True)
class Cut:
    """Charts that stand side by side. A triple has a cut for each feature that may be held."""

    charts: list[Chart]
    feature: str = ""
    values: tuple[str, ...] = ()  # of that feature, one for each panel
    start: int | None = None  # the panel to show first; None is all of them


def term_content(effects: Effects, component: Component, effect: View) -> list[dict[str, Any]]:
    stored = effects.means.get(term := component.term)
    means = View.of_means(effects, term) if stored and stored.rows.any() else None

    def content(effect: View, means: View | None) -> dict[str, Any]:
        said = [_ends("The observed mean", means)] if means else []
        if component.importance < NOTHING:
            said.append("This term makes no difference to any row.")
        elif effect.may_be_nothing:
            said.append(f"Its {BAND} includes {effect.nothing} wherever the plot is solid.")
        else:
            said.append(_ends("Where the plot is solid, this term", effect))
        return {"cuts": _cuts(effects, term, effect, means), "sentences": [*filter(None, said)]}

    outputs = range(len(effects.intercept))
    return [content(effect.of_output(k), means and means.of_output(k)) for k in outputs]


def group_content(effects: Effects, group: Term, effect: View) -> list[dict[str, Any]]:
    return [
        {
            "cuts": _cuts(effects, group, own, None, "What they add together"),
            "sentences": [
                "The rows may lie along a thinner ridge than the solid part of the plot."
            ],
        }
        for own in map(effect.of_output, range(len(effects.intercept)))
    ]


def twin_of(component: Component) -> Term | None:
    """A main effect's test is given the others, so it fails if one of them can stand in."""
    alike = (term for term, r in component.overlaps if len(term) == 1 and r >= ALIKE)
    is_doubted = len(component.term) == 1 and (component.p_value or 0) > REAL
    return next(alike, None) if is_doubted else None


def certainty(effects: Effects, component: Component) -> str:
    """Whether a term is real."""
    p_value, order = component.p_value, len(component.term)
    unbanded = " It has no band, so trust its broad pattern and not single values." * (order == 3)
    if p_value is None:
        why = " It is here only as a part of a larger term." * component.implied
        return f"This term was not tested, so it may be chance.{why}{unbanded}"
    verdict = "is real, by its test" if p_value <= REAL else "may be chance"
    if twin := twin_of(component):
        verdict = f"is not shown to add anything to the others, such as {effects.label(twin)}"
    kind = "main effect" if order == 1 else "interaction"
    unadjusted = ", not adjusted" * (component.forced and order > 1)
    return f"This {kind} {verdict} ({p_text(p_value)}{unadjusted}).{unbanded}"


def _ends(subject: str, view: View) -> str:
    ends = [each.said for each in extremes_of(view)]
    return "{} is lowest at {}, and highest at {}.".format(subject, *ends) if ends else ""


def _cuts(
    effects: Effects,
    term: Term,
    effect: View,
    means: View | None,
    title: str = "What this term adds",
) -> list[Cut]:
    # An effect that has shrunk can be far smaller than its band, and a mean may be near zero.
    effect, means = effect.rounded(5 + (effect.band is not None)), means and means.rounded(6)
    if len(term) < 3:
        return [Cut([*_of_means(means, effect), replace(term_chart(effect), title=title)])]

    def cut(axis: int) -> Cut:
        ruler, held, charts = effect.rulers[axis], effect.in_panels(axis), []
        if means:  # each of the effect's panels gets that of the range which holds its value
            bins = effects.means[term].bins[term.index(ruler.feature)]
            is_inside = bins.locate(ruler.values)[:, None] == bins.locate(means.rulers[axis].values)
            charts = [
                replace(each, panels=np.where(is_inside.any(axis=1), each.panels, "").tolist())
                for each in _of_means(means.in_panels(axis, is_inside.argmax(axis=1)), held)
            ]
        start = int(effect.strengths(axis).argmax()) if len(ruler) > MOST_TOGETHER else None
        charts.append(replace(term_chart(held), title=title))
        return Cut(charts, ruler.scale.name, tuple(ruler.texts), start)

    return [cut(axis) for axis in range(3)]


def _of_means(means: View | None, effect: View) -> list[Chart]:
    if not means:
        return []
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
