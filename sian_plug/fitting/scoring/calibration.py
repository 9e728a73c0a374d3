"""Checks the calibration of predictions on held-out rows: totals, deciles and confusion."""

import numpy as np

from sian_plug.contract.families import Poisson
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Rows
from sian_plug.grids.bins import Bins
from sian_plug.model.additive import class_probabilities
from sian_plug.model.history import Check, Decile
from sian_plug.model.means import FEWEST_ROWS, Outcomes

DECILES = 10


def check_of(link: Array, rows: Rows, objective: Objective) -> Check:
    if len(rows) < FEWEST_ROWS:
        return Check(rows.total, [], [], [[]] * objective.outputs, None, None)
    outcomes, rates = Outcomes.of(link, rows, objective), objective.mean(link)
    deciles = [_deciles(outcomes.of_output(output), rate) for output, rate in enumerate(rates.T)]
    accuracy, dispersion, confusion = None, None, np.zeros((0, 0))
    if objective.has_classes:
        chances = class_probabilities(link, objective)
        confusion = np.zeros((chances.shape[1],) * 2)
        np.add.at(confusion, (rows.y.astype(int), chances.argmax(axis=1)), rows.weight)
        confusion /= rows.weight.sum()
        accuracy = float(confusion.trace())
    elif isinstance(objective, Poisson) and not objective.has_known_variance:
        # Pearson's statistic, divided by the number of rows.
        expected = objective.mean(rows.offset + link)[:, 0].clip(1e-100)
        dispersion = float(rows.mean((rows.y - expected) ** 2 / expected))
    return Check(rows.total, *outcomes.overall, deciles, accuracy, dispersion, confusion.tolist())


def _deciles(outcomes: Outcomes, rate: Array) -> list[Decile]:
    """Each group ends after its tenth of the rows, or later to keep equal predictions together."""
    ordered, count = np.sort(rate), min(len(rate) // FEWEST_ROWS, DECILES)
    firsts = [0]
    for end in np.arange(1, count) * len(rate) // count:
        first = int(np.searchsorted(ordered, ordered[end - 1], side="right"))
        if min(first - firsts[-1], len(rate) - first) >= FEWEST_ROWS:
            firsts.append(first)
    lows = ordered[firsts]
    means = outcomes.means([Bins(lows, lows, lows, is_category=False)], [rate])
    cells = zip(means.rows, means.observed[:, 0], means.predicted[:, 0], strict=True)
    return [Decile(int(rows), float(seen), float(said)) for rows, seen, said in cells if rows]
