"""Attributions, saturation mutagenesis and k-mer weights."""

import io
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cknseq.analysis.attribution import hypothetical_attributions, mutagenesis
from cknseq.analysis.words import listed_words, word_weights
from cknseq.api.arguments import as_model, check_output_folder, one_task, reader_for, warn_unscored
from cknseq.checks import check_choice, check_range
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike
from cknseq.files.writing import write_folder
from cknseq.formats.sequence_file import Source
from cknseq.formats.tsv import format_tsv
from cknseq.fused.backend import Backend, choose_backend
from cknseq.fused.kmers import WIDEST_TABLE
from cknseq.fused.tables import Floats
from cknseq.model.network import Model
from cknseq.model.scoring import on_device, score
from cknseq.options import EXPLAINED_LOGOS, IMAGE_FORMATS

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_ARRAYS = ("one_hot", "attributions", "hypothetical", "mutagenesis")
_TABLE = "sequences.tsv"
_LOGO_FILE = re.compile(r"logos/sequence_\d+\.(svg|png|pdf)")
_MOST_CELLS = 200_000_000


@dataclass(frozen=True, eq=False)
class Explanation:
    """What `explain` gives. The last four are (sequences, letters, longest), padded with zeros.

    Attributes:
        attributions: At the letters that are there; a sequence's sum to its score less the bias.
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


def explain(
    model: Model | PathLike,
    source: Source,
    output: PathLike | None = None,
    *,
    task: str | None = None,
    genome: PathLike | None = None,
    window: int | None = None,
    mask_lowercase: bool = False,
    logos: int = EXPLAINED_LOGOS,
    formats: Sequence[str] = (),
    **compute: Any,
) -> Explanation:
    """Each letter's part in the score, which is also written to the folder `output`.

    Args:
        logos: How many of the highest-scoring sequences to draw.
    """
    check_range("logos", logos, (0, 10_000))
    for image_format in formats:
        check_choice("formats", image_format, IMAGE_FORMATS)
    check_output_folder(output, (_TABLE, *(f"{one}.npz" for one in _ARRAYS)), model, source, genome)
    model = one_task(as_model(model), task)
    records = reader_for(model, genome, window, mask_lowercase).read(source)
    sequences = records.sequences
    if len(sequences) * sequences.lengths.max() > (most := _MOST_CELLS // model.alphabet.size):
        raise DataError(
            f"{records.source}: {len(sequences):,} sequences of up to {sequences.lengths.max():,} "
            f"letters are over the {most:,} positions that fit; explain them in parts"
        )
    backend = choose_backend(model.first_layer, **compute)
    model = on_device(model, backend)
    with backend.active():
        scores, changes = score(model, sequences, backend), mutagenesis(model, sequences, backend)
    warn_unscored(records, scores, model)
    with Backend("reference", backend.device, backend.threads).active():
        hypothetical = hypothetical_attributions(model, sequences, backend)
    one_hot = (sequences.padded()[:, None] == np.arange(model.alphabet.size)[:, None]).astype(
        np.int8
    )
    arrays = one_hot, hypothetical * one_hot, hypothetical, changes
    bias = model.head.bias.item()
    explanation = Explanation(records.names, sequences.lengths, scores[:, 0], bias, *arrays)
    if output is not None:
        write_folder(
            output, _files(explanation, logos, formats, model.alphabet.letters), _LOGO_FILE
        )
        log.info(f"wrote {output}")
    return explanation


def kmers(model: Model | PathLike, **options: Any) -> "pd.Series[float]":
    """The weight of every k-mer, by k-mer.

    Args:
        options: `task`; `length`, by default the model's width up to 12; and `stranded`, to
            keep a k-mer apart from its reverse complement.
    """
    import pandas as pd

    words, weights = zip(*kmer_parts(model, **options), strict=True)
    index = pd.Index([word for part in words for word in part], name="kmer")
    return pd.Series(np.concatenate(weights), index, name="weight")


def kmer_parts(
    model: Model | PathLike,
    *,
    task: str | None = None,
    length: int | None = None,
    stranded: bool = False,
) -> Iterator[tuple[list[str], Floats]]:
    model = one_task(as_model(model), task)
    if model.architecture.is_deep or model.alphabet.size != 4:
        raise OptionError("only a one-layer model of DNA or RNA is a table of k-mer weights")
    longest = min(model.architecture.width, WIDEST_TABLE)
    length = longest if length is None else length
    check_range("length", length, (1, longest))
    if length < model.architecture.width:
        log.info(
            f"each word has the mean weight of the {model.architecture.width}-mers that hold it"
        )
    stranded |= model.architecture.strand_count == 1
    return listed_words(word_weights(model, length), stranded, model.alphabet.letters)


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
