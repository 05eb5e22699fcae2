"""DNA motif discovery with convolutional kernel networks.

The names in `__all__` and the package `cknseq.core` are public; all else is private.
"""

# isort: skip_file
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, Any

from cknseq.errors import CknseqError as CknseqError
from cknseq.version import __version__ as __version__

if TYPE_CHECKING:
    from cknseq.api.activities import Activity as Activity, activity as activity
    from cknseq.api.comparing import compare as compare
    from cknseq.api.enriching import enrich as enrich
    from cknseq.api.explaining import Explanation as Explanation, explain as explain, kmers as kmers
    from cknseq.api.features import embed as embed, kernel as kernel
    from cknseq.api.finding_sites import count_sites as count_sites, sites as sites
    from cknseq.api.loading import load_results as load_results
    from cknseq.api.models import evaluate as evaluate, info as info, predict as predict
    from cknseq.api.motifs import discover as discover, logos as logos
    from cknseq.api.results import Discovery as Discovery
    from cknseq.api.scanning import scan as scan
    from cknseq.api.shuffling import shuffle as shuffle
    from cknseq.api.training import train as train
    from cknseq.api.variants import variants as variants
    from cknseq.formats.motif_file import read_motifs as read_motifs
    from cknseq.model.network import Model as Model, load as load, save as save
    from cknseq.motifs.matrix import Motif as Motif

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
__all__ = sorted(["CknseqError", "__version__", *chain(*_MODULES.values())])


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"cknseq.{module}"), name)
    raise AttributeError(f"module 'cknseq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
