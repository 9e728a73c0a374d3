"""What the HTML pages share: the templates, the scripts, and the data that those draw."""

import base64
import gzip
import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sian_plug.contract.rows import Array
from sian_plug.plots.text import amount, counted, percent, visible
from sian_plug.report.sheets import Styled

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: visible(value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(styled=Styled.of, amount=amount, counted=counted, percent=percent)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)


def page(template: str, data: dict[str, Any], scripts: Sequence[str] = (), **values: Any) -> str:
    """Render a whole page. Its own `scripts` follow the shared ones, which unpack the `data`."""
    folder = files(__package__) / "scripts"
    names = "data", "frames", "marks", "reading", "figures", *scripts
    own = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in names)
    sources = [_vega(), own]
    hashes = [base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in sources]
    return render(
        template, data=_packed(data), scripts=list(map(Markup, sources)), hashes=hashes, **values
    )


@cache
def _vega() -> str:
    import vl_convert  # here, since few commands need it

    licences = (files(__package__) / "licences.txt").read_text(encoding="utf-8")
    return f"/*\n{licences}*/\n" + vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")


def _packed(data: dict[str, Any]) -> str:
    """Compress the data for scripts/data.js, as base 64 so that no name can end its element.

    A dataclass becomes an object without its None fields, and NaN becomes null. An array of several
    axes becomes its `strides` in one of the `pools`, so a triple's three arrangements share a copy.
    """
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
    # Without a time stamp, the same model gives the same page.
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
