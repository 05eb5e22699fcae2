"""Feature vectors and exact Gram matrices, for other learners."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from cknseq.analysis.derived_features import derived_features
from cknseq.analysis.gram import Gram, convolutional_gram, counts_matches, self_kernels
from cknseq.api.arguments import as_model, reader_for, warn_unscored
from cknseq.checks import check_choice, check_range, thread_count
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike
from cknseq.formats.sequence_file import Reader, Source
from cknseq.fused.backend import Backend, choose_backend
from cknseq.model.network import Model
from cknseq.model.scoring import on_device, responses
from cknseq.options import DERIVED_WIDTHS, GRAM_KINDS, TEMPLATES, TrainingOptions, as_tuple
from cknseq.sequences.records import Records

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

MOST_ENTRIES = 250_000_000  # 2 GB.
_LONGEST_FOR_THE_CORE = 5000  # Two sequences' positions make a matrix of their own.


def embed(
    model: Model | PathLike,
    source: Source,
    *,
    separate_strands: bool = False,
    genome: PathLike | None = None,
    window: int | None = None,
    mask_lowercase: bool = False,
    **compute: Any,
) -> "pd.DataFrame":
    """The mean of ψ over each sequence, on which the heads are linear; NaN where there is none.

    Args:
        separate_strands: Give each strand's features, and not their mean.
    """
    import pandas as pd

    model = as_model(model)
    records = reader_for(model, genome, window, mask_lowercase).read(source)
    backend = choose_backend(model.first_layer, **compute)
    model = on_device(model, backend)
    with backend.active(), torch.no_grad():
        pooled = responses(model, records.sequences, backend)
        features = (pooled @ model.kernel_layers[-1].projection()).cpu().numpy()
    features[~pooled.any(2).all(1).cpu().numpy()] = np.nan
    warn_unscored(records, features[:, 0], model)
    titles = ["forward", "reverse"][: features.shape[1]] if separate_strands else ["feature"]
    columns = [f"{title}_{number + 1}" for title in titles for number in range(features.shape[2])]
    values = features.reshape(len(features), -1) if separate_strands else features.mean(1)
    return pd.DataFrame(values.astype(np.float64), pd.Index(records.names, name="id"), columns)


def kernel(
    source: Source,
    against: Source | None = None,
    *,
    kind: str = "ckn",
    normalise: bool = True,
    templates: int = TEMPLATES,
    **options: Any,
) -> "pd.DataFrame":
    """The kernel between each record of `source` and each of `against`, by default itself.

    Args:
        kind: "ckn", or a derived kernel: "max" or "average".
        normalise: Scale every sequence to length 1. Derived kernels always are.
        options: `width`, `sigma`, `subsampling`, `kernel`, `strands`, `alphabet`, `embedding`,
            `genome`, `window`, `mask_lowercase`, `seed` and `threads`, as for `train`.
    """
    import pandas as pd

    check_choice("kind", kind, GRAM_KINDS)
    settings = TrainingOptions(**options)
    if settings.strands == "max":
        raise OptionError("the max over strands is no kernel; choose mean or forward")
    reader = Reader.of(
        settings.genome, settings.window, settings.mask_lowercase, settings.alphabet or "dna"
    )
    rows = reader.read(source)
    columns = rows if against is None else reader.read(against)
    if (entries := len(rows) * len(columns)) > MOST_ENTRIES:
        raise DataError(
            f"{len(rows):,} × {len(columns):,} entries would take {8 * entries / 1e9:,.1f} GB, and "
            f"the limit is {8 * MOST_ENTRIES / 1e9:.0f} GB; take fewer sequences, or give the "
            "features of `cknseq embed` to a linear model"
        )
    with Backend("reference", "cpu", thread_count(settings.threads)).active():
        if kind == "ckn":
            gram = _convolutional(rows, columns, settings, normalise)
        else:
            gram = _derived(rows, columns, settings, kind, templates)
    if empty := (~gram.any(1)).sum():
        log.warning(f"{rows.source}: {empty:,} sequence(s) have no whole window, and get zeros")
    return pd.DataFrame(gram, pd.Index(rows.names, name="id"), columns.names, copy=False)


def _convolutional(
    rows: Records, columns: Records, settings: TrainingOptions, normalise: bool
) -> Gram:
    model, is_square = Model(settings.architecture, ["kernel"]), rows is columns
    longest = max(one.sequences.lengths.max() for one in (rows, columns))
    if longest > _LONGEST_FOR_THE_CORE and not counts_matches(model):
        raise DataError(
            f"a sequence has {longest:,} letters, and this exact kernel takes up to "
            f"{_LONGEST_FOR_THE_CORE:,}; cut it, or use `cknseq embed`"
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
    if any(
        getattr(settings, name) is not None
        for name in ("sigma", "subsampling", "kernel", "embedding")
    ):
        raise OptionError("--sigma, --subsampling, --kernel and --embedding are for --kind ckn")
    widths: Sequence[int] = as_tuple(settings.width) or DERIVED_WIDTHS
    for width, least in zip(widths, (0, *widths), strict=False):
        check_range("each width of a derived kernel, in ascending order,", width, (least + 1, 128))
    if not columns.sequences.window_counts(widths[-1]).any():
        raise DataError(f"{columns.source} has no {widths[-1]} known letters in a row")
    both = (
        TrainingOptions(
            strands=settings.strands, alphabet=settings.alphabet
        ).architecture.strand_count
        == 2
    )

    def features(records: Records) -> Gram:
        rng = np.random.default_rng(settings.seed)
        return derived_features(
            records.sequences, widths, response, templates, rng, both, columns.sequences
        )

    ours = features(rows)
    return ours @ (ours if rows is columns else features(columns)).T
