"""The axes of a matplotlib figure, with text that shows as it was typed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes

WIDTH = 5.2  # inches, at which the text can still be read on a phone


@contextmanager
def canvas(ax: Axes | None, texts: Iterable[str], height: float = 3.4) -> Iterator[Axes]:
    """Axes to draw on, with fonts that have the characters of `texts`."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(WIDTH, height), layout="constrained").add_subplot()
    fonts = [*mpl.rcParams["font.family"], *_fonts_for(frozenset("".join(texts)))]
    # Dollar signs in a user's name are not mathematics.
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False, "font.family": fonts}):
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=9, labelfontfamily=fonts)
        for text in (ax.title, ax.xaxis.label, ax.yaxis.label):
            text.set(parse_math=False, usetex=False, fontfamily=fonts)
        yield ax


def set_ticks(axis: mpl.axis.Axis, positions: Iterable[float], labels: Iterable[str]) -> None:
    axis.set_ticks(list(positions), list(labels), parse_math=False, usetex=False)


@cache
def _fonts_for(characters: frozenset[str]) -> list[str]:
    """Installed fonts for the characters that matplotlib's own font lacks, such as Chinese."""
    own = font_manager.findfont("DejaVu Sans")
    lacking = {ord(c) for c in characters if c.isprintable()} - _covered(own)
    names = []
    for font in font_manager.fontManager.ttflist:
        if not lacking:
            break
        is_text_face = font.style == "normal" and "Last Resort" not in font.name
        if is_text_face and (found := lacking & _covered(font.fname)):
            names.append(font.name)
            lacking -= found
    return names


def _covered(file: str) -> set[int]:
    return set(font_manager.get_font(file).get_charmap())
