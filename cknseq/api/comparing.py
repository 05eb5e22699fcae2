"""Comparing motifs."""

import logging
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from cknseq.checks import check_choice, check_range, thread_count
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike
from cknseq.formats.expression import with_expressed
from cknseq.formats.factor_table import with_factor_names
from cknseq.formats.jaspar_core import with_families
from cknseq.formats.motif_file import is_taxon, read_database, read_motifs
from cknseq.formats.tsv import distinct
from cknseq.motifs.matching import Database, Match
from cknseq.motifs.matrix import RNA_LETTERS, Motif
from cknseq.options import SITE_STRANDS, Databases

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Motifs = PathLike | Motif | Sequence[Motif | PathLike]

_MIN_NULL_MOTIFS = 50  # Fewer targets cannot say what a chance match looks like.
_COLUMNS = ("query", "target", "target_name", "offset", "strand", "overlap", "r", "p", "q")


def compare(
    query: Motifs,
    targets: Motifs = "vertebrates",
    *,
    max_q: float = 0.5,
    strands: str | None = None,
    threads: int | None = None,
) -> "pd.DataFrame":
    """The matches of each query motif, best first.

    Args:
        query: Motifs, or whatever `read_motifs` takes: a file, a taxon, a factor or a consensus.
        targets: The same.
        strands: "both" or "forward". By default both, unless either side is of RNA.
    """
    import pandas as pd

    check_range("max_q", max_q, (0.0, 1.0))
    motifs, known = _listed(query), as_motifs(targets)
    database = matching_database(known, uses_both_strands(strands, motifs, known))
    with ThreadPoolExecutor(thread_count(threads)) as pool:
        found = list(pool.map(lambda motif: database.search(motif.probabilities, max_q), motifs))
    names = distinct([motif.name for motif in motifs])
    if renamed := [name for name, motif in zip(names, motifs, strict=True) if name != motif.name]:
        log.warning(
            f"{len(renamed):,} queries repeat a name, and get a number, as in {renamed[0]!r}"
        )
    rows = [_row(name, one) for name, matches in zip(names, found, strict=True) for one in matches]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _row(query: str, match: Match) -> tuple[object, ...]:
    names, (offset, reverse) = (query, match.target.name, match.target.title), match.placement
    scores = round(match.correlation, 4), match.p_value, match.q_value
    return *names, -offset, "-" if reverse else "+", match.overlap, *scores


def database_for(
    alphabet: str,
    database: Databases,
    factor_table: PathLike | None = None,
    expressed: PathLike | None = None,
) -> Database | None:
    """JASPAR's factors bind DNA, so their names would only mislead for other motifs."""
    if alphabet == "protein" and not is_taxon(database):
        raise OptionError("protein motifs are not matched; leave --database out")
    if alphabet == "dna" or not is_taxon(database):
        return matching_database(as_motifs(database, factor_table, expressed))
    if factor_table is not None or expressed is not None:
        raise OptionError("--factor-table and --expressed name known motifs; add --database")
    return None


def as_motifs(
    motifs: Motifs, factor_table: PathLike | None = None, expressed: PathLike | None = None
) -> list[Motif]:
    """Each with its family and usual name. One that two collections share is there once."""
    if not (listed := _listed(motifs)):
        is_path = isinstance(motifs, str | os.PathLike)
        raise DataError(
            f"{f'{motifs} holds' if is_path else 'there are'} no motifs to compare with"
        )
    if factor_table is not None:
        listed = with_factor_names(listed, factor_table)
    named = with_families(listed)
    return named if expressed is None else with_expressed(named, expressed)


def uses_both_strands(strands: str | None, *collections: Sequence[Motif]) -> bool:
    """As the user says, or else unless a collection is of RNA, which has one strand."""
    if strands is not None:
        check_choice("strands", strands, SITE_STRANDS)
        return strands == "both"
    are_rna = [[motif.letters == RNA_LETTERS for motif in motifs] for motifs in collections]
    if any(flags and all(flags) for flags in are_rna):
        log.warning(
            "the motifs are of RNA, so only the forward strand is used; --strands both adds the "
            "other, as for a genome or peaks without a strand"
        )
        return False
    if any(map(any, are_rna)):
        log.warning(
            "the motifs are of both DNA and RNA, and both strands are used for all; give those "
            "of RNA apart, or choose with --strands"
        )
    return True


def _listed(motifs: Any) -> list[Motif]:
    """One or several: ours, Biopython's, or what `read_motifs` takes."""
    is_single = isinstance(motifs, Motif | str) or hasattr(motifs, "counts")
    listed: list[Motif] = []
    for given in motifs if isinstance(motifs, Iterable) and not is_single else [motifs]:
        if isinstance(given, str | os.PathLike):
            earlier = {(motif.name, motif.probabilities.tobytes()) for motif in listed}
            read = read_motifs(given)
            listed += (m for m in read if (m.name, m.probabilities.tobytes()) not in earlier)
        else:
            listed.append(given if isinstance(given, Motif) else Motif.from_biopython(given))
    if other := next((motif for motif in listed if len(motif.letters) != 4), None):
        raise DataError(f"{other.name!r} is no motif of DNA or RNA")
    return listed


def matching_database(motifs: Sequence[Motif], both_strands: bool = True) -> Database:
    null_motifs = read_database("vertebrates") if len(motifs) < _MIN_NULL_MOTIFS else ()
    return Database(motifs, null_motifs, both_strands)
