"""Which labels are one level, though they are typed differently."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import NO_LABEL, folded, label_counts, labels

TRUTHS = ({"true", "yes", "y", "t", "1"}, {"false", "no", "n", "f", "0"})
ANSWERS = ({"true", "false"}, {"yes", "no"})
NO_ANSWER = {"na", "n/a", "nan", "null", "<na>"}
NUMBER = r"[-+]?([0-9]{1,40}([.][0-9]{0,99})?|[.][0-9]{1,99})(e[-+]?[0-9][0-9]?)?"
THOUSANDS = r"[1-9].*,[0-9]{3}$"
GENOTYPE = r"(?:(\w)\1)+"  # AABB and aabb are not one label


def tidy_labels(cells: pd.Series) -> pd.Series:
    """The labels, less marks for missing values, with each word in its most common spelling."""
    texts = labels(cells)
    spellings = defaultdict(list)
    for text, _ in label_counts(cells).most_common():
        spellings[folded(_bare(text))].append(text)
    # Beside true and false, NA can only be a missing value.
    marks = {*map(folded, NO_LABEL)}
    if spellings.keys() - marks - NO_ANSWER in ANSWERS:
        marks |= NO_ANSWER
    missing = [text for mark in marks for text in spellings.pop(mark, [])]
    texts = texts.mask(texts.isin(missing)) if missing else texts

    varied = [each for each in spellings.values() if len(each) > 1 and _are_one_word(each)]
    if not varied:
        return texts
    notes.warning(
        f"In column {cells.name!r}, spellings such as {varied[0][0]!r} and {varied[0][1]!r} count "
        "as one label. Give it the kind category to keep them apart.",
        extra={"kept": f"In column {cells.name!r}, several spellings count as one label."},
    )
    usual = {text: each[0] for each in varied for text in each}
    return texts.mask(texts.isin(usual), texts.map(usual))


def _bare(text: str) -> str:
    """A label without extra spaces, the full stop of a sentence, or full-width letters."""
    return _narrow(re.sub(r"(?<=\w)\.$", "", " ".join(text.split())))


def _narrow(text: str) -> str:
    """A word in ordinary letters. Any other text stays, since m² is not m2."""
    return unicodedata.normalize("NFKC", text) if text.isalpha() else text


def _are_one_word(spellings: Sequence[str]) -> bool:
    """Whether spellings differ by accident. In a short code, letter case may carry meaning."""
    texts, key = set(map(_bare, spellings)), folded(_bare(spellings[0]))
    if len(texts) == 1:
        return True
    is_word = (len(key) > 2 or key in ("no", "ok")) and not re.fullmatch(GENOTYPE, key)
    unusual = [text for text in texts if text not in (text.lower(), text.upper(), text.title())]
    return is_word and len(unusual) <= 1  # such as McDonald


def codes_of(texts: pd.Series, levels: Sequence[str]) -> Array:
    """Each label's position among the levels, or NaN. A new label may be a level misspelt."""
    known = {level: code for code, level in enumerate(levels)}
    if new := set(texts.dropna().unique()) - known.keys():
        spellings = spellings_of(levels)
        known |= {text: spellings[key] for text in new if (key := loose(text)) in spellings}
    return np.asarray(texts.map(known), dtype=float)


def spellings_of(levels: Sequence[str]) -> dict[str, int]:
    """The code for each `loose` form that only one level has."""
    keys = [loose(level) for level in levels]
    if len(keys) == 2 and all(truth.intersection(keys) for truth in TRUTHS):
        return {each: int(keys[1] in truth) for truth in TRUTHS for each in sorted(truth)}
    alike = defaultdict(set)
    for code, key in enumerate(keys):
        for each in (key, *_in_single_precision(key)):
            alike[each].add(code)
    return {key: min(codes) for key, codes in alike.items() if len(codes) == 1}


def loose(text: str) -> str:
    """A label without its case, width or final full stop. A number is in its shortest form."""
    text = _narrow(folded(text).removesuffix("."))
    return text if (value := value_of(text)) is None else repr(value + 0).removesuffix(".0")


def value_of(text: str) -> float | None:
    """The number that a label is, unless it is ambiguous as 1,000 is, or too long for a float."""
    if not re.fullmatch(NUMBER, dotted := text.replace(",", ".")) or re.search(THOUSANDS, text):
        return None
    return value if abs(value := float(dotted)) < 1e15 else None


def _in_single_precision(key: str) -> list[str]:
    """How a fraction is written after it was a float32: as 0.1, or as 0.10000000149011612."""
    if (value := value_of(key)) is None or value.is_integer():
        return []
    single = np.float32(value)
    return [loose(str(single)), loose(str(float(single)))]
