"""From a list of genes to their promoters."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cknseq.checks import WHOLE_PEAKS, check_range
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import PathLike, TextFile, lines_of
from cknseq.formats.annotations import parse_bed_genes, parse_fasta_genes
from cknseq.formats.bed import Intervals
from cknseq.formats.fasta import is_fasta
from cknseq.formats.gene_list import GeneListReader
from cknseq.formats.genes import Gene, GeneIndex
from cknseq.formats.genome import Genome
from cknseq.formats.gtf import is_gtf, parse_gtf
from cknseq.formats.layouts import PROMOTER, Choices
from cknseq.formats.peaks import PROMOTERS, cut_intervals
from cknseq.formats.table import Row, head_and_chunks
from cknseq.limits import WINDOW_RANGE
from cknseq.sequences import DNA, MISSING, Alphabet, Indices, Records, Regions, Sequences
from cknseq.sequences.chromosome_names import are_usual, chromosome_keys
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

MAX_ODD_PROMOTERS = 0.05  # The fraction of a FASTA that chromosomes' ends may have cut short.


@dataclass(frozen=True, eq=False)
class Promoters(ABC):
    """The genes of an annotation, each with its promoter."""

    source: str
    description: str
    genes: list[Gene]

    @staticmethod
    def of(
        gtf: PathLike,
        genome: Genome | None,
        reach: Sequence[int] | None,
        mask_lowercase: bool,
        alphabet: Alphabet = DNA,
    ) -> "Promoters":
        """The promoters of a GTF, GFF3 or BED with a genome, or those of a FASTA."""
        if len(bounds := reach or PROMOTER) != 2 or min(bounds) < 0:
            raise OptionError("--promoter takes the bp before and after a gene's start, as 400,100")
        check_range("the promoter's length", sum(bounds), WINDOW_RANGE)
        file = TextFile(gtf)
        head, chunks = head_and_chunks(file)
        if is_fasta(head) and not is_gtf(head):  # GFF3 may end with its genome.
            genes, sequences = parse_fasta_genes(chunks, file.name, alphabet, mask_lowercase)
            if reach is not None:
                _check_lengths(sequences, sum(reach), file.name)
            words = f"promoters from {file.name}"
            return _GivenPromoters(file.name, words, genes, sequences, reach[0] if reach else None)
        if genome is None:
            raise OptionError("--gtf needs the genome that it annotates; add --genome")
        if is_gtf(head):
            genes = parse_gtf(lines_of(chunks), file.name)
        else:
            genes = parse_bed_genes(head, lines_of(chunks), file.name)
        before, after = bounds
        words = f"promoters of −{before} to +{after} bp"
        return _GenomePromoters(file.name, words, genes, genome, before, after, mask_lowercase)

    def read(
        self, head: Sequence[Row], lines: Iterable[Row], source: str, choices: Choices
    ) -> Records:
        """One record for each gene that a list or a table names."""
        listed = self.list_reader.read(head, lines, source, choices, self.description)
        records = self.records(listed.genes, source)
        return replace(records, labels=listed.labels, values=listed.values)

    def all(self) -> Records:
        """One record for each gene on a chromosome that the genome has."""
        # With none, the error says how the two files name their chromosomes.
        numbers = self._available() or range(len(self.genes))
        if lacking := len(self.genes) - len(numbers):
            log.warning(
                f"{self.source}: {lacking:,} of {len(self.genes):,} genes are on chromosomes that "
                "the genome lacks, and are left out"
            )
        return self.records(np.array(numbers), self.source)

    def others(self, listed: Records) -> Records:
        """The promoters of all other genes of the same types, but any that overlap a listed one."""
        assert listed.genes is not None
        genes = [self.genes[number] for number in listed.genes]
        kinds, names = {gene.kind for gene in genes}, {gene.name or gene.id for gene in genes}
        rest = [
            number
            for number in self._available()
            if (gene := self.genes[number]).kind in kinds and (gene.name or gene.id) not in names
        ]
        if not rest:
            raise DataError(f"{self.source} has no other genes to compare with; give --negatives")
        others = self.records(np.array(rest), f"the other genes of {self.source}")
        if listed.coordinates and others.coordinates:
            ours, theirs = listed.coordinates.starts, others.coordinates.starts
            taken = Regions.covering(ours, ours + listed.sequences.lengths)
            shared = taken.overlaps(theirs, theirs + others.sequences.lengths)
            others = others.select(np.flatnonzero(shared == 0))
        types = f" of the same types ({some_names(sorted(kinds - {''}))})" * any(kinds)
        overlapping = f"; {len(rest) - len(others):,} more overlap a listed one"
        log.info(
            f"the negatives are the promoters of {len(others):,} other genes{types}"
            + overlapping * (len(others) < len(rest))
        )
        return others

    @cached_property
    def list_reader(self) -> GeneListReader:
        return GeneListReader(GeneIndex(self.genes, self._rank), self.source)

    def _rank(self, chromosome: str) -> int:
        return 0

    def _available(self) -> Sequence[int]:
        return range(len(self.genes))

    @abstractmethod
    def records(self, numbers: Indices, source: str) -> Records: ...


@dataclass(frozen=True, eq=False)
class _GivenPromoters(Promoters):
    """A sequence for each gene, of which `before` bp precede its start, if the user says so."""

    sequences: Sequences
    before: int | None

    def records(self, numbers: Indices, source: str) -> Records:
        names = [self.genes[number].id for number in numbers]
        sequences = self.sequences[numbers]
        return Records(names, sequences, None, source, "", genes=numbers, upstream=self.before)


@dataclass(frozen=True, eq=False)
class _GenomePromoters(Promoters):
    """Windows from `before` bp upstream of each gene's start to `after` bp into it."""

    genome: Genome
    before: int
    after: int
    mask_lowercase: bool

    @cached_property
    def _chromosomes(self) -> dict[str, int]:
        names = dict.fromkeys(gene.chromosome for gene in self.genes)
        return self.genome.chromosomes.find(names, self.source)

    def _rank(self, chromosome: str) -> int:
        """A chromosome's rank among a gene's copies, as on alternative haplotypes and on Y."""
        if self._chromosomes[chromosome] == MISSING:
            return 3
        return int(chromosome_keys([chromosome]) == ["y"]) if are_usual([chromosome]) else 2

    def _available(self) -> Sequence[int]:
        found = self._chromosomes
        return [row for row, gene in enumerate(self.genes) if found[gene.chromosome] != MISSING]

    def records(self, numbers: Indices, source: str) -> Records:
        genes = [self.genes[number] for number in numbers]
        centres = np.array([gene.start for gene in genes])
        reverse = np.array([gene.reverse for gene in genes])
        starts = np.where(reverse, centres + 1 - self.after, centres - self.before)
        intervals = Intervals(
            [gene.chromosome for gene in genes],
            starts,
            starts + self.before + self.after,
            centres + reverse,
            list(map(self.list_reader.index.title, numbers.tolist())),
            reverse,
            np.full(len(genes), np.nan),
            PROMOTERS,
            {},
        )
        records = cut_intervals(intervals, source, self.genome, WHOLE_PEAKS, self.mask_lowercase)
        return replace(records, genes=numbers, upstream=self.before)


def _check_lengths(promoters: Sequences, length: int, source: str) -> None:
    """Check a FASTA's promoters against `--promoter`, which only tells where they start."""
    others = int((promoters.lengths != length).sum())
    count = f"{others:,} of the {len(promoters):,}"
    problem = f"{count} promoters in {source} are not {length:,} bp long"
    if others > MAX_ODD_PROMOTERS * len(promoters):
        raise OptionError(f"{problem}; give their own bounds, or leave --promoter out")
    if others:
        log.warning(f"{problem}, so their start sites may be misplaced")
