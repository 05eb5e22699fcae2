"""Variants: VCF, and the tables of `layouts.py`."""

import logging
import math
import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from typing import NamedTuple

from cknseq.errors import DataError
from cknseq.files.reading import TextFile, lines_of
from cknseq.formats.columns import Roles, assign_roles, find_layout_table
from cknseq.formats.layouts import VARIANTS, Choices
from cknseq.formats.table import Table, first_lines

log = logging.getLogger(__name__)

_READ_COLUMNS = 64  # Genotypes may follow by the thousand.
_ROWS_AT_ONCE = 50_000
_NO_ALLELE = re.compile(r"(?!0$)\d[\d.|/]*|rs\d+")
_META_LINE = re.compile(r'\s*+"?##\w[^\s=]*+=')


class Variant(NamedTuple):
    """One alternative allele, as the file spells it. `position` counts from 1.

    Attributes:
        columns: Where the table does not say which allele is REF, the two that they are from.
        alias: What the table's convention means by the chromosome, where PLINK's means another.
    """

    chromosome: str
    position: int
    name: str
    ref: str
    alt: str
    columns: tuple[str, ...] = ()
    alias: str = ""


def read_variants(file: TextFile, choices: Choices = Choices()) -> Iterator[Variant]:
    """They stream through, so any number fits. The first rows decide the layout."""
    lines = (
        (number, "\t".join(text.split("\t", _READ_COLUMNS)[:_READ_COLUMNS]))
        for number, text in lines_of(file.chunks(max_lines=math.inf))
    )
    opening = list(islice(lines, 1))
    is_vcf = any("##fileformat=VCF" in text for _, text in opening)
    # A draft assembly has a header line for each of its contigs, which may be millions.
    head = first_lines(dropwhile(lambda line: _META_LINE.match(line[1]), chain(opening, lines)))
    if is_vcf and all(text.startswith("#") for _, text in head):
        return
    if not (table := find_layout_table(head, Table(file.name), VARIANTS, choices)):
        raise DataError(
            f"{file.name} is no VCF, nor a table of variants in a known layout; title its columns "
            "chrom, pos, ref and alt, or name them with --column"
        )
    table = table.of(head)
    (layout, first, _), roles = assign_roles(table, VARIANTS, choices)
    if not is_vcf or choices.columns:
        named = ", ".join(f"{role} from {table.name(one)}" for role, one in roles.items())
        log.info(f"{file.name}: read as {layout}, counted from {first}; {named}")
    yield from _variants(table, roles, first)
    while some := list(islice(lines, _ROWS_AT_ONCE)):
        yield from _variants(table.of(some), roles, first)


def _variants(table: Table, roles: Roles, first: int) -> Iterator[Variant]:
    is_ordered = "ref" in roles
    alleles = [roles[role] for role in (("ref", "alt") if is_ordered else ("a1", "a2"))]
    sources = () if is_ordered else tuple(table.name(one).strip("'") for one in alleles)
    is_last = alleles[1] == len(table.titles) - 1  # Several ALTs without quotes would spill over.
    table.check_width(max(alleles) + 1, len(table.titles) if is_last else len(table.keys))
    positions = table.positions(roles["pos" if "pos" in roles else "start"]) + 1 - first
    aliases = {"25": "MT"} if "basepairlocation" in table.keys else {}  # The GWAS Catalog's.
    columns = map(table.cells, [roles["chrom"], roles.get("id"), *alleles])
    for row, (chromosome, name, ref, alts) in enumerate(zip(*columns, strict=True)):
        if _NO_ALLELE.fullmatch(ref) or _NO_ALLELE.fullmatch(alts) or not ref:
            raise table.error(row, f"{ref!r} and {alts!r} are no alleles")
        place = chromosome, int(positions[row]), name or "."
        alias = aliases.get(chromosome.removeprefix("chr").removesuffix(".0"), "")
        for alt in alts.split(","):
            yield Variant(*place, ref, alt.strip(), sources, alias)
