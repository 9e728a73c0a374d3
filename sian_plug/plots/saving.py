"""Writing a figure to a file."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from sian_plug.contract.errors import SianError
from sian_plug.files.outputs import writing

# So that a rerun changes no file.
UNDATED = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": None}


def require_figure_name(path: Path) -> None:
    if path.suffix.lower() not in UNDATED:
        raise SianError(f"Can't draw into {path}: end its name in .png, .pdf or .svg.")


def write_figure(figure: Figure, path: Path) -> None:
    # Many journals refuse matplotlib's default Type 3 fonts. In SVG, text stays text.
    settings: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "sian-plug"}
    with mpl.rc_context(settings), warnings.catch_warnings(), writing(path) as file:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        suffix = path.suffix.lower()
        figure.savefig(file, format=suffix[1:], metadata=UNDATED[suffix], dpi=200)
