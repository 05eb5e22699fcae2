"""sites.tsv, sites.bed and records.tsv."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cknseq.discovery.findings import Finding
from cknseq.formats.bed import format_bed
from cknseq.formats.loci import Locus, locate
from cknseq.formats.tsv import as_cell, format_tsv
from cknseq.motifs.scoring import NullScores, q_values
from cknseq.sequences import Records

SITE_COLUMNS = (
    *("motif_id", "motif_alt_id", "sequence_name", "start", "stop", "strand"),
    *("score", "p-value", "q-value", "matched_sequence"),
)


class Site(NamedTuple):
    """FIMO's ten columns: 1-based and closed, the sequence in the motif's orientation."""

    motif: str
    label: str
    sequence: str
    start: int
    stop: int
    strand: str
    score: float
    p_value: str
    q_value: str
    letters: str


def list_sites(findings: Sequence[Finding], records: Records, strands: int) -> list[Site]:
    loci = loci_of(records)
    return [site for finding in findings for site in _sites(finding, records, loci, strands)]


def site_table(sites: Iterable[Site]) -> Iterator[str]:
    """As `format_tsv` would write it, which is slow on so many cells."""
    yield from format_tsv(SITE_COLUMNS, [])
    cell = cache(as_cell)
    for motif, label, name, start, stop, strand, score, p_value, q_value, letters in sites:
        place = f"{cell(name)}\t{start}\t{stop}\t{strand}"
        figures = f"{score:.6g}\t{p_value}\t{q_value}"
        yield f"{cell(motif)}\t{cell(label)}\t{place}\t{figures}\t{letters}\n"


def site_bed(sites: Iterable[Site]) -> Iterator[str]:
    """Sorted, and each once, though windows overlap."""
    rows = {
        (
            one.sequence,
            one.start - 1,
            one.stop,
            one.motif,
            bed_score(float(one.p_value)),
            one.strand,
        )
        for one in sites
    }
    return format_bed(sorted(rows))


def count_table(
    names: Sequence[str], motifs: Sequence[str], counts: Sequence[np.ndarray]
) -> Iterator[str]:
    """A row for each record, with its number of sites of each motif."""
    table = np.array(counts).reshape(len(motifs), len(names)).T
    yield from format_tsv(["id", *motifs], [])
    line = "%s" + "\t%d" * len(motifs) + "\n"
    for name, row in zip(names, table, strict=True):
        yield line % (as_cell(name), *row.tolist())


def bed_score(p_value: float) -> int:
    """100 · −log10 p, up to 1,000."""
    return round(-100 * np.log10(max(p_value, 1e-10)))


def loci_of(records: Records) -> list[Locus]:
    lengths = records.sequences.lengths
    if records.coordinates is None:
        return list(map(locate, records.names, lengths.tolist()))
    names, starts = records.coordinates.named()
    columns = starts, starts + lengths, records.coordinates.reverse
    introns = records.coordinates.introns.placed(starts)
    return list(map(Locus, names, *(column.tolist() for column in columns), introns))


def _sites(finding: Finding, records: Records, loci: list[Locus], strands: int) -> Iterator[Site]:
    assert finding.occurrences is not None
    motif, sites, sequences = finding.motif, finding.occurrences.sites, records.sequences
    p_values = NullScores.of(motif.probabilities).p_values(sites.scores)
    corrected = q_values(p_values, strands * int(sequences.window_counts(motif.width).sum()))
    words = sequences.subsequences(sites.starts, np.full(len(sites.starts), motif.width))
    in_digits = cache("{:.3g}".format)
    starts = sites.starts - sequences.offsets[sites.rows]
    columns = sites.rows, starts, sites.reverse, sites.scores.round(3), p_values, corrected
    for row, start, reverse, score, p_value, q_value, word in zip(
        *(column.tolist() for column in columns),
        words.oriented(sites.reverse).strings(),
        strict=True,
    ):
        name, first, last, strand = loci[row].place(start, motif.width, reverse)
        chances = in_digits(p_value), in_digits(q_value)
        yield Site(motif.name, motif.label, name, first, last, strand, score, *chances, word)
