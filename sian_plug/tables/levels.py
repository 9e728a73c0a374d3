"""Which labels are one level, though they are typed differently."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import NO_LABEL, folded, label_counts, labels

TRUTHS = ({"true", "yes", "y", "t", "1"}, {"false", "no", "n", "f", "0"})
ANSWERS = ({"true", "false"}, {"yes", "no"})
NO_ANSWER = {"na", "n/a", "nan", "null", "<na>"}
GENOTYPE = r"(?:(\w)\1)+"  # AABB and aabb are not one label


def tidy_labels(cells: pd.Series) -> pd.Series:
    """The labels, less marks for gaps, with each word in its most common spelling."""
    texts = labels(cells)
    spellings = defaultdict(list)
    for text, _ in label_counts(cells).most_common():
        spellings[folded(text)].append(text)
    # Beside true and false, NA can only be a gap.
    marks = {*map(folded, NO_LABEL)}
    if spellings.keys() - marks - NO_ANSWER in ANSWERS:
        marks |= NO_ANSWER
    gaps = [text for mark in marks for text in spellings.pop(mark, [])]
    texts = texts.mask(texts.isin(gaps)) if gaps else texts

    varied = [each for each in spellings.values() if len(each) > 1 and _are_one_word(each)]
    if not varied:
        return texts
    notes.warning(
        f"In column {cells.name!r}, spellings such as {varied[0][0]!r} and {varied[0][1]!r} count "
        "as one label. Give it the kind category to keep them apart."
    )
    usual = {text: each[0] for each in varied for text in each}
    return texts.mask(texts.isin(usual), texts.map(usual))


def _are_one_word(spellings: Sequence[str]) -> bool:
    """Whether spellings differ by accident. In a short code, letter case may carry meaning."""
    texts, key = {" ".join(text.split()) for text in spellings}, folded(spellings[0])
    if len(texts) == 1:
        return True
    is_word = (len(key) > 2 or key in ("no", "ok")) and not re.fullmatch(GENOTYPE, key)
    unusual = [text for text in texts if text not in (text.lower(), text.upper(), text.title())]
    return is_word and len(unusual) <= 1  # such as McDonald


def codes_of(texts: pd.Series, levels: Sequence[str]) -> Array:
    """Each label's position among the levels, or NaN. A new label may be a level misspelt."""
    alike = defaultdict(list)
    for code, level in enumerate(levels):
        for key in _spellings(level, is_answer=len(levels) == 2 and _are_answers(levels)):
            alike[key].append(code)
    known = {level: code for code, level in enumerate(levels)}
    for text in texts.dropna().unique():
        if text not in known and len(codes := alike[loose(text)]) == 1:
            known[text] = codes[0]
    return np.asarray(texts.map(known), dtype=float)


def loose(text: str) -> str:
    """A label without its case, a final full stop, or the .0 of a code saved as a float."""
    return re.sub(r"(?<=\d)[.,]0+$|\.$", "", folded(text))


def _are_answers(levels: Sequence[str]) -> bool:
    return all(any(loose(level) in truth for level in levels) for truth in TRUTHS)


def _spellings(level: str, is_answer: bool) -> Iterable[str]:
    return next(t for t in TRUTHS if loose(level) in t) if is_answer else [loose(level)]
