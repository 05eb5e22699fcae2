"""sites.tsv, sites.bed and records.tsv."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from cknseq.discovery.findings import Finding
from cknseq.formats.bed import format_bed
from cknseq.formats.tsv import as_cells, format_tsv
from cknseq.motifs.scoring import NullScores, q_values
from cknseq.report.site_blocks import ROWS_AT_ONCE, SITE_COLUMNS, Places, SiteBlock, bed_score
from cknseq.sequences import Records


def list_sites(findings: Sequence[Finding], records: Records, strands: int) -> Iterator[SiteBlock]:
    places, sequences = Places.of(records), records.sequences
    for finding in findings:
        assert finding.occurrences is not None
        motif, every = finding.motif, finding.occurrences.sites
        p_values = NullScores.of(motif.probabilities).p_values(every.scores)
        corrected = q_values(p_values, strands * int(sequences.window_counts(motif.width).sum()))
        for first in range(0, len(p_values), ROWS_AT_ONCE):
            sites = every.select(rows := np.arange(first, min(first + ROWS_AT_ONCE, len(p_values))))
            words = sequences.subsequences(sites.starts, np.full(len(rows), motif.width))
            codes = words.oriented(sites.reverse).codes.reshape(len(rows), -1)
            spelling = sequences.alphabet.letters, lambda score: f"{round(score, 3):.6g}"
            yield SiteBlock(motif, places, sites, p_values[rows], corrected[rows], codes, *spelling)


def site_table(blocks: Iterable[SiteBlock]) -> Iterator[str]:
    yield from format_tsv(SITE_COLUMNS, [])
    for block in blocks:
        yield from block.text(is_bed=False)


def site_bed(blocks: Iterable[SiteBlock]) -> Iterator[str]:
    """Sorted, and each once, though windows overlap."""
    rows, score = set(), cache(lambda p_value: bed_score(float(f"{p_value:.3g}")))
    for block in blocks:
        motifs, _, names, starts, stops, strands, _, p_values, *_ = block.columns()
        columns = names, starts - 1, stops, motifs, np.vectorize(score)(p_values), strands
        rows |= set(zip(*(column.tolist() for column in columns), strict=True))
    return format_bed(sorted(rows))


def count_table(
    names: Sequence[str], motifs: Sequence[str], counts: Sequence[np.ndarray]
) -> Iterator[str]:
    """A row for each record, with its number of sites of each motif."""
    yield from format_tsv(["id", *motifs], [])
    line, step = "%s" + "\t%d" * len(motifs) + "\n", ROWS_AT_ONCE // (1 + len(motifs)) + 1
    for first in range(0, len(names), step):
        columns = (column[first : first + step].tolist() for column in counts)
        rows = zip(as_cells(names[first : first + step]), *columns, strict=True)
        yield "".join([line % row for row in rows])
