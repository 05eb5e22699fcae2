"""A picture for each kind of data that `discover` takes."""

import gzip

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import cknseq
from drawing.runs import Runs, best_sites, read_peaks, read_table, summits
from drawing.style import BLUE, GREY, RED, logo_column, new_figure, paired_bars


def chip_seq(runs: Runs) -> Figure:
    found = cknseq.load_results(runs.chip_seq("MCF-7", "REST"))
    motif = found.motifs[0]
    sites = found.tables["sites"].query("motif_id == @motif.name")
    centres = summits(read_peaks(runs.peaks("MCF-7", "REST"))).to_numpy()
    distances = ((sites.start + sites.stop) / 2 - 1).to_numpy()[:, None] - centres
    nearest = distances[np.arange(len(sites)), np.abs(distances).argmin(1)]
    has_site = found.tables["records"][motif.name] > 0
    figure = new_figure(4.4)
    panels = figure.subplot_mosaic([["logo", "logo"], ["left", "right"]], height_ratios=(1, 2.4))

    motif.plot(panels["logo"]).set_title(f"The first motif in {len(centres)} REST peaks")
    panels["left"].hist(nearest, np.arange(-125, 126, 10), color=BLUE, rwidth=0.9)
    panels["left"].set(
        title="Its sites lie at the summit", xlabel="bp from the summit", ylabel="sites"
    )
    shares = 100 * has_site.groupby(has_site.index // 50).mean()
    right = panels["right"]
    right.bar(50 * shares.index + 25, shares, 45, color=BLUE)
    controls = 100 * found.tables["motifs"].negatives_share[0]
    right.axhline(controls, color=RED, linestyle="--", label=f"negatives: {controls:.1f}%")
    right.set(title="Strong peaks have a site", ylabel="peaks with a site, %", ylim=(0, 100))
    right.set_xlabel("rank of the peak, strongest first")
    right.legend()
    return figure


def differences(runs: Runs) -> Figure:
    """The DNase peaks that only one of two cell lines has."""
    k562, hepg2 = (
        read_peaks(runs.data / f"open_chromatin/DNase.{cells}.chr20.narrowPeak.gz")
        for cells in ("K562", "Hepg2")
    )
    overlaps = np.less.outer(k562[1].values, hepg2[2].values)
    overlaps &= np.greater.outer(k562[2].values, hepg2[1].values)
    positives = runs.write_peaks("K562", k562[~overlaps.any(1)])
    negatives = runs.write_peaks("HepG2", hepg2[~overlaps.any(0)])
    options = "--negatives", negatives, "--genome", runs.chr20()
    folder = runs.run("cell_lines", "discover", positives, *options)
    first, second = (read_table(folder / f"{name}.tsv")[:3] for name in ("motifs", "against"))
    motifs = cknseq.read_motifs(folder / "motifs.meme")[: len(first)]
    motifs += cknseq.read_motifs(folder / "against.meme")[: len(second)]
    # In against.tsv, the two sets have changed places.
    shares = {
        "K562 (positives)": pd.concat([first.positives_share, second.negatives_share]),
        "HepG2 (negatives)": pd.concat([first.negatives_share, second.positives_share]),
    }
    figure = new_figure(3.8)
    logos, bars = figure.subplots(1, 2, sharey=True, width_ratios=(1.3, 1))
    paired_bars(bars, shares, (RED, BLUE))
    bars.set_xlabel("DNase peaks with a site, %")
    logo_column(logos, motifs, [*first.label, *second.label])
    logos.set_title("Motifs of K562 (top) and of HepG2 (bottom)")
    for axes in logos, bars:
        axes.axhline(len(first) - 0.5, color=GREY, linewidth=0.8)
    return figure


def promoters(runs: Runs) -> Figure:
    """The targets of Reb1 in yeast."""
    with gzip.open(runs.data / "yeast/targets_p0.001_cons2.tsv.gz", "rt") as file:
        targets = {factor: genes for factor, *genes in map(str.split, file)}
    genes = runs.folder / "Reb1.txt"
    genes.write_text("\n".join(targets["REB1"]))
    genome, gtf = runs.data / "yeast/sacCer3.fa.gz", runs.data / "yeast/sacCer3_orfs.gtf.gz"
    options = "--genome", genome, "--gtf", gtf, "--database", "fungi"
    found = cknseq.load_results(runs.run("reb1", "discover", genes, *options))
    motif = found.motifs[0]
    row = found.tables["motifs"].iloc[0]
    positions = best_sites(motif, genes, genome=genome, gtf=gtf).middle - 401
    figure = new_figure(3.3)
    mosaic = [["logo", "positions"], ["shares", "positions"]]
    panels = figure.subplot_mosaic(mosaic, width_ratios=(1, 1.5))

    motif.plot(panels["logo"]).set_title(f"The first motif: {row.label}")
    shares = 100 * row.negatives_share, 100 * row.positives_share
    panels["shares"].barh(["other genes", "listed genes"], shares, 0.6, color=[GREY, BLUE])
    panels["shares"].set_xlabel("promoters with a site, %")
    axes = panels["positions"]
    axes.axvspan(row.position_from, row.position_to, color="#fde7b5", label="preferred interval")
    axes.hist(positions, np.arange(-400, 101, 20), color=BLUE, rwidth=0.9)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(title="Its best site in each listed gene", ylabel="genes")
    axes.set_xlabel("bp from the start of the gene")
    axes.legend(loc="upper right", bbox_to_anchor=(0.99, 1), frameon=True, framealpha=1)
    return figure


def measurements(runs: Runs) -> Figure:
    """Plant promoters, of which every fifth is kept out of training."""
    table = read_table(runs.data / "mpra/plant_leaf.tsv.gz")
    is_test = table.index % 5 == 0
    table[~is_test].to_csv(training := runs.folder / "promoters.tsv", sep="\t", index=False)
    folder = runs.run(
        "plants", "discover", training, "--values", "enrichment", "--database", "plants"
    )
    motif = cknseq.load_results(folder).motifs[0]
    test = table[is_test]
    predicted = cknseq.predict(folder / "model.ckn", list(test.sequence)).to_numpy()[:, 0]
    figure = new_figure(3.8)
    mosaic = [["fit", "logo"], ["fit", "effect"]]
    panels = figure.subplot_mosaic(mosaic, height_ratios=(1, 2.4), width_ratios=(1, 1.2))

    panels["fit"].scatter(predicted, test.enrichment, 7, BLUE, alpha=0.4, linewidths=0)
    correlation = np.corrcoef(predicted, test.enrichment)[0, 1]
    panels["fit"].set_title(f"{len(test):,} held-out promoters: r = {correlation:.2f}")
    panels["fit"].set(xlabel="predicted activity, log₂", ylabel="measured activity, log₂")
    motif.plot(panels["logo"]).set_title("The first motif is the TATA box")
    named = {str(row): sequence for row, sequence in table.sequence.items()}
    best = best_sites(motif, named, strands="forward")
    activity = table.enrichment[best.index.astype(int)]
    bins = activity.groupby(best.middle.to_numpy() // 10 * 10 + 5)
    effect = panels["effect"]
    effect.errorbar(
        bins.mean().index, bins.mean(), bins.sem(), fmt="o-", color=BLUE, label="with a site"
    )
    without = table.enrichment.drop(activity.index).mean()
    effect.axhline(without, color=RED, linestyle="--", label="without a site")
    effect.set(xlabel="position of its best site in the promoter, bp", ylabel="mean activity, log₂")
    effect.legend(loc="center right", bbox_to_anchor=(1, 0.3))
    return figure


def rna(runs: Runs) -> Figure:
    files = {"PUM2": "rna/PUM2", "QKI": "clip/QKI"}
    figure = new_figure(1.8)
    for axes, (protein, file) in zip(figure.subplots(1, 2), files.items(), strict=True):
        sequences = runs.data / f"{file}.train.fa.gz"
        folder = runs.run(protein.lower(), "discover", sequences, "--alphabet", "rna")
        cknseq.load_results(folder).motifs[0].plot(axes).set(title=protein, xlabel="position")
    return figure
