"""The board of a suite: each method's rank and mean scores, and its score in each family."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import mean

from sian_plug.comparison.records import Record, Row, grouped
from sian_plug.contract.scoring import Measure
from sian_plug.report.comparison import scores
from sian_plug.report.comparison.ranking_sheets import (
    best_first,
    remarks_on_tests,
    too_few_tables,
    unranked_remarks,
)
from sian_plug.report.sheets import Sheet, Styled


def board_sheets(record: Record) -> Iterator[Sheet]:
    if not (record.suite and record.ranked_by):
        return
    measure, methods = record.measure(record.ranked_by), grouped(record.summary, lambda r: r.method)
    rows = {method: methods[method] for method in best_first(record)}
    others = [record.measure(name) for name in record.suite.shown if name != measure.name]
    yield _board(record, record.suite.name, rows, measure, others)
    if any(table.family for table in record.datasets):
        yield _families(record, rows, measure)


def _board(
    record: Record, name: str, rows: dict[str, list[Row]], first: Measure, others: Sequence[Measure]
) -> Sheet:
    counted = [table.table for table in record.datasets if not table.shown_by]
    ranks, is_tested = {each.method: each for each in record.ranks}, not too_few_tables(record)

    def line(method: str, every: Sequence[Row]) -> list[str | Styled]:
        own, rank = [row for row in every if row.table in counted], ranks.get(method)
        seconds = [row.seconds for row in own if row.seconds is not None]
        return [
            method,
            scores.figure(rank.mean_rank if rank else None, ".1f"),
            *[scores.figure(rank.p_value if rank else None, ".2g")] * is_tested,
            *(_with_worst(own, each) for each in (first, *others)),
            scores.duration(mean(seconds) if seconds else None, own[0].stored),
        ]

    columns = ["rank", *["p"] * is_tested, *(each.label for each in (first, *others)), "time"]
    return Sheet(
        f"{name}: {len(counted)} tables with {record.repeats} draws each, ranked by {first.label}",
        ["method", *(f"{column}>" for column in columns)],
        [line(*each) for each in rows.items()],
        [
            "Each score is a mean over the tables, with that of the method's worst table in "
            "brackets. Rank is the mean rank"
            + ", and p tests a method against the first" * is_tested
            + ". Time is that of one draw, with any reference.",
            *remarks_on_tests(record),
            *unranked_remarks(record),
        ],
    )


def _families(record: Record, rows: dict[str, list[Row]], measure: Measure) -> Sheet:
    tables = [table for table in record.datasets if not table.shown_by]
    families = grouped(tables, lambda table: table.family or "other")

    def column(names: Sequence[str]) -> list[Styled]:
        own = (_means([r for r in each if r.table in names], measure) for each in rows.values())
        means = [mean(each) if len(each) == len(names) else None for each in own]
        defined = [each for each in means if each is not None]
        best = (min if measure.better == "lower" else max)(defined, default=None)
        return [Styled(_figure(each), "bold" if defined and each == best else "") for each in means]

    columns = [column([table.table for table in own]) for own in families.values()]
    return Sheet(
        f"Mean {measure.label} in each family of tables",
        ["method", *(f"{family}>" for family in families)],
        list(zip(rows, *columns, strict=True)),
    )


def _with_worst(rows: Sequence[Row], measure: Measure) -> str:
    if not (means := _means(rows, measure)):
        return "-"
    worst = (max if measure.better == "lower" else min)(means)
    return _figure(mean(means)) + f" ({_figure(worst)})" * bool(measure.better)


def _means(rows: Iterable[Row], measure: Measure) -> list[float]:
    return [row.of(measure).mean for row in rows if row.has(measure)]


def _figure(value: float | None) -> str:
    return scores.figure(value, ".3f" if abs(value or 0) < 10 else ".3g")
