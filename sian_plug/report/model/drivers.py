"""Which features drive a model, and which way they push its predictions."""

from collections import defaultdict
from functools import cache, partial

import numpy as np

from sian_plug.contract.terms import Term
from sian_plug.grids.functions import points_at
from sian_plug.model.additive import Model
from sian_plug.model.components import Component
from sian_plug.plots.text import amount, counted, listed
from sian_plug.plots.views.effects import OTHER_CODE, Effects
from sian_plug.plots.views.term_views import View
from sian_plug.report.model.term_cards import ROUNDING_ERROR, SIGNIFICANT, correlated_feature

MONOTONE = 0.9  # an effect rises or falls if it has this correlation with its feature's ranks
MOST_PARTNERS = 3


class Drivers:
    """The shares of a model's terms and features. `effects` has the terms that are shown.

    A driver is one feature, or a group of features whose effects cancel.
    """

    def __init__(self, model: Model, effects: Effects) -> None:
        self._model, self._effects = model, effects
        self._components = {each.term: each for each in effects.components}
        self.groups = [*dict.fromkeys(each.group for each in effects.components if each.group)]
        # Each class asks for the same views.
        self._effect = cache(partial(View.of_effect, effects, as_ratio=bool(effects.ratio)))
        self._means = cache(partial(View.of_means, effects))

    def shares(self, component: Component) -> tuple[float, ...]:
        """Return a term's share of each output. Older models have only its own variance."""
        plain = (component.importance,) * self._model.objective.outputs
        return component.shares or component.class_importances or plain

    def group_shares(self, group: Term) -> tuple[float, ...]:
        members = [self.shares(each) for each in self._effects.components if each.group == group]
        return tuple(np.sum(members, axis=0).tolist())

    def ranked(self, output: int) -> list[tuple[Term, float]]:
        """Return each driver's share, the largest first. A term's is split among its features."""
        groups = {j: group for group in self.groups for j in group}
        totals = defaultdict[Term, float](float)
        for each in self._effects.components:
            for j in each.term:
                totals[groups.get(j, (j,))] += self.shares(each)[output] / len(each.term)
        return sorted(totals.items(), key=lambda item: -item[1])

    def direction(self, driver: Term, output: int) -> str:
        """Say which way a driver moves the prediction, and what that depends on."""
        is_group = len(driver) > 1
        own = "They partly cancel, so read their sum." if is_group else self._alone(driver, output)
        partners = dict.fromkeys(
            self._effects.scales[j].name
            for each in self._effects.components
            if not each.implied and (each.p_value or 0) <= SIGNIFICANT and {*driver} & {*each.term}
            for j in each.term
            if j not in driver
        )
        if len(names := list(partners)) > MOST_PARTNERS:
            names[MOST_PARTNERS:] = ["others"]
        return f"{own} The effect depends on {listed(names)}." if names else own

    def _alone(self, term: Term, output: int) -> str:
        view, own, doubt = self._effect(term).of_output(output), self._components[term], ""
        if other := correlated_feature(own):
            doubt = f"Its effect can't be told from that of {self._effects.label(other)}."
        is_chance = (own.p_value or 0) > SIGNIFICANT and not other
        if own.importance < ROUNDING_ERROR or is_chance or view.may_be_zero:
            return doubt or "It has no clear effect of its own."
        way = self._where_favoured(term, output) if self._effects.classes else _trend(view)
        return f"{way} {doubt}".strip()

    def _where_favoured(self, term: Term, output: int) -> str:
        """An effect can be high where a class never occurs, so only cells rich in it count."""
        if not (effects := self._effects).has_means(term):
            return ""
        means = self._means(term)
        (axis,), shares = means.axes, means.values[:, output]
        is_rich = (shares > self._model.history.mean[output]) & (axis.values != OTHER_CODE)
        if means.rows is None or not is_rich.any():
            return ""
        added = effects.evaluate(term, points_at(term, [axis.values], len(effects.scales)))
        best = int(np.where(is_rich, added[:, output], -np.inf).argmax())
        share, rows = amount(shares[best], "share"), counted(int(means.rows[best]), "row")
        place = means.place([best])
        return f"Favoured most at {place}, where this class makes up {share} ({rows})."


def _trend(view: View) -> str:
    if not (ends := view.extremes()):
        return "Its effect lies where the rows are few."
    (axis,), (lowest, highest), trend = view.axes, ends, ""
    weight, values = axis.weight[: axis.present], view.values[: axis.present, 0]
    is_slight = np.ptp(values) < (highest.value - lowest.value) / 2  # beside the missing value's
    if not (axis.is_labelled or axis.scale.names or is_slight):
        covariance = np.cov([axis.ranks, values], aweights=weight, ddof=0)
        if abs(covariance[0, 1]) > MONOTONE * np.sqrt(covariance.diagonal().prod()):
            verb = "raises" if covariance[0, 1] > 0 else "lowers"
            trend = f"More of it mostly {verb} the prediction. "
    return f"{trend}Lowest at {lowest.text}, and highest at {highest.text}."
