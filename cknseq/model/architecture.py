"""The settings that fix a model's shape. Importing them loads no torch."""

from dataclasses import dataclass

from cknseq.checks import check_choice, check_range
from cknseq.errors import OptionError
from cknseq.limits import (
    FILTER_RANGE,
    LONGEST_SPAN,
    MOST_ANCHOR_VALUES,
    MOST_LAYERS,
    SIGMA_RANGE,
    SUBSAMPLING_RANGE,
    WIDTH_RANGE,
)

KERNELS = ("exponential", "arc-cosine", "inverse-polynomial", "linear", "polynomial", "vovk")
STRANDS = ("max", "mean", "forward")
ALPHABETS = ("dna", "rna", "protein")
EMBEDDINGS = ("one-hot", "blosum62")


@dataclass(frozen=True)
class LayerSettings:
    """`subsampling` is that of the pooling after the layer. The last pools over everything."""

    filters: int
    width: int
    sigma: float
    kernel: str
    subsampling: int = 1

    def __post_init__(self) -> None:
        check_range("filters", self.filters, FILTER_RANGE)
        check_range("width", self.width, WIDTH_RANGE)
        check_range("sigma", self.sigma, SIGMA_RANGE)
        check_choice("kernel", self.kernel, KERNELS)
        check_range("subsampling", self.subsampling, SUBSAMPLING_RANGE)


@dataclass(frozen=True)
class Architecture:
    layers: tuple[LayerSettings, ...]
    strands: str = "max"
    alphabet: str = "dna"
    embedding: str = "one-hot"

    def __post_init__(self) -> None:
        check_range("the number of layers", len(self.layers), (1, MOST_LAYERS))
        check_choice("strands", self.strands, STRANDS)
        check_choice("alphabet", self.alphabet, ALPHABETS)
        check_choice("embedding", self.embedding, EMBEDDINGS)
        if self.alphabet == "protein" and self.strands != "forward":
            raise OptionError("a protein has one strand; leave --strands out")
        if self.alphabet != "protein" and self.embedding != "one-hot":
            raise OptionError(f"the embedding {self.embedding} is for --alphabet protein")
        pairs = zip(self.layers, self.layers[1:], strict=False)
        if sum(a.filters * b.filters * b.width for a, b in pairs) > MOST_ANCHOR_VALUES:
            raise OptionError(
                f"the layers have over {MOST_ANCHOR_VALUES:,} weights; use fewer filters"
            )
        if self.width > LONGEST_SPAN:
            raise OptionError(
                f"the layers span {self.width:,} letters; the limit is {LONGEST_SPAN:,}"
            )

    @property
    def is_deep(self) -> bool:
        return len(self.layers) > 1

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
    def most_filters(self) -> int:
        return max(layer.filters for layer in self.layers)

    @property
    def strand_count(self) -> int:
        return 1 if self.strands == "forward" else 2
