"""What a reader should know about a search, in sentences for the log and the report."""

from cknseq.datasets.dataset import Dataset
from cknseq.discovery.findings import Evaluation, Results
from cknseq.enrichment.preparation import Matching
from cknseq.formats.tsv import scientific

MIN_INDEPENDENT = 0.8  # Of the positives. With fewer, the reader is told.
FEW_POSITIVES = 200  # With fewer, a motif in a tenth of them often goes unseen.
TELLING_AUROC = 0.65  # Well beyond chance, on a held-out part of that many.


def side_names(dataset: Dataset, against: bool = False) -> tuple[str, str]:
    """The sequences that a motif was found in, and those that they were compared with."""
    return dataset.kind.sides[against]


def negatives_in_words(matching: Matching, dataset: Dataset) -> str:
    """The negatives of the motif test."""
    if not matching.shuffled:
        return dataset.kind.words
    return f"genomic windows, and shuffles for {matching.shuffled:,} that the genome cannot match"


def matching_remarks(matching: Matching, dataset: Dataset) -> list[str]:
    remarks, (ours, theirs) = [], side_names(dataset)
    if matching.has_gap and dataset.kind.is_given:
        (gc, their_gc, _), (cpg, their_cpg, _) = matching.gc, matching.cpg
        remarks.append(
            f"the {ours} have {gc:.0%} GC and {cpg:.1%} CpG, and the {theirs} {their_gc:.0%} "
            f"and {their_cpg:.1%}; motifs are tested only among sequences of like composition, "
            "but a model's scores include this gap"
        )
    if matching.shuffled:
        remarks.append(
            f"the genome has too few windows to match the GC and CpG of {matching.shuffled:,} of "
            f"{matching.positives:,} positives, as for CpG islands, so their shuffles stand in "
            "as negatives of the motif test"
        )
    if matching.independent < MIN_INDEPENDENT * matching.positives:
        remarks.append(
            f"the {matching.positives:,} {ours} count as {matching.independent:,}: copies "
            "count once, and sequence without comparable negatives not at all"
        )
    return remarks


def reasons_for_no_motif(results: Results, evaluation: Evaluation) -> list[str]:
    """Why the search may have found nothing, the likeliest reason first."""
    reasons, dataset = [], evaluation.dataset
    auroc = evaluation.assessment.summary.get("auroc", 0)
    for miss in evaluation.near_misses[:1]:
        like = f", like {miss.motif.printed_name}" * bool(miss.motif.usual_name)
        evalue = scientific(miss.motif.log10_evalue or 0)
        reasons.append(
            f"the nearest miss is {miss.motif.core} (E={evalue}{like}): {miss.rejection}"
        )
    for known in [test for test in evaluation.known if test.is_significant and not test.flags][:1]:
        reasons.append(f"known motifs need less evidence, and {known.motif.usual_name} is enriched")
    if (count := evaluation.matching.independent) < FEW_POSITIVES:
        reasons.append(f"{count:,} distinct positives show only a motif that many of them have")
    if evaluation.matching.has_gap:
        sides = "high and low values" if dataset.has_values else "the classes"
        reasons.append(f"{sides} differ in composition, which is no motif")
    elif auroc > TELLING_AUROC and count >= FEW_POSITIVES:
        reasons.append(
            f"the model tells the classes apart (auROC {auroc:.2f}), so they may differ in "
            "composition or repeats"
        )
    if dataset.peak_width > 2 * dataset.positives.sequences.lengths.max():
        reasons.append("the peaks are much wider than the windows; try --window given")
    if dataset.positives.coordinates:
        reasons.append("the peaks may be from another assembly than the genome")
    if results.model.architecture.alphabet != "protein" and not dataset.has_values:
        reasons.append("the protein may bind indirectly, or without a preferred sequence")
    return reasons
