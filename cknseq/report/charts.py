"""Charts as data, and as SVG that serves both in the report and as a file."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np

from cknseq.datasets.metrics import Assessment
from cknseq.discovery.findings import Evaluation, Results
from cknseq.enrichment.positions import round_up
from cknseq.enrichment.spacing import Spacing
from cknseq.report.known import short_name

INK, ACCENT, GREY, MARK = "#1c2430", "#255c99", "#7b8593", "#d62839"
SHADE, REVERSE = "#e3ebf5", "#e07b00"
STRAND_KEY = ("forward", ACCENT, 46), ("reverse", REVERSE, 0)  # With the points to the right edge.
WIDTH, LEFT, RIGHT, ABOVE, BELOW = 300, 52, 16, 38, 38  # In points.
DASH_OPACITY = 0.75  # Solid ones would hide one strand under the other.
MAX_CURVE_POINTS = 400  # About a chart's width in pixels.
SCATTER_TAIL = 0.05  # Points far beyond these quantiles are not drawn.
SPACING_FIGURE_GAPS = 40  # At least.

Points = tuple[np.ndarray, np.ndarray]


class Dashes(NamedTuple):
    """A chart's values as sites in `rows` sequences, which run from the top down.

    Attributes:
        size: The side of each one's square, in points.
        reverse: Which are on the reverse strand, if sites have one.
    """

    x_range: tuple[float, float]
    rows: int
    size: int
    reverse: np.ndarray | None


class Series(NamedTuple):
    """A line through points with error bars."""

    label: str
    colour: str
    x: np.ndarray
    y: np.ndarray
    error: np.ndarray


@dataclass(frozen=True, eq=False)
class Chart:
    """Bars, dots, dashes or a line of `values`; or `series`, whose extent `values` then give.

    `chance` is a dashed line, the bars at `marked` stand out, and `shaded` is a range of x.
    """

    title: str
    subtitle: str
    x_label: str
    y_label: str
    values: Points
    bar_width: float = 0
    chance: Points | None = None
    marked: tuple[float, ...] = ()
    height: int = 250
    has_dots: bool = False
    shaded: tuple[float, float] | None = None
    dashes: Dashes | None = None
    series: tuple[Series, ...] = ()

    @property
    def strands(self) -> list[tuple[Points, str]]:
        """The dashes of each strand, and their colour."""
        if self.dashes is None or (reverse := self.dashes.reverse) is None:
            return [(self.values, ACCENT)]
        x, y = self.values
        return [((x[~reverse], y[~reverse]), ACCENT), ((x[reverse], y[reverse]), REVERSE)]

    @property
    def y_range(self) -> tuple[float, float]:
        """The values at the bottom and at the top."""
        return (self.dashes.rows, 0) if self.dashes else (self.y_ticks[0], self.y_ticks[-1])

    @property
    def x_range(self) -> tuple[float, float]:
        if self.dashes:
            return self.dashes.x_range
        if self.series:
            margin = 0.15 * float(np.ptp(self.values[0])) or 1
            return float(self.values[0].min() - margin), float(self.values[0].max() + margin)
        if self.has_dots:
            return self.y_ticks[0], self.y_ticks[-1]
        x, margin = self.values[0], self.bar_width / 2
        return (float(x[0] - margin), float(x[-1] + margin)) if margin else (0, float(x.max()))

    @property
    def y_ticks(self) -> list[float]:
        if self.dashes:
            apart = int(round_up(max(self.dashes.rows / 5, 2)))
            return [1, *range(apart, self.dashes.rows + 1, apart)]
        if self.has_dots or self.series:
            shown = np.r_[0, self.values[1]] if self.series else self.values
            low, high = float(np.min(shown)), float(np.max(shown))
            step = round_up((high - low) / 5 or 1)
            return [step * n for n in range(math.floor(low / step), math.floor(high / step) + 2)]
        top = float(np.r_[self.values[1], self.chance[1] if self.chance else 0, 0.01].max())
        step = round_up(top / 4 if not self.bar_width else max(top / 3, 1))
        return [step * n for n in range(math.ceil(top / step - 1e-9) + 1)]

    @property
    def y_tick_labels(self) -> list[str]:
        """The ticks as text. Ranks are in thousands where five digits would touch the label."""
        if not self.dashes or self.y_ticks[-1] < 10_000:
            return list(map(tick_label, self.y_ticks))
        return ["1", *(f"{tick / 1000:.0f}k" for tick in self.y_ticks[1:])]

    @property
    def x_ticks(self) -> list[float]:
        if self.has_dots:
            return self.y_ticks
        first, last = self.x_range
        step = round_up((last - first) / 6)
        multiples = range(math.ceil(first / step), math.floor(last / step + 1e-9) + 1)
        return [step * multiple for multiple in multiples]


def charts_of(results: Results, evaluation: Evaluation) -> dict[str, Chart]:
    """The charts of the spacings and the model, by the stem of each one's file."""
    figures = enumerate(spacing_figures(evaluation.spacings), 1)
    charts = {f"spacing_{rank}": _spacing(spacings) for rank, spacings in figures}
    assessment = evaluation.assessment
    charts |= _scatter(assessment) if assessment.has_values else _curves(assessment)
    if losses := results.model.metadata.loss_curve:
        steps = np.linspace(1, 0, len(losses))[::-1] * max(results.model.metadata.steps, 1)
        kept = np.unique(np.linspace(0, len(losses) - 1, MAX_CURVE_POINTS).round().astype(int))
        loss = "loss" if results.model.scales else "logistic loss"
        curve = steps[kept], np.asarray(losses)[kept]
        charts["model_training"] = Chart("Training curve", "", "step", loss, curve)
    return charts


