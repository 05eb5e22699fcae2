"""Attributions, saturation mutagenesis and k-mer weights."""

import io
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

import numpy as np

from cknseq.api.arguments import (
    as_weights,
    backend_for,
    check_output_folder,
    check_peak_options,
    one_task,
    reader_for,
    warn_unscored,
)
from cknseq.api.public import public
from cknseq.backends.compiled.kmers import MAX_TABLE_WIDTH
from cknseq.checks import check_range
from cknseq.errors import DataError, OptionError
from cknseq.files.ownership import write_results
from cknseq.files.reading import PathLike
from cknseq.files.writing import Content
from cknseq.formats.sequence_file import Source
from cknseq.formats.tsv import format_tsv
from cknseq.formats.variants import is_vcf_file
from cknseq.inference.attribution import hypothetical_attributions, mutagenesis
from cknseq.inference.kmers import kmer_weights, listed_kmers
from cknseq.inference.scoring import score
from cknseq.limits import MAX_EXPLAINED_VALUES
from cknseq.options import (
    EXPLAINED_LOGOS,
    ComputeOptions,
    ImageOptions,
    InputOptions,
    ModelOrPath,
    TaskOptions,
    within,
)
from cknseq.sequences import Floats

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_ARRAYS = ("one_hot", "attributions", "hypothetical", "mutagenesis")
_TABLE = "sequences.tsv"


@dataclass(frozen=True, eq=False)
class Explanation:
    """What `explain` gives. The last four are (sequences, letters, longest), padded with zeros.

    Attributes:
        attributions: Per-base contributions, which sum to the score minus the bias.
        hypothetical: The same for all letters, which is what TF-MoDISco takes.
        mutagenesis: The change of the score if the position had that letter.
    """

    names: list[str]
    lengths: np.ndarray
    scores: np.ndarray
    bias: float
    one_hot: np.ndarray
    attributions: np.ndarray
    hypothetical: np.ndarray
    mutagenesis: np.ndarray

    @property
    def table(self) -> "pd.DataFrame":
        """The content of sequences.tsv."""
        import pandas as pd

        columns = {"id": self.names, "length": self.lengths, "score": self.scores}
        return pd.DataFrame(columns).assign(bias=self.bias)


class ExplainArguments(ComputeOptions, ImageOptions, InputOptions, TaskOptions, kw_only=False):
    model: ModelOrPath
    source: Source
    output: PathLike | None = None
    _: KW_ONLY
    logos: int = within(EXPLAINED_LOGOS, (0, 10_000))


@public(ExplainArguments, order="genome layout mask_lowercase logos formats")
def explain(given: ExplainArguments) -> Explanation:
    """Per-base contributions to the score, which are also written to the folder `output`.

    Args:
        source: Sequences; or peaks or a VCF, with `genome`. Each allele of a VCF gives two rows,
            REF and ALT.
        logos: How many of the highest-scoring sequences to draw, or of the variants with the
            largest impact.
    """
    source, output = given.source, given.output
    names = _TABLE, *(f"{array}.npz" for array in _ARRAYS)
    check_output_folder(output, names, given.model, source, given.genome)
    if output is None:
        given.ignore("logos formats", "without output")
    elif not given.logos:
        given.ignore("formats", "where nothing is drawn")
    weights = one_task(as_weights(given.model), given.task)
    limit = MAX_EXPLAINED_VALUES // weights.alphabet.size
    variants = None
    if isinstance(source, str | os.PathLike) and is_vcf_file(source):
        from cknseq.api.explaining_variants import ExplainedVariants

        variants = ExplainedVariants.of(weights, source, given, limit)
        records, backend = variants.records, variants.effects.tasks[0].predictor.backend
    else:
        records = reader_for(weights, given).read(source, given.choices)
        check_peak_options(given, records)
        backend = backend_for(weights.architecture, given)
    sequences = records.sequences
    if len(sequences) * sequences.lengths.max() > limit:
        raise DataError(
            f"{records.source}: {len(sequences):,} sequences of up to {sequences.lengths.max():,} "
            f"letters are over the {limit:,} positions that fit; explain them in parts"
        )
    scores = score(weights, sequences, backend)
    warn_unscored(records, scores, weights)
    one_hot = sequences.one_hot().astype(np.int8)
    hypothetical = hypothetical_attributions(weights, sequences, backend)
    arrays = one_hot, hypothetical * one_hot, hypothetical, mutagenesis(weights, sequences, backend)
    bias = weights.in_units(weights.bias).item()
    explanation = Explanation(records.names, sequences.lengths, scores[:, 0], bias, *arrays)
    if output is not None:
        logos = 0 if variants else given.logos
        files = _files(explanation, logos, given.formats, weights.alphabet.letters)
        files |= variants.pictures(given.logos, given.formats) if variants else {}
        write_results(output, files, "explain", ["logos/sequence_*", "logos/variant_*"])
        log.info(f"wrote {output}")
    return explanation


