"""Charts as data, and as SVG that serves both in the report and as a file."""

import math
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from cknseq.datasets.dataset import NEGATIVES_IN_WORDS
from cknseq.datasets.metrics import Assessment
from cknseq.discovery.findings import Evaluation, Finding, Results
from cknseq.enrichment.spacing import Spacing
from cknseq.report import settings
from cknseq.report.known import short_name

INK, ACCENT, GREY, MARK = "#1c2430", "#255c99", "#7b8593", "#d62839"
WIDTH, LEFT, RIGHT, ABOVE, BELOW = 300, 52, 16, 38, 38  # In points.

Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Chart:
    """Bars, dots or a line of `values`. `chance` is dashed, and the bar at `marked` stands out."""

    title: str
    subtitle: str
    x_label: str
    y_label: str
    values: Points
    bar_width: float = 0
    chance: Points | None = None
    marked: float | None = None
    height: int = 190
    has_dots: bool = False

    @property
    def x_range(self) -> tuple[float, float]:
        if self.has_dots:
            return self.y_ticks[0], self.y_ticks[-1]
        x, margin = self.values[0], self.bar_width / 2
        return (float(x[0] - margin), float(x[-1] + margin)) if margin else (0, float(x.max()))

    @property
    def y_ticks(self) -> list[float]:
        if self.has_dots:
            low, high = float(np.min(self.values)), float(np.max(self.values))
            step = _round_up((high - low) / 5 or 1)
            return [step * n for n in range(math.floor(low / step), math.floor(high / step) + 2)]
        top = max(
            float(self.values[1].max()), float(self.chance[1].max()) if self.chance else 0, 0.01
        )
        step = _round_up(top / 4 if not self.bar_width else max(top / 3, 1))
        return [step * n for n in range(math.ceil(top / step - 1e-9) + 1)]

    @property
    def x_ticks(self) -> list[float]:
        if self.has_dots:
            return self.y_ticks
        first, last = self.x_range
        step = _round_up((last - first) / 6)
        return [
            step * n for n in range(math.ceil(first / step), math.floor(last / step + 1e-9) + 1)
        ]


def charts_of(results: Results, evaluation: Evaluation) -> dict[str, Chart]:
    """By the stem of each one's file."""
    tested = (one for one in results.findings + results.against if one.occurrences)
    charts = {f"positions_{one.motif.name}": _positions(one) for one in tested}
    for rank, one in enumerate(shown_spacings(evaluation), 1):
        charts[f"spacing_{rank}"] = _spacing(one)
    assessment = evaluation.assessment
    charts |= _scatter(assessment) if assessment.has_values else _curves(assessment)
    if losses := results.model.metadata.loss_curve:
        steps = np.linspace(1, 0, len(losses))[::-1] * max(results.model.metadata.steps, 1)
        charts["model_training"] = Chart(
            "Training curve",
            "",
            "step",
            "loss" if results.model.scales else "logistic loss",
            _thinned(steps, losses),
            height=250,
        )
    return charts


def shown_spacings(evaluation: Evaluation) -> list[Spacing]:
    """The best of each pair of motifs."""
    best = {(one.first.name, one.second.name): one for one in reversed(evaluation.spacings)}
    return sorted(best.values(), key=lambda one: one.log10_evalue)[: settings.MAX_SPACING_FIGURES]


