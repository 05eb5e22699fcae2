"""From a user's files to a task's dataset."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cknseq.datasets.background import Background
from cknseq.datasets.dataset import Dataset
from cknseq.datasets.flanks import with_flanks_of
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
    """By default the negatives are the input's label-0 records, else genomic, else shuffles."""
    reader, kind = reader or Reader(), negatives if isinstance(negatives, str) else None
    if kind == "genomic" and reader.genome is None:
        raise OptionError("genomic negatives need a genome; add --genome")
    if isinstance(source, str) and source == kind == "-":
        raise OptionError("standard input can supply the input or the negatives, not both")
    records = reader.read(source, choices)
    bound, own_negatives = _by_label(records)
    if not len(bound):
        raise DataError(f"{records.source} has one class only: no record is labelled 1")
    if (
        negatives is None
        and reader.promoters
        and bound.genes is not None
        and not len(own_negatives)
    ):
        kind, own_negatives = "promoters", reader.promoters.others(bound).strongest(None)
    elif negatives is None:
        kind = "labelled" if len(own_negatives) else "genomic" if reader.genome else "shuffle"
    elif len(own_negatives):
        log.info(f"{records.source}: {len(own_negatives):,} records labelled 0 are not used")
    if excluded is not None and kind != "genomic":
        log.warning("--exclude has no effect, since the negatives are not genomic")

    positives, inputs = bound.strongest(top), input_provenance(records)
    if kind == "genomic" and reader.genome:
        excluded = excluded or Regions.nothing()
        background = Background.around(bound, reader.genome, excluded, reader.mask_lowercase)
        return replace(
            Dataset.of(positives), negatives_kind=kind, inputs=inputs, background=background
        )
    if kind == "shuffle":
        return replace(Dataset.of(positives), inputs=inputs)
    if negatives is None:
        own_negatives = with_flanks_of(own_negatives, positives)
        are_labels = kind == "labelled" and choices.split is None
        own_negatives = without_positives(own_negatives, positives, only_copies=are_labels)
        return replace(
            Dataset.of(positives, own_negatives), negatives_kind=kind or "labelled", inputs=inputs
        )
    others = reader.read(negatives, Choices(are_negatives=True))
    if others.sha256 == records.sha256 != "" and not len(own_negatives):
        raise DataError(f"the negatives in {others.source} are the input itself; give others")
    given = with_flanks_of(_as_negatives(others).strongest(None), positives)
    given = without_positives(given, positives)
    both = *inputs, provenance(others, "negatives")
    return replace(Dataset.of(positives, given), negatives_kind="file", inputs=both)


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
