"""From measurements to datasets, one for each column."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.datasets.kinds import Measured
from cknseq.datasets.pairs import Pairs
from cknseq.datasets.reading import input_provenance
from cknseq.errors import DataError, OptionError
from cknseq.formats.layouts import Choices
from cknseq.formats.sequence_file import Reader, Source

log = logging.getLogger(__name__)


def read_value_datasets(
    source: Source,
    values: Mapping[str, np.ndarray | None],
    is_log: bool,
    reader: Reader,
    choices: Choices,
    top: int | None = None,
) -> list[Dataset]:
    """A dataset for each column, of the records that have a value in it."""
    if choices.positive is not None or choices.split:
        raise OptionError("--values needs no classes; leave --positive and --contrast out")
    given = {name: numbers for name, numbers in values.items() if numbers is not None}
    records = reader.read(source, choices._replace(values=() if given else tuple(values)))
    for numbers in given.values():
        if numbers.shape != (len(records),):
            raise DataError(f"there are {numbers.size:,} values for {len(records):,} sequences")
    inputs = input_provenance(records)
    records = replace(records, values=given or records.values).strongest(top)
    whole = replace(Dataset.of(records), kind=Measured(), inputs=inputs, is_log=is_log)
    return [
        replace(_with_values(whole, column, numbers), pairs=Pairs.of(records, column, is_log))
        for column, numbers in records.values.items()
    ]


def _with_values(whole: Dataset, column: str, values: np.ndarray) -> Dataset:
    where, is_usable = f"{whole.sources[0]}, {column!r}", np.isfinite(values)
    missing = f", and {(~is_usable).sum():,} missing" * (not is_usable.all())
    if whole.is_log and (count := (values[is_usable] <= 0).sum()):
        problem = f"{where}: {count:,} of {is_usable.sum():,} values are 0 or less"
        if 2 * count > is_usable.sum():
            raise DataError(f"{problem}, and have no logarithm; leave --log-values out")
        log.warning(f"{problem}, have no logarithm, and are left out; a pseudocount keeps them")
        is_usable &= values > 0
    kept = values[is_usable]
    if len(np.unique(kept)) < 2:
        raise DataError(f"{where} has {'one value in every row' if len(kept) else 'no value'}")
    log.info(f"{where}: {len(kept):,} values from {kept.min():.4g} to {kept.max():.4g}{missing}")
    targets = np.log2(kept) if whole.is_log else kept
    return replace(whole.select(np.flatnonzero(is_usable)), targets=targets, column=column)
