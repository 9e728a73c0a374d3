"""What the HTML pages share: the templates, the scripts, and the data that those draw."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sian_plug.plots.text import visible
from sian_plug.report.pages.packing import packed
from sian_plug.report.sheets import Styled

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: visible(value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["styled"] = Styled.of


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)


def page(template: str, data: dict[str, Any], scripts: Sequence[str] = (), **values: Any) -> str:
    """A whole page. Its own `scripts` follow those that all share, and find the `data` unpacked."""
    folder = files(__package__) / "scripts"
    names = "data", "frames", "marks", "reading", "figures", *scripts
    own = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in names)
    sources = [_library(), own]
    return render(
        template,
        data=packed(data),
        scripts=list(map(Markup, sources)),
        hashes=[
            base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in sources
        ],
        **values,
    )


@cache
def _library() -> str:
    import vl_convert  # here, since few commands need it

    licences = (files(__package__) / "licences.txt").read_text(encoding="utf-8")
    return f"/*\n{licences}*/\n" + vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
