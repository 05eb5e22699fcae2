"""What a user may set, and its defaults. Importing this loads no torch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import cycle
from typing import TYPE_CHECKING, Any, TypeVar

from cknseq.checks import check_choice, check_range
from cknseq.errors import OptionError
from cknseq.files.reading import PathLike, Paths
from cknseq.formats.layouts import CONTRASTS, Choices, Columns, Split, Titles
from cknseq.model.architecture import Architecture, LayerSettings

if TYPE_CHECKING:
    from cknseq.model.network import Model
    from cknseq.model.weights import Weights

Progress = Callable[[int, int], None]  # Takes the steps done, and the steps in all.
Databases = PathLike | Sequence[PathLike]
Options = TypeVar("Options", "TrainingOptions", "MotifOptions", "VariantOptions")

BACKENDS, DEVICES = ("auto", "fused", "reference"), ("auto", "cpu", "cuda")
DEFAULT_LAYER = LayerSettings(filters=128, width=12, sigma=0.28, kernel="exponential")
_PROTEIN_LAYER = replace(DEFAULT_LAYER, width=10, sigma=0.5)
_LATER_LAYER = replace(DEFAULT_LAYER, filters=32, width=3, sigma=0.5, subsampling=2)
GRAM_KINDS, DERIVED_WIDTHS, TEMPLATES = ("ckn", "max", "average"), (4, 10), 500
SITE_STRANDS, SITE_P_VALUE = ("both", "forward"), 1e-4
IMAGE_FORMATS = ("svg", "png", "pdf")
GENOMIC_WIDTHS = (12, 15, 20)  # The middle one, unless held-out data is enough to choose.
PAIRED_FILTERS = 256  # The default where pairs suit, and the minimum for pairs.
SCAN_P_VALUE, TRACK_STEP, EXPLAINED_LOGOS, DRAWN_VARIANTS = 0.01, 20, 10, 20
ACTIVITY_WINDOW = 201  # Sites spread further in open chromatin than about a ChIP-seq summit.
HOLDOUT, DISCOVERY_HOLDOUT = 0.1, 0.2  # By default they test the model, which then learns them too.


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The options of `cknseq train`, under the same names."""

    top: int | None = None
    name: str | Sequence[str] | None = None
    genome: PathLike | None = None
    window: int | str | None = None
    layout: str | None = None
    columns: Columns | None = None
    positive: str | None = None
    exclude: Paths = ()
    contrast: str | None = None
    cluster: str | int | None = None
    fdr: float = Split.fdr
    min_change: float = Split.min_change
    gtf: PathLike | None = None
    promoter: Sequence[int] | None = None
    values: Mapping[str, Any] = field(default_factory=dict)  # As `datasets.values` resolves them.
    log_values: bool = False
    design: PathLike | None = None
    holdout: float | None = None
    unsupervised: bool = False
    init: "Model | Weights | PathLike | None" = None
    filters: int | Sequence[int] | None = None
    width: int | Sequence[int] | None = None
    sigma: float | Sequence[float] | None = None
    subsampling: int | Sequence[int] | None = None
    kernel: str | Sequence[str] | None = None
    strands: str | None = None
    alphabet: str | None = None
    embedding: str | None = None
    mask_lowercase: bool = False
    seed: int = 0
    threads: int | None = None
    device: str = "auto"
    backend: str = "auto"

    def __post_init__(self) -> None:
        if self.holdout is not None:
            check_range("holdout", self.holdout, (0.0, 0.5))
        check_range("seed", self.seed, (0, 2**64))
        if self.top is not None:
            check_range("top", self.top, (1, 2**62))

    @property
    def choices(self) -> Choices:
        split = split_of(self.contrast, self.fdr, self.min_change)
        given = self.layout, self.columns, self.positive
        return Choices(*given, split=split, top=self.top, cluster=self.cluster, design=self.design)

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


@dataclass(frozen=True, kw_only=True)
class DiscoveryOptions(TrainingOptions):
    """`cknseq discover` also takes pairs."""

    mutant_values: Titles | None = None

    @property
    def choices(self) -> Choices:
        return super().choices.paired(self.mutant_values)


def split_of(contrast: str | None, fdr: float, min_change: float) -> Split | None:
    if contrast is None:
        if (fdr, min_change) != (Split.fdr, Split.min_change):
            raise OptionError("--fdr and --min-change split a table; add --contrast")
        return None
    check_choice("contrast", contrast, CONTRASTS)
    check_range("fdr", fdr, (1e-300, 1.0))
    check_range("min_change", min_change, (0.0, 100.0))
    return Split(contrast, fdr, min_change)


def as_tuple(setting: Any) -> tuple[Any, ...]:
    """A setting's values, one for each layer; none where it is unset."""
    if setting is None:
        return ()
    is_single = isinstance(setting, str) or not isinstance(setting, Iterable)
    return (setting,) if is_single else tuple(setting)


@dataclass(frozen=True, kw_only=True)
class MotifOptions:
    """The options that `cknseq logos` and `cknseq discover` share, under the same names."""

    database: Databases = "vertebrates"
    max_motifs: int = 20
    evalue: float = 0.01
    min_share: float = 0.01
    formats: Sequence[str] = ()
    expect: str | None = None
    expressed: PathLike | None = None
    factor_table: PathLike | None = None

    def __post_init__(self) -> None:
        check_range("max_motifs", self.max_motifs, (1, 4096))
        check_range("evalue", self.evalue, (1e-300, 1000.0))
        check_range("min_share", self.min_share, (0.0, 1.0))
        for image_format in self.formats:
            check_choice("formats", image_format, IMAGE_FORMATS)


@dataclass(frozen=True, kw_only=True)
class VariantOptions:
    """The options of `cknseq variants`, which `cknseq.variants` explains."""

    layout: str | None = None
    columns: Columns | None = None
    keep: str | Sequence[str | int] = ()
    lookup: PathLike | None = None
    task: str | None = None
    window: int | None = None
    database: Databases = MotifOptions.database
    long: bool = False
    p_value: float | None = None
    background: str | float = "uniform"
    strands: str | None = None
    all_alleles: bool = False
    report: PathLike | None = None
    top: int = DRAWN_VARIANTS
    formats: Sequence[str] = ()
    seed: int = 0
    threads: int | None = None
    device: str = "auto"
    backend: str = "auto"

    def __post_init__(self) -> None:
        check_range("top", self.top, (1, 1000))
        for image_format in self.formats:
            check_choice("formats", image_format, IMAGE_FORMATS)
        if self.report is None:
            self.refuse(["top", "formats"], "--report DIR")

    def refuse(self, names: Sequence[str], needed: str) -> None:
        """Any of these options that is set, since it would have no effect."""
        for name in names:
            if as_tuple(getattr(self, name)) != as_tuple(getattr(VariantOptions, name)):
                flag = "format" if name == "formats" else name.replace("_", "-")
                raise OptionError(f"--{flag} needs {needed}")


def options_from(kind: type[Options], arguments: Mapping[str, Any]) -> Options:
    """From the `locals()` of a public function that lists them as keywords."""
    names = {one.name for one in fields(kind)}
    return kind(**{name: value for name, value in arguments.items() if name in names})
