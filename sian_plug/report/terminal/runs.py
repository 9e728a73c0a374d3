"""What `run` and `detect` print."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from rich.console import Console

from sian_plug.contract.scoring import Scores
from sian_plug.contract.terms import order_label, term_label
from sian_plug.fitting.records import (
    Candidate,
    DetectRecord,
    RunRecord,
    SearchRecord,
    TermRecord,
    TestRecord,
)
from sian_plug.fitting.scoring.scorers import Metrics
from sian_plug.report.sheets import Sheet, Styled, plain, show_sheet

MOST_TERMS = 25
MOST_CANDIDATES = 8  # of each order
BAR_WIDTH = 20
SMALLEST_P = 0.0001  # so far out in the tail, a test's approximations don't hold
ROUNDING = 1e-12  # of the strongest feature's strength
METRICS = {each.name: each.label for each in Metrics.measures}
RECOVERY = {
    **{"auroc": "AUROC", "average_precision": "average precision"},
    **{"precision_at_k": "precision at k", "scored": "scored"},
}
JSON = "--json"
OF_SCALE = (
    "vanishes once the sum of the other terms may pass through a monotone curve, as under a floor "
    "or a ceiling. It describes the scale of the target, and not its own features."
)
UNSAID_OBJECTIVES = ("squared_error", "logistic", "softmax", "cox")


def show_run(console: Console, record: RunRecord) -> None:
    if warning := constant_warning(record["metrics"], record["constant_metrics"], "test"):
        console.print(plain(warning, "red"))
    _show_lines(console, _heading(record, record["fitted_rows"]))
    scored = [
        (f"additive model ({record['backend']})", record["metrics"]),
        ("its main effects alone, refitted", record["main_effect_metrics"]),
        (f"reference ({record['reference']})", record["reference_metrics"]),
    ]
    _show(
        console,
        f"On {record['rows']['test']:,} test rows",
        ["", *(f"{METRICS[name]}>" for name in record["metrics"])],
        [[name, *map(number, scores.values())] for name, scores in scored],
        (
            f"These scores are from a fit on the other {record['rows']['train']:,} rows. The terms "
            f"below, and any saved model, are from a second fit on {record['fitted_rows']:,} rows, "
            "the test rows included."
        )
        * record["refitted"],
        other_objective(record["scored_objective"], record["objective"]),
    )
    _show_terms(console, record["terms"], record["selector"], nearest_miss(record["tests"]))
    _show_seconds(console, record["seconds"])


def other_objective(scored: str, kept: str) -> str:
    return f"The rows of the first fit chose the objective {scored}, not {kept}." * (scored != kept)


def constant_warning(own: Scores, constant: Scores, held_out: str) -> str:
    """Say so if the model does no better than predicting the same for every row."""
    losses = (each.name for each in Metrics.measures if each.is_loss)
    if not (name := next((name for name in losses if own.get(name) is not None), None)):
        return ""
    loss, plain_loss = own[name] or 0, constant[name] or 0
    return (
        f"On the {held_out} rows, this model does no better than a constant: its {METRICS[name]} "
        f"is {number(loss)}, against {number(plain_loss)}. Don't rely on it."
    ) * (loss >= plain_loss)


def show_detection(console: Console, record: DetectRecord, every_term: str = JSON) -> None:
    _show_lines(console, detection_heading(record))
    for sheet in detection_sheets(record, every_term):
        show_sheet(console, sheet)
    _show_seconds(console, record["seconds"])


def detection_heading(record: DetectRecord) -> list[Styled]:
    lines = [f"Calls: {record['calls']:,} rows predicted"] if record["reference"] else []
    if declined := record["declined"]:
        orders = f"order{'s' * (len(declined) > 1)} {', '.join(map(str, declined))}"
        lines.append(f"The detector declined {orders}.")
    return [*_heading(record, record["rows"]["train"]), *map(Styled, lines)]


def detection_sheets(record: DetectRecord, every_term: str) -> Iterator[Sheet]:
    """The strongest terms of each order, and any recovery. `every_term` says where the rest are."""
    for ranked in record["search"]:
        order = ranked["order"]
        candidates = [c for c in record["candidates"] if len(c["features"]) == order]
        strongest, counts = candidates[0]["strength"], "{scored:,} scored, {kept:,} kept"
        is_derived = order in record["declined"]
        if is_derived and len(record["search"]) == 1:
            continue
        # An additive model's mixed differences are zero but for rounding.
        is_noise = 0 < strongest < ROUNDING * record["candidates"][0]["strength"]
        yield Sheet(
            f"Order {order}: "
            + ("ranked by their strongest pairs" if is_derived else counts.format(**ranked)),
            ["term", "strength>", ""],
            [
                [_term(each), number(each["strength"]), _bar(each["strength"], strongest)]
                for each in candidates[:MOST_CANDIDATES]
            ],
            [
                "These strengths are only rounding error." * is_noise,
                _more(len(candidates) - MOST_CANDIDATES, every_term),
            ],
        )
    if record["recovery"]:
        yield _recovery_sheet(record["recovery"])


def _recovery_sheet(recovery: dict[str, dict[str, float | None]]) -> Sheet:
    rows = [
        [order, *("" if scores[name] is None else f"{scores[name]:.3f}" for name in RECOVERY)]
        for order, scores in recovery.items()
        if scores["scored"] is not None
    ]
    remarks = [] if rows else ["No order that the detector scored has a true term."]
    if any(scores["scored"] not in (None, 1) for scores in recovery.values()):
        remarks.append(
            "`scored` is the share of the true terms that the search put before the detector. "
            "The others tie for last place."
        )
    columns = ["order", *(f"{name}>" for name in RECOVERY.values())]
    return Sheet("Recovery of the true terms", columns, rows, remarks)


def _show_lines(console: Console, lines: Sequence[Styled]) -> None:
    for line in lines:
        console.print(plain(line.text, line.style))


def _heading(record: SearchRecord, rows: int) -> list[Styled]:
    used = sum(column["kind"] != "ignored" for column in record["features"])
    family = f"{record['objective']} " * (record["objective"] not in UNSAID_OBJECTIVES)
    of_target = f" of {record['target']}" if record["target"] else ""
    on_reference = f" on reference {record['probed']}" if record["probed"] else ""
    lines = [
        f"{record['data']}: {family}{record['task']}{of_target} "
        f"from {used} columns and {rows:,} rows",
        f"Detector {record['detector']}{on_reference}, heredity {record['heredity']}, "
        f"K = {record['K']}",
    ]
    lines[1:1] = filter(None, [record["objective_reason"]])
    shares = [each["share"] for each in record["search"]]
    lines += filter(None, [unscored(shares, min(record["K"], record["search"][0]["scored"]))])
    if true := [term_label(term) for term in record["truth"] if len(term) > 1]:
        lines.append(f"True interactions: {', '.join(true)}")
    leaks = [Styled(f"Possible leak: {' and '.join(names)}", "red") for names in record["leaks"]]
    return [*map(Styled, lines), *leaks]


def unscored(shares: Sequence[float], highest: int) -> str:
    """The share of each order of interactions that a search scored, if it left any out.

    `shares` starts with that of the features, and may end before the `highest` order.
    """
    shares = [*shares, *[0] * (highest - len(shares))]
    if all(share == 1 for share in shares):
        return ""
    words: dict[float, str] = {0: "none of the", 1: "all"}
    parts = [
        f"{words.get(share) or f'{_rough(share)} of the'} {order_label(order)}"
        for order, share in enumerate(shares[1:], start=2)
    ]
    return f"The search scored {' and '.join(filter(None, [', '.join(parts[:-1]), parts[-1]]))}."


def _show_terms(console: Console, terms: Sequence[TermRecord], selector: str, miss: str) -> None:
    # Selected interactions are shown even past the cut-off, since they are the point of the run.
    chosen = [term for term in terms if len(term["features"]) > 1 and not term["implied"]]
    listed = [term for term in terms if not term["negligible"]]
    shown = [
        t for rank, t in enumerate(listed) if rank < MOST_TERMS or t in chosen[: MOST_TERMS // 2]
    ]
    rows: list[list[str | Styled]] = [
        [
            _term(term),
            percent(term["importance"]),
            _bar(term["importance"], terms[0]["importance"]),
            evidence(term["evidence"], term["p_value"], term["of_scale"])
            if len(term["features"]) > 1 or term["p_value"] is not None
            else "",
        ]
        for term in shown
    ]
    title = (
        f"Terms: {len(terms)}, with {len(chosen)} selected interaction{'s' * (len(chosen) != 1)}"
    )
    remarks = [_more(len(listed) - len(shown)), shrunk(len(terms) - len(listed))]
    remarks.append(f"An interaction marked `scale` {OF_SCALE}" * any(t["of_scale"] for t in shown))
    if any(term["p_value"] is not None for term in shown):
        but = " but for forced interactions" * any(term["evidence"] == "forced" for term in chosen)
        remarks.append(f"The p-values are adjusted{but}, and come from the selector {selector}.")
    if chosen and not miss and all(term["p_value"] is None for term in chosen):
        remarks.append(f"The selector {selector} tested no interaction, so some may not be real.")
    remarks.append(miss)
    if abs(sum(term["importance"] for term in terms) - 1) > 0.1 and terms[0]["importance"]:
        remarks.append("The terms are correlated, so their importances don't sum to 100%.")
    _show(console, title, ["term", "importance>", "", "evidence"], rows, *remarks)


def nearest_miss(tests: Sequence[TestRecord]) -> str:
    """It gives no reason, since a term that passes may yet be too small, or have a rival."""
    missed = (each for each in tests if len(each["features"]) > 1 and not each["shown"])
    if not (nearest := next(missed, None)):
        return ""
    return (
        f"Nearest miss: {_term(nearest)} is not in the model; adjusted "
        f"{p_text(nearest['p_value'])}, raw {p_text(nearest['raw_p_value'])}."
    )


def _show_seconds(console: Console, seconds: dict[str, float]) -> None:
    columns = [f"{stage}>" for stage in seconds]
    _show(console, "Seconds", columns, [[f"{value:.1f}" for value in seconds.values()]])


def _show(
    console: Console,
    title: str,
    columns: Sequence[str],
    rows: Sequence[Sequence[str | Styled]],
    *remarks: str,
) -> None:
    show_sheet(console, Sheet(title, columns, rows, remarks))


def _term(record: Candidate | TermRecord | TestRecord) -> str:
    return term_label(record["features"])


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}"


def evidence(kind: str, p_value: float | None, of_scale: bool = False) -> str:
    said = kind if p_value is None else "forced, " * (kind == "forced") + p_text(p_value)
    return said + ", scale" * of_scale


def shrunk(count: int) -> str:
    effects = f"{count:,} main effects have" if count > 1 else "1 main effect has"
    return f"{effects} shrunk to nothing or next to it." * bool(count)


def p_text(value: float) -> str:
    return f"p < {SMALLEST_P:g}" if value < SMALLEST_P else f"p = {value:.2g}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _rough(share: float) -> str:
    return f"{Decimal(f'{min(100 * share, 99):.2g}'):f}%"


def _bar(value: float, largest: float) -> Styled:
    return Styled("━" * round(BAR_WIDTH * max(value, 0) / largest) if largest > 0 else "", "cyan")


def _more(count: int, every_term: str = JSON) -> str:
    return f"… and {count:,} more; {every_term} lists all." if count > 0 else ""
