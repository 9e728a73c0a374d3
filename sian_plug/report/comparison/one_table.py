"""The results of a comparison on one table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

from sian_plug.comparison.labels import NO_BACKEND, Labels
from sian_plug.comparison.ranking import error_measure
from sian_plug.comparison.records import Contents, Record, Row, TableEntry, grouped
from sian_plug.comparison.results import AT_THE_TOP
from sian_plug.comparison.summary import STABILITY
from sian_plug.contract.scoring import Measure
from sian_plug.contract.terms import order_label, term_label
from sian_plug.report.comparison import scores
from sian_plug.report.sheets import Sheet, Styled

SECOND_METRIC = {"deviance": "d2", "mse": "r2", "auroc": "log_loss"}
OF_A_RANKING = ("auroc", "average_precision", "precision_at_k", "scored")
UNBUDGETED = "†"


def table_sheets(record: Record, table: TableEntry, labels: Labels) -> list[Sheet]:
    if not table.contents:
        return []
    rows = record.rows_of(table.table)
    sheets = _searches(record, rows, labels)
    fits = [row for row in rows if row.backend != NO_BACKEND]
    if measure := error_measure(record, fits):
        sheets += [_accuracy(record, fits, measure), *_by_backend(fits, measure, labels)]
    for scorer, measures in further_measures(record, rows).items():
        if [each.name for each in measures] != [STABILITY]:  # stability is shown with accuracy
            sheets.append(_scored(scorer, measures, rows))
    names = chain([_heading(table, table.contents, record.folds)], repeat(table.table))
    return [replace(sheet, title=f"{next(names)}: {sheet.title}") for sheet in sheets]


def further_measures(record: Record, rows: Sequence[Row]) -> dict[str, list[Measure]]:
    """By scorer, those that are neither metrics nor recovery."""
    return {name: own for name, own in record.measures_in(rows).items() if name not in AT_THE_TOP}


def shares_test(table: TableEntry, folds: int) -> bool:
    return bool(folds > 1 and table.contents and table.contents.fixed_test)


def _heading(table: TableEntry, contents: Contents, folds: int) -> str:
    return (
        f"{table.table}: {contents.task} of {contents.target}; "
        + f"{table.repeats} draws, each with " * (table.repeats > 1)
        + f"{folds} fold{'s' * (folds > 1)} of {contents.rows['train']:,} rows and "
        + f"{'the same ' * shares_test(table, folds)}{contents.rows['test']:,} test rows"
    )


def _searches(record: Record, rows: Sequence[Row], labels: Labels) -> list[Sheet]:
    """What each search found, order by order. The first sheet also has what it cost."""
    searched = [row for row in rows if row.detector and row.status == "ok"]
    searches = {name: own[0] for name, own in grouped(searched, labels.search).items()}
    sheets = []
    for order in _orders(searched):
        names = [f"recovery.{order}.{name}" for name in OF_A_RANKING]
        if any(row.scores.get(names[0]) for row in searched):
            columns = [f"{record.measure(f'recovery.{name}').label}>" for name in OF_A_RANKING]
            lines = [[name, *_ranking(row, names)] for name, row in searches.items()]
            title = f"recovery of the true {order_label(order)}"
            sheets.append(Sheet(title, ["detector", *columns], lines))
    if not sheets and (len(searches) > 1 or not all(r.is_scored_by("metrics") for r in searched)):
        lines = [[n, "; ".join(map(term_label, r.strongest or ()))] for n, r in searches.items()]
        sheets.append(Sheet("the searches", ["detector", "strongest pairs"], lines))
    for first in sheets[:1]:
        costs = (_cost(row, bool(record.budgets)) for row in searches.values())
        lines = [[*line, *cost] for line, cost in zip(first.rows, costs, strict=True)]
        sheets[0] = Sheet(first.title, [*first.columns, "calls>", "search>"], lines)
    return sheets


def _orders(rows: Sequence[Row]) -> range:
    """The orders whose recovery is shown: single features only if there is no other."""
    names = {name for row in rows for name in row.scores if name.startswith("recovery.")}
    highest = max((int(name.split(".")[1]) for name in names), default=0)
    return range(min(2, highest), highest + 1) if highest else range(0)


def _ranking(row: Row, names: Sequence[str]) -> list[str | Styled]:
    auroc, *others = map(row.scores.get, names)
    return [scores.marked(auroc, scores.three_places), *(scores.mean(e, ".2f") for e in others)]


def _cost(row: Row, has_budget: bool) -> list[str | Styled]:
    mark = f"{UNBUDGETED} " if has_budget and row.budget is None else ""
    calls = mark + scores.figure(row.calls, ",.0f")
    return [calls, scores.duration(row.search_seconds, row.stored)]


def _accuracy(record: Record, rows: Sequence[Row], measure: Measure) -> Sheet:
    unit, style = scores.style_of(measure, rows)
    name = SECOND_METRIC.get(measure.name.removeprefix("metrics."))
    second = [record.measure(f"metrics.{name}")] if name else []

    def figures(row: Row) -> list[str | Styled]:
        if row.status != "ok":
            return [scores.status(row), *[""] * (len(second) + 3)]
        return [
            scores.marked(row.scores.get(measure.name), style),
            *(scores.mean(row.scores.get(each.name), ".3f") for each in second),
            *(scores.figure(row.terms, ".1f"), scores.figure(row.stability, ".2f")),
            scores.duration(row.seconds, row.stored),
        ]

    names = [measure.label + unit, *(each.label for each in second), "terms", "stable", "time"]
    return Sheet(
        "accuracy on the test rows",
        ["method", *(f"{name}>" for name in names)],
        [[row.method, *figures(row)] for row in rows],
    )


def _by_backend(rows: Sequence[Row], measure: Measure, labels: Labels) -> Iterator[Sheet]:
    unit, style = scores.style_of(measure, rows)
    fits = [row for row in rows if row.backend]
    lines = grouped(fits, lambda row: labels.method(row, "backend"))
    backends = grouped(fits, lambda row: row.backend)
    if len(lines) > 1 and len(backends) > 1 and len(fits) == len(lines) * len(backends):
        yield Sheet(
            f"{measure.label}{unit}, detector × backend",
            ["detector", *(f"{backend}>" for backend in backends)],
            [
                [name, *(scores.in_short(row, measure, style) for row in own)]
                for name, own in lines.items()
            ],
        )


def _scored(scorer: str, measures: Sequence[Measure], rows: Sequence[Row]) -> Sheet:
    styles = {each: scores.style_of(each, rows) for each in measures}

    def figure(row: Row, measure: Measure) -> Styled:
        return scores.marked(row.scores.get(measure.name), styles[measure][1], bool(measure.better))

    return Sheet(
        scorer,
        ["method", *(f"{each.label}{unit}>" for each, (unit, _) in styles.items())],
        [
            [row.method, *(figure(row, each) for each in measures)]
            for row in rows
            if row.is_scored_by(scorer)
        ],
    )
