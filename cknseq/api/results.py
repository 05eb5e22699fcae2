"""What `discover` and `load_results` give."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

from cknseq.formats.tsv import ResultTable
from cknseq.motifs.matrix import Motif

if TYPE_CHECKING:
    import pandas as pd

    from cknseq.model.network import Model

# A name such as 007 or NA must stay text. In other columns, these cells are missing values.
MISSING_CELLS = ["NA", ""]
NAME_COLUMNS = (
    *("id", "sequence_name", "task", "experiment", "source"),
    *("motif_alt_id", "motif_id", "name", "filters", "label"),
)


@dataclass(frozen=True)
class Discovery:
    """The model, its motifs best first, and the content of metrics.json.

    Attributes:
        model: `None` only for a loaded folder that holds none, as that of `logos`.
        tables: The tables of the output folder as data frames, by their names without `.tsv`:
            motifs, sites, records, known, spacings and candidates; against, for given negatives;
            mutations, for pairs; and for several tasks, usage and enrichment in place of records.
    """

    model: "Model | None"
    motifs: list[Motif]
    metrics: dict[str, Any]
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict, repr=False, compare=False)

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        logos = (f"<div>{motif._repr_svg_()} {escape(motif.match)}</div>" for motif in self.motifs)
        return "".join(logos) or "No motif was found."


def tables_among(tables: Mapping[str, ResultTable]) -> dict[str, "pd.DataFrame"]:
    """The data frame of each table, by its file's name without `.tsv`."""
    import pandas as pd

    return {
        name.removesuffix(".tsv"): pd.DataFrame(
            {title: _series(title, cells) for title, cells in table.columns().items()}, copy=False
        )
        for name, table in tables.items()
    }


def _series(title: str, cells: Collection[Any]) -> "pd.Series[Any]":
    """A column, with the type that `load_results` gets from its file: integers, floats or text."""
    import pandas as pd

    series = pd.Series(cells)
    if title in NAME_COLUMNS:
        return series.fillna("NA").infer_objects()
    if pd.api.types.is_numeric_dtype(series) or series.empty:
        return series
    series = series.mask(series.isna() | series.isin(MISSING_CELLS))
    try:  # E-values are text, since they can be too small for a float.
        numbers = pd.to_numeric(series)
    except ValueError:
        return series
    return numbers if numbers.dtype.kind in "iu" else series.astype(float)  # This is exact.
