"""Variants: VCF, the tables of `layouts.py`, and tables of identifiers."""

import logging
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.columns import Roles, assign_roles, column_named, find_layout_table
from cknseq.formats.layouts import VARIANTS, Choices
from cknseq.formats.objects import HeldTable
from cknseq.formats.table import Cells, Row, Table, first_lines
from cknseq.formats.variant_ids import Call, find_identifier_table, look_up, spelt_out

log = logging.getLogger(__name__)

NO_BASES = "-"  # The empty allele of an indel, as ANNOVAR and MAF write it.
UNPLACED = Call(".", 0, ".", ".")  # For an identifier that stands for nothing known.

_READ_COLUMNS = 64  # Genotypes may follow by the thousand.
_ROWS_AT_ONCE = 10_000
_NO_ALLELE = re.compile(r"(?!0$)\d[\d.|/]*|rs\d+")
_VCF_START = re.compile(r'"?(##fileformat=VCF|#CHROM\W+POS\W)')
_META_LINE = re.compile(r'\s*+"?##\w[^\s=]*+=')


class Variant(NamedTuple):
    """One alternative allele, as the file spells it. `position` counts from 1.

    Attributes:
        columns: Where the table does not say which allele is REF, the two that they are from.
        alias: What the table's convention means by the chromosome, where PLINK's means another.
        kept: Its cells in the columns that the user wants to keep.
    """

    chromosome: str
    position: int
    name: str
    ref: str
    alt: str
    columns: tuple[str, ...] = ()
    alias: str = ""
    kept: tuple[str, ...] = ()


def is_vcf_file(path: PathLike) -> bool:
    """Whether a file's first line is a VCF's. A pipe is not looked into."""
    lines = TextFile(path).lines() if Path(path).is_file() else ()
    return any(_VCF_START.match(text) for _, text in islice(lines, 1))


def read_variants(
    file: TextFile | HeldTable,
    choices: Choices = Choices(),
    keep: Sequence[str | int] = (),
    lookup: PathLike | None = None,
) -> Iterator[Variant]:
    """The alleles of a VCF or a table, as a stream. The first rows decide the layout.

    Args:
        keep: Columns by title or number, or a VCF's fields, as in INFO/AF.
        lookup: A VCF that places the table's identifiers, which must then fit in memory.
    """
    lines, is_vcf = _record_lines(file)
    head = first_lines(lines)
    if is_vcf and all(text[0] == "#" for _, text in head):
        return
    blank = Table(file.name)
    if lookup is None and (table := find_layout_table(head, blank, VARIANTS, choices)):
        (layout, first, _), roles = assign_roles(table := table.of(head), VARIANTS, choices)
    elif found := find_identifier_table(head, blank, choices, lookup is not None):
        table, roles, layout, first = found[0].of(head), found[1], "identifiers", 1
    else:
        raise DataError(
            f"{file.name} is no VCF, nor a table of variants in a known layout; title its columns "
            "chrom, pos, ref and alt, or id, or name them with --column"
        )
    if not is_vcf or choices.columns or lookup:
        named = ", ".join(f"{role} from {table.name(at)}" for role, at in roles.items())
        log.info(f"{file.name}: read as {layout}, counted from {first}; {named}")
    later = map(table.of, iter(lambda: list(islice(lines, _ROWS_AT_ONCE)), []))
    parts, records = chain([table], later), None
    if lookup is not None:
        parts = chain(whole := list(parts))
        records = look_up([name for part in whole for name in part.cells(roles["id"])], lookup)
    is_empty = dict.fromkeys(keep, True)
    for part in parts:
        kept = {column: _kept_cells(part, column) for column in keep}
        is_empty = {column: is_empty[column] and not any(kept[column]) for column in keep}
        yield from _variants(part, roles, first, [kept[column] for column in keep], records)
    for column in filter(is_empty.get, is_empty):
        log.warning(f"{file.name}: no record has a value for --keep {column}")


