"""What is searched for the sites of known motifs: sequences, or a genome in pieces."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cknseq.checks import check_range
from cknseq.errors import OptionError
from cknseq.formats.genome import Genome
from cknseq.motifs.matrix import Matrix
from cknseq.progress import progress
from cknseq.sequences import Indices, Regions, Sequences

log = logging.getLogger(__name__)

_COUNTED_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Target:
    """Sequences or a genome. A position counts through all records or chromosomes."""

    content: Sequences | Genome
    mask_lowercase: bool = False

    @property
    def offsets(self) -> Indices:
        if isinstance(self.content, Genome):
            return self.content.chromosomes.offsets
        return self.content.offsets

    @cached_property
    def known(self) -> Regions:
        """The runs of known letters, or whole records."""
        if isinstance(self.content, Genome):
            return self.content.known()
        return Regions(self.offsets[:-1], self.offsets[1:])

    def fetch(self, starts: Indices, lengths: Indices) -> Sequences:
        if isinstance(self.content, Genome):
            return self.content.fetch(starts, lengths, self.mask_lowercase)
        return self.content.subsequences(starts, lengths)

    def pieces(self, size: int, overlap: int, title: str) -> Iterator[tuple[Indices, Sequences]]:
        """Batches of pieces, with their starts. Each reaches `overlap` into the next."""
        with progress(title, self.known.size, "bp") as advance:
            for starts, lengths in self.known.pieces(size, overlap):
                yield starts, self.fetch(starts, lengths)
                advance(lengths.clip(max=size).sum())

    def background(self, choice: str | float) -> Matrix:
        """The frequencies of the bases: "uniform", those of the "target", or by a GC fraction."""
        if choice == "target":
            pieces = self.pieces(_COUNTED_AT_ONCE, 0, "counting bases")
            counts = sum((piece.letter_counts().sum(0) for _, piece in pieces), np.ones(4))
            gc = float(counts[1:3].sum() / counts.sum())
        else:
            try:
                gc = 0.5 if choice == "uniform" else float(choice)
                check_range("background", gc, (0.05, 0.95))
            except ValueError:
                raise OptionError(
                    "--background is uniform, target, or a GC fraction, as 0.41"
                ) from None
        log.info(f"scores and p-values are against independent bases with {gc:.1%} GC")
        return np.array([1 - gc, gc, gc, 1 - gc]) / 2
