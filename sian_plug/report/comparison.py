"""The tables of `compare`, for the terminal, Markdown and LaTeX alike."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from rich.console import Console

from sian_plug.comparison.methods import MethodNames
from sian_plug.comparison.summary import decisive, names_of
from sian_plug.contract.terms import order_label
from sian_plug.fitting.records import Record
from sian_plug.report.sheets import Sheet, Styled, show_sheet
from sian_plug.report.terminal import METRICS

MARKS = {"best": "*", "tied": "≈", None: " "}
SECOND_METRIC = {"deviance": "d2", "mse": "r2", "auroc": "log_loss"}
SHORT_HASH = 16
MOST_RANKS_SHOWN = 5  # of single tables, beside the mean rank

Label = Callable[[MethodNames], str]


def show_comparison(console: Console, record: Record) -> None:
    for sheet in result_sheets(record):
        show_sheet(console, sheet)


def result_sheets(record: Record) -> list[Sheet]:
    """All result tables in order, with the legend under the last one that has figures."""
    sheets = [sheet for dataset in record["datasets"] for sheet in table_sheets(record, dataset)]
    sheets += _ranks(record, labeller(record))
    if sheets:
        sheets[-1] = replace(sheets[-1], remarks=[*sheets[-1].remarks, *legend(record)])
    return [*sheets, *_troubles(record["summary"], labeller(record))]


def table_sheets(record: Record, dataset: Record) -> list[Sheet]:
    name, label = dataset["name"], labeller(record)
    rows = [row for row in record["summary"] if row["dataset"] == name]
    if not (metric := decisive(rows)):
        return []
    accuracy = _accuracy(dataset, rows, metric, label, record["folds"])
    return [accuracy, *_matrix(name, rows, metric, label), *_recovery(name, rows, label)]


def overall_sheets(record: Record) -> list[Sheet]:
    return [*_ranks(record, labeller(record)), *_troubles(record["summary"], labeller(record))]


def setup_sheet(record: Record) -> Sheet:
    """A table of everything that is needed to repeat the run."""
    rows = [["command", record["command"]], *map(list, record["versions"].items())]
    for dataset in record["datasets"]:
        for key, rows_of in (("sha256", "data"), ("test_sha256", "test rows of")):
            if sha256 := dataset.get(key):
                rows.append([f"{rows_of} {dataset['name']}", f"SHA-256 {sha256}"])
    for plugin in record["plugins"]:
        origin = f"{plugin['package']} {plugin['version']}, source {plugin['source'][:SHORT_HASH]}"
        options = "".join(f"; {name} = {value}" for name, value in plugin["options"].items())
        rows.append([f"{plugin['kind']} {plugin['name']}", origin + options])
    return Sheet("Setup", ["item", "value"], rows)


def labeller(record: Record) -> Label:
    """Make a function that names a method by its detector, its backend and any part that varies."""

    def varies(part: str) -> bool:
        return len(_in_use(record, part)) > 1

    def label(names: MethodNames) -> str:
        return names.baseline or (
            f"{names.detector}"
            + f" on {names.reference}" * bool(varies("reference") and names.reference)
            + f" + {names.backend}" * bool(names.backend)
            + f", {names.selector}" * varies("selector")
            + f", {names.heredity}" * varies("heredity")
            + f", K={names.K}" * varies("K")
        )

    return label


def _in_use(record: Record, part: str) -> set[object]:
    """The values that one part of a method's name takes in a comparison."""
    return {getattr(names_of(row), part) for row in record["summary"]} - {None}


def _accuracy(
    dataset: Record, rows: Sequence[Record], metric: str, label: Label, folds: int
) -> Sheet:
    unit, style = _number_style(rows, metric)
    second = [SECOND_METRIC[metric]] if metric in SECOND_METRIC else []

    def figures(row: Record) -> list[str | Styled]:
        if row["status"] != "ok":
            return [_status(row), *[""] * (len(second) + 3)]
        return [
            _scored(row["metrics"][metric], style),
            *(_mean(row["metrics"][name], ".3f") for name in second),
            *(_figure(row["terms"], ".1f"), _figure(row["stability"], ".2f")),
            f"{row['seconds']:.{int(row['seconds'] < 100)}f}s",
        ]

    names = [METRICS[metric] + unit, *map(METRICS.get, second), "terms", "stable", "time"]
    return Sheet(
        f"{dataset['name']}: {dataset['task']} of {dataset['target']}; {folds} "
        f"fold{'s' * (folds > 1)} of {dataset['rows']['train']:,} rows and "
        f"{'the same ' * _shares_test(dataset, folds)}{dataset['rows']['test']:,} test rows",
        ["method", *(f"{name}>" for name in names)],
        [[label(names_of(row)), *figures(row)] for row in rows],
    )


def _matrix(dataset: str, rows: Sequence[Record], metric: str, label: Label) -> Iterator[Sheet]:
    unit, style = _number_style(rows, metric)
    lines: dict[str, dict[str, str | Styled]] = defaultdict(dict)
    for row in rows:
        if row["backend"]:
            cell = _scored(row["metrics"][metric], style, False) if row["metrics"] else _status(row)
            lines[label(replace(names_of(row), backend=None))][row["backend"]] = cell
    backends = list(next(iter(lines.values()), {}))
    if len(lines) > 1 and len(backends) > 1:
        yield Sheet(
            f"{dataset}: {METRICS[metric]}{unit}, detector × backend",
            ["detector", *(f"{backend}>" for backend in backends)],
            [[name, *cells.values()] for name, cells in lines.items()],
        )


