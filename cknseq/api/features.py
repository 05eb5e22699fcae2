"""Feature vectors and exact Gram matrices, for other learners."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from cknseq.api.arguments import ModelOrPath, as_weights, reader_for, warn_unscored
from cknseq.backends.choice import choose_backend
from cknseq.backends.torch.threads import torch_threads
from cknseq.checks import check_choice, check_range, thread_count
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike, Paths
from cknseq.formats.layouts import Choices, Columns
from cknseq.formats.sequence_file import Reader, Source
from cknseq.inference.derived_features import derived_features
from cknseq.inference.gram import Gram, convolutional_gram, counts_matches, self_kernels
from cknseq.inference.scoring import responses
from cknseq.limits import MAX_EXACT_KERNEL_LENGTH, MAX_GRAM_ENTRIES
from cknseq.model.network import Model
from cknseq.options import (
    DERIVED_WIDTHS,
    GRAM_KINDS,
    TEMPLATES,
    TrainingOptions,
    as_tuple,
    options_from,
)
from cknseq.sequences import Records

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def embed(
    model: ModelOrPath,
    source: Source,
    *,
    separate_strands: bool = False,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    mask_lowercase: bool = False,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> "pd.DataFrame":
    """The mean of ψ over each sequence, on which the heads are linear; NaN where there is none.

    Args:
        separate_strands: Give each strand's features, and not their mean.
    """
    import pandas as pd

    weights = as_weights(model)
    reader = reader_for(weights, genome, window, mask_lowercase)
    records = reader.read(source, Choices(layout, columns, reads_labels=False))
    chosen = choose_backend(weights.architecture, backend, device, threads)
    pooled = responses(weights, records.sequences, chosen)
    with torch_threads(chosen.threads), torch.no_grad():
        projection = Model.from_weights(weights).kernel_layers[-1].projection()
        features = (torch.from_numpy(pooled) @ projection).numpy()
    features[~np.all(pooled.any(2), 1)] = np.nan
    warn_unscored(records, features[:, 0], weights)
    titles = ["forward", "reverse"][: features.shape[1]] if separate_strands else ["feature"]
    names = [f"{title}_{number + 1}" for title in titles for number in range(features.shape[2])]
    values = features.reshape(len(features), -1) if separate_strands else features.mean(1)
    return pd.DataFrame(values.astype(np.float64), pd.Index(records.names, name="id"), names)


def kernel(
    source: Source,
    against: Source | None = None,
    *,
    kind: str = "ckn",
    normalise: bool = True,
    templates: int = TEMPLATES,
    top: int | None = None,
    name: str | Sequence[str] | None = None,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    positive: str | None = None,
    exclude: Paths = (),
    holdout: float | None = None,
    unsupervised: bool = False,
    init: "ModelOrPath | None" = None,
    filters: int | Sequence[int] | None = None,
    width: int | Sequence[int] | None = None,
    sigma: float | Sequence[float] | None = None,
    subsampling: int | Sequence[int] | None = None,
    kernel: str | Sequence[str] | None = None,
    strands: str | None = None,
    alphabet: str | None = None,
    embedding: str | None = None,
    mask_lowercase: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    backend: str = "auto",
) -> "pd.DataFrame":
    """The kernel between each record of `source` and each of `against`, by default itself.

    It takes most options of `train`, and uses those that describe the input and the kernel.

    Args:
        kind: "ckn", or a derived kernel: "max" or "average".
        normalise: Scale every sequence to length 1. Derived kernels always are.
    """
    import pandas as pd

    check_choice("kind", kind, GRAM_KINDS)
    settings = options_from(TrainingOptions, locals())
    if strands == "max":
        raise OptionError("the max over strands is no kernel; choose mean or forward")
    reader = Reader.of(genome, window, mask_lowercase, alphabet or "dna")
    rows = reader.read(source, choices := Choices(layout, columns, reads_labels=False))
    others = rows if against is None else reader.read(against, choices)
    if (entries := len(rows) * len(others)) > MAX_GRAM_ENTRIES:
        raise DataError(
            f"{len(rows):,} × {len(others):,} entries would take {8 * entries / 1e9:,.1f} GB, and "
            f"the limit is {8 * MAX_GRAM_ENTRIES / 1e9:.0f} GB; take fewer sequences, or give the "
            "features of `cknseq embed` to a linear model"
        )
    with torch_threads(thread_count(threads)):
        if kind == "ckn":
            gram = _convolutional(rows, others, settings, normalise)
        else:
            gram = _derived(rows, others, settings, kind, templates)
    if empty := (~gram.any(1)).sum():
        log.warning(f"{rows.source}: {empty:,} sequence(s) have no whole window, and get zeros")
    return pd.DataFrame(gram, pd.Index(rows.names, name="id"), others.names, copy=False)


def _convolutional(
    rows: Records, columns: Records, settings: TrainingOptions, normalise: bool
) -> Gram:
    model, is_square = Model(settings.architecture, ["kernel"]), rows is columns
    longest = max(one.sequences.lengths.max() for one in (rows, columns))
    if longest > MAX_EXACT_KERNEL_LENGTH and not counts_matches(model):
        raise DataError(
            f"a sequence has {longest:,} letters, and this exact kernel takes up to "
            f"{MAX_EXACT_KERNEL_LENGTH:,}; cut it, or use `cknseq embed`"
        )
    others = None if is_square else columns.sequences
    gram = convolutional_gram(model, rows.sequences, others, thread_count(settings.threads))
    if normalise:
        squares = [
            gram.diagonal() if is_square else self_kernels(model, one.sequences)
            for one in (rows, columns)
        ]
        left, right = (np.sqrt(np.where(one > 0, one, 1)) for one in squares)
        for row, norm in zip(gram, left, strict=True):
            row /= norm * right
    return gram


def _derived(
    rows: Records, columns: Records, settings: TrainingOptions, response: str, templates: int
) -> Gram:
    """The templates are from the columns, so a test matrix has those of the training matrix."""
    check_range("templates", templates, (1, 10_000))
    unused = settings.sigma, settings.subsampling, settings.kernel, settings.embedding
    if any(one is not None for one in unused):
        raise OptionError("--sigma, --subsampling, --kernel and --embedding are for --kind ckn")
    widths: Sequence[int] = as_tuple(settings.width) or DERIVED_WIDTHS
    for width, minimum in zip(widths, (0, *widths), strict=False):
        check_range(
            "each width of a derived kernel, in ascending order,", width, (minimum + 1, 128)
        )
    if not columns.sequences.window_counts(widths[-1]).any():
        raise DataError(f"{columns.source} has no {widths[-1]} known letters in a row")
    plain = TrainingOptions(strands=settings.strands, alphabet=settings.alphabet).architecture

    def features(records: Records) -> Gram:
        rng = np.random.default_rng(settings.seed)
        arguments = widths, response, templates, rng, plain.strand_count == 2
        return derived_features(records.sequences, *arguments, columns.sequences)

    ours = features(rows)
    return ours @ (ours if rows is columns else features(columns)).T
