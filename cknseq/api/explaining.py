"""Attributions, saturation mutagenesis and k-mer weights."""

import io
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cknseq.api.arguments import (
    ModelOrPath,
    as_weights,
    check_output_folder,
    one_task,
    reader_for,
    warn_unscored,
)
from cknseq.backends.choice import choose_backend
from cknseq.backends.compiled.kmers import MAX_TABLE_WIDTH
from cknseq.checks import check_choice, check_range
from cknseq.errors import DataError, OptionError
from cknseq.files.ownership import write_results
from cknseq.files.reading import PathLike
from cknseq.formats.layouts import Choices, Columns
from cknseq.formats.sequence_file import Source
from cknseq.formats.tsv import format_tsv
from cknseq.formats.variants import is_vcf_file
from cknseq.inference.attribution import hypothetical_attributions, mutagenesis
from cknseq.inference.kmers import kmer_weights, listed_kmers
from cknseq.inference.scoring import score
from cknseq.limits import MAX_EXPLAINED_VALUES
from cknseq.options import EXPLAINED_LOGOS, IMAGE_FORMATS, VariantOptions, options_from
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


def explain(
    model: ModelOrPath,
    source: Source,
    output: PathLike | None = None,
    *,
    task: str | None = None,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    mask_lowercase: bool = False,
    logos: int = EXPLAINED_LOGOS,
    formats: Sequence[str] = (),
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> Explanation:
    """Per-base contributions to the score, which are also written to the folder `output`.

    Args:
        source: Sequences; or peaks or a VCF, with `genome`. Each allele of a VCF gives two rows,
            REF and ALT.
        logos: How many of the highest-scoring sequences to draw, or of the variants with the
            largest impact.
    """
    check_range("logos", logos, (0, 10_000))
    for image_format in formats:
        check_choice("formats", image_format, IMAGE_FORMATS)
    check_output_folder(output, (_TABLE, *(f"{one}.npz" for one in _ARRAYS)), model, source, genome)
    weights = one_task(as_weights(model), task)
    limit, variants = MAX_EXPLAINED_VALUES // weights.alphabet.size, None
    if isinstance(source, str | os.PathLike) and is_vcf_file(source):
        from cknseq.api.explaining_variants import ExplainedVariants

        options = options_from(VariantOptions, locals() | {"formats": ()})
        variants = ExplainedVariants.of(weights, source, genome, options, mask_lowercase, limit)
        records, chosen = variants.records, variants.backend
    else:
        reader = reader_for(weights, genome, window, mask_lowercase)
        records = reader.read(source, Choices(layout, columns, reads_labels=False))
        chosen = choose_backend(weights.architecture, backend, device, threads)
    sequences = records.sequences
    if len(sequences) * sequences.lengths.max() > limit:
        raise DataError(
            f"{records.source}: {len(sequences):,} sequences of up to {sequences.lengths.max():,} "
            f"letters are over the {limit:,} positions that fit; explain them in parts"
        )
    scores, one_hot = score(weights, sequences, chosen), sequences.one_hot().astype(np.int8)
    warn_unscored(records, scores, weights)
    hypothetical = hypothetical_attributions(weights, sequences, chosen)
    arrays = one_hot, hypothetical * one_hot, hypothetical, mutagenesis(weights, sequences, chosen)
    bias, letters = weights.in_units(weights.bias).item(), weights.alphabet.letters
    explanation = Explanation(records.names, sequences.lengths, scores[:, 0], bias, *arrays)
    if output is not None:
        files = _files(explanation, 0 if variants else logos, formats, letters)
        files |= variants.pictures(logos, formats) if variants else {}
        write_results(output, files, "explain", ["logos/sequence_*", "logos/variant_*"])
        log.info(f"wrote {output}")
    return explanation


def kmers(
    model: ModelOrPath,
    *,
    task: str | None = None,
    length: int | None = None,
    stranded: bool = False,
) -> "pd.Series[float]":
    """The weight of every k-mer, by k-mer.

    Args:
        length: By default the model's width, up to 12.
        stranded: Keep a k-mer apart from its reverse complement.
    """
    import pandas as pd

    words, weights = zip(*kmer_parts(model, task, length, stranded)[2], strict=True)
    index = pd.Index([word for part in words for word in part], name="kmer")
    return pd.Series(np.concatenate(weights), index, name="weight")


def kmer_parts(
    model: ModelOrPath, task: str | None, length: int | None, stranded: bool
) -> tuple[float, float, Iterator[tuple[list[str], Floats]]]:
    """The model's bias, the mean weight of all k-mers, and the k-mers with theirs."""
    weights = one_task(as_weights(model), task)
    if weights.architecture.is_deep or weights.alphabet.size != 4:
        raise OptionError("only a one-layer model of DNA or RNA is a table of k-mer weights")
    width = weights.architecture.width
    length = min(width, MAX_TABLE_WIDTH) if length is None else length
    check_range("length", length, (1, min(width, MAX_TABLE_WIDTH)))
    if length < width:
        log.info(f"each word has the mean weight of the {width}-mers that hold it")
    if weights.scales or weights.profile is not None:
        log.info("these weights are before the values' scale, and their mean over any positions")
    stranded |= weights.architecture.strand_count == 1
    table = kmer_weights(weights, length)
    parts = listed_kmers(table, stranded, weights.alphabet.letters)
    return weights.bias.item(), float(table.mean(dtype=np.float64)), parts


def _files(
    explanation: Explanation, logos: int, formats: Sequence[str], letters: str
) -> dict[str, bytes]:
    from cknseq.report.attribution import render_attribution

    names, lengths, scores = explanation.names, explanation.lengths, explanation.scores
    files = {f"{name}.npz": _npz(getattr(explanation, name)) for name in _ARRAYS}
    columns = range(len(names)), names, lengths.tolist(), scores.tolist()
    rows = ((*row, explanation.bias) for row in zip(*columns, strict=True))
    table = format_tsv(("row", "id", "length", "score", "bias"), rows)
    files[_TABLE] = "".join(table).encode(errors="replace")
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
