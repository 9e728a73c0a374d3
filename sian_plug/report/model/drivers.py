"""Which features drive a model, and which way they push."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from sian_plug.contract.terms import Term
from sian_plug.grids.functions import points_at
from sian_plug.model.additive import Model
from sian_plug.model.components import Component
from sian_plug.plots.text import amount, counted, listed
from sian_plug.plots.views.effects import OTHER, Effects
from sian_plug.plots.views.extremes import extremes_of
from sian_plug.plots.views.term_views import View
from sian_plug.report.model.term_cards import NOTHING, REAL, twin_of

STEADY = 0.9  # an effect rises or falls if it has this correlation with its feature's ranks
MOST_PARTNERS = 3
CANCEL = "They partly cancel, so read their sum."


@dataclass(frozen=True)
class Driver:
    features: Term  # one, or a group
    share: float


class Drivers:
    """The shares of a model's terms and features. `effects` has the terms that are shown."""

    def __init__(self, model: Model, effects: Effects) -> None:
        self._model, self._effects = model, effects
        self._components = {each.term: each for each in effects.components}
        self.groups = [*dict.fromkeys(each.group for each in effects.components if each.group)]
        ratio = bool(effects.ratio)
        self.view: Callable[[Term, bool], View] = cache(
            lambda term, is_group: View.of_effect(effects, term, is_group, ratio)
        )

    @property
    def are_additive(self) -> bool:
        """Whether the shares sum to 1. Older models have only each term's own variance."""
        return all(each.shares for each in self._effects.components)

    def shares(self, component: Component) -> tuple[float, ...]:
        plain = (component.importance,) * self._model.objective.outputs
        return component.shares or component.class_importances or plain

    def of_group(self, group: Term) -> tuple[float, ...]:
        own = [self.shares(each) for each in self._effects.components if each.group == group]
        return tuple(np.sum(own, axis=0).tolist())

    @cached_property
    def ranked(self) -> list[list[Driver]]:
        """For each output, the largest first. The features of a term divide its share evenly."""
        unit = {j: group for group in self.groups for j in group}
        totals: dict[Term, np.ndarray] = {}
        for each in self._effects.components:
            for features in (unit.get(j, (j,)) for j in each.term):
                part = np.divide(self.shares(each), len(each.term))
                totals[features] = totals.get(features, 0) + part
        outputs = range(self._model.objective.outputs)
        every = ([Driver(each, float(own[k])) for each, own in totals.items()] for k in outputs)
        return [sorted(own, key=lambda each: -each.share) for own in every]

    def push(self, features: Term, output: int) -> str:
        """Which way a feature or a group moves the prediction."""
        own = self._alone(features, output) if len(features) == 1 else CANCEL
        terms = self._effects.components
        chosen = (each for each in terms if not each.implied and (each.p_value or 0) <= REAL)
        others = (j for each in chosen if {*features} & {*each.term} for j in each.term)
        names = [self._effects.scales[j].name for j in dict.fromkeys(others) if j not in features]
        names[MOST_PARTNERS:] = ["others"] * (len(names) > MOST_PARTNERS)
        return own + (f" The effect depends on {listed(names)}." if names else "")

    def _alone(self, term: Term, output: int) -> str:
        view, own = self.view(term, False).of_output(output), self._components[term]
        twin = twin_of(own)
        doubt = (
            f"Its effect can't be told from that of {self._effects.label(twin)}." if twin else ""
        )
        is_chance = (own.p_value or 0) > REAL and not twin
        if own.importance < NOTHING or is_chance or view.may_be_nothing:
            return doubt or "It has no clear effect of its own."
        way = self._favouring(term, output) if self._effects.classes else _direction(view)
        return f"{way} {doubt}".strip()

    def _favouring(self, term: Term, output: int) -> str:
        """An effect can be high where a class never occurs, so only its own cells count."""
        effects, stored = self._effects, self._effects.means.get(term)
        if not stored or not stored.rows.any():
            return ""
        means = View.of_means(effects, term)
        (ruler,), shares = means.rulers, means.values[:, output]
        is_own = (shares > self._model.history.mean[output]) & (ruler.values != OTHER)
        if means.rows is None or not is_own.any():
            return ""
        added = effects.evaluate(term, points_at(term, [ruler.values], len(effects.scales)))
        best = int(np.where(is_own, added[:, output], -np.inf).argmax())
        share, rows = amount(shares[best], "share"), counted(int(means.rows[best]), "row")
        return (
            f"Favoured most at {means.place([best])}, where this class makes up {share} ({rows})."
        )


def _direction(view: View) -> str:
    if not (ends := extremes_of(view)):
        return "Its effect lies where the rows are few."
    (ruler,), (lowest, highest), trend = view.rulers, ends, ""
    weight, values = ruler.weight[: ruler.known], view.values[: ruler.known, 0]
    is_slight = np.ptp(values) < (highest.value - lowest.value) / 2  # beside the missing value's
    if not (ruler.is_labelled or ruler.scale.names or is_slight):
        covariance = np.cov([weight.cumsum() - weight / 2, values], aweights=weight, ddof=0)
        if abs(covariance[0, 1]) > STEADY * np.sqrt(covariance.diagonal().prod()):
            verb = "raises" if covariance[0, 1] > 0 else "lowers"
            trend = f"More of it mostly {verb} the prediction. "
    return f"{trend}Lowest at {lowest.said}, and highest at {highest.said}."