class KmerArguments(TaskOptions, kw_only=False):
    model: ModelOrPath
    _: KW_ONLY
    length: int | None = None
    stranded: bool = False


@public(KmerArguments)
def kmers(given: KmerArguments) -> "pd.Series[float]":
    """The weight of every k-mer, by k-mer.

    Args:
        length: By default the model's width, up to 12.
        stranded: Keep a k-mer apart from its reverse complement.
    """
    import pandas as pd

    words, weights = zip(*kmer_parts(given)[2], strict=True)
    index = pd.Index([word for part in words for word in part], name="kmer")
    return pd.Series(np.concatenate(weights), index, name="weight")


def kmer_parts(given: KmerArguments) -> tuple[float, float, Iterator[tuple[list[str], Floats]]]:
    """The model's bias, the mean weight of all k-mers, and the k-mers with theirs."""
    weights = one_task(as_weights(given.model), given.task)
    if weights.architecture.is_deep or weights.alphabet.size != 4:
        raise OptionError("only a one-layer model of DNA or RNA is a table of k-mer weights")
    width = weights.architecture.width
    length = min(width, MAX_TABLE_WIDTH) if given.length is None else given.length
    check_range("length", length, (1, min(width, MAX_TABLE_WIDTH)))
    if length < width:
        log.info(f"each word has the mean weight of the {width}-mers that hold it")
    if weights.scales or weights.profile is not None:
        log.info("these weights are before the values' scale, and their mean over any positions")
    stranded = given.stranded or weights.architecture.strand_count == 1
    table = kmer_weights(weights, length)
    parts = listed_kmers(table, stranded, weights.alphabet.letters)
    return weights.bias.item(), float(table.mean(dtype=np.float64)), parts


def _files(
    explanation: Explanation, logos: int, formats: Sequence[str], letters: str
) -> dict[str, Content]:
    from cknseq.report.attribution import render_attribution

    names, lengths, scores = explanation.names, explanation.lengths, explanation.scores
    files: dict[str, Content] = {
        f"{name}.npz": _npz(getattr(explanation, name)) for name in _ARRAYS
    }
    columns = range(len(names)), names, lengths.tolist(), scores.tolist()
    rows = ((*row, explanation.bias) for row in zip(*columns, strict=True))
    files[_TABLE] = format_tsv(("row", "id", "length", "score", "bias"), rows)
    for row in np.argsort(-scores, kind="stable")[: min(logos, np.isfinite(scores).sum())]:
        name = "".join(filter(str.isprintable, names[row]))[:80]
        arrays = explanation.attributions, explanation.mutagenesis
        attributions, changes = (array[row, :, : lengths[row]] for array in arrays)
        for image_format in dict.fromkeys(["svg", *formats]):
            files[f"logos/sequence_{row}.{image_format}"] = render_attribution(
                attributions, changes, f"{name}: score {scores[row]:.2f}", image_format, letters
            )
    return files


def _npz(array: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.savez(content, array)
    return content.getvalue()
