"""The output folder of `activity`."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from cknseq.files.writing import Content
from cknseq.formats.meme import format_meme
from cknseq.formats.tsv import Cell, format_tsv, scientific
from cknseq.model.storage import serialise
from cknseq.motifs.matrix import LETTERS
from cknseq.options import IMAGE_FORMATS
from cknseq.report.folder import MODEL_FILE, logo_files
from cknseq.report.tables import versions
from cknseq.report.templating import render
from cknseq.samples.measuring import SIGNIFICANT_Q
from cknseq.samples.results import ActivityResults

ACTIVITY_COLUMNS = "motif", "source", "label", "family", "sample", "effect", "z", "q"
MOTIF_COLUMNS = (
    *("motif", "source", "label", "family", "consensus", "match", "match_id", "evalue"),
    *("found_in", "flags", "samples_higher", "samples_lower", "relatives"),
)
FILES = (
    *("activity.tsv", "motifs.tsv", "motifs.meme", "known.meme", "metrics.json", "report.html"),
    *(MODEL_FILE, "deviations.tsv"),
)
LOOKALIKES = *FILES, "logos/motif_*", "figures/heat_map.*"
TOP_MOTIFS, MAX_SUMMARY_LINES = 3, 20


def render_files(results: ActivityResults, command: str | None) -> dict[str, Content]:
    """The content of each file, by its name within the folder."""
    from cknseq.report.heat_map import HeatMap  # These take as long as a small analysis.
    from cknseq.report.heat_map_plotting import plot_heat_map

    discovered = [measured.motif for measured in results.discovered]
    known = [measured.motif for measured in results.motifs[len(discovered) :]]
    heat_map = HeatMap.of(results)
    files: dict[str, Content] = {
        "activity.tsv": format_tsv(ACTIVITY_COLUMNS, activity_rows(results), digits=5),
        "motifs.tsv": format_tsv(MOTIF_COLUMNS, _motif_rows(results)),
        "motifs.meme": format_meme(discovered, results.both_strands),
        "known.meme": format_meme(known, results.both_strands),
        "metrics.json": json.dumps(metrics(results), indent=2) + "\n",
        "report.html": render(
            "activity.html",
            LETTERS,
            results=results,
            heat_map=heat_map,
            mean_pearson=_mean_pearson(results),
            top=TOP_MOTIFS,
            max_q=SIGNIFICANT_Q,
            command=command,
        ),
    }
    if results.deviations is not None:
        pairs = zip(results.cells, results.deviations, strict=True)
        rows = ([cell, *scores.tolist()] for cell, scores in pairs)
        titles = ["cell", *(measured.motif.name for measured in results.motifs)]
        files["deviations.tsv"] = format_tsv(titles, rows, digits=4)
    files |= {MODEL_FILE: serialise(results.model)} if results.model else {}
    for measured in results.discovered:
        files |= logo_files(measured.motif, ", ".join(measured.flags), ())
    images = plot_heat_map(heat_map, IMAGE_FORMATS)
    return files | {f"figures/heat_map.{suffix}": image for suffix, image in images.items()}


def activity_rows(results: ActivityResults) -> Iterator[list[Cell]]:
    activities = results.activities
    cells = np.stack([activities.effects, activities.z, activities.q], axis=2)
    for measured, by_sample in zip(results.motifs, cells, strict=True):
        names = measured.motif.name, measured.source, measured.label, measured.motif.family or None
        for sample, numbers in zip(results.table.samples, by_sample.tolist(), strict=True):
            yield [*names, sample, *numbers]


def metrics(results: ActivityResults) -> dict[str, Any]:
    table = results.table
    return {
        "rows": len(table.values),
        "samples": table.samples,
        "kind": table.kind,
        "normalisation": table.steps,
        "discovered": len(results.discovered),
        "significant": int(results.activities.is_significant.any(1).sum()),
        "mean_pearson": _mean_pearson(results),
        "tasks": results.held_out,
        "inputs": [results.origin],
        "versions": versions(),
    }


def summary_lines(results: ActivityResults) -> Iterator[str]:
    samples, z = results.table.samples, results.activities.z
    for number, sample in enumerate(samples if len(samples) <= MAX_SUMMARY_LINES else ()):
        rows = results.top_motifs(number, 1, TOP_MOTIFS) + results.top_motifs(number, -1, 1)
        named = (f"{results.motifs[row].label} ({z[row, number]:+.1f})" for row in rows)
        yield f"{sample}: {', '.join(named) or 'no motif'}"
    count = results.activities.is_significant.any(1).sum()
    discovered = f"; {len(results.discovered):,} were discovered" * bool(results.model)
    yield f"{count:,} motif(s) have q ≤ {SIGNIFICANT_Q:g} in some sample{discovered}"
    if (pearson := _mean_pearson(results)) is not None:
        yield f"the model's held-out Pearson's r is {pearson:.3f}, as the mean over the samples"


def _mean_pearson(results: ActivityResults) -> float | None:
    by_sample = [scores["pearson"] for scores in results.held_out.values()]
    return round(float(np.mean(by_sample)), 6) if by_sample else None


def _motif_rows(results: ActivityResults) -> Iterator[list[Cell]]:
    signs = np.sign(results.activities.z) * results.activities.is_significant
    for measured, by_sample in zip(results.motifs, signs, strict=True):
        motif = measured.motif
        yield [
            *(motif.name, measured.source, measured.label, motif.family or None, motif.consensus),
            *(name or None for name in measured.match),
            scientific(motif.log10_evalue or 0) if measured.found_in else None,
            ",".join(measured.found_in) or None,
            ",".join(measured.flags),
            int((by_sample > 0).sum()),
            int((by_sample < 0).sum()),
            ",".join(dict.fromkeys(relative.title for relative in measured.relatives)),
        ]
