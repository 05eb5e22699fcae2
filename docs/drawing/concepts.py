"""Pictures of how cknseq works."""

import re
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle

import cknseq
from cknseq.motifs.alignment import align
from drawing.runs import Runs, best_sites, read_peaks
from drawing.style import BLUE, GREY, PALE, WIDTH, contribution_logo, new_figure, small_logo


class _Canvas:
    """A figure on which things are placed in inches from the bottom left."""

    def __init__(self, height: float) -> None:
        self.figure = Figure(figsize=(WIDTH, height))
        self.size = np.array([WIDTH, height])
        self.inches = self.figure.dpi_scale_trans

    def text(self, x: float, y: float, words: str, **style: object) -> None:
        self.figure.text(x, y, words, transform=self.inches, va="top", **style)

    def axes(self, *bounds: float) -> Axes:
        return self.figure.add_axes(tuple(bounds / np.tile(self.size, 2)), facecolor="none")

    def step(self, bounds: tuple[float, ...], title: str, description: str) -> None:
        x, y, width, height = bounds
        box = Rectangle((x, y), width, height, color=PALE, transform=self.inches, zorder=-1)
        self.figure.add_artist(box)
        self.text(x + 0.12, y + height - 0.12, title, weight="bold", size=11)
        self.text(x + 0.12, y + height - 0.38, description, size=9)

    def arrow(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        style = {"mutation_scale": 22, "color": GREY, "shrinkA": 0, "shrinkB": 0}
        self.figure.add_artist(FancyArrowPatch(start, end, transform=self.inches, **style))


def pipeline(runs: Runs) -> Figure:
    folder = runs.chip_seq("HepG2", "HNF4A")
    found = cknseq.load_results(folder)
    peaks = read_peaks(runs.peaks("HepG2", "HNF4A"))
    explained = cknseq.explain(folder / "model.ckn", peaks[:9], genome=runs.chr20())
    canvas = _Canvas(5.2)

    about = f"{len(peaks):,} ChIP-seq peaks of HNF4A,\nand controls from the genome"
    canvas.step((0.1, 2.1, 2.5, 3), "1. Read the sequences", about)
    sequences = ["".join("ACGT"[base] for base in row) for row in explained.one_hot.argmax(1)]
    for row, sequence in enumerate(sequences):
        canvas.text(0.24, 4.2 - 0.22 * row, f"…{sequence[38:63]}…", family="monospace", size=9.8)

    about = "Its filters learn short patterns\nthat tell peaks from controls"
    canvas.step((2.95, 2.1, 2.3, 3), "2. Train a model", about)
    patterns = cknseq.logos(folder / "model.ckn", per_filter=True)
    different = {pattern.family: pattern for pattern in patterns[:40][::-1]}.values()
    for row, pattern in enumerate(sorted(different, key=patterns.index)[:4]):
        fits = (align(motif.probabilities, pattern.probabilities) for motif in found.motifs[:4])
        placement, _ = max(fits, key=lambda fit: fit[1])
        shown = pattern.reverse_complement() if placement.reverse else pattern
        small_logo(canvas.axes(3.1, 3.78 - 0.52 * row, 2, 0.42), shown, shown.width)

    about = "These and enriched words are refined\non the peaks, tested, and named"
    canvas.step((5.6, 2.1, 3.3, 3), "3. Report the motifs", about)
    table = found.tables["motifs"]
    for row, motif in enumerate(found.motifs[:4]):
        y = 3.78 - 0.52 * row
        small_logo(canvas.axes(5.72, y, 1.7, 0.42), motif, 15)
        canvas.text(7.45, y + 0.37, motif.family, weight="bold")
        canvas.text(7.45, y + 0.18, f"in {table.positives_share[row]:.0%} of peaks", size=9)

    about = "It scans genomes, scores variants, and shows which bases of a sequence matter"
    canvas.step((0.1, 0.1, 8.8, 1.65), "4. Use the model on any sequence", about)
    axes = canvas.axes(0.95, 0.5, 7.8, 0.62)
    sites = best_sites(found.motifs[0], dict(zip(map(str, range(9)), sequences, strict=True)))
    example = int((sites[sites.strand == "+"].middle - 51).abs().idxmin())
    contribution_logo(axes, explained.attributions[example][:, 15:86], -35)
    axes.set_xlabel("bp from the summit of a peak", size=9, labelpad=0)
    axes.set_ylabel("added to\nthe score", size=9)
    axes.tick_params(labelsize=8, pad=1)

    canvas.arrow((2.63, 3.5), (2.93, 3.5))
    canvas.arrow((5.28, 3.5), (5.58, 3.5))
    canvas.arrow((4.1, 2.07), (4.1, 1.77))
    return canvas.figure


def filter_to_logo(runs: Runs) -> Figure:
    folder = runs.chip_seq("HepG2", "HNF4A")
    model = folder / "model.ckn"
    found = cknseq.load_results(folder)
    motif = found.motifs[0]
    singles = cknseq.logos(model, per_filter=True)[:3]
    number = int(singles[0].name.removeprefix("filter_"))
    weights = found.model.state_dict()["layers.0.anchors"][number - 1].numpy()
    stages = [
        (singles[0], "2. Its pre-image", "the probability matrix that is\nnearest to the filter"),
        (singles[1], "", "Other filters learn the same site,\nshifted or on the other strand"),
        (singles[2], "", ""),
        (cknseq.logos(model)[0], "3. Stitched", "overlapping pre-images are\naligned and averaged"),
        (motif, "4. The reported motif", "refitted on all peaks,\ntrimmed and tested"),
        (cknseq.read_motifs(motif.match_id)[0], "5. Its name", f"JASPAR's {motif.match} matrix"),
    ]
    figure = new_figure(6.2)
    panels = figure.subplots(len(stages) + 1, sharex=True, height_ratios=[1.4] + [1] * len(stages))

    offset, is_reversed = align(motif.probabilities, singles[0].probabilities)[0]
    limit = np.abs(weights).max()
    extent = offset + 0.5, offset + weights.shape[1] + 0.5, 3.5, -0.5
    style = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "aspect": "auto", "extent": extent}
    image = panels[0].imshow(weights[::-1, ::-1] if is_reversed else weights, **style)
    panels[0].set_yticks(range(4), "ACGT")
    figure.colorbar(image, ax=panels[0], label="weight", aspect=6, pad=0.01)
    _describe(panels[0], "1. A filter", "a weight for each base\nat each position")

    for axes, (stage, title, description) in zip(panels[1:], stages, strict=True):
        offset, is_reversed = align(motif.probabilities, stage.probabilities)[0]
        stage = stage.reverse_complement() if is_reversed else stage
        shifted = axes.inset_axes((offset + 0.5, 0, stage.width, 2), transform=axes.transData)
        small_logo(shifted, stage, stage.width)
        axes.set(ylim=(0, 2), yticks=(0, 2), ylabel="bits")
        _describe(axes, title, description)
    positions = range(1, motif.width + 1)
    panels[-1].set(xlim=(-2.5, motif.width + 3.5), xticks=positions, xlabel="position in the motif")
    return figure


