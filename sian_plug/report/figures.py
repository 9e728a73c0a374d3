"""The figures of a comparison, each a plain function of its results."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from matplotlib import style
from matplotlib.figure import Figure

from sian_plug.comparison.labels import FIT, Labels, as_text
from sian_plug.comparison.ranking import error_measure, search_measure
from sian_plug.comparison.records import Record, Row, grouped
from sian_plug.contract.scoring import Measure
from sian_plug.plots.curves import Line, Panel, draw_curves
from sian_plug.plots.ranks import draw_ranks
from sian_plug.report.ranking_sheets import has_ranks, rank_title, too_few_tables, unbeaten
from sian_plug.report.table_sheets import further_measures

CALLS, RANKS, ERROR_RATE = "calls", "ranks", "error-rate"
NOMINAL, FDR, POWER = "selection.nominal", "selection.fdr", "selection.power"

Curves = tuple[list[Panel], str]  # the panels, and what varies along them
Position = Callable[[Row], float | str | None]  # None for a row that doesn't depend on it


def figure_names(sweeps: Iterable[str], scorers: Iterable[str]) -> list[str]:
    """The names of all the figures that a comparison with these sweeps and scorers may have."""
    endings = ["", *scorers]
    return [*(_name(address, e) for address in sweeps for e in endings), CALLS, ERROR_RATE, RANKS]


def figures(record: Record) -> dict[str, Figure]:
    with style.context("default"):
        return {name: draw() for name, draw in drawings(record).items()}


def drawings(record: Record) -> dict[str, Callable[[], Figure]]:
    """How to draw each figure that these results have."""
    return {
        **{name: partial(draw_curves, *each) for name, each in curves(record).items()},
        **({RANKS: partial(_ranks, record)} if has_ranks(record) else {}),
    }


def curves(record: Record) -> dict[str, Curves]:
    labels = Labels(record.summary, record.sweeps)
    rows = [row for row in record.summary if row.status == "ok"]
    found = {ERROR_RATE: (list(_error_rates(record, rows, labels)), "nominal false discovery rate")}
    for address in record.sweeps:
        values = {repr(row.sweep[address]) for row in rows if address in row.sweep}
        if len(values) > 1 or not record.suite:  # where one value only names a method
            found |= _sweep_curves(record, rows, labels, address)
    if record.budgets or not record.suite:
        found[CALLS] = list(_call_panels(record, rows, labels)), "rows predicted (calls)"
    return {name: each for name, each in found.items() if each[0]}


def _name(address: str, scorer: str = "") -> str:
    return re.sub(r"[^\w.-]", "_", "-".join(filter(None, ("sweep", address, scorer))))


def _sweep_curves(
    record: Record, rows: Sequence[Row], labels: Labels, address: str
) -> dict[str, Curves]:
    """One figure of the measure that suits the option, and one for each further scorer."""

    def position(row: Row) -> float | str | None:
        value = row.sweep.get(address)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return value if is_number or address not in row.sweep else as_text(value)

    def panel(title: str, own: Sequence[Row], measure: Measure) -> Panel:
        is_of_a_search = measure.name.startswith("recovery.") and is_searched
        name = labels.search if is_of_a_search else labels.method
        return _panel(title, own, measure, lambda row: name(row, address), position)

    is_searched = record.sweeps[address] not in (*FIT, "baseline")
    found: dict[str, Curves] = {}
    for title, own in grouped(rows, lambda row: labels.table(row, address)).items():
        if not any(address in row.sweep for row in own):
            continue
        # The first of these that the table has: the chosen one, recovery, and the test error.
        suitable = [record.measure(record.ranked_by)] if record.ranked_by else []
        suitable += [search_measure(record)] * is_searched + [
            *filter(None, [error_measure(record, own)])
        ]
        first = [each for each in suitable if any(row.has(each) for row in own)][:1]
        for scorer, measures in {"": first, **further_measures(record, own)}.items():
            panels, _ = found.setdefault(_name(address, scorer), ([], address))
            panels += [panel(title, own, each) for each in measures if each.better]
    return found


def _error_rates(record: Record, rows: Sequence[Row], labels: Labels) -> Iterator[Panel]:
    """The observed rate and the power against the nominal rate, whichever options set that."""

    def nominal(row: Row) -> float | None:
        estimate = row.scores.get(NOMINAL)
        return estimate.folds[0] if estimate else None

    rates = sorted(set(filter(None, map(nominal, rows))))
    setting = [
        address
        for address in record.sweeps
        if all(row.sweep[address] == nominal(row) for row in rows if address in row.sweep)
    ]
    for title, own in grouped(rows, lambda row: row.table).items() if len(rates) > 1 else ():
        for measure in map(record.measure, (FDR, POWER)):
            panel = _panel(title, own, measure, lambda row: labels.method(row, *setting), nominal)
            promise = [Line("nominal", rates, rates, [0.0] * len(rates))] * (measure.name == FDR)
            if panel.lines:
                yield Panel(title, panel.score, [*panel.lines, *promise])


def _call_panels(record: Record, rows: Sequence[Row], labels: Labels) -> Iterator[Panel]:
    """A detector's line runs through its budgets. One that makes no calls is flat."""
    measure = search_measure(record)
    for title, own in grouped(rows, lambda row: row.table).items():
        if any(row.calls and row.has(measure) for row in own):
            yield _panel(
                title, own, measure, lambda r: labels.search(r, "budget"), lambda r: r.calls or None
            )


def _panel(
    title: str, rows: Sequence[Row], measure: Measure, label: Callable[[Row], str], at: Position
) -> Panel:
    lines = []
    for name, own in grouped((row for row in rows if row.has(measure)), label).items():
        points = {at(row): row.of(measure) for row in own}
        positions = [] if None in points else [each for each in points if each is not None]
        means, errors = zip(*((e.mean, e.error or 0.0) for e in points.values()), strict=True)
        lines.append(Line(name, positions, list(means), list(errors)))
    return Panel(title, measure.label, lines)


def _ranks(record: Record) -> Figure:
    remark = too_few_tables(record) or (
        "A bar joins the best to any method that Wilcoxon's test, with Holm's correction for all "
        "pairs, doesn't show to be worse at the 5% level."
    )
    ranks = {each.method: each.mean_rank for each in record.ranks}
    return draw_ranks(ranks, unbeaten(record), rank_title(record), remark)
