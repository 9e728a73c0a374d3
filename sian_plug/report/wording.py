"""The sentences and marks that both the terminal and a model's page show."""

from collections.abc import Sequence
from decimal import Decimal

from sian_plug.contract.scoring import Scores
from sian_plug.contract.terms import order_label, term_label
from sian_plug.fitting.records import TestRecord
from sian_plug.fitting.scoring.scorers import Metrics
from sian_plug.plots.text import listed, number, p_text

METRICS = {each.name: each.label for each in Metrics.measures}
LOSSES = [each.name for each in Metrics.measures if each.is_loss]
OF_SCALE = (
    "vanishes once the sum of the other terms may pass through a monotone curve, as under a floor "
    "or a ceiling. It describes the scale of the target, and not its own features."
)


def evidence(kind: str, p_value: float | None, of_scale: bool) -> str:
    marks = [kind] if p_value is None or kind == "forced" else []
    marks += [] if p_value is None else [p_text(p_value)]
    return ", ".join([*marks, "scale"] if of_scale else marks)


def constant_warning(own: Scores, constant: Scores, held_out: str) -> str:
    """Say so if the model does no better than predicting the same for every row."""
    name = next((name for name in LOSSES if own.get(name) is not None), None)
    if not name or (own[name] or 0) < (constant[name] or 0):
        return ""
    return (
        f"On the {held_out} rows, this model does no better than a constant: its {METRICS[name]} "
        f"is {number(own[name])}, against {number(constant[name] or 0)}. Don't rely on it."
    )


def other_objective(scored: str, kept: str) -> str:
    if scored == kept:
        return ""
    return f"The rows of the first fit chose the objective {scored}, not {kept}."


def unscored(shares: Sequence[float], highest: int) -> str:
    """Say what share of each order of interactions a search scored, if it left any out.

    `shares` starts with that of the features, and may end before the `highest` order.
    """
    shares = [*shares, *[0] * (highest - len(shares))]
    if all(share == 1 for share in shares):
        return ""

    def part(share: float) -> str:
        rough = Decimal(f"{min(100 * share, 99):.2g}")
        return "all" if share == 1 else f"{rough:f}% of the" if share else "none of the"

    parts = [f"{part(share)} {order_label(order)}" for order, share in enumerate(shares[1:], 2)]
    return f"The search scored {listed(parts)}."


def nearest_miss(tests: Sequence[TestRecord]) -> str:
    """Name the interaction with the lowest p-value among those that are not in the model.

    No reason is given, since one that passes its test may yet be too small, or have a rival.
    """
    missed = (each for each in tests if len(each["features"]) > 1 and not each["shown"])
    if not (nearest := next(missed, None)):
        return ""
    return (
        f"Nearest miss: {term_label(nearest['features'])} is not in the model; adjusted "
        f"{p_text(nearest['p_value'])}, raw {p_text(nearest['raw_p_value'])}."
    )


def shrunk(count: int) -> str:
    effects = f"{count:,} main effects have" if count > 1 else "1 main effect has"
    return f"{effects} shrunk to nothing or next to it." if count else ""
