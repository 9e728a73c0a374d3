"""What stands beside a column's numbers: a unit, a multiplier such as `k`, or a flag such as `<`.

All of it counts as the cell's unit. A number with nothing beside it has the unit "".
"""

import re
from collections.abc import Collection

# Only the usual codes are listed, since any three letters may begin an identifier.
CURRENCY = (
    r"(?:[A-Z]{0,2}[$£¥€₩₹₱₦₪₫₴₺₽฿]|(?i:usd|eur|gbp|chf|inr)|(?:R[sp]|[Kk]r)\.?"
    r"|AED|AUD|BRL|CAD|CNY|CZK|DKK|HKD|IDR|JPY|KRW|MXN|NGN|NOK|NZD|PKR|PLN|RUB|SEK|SGD|ZAR)"
)
BOUND = r"(?:[<>≤≥~≈]=?|(?i:(?:less|more) than|under|over|up to|at least|about|approx\.?|ca\.) )"
FLAG = re.compile(rf"{BOUND}|[*†‡+]")
SIZES = {
    **{"k": 1e3, "thousand": 1e3, "lakh": 1e5, "crore": 1e7},
    **dict.fromkeys(("m", "mn", "mio", "million"), 1e6),
    **dict.fromkeys(("b", "bn", "billion"), 1e9),
    **dict.fromkeys(("t", "tn", "trillion"), 1e12),
}
MULTIPLIER = re.compile(
    rf"^({BOUND}?{CURRENCY}?)((?i:{'|'.join(SIZES)}))(?:(?<=\w\w)s)?(?![\w/])\.? ?"
)
# These may as well be metres, bytes, tonnes or a statistical office's flag.
VAGUE = frozenset("mbBtT")


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def size_of(unit: str) -> float:
    return SIZES[found[2].lower()] if (found := MULTIPLIER.match(unit)) else 1


def scales(unit: str) -> bool:
    return "%" in unit or size_of(unit) > 1


def without_size(unit: str) -> str:
    return MULTIPLIER.sub(r"\1", unit)


def are_akin(units: Collection[str]) -> bool:
    """Whether they differ only in a multiplier, a plural, or a currency that is left off."""
    stems = {re.sub(r"(?<=\w\w)s?\.?$", "", without_size(unit)) for unit in units}
    return len(stems) < 2 or (len(stems) == 2 and "" in stems and is_currency(max(stems)))


def are_multiplied(units: Collection[str]) -> bool:
    """Whether the numbers need multiplying out: they differ in size, and not only vaguely."""
    is_sure = any(size_of(unit) > 1 and FLAG.sub("", unit) not in VAGUE for unit in units)
    return is_sure and len({*map(size_of, units)}) > 1


def leave_no_doubt(units: Collection[str], fractional: Collection[str] = ()) -> bool:
    """Beside 5M, 7k is 7,000. Beside nothing but a bare 5, it may be that 5 means 5k too.

    A vague letter multiplies only if it is among the units of `fractional` numbers, as in 1.2B.
    """
    if len(sizes := {*map(size_of, units)}) < 2:
        return are_akin(units)
    is_vague = any(unit in VAGUE and unit not in fractional for unit in units)
    return are_akin(units) and are_multiplied(units) and len(sizes - {1}) > 1 and not is_vague
