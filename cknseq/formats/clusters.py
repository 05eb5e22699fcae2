"""Tables that stack the rows of several clusters, as those of marker genes or peaks do."""

import logging

import numpy as np

from cknseq.errors import DataError, OptionError
from cknseq.formats.columns import checked_columns, named_columns
from cknseq.formats.layouts import CLUSTER_TITLES, Choices
from cknseq.formats.table import Table
from cknseq.sequences import Mask

log = logging.getLogger(__name__)

# These may as well describe the rows of a single test, as "up" and "down" do.
_VAGUE_TITLES = {"cluster": "group groups comparison contrast deeptoolsgroup"}
_MAX_LISTED = 20


def cluster_rows(table: Table, choices: Choices) -> Mask | None:
    """The rows of the cluster that `--cluster` names. Several are never pooled in silence."""
    chosen = choices.only(CLUSTER_TITLES)
    known = checked_columns(table, CLUSTER_TITLES, chosen)
    column = (known or named_columns(table, _VAGUE_TITLES, chosen)).get("cluster")
    if choices.cluster is not None:
        return _chosen_rows(table, column, str(choices.cluster))
    has_other_role = column in named_columns(table, {}, choices.without(CLUSTER_TITLES)).values()
    if column is None or has_other_role or not choices.reads_labels:
        return None
    cells = table.cells(column)
    count = len(set(cells) - {""})
    if count < 2 or count == len(cells):  # The "clusters" of CLIP are its peaks' own names.
        return None
    problem = f"{table.source}: {_contents(table, column)}"
    remedy = "choose one with --cluster NAME, or pool them with --column cluster=none"
    if choices.are_negatives:
        remedy = "to use only some as negatives, filter the file"
    if choices.split and known:
        raise DataError(f"{problem}, each with a test of its own; {remedy}")
    log.warning(f"{problem}, whose rows are pooled; {remedy}")
    return None


def _chosen_rows(table: Table, column: int | None, cluster: str) -> Mask:
    if column is None:
        raise OptionError(
            f"{table.source} has no column of clusters that cknseq knows; add --column "
            "cluster=TITLE"
        )
    # pandas writes 3.0 once a column of numbers has a gap.
    rows = np.array([cell in (cluster, f"{cluster}.0") for cell in table.cells(column)], bool)
    if not rows.any():
        raise OptionError(f"{table.source} has no cluster {cluster!r}: {_contents(table, column)}")
    log.info(f"{table.source}: {rows.sum():,} rows have {cluster!r} in {table.name(column)}")
    return rows


def _contents(table: Table, column: int) -> str:
    names = [repr(name[:40]) for name in dict.fromkeys(table.cells(column)) if name]
    listed = ", ".join(names[:_MAX_LISTED]) + ", …" * (len(names) > _MAX_LISTED)
    return f"{table.name(column)} holds {len(names):,} cluster(s) ({listed})"
