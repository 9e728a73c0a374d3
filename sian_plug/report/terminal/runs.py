"""What `run` and `detect` print."""

from collections.abc import Iterator

from rich.console import Console

from sian_plug.contract.terms import term_label
from sian_plug.fitting.records import DetectRecord, RunRecord, SearchRecord, TermRecord
from sian_plug.plots.text import counted, number, percent
from sian_plug.report import wording
from sian_plug.report.sheets import Sheet, Styled, plain, show_sheet

MOST_TERMS = 25
MOST_CANDIDATES = 8  # of each order
BAR_WIDTH = 20
ROUNDING_ERROR = 1e-12  # relative to the strongest feature's strength
RECOVERY = {
    "auroc": "AUROC",
    "average_precision": "average precision",
    "precision_at_k": "precision at k",
    "scored": "scored",
}
JSON = "--json"
USUAL_OBJECTIVES = ("squared_error", "logistic", "softmax", "cox")  # which a heading doesn't name


def show_run(console: Console, record: RunRecord) -> None:
    lines = _heading(record, record["fitted_rows"])
    if warning := wording.constant_warning(record["metrics"], record["constant_metrics"], "test"):
        lines.insert(0, Styled(warning, "red"))
    _show(console, lines, _scores_sheet(record), _terms_sheet(record), _seconds_sheet(record))


def show_detection(console: Console, record: DetectRecord, every_term: str = JSON) -> None:
    sheets = detection_sheets(record, every_term)
    _show(console, detection_heading(record), *sheets, _seconds_sheet(record))


def detection_heading(record: DetectRecord) -> list[Styled]:
    lines = [f"Calls: {record['calls']:,} rows predicted"] if record["reference"] else []
    if declined := record["declined"]:
        orders = "orders" if len(declined) > 1 else "order"
        lines.append(f"The detector declined {orders} {', '.join(map(str, declined))}.")
    return [*_heading(record, record["rows"]["train"]), *map(Styled, lines)]


def detection_sheets(record: DetectRecord, every_term: str) -> Iterator[Sheet]:
    """Yield each order's strongest terms, and any recovery. `every_term` is what lists the rest."""
    for ranked in record["search"]:
        order, title = ranked["order"], f"{ranked['scored']:,} scored, {ranked['kept']:,} kept"
        if order in record["declined"]:
            if len(record["search"]) == 1:
                continue
            title = "ranked by their strongest pairs"
        candidates = [c for c in record["candidates"] if len(c["features"]) == order]
        strongest = candidates[0]["strength"]
        rows: list[list[str | Styled]] = [
            [term_label(c["features"]), number(c["strength"]), _bar(c["strength"], strongest)]
            for c in candidates[:MOST_CANDIDATES]
        ]
        remarks = [_more(len(candidates) - MOST_CANDIDATES, every_term)]
        # An additive model's mixed differences are zero but for rounding.
        if 0 < strongest < ROUNDING_ERROR * record["candidates"][0]["strength"]:
            remarks.insert(0, "These strengths are only rounding error.")
        yield Sheet(f"Order {order}: {title}", ["term", "strength>", ""], rows, remarks)
    if record["recovery"]:
        yield _recovery_sheet(record["recovery"])


def _show(console: Console, heading: list[Styled], *sheets: Sheet) -> None:
    for line in heading:
        console.print(plain(line.text, line.style))
    for sheet in sheets:
        show_sheet(console, sheet)


def _heading(record: SearchRecord, rows: int) -> list[Styled]:
    used = sum(column["kind"] != "ignored" for column in record["features"])
    family = "" if record["objective"] in USUAL_OBJECTIVES else f"{record['objective']} "
    of_target = f" of {record['target']}" if record["target"] else ""
    on_reference = f" on reference {record['probed']}" if record["probed"] else ""
    shares = [each["share"] for each in record["search"]]
    lines = [
        f"{record['data']}: {family}{record['task']}{of_target} "
        f"from {used} columns and {rows:,} rows",
        record["objective_reason"],
        f"Detector {record['detector']}{on_reference}, heredity {record['heredity']}, "
        f"K = {record['K']}",
        wording.unscored(shares, min(record["K"], record["search"][0]["scored"])),
    ]
    if true := [term_label(term) for term in record["truth"] if len(term) > 1]:
        lines.append(f"True interactions: {', '.join(true)}")
    leaks = [Styled(f"Possible leak: {' and '.join(names)}", "red") for names in record["leaks"]]
    return [*(Styled(line) for line in lines if line), *leaks]


