"""What `contrast` prints."""

from typing import Any

import numpy as np

from sian_plug.model.contrasts import RATIO_COLUMNS, Contrast
from sian_plug.plots.views.effects import Effects
from sian_plug.report.sheets import Sheet
from sian_plug.report.terminal.runs import number, p_text


def contrast_sheet(contrast: Contrast, effects: Effects) -> Sheet:
    table = contrast.table
    shown = table[[*RATIO_COLUMNS.values()] if effects.ratio else [*RATIO_COLUMNS]].to_numpy()
    has_intervals = bool(table.low.notna().all())
    columns = [", ".join(contrast.keys), "ratio>" if effects.ratio else "difference>"]
    columns += [f"{100 * contrast.level:g}% interval>", "evidence"] * has_intervals
    rows = [
        [name, number(estimate), *[f"{number(low)} to {number(high)}", p_text(p)] * has_intervals]
        for name, (estimate, low, high), p in zip(contrast.names, shown, table.p_value, strict=True)
    ]
    return Sheet(
        f"{contrast.title}: the {effects.contrasted}",
        [*columns, "rows>"],
        [[*row, f"{count:,}"] for row, count in zip(rows, table.rows, strict=True)],
        [
            "It is averaged over the rows, with their other features as they are."
            + " The p-values are not adjusted." * has_intervals
        ],
    )


def contrast_record(contrast: Contrast) -> dict[str, Any]:
    table = contrast.table.replace([np.inf], np.nan)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    start, end = contrast.change
    return {
        "feature": contrast.feature,
        "from": start,
        "to": end,
        "level": contrast.level,
        "effects": rows,
    }
