"""Texts that are all numbers as programs write them, and so need no close look at each cell."""

import re
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sian_plug.contract.rows import Array
from sian_plug.tables.cells import MISSING_MARKS, content_of

CHARACTERS = b"0123456789.+-eE"
GAPS = pa.array(sorted({*MISSING_MARKS, *map(str.upper, MISSING_MARKS), "NaN", ".", "-"}))
THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:[eE][-+]?[0-9]+)?$"
GLANCE = 100  # cells


@dataclass(frozen=True)
class Decimals:
    """Numbers such as `-12.5` and `1e3`, and gaps."""

    texts: pa.ChunkedArray
    values: Array
    has_point: bool

    @classmethod
    def of(cls, cells: pd.Series) -> "Decimals | None":
        """None unless each cell is such a text or a gap."""
        if not isinstance(cells.dtype, pd.StringDtype):
            return None
        # A failure costs a pass over the cells, and most show in the first few.
        texts = pa.array(cells.array)
        texts = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])
        if len(texts) > GLANCE and not cls._of(texts[:GLANCE]):
            return None
        return cls._of(texts)

    @classmethod
    def _of(cls, texts: pa.ChunkedArray) -> "Decimals | None":
        content = content_of(texts)
        if not (others := content.translate(None, CHARACTERS)) and (
            found := cls._cast(texts, content)
        ):
            return found
        texts = pc.ascii_trim(texts, " ") if b" " in others else texts
        texts = pc.if_else(pc.is_in(texts, GAPS), "", texts)
        content = content_of(texts)
        return None if content.translate(None, CHARACTERS) else cls._cast(texts, content)

    @classmethod
    def _cast(cls, texts: pa.ChunkedArray, content: bytes) -> "Decimals | None":
        if pc.min(lengths := pc.binary_length(texts)).as_py() == 0:
            texts = pc.if_else(pc.equal(lengths, 0), None, texts)
        try:
            return cls(texts, texts.cast(pa.float64()).to_numpy(), b"." in content)
        except pa.ArrowInvalid:
            return None

    def has(self, pattern: str, among: Array) -> bool:
        """Whether one of the cells in a mask matches a regular expression in full."""
        matches = pc.match_substring_regex(self.texts.filter(among), f"^(?:{pattern})$")
        return bool(pc.any(matches).as_py())

    def proof_of_point(self) -> int | None:
        """The position of the first cell whose point can't stand for thousands, as in `2.5`."""
        if not self.has_point:
            return None
        if "." in (first := self.texts[0].as_py() or "") and not re.match(THOUSANDS, first):
            return 0
        for texts in (self.texts[:GLANCE], self.texts):
            groups = pc.match_substring_regex(texts, THOUSANDS)
            proves = pc.and_not(pc.match_substring(texts, "."), groups)
            if (position := pc.index(proves, True).as_py()) >= 0:
                return int(position)
        return None
