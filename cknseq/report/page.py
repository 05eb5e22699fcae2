"""report.html: one file, with no script and nothing to fetch."""

from functools import partial
from urllib.parse import quote

from cknseq.discovery.findings import Evaluation, Results
from cknseq.enrichment.known import KNOWN_Q
from cknseq.formats.meme import format_meme
from cknseq.formats.motif_file import is_taxon
from cknseq.motifs.matrix import Motif
from cknseq.report import known, mutations, placement, remarks
from cknseq.report.answer import answer
from cknseq.report.charts import spacing_figures
from cknseq.report.methods import database_names, methods_paragraph
from cknseq.report.profiles import profiles_of
from cknseq.report.tables import motif_row
from cknseq.report.templating import render

OPEN_MOTIFS = 3  # The others are folded away.
OPEN_SPACING_FIGURES, MAX_SPACING_FIGURES = 9, 45  # figures/ has all.


def render_page(
    results: Results,
    evaluation: Evaluation,
    charts: dict[str, str],
    command: str | None,
    has_trained: bool,
) -> str:
    """The page of one task. `charts` are SVG, by their names."""
    letters = results.model.alphabet.letters
    both_strands = results.model.has_unstranded_motifs

    def download(motifs: list[Motif]) -> str:
        return "data:text/plain;charset=utf-8," + quote(format_meme(motifs, both_strands, letters))

    expected = answer(results)
    said = expected.text if expected else ""
    raising = [finding for finding in results.findings if not finding.candidate.against]
    tested = evaluation.matching, evaluation.dataset
    return render(
        "report.html",
        letters,
        download=download,
        motif_row=motif_row,
        known=known,
        pairs=mutations,
        placement=placement,
        results=results,
        evaluation=evaluation,
        sides_of=partial(remarks.side_names, evaluation.dataset),
        compared_with=partial(remarks.negatives_in_words, *tested),
        is_named=results.model.alphabet.name == "dna" or not is_taxon(results.options.database),
        database=database_names(results.options, cites=False),
        cited=database_names(results.options, cites=True),
        charts=charts,
        answer=expected,
        pair_results=mutations.mutation_sentences(results.mutations, said),
        families=known.enriched_families(evaluation.known, raising),
        depleted=known.enriched_families(evaluation.depleted, results.lowering),
        spacings=spacing_figures(evaluation.spacings),
        spacing_limits=(OPEN_SPACING_FIGURES, MAX_SPACING_FIGURES),
        open_motifs=OPEN_MOTIFS,
        profiles=profiles_of(results),
        methods=methods_paragraph(results, evaluation, has_trained),
        known_q=KNOWN_Q,
        command=command,
        remarks=results.taxon_remarks + remarks.matching_remarks(*tested),
        reasons=remarks.reasons_for_no_motif(results, evaluation),
    )
