"""From a user's files to a task's dataset."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cknseq.datasets.background import Background
from cknseq.datasets.dataset import Dataset
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import Paths, as_paths
from cknseq.formats.peaks import read_regions
from cknseq.formats.sequence_file import Reader, Source
from cknseq.sequences import Records, Regions
from cknseq.sequences.hashing import fingerprints

log = logging.getLogger(__name__)


def read_dataset(
    source: Source,
    negatives: Source | None,
    reader: Reader | None = None,
    top: int | None = None,
    excluded: Regions | None = None,
) -> Dataset:
    """By default the negatives are the input's label-0 records, else genomic, else shuffles."""
    reader, kind = reader or Reader(), negatives if isinstance(negatives, str) else None
    if kind == "genomic" and reader.genome is None:
        raise OptionError("genomic negatives need a genome; add --genome")
    if isinstance(source, str) and source == kind == "-":
        raise OptionError("standard input can supply the input or the negatives, not both")
    records = reader.read(source)
    bound, own_negatives = _by_label(records)
    if not len(bound):
        raise DataError(f"{records.source} has one class only: no record is labelled 1")
    if negatives is None:
        kind = "labelled" if len(own_negatives) else "genomic" if reader.genome else "shuffle"
    elif len(own_negatives):
        log.info(f"{records.source}: {len(own_negatives):,} records labelled 0 are not used")
    if excluded is not None and kind != "genomic":
        log.warning("--exclude has no effect, since the negatives are not genomic")

    positives, inputs = bound.strongest(top), (_provenance(records, "input"),)
    if negatives is None or kind in ("shuffle", "genomic"):
        classes, background = (
            [positives, own_negatives] if kind == "labelled" else [positives],
            None,
        )
        if kind == "genomic" and reader.genome:
            excluded = excluded or Regions.nothing()
            background = Background.around(bound, reader.genome, excluded, reader.mask_lowercase)
        dataset = Dataset.of(*classes)
        return replace(dataset, negatives_kind=str(kind), inputs=inputs, background=background)
    others = reader.read(negatives)
    if others.sha256 == records.sha256 and not len(own_negatives):
        raise DataError(f"the negatives in {others.source} are the input itself; give others")
    given = _as_negatives(others).strongest(None)
    if shared := np.isin(fingerprints(given.sequences), fingerprints(positives.sequences)).sum():
        log.warning(f"{given.source}: {shared:,} of the negatives are also among the positives")
    both = *inputs, _provenance(others, "negatives")
    return replace(Dataset.of(positives, given), negatives_kind="file", inputs=both)


def read_excluded(paths: Paths, reader: Reader) -> Regions | None:
    if not paths:
        return None
    if reader.genome is None:
        raise OptionError("--exclude keeps regions out of genomic negatives; add --genome")
    excluded = Regions.nothing()
    for path in as_paths(paths):
        excluded |= read_regions(path, reader.genome)
    return excluded


def _by_label(records: Records) -> tuple[Records, Records]:
    bound = np.ones(len(records), bool) if records.labels is None else records.labels
    return records.select(np.flatnonzero(bound)), records.select(np.flatnonzero(~bound))


def _as_negatives(records: Records) -> Records:
    """All records of a negatives file, unless its labels part it into two classes."""
    bound, unbound = _by_label(records)
    if not (len(bound) and len(unbound)):
        return records
    log.info(f"{records.source}: {len(bound):,} records labelled 1 are not used")
    return unbound


def _provenance(records: Records, role: str) -> dict[str, Any]:
    name = Path(records.source).name
    return {"role": role, "name": name, "records": len(records), "sha256": records.sha256}
