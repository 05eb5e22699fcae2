"""A variant's picture: contributions for REF above ALT, and the motif aligned below them."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cknseq.inference.effects import Basis, Pair, Site
from cknseq.motifs.logo import letter_boxes
from cknseq.motifs.matrix import LETTERS, reverse_complement
from cknseq.motifs.plotting import draw_letter, image_of, logo_style
from cknseq.report.charts import GREY
from cknseq.sequences import Floats, Indices
from cknseq.site_search.alleles import Allele

_FLANK, _MARGIN = 20, 2  # In bp: shown beside the variant, and at least beside a site.
_MARK = "#fde9b8"
# In inches.
_STEP, _MAX_WIDTH, _LEFT, _RIGHT, _ABOVE, _BELOW = 0.16, 12, 1.05, 0.15, 0.6, 0.45
_PANEL, _LOGO, _BETWEEN = 0.95, 0.65, 0.3


def plot_variant(
    pair: Pair, basis: Basis, title: str, subtitle: str, formats: Iterable[str]
) -> dict[str, bytes]:
    """The figure in each format. Column 0 is the first changed base; a short allele has a gap."""
    span, site = max(int(allele.sizes[0]) for allele in pair), next(iter(basis.sites), None)
    columns = [_columns(allele, span) for allele in pair]
    covered = np.concatenate([[0], *(_covered(hit, pair, columns) for hit in basis.sites)])
    wanted = min(-_FLANK, covered.min() - _MARGIN), max(span + _FLANK - 1, covered.max() + _MARGIN)
    first, last = np.clip(wanted, np.min(columns), np.max(columns)).tolist()
    visible = [(first <= places) & (places <= last) for places in columns]
    heights = np.concatenate([[0], *map(np.extract, visible, basis.contributions)])
    pad = max(float(np.ptp(heights)), 1e-6) / 20
    with logo_style():
        figure, panels = _frame(last - first + 1, [_PANEL, _PANEL, *([_LOGO] if site else [])])
        for number, name in enumerate(("REF", "ALT")):
            shown = visible[number]
            codes, parts = pair[number].windows.codes[shown], basis.contributions[number][shown]
            _draw_allele(panels[number], columns[number][shown], codes, parts, pad / 10, span)
            limits = heights.min() - pad, heights.max() + pad
            panels[number].set(ylim=limits, ylabel=f"{name}\n{basis.unit}")
        if site:
            _draw_motif(panels[-1], site, _covered(site, pair, columns))
        for axes in panels:
            axes.axvspan(0.5, span + 0.5, color=_MARK, linewidth=0, zorder=0)
            axes.set(xlim=(first + 0.5, last + 1.5), xticks=[])
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        ticks = [*range(-10 * (-first // 10), 1, 10), *range(span + 9, last + 1, 10)]
        labels = [f"{n:+}" if n < 0 else f"+{n - span + 1}" if n else "0" for n in ticks]
        panels[-1].set_xticks(np.add(ticks, 1), [tick.replace("-", "−") for tick in labels])
        panels[-1].tick_params("x", length=3 if site else 0, pad=3 if site else 15)
        panels[-1].set_xlabel("bp from the variant", labelpad=2)
        width, height = figure.get_size_inches()
        figure.text(0.1 / width, 1 - 0.2 / height, title, fontsize=10, weight="bold")
        figure.text(0.1 / width, 1 - 0.4 / height, subtitle)
        return {image_format: image_of(figure, image_format) for image_format in formats}


def _columns(allele: Allele, span: int) -> Indices:
    """The column of each base of an allele's window."""
    offsets, size = np.arange(len(allele.windows.codes)) - allele.starts[0], allele.sizes[0]
    return offsets + (offsets >= size) * (span - size)


def _covered(site: Site, pair: Pair, columns: list[Indices]) -> Indices:
    start = pair[site.allele].starts[0] + site.start
    return columns[site.allele][start : start + site.motif.width]


def _frame(count: int, heights: list[float]) -> tuple[Figure, list[Axes]]:
    inner = min(_STEP * max(count, 2 * _FLANK), _MAX_WIDTH)
    width, height = _LEFT + inner + _RIGHT, _ABOVE + sum(heights) + 2 * _BETWEEN + _BELOW
    figure, panels, top = Figure(figsize=(width, height)), [], height - _ABOVE
    for panel in heights:
        box = _LEFT / width, (top - panel) / height, inner / width, panel / height
        panels.append(figure.add_axes(box))
        top -= panel + _BETWEEN
    return figure, panels


def _draw_allele(
    axes: Axes, columns: Indices, codes: np.ndarray, heights: Floats, least: float, span: int
) -> None:
    for column, code, height in zip(columns.tolist(), codes, heights.tolist(), strict=True):
        if abs(height) > least:
            draw_letter(axes, LETTERS[code], LETTERS, column, 0, height)
    axes.axhline(0, color="black", linewidth=0.5)
    letters = dict.fromkeys(range(span), "–")
    letters |= zip(columns.tolist(), ((LETTERS + "N")[min(code, 4)] for code in codes), strict=True)
    size = min(8, 72 * _MAX_WIDTH / len(letters))
    for column, letter in letters.items():
        look = {"weight": "bold"} if 0 <= column < span else {"color": GREY}
        place = {"ha": "center", "va": "top", "transform": axes.get_xaxis_transform()}
        axes.text(column + 1, -0.04, letter, {"fontsize": size} | look, **place)


def _draw_motif(axes: Axes, site: Site, covered: Indices) -> None:
    matrix = site.motif.probabilities
    matrix = reverse_complement(matrix) if site.reverse else matrix
    for position, letter, floor, height in letter_boxes(matrix):
        draw_letter(axes, letter, LETTERS, int(covered[position]), floor, height)
    axes.set(ylim=(0, 2), yticks=[0, 2], ylabel="motif\nbits")
    strand = "minus" if site.reverse else "plus"
    name = f"{shortened(site.motif.printed_name, 24)}, {strand} strand"
    axes.annotate(name, (0, 0), (0, -18), "axes fraction", "offset points", va="top")


def shortened(text: str, length: int) -> str:
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= length else text[: length - 1] + "…"
