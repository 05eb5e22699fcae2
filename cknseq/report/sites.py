"""sites.tsv, sites.bed and records.tsv, which are written block by block."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cknseq.discovery.findings import Results
from cknseq.formats.tsv import format_tsv
from cknseq.motifs.scoring import NullScores, q_values
from cknseq.report.site_blocks import ROWS_AT_ONCE, SITE_COLUMNS, CountTable, Places, SiteBlock


def list_sites(results: Results) -> Iterator[SiteBlock]:
    """The sites of each tested motif in the positives."""
    if results.evaluation is None:
        return
    sequences = results.evaluation.dataset.positives.sequences
    places = Places.of(results.evaluation.dataset.positives)
    strands = 1 + results.model.has_unstranded_motifs
    spelling = sequences.alphabet.letters, lambda score: f"{round(score, 3):.6g}"
    for finding in results.findings:
        assert finding.occurrences is not None
        motif, every = finding.motif, finding.occurrences.sites
        p_values = NullScores.of(motif.probabilities).p_values(every.scores)
        corrected = q_values(p_values, strands * int(sequences.window_counts(motif.width).sum()))
        for first in range(0, len(p_values), ROWS_AT_ONCE):
            sites = every.select(rows := np.arange(first, min(first + ROWS_AT_ONCE, len(p_values))))
            words = sequences.subsequences(sites.starts, np.full(len(rows), motif.width))
            codes = words.oriented(sites.reverse).codes.reshape(len(rows), -1)
            yield SiteBlock(motif, places, sites, p_values[rows], corrected[rows], codes, *spelling)


@dataclass(frozen=True)
class SiteTable:
    """sites.tsv as a `ResultTable`. Its blocks are made anew for each use, and never all held."""

    blocks: Callable[[], Iterable[SiteBlock]]

    def __iter__(self) -> Iterator[str]:
        yield from format_tsv(SITE_COLUMNS, [])
        for block in self.blocks():
            yield from block.text(is_bed=False)

    def columns(self) -> dict[str, Collection[Any]]:
        parts = []
        for block in self.blocks():
            *places, _, _, _, letters = block.columns()
            parts.append([*places, *block.written_figures(), letters])
        return {
            title: np.concatenate([part[column] for part in parts]) if parts else []
            for column, title in enumerate(SITE_COLUMNS)
        }


def record_table(results: Results, names: Sequence[str]) -> CountTable:
    """records.tsv, for the positives with these names."""
    sites = (finding.occurrences.sites for finding in results.findings if finding.occurrences)
    counts = (np.bincount(found.rows, minlength=len(names)) for found in sites)
    return CountTable(names, [finding.motif.name for finding in results.findings], counts)
