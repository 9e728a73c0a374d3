"""Keeps a few rows from deciding a test, whether by their target or by their weight."""

from dataclasses import replace

import numpy as np

from sian_plug import Objective, Rows

WEIGHT_QUANTILE = 0.9
# A target is wild if it is WILD times as far from the median as the one of this rank.
WILD, WILD_RANK = 3, 10


def tempered(rows: Rows, objective: Objective) -> Rows:
    """The rows without at most nine wild targets, and with the largest weights capped.

    The mean of the target given the features, which is what is tested, doesn't depend on weights.
    """
    if not objective.has_classes and len(rows) > WILD_RANK:
        distances = np.abs(rows.y - np.median(rows.y))
        if usual := np.sort(distances)[-WILD_RANK]:
            rows = rows[distances <= WILD * usual]
    weight = np.minimum(rows.weight, np.quantile(rows.weight, WEIGHT_QUANTILE))
    return replace(rows, weight=weight / weight.mean())
