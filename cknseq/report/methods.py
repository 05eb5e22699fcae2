"""A paragraph for the methods of a paper, which says what this run did."""

from pathlib import Path

import numpy as np

from cknseq.datasets.dataset import Dataset, have_one_length
from cknseq.discovery.findings import Evaluation, Results
from cknseq.enrichment.known import KNOWN_Q
from cknseq.files.reading import PathLike, as_paths
from cknseq.formats.motif_file import is_taxon
from cknseq.formats.taxa import PARTS, RELEASES
from cknseq.model.weights import Weights
from cknseq.options import MotifOptions
from cknseq.report.profiles import SEQUENCE_START, profiles_of
from cknseq.sequences.records import PEAKS, PROMOTERS
from cknseq.version import __version__


def methods_paragraph(results: Results, evaluation: Evaluation, has_trained: bool) -> str:
    """The paragraph. `has_trained` tells `discover` from `logos`, whose model is an earlier one."""
    model = results.model
    searched = _input(model, evaluation.dataset, has_trained)
    sentences = (
        f"Motifs were sought with cknseq {__version__} in {searched}.",
        _comparison(evaluation),
        "Lower-case letters were masked." * model.metadata.mask_lowercase,
        _training(model, evaluation.dataset, has_trained),
        _refinement(model),
        _reporting(results),
        _naming(results, evaluation),
        _further_tests(results, evaluation),
        _pairs(results),
    )
    return " ".join(filter(None, sentences))


def database_names(options: MotifOptions, cites: bool) -> str:
    def name(database: PathLike) -> str:
        if not is_taxon(database):
            return Path(database).name
        taxon, year = PARTS[str(database)]
        citation = f"; Nucleic Acids Research {RELEASES[year]}" * cites
        return f"JASPAR {year} CORE ({'all taxa' if taxon == 'all' else taxon}{citation})"

    return " and ".join(map(name, as_paths(options.database)))


def _input(model: Weights, dataset: Dataset, has_trained: bool) -> str:
    origin, positives = dataset.origins[0], dataset.positives.sequences
    count, length = len(positives), int(np.median(positives.lengths))
    unit = {"dna": "bp", "rna": "nt", "protein": "residues"}[model.architecture.alphabet]
    size = f"{'' if have_one_length(positives) else 'median length '}{length:,} {unit}"
    source = f" from {dataset.inputs[0]['name']}" if dataset.inputs else ""
    if origin.upstream is not None:
        size = f"−{origin.upstream:,} to +{length - origin.upstream:,} bp from the start site"
    elif _are_windows(dataset):
        size = f"windows of {size} around their centres"
    top = has_trained and model.metadata.history.get("training", {}).get("top")
    if origin.kind == PROMOTERS:
        noun = f"the promoters of {count:,} genes"
    elif origin.has_signal and top == count:
        noun = f"the {count:,} strongest peaks"
    else:
        noun = f"{count:,} {origin.kind}"
    assembly = f"; genome {genome}" if (genome := _genome_name(model, dataset)) else ""
    return f"{noun}{source} ({size}{assembly})"


def _are_windows(dataset: Dataset) -> bool:
    are_centred = dataset.origins[0].kind == PEAKS and (dataset.summits == 0.5).all()
    return bool(are_centred) and have_one_length(dataset.positives.sequences)


def _genome_name(model: Weights, dataset: Dataset) -> str:
    """The model's, unless the sequences were cut from a genome of another size."""
    genome, located = model.metadata.genome, dataset.coordinates
    size = located.chromosomes.total if located else None
    return genome[0] if genome and (size == genome[1] or (dataset.background and not size)) else ""