def _recovery(dataset: str, rows: Sequence[Record], label: Label) -> Iterator[Sheet]:
    """Yield a table of recovery scores for each order of interaction."""
    highest = max(len(row["recovery"] or ()) for row in rows)
    for order in range(2, highest + 1):
        scored = [(row, (row["recovery"] or {}).get(str(order))) for row in rows]
        if not any(any(scores.values()) for _, scores in scored if scores):
            continue  # this order has no true term and no kept term
        yield Sheet(
            f"{dataset}: recovery of the true {order_label(order)}",
            ["method", "AUROC>", "AP>", "precision>", "recall>"],
            [
                [
                    label(names_of(row)),
                    *(_scored(scores[n], _three_places) for n in ("auroc", "average_precision")),
                    *(_mean(scores[name], ".2f") for name in ("precision", "recall")),
                ]
                for row, scores in scored
                if scores
            ],
        )


def _ranks(record: Record, label: Label) -> Iterator[Sheet]:
    ranks = record["ranks"]
    tables = list(ranks[0]["ranks"]) if len(ranks) > 1 else []
    if len(tables) < 2:
        return
    shown = tables if len(tables) <= MOST_RANKS_SHOWN and len("".join(tables)) < 30 else []
    contenders = {names_of(row) for row in record["summary"] if row["contends"]}
    yield Sheet(
        f"Mean rank on {len(tables)} tables",
        ["method", "mean rank>", *(f"{table}>" for table in shown)],
        [
            [label(names_of(r)), f"{r['mean_rank']:.2f}", *(f"{r['ranks'][t]:g}" for t in shown)]
            for r in ranks
        ],
        [
            "Methods that lack a result on one of them are left out."
            * (len(contenders) > len(ranks))
        ],
    )


def _troubles(rows: Sequence[Record], label: Label) -> Iterator[Sheet]:
    """Yield a table with a line for each cause of a missing result, and where it occurred."""
    causes: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for row in rows:
        if row["status"] != "ok":
            causes[row["status"], row["reason"]].append(row)

    def hit(rows_hit: Sequence[Record]) -> str:
        methods = dict.fromkeys(label(names_of(row)) for row in rows_hit)
        tables = dict.fromkeys(row["dataset"] for row in rows_hit)
        everyone = len(methods) > 1 and len(methods) == len(set(map(names_of, rows)))
        return f"{', '.join(tables)}: {'all methods' if everyone else '; '.join(methods)}"

    if causes:
        lines = [(_status(each[0]), hit(each), why) for (_, why), each in causes.items()]
        yield Sheet("Without a result", ["status", "where", "why"], lines)


def legend(record: Record) -> list[str]:
    rows, folds = record["summary"], record["folds"]
    shared = [
        f"{part} {values.pop()}"
        for part in ("reference", "heredity", "selector", "K")
        if len(values := _in_use(record, part)) == 1
    ]
    marks = (
        "Mean ± standard error over the folds. * is the best; a paired t-test with Nadeau and "
        "Bengio's correction can't tell ≈ from it at the 5% level"
        + (f", and with {folds} folds it tells little apart." if folds < 5 else ".")
    )
    return [
        marks if folds > 1 else "* is the best. One fold gives no standard error and no test.",
        "Where all folds have the same test rows, the errors and the test leave out the chance in "
        "those rows." * any(_shares_test(dataset, folds) for dataset in record["datasets"]),
        "Stable is the overlap of two folds' interactions, from 0 to 1. Time is one fold's, "
        "on one thread, with the stages that it shares.",
        "A detector that knows the truth gets no mark and no rank."
        * any(not row["contends"] for row in rows),
        f"With {', '.join(shared)}." * bool(shared),
    ]


def _shares_test(dataset: Record, folds: int) -> bool:
    return bool(folds > 1 and dataset.get("fixed_test"))


def _number_style(rows: Sequence[Record], metric: str) -> tuple[str, Callable[[float], str]]:
    """A column's unit and format, which suit its smallest figure."""
    means = [row["metrics"][metric]["mean"] for row in rows if row["metrics"]]
    size = math.floor(math.log10(min(filter(None, means), default=1)))
    power = 0 if -5 <= size <= 4 else size // 3 * 3
    decimals = int(np.clip((2 if size - power < -1 else 3) - size + power, 0, 6))
    return f" / 1e{power}" * bool(power), lambda value: f"{value / 10.0**power:.{decimals}f}"


def _three_places(value: float) -> str:
    return f"{value:.3f}"


def _scored(score: Record | None, style: Callable[[float], str], spread: bool = True) -> Styled:
    if score is None:
        return Styled("-")
    error = f" ± {style(score['error'])}" if spread and score["error"] is not None else ""
    text = f"{MARKS[score['mark']]} {style(score['mean'])}{error}"
    return Styled(text, "bold" if score["mark"] == "best" else "")


def _mean(score: Record | None, spec: str) -> str:
    return _figure(score["mean"] if score else None, spec)


def _figure(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def _status(row: Record) -> Styled:
    return Styled(row["status"], "red" if row["status"] == "failed" else "dim")
