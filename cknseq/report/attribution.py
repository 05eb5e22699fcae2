"""A sequence's attributions as a logo, above its saturation mutagenesis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cknseq.motifs.plotting import draw_letter, image_of, logo_style

_MAX_BASES = 200  # Letters of a wider logo could not be read.
_INCHES_PER_POSITION = 0.115
_LEFT, _RIGHT, _BELOW, _ABOVE = 0.75, 1.0, 0.5, 1.95


def render_attribution(
    attributions: np.ndarray, changes: np.ndarray, title: str, image_format: str, letters: str
) -> bytes:
    """The figure of two arrays (letters, length); of a long sequence, around its top base."""
    length = attributions.shape[1]
    top = int(attributions.sum(0).argmax())
    first = max(0, min(top - _MAX_BASES // 2, length - _MAX_BASES))
    shown = range(first, min(length, first + _MAX_BASES))
    with logo_style():
        plot_width = max(_INCHES_PER_POSITION * len(shown), 0.075 * len(title), 2)
        width, rows = _LEFT + plot_width + _RIGHT, 0.3 + 0.12 * len(letters)
        height = _BELOW + rows + _ABOVE
        bottom, tall = _BELOW / height, rows / height
        figure = Figure(figsize=(width, height))
        left, span = _LEFT / width, plot_width / width
        logo = figure.add_axes((left, bottom + tall + 0.15 / height, span, (_ABOVE - 0.5) / height))
        heat = figure.add_axes((left, bottom, span, tall), sharex=logo)
        bar = figure.add_axes((left + span + 0.12 / width, bottom, 0.1 / width, tall))
        _draw_logo(logo, attributions[:, shown], first, letters)
        _draw_changes(heat, bar, changes[:, shown], first, letters)
        logo.set_title(title, loc="left", fontsize=10)
        return image_of(figure, image_format)


def _draw_logo(axes: Axes, attributions: np.ndarray, first: int, letters: str) -> None:
    heights = attributions.sum(0)
    reach = max(float(np.abs(heights).max()), 1e-6)
    for position, code in enumerate(np.abs(attributions).argmax(0)):
        if abs(heights[position]) > reach / 200:
            draw_letter(axes, letters[code], letters, first + position, 0, float(heights[position]))
    axes.axhline(0, color="black", linewidth=0.5)
    limits = min(heights.min(), 0) - reach / 20, max(heights.max(), 0) + reach / 20
    axes.set(ylim=limits, ylabel="attribution")
    axes.tick_params(bottom=False, labelbottom=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def _draw_changes(axes: Axes, bar: Axes, changes: np.ndarray, first: int, letters: str) -> None:
    reach = max(float(np.abs(changes).max()), 1e-6)
    edges = first + 0.5 + np.arange(changes.shape[1] + 1), np.arange(len(letters) + 1) - 0.5
    mesh = axes.pcolormesh(*edges, changes, cmap="RdBu_r", vmin=-reach, vmax=reach)
    axes.set_yticks(range(len(letters)), list(letters))
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(ylim=(len(letters) - 0.5, -0.5), xlabel="position", ylabel="changed to")
    axes.figure.colorbar(mesh, cax=bar, label="score change")
