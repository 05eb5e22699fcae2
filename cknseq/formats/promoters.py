"""From a list of genes to their promoters."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cknseq.checks import WHOLE_PEAKS, check_range
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import Line, PathLike, TextFile
from cknseq.formats.bed import Intervals
from cknseq.formats.changes import for_other_columns, split_rows
from cknseq.formats.columns import check_choices, named_columns
from cknseq.formats.genome import Genome
from cknseq.formats.gtf import Gene, read_genes
from cknseq.formats.labels import read_labels
from cknseq.formats.layouts import CHANGE_TITLES, GENE_TITLES, LABEL_TITLES, PROMOTER, Choices
from cknseq.formats.peaks import cut_intervals
from cknseq.formats.table import Table, find_table
from cknseq.formats.values import read_values
from cknseq.limits import WINDOW_RANGE
from cknseq.sequences import Records, Regions
from cknseq.sequences.regions import some_names

log = logging.getLogger(__name__)

_TITLES = GENE_TITLES | LABEL_TITLES


@dataclass(frozen=True, eq=False)
class Promoters:
    """Windows from `before` bp upstream of each gene's start to `after` bp into it."""

    source: str
    genes: list[Gene]
    genome: Genome
    before: int
    after: int
    mask_lowercase: bool

    @classmethod
    def of(
        cls, gtf: PathLike, genome: Genome, reach: Sequence[int] | None, mask_lowercase: bool
    ) -> Self:
        if len(reach := reach or PROMOTER) != 2 or min(reach) < 0:
            raise OptionError("--promoter takes the bp before and after a gene's start, as 400,100")
        check_range("the promoter's length", sum(reach), WINDOW_RANGE)
        return cls(TextFile(gtf).name, read_genes(gtf), genome, reach[0], reach[1], mask_lowercase)

    def read(
        self, head: list[Line], lines: Iterable[Line], source: str, choices: Choices
    ) -> Records:
        """One record for each gene that a list or a table names."""
        table, plain = self._table(head, source, choices).of(lines), for_other_columns(choices)
        check_choices(table, _TITLES, plain)
        roles = {"name": 0} | named_columns(table, _TITLES, plain)
        names, span = table.cells(roles["name"]), f"−{self.before} to +{self.after} bp"
        summary = f"genes from {table.name(roles['name'])}; promoters of {span}"
        labels, rows = read_labels(table, roles, plain, summary), np.arange(len(names))
        rows, labels = split_rows(table, choices) or (rows, labels)
        numbers = np.array([self._number(names[row]) for row in rows], np.int64)
        if unknown := [names[row] for row in rows[numbers < 0]]:
            problem = (
                f"{source}: {len(unknown):,} of {len(rows):,} names are not in {self.source}: "
                f"{some_names(unknown)}"
            )
            if 2 * len(unknown) > len(rows):
                known = some_names(filter(None, (self.genes[0].id, self.genes[0].name)))
                raise DataError(
                    f"{problem}. It has names like {known}; --column name=… picks others"
                )
            log.warning(problem)
        firsts = np.sort(np.unique(numbers, return_index=True)[1])
        firsts = firsts[numbers[firsts] >= 0]
        if repeated := len(rows) - len(unknown) - len(firsts):
            log.info(f"{source}: {repeated:,} row(s) name a gene again, which counts once")
        records = self._cut(numbers[firsts].tolist(), source)
        values = {key: one[rows[firsts]] for key, one in read_values(table, roles, plain).items()}
        return replace(records, labels=None if labels is None else labels[firsts], values=values)

    def all(self) -> Records:
        """One record for each gene on a chromosome that the genome has."""
        present = self.genome.chromosomes.find(
            {gene.chromosome for gene in self.genes}, self.source
        )
        numbers = [n for n, gene in enumerate(self.genes) if present[gene.chromosome] >= 0]
        # With none, the error says how the two files name their chromosomes.
        return self._cut(numbers or list(range(len(self.genes))), self.source)

    def others(self, listed: Records) -> Records:
        """Those of all other genes of the same types, apart from any that overlap a listed one."""
        assert listed.coordinates is not None
        numbers = set(map(self._number, listed.names))
        kinds = {self.genes[number].kind for number in numbers}
        present = self.genome.chromosomes.find({one.chromosome for one in self.genes}, self.source)
        rest = [
            number
            for number, one in enumerate(self.genes)
            if number not in numbers and one.kind in kinds and present[one.chromosome] >= 0
        ]
        if not rest:
            raise DataError(f"{self.source} has no other genes to compare with; give --negatives")
        others, starts = (
            self._cut(rest, f"the other genes of {self.source}"),
            listed.coordinates.starts,
        )
        assert others.coordinates is not None
        taken, theirs = (
            Regions.covering(starts, starts + listed.sequences.lengths),
            others.coordinates.starts,
        )
        others = others.select(
            np.flatnonzero(taken.overlaps(theirs, theirs + others.sequences.lengths) == 0)
        )
        log.info(
            f"the negatives are the promoters of {len(others):,} other genes of the same types"
        )
        return others

    def _table(self, head: list[Line], source: str, choices: Choices) -> Table:
        def is_header(table: Table) -> bool:
            return bool(named_columns(table, _TITLES | CHANGE_TITLES, choices.by_title))

        def fits(table: Table) -> bool:
            cells = (cell for row in table.rows for cell in row)
            # A delimiter at the end of each row must not pass for a column of row names.
            is_shifted = table.titles[:1] == ("",) and not any(table.cells(len(table.titles) - 1))
            return not is_shifted and any(self._number(cell) >= 0 for cell in cells)

        if not head:
            raise DataError(f"{source} lists no genes")
        # Names that are all unknown are reported later, with examples.
        first = next((row for row, (_, text) in enumerate(head) if text[0] != "#"), 0)
        found = find_table(head, Table(source), is_header, fits) or Table(source)
        if not found.titles or is_header(found) or found.width > 1:
            return found
        return replace(found, titles=(), first_line=head[first][0])

    def _number(self, name: str) -> int:
        keys = name.strip(), _unversioned(name.strip()), name.strip().upper()
        return next((self._numbers[key] for key in keys if key in self._numbers), -1)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """An identifier comes before a name, and of two genes of one name the first."""
        numbers: dict[str, int] = {}
        spellings = [
            (one.id, _unversioned(one.id), one.name, one.name.upper()) for one in self.genes
        ]
        for keys in zip(*spellings, strict=True):
            numbers = {key: n for n, key in reversed(list(enumerate(keys))) if key} | numbers
        return numbers

    def _cut(self, numbers: list[int], source: str) -> Records:
        genes = [self.genes[number] for number in numbers]
        centres, reverse = (
            np.array([one.start for one in genes]),
            np.array([one.reverse for one in genes]),
        )
        starts = np.where(reverse, centres + 1 - self.after, centres - self.before)
        names = [
            one.name if self._numbers.get(one.name) == n else one.id
            for n, one in zip(numbers, genes, strict=True)
        ]
        intervals = Intervals(
            [one.chromosome for one in genes],
            starts,
            starts + self.before + self.after,
            centres + reverse,
            names,
            reverse,
            np.full(len(genes), np.nan),
            "promoters",
            {},
        )
        return cut_intervals(intervals, source, self.genome, WHOLE_PEAKS, self.mask_lowercase)


def _unversioned(name: str) -> str:
    return re.sub(r"^gene[:-]|(?<=\d{6})\.\d+$", "", name)
