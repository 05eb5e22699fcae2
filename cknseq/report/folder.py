"""The files of an output folder."""

import io
import json
from collections.abc import Iterable, Sequence

import numpy as np

from cknseq.discovery.findings import Results
from cknseq.formats.homer import format_homer
from cknseq.formats.jaspar import format_jaspar
from cknseq.formats.meme import format_meme
from cknseq.formats.transfac import format_transfac
from cknseq.formats.tsv import format_tsv
from cknseq.model.weights import Weights
from cknseq.motifs.logo import logo_svg
from cknseq.motifs.matrix import Motif
from cknseq.report.charts import chart_svg, charts_of
from cknseq.report.known import KNOWN_COLUMNS, SPACING_COLUMNS, known_rows, spacing_rows
from cknseq.report.mutations import mutation_charts, mutation_table
from cknseq.report.page import render_page
from cknseq.report.profiles import profiles_of
from cknseq.report.site_charts import site_charts
from cknseq.report.sites import count_table, list_sites, site_bed, site_table
from cknseq.report.tables import candidate_table, metrics, motif_table
from cknseq.sequences import PROTEIN

MODEL_FILE = "model.ckn"
MATRIX_FILES = ("motifs.meme", "motifs.jaspar", "motifs.homer", "motifs.transfac")
MOTIF_FILES = (*MATRIX_FILES, "motifs.tsv", "against.meme")
EVALUATION_FILES = ("sites.tsv", "metrics.json", "report.html")
SITES_BED, CANDIDATES_FILE, USAGE_FILE = "sites.bed", "candidates.tsv", "usage.tsv"
KNOWN_FILE, SPACINGS_FILE = "known.tsv", "spacings.tsv"
RECORDS_FILE, AGAINST_FILE = "records.tsv", "against.tsv"
ENRICHMENT_FILE, MUTATIONS_FILE = "enrichment.tsv", "mutations.tsv"
# A folder of tested motifs may lack these.
OPTIONAL_FILES = (
    *(SITES_BED, CANDIDATES_FILE, KNOWN_FILE, SPACINGS_FILE),
    *(RECORDS_FILE, AGAINST_FILE, MUTATIONS_FILE),
)
# Files that a reader would take for part of the latest results in their folder.
LOOKALIKES = (
    *(*MOTIF_FILES, *EVALUATION_FILES, *OPTIONAL_FILES, USAGE_FILE, ENRICHMENT_FILE),
    *(f"logos/{kind}_*" for kind in ("motif", "against", "filter")),
    *(
        f"figures/{kind}_*"
        for kind in ("positions", "ranks", "map", "spacing", "model", "mutations")
    ),
    "tasks/*/motifs.tsv",
)


def render_files(
    results: Results, command: str | None, has_trained: bool = True
) -> dict[str, bytes]:
    """The content of each file, by its name within the folder.

    Args:
        has_trained: Whether this run trained the model.
    """
    motifs = [finding.motif for finding in results.findings]
    against = [finding.motif for finding in results.lowering]
    strands = 1 + results.model.has_unstranded_motifs
    texts = matrix_files(motifs, results.model) | {
        "motifs.tsv": "".join(motif_table(results.findings, results)),
        "against.meme": _meme(against, results.model),
    }
    files = dict[str, bytes]()
    if evaluation := results.evaluation:
        positives = evaluation.dataset.positives
        files["sites.tsv"] = encoded(site_table(list_sites(results.findings, positives, strands)))
        if positives.coordinates:
            files[SITES_BED] = encoded(site_bed(list_sites(results.findings, positives, strands)))
        texts[CANDIDATES_FILE] = "".join(candidate_table([results]))
        texts["metrics.json"] = json.dumps(metrics(results, evaluation), indent=2) + "\n"
        texts[KNOWN_FILE] = "".join(
            format_tsv(KNOWN_COLUMNS, known_rows(evaluation.known, evaluation.depleted))
        )
        texts[SPACINGS_FILE] = "".join(
            format_tsv(SPACING_COLUMNS, spacing_rows(evaluation.spacings))
        )
        rows = (one.occurrences.sites.rows for one in results.findings if one.occurrences)
        counts = [np.bincount(one, minlength=len(positives)) for one in rows]
        texts[RECORDS_FILE] = "".join(
            count_table(positives.names, [one.name for one in motifs], counts)
        )
        if evaluation.dataset.negatives:
            texts[AGAINST_FILE] = "".join(motif_table(results.against, results))
        if results.mutations:
            texts[MUTATIONS_FILE] = "".join(mutation_table(results, results.mutations))
        charts = site_charts(profiles_of(results).values()) | charts_of(results, evaluation)
        charts |= mutation_charts(results)
        drawn = {name: chart_svg(one) for name, one in charts.items()}
        texts |= {f"figures/{name}.svg": one for name, one in drawn.items()}
        texts["report.html"] = render_page(results, evaluation, drawn, command, has_trained)
    files |= {name: text.encode(errors="replace") for name, text in texts.items()}
    for suffix in set(results.options.formats) - {"svg"} if evaluation else ():
        from cknseq.report.plotting import plot_chart

        files |= {
            f"figures/{name}.{suffix}": plot_chart(one, suffix) for name, one in charts.items()
        }
    for finding in results.findings + results.against:
        files |= logo_files(finding.motif, ", ".join(finding.flags), results.options.formats)
    return files


def encoded(chunks: Iterable[str]) -> bytes:
    """Without holding a large table twice."""
    content = io.BytesIO()
    content.writelines(chunk.encode(errors="replace") for chunk in chunks)
    return content.getvalue()


def matrix_files(motifs: list[Motif], model: Weights) -> dict[str, str]:
    texts = [_meme(motifs, model)]
    if model.alphabet is not PROTEIN:  # The other formats have four columns.
        texts += [format_jaspar(motifs), format_homer(motifs), format_transfac(motifs)]
    return dict(zip(MATRIX_FILES, texts, strict=False))


def _meme(motifs: list[Motif], model: Weights) -> str:
    return format_meme(motifs, model.has_unstranded_motifs, model.alphabet.letters)


def logo_files(motif: Motif, flags: str, formats: Sequence[str]) -> dict[str, bytes]:
    title = (
        motif.name
        + f": {motif.printed_name}" * bool(motif.usual_name)
        + f" ({flags})" * bool(flags)
    )
    images = {"svg": logo_svg(motif.probabilities, title, motif.letters)}
    for image_format in (one for one in formats if one != "svg"):
        from cknseq.motifs.plotting import plot_logo

        images[image_format] = plot_logo(motif.probabilities, title, image_format, motif.letters)
    return {f"logos/{motif.name}.{suffix}": image for suffix, image in images.items()}
