"""report.html: one file, with no script and nothing to fetch."""

from functools import partial
from urllib.parse import quote

from cknseq.datasets.dataset import NEGATIVES_IN_WORDS
from cknseq.discovery.findings import Evaluation, Results
from cknseq.enrichment.known import KNOWN_Q
from cknseq.formats.meme import format_meme
from cknseq.formats.motif_file import is_taxon
from cknseq.motifs.matrix import Motif
from cknseq.report import settings
from cknseq.report.answer import answer
from cknseq.report.charts import spacing_figures
from cknseq.report.known import adds_to, enriched_families, short_name
from cknseq.report.methods import database_names, methods_paragraph
from cknseq.report.mutations import margin, mutation_sentences, signed
from cknseq.report.placement import bounds_in_words, placement_in_words, top_in_words
from cknseq.report.profiles import profiles_of
from cknseq.report.remarks import (
    matching_remarks,
    negatives_in_words,
    reasons_for_no_motif,
    side_names,
    taxon_remarks,
)
from cknseq.report.tables import motif_row
from cknseq.report.templating import render


def render_page(
    results: Results,
    evaluation: Evaluation,
    charts: dict[str, str],
    command: str | None,
    has_trained: bool,
) -> str:
    """`charts` are SVG, by their names."""
    letters = results.model.alphabet.letters
    both_strands = results.model.has_unstranded_motifs

    def download(motifs: list[Motif]) -> str:
        return "data:text/plain;charset=utf-8," + quote(format_meme(motifs, both_strands, letters))

    assessment, database = evaluation.assessment, results.options.database
    profiles, expected = profiles_of(results), answer(results)
    return render(
        "report.html",
        letters,
        download=download,
        motif_row=motif_row,
        results=results,
        evaluation=evaluation,
        both_strands=both_strands,
        assessment=assessment,
        has_values=evaluation.dataset.has_values,
        sides_of=partial(side_names, evaluation.dataset),
        negatives=NEGATIVES_IN_WORDS,
        compared_with=partial(negatives_in_words, evaluation.matching, evaluation.dataset),
        is_named=results.model.architecture.alphabet == "dna" or not is_taxon(database),
        database=database_names(results.options, cites=False),
        cited=database_names(results.options, cites=True),
        charts=charts,
        answer=expected,
        mutations=results.mutations,
        pair_results=mutation_sentences(results.mutations, expected.text if expected else ""),
        signed=signed,
        margin=margin,
        families=enriched_families(
            evaluation.known, [one for one in results.findings if not one.candidate.against]
        ),
        depleted=enriched_families(evaluation.depleted, results.lowering),
        spacings=spacing_figures(evaluation.spacings),
        adds_to=adds_to,
        short_name=short_name,
        profiles=profiles,
        has_positions=any(profile.is_positional for profile in profiles.values()),
        in_words=placement_in_words,
        top_in_words=top_in_words,
        bounds_in_words=bounds_in_words,
        methods=methods_paragraph(results, evaluation, has_trained),
        settings=settings,
        known_q=KNOWN_Q,
        command=command,
        choices="; ".join(results.model.metadata.choices.values()),
        remarks=taxon_remarks(results) + matching_remarks(evaluation.matching, evaluation.dataset),
        reasons=reasons_for_no_motif(results, evaluation),
    )
