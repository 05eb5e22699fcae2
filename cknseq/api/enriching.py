"""Which known motifs are enriched in sequences."""

import logging
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

from cknseq.api.arguments import check_peak_options, for_search, open_reader
from cknseq.api.comparing import KnownOptions, uses_both_strands
from cknseq.api.public import public
from cknseq.checks import thread_count
from cknseq.datasets.reading import read_dataset, read_excluded
from cknseq.datasets.splitting import random_streams
from cknseq.enrichment.contrast import MIN_KNOWN
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.known import KNOWN_Q, Known, by_family, known_motifs
from cknseq.enrichment.preparation import prepare
from cknseq.enrichment.sides import Side, reconciled
from cknseq.formats.sequence_file import Source
from cknseq.formats.tsv import Cell
from cknseq.options import (
    ContrastOptions,
    InputOptions,
    ThreadOptions,
    TopOptions,
    WholeSeedOptions,
)
from cknseq.report.known import KNOWN_COLUMNS, family_lines, known_rows
from cknseq.report.remarks import matching_remarks, negatives_in_words

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


class EnrichArguments(
    KnownOptions,
    ThreadOptions,
    WholeSeedOptions,
    InputOptions,
    ContrastOptions,
    TopOptions,
    kw_only=False,
):
    source: Source
    negatives: Source | None = None
    _: KW_ONLY
    grouped: bool = False


@public(
    EnrichArguments,
    order="database top genome layout positive contrast gtf strands mask_lowercase grouped seed",
)
def enrich(given: EnrichArguments) -> "pd.DataFrame":
    """A row for each motif of the database, most enriched first.

    The options are those of `cknseq enrich`.

    Args:
        database: Motifs, or whatever `read_motifs` takes: a file, a taxon, a factor or a consensus.
        strands: "both" or "forward". By default both, unless the motifs are of RNA.
        grouped: Keep the members of each family together.
    """
    rows = enriched_rows(given)
    import pandas as pd

    return pd.DataFrame(rows, columns=KNOWN_COLUMNS)


def enriched_rows(given: EnrichArguments) -> list[list[Cell]]:
    """`enrich` without pandas, whose import would take the command as long as its work."""
    threads = thread_count(given.threads)
    motifs = given.known_motifs()
    both_strands = uses_both_strands(given.strands, motifs)
    reader = open_reader(given)
    excluded = read_excluded(given.exclude, reader)
    dataset = read_dataset(
        given.source, given.negatives, reader, given.top, excluded, given.choices
    )
    check_peak_options(given, dataset)
    dataset = for_search(dataset.trainable(MIN_KNOWN), reader, given.window)
    sides = []
    for side in dataset.sides:
        compared, matching = prepare(side, both_strands, random_streams(given.seed)[1])
        repeats = Repeats.of(side.positives.sequences)
        sides.append(Side(compared, repeats, known_motifs(motifs, compared, repeats, threads)))
        for remark in matching_remarks(matching, side) if side is dataset else ():
            log.info(remark)
    known, depleted = sides[0].known, list[Known]()
    if dataset.negatives:
        both = reconciled(sides[0], sides[1], random_streams(given.seed)[1], threads)
        known, depleted = (side.known for side in both)
    log.info(
        f"{sum(motif.is_significant for motif in known):,} of {len(known):,} motifs are enriched "
        f"against {negatives_in_words(matching, dataset)}, with q ≤ {KNOWN_Q:g}"
    )
    for tested, place in (known, "in the positives"), (depleted, "in the negatives"):
        for line in family_lines(tested, place):
            log.info(line)
    if given.grouped:
        known = [member for members in by_family(known).values() for member in members]
    return list(known_rows(known, depleted))
