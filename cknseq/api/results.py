"""What `discover` and `load_results` give."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

from cknseq.formats.tsv import FORMULA
from cknseq.motifs.matrix import Motif

if TYPE_CHECKING:
    import pandas as pd

    from cknseq.model.network import Model

# A name such as 007 or NA must stay text.
_NAMES = (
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
        logos = (f"<div>{one._repr_svg_()} {escape(one.match)}</div>" for one in self.motifs)
        return "".join(logos) or "No motif was found."


def tables_among(files: Mapping[str, bytes]) -> dict[str, "pd.DataFrame"]:
    import pandas as pd

    def read(content: bytes) -> "pd.DataFrame":
        titles = content.partition(b"\n")[0].decode().split("\t")
        missing = {title: ["NA", ""] for title in titles if title not in _NAMES}
        options: Any = {"na_values": missing, "converters": dict.fromkeys(_NAMES, unmarked)}
        return pd.read_csv(io.BytesIO(content), sep="\t", keep_default_na=False, **options)

    tables = (one for one in files if one.endswith(".tsv") and "/" not in one)
    return {file.removesuffix(".tsv"): read(files[file]) for file in tables}


def unmarked(cell: str) -> str:
    """Without the mark that keeps a spreadsheet from running it."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell[1:]) else cell
