"""Notes for tables in which a few rows outweigh all the others."""

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Rows
from sian_plug.tables.target import Target

DOMINANT_SHARE = 0.5
# Among fewer rows or events than this, it is no surprise if one holds most of the loss.
FEWEST_RIVALS = 40
FEW_EFFECTIVE = 0.2  # as a share of the rows


def note_dominant_row(rows: Rows, index: pd.Index, target: Target, swayed: str) -> None:
    """Name the row, if there is one, that holds most of the loss of the best constant."""
    if target.classes or np.count_nonzero(rows.y != np.median(rows.y)) < FEWEST_RIVALS:
        return
    objective = target.objective
    losses = rows.weight * objective.row_losses(objective.units(rows).constant, rows)
    row, total = int(losses.argmax()), losses.sum()
    if losses[row] > DOMINANT_SHARE * total > 0:
        notes.warning(
            f"The target {target.name!r} is {rows.y[row]:g} in row {index[row]}. That row holds "
            f"{losses[row] / total:.0%} of a constant model's loss, so it can sway {swayed}. "
            "Check that it is right."
        )


def note_uneven_weights(rows: Rows) -> None:
    """Give Kish's effective sample size, if it is far below the number of rows."""
    effective = rows.weight.sum() ** 2 / np.sum(rows.weight**2)
    if effective < FEW_EFFECTIVE * len(rows):
        notes.warning(
            f"The weights are so uneven that the effective number of rows is {effective:,.0f}, "
            f"out of {len(rows):,}. The fit is only as precise as one on so few rows."
        )
