"""Comparing motifs."""

import logging
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from cknseq.checks import check_range, thread_count
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike
from cknseq.formats.motif_file import is_taxon, read_database, read_motifs, with_families
from cknseq.formats.tsv import distinct
from cknseq.motifs.matching import Database, Match
from cknseq.motifs.matrix import Motif

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Motifs = PathLike | Motif | Sequence[Motif]

_MIN_NULL_MOTIFS = 50  # Fewer targets cannot say what a chance match looks like.
_COLUMNS = ("query", "target", "target_name", "offset", "strand", "overlap", "r", "p", "q")


def compare(
    query: Motifs,
    targets: Motifs = "vertebrates",
    *,
    max_q: float = 0.5,
    threads: int | None = None,
) -> "pd.DataFrame":
    """The matches of each query motif, best first.

    Args:
        query: A motif file or a list of motifs.
        targets: The same, or a taxon of the bundled JASPAR.
    """
    import pandas as pd

    check_range("max_q", max_q, (0.0, 1.0))
    motifs = read_motifs(query) if isinstance(query, str | os.PathLike) else _listed(query)
    database = load_database(targets)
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


def database_for(alphabet: str, database: PathLike) -> Database | None:
    """JASPAR's factors bind DNA, so their names would only mislead for other motifs."""
    if alphabet == "protein" and not is_taxon(database):
        raise OptionError("protein motifs are not matched; leave --database out")
    return None if alphabet != "dna" and is_taxon(database) else load_database(database)


def as_motifs(motifs: Motifs) -> list[Motif]:
    """Each with its family."""
    if isinstance(motifs, str | os.PathLike):
        return read_database(motifs)
    if not (listed := _listed(motifs)):
        raise DataError("there are no motifs to compare with")
    return with_families(listed)


def _listed(motifs: Any) -> list[Motif]:
    """One or several, of ours or of Biopython's."""
    is_single = (
        isinstance(motifs, Motif) or hasattr(motifs, "counts") or not isinstance(motifs, Iterable)
    )
    each = [motifs] if is_single else motifs
    listed = [one if isinstance(one, Motif) else Motif.from_biopython(one) for one in each]
    if other := next((one for one in listed if len(one.letters) != 4), None):
        raise DataError(f"{other.name!r} is no motif of DNA or RNA")
    return listed


def load_database(targets: Motifs) -> Database:
    motifs = as_motifs(targets)
    null_motifs = read_database("vertebrates") if len(motifs) < _MIN_NULL_MOTIFS else ()
    return Database(motifs, null_motifs)
