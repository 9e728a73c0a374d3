"""What only a survival model needs: its concordance, and a check that hazards are proportional."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from sian_plug.contract.errors import notes
from sian_plug.contract.hazards import Cox, RiskSets
from sian_plug.contract.rows import Array, Rows
from sian_plug.model.additive import Model
from sian_plug.smoothing.groups import by_group
from sian_plug.smoothing.modes import ModeMaker
from sian_plug.smoothing.sampling import thinned

LEVEL = 0.01  # the chance that any feature is named by mistake
MOST_ROWS = 50_000
MOST_TESTED = 5  # basis functions of one feature
EVENTS_PER_TESTED = 10  # with fewer, a basis function's score is far from normal


def concordance(link: Array, rows: Rows) -> float | None:
    """Harrell's C: how often the row with the earlier event has the higher link.

    Only pairs whose order is known count. The ranks of two times first differ at exactly one bit,
    so one sort for each bit counts every pair once.
    """
    time = 2 * RiskSets(rows).last + (rows.y == 0)  # a censored row outlives the events of its time
    risk, right, known = np.unique_inverse(link[:, 0]).inverse_indices, 0.0, 0.0
    for bit in range(int(time.max()).bit_length()):
        start, is_late = (time >> bit + 1) * len(rows), time >> bit & 1 > 0
        keys, is_early = start + risk, ~is_late & (rows.y > 0)
        order = np.argsort(keys[is_late])
        late, weights = keys[is_late][order], np.r_[0, rows.weight[is_late][order].cumsum()]
        first, lower, equal, last = (
            weights[np.searchsorted(late, each[is_early])]
            for each in (start, keys, keys + 1, start + len(rows))
        )
        right += rows.weight[is_early] @ ((lower + equal) / 2 - first)
        known += rows.weight[is_early] @ (last - first)
    return float(right / known) if known else None


def note_nonproportional_hazards(model: Model, rows: Rows) -> None:
    rows, features = thinned(rows, Cox(), MOST_ROWS), sorted(model.used)
    p_values = _trend_p_values(
        rows, model.link(rows.X), ModeMaker(rows, model.schema.features), features
    )
    if named := [j for j, p in zip(features, p_values, strict=True) if p * len(features) < LEVEL]:
        notes.warning(
            f"The hazards of {', '.join(map(repr, model.schema.names(tuple(named))))} are clearly "
            "not proportional: the effect changes during follow-up. The model's hazard ratio is an "
            "average over that time, and survival curves may be off early and late."
        )


def _trend_p_values(
    rows: Rows, link: Array, modes: ModeMaker, features: Sequence[int]
) -> list[float]:
    """For each feature, the p-value of a trend in its effect with the rank of the time.

    It is the score test of Grambsch and Therneau (1994), on the feature's line or its labels.
    """
    seen, expected = RiskSets(rows, link).periods()
    totals, residuals = expected.sum(axis=0), seen - expected
    trend = (np.cumsum(totals) - totals / 2) / totals.sum() - 0.5
    if len(trend) < 2:
        return [1.0] * len(features)
    most = min(MOST_TESTED, int(rows.y @ rows.counts) // EVENTS_PER_TESTED)

    def p_value(j: int) -> float:
        own = modes.of_main(j)
        if not (count := min(own.plain, most)):
            return 1.0
        values = own.first(count).T.astype(float)  # (rows, functions)
        means = expected.T @ values / totals[:, None]  # of those at risk, in each period
        level, change = (
            (residuals @ by)[:, None] * values - (residuals * by) @ means
            for by in (np.ones(len(trend)), trend)
        )
        change -= level @ np.linalg.lstsq(level, change)[0]  # the average effect was estimated
        score, sums = change.sum(axis=0), by_group(rows, change)
        return float(special.chdtrc(count, score @ np.linalg.pinv(sums.T @ sums) @ score))

    return list(map(p_value, features))
