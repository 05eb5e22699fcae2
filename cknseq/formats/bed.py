"""Tables of intervals, in the layouts of `layouts.py`, and writing BED."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cknseq.formats.blocks import joined_offsets, read_introns
from cknseq.formats.columns import Roles, assign_roles, find_layout_table, summit_positions
from cknseq.formats.layouts import PEAKS, PLACEHOLDER, REGION, Choices
from cknseq.formats.table import Row, Table
from cknseq.formats.values import read_numbers
from cknseq.sequences import Indices, Mask
from cknseq.sequences.introns import Introns

log = logging.getLogger(__name__)

_COMMENT = re.compile(r'\s*+"?(#|(track|browser)\b(?![_.\-]))', re.IGNORECASE)
_FROM_1 = {"seqnames"}, {"chromosomescaffoldname", "genestart"}, {"chromosomename", "startposition"}
_MINUS = ["-", "−", "–", "'-", "-1"]


@dataclass(frozen=True, eq=False)
class Intervals:
    """The rows of a file of peaks, 0-based and half-open. A name may be empty, a signal NaN.

    Attributes:
        centres: For a spliced interval, where the centre would be without the introns.
    """

    chromosomes: list[str]
    starts: Indices
    ends: Indices
    centres: Indices
    names: list[str]
    reverse: Mask
    signals: np.ndarray
    layout: str
    roles: Roles
    introns: Introns = field(default_factory=Introns)

    @property
    def lengths(self) -> Indices:
        """The length of each interval's joined blocks."""
        return self.ends - self.starts - self.introns.totals(len(self.starts))


def find_intervals(head: Sequence[Row], source: str, choices: Choices) -> Table | None:
    return find_layout_table(head, Table(source, comment=_COMMENT), PEAKS, choices)


def parse_intervals(table: Table, choices: Choices) -> Intervals:
    (layout, first, _), roles = assign_roles(table, PEAKS, choices)
    places, columns = (table, roles) if "start" in roles else _regions(table, roles["region"])
    starts, ends = places.positions(columns["start"]), places.positions(columns["end"])
    if (backwards := ends < starts).any():
        raise table.error(int(backwards.argmax()), "the interval ends before it starts")
    # R's ranges and BioMart count from 1, and any table's lengths show how it counts.
    extra = set((table.whole_numbers(roles.get("length")) - (ends - starts)).tolist())
    is_from_1 = any(titles <= set(table.keys) for titles in _FROM_1)
    first = extra.pop() if extra in ({0}, {1}) else first or int(is_from_1)
    signals = _signals(table, roles, choices)
    if "summit" in roles and table.matching(roles["summit"], PLACEHOLDER).all():
        del roles["summit"]
    strands = (table if "strand" in roles else places).cells((columns | roles).get("strand"))
    centres, starts = _centres(table, roles, starts, ends, first), starts - first
    if layout == "BED11" and table.width > 11 and (table.whole_numbers(9) > 1).any():
        log.warning(
            f"{table.source}: columns 10 to 12 are no valid blocks, so none are joined; if a "
            "spreadsheet made numbers of their lists, give the original file"
        )
    if introns := read_introns(table, roles, ends - starts, choices):
        middles = (ends - starts - introns.totals(len(starts))) // 2
        is_given = table.whole_numbers(roles.get("summit")) >= 0
        centres = starts + np.where(is_given, joined_offsets(introns, centres - starts), middles)
    return Intervals(
        places.cells(columns["chrom"]),
        starts,
        ends,
        centres,
        ["" if cell == "." else cell for cell in table.cells(roles.get("name"))],
        np.isin(np.array(strands, "U3"), _MINUS + ["1"] * (layout == "HOMER")),
        signals,
        f"{layout}, counted from {first}",
        roles,
        introns,
    )


def format_bed(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    return ("\t".join(map(bed_cell, row)) + "\n" for row in rows)


def bed_cell(cell: object) -> str:
    """A cell's text. BED knows no quotes, so a name loses its white space."""
    if isinstance(cell, str):
        return re.sub(r'^(?=[=+\-@].|")', "'", "_".join(cell.split()))
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)


def _centres(table: Table, roles: Roles, starts: Indices, ends: Indices, first: int) -> Indices:
    midpoints = (starts + ends - first) // 2
    if "summit" in roles:
        summits, inside = summit_positions(table, roles["summit"], starts, ends + first)
        if not inside.all():
            raise table.error(int(inside.argmin()), "the summit lies outside its peak")
        return np.where(summits < 0, midpoints, summits - first)
    if "centre_region" in roles:
        table, roles = _regions(table, roles["centre_region"])
    elif "centre_end" in roles:
        roles = {"start": roles["centre_start"], "end": roles["centre_end"]}
    else:
        return midpoints
    lefts, rights = table.positions(roles["start"]), table.positions(roles["end"])
    return np.where(rights > 0, (lefts + rights) // 2, midpoints)


def _signals(table: Table, roles: Roles, choices: Choices) -> np.ndarray:
    """The first of signal and score that varies. Only its column keeps the role "signal"."""
    columns = roles.pop("signal", None), roles.pop("score", None)
    for column in columns[: 1 if "signal" in choices.roles else 2]:
        if column is not None and len(np.unique(signals := read_numbers(table, column))) > 1:
            roles["signal"] = column
            _warn_of_text(table, column, np.isnan(signals))
            return signals
    return np.full(len(table.rows), np.nan)


def _warn_of_text(table: Table, column: int, lacking: Mask) -> None:
    if lacking.any() and (is_text := lacking & ~table.matching(column, PLACEHOLDER)).any():
        cell = table.cells(column)[row := int(is_text.argmax())][:40]
        problem = f"{cell!r} is no number, so {is_text.sum():,} peak(s) rank last"
        log.warning(str(table.error(row, problem)))


def _regions(table: Table, column: int) -> tuple[Table, Roles]:
    """A column of `chr:start-end` as a table of its own."""
    matches = ((re.fullmatch(REGION, cell), cell) for cell in table.cells(column))
    rows = [match.groups("") if match else ("", cell) for match, cell in matches]
    return replace(table, titles=(), rows=rows), {"chrom": 0, "start": 1, "end": 2, "strand": 3}