def spacing_figures(spacings: Sequence[Spacing]) -> list[list[Spacing]]:
    """The spacings of each histogram, best first. A pair's further orientations come last."""
    histograms: dict[tuple[str, str, str, bytes], list[Spacing]] = {}
    for spacing in sorted(spacings, key=lambda spacing: spacing.log10_evalue):
        key = spacing.first.name, spacing.second.name, spacing.orientation, spacing.counts.tobytes()
        histograms.setdefault(key, []).append(spacing)
    leading = {key[:2]: key for key in reversed(histograms)}
    return [histograms[key] for key in sorted(histograms, key=lambda key: leading[key[:2]] != key)]


def chart_svg(chart: Chart) -> str:
    (first, last), (bottom, top), base = chart.x_range, chart.y_range, chart.height - BELOW
    scale = (WIDTH - LEFT - RIGHT) / (last - first or 1)

    def exact_place(x: Any, y: Any) -> tuple[Any, Any]:
        return LEFT + (x - first) * scale, base - (y - bottom) / (top - bottom) * (base - ABOVE)

    def place(x: float, y: float) -> tuple[float, float]:
        across, down = exact_place(float(x), float(y))
        return round(across, 2), round(down, 2)

    def line(points: Points, style: str) -> str:
        pairs = " ".join(f"{x},{y}" for x, y in map(place, *points))
        return f'<polyline points="{pairs}" fill="none" {style}/>'

    def text(words: str, x: float, y: float, style: str = 'text-anchor="middle"') -> str:
        return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}pt" height="{chart.height}pt" '
        f'viewBox="0 0 {WIDTH} {chart.height}" font-family="DejaVu Sans, sans-serif" '
        f'font-size="10" fill="{INK}" role="img" aria-label="{escape(chart.title)}">',
        f'<rect width="{WIDTH}" height="{chart.height}" fill="white"/>',
        text(chart.title, 4, 13, 'font-weight="bold"'),
        text(chart.subtitle, 4, 26, 'font-size="9"'),
    ]
    if chart.shaded:
        left, right = (place(x, 0)[0] for x in chart.shaded)
        parts.append(f'<path d="M{left} {ABOVE}H{right}V{base}H{left}z" fill="{SHADE}"/>')
    if chart.dashes:
        parts += _dashes_svg(chart, chart.dashes, exact_place)
    elif chart.series:
        parts += _series_svg(chart, place)
    elif chart.has_dots:
        dots = "".join(f'<circle cx="{x}" cy="{y}" r="1.6"/>' for x, y in map(place, *chart.values))
        parts.append(f'<g fill="{ACCENT}" fill-opacity="0.45">{dots}</g>')
    elif not chart.bar_width:
        parts.append(line(chart.values, f'stroke="{ACCENT}" stroke-width="1.6"'))
    for x, y in zip(*chart.values, strict=True) if chart.bar_width else ():
        if not y:
            continue
        left, upper = place(x - 0.45 * chart.bar_width, y)
        parts.append(
            f'<rect x="{left}" y="{upper}" width="{0.9 * chart.bar_width * scale:.2f}" '
            f'height="{base - upper:.2f}" fill="{MARK if x in chart.marked else ACCENT}"/>'
        )
    if chart.chance:
        colour = MARK if chart.bar_width else GREY
        parts.append(line(chart.chance, f'stroke="{colour}" stroke-dasharray="4 3"'))
    axes = f"M{LEFT} {ABOVE}V{base}H{WIDTH - RIGHT}"
    for tick in chart.x_ticks:
        axes += f"M{place(tick, 0)[0]} {base}v3"
        parts.append(text(tick_label(tick), place(tick, 0)[0], base + 14))
    for tick, label in zip(chart.y_ticks, chart.y_tick_labels, strict=True):
        axes += f"M{LEFT} {place(0, tick)[1]}h-3"
        parts.append(text(label, LEFT - 5, place(0, tick)[1] + 3.5, 'text-anchor="end"'))
    upright = 'text-anchor="middle" transform="rotate(-90)"'
    parts += [
        text(chart.x_label, (WIDTH + LEFT - RIGHT) / 2, base + 30),
        text(chart.y_label, -(base + ABOVE) / 2, 12, upright),
        f'<path d="{axes}" fill="none" stroke="{INK}" stroke-width="0.8"/></svg>\n',
    ]
    return "\n".join(parts)


