"""Pictures of what is done with known motifs, with a model, and with many experiments."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import cknseq
from drawing.runs import Runs, read_peaks, read_table, summits
from drawing.style import (
    BLUE,
    GREY,
    RED,
    contribution_logo,
    logo_column,
    new_figure,
    paired_bars,
    small_logo,
)


def known_motifs(runs: Runs) -> Figure:
    peaks = runs.peaks("HepG2", "FOXA1")
    table = read_table(runs.run("known.tsv", "enrich", peaks, "--genome", runs.chr20()))
    table = table[(table.rank_in_family == 1) & table.explained_by.isna()][:6]
    jaspar = {motif.name: motif for motif in cknseq.read_motifs("vertebrates")}
    labels = [f"{row.label.partition(' (')[0]}\nq = {row.q:.0e}" for row in table.itertuples()]
    shares = {"peaks": table.positives_share, "matched genomic windows": table.negatives_share}
    figure = new_figure(3.6)
    logos, bars = figure.subplots(1, 2, sharey=True, width_ratios=(1.1, 1))
    paired_bars(bars, shares, (BLUE, GREY))
    bars.set_xlabel("sequences with a site, %")
    logo_column(logos, [jaspar[name] for name in table.motif_id], labels)
    logos.set_title("JASPAR motifs that are enriched in FOXA1 peaks")
    return figure


def spacing(runs: Runs) -> Figure:
    """The gaps in Sox2 peaks between a site of POU5F1 and the reverse site of SOX2 before it."""
    sox, oct4 = cknseq.read_motifs("SOX2,POU5F1")
    sites = cknseq.sites([sox, oct4], runs.data / "grammar/Sox2.fa.gz", p_value=5e-4)
    first, second = (sites[sites.motif_id == motif.name] for motif in (sox, oct4))
    both = first.merge(second, on="sequence_name", suffixes=("_sox", "_oct"))
    both = both[both.strand_sox != both.strand_oct]
    forward, reverse = both.start_oct - both.stop_sox, both.start_sox - both.stop_oct
    both["gap"] = forward.where(both.strand_oct == "+", reverse) - 1
    counts = both[both.gap.between(0, 40)].groupby("gap").sequence_name.nunique()
    figure = new_figure(2.8)
    axes = figure.subplots()
    axes.bar(counts.index, counts, color=np.where(counts == counts.max(), RED, BLUE))
    axes.set(xlabel="gap between the two sites, bp", ylabel="Sox2 peaks")
    for left, motif in (0.3, sox.reverse_complement()), (0.58, oct4):
        small_logo(place := axes.inset_axes((left, 0.45, 0.2, 0.33)), motif, motif.width)
        place.set_title(motif.title, loc="center")
    axes.text(0.54, 0.58, "gap", transform=axes.transAxes, ha="center")
    return figure


def genome(runs: Runs) -> Figure:
    """A model of the CTCF peaks below 40 Mb of chromosome 20, on a stretch that it never saw."""
    peaks = read_peaks(runs.peaks("HepG2", "CTCF"))
    training = runs.write_peaks("CTCF", peaks[summits(peaks) < 40e6])
    reserved = runs.folder / "reserved.bed"
    reserved.write_text("chr20\t40000000\t63025520\n")
    model = runs.run("ctcf.ckn", "train", training, "--genome", runs.chr20(), "--exclude", reserved)
    first, last = 45_000_000, 45_400_000
    sites = cknseq.scan(model, runs.chr20(), region=f"20:{first}-{last}")
    measured = peaks[summits(peaks).between(first, last)]
    best = sites.nlargest(1, "logit")[["chrom", "start", "end"]]
    explained = cknseq.explain(model, best, genome=runs.chr20())
    figure = new_figure(4.8)
    tracks, below = figure.subfigures(2, height_ratios=(2, 1))
    above, middle = tracks.subplots(2, sharex=True)

    above.vlines(summits(measured) / 1e6, 0, measured[6], RED, linewidth=2)
    above.set(title="Measured: CTCF ChIP-seq peaks", ylabel="signal", ylim=(0, None))
    cores = (sites.core_start + sites.core_end).to_numpy() / 2
    is_bound = np.abs(cores[:, None] - summits(measured).to_numpy()).min(1) <= 100
    for rows, colour, label in (~is_bound, GREY, "elsewhere"), (is_bound, BLUE, "at a peak"):
        middle.vlines(cores[rows] / 1e6, 0, sites.logit[rows], colour, label=label)
    middle.legend(loc="upper center", ncols=2)
    middle.set(title="Predicted from the sequence alone (scan)", ylabel="score", ylim=(0, None))
    middle.set(xlabel="position on chromosome 20, Mb", xlim=(first / 1e6, last / 1e6))
    axes = below.subplots()
    contribution_logo(axes, explained.attributions[0], 1)
    axes.set(title="The bases behind the highest score (explain)", ylabel="contribution")
    axes.set_xlabel("position in the window, bp")
    return figure


def workflow(runs: Runs) -> Figure:
    """The `enrichment.tsv` of a batch."""
    experiments = [
        *(("HepG2", factor) for factor in ("HNF4A", "FOXA1", "CEBPB", "JUND", "CTCF")),
        *(("K562", factor) for factor in ("CEBPB", "JUND", "CTCF")),
    ]
    rows = [
        (f"{factor} {cells}", runs.peaks(cells, factor), factor) for cells, factor in experiments
    ]
    sheet = pd.DataFrame(rows, columns=["experiment", "path", "factor"]).sort_values("factor")
    sheet.to_csv(samples := runs.folder / "samples.tsv", sep="\t", index=False)
    options = "--genome", runs.chr20(), "--cores", 1, "--", "--config", "multitask=False"
    folder = runs.run("batch", "batch", samples, *options)
    table = read_table(folder / "enrichment.tsv")
    table["excess"] = 100 * (table.positives_share - table.negatives_share)
    catalogue = cknseq.read_motifs(folder / "catalogue.meme")[:8]
    cells = table.pivot(index="motif", columns="experiment").loc[
        [motif.name for motif in catalogue]
    ]
    figure = new_figure(4.4)
    logos, heat = figure.subplots(1, 2, sharey=True, width_ratios=(1, 1.25))
    image = heat.imshow(cells.excess, cmap="Blues", vmin=0, aspect="auto")
    for (row, column), excess in np.ndenumerate(cells.excess):
        if cells.q.iat[row, column] <= 0.01:
            colour = "white" if excess > 40 else "black"
            heat.text(column, row, f"{excess:.0f}", ha="center", va="center", color=colour)
    names = [name.replace(" ", "\n") for name in cells.excess.columns]
    heat.set_xticks(range(len(names)), names, size=8.5)
    heat.set_xlabel("ChIP-seq experiment")
    figure.colorbar(image, label="peaks with a site, % minus that of the negatives")
    logo_column(logos, catalogue, [label.partition(" (")[0] for label in cells.label.iloc[:, 0]])
    logos.set_title("Motifs of the catalogue")
    return figure
