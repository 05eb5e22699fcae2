"""From a user's files to a task's dataset."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cknseq.datasets.background import Background
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.flanks import with_flanks_of
from cknseq.datasets.kinds import Genomic, Given, Kind, Labelled, Promoters
from cknseq.datasets.overlaps import without_positives
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import Paths, as_paths
from cknseq.formats.layouts import Choices
from cknseq.formats.peaks import read_regions
from cknseq.formats.sequence_file import Reader, Source
from cknseq.sequences import Records, Regions

log = logging.getLogger(__name__)


def read_dataset(
    source: Source,
    negatives: Source | None,
    reader: Reader | None = None,
    top: int | None = None,
    excluded: Regions | None = None,
    choices: Choices = Choices(),
) -> Dataset:
    """A task of two classes.

    By default the negatives are the input's label-0 records, else the promoters of other genes,
    else genomic windows, else shuffles.
    """
    reader, keyword = reader or Reader(), negatives if isinstance(negatives, str) else None
    if keyword == Genomic.name and reader.genome is None:
        raise OptionError("genomic negatives need a genome; add --genome")
    if isinstance(source, str) and source == keyword == "-":
        raise OptionError("standard input can supply the input or the negatives, not both")
    records = reader.read(source, choices)
    bound, unbound = _by_label(records)
    if not len(bound):
        raise DataError(f"{records.source} has one class only: no record is labelled 1")
    promoters = reader.promoters if bound.genes is not None else None
    if negatives is None and not (unbound or promoters):
        keyword = Genomic.name if reader.genome else Kind.name
    elif negatives is not None and unbound:
        log.info(f"{records.source}: {len(unbound):,} records labelled 0 are not used")
    if excluded is not None and keyword != Genomic.name:
        log.warning("--exclude has no effect, since the negatives are not genomic")

    positives, inputs = bound.strongest(top), input_provenance(records)
    if keyword == Genomic.name and reader.genome:
        excluded = excluded or Regions.nothing()
        background = Background.around(bound, reader.genome, excluded, reader.mask_lowercase)
        return replace(Dataset.of(positives), kind=Genomic(background), inputs=inputs)
    if keyword == Kind.name:
        return replace(Dataset.of(positives), inputs=inputs)
    if negatives is not None:
        others = reader.read(negatives, Choices(are_negatives=True))
        if others.sha256 == records.sha256 != "" and not unbound:
            raise DataError(f"the negatives in {others.source} are the input itself; give others")
        kind, given = Given(), _as_negatives(others).strongest(None)
        inputs += (provenance(others, "negatives"),)
    elif promoters and not unbound:
        kind, given = Promoters(), promoters.others(bound).strongest(None)
    else:
        kind, given = Labelled(), unbound
    are_labels = isinstance(kind, Labelled) and choices.split is None
    given = without_positives(with_flanks_of(given, positives), positives, only_copies=are_labels)
    return replace(Dataset.of(positives, given), kind=kind, inputs=inputs)


def read_excluded(paths: Paths, reader: Reader) -> Regions | None:
    if not (paths := as_paths(paths)):
        return None
    if reader.genome is None:
        raise OptionError("--exclude keeps regions out of genomic negatives; add --genome")
    excluded = Regions.nothing()
    for path in paths:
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


def input_provenance(records: Records) -> tuple[dict[str, Any], ...]:
    design = [provenance(records.design, "design")] if records.design else []
    return provenance(records, "input"), *design


def provenance(records: Records, role: str) -> dict[str, Any]:
    name = Path(records.source).name
    return {"role": role, "name": name, "records": len(records), "sha256": records.sha256}
