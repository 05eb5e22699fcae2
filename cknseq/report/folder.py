"""The files of an output folder."""

import json
import re

from cknseq.analysis.results import Results
from cknseq.formats.homer import format_homer
from cknseq.formats.jaspar import format_jaspar
from cknseq.formats.meme import format_meme
from cknseq.formats.transfac import format_transfac
from cknseq.motifs.logo import render_logo
from cknseq.report.page import render_page
from cknseq.report.tables import metrics, motif_table, site_table

MODEL_FILE = "model.ckn"
MOTIF_FILES = (
    "motifs.meme",
    "motifs.jaspar",
    "motifs.homer",
    "motifs.transfac",
    "motifs.tsv",
    "against.meme",
)
TRIAL_FILES = ("sites.tsv", "metrics.json", "report.html")
LOGO_FILE = re.compile(r"logos/(motif|against|filter)_\d+\.(svg|png|pdf)")


def render_files(results: Results, command: str | None) -> dict[str, bytes]:
    """The content of each file, by its name within the folder."""
    motifs = [finding.motif for finding in results.findings]
    against = [finding.motif for finding in results.against]
    strands = results.model.architecture.strand_count
    texts = {
        "motifs.meme": format_meme(motifs, strands == 2),
        "motifs.jaspar": format_jaspar(motifs),
        "motifs.homer": format_homer(motifs),
        "motifs.transfac": format_transfac(motifs),
        "motifs.tsv": "".join(motif_table(results.findings)),
        "against.meme": format_meme(against, strands == 2),
    }
    if trial := results.trial:
        sites = site_table(results.findings, trial.split.whole.positives, strands)
        texts["sites.tsv"] = "".join(sites)
        texts["metrics.json"] = json.dumps(metrics(results, trial), indent=2) + "\n"
        texts["report.html"] = render_page(results, trial, command)
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    for finding in results.findings + results.against:
        motif = finding.motif
        title = f"{motif.name} ({', '.join(finding.flags)})" if finding.flags else motif.name
        for image_format in dict.fromkeys(["svg", *results.options.formats]):
            logo = render_logo(motif.probabilities, title, image_format)
            files[f"logos/{motif.name}.{image_format}"] = logo
    return files