def _record_lines(file: TextFile | HeldTable) -> tuple[Iterator[Row], bool]:
    """The lines after any meta-information, without the later columns; and whether it is a VCF."""
    rows = file.lines() if isinstance(file, HeldTable) else file.lines(max_lines=math.inf)
    lines = ((number, _leading_cells(text)) for number, text in rows)
    opening = list(islice(lines, 1))
    is_vcf = any("##fileformat=VCF" in text for _, text in opening)
    # A draft assembly has a header line for each of its contigs, which may be millions.
    return dropwhile(lambda line: _META_LINE.match(str(line[1])), chain(opening, lines)), is_vcf


def _leading_cells(text: str | Cells) -> str | Cells:
    if isinstance(text, str):
        return "\t".join(text.split("\t", _READ_COLUMNS)[:_READ_COLUMNS])
    return text[:_READ_COLUMNS]


def _variants(
    table: Table,
    roles: Roles,
    first: int,
    kept: Sequence[list[str]],
    records: Mapping[str, list[Call]] | None,
) -> Iterator[Variant]:
    alleles = [roles[role] for role in ("ref", "alt", "a1", "a2") if role in roles]
    sources = tuple(table.name(at).strip("'") for at in alleles if "a1" in roles)
    is_last = alleles[1:] == [len(table.titles) - 1]  # Several ALTs without quotes would spill.
    table.check_width(max(alleles, default=0) + 1, len(table.titles if is_last else table.keys))
    names = table.cells(roles.get("id"))
    pairs = list(zip(*map(table.cells, alleles), strict=True))
    for row, (ref, alts) in enumerate(pairs):
        if _NO_ALLELE.fullmatch(ref) or _NO_ALLELE.fullmatch(alts) or not ref:
            raise table.error(row, f"{ref!r} and {alts!r} are no alleles")
    if "chrom" in roles:
        places = zip(table.cells(roles["chrom"]), _positions(table, roles, first), strict=True)
        calls = [[Call(*place, *pair)] for place, pair in zip(places, pairs, strict=True)]
    else:
        calls = [spelt_out(name) if records is None else records.get(name, []) for name in names]
        for row, pair in enumerate(pairs):
            calls[row] = list(dict.fromkeys(_with_alleles(call, *pair) for call in calls[row]))
    aliases = {"25": "MT"} if "basepairlocation" in table.keys else {}  # The GWAS Catalog's.
    for name, found, *cells in zip(names, calls, *kept, strict=True):
        for chromosome, position, ref, alts in found or [UNPLACED]:
            alias = aliases.get(chromosome.removeprefix("chr").removesuffix(".0"), "")
            place = chromosome, position, name or "."
            for alt in alts.split(","):
                yield Variant(*place, ref, alt.strip(), sources, alias, tuple(cells))


def _with_alleles(call: Call, ref: str, alts: str) -> Call:
    """The call with a table's alleles, and with the base before an indel that a VCF has."""
    alleles = [allele.strip() for allele in (ref, *alts.split(","))]
    anchor = call.ref[:1] if NO_BASES in alleles and call.ref.isalpha() else ""
    ref, *others = (anchor + text.replace(NO_BASES, "") if anchor else text for text in alleles)
    return call._replace(ref=ref, alts=",".join(others))


def _positions(table: Table, roles: Roles, first: int) -> list[int]:
    """The position of each REF's first base, or for an empty REF that of the base before it."""
    if "pos" in roles:
        return table.positions(roles["pos"]).tolist()
    is_insertion = np.array([ref == NO_BASES for ref in table.cells(roles["ref"])], bool)
    return (table.positions(roles["start"]) + (1 - first) * ~is_insertion).tolist()


def _kept_cells(table: Table, column: str | int) -> list[str]:
    title, _, key = str(column).partition("/")
    if title != "INFO" or not key:
        return table.cells(column_named(table, column))
    fields = (cell.split(";") for cell in table.cells(column_named(table, title)))
    return [
        next((field[len(key) + 1 :] or "1" for field in info if field.split("=")[0] == key), "")
        for info in fields
    ]
