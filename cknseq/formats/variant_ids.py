"""Tables that name their variants: by `chr_pos_ref_alt`, or by rsIDs that a VCF explains."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.columns import Roles, checked_columns, named_columns
from cknseq.formats.layouts import VARIANTS, Choices
from cknseq.formats.table import Row, Table, find_table

log = logging.getLogger(__name__)

_CHROMOSOME, _ALLELE = r"([^\s,;|:]{1,100}?)", r"([ACGTNacgtn]+|-)"
_SPELT = rf"{_CHROMOSOME}[_:-](?:g\.)?(\d{{1,12}})[_:-]?{_ALLELE}[_:/>-]{_ALLELE}(?:_b\d+)?"
_PLACED = rf"{_CHROMOSOME}:(\d{{1,12}})()()"
_RSID = r"rs\d+"
_IDENTIFIER = re.compile(f"{_SPELT}|{_PLACED}")


class Call(NamedTuple):
    """What an identifier stands for. It may leave the alleles open."""

    chromosome: str
    position: int
    ref: str
    alts: str


def find_identifier_table(
    head: Sequence[Row], blank: Table, choices: Choices, has_lookup: bool
) -> tuple[Table, Roles] | None:
    """The table of these first lines, with the roles of its identifiers and of any alleles."""

    def is_header(table: Table) -> bool:
        return "id" in named_columns(table, VARIANTS.titles, choices.by_title)

    def fits(table: Table) -> bool:
        if table.titles[:1] == ("",) and table.width < len(table.titles):
            return False  # Its rows end in a separator, and have no row names.
        return (has_lookup and is_header(table)) or any(_columns_by_kind(table))

    if not (table := find_table(head, blank, is_header, fits)):
        return None
    roles = checked_columns(table, VARIANTS.titles, choices)
    spelt, placed, rsids = _columns_by_kind(table)
    found = rsids if has_lookup else spelt or placed or rsids
    if "id" not in choices.roles and roles.get("id") not in found and found:
        if len(found) > 1:
            names = " and ".join(map(table.name, found[:2]))
            raise OptionError(f"{table.source}: {names} both name variants; add --column id=COLUMN")
        roles["id"] = found[0]
    if "id" not in roles:
        raise OptionError(f"{table.source} needs --column id=COLUMN")
    if roles["id"] in rsids and not has_lookup:
        raise OptionError(
            f"{table.source} has rsIDs without positions; add --lookup with a VCF that lists "
            "them, such as dbSNP's for this genome"
        )
    pairs = [pair for pair in (("ref", "alt"), ("a1", "a2")) if set(pair) <= set(roles)]
    alleles = pairs[0] if pairs and roles["id"] not in spelt else ()
    if roles["id"] in placed and not alleles:
        raise OptionError(
            f"{table.source}: {table.name(roles['id'])} has positions without alleles; add "
            "--column ref=COLUMN --column alt=COLUMN"
        )
    return table, {role: roles[role] for role in ("id", *alleles)}


def _columns_by_kind(table: Table) -> list[list[int]]:
    """The columns in which most cells spell out a variant, give only its place, or are rsIDs."""
    return [
        [n for n in range(table.width) if 2 * table.matching(n, pattern).sum() >= len(table.rows)]
        for pattern in (_SPELT, _PLACED, _RSID)
    ]


def spelt_out(identifier: str) -> list[Call]:
    """The call that an identifier spells out; none if it has no known form."""
    if not (match := _IDENTIFIER.fullmatch(identifier)):
        return []
    chromosome, position, ref, alt = (part for part in match.groups() if part is not None)
    return [Call(chromosome, int(position), ref, alt)]


def look_up(identifiers: Collection[str], vcf: PathLike) -> dict[str, list[Call]]:
    """The VCF's calls for each identifier that it has. It streams through, so dbSNP's fits."""
    file, wanted, found = TextFile(vcf), set(identifiers) - {".", ""}, defaultdict(list)
    for number, text in file.lines(max_lines=math.inf):
        if text[0] == "#":
            continue
        cells = text.split("\t", 5)
        if len(cells) < 5 or not cells[1].isdecimal():
            raise DataError.at(file.name, number, "this is no record of a VCF, as --lookup needs")
        for name in wanted.intersection(cells[2].split(";")):
            found[name].append(Call(cells[0], int(cells[1]), cells[3], cells[4].strip()))
    if wanted and not found:
        raise DataError(
            f"{file.name} has none of the {len(wanted):,} identifier(s), such as {min(wanted)!r}, "
            "in its ID column"
        )
    log.info(f"{file.name} has {len(found):,} of the {len(wanted):,} identifiers")
    return found
