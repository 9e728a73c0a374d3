"""What stands beside a column's numbers: a unit, a multiplier such as `k`, or a flag such as `<`.

All of it counts as the cell's unit. A number with nothing beside it has the unit "".
"""

import re
from collections.abc import Collection

CURRENCY = r"(?:R\$|US\$|[$€£¥₹₩₽]|CHF|EUR|USD|GBP)"
SIZES = {
    **{"k": 1e3, "thousand": 1e3, "lakh": 1e5, "crore": 1e7, "trillion": 1e12},
    **dict.fromkeys(("m", "mn", "mio", "million"), 1e6),
    **dict.fromkeys(("b", "bn", "billion"), 1e9),
}
MULTIPLIER = re.compile(rf"^(\W*{CURRENCY}?)((?i:{'|'.join(SIZES)}))(?:(?<=\w\w)s)?(?![\w/])\.? ?")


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
    """Whether the numbers need multiplying out. A lone m may be metres, and a lone b a flag."""
    return len({*map(size_of, units)}) > 1 and are_akin(units) and not {*units} <= {"", "m", "b"}


def leave_no_doubt(units: Collection[str]) -> bool:
    """Beside 5M, 7k is 7,000. Beside nothing but a bare 5, it may be that 5 means 5k too."""
    sizes = {*map(size_of, units)}
    return are_akin(units) if len(sizes) < 2 else are_multiplied(units) and len(sizes - {1}) > 1
