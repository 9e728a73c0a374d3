"""A page's data as compressed JSON, which scripts/data.js unpacks.

A dataclass becomes an object without its empty fields, and NaN becomes null. An array of several
axes becomes its `strides` in one of the `pools`, so the three ways to cut a triple share one copy.
"""

import base64
import gzip
import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.plots.text import visible


def packed(data: dict[str, Any]) -> str:
    """As base 64, so that no name in the data can end its element."""
    pools: dict[tuple[str, bytes], tuple[int, Array]] = {}

    def pooled(values: Array) -> dict[str, Any]:
        order = np.argsort([-abs(each) for each in values.strides], kind="stable")
        flat, strides = values.transpose(order).ravel(), np.zeros(values.ndim, int)
        strides[order] = np.cumprod([1, *np.take(values.shape, order[:0:-1])])[::-1]
        pool, _ = pools.setdefault((flat.dtype.str, flat.tobytes()), (len(pools), flat))
        return {"pool": pool, "strides": (strides * np.greater(values.shape, 1)).tolist()}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.ndim > 1:
            return pooled(value)
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            return np.where(np.isnan(value), None, value).tolist()  # type: ignore[call-overload]
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if is_dataclass(value):
            value = {each.name: getattr(value, each.name) for each in fields(value)}
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items() if each is not None}
        if isinstance(value, list | tuple | range):
            return list(map(plain, value))
        if isinstance(value, float) and math.isnan(value):
            return None
        return visible(value) if isinstance(value, str) else value

    content = plain(data) | {"pools": [plain(flat) for _, flat in pools.values()]}
    text = json.dumps(content, allow_nan=False, separators=(",", ":"))
    # The lack of a time keeps pages equal.
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
