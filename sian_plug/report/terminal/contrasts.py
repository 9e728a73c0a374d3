"""What `contrast` prints."""

from typing import Any

import numpy as np

from sian_plug.model.contrasts import RATIO_COLUMNS, Contrast
from sian_plug.plots.text import number, p_text
from sian_plug.plots.views.effects import Effects
from sian_plug.report.sheets import Sheet


def contrast_sheet(contrast: Contrast, effects: Effects) -> Sheet:
    table = contrast.table
    estimate, low, high = (table[RATIO_COLUMNS[n] if effects.ratio else n] for n in RATIO_COLUMNS)
    columns = [(", ".join(contrast.keys), contrast.names)]
    columns.append(("ratio>" if effects.ratio else "difference>", estimate.map(number)))
    remark = "It is averaged over the rows, with their other features as they are."
    if low.notna().all():
        intervals = low.map(number) + " to " + high.map(number)
        columns.append((f"{100 * contrast.level:g}% interval>", intervals))
        columns.append(("evidence", table.p_value.map(p_text)))
        remark += " The p-values are not adjusted."
    names, cells = zip(*columns, ("rows>", table.rows.map("{:,}".format)), strict=True)
    title = f"{contrast.title}: the {effects.contrasted}"
    return Sheet(title, names, list(zip(*cells, strict=True)), [remark])


def contrast_record(contrast: Contrast) -> dict[str, Any]:
    table = contrast.table.replace([np.inf, -np.inf], np.nan)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    start, end = contrast.change
    return {
        "feature": contrast.feature,
        "from": start,
        "to": end,
        "level": contrast.level,
        "effects": rows,
    }
