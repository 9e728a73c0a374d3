"""What `detect` returns."""

from html import escape

import pandas as pd

from sian_plug.fitting.records import DetectRecord
from sian_plug.report.pages.rendering import render
from sian_plug.report.sheets import printed
from sian_plug.report.terminal.runs import detection_heading, detection_sheets, show_detection
from sian_plug.search.recovery import OF_THE_RANKING

EVERY_TERM = "`candidates`"


class Detected:
    """The result of `detect`. Printed, or shown in a notebook, it lists the strongest terms.

    Attributes
    ----------
    candidates : pandas.DataFrame
        Every term that was scored, by order and then with the strongest first. The columns are
        `features`, a tuple of names; `strength`; and `kept`, whether the search kept the term.
    recovery : pandas.DataFrame or None
        How well the ranking finds the true terms, or None if they are unknown. It has a row for
        each order, and the columns `auroc`, `average_precision`, `precision_at_k` and `scored`.
        An order that has no true term, or that the detector declined, has NaN.
    calls : int
        The number of rows that the reference, or the user's model, was asked to predict.
    declined : tuple of int
        The orders up to `K` that the detector didn't score.
    reference : str or None
        The name of the reference or the model that was probed, if one was.
    record : dict
        Everything that `sian-plug detect --json` prints.

    Examples
    --------
    >>> from sian_plug import detect
    >>> found = detect(data="planted", reference="exact", K=2)
    >>> float(found.recovery.auroc[2])
    1.0
    """

    def __init__(self, record: DetectRecord) -> None:
        self.record = record
        candidates = pd.DataFrame(record["candidates"])
        self.candidates = candidates.assign(features=candidates["features"].map(tuple))
        self.recovery = record["recovery"] and _by_order(record["recovery"])
        self.calls: int = record["calls"]
        self.declined: tuple[int, ...] = tuple(record["declined"])
        self.reference: str | None = record["reference"] or None

    def __repr__(self) -> str:
        text = printed(lambda console: show_detection(console, self.record, EVERY_TERM))
        return "\n".join(map(str.rstrip, text.splitlines()))

    def _repr_html_(self) -> str:
        lines = "<br>".join(escape(line.text) for line in detection_heading(self.record))
        sheets = detection_sheets(self.record, EVERY_TERM)
        return f"<p>{lines}</p>" + render("sheets.html", sheets=sheets)


def _by_order(recovery: dict[str, dict[str, float | None]]) -> pd.DataFrame:
    orders = pd.Index(map(int, recovery), name="order")
    return pd.DataFrame(list(recovery.values()), orders)[list(OF_THE_RANKING)].astype(float)
