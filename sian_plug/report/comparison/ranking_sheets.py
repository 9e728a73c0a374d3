"""The results of a comparison across its tables."""

from collections.abc import Iterator, Mapping, Sequence

from sian_plug.comparison.inference import LEVEL
from sian_plug.comparison.records import Record
from sian_plug.contract.scoring import Measure
from sian_plug.report.comparison import scores
from sian_plug.report.sheets import Sheet, Styled


def ranking_sheets(record: Record) -> Iterator[Sheet]:
    if len(record.across.measures) > 1:
        yield from matrix_sheets(record)
    if has_ranks(record) and not record.suite:  # a suite's board has the ranks already
        yield _mean_ranks(record)


def judged_by(record: Record) -> str:
    names = record.across.measures.values()
    return " or ".join(dict.fromkeys(record.measure(name).label for name in names))


def has_ranks(record: Record) -> bool:
    return len(record.ranks) > 1 and len(record.across.measures) > 1


def rank_title(record: Record) -> str:
    return f"Mean rank on {len(record.across.measures)} tables, by {judged_by(record)}"


def shown_worse(record: Record) -> list[str]:
    """The methods that the test across the tables shows to be worse than the best."""
    return [r.method for r in record.ranks if r.p_value is not None and r.p_value < LEVEL]


def too_few_tables(record: Record) -> str:
    """A sentence if the tests against the best could never reject, and otherwise nothing."""
    units, needed = record.across.units, record.across.tables_needed or 0
    if units >= needed:
        return ""
    tables = "1 table is" if units == 1 else f"{units} tables are"
    return (
        f"{_sweeps(record)}{tables} too few for Wilcoxon's test to tell any of "
        f"{len(record.ranks)} methods from the best. That takes {needed}."
    )


def remarks_on_tests(record: Record) -> list[str]:
    friedman = "The tables are too few for Friedman's test." if len(record.ranks) > 2 else ""
    if (p_value := record.across.friedman_p) is not None:
        friedman = f"Friedman's test that all methods are alike gives p = {p_value:.2g}."
    wilcoxon = (
        f"{_sweeps(record)}The p-values are from Wilcoxon's signed-rank test, with Holm's "
        "correction for all pairs of methods. A large one doesn't show that two are equal."
    )
    return [friedman, too_few_tables(record) or wilcoxon]


def unranked_remarks(record: Record) -> list[str]:
    unranked = {
        "for lack of a score on some table": record.across.left_out,
        "since a variant of the same detector has the same scores": record.across.copies,
    }
    return [f"Not ranked, {why}: {'; '.join(own)}." for why, own in unranked.items() if own]


def best_first(record: Record) -> list[str]:
    """All methods. The best comes first only if all are ranked, or in a suite."""
    is_ranked = record.suite or not record.across.left_out
    ranked = [each.method for each in record.ranks if is_ranked]
    return list(dict.fromkeys([*ranked, *(row.method for row in record.summary)]))


def matrix_sheets(record: Record) -> Iterator[Sheet]:
    """The scores that rank the methods, and then those of any tables that are shown apart."""
    if len(best_first(record)) > 1:
        yield _matrix(record, record.across.measures, unranked_remarks(record))
    if apart := {each.table: each.shown_by for each in record.datasets if each.shown_by}:
        yield _matrix(record, apart, ["These tables count in no rank."])


def _sweeps(record: Record) -> str:
    is_swept = record.across.units < len(record.across.measures)
    return "In the tests, all variants of a swept table count as one. " if is_swept else ""


def _matrix(record: Record, names: Mapping[str, str], remarks: Sequence[str]) -> Sheet:
    measures = {table: record.measure(name) for table, name in names.items()}
    rows, methods = {(row.table, row.method): row for row in record.summary}, best_first(record)
    labels = dict.fromkeys(each.label for each in measures.values())

    def line(table: str, measure: Measure) -> list[str | Styled]:
        own = [rows[table, method] for method in methods]
        unit, style = scores.style_of(measure, own)
        name = f" ({measure.label}{unit})" * bool(len(labels) > 1 or unit)
        return [table + name, *(scores.in_short(row, measure, style) for row in own)]

    return Sheet(
        f"{' or '.join(labels)}, table × method",
        ["table", *(f"{method}>" for method in methods)],
        [line(*each) for each in measures.items()],
        remarks,
    )


def _mean_ranks(record: Record) -> Sheet:
    columns = ["method", "mean rank>", "p against the best>"][: 2 if too_few_tables(record) else 3]
    rows = [[r.method, f"{r.mean_rank:.2f}", scores.figure(r.p_value, ".2g")] for r in record.ranks]
    shown = [row[: len(columns)] for row in rows]
    return Sheet(rank_title(record), columns, shown, remarks_on_tests(record))