def _dashes_svg(
    chart: Chart, dashes: Dashes, place: Callable[[Any, Any], tuple[Any, Any]]
) -> Iterator[str]:
    """A path for each strand, in whole steps of half a point, which keeps the file small."""
    dash = 2 * dashes.size
    for points, colour in chart.strands:
        x, y = place(*points)
        x, y = np.rint(2 * x - dash / 2).astype(int), np.rint(2 * y).astype(int)
        moves = np.c_[np.diff(x, prepend=-dash) - dash, np.diff(y, prepend=0)]
        path = f"m%d %dh{dash}" * len(moves) % tuple(moves.ravel().tolist())
        style = f'stroke="{colour}" stroke-width="{dash}" opacity="{DASH_OPACITY}"'
        yield f'<path d="M0 0{path}" transform="scale(0.5)" fill="none" {style}/>'
    for words, colour, margin in STRAND_KEY if dashes.reverse is not None else ():
        style = f'font-size="9" text-anchor="end" fill="{colour}"'
        yield f'<text x="{WIDTH - RIGHT - margin}" y="26" {style}>{words}</text>'


def _series_svg(
    chart: Chart, place: Callable[[float, float], tuple[float, float]]
) -> Iterator[str]:
    zero = f"M{LEFT} {place(0, 0)[1]}H{WIDTH - RIGHT}"
    yield f'<path d="{zero}" stroke="{GREY}" stroke-width="0.6" stroke-dasharray="4 3"/>'
    for number, line in enumerate(chart.series):
        points = list(map(place, line.x, line.y))
        path = "M" + "L".join(f"{x} {y}" for x, y in points)
        for x, y, error in zip(line.x, line.y, line.error, strict=True):
            path += "M{} {}V{}".format(*place(x, y - error), place(x, y + error)[1])
        yield f'<path d="{path}" fill="none" stroke="{line.colour}" stroke-width="1.4"/>'
        yield from (f'<circle cx="{x}" cy="{y}" r="2.4" fill="{line.colour}"/>' for x, y in points)
        x, y = series_key(number)
        style = f'font-size="9" fill="{line.colour}"'
        yield f'<text x="{x}" y="{y}" {style}>{escape(line.label)}</text>'


def series_key(number: int) -> tuple[int, int]:
    """Where a line's label starts: in two rows, in place of a subtitle."""
    return 4 + LEFT + 110 * (number // 2), 24 + 10 * (number % 2)


def tick_label(value: float) -> str:
    return f"{value:{',.10g' if abs(value) < 1e5 else '.3g'}}".replace("-", "−")


def _curves(assessment: Assessment) -> dict[str, Chart]:
    scores = assessment.summary
    false, true = assessment.points
    recall = true / scores["positives"]
    ends = np.array([0.0, 1])
    share = scores["positives"] / (scores["positives"] + scores["negatives"])
    against = f"against {assessment.negatives_in_words}"
    roc = f"ROC: area {scores['auroc']:.3f}", against, "false positive rate", "true positive rate"
    precision = f"Precision and recall: area {scores['auprc']:.3f}", against, "recall", "precision"
    rates = np.r_[0, false / scores["negatives"]], np.r_[0, recall]
    precisions = recall, true / (true + false)
    return {
        "model_roc": Chart(*roc, rates, chance=(ends, ends)),
        "model_precision": Chart(*precision, precisions, chance=(ends, np.full(2, share))),
    }


def _scatter(assessment: Assessment) -> dict[str, Chart]:
    scores, points = assessment.summary, assessment.points
    # A few outliers must not squeeze the rest into a corner.
    low, high = np.quantile(points, [SCATTER_TAIL, 1 - SCATTER_TAIL])
    is_near = (np.abs(points - (low + high) / 2) <= 2 * (high - low)).all(0)
    shown = points[:, is_near] if is_near.any() else points
    unit, ends = ", log2" * scores["log_values"], np.array([shown.min(), shown.max()])
    chart = Chart(
        f"Predicted and measured: r {scores['pearson']:.3f}",
        f"{shown.shape[1]:,} of {scores['sequences']:,} held-out sequences; dashed: equal",
        f"measured{unit}",
        f"predicted{unit}",
        (shown[0], shown[1]),
        chance=(ends, ends),
        height=WIDTH,
        has_dots=True,
    )
    return {"model_values": chart}


def _spacing(spacings: list[Spacing]) -> Chart:
    spacing, gaps = spacings[0], [spacing.gap for spacing in spacings]
    shown = spacing.gaps <= max(SPACING_FIGURE_GAPS, max(gaps) + 10)
    return Chart(
        " and ".join(short_name(motif)[:20] for motif in (spacing.first, spacing.second)),
        f"{spacing.first.name[:12]}, {spacing.second.name[:12]}: {spacing.orientation}",
        "gap between the sites, bp",
        "sequences",
        (spacing.gaps[shown], spacing.counts[shown]),
        1,
        marked=tuple(gaps),
        height=190,
    )
