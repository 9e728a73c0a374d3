"""The results of a comparison across its tables."""

from collections.abc import Iterator

from sian_plug.comparison.inference import LEVEL
from sian_plug.comparison.ranking import Measure
from sian_plug.fitting.records import Record
from sian_plug.report import scores
from sian_plug.report.sheets import Sheet, Styled

UNRANKED = {
    "left_out": "Not ranked, for lack of a score on some table",
    "copies": "Not ranked, since a variant of the same detector has the same scores",
}


def ranking_sheets(record: Record) -> Iterator[Sheet]:
    if len(record["across"]["measures"]) > 1:
        yield from _matrix(record)
        yield from _mean_ranks(record)


def judged_by(record: Record) -> str:
    names = record["across"]["measures"].values()
    return " or ".join(dict.fromkeys(scores.measure_name(Measure(name)) for name in names))


def has_ranks(record: Record) -> bool:
    return len(record["ranks"]) > 1 and len(record["across"]["measures"]) > 1


def rank_title(record: Record) -> str:
    return f"Mean rank on {len(record['across']['measures'])} tables, by {judged_by(record)}"


def unbeaten(record: Record) -> list[str]:
    """The best and the methods that are not shown to be worse, or none if there was no test."""
    tested = () if too_few_tables(record) else record["ranks"]
    return [
        each["method"] for each in tested if each["p_value"] is None or each["p_value"] >= LEVEL
    ]


def too_few_tables(record: Record) -> str:
    """Say so if the tests against the best could never reject."""
    units, needed = record["across"]["units"], record["across"]["tables_needed"]
    tables = "1 table is" if units == 1 else f"{units} tables are"
    return (
        f"{_sweeps(record)}{tables} too few for Wilcoxon's test to tell any of "
        f"{len(record['ranks'])} methods from the best. That takes {needed}."
    ) * (units < needed)


def _sweeps(record: Record) -> str:
    is_swept = record["across"]["units"] < len(record["across"]["measures"])
    return "In the tests, all variants of a swept table count as one. " * is_swept


def _matrix(record: Record) -> Iterator[Sheet]:
    measures = {table: Measure(name) for table, name in record["across"]["measures"].items()}
    rows = {(row["table"], row["method"]): row for row in record["summary"]}
    # The best comes first only if all are ranked.
    ranked = [each["method"] for each in record["ranks"] if not record["across"]["left_out"]]
    methods = list(dict.fromkeys([*ranked, *(row["method"] for row in record["summary"])]))
    is_mixed = len(set(measures.values())) > 1

    def line(table: str, measure: Measure) -> list[str | Styled]:
        own = [rows[table, method] for method in methods]
        unit, style = scores.style_of(measure, own)
        name = f" ({scores.measure_name(measure)}{unit})" * bool(is_mixed or unit)
        cells = (
            scores.marked(measure.of(row), style, False)
            if row["status"] == "ok"
            else scores.status(row)
            for row in own
        )
        return [table + name, *cells]

    if len(methods) > 1:
        yield Sheet(
            f"{judged_by(record)}, table × method",
            ["table", *(f"{method}>" for method in methods)],
            [line(*each) for each in measures.items()],
            [
                f"{why}: {'; '.join(unranked)}."
                for key, why in UNRANKED.items()
                if (unranked := record["across"][key])
            ],
        )


def _mean_ranks(record: Record) -> Iterator[Sheet]:
    ranks, across = record["ranks"], record["across"]
    if len(ranks) < 2:
        return
    is_tested = not too_few_tables(record)
    friedman = "The tables are too few for Friedman's test." * (len(ranks) > 2)
    if across["friedman_p"] is not None:
        friedman = (
            f"Friedman's test that all methods are alike gives p = {across['friedman_p']:.2g}."
        )
    yield Sheet(
        rank_title(record),
        ["method", "mean rank>", *["p against the best>"] * is_tested],
        [
            [each["method"], f"{each['mean_rank']:.2f}"]
            + [scores.figure(each["p_value"], ".2g")] * is_tested
            for each in ranks
        ],
        [
            friedman,
            too_few_tables(record)
            or f"{_sweeps(record)}The p-values are from Wilcoxon's signed-rank test, with Holm's "
            "correction for all pairs of methods. A large one doesn't show that two are equal.",
        ],
    )
