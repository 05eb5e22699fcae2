"""What the pictures share: colours, logos, and small files with a white background."""

import io
from pathlib import Path

import logomaker
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import cknseq
from cknseq.motifs.logo import colours

BLUE, RED, GREY, PALE = "#255c99", "#d62839", "#8a919c", "#f1f3f6"
WIDTH = 9  # Inches.
MAX_PIXELS = 1400  # Of a picture's width.


def use_style() -> None:
    matplotlib.use("agg")
    matplotlib.rcParams.update(
        {
            "font.size": 10,
            "axes.titlesize": 10.5,
            "axes.titleweight": "bold",
            "axes.titlelocation": "left",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "figure.constrained_layout.w_pad": 0.1,
            "figure.constrained_layout.h_pad": 0.07,
        }
    )


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def small_logo(axes: Axes, motif: cknseq.Motif, columns: int) -> None:
    """A logo without axes, at the left of a space for so many columns."""
    motif.plot(axes, baseline_width=0)
    axes.set_xlim(0.5, columns + 0.5)
    axes.set_axis_off()


def logo_column(axes: Axes, motifs: list[cknseq.Motif], labels: list[str]) -> None:
    """A label and a logo in each of the rows 0, 1 and so on, from the top."""
    for row, (motif, label) in enumerate(zip(motifs, labels, strict=True)):
        place = axes.inset_axes((0.4, row - 0.4, 0.58, 0.8), transform=axes.transData)
        small_logo(place, motif, max(other.width for other in motifs))
        axes.text(0, row, label, va="center", size=9)
    axes.set(xlim=(0, 1), ylim=(len(motifs) - 0.5, -0.5), yticks=())
    axes.set_axis_off()


def paired_bars(axes: Axes, shares: dict[str, pd.Series], fills: tuple[str, str]) -> None:
    """Two fractions for each row of a `logo_column`, as percentages."""
    for (label, values), shift, colour in zip(shares.items(), (-0.18, 0.18), fills, strict=True):
        axes.barh(np.arange(len(values)) + shift, 100 * values, 0.34, color=colour, label=label)
    axes.legend(loc="lower right")


def contribution_logo(axes: Axes, attributions: np.ndarray, first: int) -> None:
    """The attributions (bases, length) of `explain`, with positions from `first` on."""
    positions = first + np.arange(attributions.shape[1])
    heights = pd.DataFrame(attributions.T, positions, list("ACGT"))
    logomaker.Logo(heights, ax=axes, color_scheme=colours("ACGT"))


def save(picture: Figure | Path, path: Path) -> None:
    """An opaque PNG with a palette, which is small and can be read on a dark page."""
    if isinstance(picture, Figure):
        picture.savefig(source := io.BytesIO(), format="png", dpi=150)
    else:
        source = picture
    with Image.open(source) as image:
        image.thumbnail((MAX_PIXELS, image.height), Image.Resampling.LANCZOS)
        reduced = image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=2)
    reduced.save(path, optimize=True)
