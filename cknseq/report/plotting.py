"""Charts as PNG and PDF."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cknseq.motifs.plotting import image_of, logo_style
from cknseq.report import charts
from cknseq.report.charts import ABOVE, ACCENT, BELOW, LEFT, MARK, RIGHT, WIDTH, Chart, Dashes


def plot_chart(chart: Chart, image_format: str) -> bytes:
    """The figure that `chart_svg` draws, as PNG or PDF."""
    with logo_style():
        figure, height = Figure(figsize=(WIDTH / 72, chart.height / 72)), chart.height
        size = 1 - (LEFT + RIGHT) / WIDTH, 1 - (ABOVE + BELOW) / height
        axes = figure.add_axes((LEFT / WIDTH, BELOW / height, *size))
        if chart.shaded:
            axes.axvspan(*chart.shaded, color=charts.SHADE, linewidth=0, zorder=0)
        if chart.dashes:
            _draw_dashes(axes, chart, chart.dashes)
        elif chart.series:
            _draw_series(axes, chart)
        elif chart.bar_width:
            colours = [MARK if x in chart.marked else ACCENT for x in chart.values[0]]
            axes.bar(*chart.values, 0.9 * chart.bar_width, color=colours)
        elif chart.has_dots:
            axes.scatter(*chart.values, s=10, color=ACCENT, alpha=0.45, linewidths=0)
        else:
            axes.plot(*chart.values, color=ACCENT, clip_on=False)
        if chart.chance:
            axes.plot(*chart.chance, "--", color=MARK if chart.bar_width else charts.GREY, lw=1)
        axes.set_xticks(chart.x_ticks, map(charts.tick_label, chart.x_ticks))
        axes.set_yticks(chart.y_ticks, chart.y_tick_labels)
        axes.set(xlim=chart.x_range, ylim=chart.y_range, xlabel=chart.x_label, ylabel=chart.y_label)
        axes.spines[["top", "right"]].set_visible(False)
        figure.text(4 / WIDTH, 1 - 13 / height, chart.title, fontsize=10, weight="bold")
        figure.text(4 / WIDTH, 1 - 26 / height, chart.subtitle)
        return image_of(figure, image_format)


def _draw_series(axes: Axes, chart: Chart) -> None:
    axes.axhline(0, color=charts.GREY, linestyle="--", linewidth=0.6)
    for number, line in enumerate(chart.series):
        axes.errorbar(line.x, line.y, line.error, fmt="o-", color=line.colour, markersize=4)
        x, y = charts.series_key(number)
        axes.figure.text(x / WIDTH, 1 - y / chart.height, line.label, color=line.colour)


def _draw_dashes(axes: Axes, chart: Chart, dashes: Dashes) -> None:
    first, last = dashes.x_range
    half = dashes.size / 2 * (last - first) / (WIDTH - LEFT - RIGHT)
    for (x, y), colour in chart.strands:
        axes.hlines(y, x - half, x + half, colour, lw=dashes.size, alpha=charts.DASH_OPACITY)
    for words, colour, margin in charts.STRAND_KEY if dashes.reverse is not None else ():
        place = 1 - (RIGHT + margin) / WIDTH, 1 - 26 / chart.height
        axes.figure.text(*place, words, color=colour, ha="right")
