"""Variants: VCF, or a table whose titles name the chromosome, position and alleles."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from cknseq.errors import DataError
from cknseq.files.reading import TextFile
from cknseq.formats.rows import is_index, parse_position, split_line, title

_TITLES = (
    ("chrom", "xchrom", "chr", "chromosome", "seqnames"),
    ("pos", "position", "bp"),
    ("id", "rsid", "snp", "variantid", "name"),
    ("ref", "reference", "refallele"),
    ("alt", "alternate", "alternative", "altallele"),
)
_NO_DATA = re.compile(r'[\s"]*+(#|[\s,;"]*+$)')
_ALLELE = re.compile(r"[A-Za-z]+|-")
_NO_ALLELE = re.compile(r"\d[\d.|/]*")
_READ_COLUMNS = 64  # Genotypes may follow by the thousand.


class Variant(NamedTuple):
    """One alternative allele, as the file spells it. `position` counts from 1."""

    chromosome: str
    position: int
    name: str
    ref: str
    alt: str


def read_variants(file: TextFile) -> Iterator[Variant]:
    columns, has_header = [0, 1, 2, 3, 4], False
    is_empty, title_count = True, -2
    for number, text in file.lines(max_lines=math.inf):  # They stream through, so any number fits.
        if text.lstrip('"').startswith("##"):
            has_header = True
            continue
        cells = split_line("\t".join(text.split("\t", _READ_COLUMNS)[:_READ_COLUMNS]))
        if is_empty and len(cells) == title_count + 1 and not _NO_DATA.match(text):
            columns = _past_row_names(columns, cells)
        needed = max(columns)
        if len(cells) > needed and (position := parse_position(cells[columns[1]])) is not None:
            name = cells[columns[2]] if columns[2] >= 0 else "."
            ref, alts = cells[columns[3]], cells[columns[4]]
            if (
                _ALLELE.fullmatch(ref)
                and not _NO_ALLELE.fullmatch(alts)
                and not text.startswith("#")
            ):
                if len(cells) > needed + 1 and needed == columns[4] >= title_count - 1 > 0:
                    problem = "cells follow ALT that have no title; put quotes around several ALTs"
                    raise DataError.at(file.name, number, problem)
                is_empty = False
                for alt in alts.split(","):
                    yield Variant(cells[columns[0]], position, name or ".", ref, alt.strip())
                continue
        if titled := _titled_columns(cells):
            columns, has_header, title_count = titled, True, len(cells)
        elif not (_NO_DATA.match(text) or (is_empty and _says_nothing(cells))):
            raise _misfit(file.name, number, cells, columns, is_vcf=has_header or not is_empty)
    if is_empty and not has_header:
        raise DataError(f"{file.name} holds no variants")


def _titled_columns(cells: list[str]) -> list[int] | None:
    """The id's is −1 where there is none."""
    # bcftools numbers its titles.
    titles = [title(re.sub(r"\[\d+\]", "", cell)) for cell in cells]
    columns = [next((titles.index(one) for one in role if one in titles), -1) for role in _TITLES]
    return None if -1 in columns[:2] + columns[3:] else columns


def _says_nothing(cells: list[str]) -> bool:
    """Excel's line about its separator, or the titles that R and pandas make up."""
    return cells[0].startswith("sep=") or is_index([cell.removeprefix("V") for cell in cells])


def _past_row_names(columns: list[int], cells: list[str]) -> list[int]:
    """R gives its row names no title."""
    is_shifted = cells[0].isdigit() and parse_position(cells[columns[1] + 1]) is not None
    return [column + (is_shifted and column >= 0) for column in columns]


def _misfit(
    source: str, line: int, cells: list[str], columns: list[int], is_vcf: bool
) -> DataError:
    if not is_vcf:
        problem = "this is no VCF; a table needs columns titled chrom, pos, ref and alt"
    elif len(cells) <= max(columns):
        problem = f"this row has {len(cells)} column(s), where {max(columns) + 1} are needed"
    elif parse_position(position := cells[columns[1]]) is None:
        rounded = "; a spreadsheet has rounded it" if "E+" in position else ""
        problem = f"{position!r} is no position{rounded}"
    else:
        problem = f"{cells[columns[3]]!r} and {cells[columns[4]]!r} are no REF and ALT"
    return DataError.at(source, line, problem)
