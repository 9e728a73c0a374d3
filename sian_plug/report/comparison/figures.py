"""The figures of a comparison, each a plain function of its results."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from matplotlib import style
from matplotlib.figure import Figure

from sian_plug.comparison.labels import FIT, Labels, as_text
from sian_plug.comparison.ranking import chosen_measure, error_measure, search_measure
from sian_plug.comparison.records import Record, Row, grouped
from sian_plug.contract.scoring import Measure
from sian_plug.plots.charts import Chart
from sian_plug.plots.painter import figure_of
from sian_plug.plots.sweep_charts import Curve, Sweep, sweep_chart
from sian_plug.report.comparison.charts import rank_chart
from sian_plug.report.comparison.one_table import further_measures
from sian_plug.report.comparison.ranking_sheets import has_ranks

CALLS, RANKS, ERROR_RATE = "calls", "ranks", "error-rate"
NOMINAL, FDR, POWER = "selection.nominal", "selection.fdr", "selection.power"

Position = Callable[[Row], float | str | None]  # None for a row that doesn't depend on it


def figure_names(sweeps: Iterable[str], scorers: Iterable[str]) -> list[str]:
    """The names of all the figures that a comparison with these sweeps and scorers may have."""
    endings = ["", *scorers]
    return [*(_name(address, e) for address in sweeps for e in endings), CALLS, ERROR_RATE, RANKS]


def figures(record: Record) -> dict[str, Figure]:
    with style.context("default"):
        return {name: figure_of(own) for name, own in figure_charts(record, sweeps(record)).items()}


def figure_charts(record: Record, swept: Mapping[str, list[Sweep]]) -> dict[str, list[Chart]]:
    """The panels of each figure that these results have, by the figure's name."""
    labels = [*dict.fromkeys(c.label for own in swept.values() for s in own for c in s.curves)]
    ranks = {RANKS: [rank_chart(record)]} if has_ranks(record) else {}
    return ranks | {name: [sweep_chart(s, labels) for s in own] for name, own in swept.items()}


def sweeps(record: Record) -> dict[str, list[Sweep]]:
    labels = Labels(record)
    rows = [row for row in record.summary if row.status == "ok"]
    found = {ERROR_RATE: list(_error_rates(record, rows, labels))}
    for address in record.sweeps:
        values = {repr(row.sweep[address]) for row in rows if address in row.sweep}
        if len(values) > 1 or not record.suite:  # in a suite, one value only names a method
            found |= _along_option(record, rows, labels, address)
    if record.budgets or not record.suite:
        found[CALLS] = list(_along_calls(record, rows, labels))
    return {name: each for name, each in found.items() if each}


def _name(address: str, scorer: str = "") -> str:
    return re.sub(r"[^\w.-]", "_", "-".join(filter(None, ("sweep", address, scorer))))


def _along_option(
    record: Record, rows: Sequence[Row], labels: Labels, address: str
) -> dict[str, list[Sweep]]:
    """One figure of the measure that suits the option, and one for each further scorer."""

    def position(row: Row) -> float | str | None:
        value = row.sweep.get(address)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return value if is_number or address not in row.sweep else as_text(value)

    def sweep(title: str, own: Sequence[Row], measure: Measure) -> Sweep:
        is_of_a_search = measure.name.startswith("recovery.") and is_searched
        name = labels.search if is_of_a_search else labels.method
        return Sweep(
            title, measure, address, _curves(own, measure, lambda r: name(r, address), position)
        )

    is_searched = record.sweeps[address] not in (*FIT, "baseline")
    recovery, found = search_measure(record) if is_searched else None, dict[str, list[Sweep]]()
    for title, own in grouped(rows, lambda row: labels.table(row, address)).items():
        if not any(address in row.sweep for row in own):
            continue
        # The first of these that the table has: the chosen one, recovery, and the test error.
        suitable = filter(None, (chosen_measure(record), recovery, error_measure(record, own)))
        first = [each for each in suitable if any(row.has(each) for row in own)][:1]
        for scorer, measures in {"": first, **further_measures(record, own)}.items():
            drawn = found.setdefault(_name(address, scorer), [])
            drawn += [sweep(title, own, each) for each in measures if each.better]
    return found


def _error_rates(record: Record, rows: Sequence[Row], labels: Labels) -> Iterator[Sweep]:
    """The observed rate and the power against the nominal rate, whichever options set that."""

    def nominal(row: Row) -> float | None:
        estimate = row.scores.get(NOMINAL)
        return estimate.folds[0] if estimate else None

    rates = sorted(set(filter(None, map(nominal, rows))))
    if len(rates) < 2:
        return
    setting = [
        address
        for address in record.sweeps
        if all(row.sweep[address] == nominal(row) for row in rows if address in row.sweep)
    ]
    for title, own in grouped(rows, lambda row: row.table).items():
        for measure in map(record.measure, (FDR, POWER)):
            curves = _curves(own, measure, lambda row: labels.method(row, *setting), nominal)
            if curves and measure.name == FDR:
                curves.append(Curve("nominal", rates, rates, [0.0] * len(rates)))
            if curves:
                yield Sweep(title, measure, "nominal false discovery rate", curves)


def _along_calls(record: Record, rows: Sequence[Row], labels: Labels) -> Iterator[Sweep]:
    """A detector's line runs through its budgets. One that makes no calls is flat."""
    measure = search_measure(record)
    for title, own in grouped(rows, lambda row: row.table).items():
        if any(row.calls and row.has(measure) for row in own):
            curves = _curves(
                own, measure, lambda r: labels.search(r, "budget"), lambda r: r.calls or None
            )
            yield Sweep(title, measure, "rows predicted (calls)", curves)


def _curves(
    rows: Sequence[Row], measure: Measure, label: Callable[[Row], str], at: Position
) -> list[Curve]:
    curves = []
    for name, own in grouped((row for row in rows if row.has(measure)), label).items():
        points = {at(row): row.of(measure) for row in own}
        positions = [] if None in points else [each for each in points if each is not None]
        means, errors = zip(*((e.mean, e.error or 0.0) for e in points.values()), strict=True)
        curves.append(Curve(name, positions, list(means), list(errors)))
    return curves