def _describe(axes: Axes, title: str, description: str) -> None:
    place = {"xy": (0, 1), "xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
    axes.annotate(title, xytext=(-210, 0), weight="bold", **place)
    axes.annotate(description, xytext=(-210, -15), size=9, **place)


def filters(_: Runs) -> Figure:
    """The table that `benchmarks/filters.py` measured, as docs/benchmarks.md gives it."""
    page = (Path(__file__).parents[1] / "benchmarks.md").read_text("utf-8")
    section = page.partition("## Filters and layers")[2].partition("\n## ")[0]
    rows = [row.split("|") for row in re.findall(r"^\|( \d.*)\|$", section, re.MULTILINE)]
    counts, *columns = np.array([[float(cell.strip() or "nan") for cell in row] for row in rows]).T
    figure = new_figure(3.2)
    left, right = figure.subplots(1, 2)
    kinds = {"one layer": BLUE, "one layer, unsupervised": GREY, "two layers": "#f0a020"}
    for (kind, colour), aurocs, seconds in zip(
        kinds.items(), columns[::2], columns[1::2], strict=True
    ):
        style = {"color": colour, "marker": "x" if kind == "two layers" else "o", "label": kind}
        left.plot(counts, aurocs, **style)
        right.plot(counts, seconds, **style)
    for axes, label in (left, "mean test auROC"), (right, "CPU seconds of training"):
        axes.set(xscale="log", xlabel="filters in the first layer", ylabel=label)
        axes.set_xticks(counts, [f"{count:.0f}" for count in counts])
        axes.minorticks_off()
    left.legend()
    return figure
