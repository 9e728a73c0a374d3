"""What the HTML pages share: the templates, and plots as inline SVG."""

import io
import warnings
from typing import Any

import matplotlib as mpl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from sian_plug.plots.canvas import blank
from sian_plug.plots.terms import draw_term, height_of
from sian_plug.plots.text import visible
from sian_plug.plots.views import View
from sian_plug.report.sheets import Styled

RASTER_DPI = 110  # of heat maps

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


def term_svg(view: View) -> Markup:
    with style.context("default"):
        return svg(draw_term(view, blank(height_of(view))))


def svg(ax: Axes) -> Markup:
    """A plot as SVG. Text stays text, so that the browser can render any writing system."""
    figure, drawing = ax.figure, io.StringIO()
    assert isinstance(figure, Figure)
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "sian-plug", "svg.image_inline": True}
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # If savefig did the layout, it would draw the whole figure one more time.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(
            drawing, format="svg", dpi=RASTER_DPI, metadata=no_metadata, bbox_inches=None
        )
    _, start, rest = drawing.getvalue().partition("<svg")
    return Markup(start + rest)