def _comparison(evaluation: Evaluation) -> str:
    dataset, shuffled = evaluation.dataset, evaluation.matching.shuffled
    if dataset.has_values:
        return (
            f"Those with the highest and the lowest values of '{dataset.column}' were each "
            "compared with the other half, and each motif's effect on the "
            f"{'log2 ' * dataset.is_log}value was estimated on held-out sequences."
        )
    name = dataset.inputs[-1]["name"] if dataset.inputs else ""
    count = len(dataset.negatives or ())
    negatives = dataset.kind.methods.format(count=count, name=name)
    if shuffled:
        negatives += f", and with shuffles for {shuffled:,} that the genome could not match"
    if dataset.negatives:
        negatives += ", in strata of similar length and composition"
    return f"They were compared with {negatives}."


def _training(model: Weights, dataset: Dataset, has_trained: bool) -> str:
    metadata = model.metadata
    words = [f"A convolutional kernel network (CKN-seq; Mairal 2017) with {_filters(model)}"]
    words.append("was trained" if has_trained else "had been trained beforehand")
    # Of whole peaks, a model records only the median length.
    if has_trained and metadata.window and _are_windows(dataset):
        words.append(f"on windows of {metadata.window:,} bp")
    if len(metadata.negatives) > 1:
        words.append(f"for {len(metadata.negatives):,} tasks at once")
    if metadata.seed is not None:
        words.append(f"(random seed {metadata.seed})")
    return " ".join(words) + "."


def _filters(model: Weights) -> str:
    """The filters in words. Several widths are stored as one layer, so the history tells them."""
    layers = model.architecture.layers
    widths = model.metadata.history.get("training", {}).get("recipe", {}).get("widths", ())
    if len(layers) == 1 < len(widths):
        return f"{layers[0].filters:,} filters of widths {_listed(list(map(str, widths)))}"
    return " and then ".join(
        f"{layer.filters:,} filters of width {layer.width}" for layer in layers
    )


def _refinement(model: Weights) -> str:
    strands = " on both strands" if model.has_unstranded_motifs else " on the given strand"
    strands *= model.architecture.alphabet != "protein"
    return f"Its filters and enriched words seeded weight matrices, which were refined{strands}."


def _reporting(results: Results) -> str:
    options = results.options
    return (
        f"Up to {options.max_motifs:,} motifs were reported that had an E-value of at most "
        f"{options.evalue:g}, corrected for the search, and excess sites in at least "
        f"{100 * options.min_share:g}% of the sequences."
    )


def _naming(results: Results, evaluation: Evaluation) -> str:
    if not evaluation.known:
        return ""
    name, expressed = database_names(results.options, cites=True), results.options.expressed
    narrowed = " Their names were narrowed to the factors that are expressed."
    return (
        f"Motifs were matched to the {len(evaluation.known):,} matrices of {name} by the method of "
        "Tomtom (Gupta et al. 2007; Tanaka et al. 2011), and those matrices were also tested for "
        f"enrichment (q ≤ {KNOWN_Q:g}).{narrowed * (expressed is not None)}"
    )


def _further_tests(results: Results, evaluation: Evaluation) -> str:
    profiles, tests = profiles_of(results).values(), []
    if not all(profile.is_positional for profile in profiles):
        tests.append("central enrichment")
    for profile in [profile for profile in profiles if profile.is_positional][:1]:
        reference = profile.searched.reference
        tests.append(
            "a preferred position" + f" relative to the {reference}" * (reference != SEQUENCE_START)
        )
    if any(profile.strand for profile in profiles if profile.is_positional):
        tests.append("a preferred strand")
    if not tests:
        return ""
    spacings = " Gaps between sites were tested against the neighbouring gaps."
    return (
        f"Each sequence's best site was used in binomial tests for {_listed(tests)}, with "
        f"Bonferroni's correction for the intervals tried.{spacings * bool(evaluation.spacings)}"
    )


def _pairs(results: Results) -> str:
    if results.mutations is None:
        return ""
    return (
        f"In {len(results.mutations.changes.values):,} pairs of a reference and a mutant, the "
        "change in value was regressed on each motif's number of lost sites, within thirds of the "
        "pairs' means. The effect and its trend over the thirds were tested on ranks, with "
        "standard errors clustered by reference; the changes or their sizes also had to follow the "
        f"losses without regard to the thirds (q ≤ {KNOWN_Q:g})."
    )


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
