"""report.html: one file, with no script and nothing to fetch."""

from pathlib import Path
from urllib.parse import quote

import numpy as np

from cknseq.datasets.dataset import NEGATIVES_IN_WORDS
from cknseq.discovery.findings import Evaluation, Results
from cknseq.formats.meme import format_meme
from cknseq.formats.motif_file import JASPAR_RELEASE, is_taxon
from cknseq.motifs.matrix import Motif
from cknseq.report import figures
from cknseq.report.remarks import matching_remarks, reasons_for_no_motif
from cknseq.report.tables import motif_row
from cknseq.report.templating import render


def render_page(results: Results, evaluation: Evaluation, command: str | None) -> str:
    letters = results.model.alphabet.letters
    both_strands = results.model.architecture.strand_count == 2

    def download(motifs: list[Motif]) -> str:
        return "data:text/plain;charset=utf-8," + quote(format_meme(motifs, both_strands, letters))

    ranking, database = evaluation.ranking, results.options.database
    losses = np.array(results.model.metadata.loss_curve)
    top_loss = max(0.7, float(np.ceil(10 * losses.max(initial=0))) / 10)
    return render(
        "report.html",
        letters,
        download=download,
        motif_row=motif_row,
        results=results,
        evaluation=evaluation,
        both_strands=both_strands,
        scores=ranking.summary(),
        negatives=NEGATIVES_IN_WORDS[evaluation.dataset.negatives_kind],
        is_named=results.model.architecture.alphabet == "dna" or not is_taxon(database),
        is_jaspar=is_taxon(database),
        database=f"{JASPAR_RELEASE}, {database}" if is_taxon(database) else Path(database).name,
        roc=figures.polyline(np.r_[0, ranking.false_positive_rate], np.r_[0, ranking.recall]),
        precision=figures.polyline(ranking.recall, ranking.precision),
        loss=len(losses) and figures.polyline(np.linspace(0, 1, len(losses)), losses / top_loss),
        top_loss=top_loss,
        command=command,
        remarks=matching_remarks(evaluation),
        reasons=reasons_for_no_motif(results, evaluation),
    )
