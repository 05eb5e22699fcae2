"""The heat map as a figure: trees, cells, and a logo and a name for each row. Sizes are points."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import TextToPath

from cknseq.motifs.logo import colours, letter_boxes
from cknseq.motifs.matrix import LETTERS
from cknseq.motifs.plotting import glyph, image_of, logo_style
from cknseq.report.heat_map import HeatMap
from cknseq.samples.measuring import SIGNIFICANT_Q

ROW, LETTER, TREE, GAP, KEY = 15, 6, 36, 5, 34
MIN_COLUMN, MAX_COLUMN, USUAL_WIDTH = 8, 26, 320
FONT, MAX_NAME = 7, 40
MAX_WIDTH = 8000  # A PNG cannot be much wider, so more samples get narrower columns.


def plot_heat_map(heat_map: HeatMap, formats: Sequence[str]) -> dict[str, bytes]:
    with logo_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # SVG keeps such a name as text.
        figure = _figure(heat_map)
        return {image_format: image_of(figure, image_format) for image_format in formats}


def _figure(heat_map: HeatMap) -> Figure:
    rows, columns = heat_map.z.shape
    step = min(np.clip(USUAL_WIDTH / columns, MIN_COLUMN, MAX_COLUMN), MAX_WIDTH / columns)
    samples = list(map(_cut, heat_map.samples))
    labels = [_cut(shown.label) for shown in heat_map.motifs]
    right, bottom = step * columns, ROW * rows
    names = right + 2 * GAP + LETTER * max(shown.motif.width for shown in heat_map.motifs)
    # Two motifs may share a label, so their identifiers in the tables follow.
    identifiers = [_cut(shown.motif.name) for shown in heat_map.motifs]
    last = names + _longest(labels) + GAP
    key = bottom + 3 * GAP + _longest(samples)
    x_range = -TREE - 2 * GAP, max(last + _longest(identifiers), 330)
    y_range = key + KEY, -TREE * bool(len(heat_map.sample_tree.branches)) - 2 * GAP

    figure = Figure(figsize=(np.ptp(x_range) / 72, np.ptp(y_range) / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=x_range, ylim=y_range, autoscale_on=False)
    axes.set_axis_off()
    _draw_cells(axes, heat_map.colours(heat_map.z), (0, right, bottom, 0))
    ys, xs = np.nonzero(heat_map.is_significant)
    axes.plot((xs + 0.5) * step, (ys + 0.5) * ROW, "o", color="#222", markersize=1.6, mew=0)
    across = heat_map.sample_tree.branches * [step, -TREE] - [0, 2]
    down = heat_map.motif_tree.branches[..., ::-1] * [-TREE, ROW] - [2, 0]
    axes.add_collection(LineCollection([*across, *down], colors="#777", linewidths=0.6))
    _draw_logos(axes, heat_map, right + GAP)
    for row, (label, shown) in enumerate(zip(labels, heat_map.motifs, strict=True)):
        weight = "bold" if shown.found_in else "normal"
        middle = (row + 0.55) * ROW
        axes.text(names, middle, label, size=FONT, va="center", weight=weight)
        axes.text(last, middle, identifiers[row], size=FONT - 1, va="center", color="#777")
    for column, sample in enumerate(samples):
        place = (column + 0.5) * step, bottom + GAP / 2
        axes.text(*place, sample, size=min(FONT, step), rotation=90, ha="center", va="top")
    _draw_key(axes, heat_map, key)
    return figure


def _draw_cells(axes: Axes, cells: np.ndarray, extent: tuple[float, float, float, float]) -> None:
    """Draw the cells as shapes, since some viewers of PDF and SVG blur an image's pixels."""
    left, right, bottom, top = extent
    xs, ys = np.linspace(left, right, cells.shape[1] + 1), np.linspace(top, bottom, len(cells) + 1)
    axes.pcolormesh(xs, ys, cells, antialiased=False)
    corners = [left, right, right, left, left], [top, top, bottom, bottom, top]
    axes.plot(*corners, color="#777", linewidth=0.5)


def _draw_logos(axes: Axes, heat_map: HeatMap, left: float) -> None:
    """Draw the logos as one path for each base, which is far faster than one for each glyph."""
    shapes, per_bit = defaultdict[str, list[Path]](list), (ROW - 2) / 2
    for row, shown in enumerate(heat_map.motifs):
        for position, letter, floor, bits in letter_boxes(shown.motif.probabilities):
            corner = left + LETTER * position, (row + 1) * ROW - 1 - per_bit * floor
            vertices = np.asarray(glyph(letter).vertices) * [LETTER, -per_bit * bits] + corner
            shapes[letter].append(Path(vertices, glyph(letter).codes))
    for letter, paths in shapes.items():
        outline = Path.make_compound_path(*paths)
        axes.add_artist(PathPatch(outline, facecolor=colours(LETTERS)[letter], linewidth=0))


def _draw_key(axes: Axes, heat_map: HeatMap, top: float) -> None:
    limit, width = heat_map.limit, 90
    scale = heat_map.colours(np.linspace(-limit, limit, 45)[None])
    _draw_cells(axes, scale, (0, width, top + 8, top))
    for x, text in zip((0, width / 2, width), (f"−{limit}", "0", f"+{limit}"), strict=True):
        axes.text(x, top + 11, text, size=FONT, ha="center", va="top")
    axes.text(-GAP, top + 4, "z", size=FONT, ha="right", va="center")
    bold = "; bold: discovered" * any(shown.found_in for shown in heat_map.motifs)
    legend = f"dots: q ≤ {SIGNIFICANT_Q:g}{bold}"
    axes.text(width + 3 * GAP, top + 4, legend, size=FONT, va="center")


def _cut(name: str) -> str:
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    half = MAX_NAME // 2
    return name if len(name) <= MAX_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _longest(texts: Sequence[str]) -> float:
    font, ruler = FontProperties(size=FONT, weight="bold"), TextToPath()
    return max(ruler.get_text_width_height_descent(text, font, False)[0] for text in texts)
