"""Comparing motifs."""

import logging
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY
from functools import partial
from typing import TYPE_CHECKING, Any

from cknseq.api.public import public
from cknseq.checks import thread_count
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike
from cknseq.formats.expression import with_expressed
from cknseq.formats.factor_table import with_factor_names
from cknseq.formats.jaspar_core import with_families
from cknseq.formats.motif_file import is_taxon, read_database, read_motifs
from cknseq.formats.tsv import distinct
from cknseq.motifs.matching import Database, Match
from cknseq.motifs.matrix import RNA_LETTERS, Motif
from cknseq.options import (
    DATABASE,
    MATCH_Q,
    Databases,
    NamingOptions,
    StrandOptions,
    ThreadOptions,
    within,
)

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Motifs = PathLike | Motif | Sequence[Motif | PathLike]

_MIN_NULL_MOTIFS = 50  # Fewer targets cannot say what a chance match looks like.
_COLUMNS = ("query", "target", "target_name", "offset", "strand", "overlap", "r", "p", "q")


class KnownOptions(StrandOptions, NamingOptions):
    """The known motifs that `enrich` and `activity` measure."""

    database: Motifs = DATABASE

    def known_motifs(self) -> list[Motif]:
        return as_motifs(self.database, self.factor_table, self.expressed)


class CompareArguments(ThreadOptions, StrandOptions, kw_only=False):
    query: Motifs
    targets: Motifs = DATABASE
    _: KW_ONLY
    max_q: float = within(MATCH_Q, (0.0, 1.0))


@public(CompareArguments, order="max_q strands")
def compare(given: CompareArguments) -> "pd.DataFrame":
    """The matches of each query motif, best first.

    Args:
        query: Motifs, or whatever `read_motifs` takes: a file, a taxon, a factor or a consensus.
        targets: The same.
        strands: "both" or "forward". By default both, unless either side is of RNA.
    """
    import pandas as pd

    motifs = _listed(given.query)
    known = as_motifs(given.targets)
    database = matching_database(known, uses_both_strands(given.strands, motifs, known))
    search = partial(database.search, max_q=given.max_q)
    with ThreadPoolExecutor(thread_count(given.threads)) as pool:
        found = list(pool.map(search, (motif.probabilities for motif in motifs)))
    names = distinct([motif.name for motif in motifs])
    if renamed := [name for name, motif in zip(names, motifs, strict=True) if name != motif.name]:
        log.warning(
            f"{len(renamed):,} queries repeat a name, and get a number, as in {renamed[0]!r}"
        )
    rows = [_row(name, match) for name, row in zip(names, found, strict=True) for match in row]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _row(query: str, match: Match) -> tuple[object, ...]:
    offset, is_reverse = match.placement
    place = -offset, "-" if is_reverse else "+", match.overlap
    scores = round(match.correlation, 4), match.p_value, match.q_value
    return query, match.target.name, match.target.title, *place, *scores


def database_for(
    alphabet: str,
    database: Databases,
    factor_table: PathLike | None = None,
    expressed: PathLike | None = None,
) -> Database | None:
    """The motifs that name a model's. JASPAR's bind DNA, so other alphabets get none of them."""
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
    """The given motifs with families and usual names. One that two files share is there once."""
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
    """Whether sites may lie on both strands: by default, unless a collection is of RNA."""
    if strands is not None:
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
    """The motifs of one or several of: ours, Biopython's, or what `read_motifs` takes."""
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
