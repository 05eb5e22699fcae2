"""Positives and the negatives that they are told apart from."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.errors import DataError, OptionError
from cknseq.formats.sequence_file import Source, read_sequences
from cknseq.sequences.collection import Sequences
from cknseq.sequences.hashing import fingerprints
from cknseq.sequences.records import Records
from cknseq.sequences.repeats import mask_repeats
from cknseq.sequences.shuffle import dinucleotide_shuffle
from cknseq.sequences.split import hold_out, related_groups

log = logging.getLogger(__name__)

MOST_HELD_OUT = 5000


@dataclass(frozen=True, eq=False)
class Examples:
    """The two classes of one task.

    Attributes:
        negatives: `None` where shuffles of the positives stand in.
        kind: Where the negatives are from: "shuffle", "file" or "labelled".
        inputs: The name, size and digest of each input.
    """

    positives: Records
    negatives: Records | None
    kind: str
    inputs: tuple[dict[str, Any], ...]

    @property
    def sequences(self) -> Sequences:
        """The positives, and then any given negatives."""
        return Sequences.join([part.sequences for part in self._classes])

    def fixed_negatives(self, rng: np.random.Generator) -> Sequences:
        """The given negatives, or one shuffle of each positive."""
        if self.negatives is None:
            return dinucleotide_shuffle(self.positives.sequences, rng)
        return self.negatives.sequences

    def require_negatives(self) -> None:
        if self.negatives is None:
            raise DataError(
                f"{self.positives.source} has one class only: no record is labelled 0; supply "
                "negatives with `--negatives shuffle` or `--negatives FILE`"
            )

    def scorable(self, width: int, least: int) -> Self:
        """Without the sequences that have no window; at least `least` must stay in a class."""
        roles = zip(self._classes, ("positive", "negative"), strict=False)
        return self._with([_scorable(part, role, width, least) for part, role in roles])

    def split(
        self, fraction: float, rng: np.random.Generator, seen: NDArray[np.bool_] | None = None
    ) -> tuple[Self, Self | None]:
        """Training and held-out examples; the latter are `None` where a class would be empty.

        Nothing that `seen` marks in `sequences`, or that is related to it, is held out.
        """
        sizes = np.array([len(part) for part in self._classes])
        # One share for both classes, so that the held-out auPRC has the input's base rate.
        share = min(fraction, MOST_HELD_OUT / sizes[0])
        wanted = np.ceil(share * sizes - 1e-9).astype(np.int64)
        if not wanted.all():
            return self, None
        classes, groups = np.repeat(np.arange(len(sizes)), sizes), related_groups(self.sequences)
        held = np.ones(len(groups), bool) if seen is None else ~np.isin(groups, groups[seen])
        held[held] = hold_out(groups[held], classes[held], wanted, rng)
        if not np.bincount(classes[held], minlength=len(sizes)).all():
            return self, None
        return self.select(~held), self.select(held)

    def independent(self) -> Self:
        """Each class without duplicates, and with the later copies of repeats masked."""
        parts = []
        for part in self._classes:
            _, firsts = np.unique(fingerprints(part.sequences), return_index=True)
            distinct = part.select(np.sort(firsts))
            parts.append(replace(distinct, sequences=mask_repeats(distinct.sequences)))
        return self._with(parts)

    def sample(self, count: int, leading: int, rng: np.random.Generator) -> Self:
        """Up to `count` of each class, in order: the first `leading`, and others at random."""
        parts = []
        for part in self._classes:
            priorities = rng.random(len(part))
            priorities[:leading] = -1
            parts.append(part.select(np.sort(priorities.argsort(kind="stable")[:count])))
        return self._with(parts)

    def select(self, mask: NDArray[np.bool_]) -> Self:
        """By a mask over `sequences`."""
        masks = np.split(mask, [len(self.positives)])
        pairs = zip(self._classes, masks, strict=False)
        return self._with([part.select(np.flatnonzero(kept)) for part, kept in pairs])

    @property
    def _classes(self) -> list[Records]:
        return [self.positives] if self.negatives is None else [self.positives, self.negatives]

    def _with(self, classes: list[Records]) -> Self:
        negatives = classes[1] if len(classes) > 1 else None
        return replace(self, positives=classes[0], negatives=negatives)


def read_examples(
    source: Source, negatives: Source | None, top: int | None = None, mask_lowercase: bool = False
) -> Examples:
    """By default the negatives are the input's label-0 records, or else shuffles."""
    if isinstance(negatives, str) and negatives == "genomic":
        raise OptionError(
            "genomic negatives need a genome, which cknseq cannot read; give them as a file"
        )
    if isinstance(source, str) and isinstance(negatives, str) and source == negatives == "-":
        raise OptionError("standard input can supply the input or the negatives, not both")
    records = read_sequences(source, mask_lowercase)
    positives, own_negatives = _by_label(records)
    if not len(positives):
        raise DataError(f"{records.source} has one class only: no record is labelled 1")
    positives = positives.select(np.arange(len(positives))[:top])
    inputs: tuple[dict[str, Any], ...] = (_provenance(records, "input"),)
    if negatives is None and len(own_negatives):
        return Examples(positives, own_negatives, "labelled", inputs)
    if len(own_negatives):
        log.info(f"{records.source}: {len(own_negatives):,} records labelled 0 are not used")
    if negatives is None or (isinstance(negatives, str) and negatives == "shuffle"):
        return Examples(positives, None, "shuffle", inputs)
    others = read_sequences(negatives, mask_lowercase)
    if others.sha256 == records.sha256 and not len(own_negatives):
        raise DataError(f"the negatives in {others.source} are the input itself; give others")
    inputs += (_provenance(others, "negatives"),)
    others = _as_negatives(others)
    if shared := np.isin(fingerprints(others.sequences), fingerprints(positives.sequences)).sum():
        log.warning(f"{others.source}: {shared:,} of the negatives are also among the positives")
    return Examples(positives, others, "file", inputs)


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


def _scorable(given: Records, role: str, width: int, least: int) -> Records:
    kept = given.select(np.flatnonzero(given.sequences.window_counts(width)))
    lost = len(given) - len(kept)
    cause = f"{lost:,} {role} sequence(s) have no {width} known letters in a row"
    if len(kept) < least:
        remedy = f" ({cause})" if lost else ""
        raise DataError(
            f"{given.source} gives {len(kept):,} usable {role} sequence(s){remedy}, which is too "
            f"few; at least {least} are needed"
        )
    if lost:
        log.warning(f"{given.source}: {cause}, and are left out")
    return kept