def chart_svg(chart: Chart) -> str:
    (first, last), (bottom, *_, top), base = chart.x_range, chart.y_ticks, chart.height - BELOW
    scale = (WIDTH - LEFT - RIGHT) / (last - first or 1)

    def place(x: float, y: float) -> tuple[float, float]:
        rise = (y - bottom) / (top - bottom) * (base - ABOVE)
        return round(LEFT + (x - first) * scale, 2), round(base - rise, 2)

    def line(points: Points, style: str) -> str:
        pairs = " ".join("{},{}".format(*place(*one)) for one in zip(*points, strict=True))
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
    if chart.has_dots:
        places = (place(*one) for one in zip(*chart.values, strict=True))
        dots = "".join(f'<circle cx="{x}" cy="{y}" r="1.6"/>' for x, y in places)
        parts.append(f'<g fill="{ACCENT}" fill-opacity="0.45">{dots}</g>')
    elif not chart.bar_width:
        parts.append(line(chart.values, f'stroke="{ACCENT}" stroke-width="1.6"'))
    for x, y in zip(*chart.values, strict=True) if chart.bar_width else ():
        left, upper = place(x - 0.45 * chart.bar_width, y)
        parts.append(
            f'<rect x="{left}" y="{upper}" width="{0.9 * chart.bar_width * scale:.2f}" '
            f'height="{base - upper:.2f}" fill="{MARK if x == chart.marked else ACCENT}"/>'
        )
    if chart.chance:
        colour = MARK if chart.bar_width else GREY
        parts.append(line(chart.chance, f'stroke="{colour}" stroke-dasharray="4 3"'))
    axes = f"M{LEFT} {ABOVE}V{base}H{WIDTH - RIGHT}"
    for tick in chart.x_ticks:
        axes += f"M{place(tick, 0)[0]} {base}v3"
        parts.append(text(tick_label(tick), place(tick, 0)[0], base + 14))
    for tick in chart.y_ticks:
        axes += f"M{LEFT} {place(0, tick)[1]}h-3"
        parts.append(text(tick_label(tick), LEFT - 5, place(0, tick)[1] + 3.5, 'text-anchor="end"'))
    upright = 'text-anchor="middle" transform="rotate(-90)"'
    parts += [
        text(chart.x_label, (WIDTH + LEFT - RIGHT) / 2, base + 30),
        text(chart.y_label, -(base + ABOVE) / 2, 12, upright),
        f'<path d="{axes}" fill="none" stroke="{INK}" stroke-width="0.8"/></svg>\n',
    ]
    return "\n".join(parts)


def tick_label(value: float) -> str:
    return f"{value:{',.10g' if abs(value) < 1e5 else '.3g'}}".replace("-", "−")


def _curves(assessment: Assessment) -> dict[str, Chart]:
    scores, (false, true), ends = assessment.summary, assessment.points, np.array([0.0, 1])
    against = f"against {NEGATIVES_IN_WORDS[assessment.negatives_kind]}"
    share = scores["positives"] / (scores["positives"] + scores["negatives"])
    roc = np.r_[0, false / scores["negatives"]], np.r_[0, recall := true / scores["positives"]]
    labels = "false positive rate", "true positive rate"
    return {
        "model_roc": Chart(
            f"ROC: area {scores['auroc']:.3f}",
            against,
            *labels,
            roc,
            chance=(ends, ends),
            height=250,
        ),
        "model_precision": Chart(
            f"Precision and recall: area {scores['auprc']:.3f}",
            against,
            "recall",
            "precision",
            (recall, true / (true + false)),
            chance=(ends, np.full(2, share)),
            height=250,
        ),
    }


def _scatter(assessment: Assessment) -> dict[str, Chart]:
    scores, points = assessment.summary, assessment.points
    # A few outliers must not squeeze the rest into a corner.
    low, high = np.quantile(points, [settings.SCATTER_TAIL, 1 - settings.SCATTER_TAIL])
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


def _positions(finding: Finding) -> Chart:
    assert finding.occurrences is not None
    positions, motif = finding.occurrences.positions, finding.motif
    # A few very long sequences must not squeeze the rest into one bar.
    first, last = (
        np.quantile(np.r_[one, 0], q) for one, q in zip(positions[1:], (0.1, 0.9), strict=True)
    )
    step = _round_up(max((last - first) / settings.HISTOGRAM_BINS, 1))
    middles = step * np.arange(round(first / step), round(last / step) + 1)
    bounds = np.r_[middles, middles[-1] + step] - step / 2 + 0.25
    unit = "bp" if motif.letters == "ACGT" else "letters"
    return Chart(
        f"Sites of {motif.name}",
        "The best of each sequence; dashed: chance",
        f"distance from the summit or middle, {unit}",
        "sequences",
        (middles, np.histogram(positions.distances, bounds)[0]),
        step,
        (middles, np.diff(positions.expected_below(bounds))),
    )


def _spacing(spacing: Spacing) -> Chart:
    shown = spacing.gaps <= max(settings.SPACING_FIGURE_GAPS, spacing.gap + 10)
    return Chart(
        " and ".join(short_name(one)[:20] for one in (spacing.first, spacing.second)),
        f"{spacing.first.name[:12]}, {spacing.second.name[:12]}: {spacing.orientation}",
        "gap between the sites, bp",
        "sequences",
        (spacing.gaps[shown], spacing.counts[shown]),
        1,
        marked=spacing.gap,
    )


def _thinned(x: ArrayLike, y: ArrayLike) -> Points:
    x, y = np.asarray(x), np.asarray(y)
    kept = np.unique(np.linspace(0, len(x) - 1, settings.MAX_CURVE_POINTS).round().astype(int))
    return x[kept], y[kept]


def _round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(max(value, 1e-300)))
    return next(power * one for one in (1, 2, 5, 10) if power * one >= value)
