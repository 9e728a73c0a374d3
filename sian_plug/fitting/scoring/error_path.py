"""The error of a fitted model against the number of its terms, without any further fit."""

from collections.abc import Sequence

import numpy as np

from sian_plug.contract.backends import Shapes
from sian_plug.contract.problem import Problem
from sian_plug.contract.selection import PruningStep
from sian_plug.contract.terms import Term, closure
from sian_plug.model.purification import MOST_PURIFIED_ROWS, purify
from sian_plug.plugging.guards import contributions_of

MOST_STEPS = 12
MOST_TRAIN_ROWS = 4000


def traced_path(shapes: Shapes, terms: Sequence[Term], problem: Problem) -> list[PruningStep]:
    """The losses of the main effects, and of those with more and more of the interactions.

    A backend may keep a main effect inside an interaction, so the sums are of pure components.
    """
    objective, most = problem.objective, MOST_PURIFIED_ROWS // problem.objective.outputs
    samples = problem.train[: min(most, MOST_TRAIN_ROWS)], problem.validation[:most]
    raws = [contributions_of(shapes, rows.X, len(terms), objective) for rows in samples]
    purification = purify(raws[0], terms, samples[0], problem.features)
    parts = [purification.apply(raw, rows.X) for raw, rows in zip(raws, samples, strict=True)]
    shown, mean = purification.terms, purification.means.sum(axis=0)
    places = {term: index for index, term in enumerate(shown)}

    def step(own: list[Term]) -> PruningStep:
        columns = [places[term] for term in own]
        train_loss, validation_loss = (
            objective.relative_loss(mean + each[:, columns].sum(axis=1), rows)
            for each, rows in zip(parts, samples, strict=True)
        )
        return PruningStep.of(own, train_loss, validation_loss, chosen=len(own) == len(shown))

    variances = dict(zip(shown, samples[0].variance(parts[0]).sum(axis=1), strict=True))
    mains = [term for term in shown if len(term) == 1]
    interactions = sorted((t for t in terms if len(t) > 1), key=lambda term: -variances[term])
    models = (closure(mains + interactions[:size]) for size in _sizes(len(interactions)))
    # An interaction adds nothing if a larger one has brought it in already.
    return list(map(step, {len(own): own for own in models}.values()))


def _sizes(count: int) -> list[int]:
    """From 0 to `count`, closer together at the start, where the loss falls fastest."""
    steps = min(count + 1, MOST_STEPS)
    beyond = np.linspace(0, 1, steps) ** 2 * (count + 1 - steps)
    return [index + round(extra) for index, extra in enumerate(beyond.tolist())]
