"""The settings that fix a model's shape. Importing them loads no torch."""

from dataclasses import dataclass

from cknseq.checks import check_choice, check_range
from cknseq.errors import OptionError

KERNELS = ("exponential", "arc-cosine", "inverse-polynomial", "linear", "polynomial", "vovk")
STRANDS = ("max", "mean", "forward")
ALPHABETS = ("dna",)
FILTER_RANGE = (1, 4096)
WIDTH_RANGE = (1, 128)
SIGMA_RANGE = (0.15, 10.0)


@dataclass(frozen=True)
class LayerSettings:
    filters: int
    width: int
    sigma: float
    kernel: str

    def __post_init__(self) -> None:
        check_range("filters", self.filters, FILTER_RANGE)
        check_range("width", self.width, WIDTH_RANGE)
        check_range("sigma", self.sigma, SIGMA_RANGE)
        check_choice("kernel", self.kernel, KERNELS)


@dataclass(frozen=True)
class Architecture:
    layers: tuple[LayerSettings, ...]
    strands: str = "max"
    alphabet: str = "dna"

    def __post_init__(self) -> None:
        if len(self.layers) != 1:
            raise OptionError(f"a model has one layer, not {len(self.layers)}")
        check_choice("strands", self.strands, STRANDS)
        check_choice("alphabet", self.alphabet, ALPHABETS)

    @property
    def width(self) -> int:
        """The length of the shortest sequence that has a score."""
        return self.layers[0].width

    @property
    def filters(self) -> int:
        """The number of features that the heads see."""
        return self.layers[-1].filters

    @property
    def strand_count(self) -> int:
        return 1 if self.strands == "forward" else 2
