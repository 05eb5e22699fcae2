"""The kinds of task: against shuffles, a genome or given negatives, and regression on values."""

import logging
import math
from dataclasses import replace

import numpy as np

from cknseq.datasets.background import Background, composition
from cknseq.datasets.streams import GivenStream, Pool, Stream
from cknseq.sequences import Records, Regions, Sequences
from cknseq.sequences.shuffle import dinucleotide_shuffle

log = logging.getLogger(__name__)

SHIFT_FRACTION = 0.25  # Training shifts a window this far, so held-out ones keep that distance.
MAX_GC_GAP = 0.04  # Beyond it composition counts as signal, and the user is warned.


class Kind:
    """A task's negatives: how they are drawn, weighed and described. By default, shuffles.

    Attributes:
        name: The `negatives_kind` of model files and metrics.json.
        words: What messages call the negatives; `methods` is their template in a paper's methods.
        sides: The sequences that a motif is found in and those that they are compared with, and
            then the same for a motif that lowers the score.
        is_given: Whether the input holds all examples, which a model can then learn by heart.
        background: Where genomic negatives are drawn.
        suits_pairs: Whether new filters may come in reverse-complement pairs.
        max_to_mix: With more positives than this, only the widest filters are trained.
        refocus_start: The fraction of the steps after which scores decide what is drawn.
    """

    name = "shuffle"
    words = "dinucleotide shuffles"
    methods = "shuffles of them that preserve dinucleotide counts"
    sides = ("positives", "negatives"), ("negatives", "positives")
    is_given = has_values = False
    background: Background | None = None
    suits_pairs = True
    max_to_mix: float = 2500
    refocus_start = 0.15

    def filter_widths(self, length: int) -> tuple[int, ...]:
        """For sequences of this length, in ascending order. Narrow filters suit few data."""
        return (8, 12) if length >= 24 else (12,)

    def for_test(self, classes: list[Records], width: int, rng: np.random.Generator) -> Sequences:
        """Those that a model of this width is tested against: all given, or one per positive."""
        return dinucleotide_shuffle(classes[0].sequences, rng)

    def stream(self, positives: Records, size: int, width: int, rng: np.random.Generator) -> Stream:
        """The negatives for training. `size` is that of a genome's pool."""
        return Stream(rng)

    def shiftable(self, positives: Records) -> Sequences:
        """The positives, with any flanks into which training may shift them."""
        return positives.sequences

    def restricted(self, regions: Regions, inside: bool) -> "Kind":
        """With negatives that are drawn only inside these regions, or only outside."""
        return self


class Genomic(Kind):
    """Windows of a genome, among which sites are rare."""

    name = "genomic"
    words = "genomic windows of matched GC"
    methods = "genomic windows of matched GC and CpG content"
    background: Background
    suits_pairs = False  # They lose on long motifs such as CTCF's.
    refocus_start = 0.4

    def __init__(self, background: Background) -> None:
        self.background = background

    def filter_widths(self, length: int) -> tuple[int, ...]:
        return (15,) if length >= 30 else (12,)

    def for_test(self, classes: list[Records], width: int, rng: np.random.Generator) -> Sequences:
        drawn = self.background.matched(classes[0], 1, width, rng).sequences
        wanted, found = (composition(side)[:, 0].mean() for side in (classes[0].sequences, drawn))
        if abs(wanted - found) > MAX_GC_GAP:
            log.warning(
                f"the genome has too few windows to match the positives' GC of {wanted:.0%}: the "
                f"negatives have {found:.0%}, so composition counts as signal"
            )
        return drawn

    def stream(self, positives: Records, size: int, width: int, rng: np.random.Generator) -> Pool:
        return Pool(self.background, positives, size, width, rng)

    def shiftable(self, positives: Records) -> Sequences:
        located, lengths = positives.coordinates, positives.sequences.lengths
        if located is None or located.introns:
            return positives.sequences
        reach = (SHIFT_FRACTION * lengths).astype(np.int64)
        return self.background.flanked(located.starts, lengths, reach).oriented(located.reverse)

    def restricted(self, regions: Regions, inside: bool) -> "Genomic":
        outside = self.background.regions - regions
        kept = self.background.regions - outside if inside else outside
        return Genomic(replace(self.background, regions=kept))


class _FromInput(Kind):
    """What given negatives and values have in common."""

    is_given = True
    max_to_mix = math.inf

    def filter_widths(self, length: int) -> tuple[int, ...]:
        """Padded filters miss both ends, which in a table of 8-mers is most of the sequence."""
        return (6, 9, 12) if length >= 18 else (min(max(length, 4), 12),)


class Given(_FromInput):
    """The sequences of a file of negatives."""

    name = "file"
    words = "given negatives"
    methods = "{count:,} control sequences from {name}"

    def for_test(self, classes: list[Records], width: int, rng: np.random.Generator) -> Sequences:
        return classes[1].sequences

    def stream(self, positives: Records, size: int, width: int, rng: np.random.Generator) -> Stream:
        return GivenStream(rng)


class Labelled(Given):
    name = "labelled"
    words = "records labelled 0"
    methods = "{count:,} control sequences from the same input"


class Promoters(Given):
    name = "promoters"
    words = "promoters of other genes"
    methods = "the promoters of {count:,} other genes"


class Measured(_FromInput):
    """Regression: every row has a value, and counts among the positives."""

    name = words = "values"
    sides = ("highest", "lower half"), ("lowest", "upper half")
    has_values = True

    def filter_widths(self, length: int) -> tuple[int, ...]:
        """The ends of a microarray's probe count, and a wide filter sees little of them."""
        return super().filter_widths(length)[: 2 if length < 48 else None]


KINDS = {kind.name: kind for kind in (Kind, Genomic, Given, Labelled, Promoters, Measured)}