def _scores_sheet(record: RunRecord) -> Sheet:
    scored = {
        f"additive model ({record['backend']})": record["metrics"],
        "its main effects alone, refitted": record["main_effect_metrics"],
        f"reference ({record['reference']})": record["reference_metrics"],
    }
    refit = (
        f"These scores are from a fit on the other {record['rows']['train']:,} rows. The terms "
        f"below, and any saved model, are from a second fit on {record['fitted_rows']:,} rows, "
        "the test rows included."
    )
    objective = wording.other_objective(record["scored_objective"], record["objective"])
    return Sheet(
        f"On {record['rows']['test']:,} test rows",
        ["", *(f"{wording.METRICS[name]}>" for name in record["metrics"])],
        [[name, *map(number, scores.values())] for name, scores in scored.items()],
        [refit if record["refitted"] else "", objective],
    )


def _terms_sheet(record: RunRecord) -> Sheet:
    """List the terms by their shares. Terms that cancel have one share together, as on the page."""
    groups: dict[tuple[str, ...], float] = {}
    for term in record["terms"]:
        if group := tuple(term["group"]):
            groups[group] = groups.get(group, 0) + term["share"]

    def share(term: TermRecord) -> float:
        return groups.get(tuple(term["group"]), term["share"])

    def row(term: TermRecord) -> list[str | Styled]:
        text = f"part of {percent(share(term))}" if term["group"] else percent(share(term))
        has_evidence = len(term["features"]) > 1 or term["p_value"] is not None
        evidence = wording.evidence(term["evidence"], term["p_value"], term["of_scale"])
        bar = _bar(share(term), share(terms[0]))
        return [term_label(term["features"]), text, bar, evidence if has_evidence else ""]

    terms = sorted(record["terms"], key=lambda term: -share(term))
    # Selected interactions are shown even past the cut-off, since they are the point of the run.
    selected = [term for term in terms if len(term["features"]) > 1 and not term["implied"]]
    listed = [term for term in terms if not term["negligible"]]
    shown = [t for k, t in enumerate(listed) if k < MOST_TERMS or t in selected[: MOST_TERMS // 2]]
    remarks = [_more(len(listed) - len(shown)), wording.shrunk(len(terms) - len(listed))]
    for group, together in groups.items():
        remarks.append(
            f"The effects of {' + '.join(group)} largely cancel, so they have one share together, "
            f"{percent(together)}."
        )
    return Sheet(
        f"Terms: {len(terms)}, with {counted(len(selected), 'selected interaction')}",
        ["term", "share>", "", "evidence"],
        list(map(row, shown)),
        [*remarks, *_on_the_evidence(record, shown, selected)],
    )


def _on_the_evidence(
    record: RunRecord, shown: list[TermRecord], selected: list[TermRecord]
) -> Iterator[str]:
    selector, miss = record["selector"], wording.nearest_miss(record["tests"])
    if any(term["of_scale"] for term in shown):
        yield f"An interaction marked `scale` {wording.OF_SCALE}"
    if any(term["p_value"] is not None for term in shown):
        is_forced = any(term["evidence"] == "forced" for term in selected)
        but = " but for forced interactions" if is_forced else ""
        yield f"The p-values are adjusted{but}, and come from the selector {selector}."
    if selected and not miss and all(term["p_value"] is None for term in selected):
        yield f"The selector {selector} tested no interaction, so some may not be real."
    yield miss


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


def _seconds_sheet(record: SearchRecord) -> Sheet:
    seconds = record["seconds"]
    figures = [f"{value:.1f}" for value in seconds.values()]
    return Sheet("Seconds", [f"{stage}>" for stage in seconds], [figures])


def _bar(value: float, largest: float) -> Styled:
    return Styled("━" * round(BAR_WIDTH * max(value, 0) / largest) if largest > 0 else "", "cyan")


def _more(count: int, every_term: str = JSON) -> str:
    return f"… and {count:,} more; {every_term} lists all." if count > 0 else ""
