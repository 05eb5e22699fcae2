"""A table that gives the factor for each matrix's identifier."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from cknseq.errors import DataError
from cknseq.files.reading import PathLike
from cknseq.formats.columns import named_columns
from cknseq.formats.objects import as_table
from cknseq.formats.table import Row, Table, find_table, first_lines
from cknseq.motifs.matrix import Motif
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_TITLES = {  # CIS-BP's come first, and then those of gimmemotifs, HOCOMOCO and cisTarget.
    "motif": "motifid motif matrixid model id",
    "factor": "tfname rbpname factor transcriptionfactor genename tf symbol gene name",
    "status": "tfstatus rbpstatus curated",
}
_MEASURED = "D", "Y"  # For that factor, and not inferred from a relative.


def read_factor_table(path: PathLike) -> dict[str, str]:
    """Each matrix's factor: the first that it was measured for, or else inferred for.

    Without titles, the identifiers are the first column, and the factors the second.
    """
    file = as_table(path)
    lines = list[Row](file.lines())

    def roles_of(table: Table) -> dict[str, int]:
        return named_columns(table, _TITLES)

    def is_header(table: Table) -> bool:
        return {"motif", "factor"} <= roles_of(table).keys()

    def fits(table: Table) -> bool:
        return is_header(table) or table.width == 2

    if (table := find_table(first_lines(iter(lines)), Table(file.name), is_header, fits)) is None:
        raise DataError(
            f"{file.name} needs two columns, of motifs and of factors, or titles such as Motif_ID "
            "and TF_Name"
        )
    roles = roles_of(table) if is_header(table) else {"motif": 0, "factor": 1}
    table, measured, inferred = table.of(lines, is_trial=True), dict[str, str](), dict[str, str]()
    columns = (table.cells(roles.get(role)) for role in _TITLES)
    for motif, factor, status in zip(*columns, strict=True):
        if factor:
            (measured if status in _MEASURED else inferred).setdefault(motif, factor)
    return inferred | measured


def with_factor_names(motifs: Sequence[Motif], path: PathLike) -> list[Motif]:
    """The motifs with the table's names, which replace any but those of the bundled JASPAR."""
    factors, source = read_factor_table(path), as_table(path).name
    named = {motif: factors[motif.name] for motif in motifs if motif.name in factors}
    if not named:
        raise DataError(
            f"{source} names none of the motifs: it has {some_names(factors)}, and they are "
            f"{some_names(motif.name for motif in motifs)}"
        )
    log.info(f"{len(named):,} of {len(motifs):,} motif(s) get their factors' names from {source}")
    return [
        replace(motif, label=named[motif]) if motif in named and not motif.family else motif
        for motif in motifs
    ]
