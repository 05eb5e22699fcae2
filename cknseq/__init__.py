"""DNA motif discovery with convolutional kernel networks.

The names in `__all__` and the package `cknseq.core` are public; all else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cknseq.errors import CknseqError
from cknseq.version import __version__

if TYPE_CHECKING:
    from cknseq.api.activities import Activity, activity
    from cknseq.api.comparing import compare
    from cknseq.api.enriching import enrich
    from cknseq.api.explaining import Explanation, explain, kmers
    from cknseq.api.features import embed, kernel
    from cknseq.api.finding_sites import count_sites, sites
    from cknseq.api.loading import load_results
    from cknseq.api.models import evaluate, info, predict
    from cknseq.api.motifs import discover, logos
    from cknseq.api.results import Discovery
    from cknseq.api.scanning import scan
    from cknseq.api.shuffling import shuffle
    from cknseq.api.training import train
    from cknseq.api.variants import variants
    from cknseq.formats.motif_file import read_motifs
    from cknseq.model.network import Model, load, save
    from cknseq.motifs.matrix import Motif

__all__ = [
    "Activity",
    "CknseqError",
    "Discovery",
    "Explanation",
    "Model",
    "Motif",
    "__version__",
    "activity",
    "compare",
    "count_sites",
    "discover",
    "embed",
    "enrich",
    "evaluate",
    "explain",
    "info",
    "kernel",
    "kmers",
    "load",
    "load_results",
    "logos",
    "predict",
    "read_motifs",
    "save",
    "scan",
    "shuffle",
    "sites",
    "train",
    "variants",
]

# Importing torch takes seconds, so each name is loaded when it is first used.
_MODULES = {
    "api.activities": ("Activity", "activity"),
    "api.comparing": ("compare",),
    "api.enriching": ("enrich",),
    "api.explaining": ("Explanation", "explain", "kmers"),
    "api.features": ("embed", "kernel"),
    "api.finding_sites": ("count_sites", "sites"),
    "api.loading": ("load_results",),
    "api.models": ("evaluate", "info", "predict"),
    "api.motifs": ("discover", "logos"),
    "api.results": ("Discovery",),
    "api.scanning": ("scan",),
    "api.shuffling": ("shuffle",),
    "api.training": ("train",),
    "api.variants": ("variants",),
    "formats.motif_file": ("read_motifs",),
    "model.network": ("Model", "load", "save"),
    "motifs.matrix": ("Motif",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"cknseq.{module}"), name)
    raise AttributeError(f"module 'cknseq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
