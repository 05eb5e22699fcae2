"""Which known motifs are enriched in sequences."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cknseq.api.arguments import for_search
from cknseq.api.comparing import Motifs, as_motifs, uses_both_strands
from cknseq.checks import check_range, thread_count
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.datasets.splitting import random_streams
from cknseq.enrichment.contrast import MIN_KNOWN
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.known import KNOWN_Q, Known, by_family, known_motifs
from cknseq.enrichment.preparation import prepare
from cknseq.enrichment.sides import Side, reconciled
from cknseq.files.reading import PathLike, Paths
from cknseq.formats.layouts import Choices, Columns, Split
from cknseq.formats.sequence_file import Reader, Source
from cknseq.formats.tsv import Cell
from cknseq.options import MotifOptions, split_of
from cknseq.report.known import KNOWN_COLUMNS, family_lines, known_rows
from cknseq.report.remarks import matching_remarks, negatives_in_words

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def enrich(
    source: Source,
    negatives: Source | None = None,
    *,
    database: Motifs = MotifOptions.database,
    top: int | None = None,
    genome: PathLike | None = None,
    window: int | str | None = None,
    layout: str | None = None,
    columns: Columns | None = None,
    positive: str | None = None,
    exclude: Paths = (),
    contrast: str | None = None,
    cluster: str | int | None = None,
    fdr: float = Split.fdr,
    min_change: float = Split.min_change,
    gtf: PathLike | None = None,
    promoter: Sequence[int] | None = None,
    strands: str | None = None,
    mask_lowercase: bool = False,
    grouped: bool = False,
    seed: int = 0,
    threads: int | None = None,
    expressed: PathLike | None = None,
    factor_table: PathLike | None = None,
) -> "pd.DataFrame":
    """A row for each motif of the database, most enriched first.

    The options are those of `cknseq enrich`.

    Args:
        database: Motifs, or whatever `read_motifs` takes: a file, a taxon, a factor or a consensus.
        strands: "both" or "forward". By default both, unless the motifs are of RNA.
        grouped: Keep the members of each family together.
    """
    rows = enriched_rows(**locals())
    import pandas as pd

    return pd.DataFrame(rows, columns=KNOWN_COLUMNS)


def enriched_rows(
    source: Source,
    negatives: Source | None,
    *,
    database: Motifs,
    top: int | None,
    genome: PathLike | None,
    window: int | str | None,
    layout: str | None,
    columns: Columns | None,
    positive: str | None,
    exclude: Paths,
    contrast: str | None,
    cluster: str | int | None,
    fdr: float,
    min_change: float,
    gtf: PathLike | None,
    promoter: Sequence[int] | None,
    strands: str | None,
    mask_lowercase: bool,
    grouped: bool,
    seed: int,
    threads: int | None,
    expressed: PathLike | None,
    factor_table: PathLike | None,
) -> list[list[Cell]]:
    """Importing pandas would take the command as long as its work."""
    check_range("seed", seed, (0, 2**64))
    check_range("top", 1 if top is None else top, (1, 2**62))
    split = split_of(contrast, fdr, min_change)
    choices = Choices(layout, columns, positive, split=split, top=top, cluster=cluster)
    motifs, workers = as_motifs(database, factor_table, expressed), thread_count(threads)
    both_strands = uses_both_strands(strands, motifs)
    reader = Reader.of(genome, window, mask_lowercase).with_genes(gtf, promoter, window)
    dataset = read_dataset(source, negatives, reader, top, read_excluded(exclude, reader), choices)
    dataset, sides = for_search(dataset.trainable(MIN_KNOWN), reader, window), []
    for side in [dataset, dataset.swapped] if dataset.negatives else [dataset]:
        compared, matching = prepare(side, both_strands, random_streams(seed)[1])
        repeats = Repeats.of(side.positives.sequences)
        sides.append(Side(compared, repeats, known_motifs(motifs, compared, repeats, workers)))
        for remark in matching_remarks(matching, side) if side is dataset else ():
            log.info(remark)
    known, depleted = sides[0].known, list[Known]()
    if dataset.negatives:
        both = reconciled(sides[0], sides[1], random_streams(seed)[1], workers)
        known, depleted = (side.known for side in both)
    log.info(
        f"{sum(one.is_significant for one in known):,} of {len(known):,} motifs are enriched "
        f"against {negatives_in_words(matching, dataset)}, with q ≤ {KNOWN_Q:g}"
    )
    for line in family_lines(known, "in the positives") + family_lines(
        depleted, "in the negatives"
    ):
        log.info(line)
    if grouped:
        known = [one for members in by_family(known).values() for one in members]
    return list(known_rows(known, depleted))
