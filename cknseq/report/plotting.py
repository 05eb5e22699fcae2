"""Charts as PNG and PDF."""

from matplotlib.figure import Figure

from cknseq.motifs.plotting import image_of, logo_style
from cknseq.report.charts import (
    ABOVE,
    ACCENT,
    BELOW,
    GREY,
    LEFT,
    MARK,
    RIGHT,
    WIDTH,
    Chart,
    tick_label,
)


def plot_chart(chart: Chart, image_format: str) -> bytes:
    """What `chart_svg` draws."""
    with logo_style():
        figure, height = Figure(figsize=(WIDTH / 72, chart.height / 72)), chart.height
        size = 1 - (LEFT + RIGHT) / WIDTH, 1 - (ABOVE + BELOW) / height
        axes = figure.add_axes((LEFT / WIDTH, BELOW / height, *size))
        if chart.bar_width:
            colours = [MARK if x == chart.marked else ACCENT for x in chart.values[0]]
            axes.bar(*chart.values, 0.9 * chart.bar_width, color=colours)
        elif chart.has_dots:
            axes.scatter(*chart.values, s=10, color=ACCENT, alpha=0.45, linewidths=0)
        else:
            axes.plot(*chart.values, color=ACCENT, clip_on=False)
        if chart.chance:
            axes.plot(*chart.chance, "--", color=MARK if chart.bar_width else GREY, linewidth=1)
        axes.set_xticks(chart.x_ticks, map(tick_label, chart.x_ticks))
        axes.set_yticks(chart.y_ticks, map(tick_label, chart.y_ticks))
        axes.set(
            xlim=chart.x_range,
            ylim=(chart.y_ticks[0], chart.y_ticks[-1]),
            xlabel=chart.x_label,
            ylabel=chart.y_label,
        )
        axes.spines[["top", "right"]].set_visible(False)
        figure.text(4 / WIDTH, 1 - 13 / height, chart.title, fontsize=10, weight="bold")
        figure.text(4 / WIDTH, 1 - 26 / height, chart.subtitle)
        return image_of(figure, image_format)
