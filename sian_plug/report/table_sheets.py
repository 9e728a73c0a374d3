"""The results of a comparison on one table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

from sian_plug.comparison.labels import Labels
from sian_plug.comparison.methods import NO_BACKEND
from sian_plug.comparison.ranking import Measure, error_measure
from sian_plug.comparison.summary import grouped
from sian_plug.contract.terms import order_label, term_label
from sian_plug.fitting.records import Record
from sian_plug.report import scores
from sian_plug.report.sheets import Sheet, Styled
from sian_plug.report.terminal import METRICS

SECOND_METRIC = {"deviance": "d2", "mse": "r2", "auroc": "log_loss"}
UNBUDGETED = "†"


def table_sheets(record: Record, dataset: Record) -> list[Sheet]:
    if "task" not in dataset:  # it didn't load
        return []
    labels = Labels(record["summary"], record["sweeps"])
    rows = [row for row in record["summary"] if row["table"] == dataset["table"]]
    sheets = list(_searches(rows, labels, has_budget=bool(record["budgets"])))
    fits = [row for row in rows if row["backend"] != NO_BACKEND]
    if measure := error_measure(fits):
        sheets += [_accuracy(fits, measure), *_by_backend(fits, measure, labels), *_kept(fits)]
    names = chain([_heading(dataset, record["folds"])], repeat(dataset["table"]))
    return [replace(sheet, title=f"{next(names)}: {sheet.title}") for sheet in sheets]


def shares_test(dataset: Record, folds: int) -> bool:
    return bool(folds > 1 and dataset.get("fixed_test"))


def _heading(dataset: Record, folds: int) -> str:
    return (
        f"{dataset['table']}: {dataset['task']} of {dataset['target']}; "
        + f"{dataset['repeats']} draws, each with " * (dataset["repeats"] > 1)
        + f"{folds} fold{'s' * (folds > 1)} of {dataset['rows']['train']:,} rows and "
        + f"{'the same ' * shares_test(dataset, folds)}{dataset['rows']['test']:,} test rows"
    )


def _searches(rows: Sequence[Record], labels: Labels, has_budget: bool) -> Iterator[Sheet]:
    """Yield what each search found, order by order. The first sheet also has what it cost."""
    searched = [row for row in rows if row["detector"] and row["status"] == "ok"]
    searches = {name: own[0] for name, own in grouped(searched, labels.search).items()}
    lines: dict[str, tuple[list[str], dict[str, list[str | Styled]]]] = {}
    for order in _orders(searched):
        found = {name: row["recovery"].get(str(order), {}) for name, row in searches.items()}
        if any(each.get("auroc") for each in found.values()):
            columns = ["AUROC>", "AP>", "P@k>", "scored>"]
            figures = {name: _ranking(each) for name, each in found.items()}
            lines[f"recovery of the true {order_label(order)}"] = columns, figures
    if not lines and (len(searches) > 1 or any(not row["metrics"] for row in searched)):
        lines["the searches"] = (
            ["strongest pairs"],
            {n: ["; ".join(map(term_label, r["strongest"] or ()))] for n, r in searches.items()},
        )
    for index, (title, (columns, figures)) in enumerate(lines.items()):
        costs = {n: [] if index else _cost(row, has_budget) for n, row in searches.items()}
        yield Sheet(
            title,
            ["detector", *columns, *([] if index else ["calls>", "search>"])],
            [[name, *figures[name], *costs[name]] for name in searches],
        )


def _orders(rows: Sequence[Record]) -> range:
    """The orders whose recovery is shown: single features only if there is no other."""
    known = [len(row["recovery"] or ()) for row in rows]
    return range(min(2, max(known)), max(known) + 1) if rows and all(known) else range(0)


def _ranking(found: Record) -> list[str | Styled]:
    others = ("average_precision", "precision_at_k", "scored")
    auroc = scores.marked(found.get("auroc"), scores.three_places)
    return [auroc, *(scores.mean(found.get(name), ".2f") for name in others)]


def _cost(row: Record, has_budget: bool) -> list[str | Styled]:
    mark = f"{UNBUDGETED} " * (has_budget and row["budget"] is None)
    return [mark + scores.figure(row["calls"], ",.0f"), scores.duration(row["search_seconds"])]


def _accuracy(rows: Sequence[Record], measure: Measure) -> Sheet:
    unit, style = scores.style_of(measure, rows)
    second = [SECOND_METRIC[measure.score]] if measure.score in SECOND_METRIC else []

    def figures(row: Record) -> list[str | Styled]:
        if row["status"] != "ok":
            return [scores.status(row), *[""] * (len(second) + 3)]
        return [
            scores.marked(measure.of(row), style),
            *(scores.mean(row["metrics"][name], ".3f") for name in second),
            *(scores.figure(row["terms"], ".1f"), scores.figure(row["stability"], ".2f")),
            scores.duration(row["seconds"]),
        ]

    names = [METRICS[measure.score] + unit, *map(METRICS.get, second), "terms", "stable", "time"]
    return Sheet(
        "accuracy on the test rows",
        ["method", *(f"{name}>" for name in names)],
        [[row["method"], *figures(row)] for row in rows],
    )


def _by_backend(rows: Sequence[Record], measure: Measure, labels: Labels) -> Iterator[Sheet]:
    unit, style = scores.style_of(measure, rows)

    def cell(row: Record) -> Styled:
        return (
            scores.marked(measure.of(row), style, False) if row["metrics"] else scores.status(row)
        )

    fits = [row for row in rows if row["backend"]]
    lines = grouped(fits, lambda row: labels.method(row, "backend"))
    backends = grouped(fits, lambda row: row["backend"])
    if len(lines) > 1 and len(backends) > 1 and len(fits) == len(lines) * len(backends):
        yield Sheet(
            f"{METRICS[measure.score]}{unit}, detector × backend",
            ["detector", *(f"{backend}>" for backend in backends)],
            [[name, *map(cell, own)] for name, own in lines.items()],
        )


def _kept(rows: Sequence[Record]) -> Iterator[Sheet]:
    """Yield the precision and the recall of the models' terms, if the truth is known."""
    known = [row for row in rows if row["recovery"]]
    columns = {
        f"{name} of {order_label(order)}>": [
            row["recovery"].get(str(order), {}).get(name) for row in known
        ]
        for order in _orders(known)
        for name in ("precision", "recall")
    }
    if columns := {name: values for name, values in columns.items() if any(values)}:
        lines = zip(known, *columns.values(), strict=True)
        yield Sheet(
            "true terms in the models, which depend on the selector too",
            ["method", *columns],
            [[row["method"], *(scores.mean(each, ".2f") for each in own)] for row, *own in lines],
        )
