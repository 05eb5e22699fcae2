"""The files of an output folder."""

import json
from collections.abc import Sequence
from functools import partial

from cknseq.discovery.findings import Results
from cknseq.files.writing import Content
from cknseq.formats.homer import format_homer
from cknseq.formats.jaspar import format_jaspar
from cknseq.formats.meme import format_meme
from cknseq.formats.transfac import format_transfac
from cknseq.formats.tsv import ResultTable, RowTable
from cknseq.model.weights import Weights
from cknseq.motifs.logo import logo_svg
from cknseq.motifs.matrix import Motif
from cknseq.report.charts import chart_svg, charts_of
from cknseq.report.known import KNOWN_COLUMNS, SPACING_COLUMNS, known_rows, spacing_rows
from cknseq.report.mutations import mutation_charts, mutation_table
from cknseq.report.page import render_page
from cknseq.report.profiles import profiles_of
from cknseq.report.site_blocks import sorted_bed
from cknseq.report.site_charts import site_charts
from cknseq.report.sites import SiteTable, list_sites, record_table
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


def result_tables(results: Results) -> dict[str, ResultTable]:
    """The folder's tables, by their files' names."""
    tables: dict[str, ResultTable] = {"motifs.tsv": motif_table(results.findings, results)}
    if (evaluation := results.evaluation) is None:
        return tables
    tables |= {
        "sites.tsv": SiteTable(partial(list_sites, results)),
        CANDIDATES_FILE: candidate_table([results]),
        KNOWN_FILE: RowTable(KNOWN_COLUMNS, known_rows(evaluation.known, evaluation.depleted)),
        SPACINGS_FILE: RowTable(SPACING_COLUMNS, spacing_rows(evaluation.spacings)),
        RECORDS_FILE: record_table(results, evaluation.dataset.positives.names),
    }
    if evaluation.dataset.negatives:
        tables[AGAINST_FILE] = motif_table(results.against, results)
    if results.mutations:
        tables[MUTATIONS_FILE] = mutation_table(results, results.mutations)
    return tables


def other_files(
    results: Results, command: str | None, has_trained: bool = True
) -> dict[str, Content]:
    """The content of each file that is not among `result_tables`, by its name within the folder.

    Args:
        has_trained: Whether this run trained the model.
    """
    files = matrix_files([finding.motif for finding in results.findings], results.model)
    files["against.meme"] = _meme([finding.motif for finding in results.lowering], results.model)
    for finding in results.findings + results.against:
        files |= logo_files(finding.motif, ", ".join(finding.flags), results.options.formats)
    if (evaluation := results.evaluation) is None:
        return files
    if evaluation.dataset.positives.coordinates:
        files[SITES_BED] = sorted_bed(list_sites(results))
    files["metrics.json"] = json.dumps(metrics(results, evaluation), indent=2) + "\n"
    charts = site_charts(profiles_of(results).values()) | charts_of(results, evaluation)
    charts |= mutation_charts(results)
    drawn = {name: chart_svg(chart) for name, chart in charts.items()}
    files |= {f"figures/{name}.svg": svg for name, svg in drawn.items()}
    files["report.html"] = render_page(results, evaluation, drawn, command, has_trained)
    for suffix in set(results.options.formats) - {"svg"}:
        from cknseq.report.plotting import plot_chart

        for name, chart in charts.items():
            files[f"figures/{name}.{suffix}"] = plot_chart(chart, suffix)
    return files


def matrix_files(motifs: list[Motif], model: Weights) -> dict[str, Content]:
    texts = [_meme(motifs, model)]
    if model.alphabet is not PROTEIN:  # The other formats have four columns.
        texts += [format_jaspar(motifs), format_homer(motifs), format_transfac(motifs)]
    return dict(zip(MATRIX_FILES, texts, strict=False))


def _meme(motifs: list[Motif], model: Weights) -> str:
    return format_meme(motifs, model.has_unstranded_motifs, model.alphabet.letters)


def logo_files(motif: Motif, flags: str, formats: Sequence[str]) -> dict[str, bytes]:
    name = f"{motif.name}: {motif.printed_name}" if motif.usual_name else motif.name
    title = f"{name} ({flags})" if flags else name
    images = {"svg": logo_svg(motif.probabilities, title, motif.letters)}
    for image_format in set(formats) - {"svg"}:
        from cknseq.motifs.plotting import plot_logo

        images[image_format] = plot_logo(motif.probabilities, title, image_format, motif.letters)
    return {f"logos/{motif.name}.{suffix}": image for suffix, image in images.items()}
