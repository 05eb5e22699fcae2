"""Feature vectors and exact Gram matrices, for other learners."""

import logging
from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np
import pandas as pd
import torch

from cknseq.api.arguments import (
    as_weights,
    backend_for,
    check_peak_options,
    open_reader,
    reader_for,
    warn_unscored,
)
from cknseq.api.public import public
from cknseq.backends.torch.threads import torch_threads
from cknseq.checks import check_range, thread_count
from cknseq.errors import DataError, OptionError
from cknseq.formats.layouts import Choices
from cknseq.formats.sequence_file import Source
from cknseq.inference.derived_features import derived_features
from cknseq.inference.gram import Gram, convolutional_gram, counts_matches, self_kernels
from cknseq.inference.scoring import responses
from cknseq.limits import MAX_EXACT_KERNEL_LENGTH, MAX_GRAM_ENTRIES
from cknseq.model.network import Model
from cknseq.options import (
    ComputeOptions,
    InputOptions,
    KernelOptions,
    LabelOptions,
    ModelOptions,
    ModelOrPath,
    TopOptions,
    as_tuple,
)
from cknseq.sequences import Records

log = logging.getLogger(__name__)

_DERIVED_WIDTHS = (4, 10)


class EmbedArguments(ComputeOptions, InputOptions, kw_only=False):
    model: ModelOrPath
    source: Source
    _: KW_ONLY
    separate_strands: bool = False


@public(EmbedArguments, order="separate_strands genome layout mask_lowercase")
def embed(given: EmbedArguments) -> pd.DataFrame:
    """The mean of ψ over each sequence, on which the heads are linear; NaN where there is none.

    Args:
        separate_strands: Give each strand's features, and not their mean.
    """
    weights = as_weights(given.model)
    records = reader_for(weights, given).read(given.source, given.choices)
    check_peak_options(given, records)
    backend = backend_for(weights.architecture, given)
    pooled = responses(weights, records.sequences, backend)
    with torch_threads(backend.threads), torch.no_grad():
        projection = Model.from_weights(weights).kernel_layers[-1].projection()
        features = (torch.from_numpy(pooled) @ projection).numpy()
    features[~np.all(pooled.any(2), 1)] = np.nan
    warn_unscored(records, features[:, 0], weights)
    titles = ["forward", "reverse"][: features.shape[1]] if given.separate_strands else ["feature"]
    names = [f"{title}_{number + 1}" for title in titles for number in range(features.shape[2])]
    values = features.reshape(len(features), -1) if given.separate_strands else features.mean(1)
    return pd.DataFrame(values.astype(np.float64), pd.Index(records.names, name="id"), names)


class KernelArguments(KernelOptions, InputOptions, LabelOptions, TopOptions, kw_only=False):
    source: Source
    against: Source | None = None


@public(KernelArguments, order="kind top name genome layout positive holdout mask_lowercase")
def kernel(given: KernelArguments) -> pd.DataFrame:
    """The kernel between each record of `source` and each of `against`, by default itself.

    It takes most options of `train`, and uses those that describe the input and the kernel.

    Args:
        kind: "ckn", or a derived kernel: "max" or "average".
        normalise: Scale every sequence to length 1. Derived kernels always are.
    """
    if given.strands == "max":
        raise OptionError("the max over strands is no kernel; choose mean or forward")
    given.ignore(
        "top name positive exclude holdout unsupervised init device backend",
        "on an exact kernel, which is not trained",
    )
    reader = open_reader(given, alphabet=given.alphabet or "dna")
    choices = Choices(given.layout, given.columns, reads_labels=False)
    rows = reader.read(given.source, choices)
    others = rows if given.against is None else reader.read(given.against, choices)
    check_peak_options(given, rows, others)
    if (entries := len(rows) * len(others)) > MAX_GRAM_ENTRIES:
        raise DataError(
            f"{len(rows):,} × {len(others):,} entries would take {8 * entries / 1e9:,.1f} GB, and "
            f"the limit is {8 * MAX_GRAM_ENTRIES / 1e9:.0f} GB; take fewer sequences, or give the "
            "features of `cknseq embed` to a linear model"
        )
    with torch_threads(thread_count(given.threads)):
        gram = (_convolutional if given.kind == "ckn" else _derived)(rows, others, given)
    if empty := (~gram.any(1)).sum():
        log.warning(f"{rows.source}: {empty:,} sequence(s) have no whole window, and get zeros")
    return pd.DataFrame(gram, pd.Index(rows.names, name="id"), others.names, copy=False)


def _convolutional(rows: Records, columns: Records, options: KernelOptions) -> Gram:
    options.ignore("templates seed", "on the convolutional kernel")
    options.ignore_unused_by(options.architecture)
    if len(as_tuple(options.filters)) < 2:  # Several values add layers.
        options.ignore("filters", "on an exact kernel, which has none")
    model = Model(options.architecture, ["kernel"])
    is_square = rows is columns
    longest = max(records.sequences.lengths.max() for records in (rows, columns))
    if longest > MAX_EXACT_KERNEL_LENGTH and not counts_matches(model):
        raise DataError(
            f"a sequence has {longest:,} letters, and this exact kernel takes up to "
            f"{MAX_EXACT_KERNEL_LENGTH:,}; cut it, or use `cknseq embed`"
        )
    others = None if is_square else columns.sequences
    gram = convolutional_gram(model, rows.sequences, others, thread_count(options.threads))
    if options.normalise:
        squares = [
            gram.diagonal() if is_square else self_kernels(model, records.sequences)
            for records in (rows, columns)
        ]
        left, right = (np.sqrt(np.where(square > 0, square, 1)) for square in squares)
        for row, norm in zip(gram, left, strict=True):
            row /= norm * right
    return gram


def _derived(rows: Records, columns: Records, options: KernelOptions) -> Gram:
    """A derived kernel, with templates from the columns: a test matrix has those of training."""
    check_range("templates", options.templates, (1, 10_000))
    if options.changed("sigma subsampling kernel embedding"):
        raise OptionError("--sigma, --subsampling, --kernel and --embedding are for --kind ckn")
    options.ignore("normalise filters", "on a derived kernel")
    widths: Sequence[int] = as_tuple(options.width) or _DERIVED_WIDTHS
    for width, minimum in zip(widths, (0, *widths), strict=False):
        check_range(
            "each width of a derived kernel, in ascending order,", width, (minimum + 1, 128)
        )
    if not columns.sequences.window_counts(widths[-1]).any():
        raise DataError(f"{columns.source} has no {widths[-1]} known letters in a row")
    plain = ModelOptions(strands=options.strands, alphabet=options.alphabet).architecture

    def features(records: Records) -> Gram:
        rng = np.random.default_rng(options.seed)
        arguments = widths, options.kind, options.templates, rng, plain.strand_count == 2
        return derived_features(records.sequences, *arguments, columns.sequences)

    ours = features(rows)
    return ours @ (ours if rows is columns else features(columns)).T
