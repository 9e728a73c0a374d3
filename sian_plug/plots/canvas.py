"""The look that all plots share, and text that shows as it was typed."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from os.path import commonprefix

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes

from sian_plug.plots.text import visible

# A palette that can be told apart with any colour vision (Okabe and Ito).
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#8a8f98"
WIDTH = 5.2  # inches, at which the text can still be read on a phone
LONGEST_LABEL = 32
MARKERS = "osD^vP*X"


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


def look_of(index: int) -> tuple[str, str]:
    """A method's colour and marker. No two of the first 64 look alike."""
    return COLOURS[index % len(COLOURS)], MARKERS[(index + index // len(COLOURS)) % len(MARKERS)]


def set_ticks(axis: mpl.axis.Axis, positions: Iterable[float], labels: Iterable[str]) -> None:
    axis.set_ticks(list(positions), list(labels), parse_math=False, usetex=False)


def short(text: str, most: int = LONGEST_LABEL) -> str:
    """A label, with its middle left out if it would crowd out the plot."""
    text = visible(text)
    return text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"


def shortened(labels: Sequence[str], most: int) -> list[str]:
    """Shorten labels to `most` characters, or wrap them if that would make any two the same."""
    shared = commonprefix([label for label in labels if len(label) > most])  # noqa: RUF071
    start = max(len(shared) - 4, 0)
    beheaded = [f"…{label[start:]}" if len(label) > most else label for label in labels]
    for attempt in (labels, beheaded):
        if len(set(cut := [short(label, most) for label in attempt])) == len(set(labels)):
            return cut
    return [wrapped(label, 2 * most) for label in labels]


def wrapped(text: str, width: int = 48) -> str:
    joined = visible(text).replace(" = ", "\0=\0")  # no break around an equals sign
    lines = textwrap.fill(joined, width, max_lines=3, placeholder=" …", break_on_hyphens=False)
    return lines.replace("\0", " ")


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
