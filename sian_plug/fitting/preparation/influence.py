"""Notes for tables in which a few rows outweigh all the others."""

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Rows
from sian_plug.tables.rows.target import Target

DOMINANT_SHARE, MOST_DOMINANT = 0.5, 5
# A dominant row needs so many other rows or events, or it is no surprise that it dominates.
ROWS_PER_DOMINANT = 40
FEW_EFFECTIVE = 0.2  # as a share of the rows


def note_dominant_rows(rows: Rows, index: pd.Index, target: Target, swayed: str) -> None:
    """Name the worst row if a few hold most of a constant's loss. `swayed` is what they affect."""
    varying = int(np.count_nonzero(rows.y != np.median(rows.y)))
    most = min(MOST_DOMINANT, varying // ROWS_PER_DOMINANT)
    if target.task != "regression" or not most or not target.objective.domain(rows.y)[0].all():
        return
    objective = target.objective
    losses = rows.weight * objective.row_losses(objective.units(rows).constant, rows)
    losses = losses / rows.counts / (losses.sum() or 1)  # each single row's share
    shares = np.cumsum(np.sort(losses)[::-1][:most])
    if shares[-1] > DOMINANT_SHARE:
        row, others = int(losses.argmax()), int(np.argmax(shares > DOMINANT_SHARE))
        notes.warning(
            f"The target {target.name!r} is {rows.y[row]:g} in row {index[row]}. That row "
            f"{f'and {others} more hold' if others else 'holds'} {shares[others]:.0%} of a "
            f"constant model's loss, which can sway {swayed}. Check that it is right.",
            extra={"kept": f"A few extreme values of {target.name!r} can sway {swayed}."},
        )


def note_uneven_weights(rows: Rows) -> None:
    """Give Kish's effective sample size, if it is far below the number of rows."""
    effective = rows.weight.sum() ** 2 / np.sum(rows.weight**2 / rows.counts)
    if effective < FEW_EFFECTIVE * rows.total:
        notes.warning(
            f"The weights are so uneven that the effective number of rows is {effective:,.0f}, "
            f"out of {rows.total:,}. The fit is only as precise as one on so few rows."
        )
