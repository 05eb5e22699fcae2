"""Logos in matplotlib figures, from logomaker's glyphs."""

import io
import math
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import logomaker
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from cknseq.motifs.logo import BELOW, HEIGHT, LEFT, STEP, colours, letter_boxes, logo_size
from cknseq.motifs.matrix import Matrix

_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "cknseq",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "text.usetex": False,
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def plot_logo(probabilities: Matrix, title: str, image_format: str, letters: str) -> bytes:
    """What `logo_svg` draws, as PNG or PDF. The same matrix gives the same bytes."""
    with logo_style():
        width, height = logo_size(len(probabilities), title)
        figure = Figure(figsize=(width / 72, height / 72))
        span = STEP * len(probabilities) / width
        axes = figure.add_axes((LEFT / width, BELOW / height, span, HEIGHT / height))
        _draw_letters(axes, probabilities, letters)
        axes.set_title(title, loc="left", fontsize=10, y=1.02)
        return image_of(figure, image_format)


def logo_style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE)


def image_of(figure: Figure, image_format: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=image_format, dpi=200, metadata=_NO_DATE[image_format])
    return image.getvalue()


def draw_letter(
    axes: Axes, letter: str, letters: str, position: int, floor: float, height: float
) -> None:
    """Position 0 is drawn at 1. A negative height hangs the letter upside down."""
    shape = Affine2D().scale(1, height).translate(position + 0.5, floor)
    outline = shape.transform_path(glyph(letter))
    axes.add_artist(
        PathPatch(outline, facecolor=colours(letters)[letter], linewidth=0, clip_on=False)
    )


@cache
def glyph(letter: str) -> Path:
    """logomaker's outline of a letter, in the unit square.

    Its `Logo` measures the outline anew for every letter drawn, so this one is kept and scaled.
    """
    axes = Figure().add_axes((0, 0, 1, 1))
    return logomaker.Glyph(0.5, letter, 0, 1, ax=axes, font_name="DejaVu Sans").patch.get_path()


def _draw_letters(axes: Axes, probabilities: Matrix, letters: str) -> None:
    for position, letter, floor, height in letter_boxes(probabilities, letters):
        draw_letter(axes, letter, letters, position, floor, height)
    width, top = len(probabilities), math.log2(len(letters))
    axes.set(
        xlim=(0.5, width + 0.5), ylim=(0, top), xticks=(), yticks=range(int(top) + 1), ylabel="bits"
    )
    for position in range(1, width + 1):  # Plain text is cheaper to draw than ticks.
        axes.text(position, -0.035 * top, str(position), ha="center", va="top", fontsize=8)
    axes.spines[["top", "right"]].set_visible(False)
