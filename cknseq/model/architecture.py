"""The settings that fix a model's shape. Importing them loads no torch."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from cknseq import limits
from cknseq.checks import check_choice, check_range
from cknseq.errors import OptionError

KERNELS = ("exponential", "arc-cosine", "inverse-polynomial", "linear", "polynomial", "vovk")
STRANDS = ("max", "mean", "forward")
ALPHABETS = ("dna", "rna", "protein")
EMBEDDINGS = ("one-hot", "blosum62")


@dataclass(frozen=True)
class LayerSettings:
    """One layer. `subsampling` is that of the pooling after it; the last pools over everything."""

    filters: int
    width: int
    sigma: float
    kernel: str
    subsampling: int = 1

    def __post_init__(self) -> None:
        check_range("filters", self.filters, limits.FILTER_RANGE)
        check_range("width", self.width, limits.WIDTH_RANGE)
        check_range("sigma", self.sigma, limits.SIGMA_RANGE)
        check_choice("kernel", self.kernel, KERNELS)
        check_range("subsampling", self.subsampling, limits.SUBSAMPLING_RANGE)

    @property
    def is_exponential(self) -> bool:
        """Whether a response is a product of one factor for each position."""
        return self.kernel == "exponential"

    @property
    def alpha(self) -> float:
        return float(self.sigma) ** -2


@dataclass(frozen=True)
class Architecture:
    """A model's layers and input. With several `bins`, each part of a strand has its own head."""

    layers: tuple[LayerSettings, ...]
    strands: str = "max"
    alphabet: str = "dna"
    embedding: str = "one-hot"
    bins: int = 1

    def __post_init__(self) -> None:
        check_range("the number of layers", len(self.layers), (1, limits.MAX_LAYERS))
        check_choice("strands", self.strands, STRANDS)
        check_choice("alphabet", self.alphabet, ALPHABETS)
        check_choice("embedding", self.embedding, EMBEDDINGS)
        check_range("bins", self.bins, (1, 1 if self.is_deep else limits.MAX_BINS))
        if self.bins % 2 == 0:
            raise OptionError("the bins must be odd in number, so that both strands share them")
        if self.alphabet == "protein" and self.strands != "forward":
            raise OptionError("a protein has one strand; leave --strands out")
        if self.alphabet != "protein" and self.embedding != "one-hot":
            raise OptionError(f"the embedding {self.embedding} is for --alphabet protein")
        sizes = (low.filters * high.filters * high.width for low, high in pairwise(self.layers))
        if sum(sizes) > limits.MAX_ANCHOR_VALUES:
            raise OptionError(
                f"the layers have over {limits.MAX_ANCHOR_VALUES:,} weights; use fewer filters"
            )
        if self.width > (limit := limits.MAX_RECEPTIVE_FIELD):
            raise OptionError(f"the layers span {self.width:,} letters; the limit is {limit:,}")

    @property
    def is_deep(self) -> bool:
        return len(self.layers) > 1

    @property
    def is_sum_of_kmers(self) -> bool:
        """Whether a k-mer adds the same to a strand's score wherever it lies."""
        return not self.is_deep and self.bins == 1

    @property
    def width(self) -> int:
        """The length of the shortest sequence that has a score."""
        span = 1
        for layer in reversed(self.layers):
            span = layer.width + (span - 1) * layer.subsampling
        return span

    @property
    def filters(self) -> int:
        """The number of features that the heads see."""
        return self.layers[-1].filters

    @property
    def max_filters(self) -> int:
        return max(layer.filters for layer in self.layers)

    most_filters = max_filters  # A released name.

    @property
    def strand_count(self) -> int:
        return 1 if self.strands == "forward" else 2

    def bins_of(self, windows: Any, counts: Any) -> Any:
        """The bin of each of these windows, on strands that have `counts` of them."""
        return ((2 * windows + 1) * self.bins // (2 * counts.clip(min=1))).clip(max=self.bins - 1)
