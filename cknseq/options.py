"""What a user may set: each option's type, default and limits, in groups that commands share.

A function's class of arguments in `api/` inherits the groups that it takes, and `cli/` reads the
defaults here. Importing this loads no numpy.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, dataclass_transform

from cknseq.checks import check_choice, check_range
from cknseq.errors import OptionError
from cknseq.files.reading import PathLike, Paths
from cknseq.formats.layouts import CONTRASTS, Choices, Columns, Split, Titles
from cknseq.model.architecture import Architecture, LayerSettings

if TYPE_CHECKING:
    import numpy as np

    from cknseq.model.network import Model
    from cknseq.model.weights import Weights

log = logging.getLogger(__name__)

Default = TypeVar("Default")
ModelOrPath: TypeAlias = "Model | Weights | PathLike"
Progress = Callable[[int, int], None]  # Takes the steps done, and the steps in all.
Databases = PathLike | Sequence[PathLike]
# Columns by title or number; or a number for each record, perhaps for several named tasks.
Values = str | int | Sequence[str] | Iterable[float] | Mapping[str, Iterable[float]]

BACKENDS = ("auto", "fused", "reference")
DEVICES = ("auto", "cpu", "cuda")
GRAM_KINDS = ("ckn", "max", "average")
IMAGE_FORMATS = ("svg", "png", "pdf")
SITE_STRANDS = ("both", "forward")

DEFAULT_LAYER = LayerSettings(filters=128, width=12, sigma=0.28, kernel="exponential")
_PROTEIN_LAYER = replace(DEFAULT_LAYER, width=10, sigma=0.5)
_LATER_LAYER = replace(DEFAULT_LAYER, filters=32, width=3, sigma=0.5, subsampling=2)
PAIRED_FILTERS = 256  # The default where pairs suit, and the minimum for pairs.
HOLDOUT, DISCOVERY_HOLDOUT = 0.1, 0.2  # By default they test the model, which then learns them too.

ACTIVITY_WINDOW = 201  # Sites spread further in open chromatin than about a ChIP-seq summit.
DATABASE = "vertebrates"
DRAWN_VARIANTS = 20
EXPLAINED_LOGOS = 10
MATCH_Q = 0.5
SCAN_P_VALUE = 0.01
SHUFFLED_COPIES = 1
SITE_P_VALUE = 1e-4
TRACK_STEP = 20


def within(default: Default, bounds: tuple[float, float]) -> Default:
    """An option that is a number. Integer bounds ask for an integer."""
    return field(default=default, metadata={check_range: bounds})


def among(default: Default, choices: Sequence[str]) -> Default:
    """An option that is one of a few words."""
    return field(default=default, metadata={check_choice: choices})


def as_tuple(setting: Any) -> tuple[Any, ...]:
    """The values of an option that takes one or several; none where it is unset."""
    if setting is None:
        return ()
    is_single = isinstance(setting, str) or not isinstance(setting, Iterable)
    return (setting,) if is_single else tuple(setting)


def flag_of(name: str) -> str:
    """An option as the command line spells it."""
    return "--" + {"formats": "format", "columns": "column"}.get(name, name).replace("_", "-")


@dataclass_transform(kw_only_default=True, frozen_default=True, eq_default=False)
@dataclass(frozen=True, eq=False)
class Options:
    """A group of options. Every subclass is a frozen dataclass that checks its limits."""

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        dataclass(frozen=True, kw_only=kw_only, eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            for check, allowed in option.metadata.items() if value is not option.default else ():
                check(option.name, value, allowed)

    def changed(self, names: str) -> list[str]:
        """Those of the space-separated options that are neither empty nor at their defaults."""
        return [
            name
            for name in names.split()
            if as_tuple(getattr(self, name)) not in ((), ("",), as_tuple(getattr(type(self), name)))
        ]

    def ignore(self, names: str, reason: str) -> None:
        """Warn of each of these options that is set, since it has no effect."""
        for name in self.changed(names):
            log.warning(f"{name} has no effect {reason}")

    def refuse(self, names: str, needed: str) -> None:
        """Raise an error if one of these options is set, since it cannot be carried out."""
        for name in self.changed(names):
            raise OptionError(f"{flag_of(name)} needs {needed}")


class SeedOptions(Options):
    seed: int = 0  # Or whatever else numpy's `default_rng` takes, such as `None`.


class WholeSeedOptions(Options):
    """For a seed that is stored with the result, or that starts several generators alike."""

    seed: int = within(SeedOptions.seed, (0, 2**64))


class ThreadOptions(Options):
    threads: int | None = None


class DeviceOptions(ThreadOptions):
    device: str = "auto"


class ComputeOptions(DeviceOptions):
    backend: str = "auto"


class TaskOptions(Options):
    task: str | None = None


class ColumnOptions(Options):
    layout: str | None = None
    columns: Columns | None = None

    @property
    def choices(self) -> Choices:
        """How tables are read. Each group below adds its own options."""
        return Choices(self.layout, self.columns, reads_labels=False)


class PeakOptions(ColumnOptions):
    genome: PathLike | None = None
    window: int | str | None = None


class InputOptions(PeakOptions):
    mask_lowercase: bool = False


class GeneOptions(PeakOptions):
    gtf: PathLike | None = None
    promoter: Sequence[int] | None = None


class TopOptions(PeakOptions):
    top: int | None = within(None, (1, 2**62))

    @property
    def choices(self) -> Choices:
        return super().choices._replace(top=self.top)


class LabelOptions(PeakOptions):
    positive: str | None = None
    exclude: Paths = ()

    @property
    def choices(self) -> Choices:
        return super().choices._replace(positive=self.positive, reads_labels=True)


class ContrastOptions(GeneOptions, LabelOptions):
    contrast: str | None = None
    cluster: str | int | None = None
    fdr: float = Split.fdr
    min_change: float = Split.min_change

    @property
    def choices(self) -> Choices:
        if self.contrast is not None:
            check_choice("contrast", self.contrast, CONTRASTS)
            check_range("fdr", self.fdr, (1e-300, 1.0))
            check_range("min_change", self.min_change, (0.0, 100.0))
        elif self.changed("fdr min_change"):
            raise OptionError("--fdr and --min-change split a table; add --contrast")
        split = Split(self.contrast, self.fdr, self.min_change) if self.contrast else None
        return super().choices._replace(split=split, cluster=self.cluster)


class DesignOptions(PeakOptions):
    design: PathLike | None = None

    @property
    def choices(self) -> Choices:
        return super().choices._replace(design=self.design)


class ValueOptions(DesignOptions, LabelOptions):
    values: Values | None = None
    log_values: bool = False

    @cached_property
    def named_values(self) -> dict[str, "np.ndarray | None"]:
        """By name: the numbers, or `None` for a column that is still to be read."""
        import numpy as np

        from cknseq.formats.objects import is_frame

        named: Any = self.values
        if named is None or isinstance(named, str | int):
            return {} if named is None else {str(named): None}
        if not isinstance(named, Mapping) and not is_frame(named):
            items = list(named)
            if all(isinstance(item, str) for item in items):
                if len(set(items)) < len(items):
                    raise OptionError("--values names a column twice")
                return dict.fromkeys(items)
            named = {"values": items}
        try:
            return {str(name): np.array(list(column), np.float64) for name, column in named.items()}
        except (TypeError, ValueError) as error:
            raise OptionError(f"values must be titles of columns, or numbers ({error})") from error


class PairOptions(ValueOptions):
    mutant_values: Titles | None = None

    @property
    def choices(self) -> Choices:
        return super().choices.paired(self.mutant_values)


class ModelOptions(ComputeOptions, WholeSeedOptions):
    """The model's tasks, its architecture, and how it is fitted."""

    name: str | Sequence[str] | None = None
    holdout: float | None = within(None, (0.0, 0.5))
    unsupervised: bool = False
    init: "ModelOrPath | None" = None
    filters: int | Sequence[int] | None = None
    width: int | Sequence[int] | None = None
    sigma: float | Sequence[float] | None = None
    subsampling: int | Sequence[int] | None = None
    kernel: str | Sequence[str] | None = None
    strands: str | None = None
    alphabet: str | None = None
    embedding: str | None = None

    @property
    def architecture(self) -> Architecture:
        depth = max(len(as_tuple(getattr(self, name))) for name in asdict(DEFAULT_LAYER))
        is_protein = self.alphabet == "protein"
        first = _PROTEIN_LAYER if is_protein else DEFAULT_LAYER
        if depth > 1:
            first = replace(first, filters=64, width=8, subsampling=3)
        layers = first, *[_LATER_LAYER] * (depth - 1)
        strands = "max" if self.alphabet in (None, "dna") else "forward"
        embedding = "blosum62" if is_protein else "one-hot"
        return self.architecture_from(
            Architecture(layers, strands, self.alphabet or "dna", embedding)
        )

    def architecture_from(self, base: Architecture) -> Architecture:
        """`base` supplies what is not set. A single value holds for every layer."""
        layers = [asdict(layer) for layer in base.layers]
        for name in asdict(DEFAULT_LAYER):
            values = as_tuple(getattr(self, name))
            if len(values) not in (0, 1, len(layers)):
                raise OptionError(f"--{name} has {len(values)} values for {len(layers)} layer(s)")
            for layer, value in zip(layers, cycle(values), strict=False):
                layer[name] = value
        *lower, last = (LayerSettings(**layer) for layer in layers)
        rest = {
            name: getattr(self, name) or getattr(base, name)
            for name in ("strands", "alphabet", "embedding")
        }
        return Architecture((*lower, replace(last, subsampling=1)), **rest)

    def ignore_unused_by(self, architecture: Architecture) -> None:
        if not architecture.is_deep:
            self.ignore("subsampling", "on a single layer, which pools over everything")
        if not any(layer.is_exponential for layer in architecture.layers):
            self.ignore("sigma", "on any kernel but the exponential")


class TrainingOptions(ModelOptions, InputOptions, ValueOptions, ContrastOptions, TopOptions):
    """The options of `cknseq train`."""


class KernelOptions(ModelOptions):
    kind: str = among("ckn", GRAM_KINDS)
    normalise: bool = True
    templates: int = 500


class ImageOptions(Options):
    formats: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for image_format in self.formats:
            check_choice("formats", image_format, IMAGE_FORMATS)


class NamingOptions(Options):
    expressed: PathLike | None = None
    factor_table: PathLike | None = None


class EvalueOptions(Options):
    evalue: float = within(0.01, (1e-300, 1000.0))


class MotifOptions(NamingOptions, ImageOptions, EvalueOptions):
    """Which motifs `cknseq logos` and `cknseq discover` report, and how they are named."""

    database: Databases = DATABASE
    max_motifs: int = within(20, (1, 4096))
    min_share: float = within(0.01, (0.0, 1.0))
    expect: str | None = None


class StrandOptions(Options):
    strands: str | None = among(None, SITE_STRANDS)


class SiteOptions(StrandOptions):
    """What counts as a site of a known motif."""

    p_value: float | None = within(None, (1e-30, 0.1))
    background: str | float = "uniform"
