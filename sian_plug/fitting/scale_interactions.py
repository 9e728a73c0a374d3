"""Marks the interactions that only describe the scale of the target.

A sum that passes through a floor, a ceiling or any other monotone curve has interactions on the
plain scale. They vanish from the residuals of a single-index model, which learns that curve too.
"""

from dataclasses import replace

import numpy as np

from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term, closure
from sian_plug.model.additive import Model
from sian_plug.smoothing.modes import JAGGED, ModeMaker
from sian_plug.smoothing.quadratic import Quadratic
from sian_plug.smoothing.sampling import thinned
from sian_plug.smoothing.single_index import SingleIndex
from sian_plug.smoothing.threads import own_threads

MOST_ROWS = 5000
MOST_MAINS = 30  # that may change their shapes under the curve
MOST_FUNCTIONS, ROWS_PER_FUNCTION = 10, 8  # basis functions by which each term can change its shape
VANISHED = 0.25  # a term has vanished if the curve leaves less than this share of it
# The curve stands for the terms if it explains as much as they do. It may fall short by this share,
# and for each term by so many squared standard errors, since a term's fit also follows noise.
SHORTFALL, NOISE_PER_TERM = 0.1, 25


@own_threads()
def with_scale_marked(model: Model, rows: Rows) -> Model:
    """Only confirmed interactions are judged. The terms that they imply are marked with them."""
    confirmed = [c.term for c in model.components if len(c.term) > 1 and c.evidence == "confirmed"]
    if not confirmed or model.objective.outputs > 1:
        return model
    real = _real_interactions(model, thinned(rows, model.objective, MOST_ROWS), confirmed)
    marked = {term for term in closure(confirmed) if len(term) > 1}.difference(closure(real))
    components = [replace(each, of_scale=each.term in marked) for each in model.components]
    return replace(model, components=components)


def _real_interactions(model: Model, rows: Rows, terms: list[Term]) -> list[Term]:
    """The terms that a curve can't explain.

    The largest such term joins the sum under the curve, the curve is refitted, and so on.
    """
    fit = model.link(rows.X)
    quadratic = Quadratic(rows, model.objective, fit)
    weight, score = quadratic.curvature[:, 0] + 1e-300, quadratic.score[:, 0]
    mains = [each.term for each in model.components if len(each.term) == 1][:MOST_MAINS]
    shown = closure([*mains, *terms])
    parts = {term: model.component(term, rows.X)[:, 0] for term in shown}
    modes = ModeMaker(rows, model.schema.features)
    count = min(MOST_FUNCTIONS, len(rows) // (ROWS_PER_FUNCTION * len(shown)))

    def columns(term: Term) -> Array:
        own = modes(term)
        smoothest = np.argsort(-own.spectra[JAGGED] - own.is_plain, kind="stable")[:count]
        return np.vstack([parts[term], own.at(rows.X, smoothest).T])

    rest = fit[:, 0] - sum(parts.values())
    index = SingleIndex(fit[:, 0] + score / weight, weight)
    inside, real = set[Term](term for term in shown if len(term) == 1), list[Term]()
    index.add(np.vstack([rest, *map(columns, sorted(inside))]))
    while absent := [term for term in terms if term not in inside]:
        own = np.array([parts[term] for term in absent])
        straight = (own * weight) @ index.straight_residuals  # what is left without the curve
        curved = (own * weight) @ index.residuals
        sizes = own**2 @ weight + 1e-300
        if (is_left := (curved >= VANISHED * straight) | (straight <= 0)).any():
            gains = np.where(is_left, curved**2 / sizes, -1)
        elif index.matches(own, SHORTFALL, NOISE_PER_TERM * len(absent)):
            break
        else:  # the curve mimics them, but brings other interactions that the rows don't have
            gains = straight**2 / sizes
        real.append(absent[gains.argmax()])
        new = [term for term in closure(real[-1:]) if term not in inside]
        inside.update(new)
        index.add(np.vstack(list(map(columns, new))))
    return real
