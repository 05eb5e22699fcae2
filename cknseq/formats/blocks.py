"""The blocks of BED12, which are the exons of a spliced peak or a transcript."""

import logging
import re

import numpy as np

from cknseq.formats.columns import Roles
from cknseq.formats.layouts import Choices
from cknseq.formats.table import Table
from cknseq.sequences import Indices
from cknseq.sequences.introns import Intron, Introns

log = logging.getLogger(__name__)

_ROLES = "block_sizes", "block_starts"
_GAPPED_PEAK_WIDTH = 15
_LIST = re.compile(r"\d{1,10}(, ?\d{1,10})*+,?")


def read_introns(table: Table, roles: Roles, lengths: Indices, choices: Choices) -> Introns:
    """The gaps between each row's blocks. If there are none, the blocks lose their roles.

    gappedPeak's blocks are the strong parts of one stretch of chromatin, and are not joined. With
    titles or further columns, it is known by having no strand.
    """
    has_strands = "strand" in roles and table.matching(roles["strand"], r"[-+−–]|'-").any()
    is_gapped = table.width >= _GAPPED_PEAK_WIDTH and not has_strands
    is_chosen = choices.layout == "BED12" or set(_ROLES) & set(choices.roles)
    introns = Introns()
    if set(_ROLES) <= set(roles) and (is_chosen or not is_gapped):
        cells = zip(*(table.cells(roles[role]) for role in _ROLES), lengths.tolist(), strict=True)
        introns = Introns.of(_gaps(table, row, *blocks) for row, blocks in enumerate(cells))
    elif "centre_end" in roles and has_strands and not choices.layout:
        log.warning(
            f"{table.source} is read as gappedPeak, whose blocks are not joined; if they are "
            "exons, add --layout BED12"
        )
    for role in _ROLES if not introns else ():
        roles.pop(role, None)
    return introns


def joined_offsets(introns: Introns, offsets: Indices) -> Indices:
    """Each offset in a whole interval, as an offset in its joined blocks."""
    starts = introns.offsets + introns.skipped(introns.offsets - 1, introns.rows)
    before = np.clip(offsets[introns.rows] - starts, 0, introns.sizes)
    return offsets - np.bincount(introns.rows, before, len(offsets)).astype(np.int64)


def _gaps(table: Table, row: int, size_cell: str, start_cell: str, length: int) -> list[Intron]:
    if "," not in size_cell.strip(",") + start_cell.strip(","):
        return []
    sizes, starts = (
        list(map(int, cell.strip(",").split(","))) if _LIST.fullmatch(cell) else []
        for cell in (size_cell, start_cell)
    )
    if len(sizes) == len(starts) > 0 and starts[0] == 0 and starts[-1] < length and all(sizes):
        gaps, offset = [], 0
        for size, start, following in zip(sizes, starts, starts[1:], strict=False):
            gaps.append((offset := offset + size, following - start - size))
        if all(size >= 0 for _, size in gaps):
            return [(offset, size) for offset, size in gaps if size]
    raise table.error(
        row,
        f"blocks of the sizes {size_cell[:40]!r} at {start_cell[:40]!r} do not lie in order from "
        "the peak's start to its end; mend them, or ignore them with --column block_sizes=none",
    )
