"""Positives and the negatives that they are told apart from."""

import logging
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.errors import DataError
from cknseq.limits import LONGEST_IN_TRAINING
from cknseq.sequences.collection import Sequences
from cknseq.sequences.hashing import fingerprints
from cknseq.sequences.records import Records
from cknseq.sequences.repeats import mask_repeats
from cknseq.sequences.shuffle import dinucleotide_shuffle
from cknseq.training.background import Background, gc_shares

log = logging.getLogger(__name__)

_LEAST_SEQUENCES = 10
_GC_TOLERANCE = 0.04

NEGATIVES_IN_WORDS = {
    "shuffle": "dinucleotide shuffles",
    "genomic": "genomic windows of matched GC",
    "file": "given negatives",
    "labelled": "records labelled 0",
}


@dataclass(frozen=True, eq=False)
class Examples:
    """The two classes of one task.

    Attributes:
        negatives: `None` where shuffles of the positives stand in, or none is drawn yet.
        kind: Where the negatives are from: a key of `NEGATIVES_IN_WORDS`.
        inputs: The name, size and digest of each input.
        background: What genomic negatives are drawn from.
    """

    positives: Records
    negatives: Records | None
    kind: str
    inputs: tuple[dict[str, Any], ...]
    background: Background | None = None

    @property
    def classes(self) -> list[Records]:
        return [self.positives] if self.negatives is None else [self.positives, self.negatives]

    @property
    def sequences(self) -> Sequences:
        """The positives, and then any given negatives."""
        return Sequences.join([part.sequences for part in self.classes])

    def with_drawn_negatives(self, copies: int, width: int, rng: np.random.Generator) -> Self:
        """With `copies` matched windows for each positive, if the negatives are genomic."""
        if self.background is None:
            return self
        drawn = self.background.matched(self.positives, copies, rng)
        drawn = drawn.select(np.flatnonzero(drawn.sequences.window_counts(width)))
        if len(drawn) < max(1, min(len(self.positives) // 4, 10)):
            raise DataError(
                f"{drawn.source} has too little sequence outside the peaks and the excluded "
                "regions to draw negatives from; exclude less, or use `--negatives shuffle`"
            )
        return replace(self, negatives=drawn)

    def fixed_negatives(self, width: int, rng: np.random.Generator) -> Sequences:
        """The given negatives, or one shuffle or genomic window for each positive."""
        negatives = self.with_drawn_negatives(1, width, rng).negatives
        if negatives is None:
            return dinucleotide_shuffle(self.positives.sequences, rng)
        ours, theirs = (gc_shares(one.sequences).mean() for one in (self.positives, negatives))
        if self.background and abs(ours - theirs) > _GC_TOLERANCE:
            log.warning(
                f"the genome has too few windows to match the positives' GC of {ours:.0%}: the "
                f"negatives have {theirs:.0%}, so composition counts as signal"
            )
        return negatives.sequences

    def require_negatives(self) -> None:
        if self.kind == "shuffle":
            raise DataError(
                f"{self.positives.source} has one class only: no record is labelled 0; supply "
                "negatives with `--negatives shuffle`, `--negatives FILE` or `--genome`"
            )

    def scorable(self, width: int, least: int) -> Self:
        """Without the sequences that have no window; at least `least` must stay in a class."""
        roles = zip(self.classes, ("positive", "negative"), strict=False)
        return self._with([_scorable(part, role, width, least) for part, role in roles])

    def trainable(self, width: int) -> Self:
        for part in self.classes:
            if len(part.sequences.codes) > LONGEST_IN_TRAINING * len(part):
                raise DataError(
                    f"{part.source} has sequences of {part.sequences.lengths.mean():,.0f} letters "
                    f"on average, and the limit for training is {LONGEST_IN_TRAINING:,}; give "
                    "windows around the peaks, and a genome as --genome"
                )
        return self.scorable(width, _LEAST_SEQUENCES)

    def independent(self) -> Self:
        """Each class without duplicates, and with the later copies of repeats masked."""
        firsts = (np.unique(fingerprints(one.sequences), return_index=True) for one in self.classes)
        parts = [
            one.select(np.sort(rows)) for one, (_, rows) in zip(self.classes, firsts, strict=True)
        ]
        if self.kind != "genomic":
            return self._with(
                [replace(one, sequences=mask_repeats(one.sequences)) for one in parts]
            )
        # Masked by itself, the larger class would lose more of the genome's repeats.
        order = np.argsort(
            np.concatenate([np.linspace(0, 1, len(one)) for one in parts]), kind="stable"
        )
        masked = mask_repeats(self._with(parts).sequences[order])[np.argsort(order)]
        halves = masked[: len(parts[0])], masked[len(parts[0]) :]
        return self._with(
            [replace(one, sequences=half) for one, half in zip(parts, halves, strict=False)]
        )

    def sample(self, count: int, leading: int, rng: np.random.Generator) -> Self:
        """Up to `count` of each class, in order: the first `leading`, and others at random."""
        parts = []
        for part in self.classes:
            priorities = rng.random(len(part))
            priorities[:leading] = -1
            parts.append(part.select(np.sort(priorities.argsort(kind="stable")[:count])))
        return self._with(parts)

    def select(self, mask: NDArray[np.bool_]) -> Self:
        """By a mask over `sequences`."""
        masks = np.split(mask, [len(self.positives)])
        pairs = zip(self.classes, masks, strict=False)
        return self._with([part.select(np.flatnonzero(kept)) for part, kept in pairs])

    def _with(self, classes: list[Records]) -> Self:
        negatives = classes[1] if len(classes) > 1 else None
        return replace(self, positives=classes[0], negatives=negatives)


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
