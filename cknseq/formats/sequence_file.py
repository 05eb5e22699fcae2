"""Reads any sequence file, telling its format by content."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, Self

from cknseq.checks import WHOLE_PEAKS, WINDOW, check_choice, check_range
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import Line, PathLike, TextFile, lines_of
from cknseq.formats import fasta
from cknseq.formats.bed import find_intervals, parse_intervals
from cknseq.formats.changes import for_other_columns, split_rows
from cknseq.formats.columns import Roles, named_columns
from cknseq.formats.design import find_named_table, joined
from cknseq.formats.encoding import Encoder
from cknseq.formats.genome import Genome, is_packed
from cknseq.formats.layouts import REGION, SEQUENCE_TITLES, Choices
from cknseq.formats.objects import LIST, HeldSequences, HeldTable, as_sequences
from cknseq.formats.peaks import cut_peaks
from cknseq.formats.promoters import Promoters
from cknseq.formats.sequence_table import (
    find_sequences,
    mutant_texts,
    parse_sequences,
    without_units,
)
from cknseq.formats.table import Row, Table, first_lines, head_and_chunks, is_split, split_line
from cknseq.formats.values import read_values
from cknseq.limits import WINDOW_RANGE
from cknseq.sequences import BY_NAME, DNA, PROTEIN, Alphabet, Records

Source = PathLike | Iterable[Any]

_CHROMOSOME = 9000  # Letters; the first lines of a file show no more.
_BASES = r"(?i)[ACGTUN]{8,}"
_OTHER_FORMATS = {
    r"@(HD|SQ)\t": "holds reads in SAM format; call peaks first, and give their sequences",
    r"##fileformat=VCF": "holds variants in VCF format, which `cknseq variants` scores",
    r"MEME version": "holds motifs in MEME format; give sequences, for instance as FASTA",
    r"LOCUS  .* bp |ID   .* BP\.": "is a GenBank or EMBL record; export it as FASTA",
    r"version https://git-lfs": "is a Git LFS pointer; run `git lfs pull` to get the data",
    r"(?i)<!doctype|<html|<\?xml": "is a web page or XML; download the sequence file itself",
}


@dataclass(frozen=True)
class Reader:
    """How inputs become sequences. Peaks need a genome, and give windows around their summits."""

    genome: Genome | None = None
    window: int | str = WINDOW
    mask_lowercase: bool = False
    alphabet: Alphabet = DNA
    promoters: Promoters | None = None

    @classmethod
    def of(
        cls,
        genome: PathLike | None,
        window: int | str | None,
        mask_lowercase: bool = False,
        alphabet: str = "dna",
    ) -> Self:
        check_choice("alphabet", alphabet, BY_NAME)
        if window not in (None, WHOLE_PEAKS):
            check_range("window", window, WINDOW_RANGE)
        if genome is not None and alphabet == PROTEIN.name:
            raise OptionError("a genome holds no proteins; leave --genome out")
        opened = None if genome is None else Genome(genome, BY_NAME[alphabet])
        return cls(opened, window or WINDOW, mask_lowercase, BY_NAME[alphabet])

    def with_genes(
        self, gtf: PathLike | None, promoter: Sequence[int] | None, window: int | str | None = None
    ) -> Self:
        """A reader of lists of genes, if there is a GTF. `window` is what the user set."""
        if gtf is None:
            if promoter is not None:
                raise OptionError("--promoter needs the genes' places; add --gtf")
            return self
        if window not in (None, WHOLE_PEAKS):
            raise OptionError("with --gtf, the promoters are the windows; leave --window out")
        promoters = Promoters.of(gtf, self.genome, promoter, self.mask_lowercase, self.alphabet)
        return replace(self, promoters=promoters, window=WHOLE_PEAKS)

    def read(self, source: Source, choices: Choices = Choices()) -> Records:
        """Read a path, `-` for standard input, or what `formats.objects` takes."""
        if isinstance(file := as_sequences(source), HeldSequences):
            return self._read_held(file, choices)
        head, chunks = _opened(file)
        if is_table(head) or (self.promoters and not fasta.is_fasta(head)):
            records = self._read_rows(head, _lines(file, chunks), file.name, choices)
        else:
            records = self._read_fasta(head, chunks, file.name, choices)
        return replace(records, sha256=file.digest.hexdigest())

    def _read_rows(
        self, head: Sequence[Row], lines: Iterator[Row], source: str, choices: Choices
    ) -> Records:
        """The records of a table of genes, names, sequences or peaks."""
        if self.promoters:
            _refuse_pairs_and_design(source, choices)
            return self.promoters.read(head, lines, source, choices)
        plain = for_other_columns(choices)
        if choices.design is not None:
            table, records = self._read_by_name(head, lines, source, plain)
        else:
            table, roles = find_records_table(head, source, plain, bool(self.genome), self.alphabet)
            table = table.of(lines)
            table = without_units(table, roles["sequence"]) if roles else table
            records = self.read_table(table, roles, plain)
        if (split := split_rows(table, choices)) is None:
            return records
        rows, labels = split
        records = records.select(rows)
        return records if labels is None else replace(records, labels=labels)

    def _read_by_name(
        self, head: Sequence[Row], lines: Iterator[Row], source: str, choices: Choices
    ) -> tuple[Table, Records]:
        """A table of names, joined to the sequences of `choices.design`.

        The role `sequence` is the design's, and so is a `mutant` that is not in the input.
        """
        assert choices.design is not None
        in_input = Choices(columns={"mutant": choices.mutant or "none"})
        top = (split_line(text, mark) for _, text in head for mark in "\t,;| ")
        has_mutants = any(named_columns(Table(source, titles), {}, in_input) for titles in top)
        for_design = choices.only(["sequence"])._replace(reads_labels=False)
        mutant = None if has_mutants else choices.mutant
        design = self.read(choices.design, for_design._replace(mutant=mutant))
        choices = choices.without(["sequence"])
        table = find_named_table(head, source, design, choices).of(lines)
        table, roles = joined(table, design, choices)
        return table, replace(self.read_table(table, roles, choices), design=design)

    def _read_held(self, held: HeldSequences, choices: Choices) -> Records:
        source = LIST
        strings, headers = held
        _refuse_pairs_and_design(source, choices)
        text = "\n".join([*headers, *strings])
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        if headers:
            batches = fasta.in_batches(zip(headers, strings, strict=True))
            return replace(self._read_batches(batches, source, choices), sha256=digest)
        if strings and "." in strings[0][:200] and os.path.isfile(strings[0]):  # noqa: PTH113
            raise DataError(
                f"{source} holds the name of a file; give several files as `Path` objects"
            )
        if any(choices[:3]) or choices.split or choices.values or choices.cluster is not None:
            raise OptionError(
                f"{source} has no columns; leave layout, columns, positive, contrast and cluster "
                "out, and give any values as numbers"
            )
        if self.promoters:
            lines = list(enumerate(strings, 1))
            return self.promoters.read(lines, lines, "the list of genes", choices)
        names = list(map(str, numbers := range(1, len(strings) + 1)))
        sequences = self._encoder.encode_lines(source, numbers, names, strings)
        return Records(names, sequences, None, source, digest)

    def _read_fasta(
        self, head: list[Line], chunks: Iterator[Line], source: str, choices: Choices
    ) -> Records:
        if head:
            _refuse_pairs_and_design(source, choices)
        if _is_fastq(head):
            reads = self._read_batches(fasta.parse_fastq(chunks, source), source, choices)
            return replace(reads, are_reads=True)
        entries = fasta.parse_fasta(chunks, source, partial(self._encoder.check, source))
        return self._read_batches(fasta.in_batches(entries), source, choices)

    def _read_batches(
        self, batches: Iterable[fasta.Batch], source: str, choices: Choices
    ) -> Records:
        if choices.layout:
            raise OptionError(f"{source} holds sequences, and --layout is for peaks")
        if choices.split or choices.cluster is not None:
            flag = "--contrast" if choices.split else "--cluster"
            raise OptionError(f"{source} holds sequences, and {flag} is for tables")
        headers, sequences = self._encoder.encode(batches, source)
        names = [(header.split(maxsplit=1) or [""])[0] for header in headers]
        labels = fasta.header_labels(headers, names, source, choices)
        values = fasta.header_values(headers, source, choices)
        return Records(names, sequences, labels, source, "", values=values)

    def read_table(self, table: Table, roles: Roles | None, choices: Choices) -> Records:
        if roles is not None:
            names, texts, labels = parse_sequences(table, roles, choices)
            sequences = self._encoder.encode_lines(table.source, table.lines, names, texts)
            values = read_values(table, roles, choices)
            records = Records(names, sequences, labels, table.source, "", values=values)
            return self._with_mutants(records, table, roles, choices)
        _refuse_pairs_and_design(table.source, choices)
        if self.genome is None:
            raise DataError(
                f"{table.source} has no column of sequences; if it holds peak coordinates, add "
                "--genome, with the assembly that the peaks were called on; if it holds names, "
                "add --design, with their sequences"
            )
        return cut_peaks(table, choices, self.genome, self.window, self.mask_lowercase)

    def _with_mutants(
        self, records: Records, table: Table, roles: Roles, choices: Choices
    ) -> Records:
        if "mutant" not in roles:
            return records
        if len(choices.mutant_values) != len(choices.values):
            raise OptionError("give --mutant-values once for each column of --values")
        texts = mutant_texts(table, roles)
        sequences = self._encoder.encode_lines(table.source, table.lines, records.names, texts)
        measured = read_values(table, roles, choices._replace(values=choices.mutant_values))
        if shared := set(measured) & set(records.values):
            raise OptionError(f"--values and --mutant-values both name {min(shared)!r}")
        values = dict(zip(records.values, measured.values(), strict=True))
        return replace(records, mutants=replace(records, sequences=sequences, values=values))

    @property
    def _encoder(self) -> Encoder:
        return Encoder(self.alphabet, self.mask_lowercase)


def read_sequences(source: Source, mask_lowercase: bool = False) -> Records:
    return Reader(mask_lowercase=mask_lowercase).read(source)


def holds_peaks(path: PathLike) -> bool:
    head = look_ahead(TextFile(path))[0]
    return is_table(head) and find_records_table(head, str(path), Choices(), True, DNA)[1] is None


def holds_chromosomes(path: PathLike) -> bool:
    """Whether it is 2bit, or FASTA that starts with a long record. A pipe is not looked into."""
    if not Path(path).is_file():
        return False
    if is_packed(Path(path)):
        return True
    head = _opened(TextFile(path))[0]
    first = takewhile(lambda line: not line[1].startswith(">"), head[1:])
    return fasta.is_fasta(head) and sum(len(text) for _, text in first) >= _CHROMOSOME


def look_ahead(file: TextFile | HeldTable) -> tuple[Sequence[Row], Iterator[Row]]:
    """A table's first lines that hold something, and all of its lines."""
    head, chunks = _opened(file)
    return head, _lines(file, chunks)


def _lines(file: TextFile | HeldTable, chunks: Iterator[Any]) -> Iterator[Row]:
    return chunks if isinstance(file, HeldTable) else lines_of(chunks)


def _opened(file: TextFile | HeldTable) -> tuple[list[Any], Iterator[Any]]:
    """The first lines, and all chunks of a file or rows of a table. Other formats are refused."""
    if isinstance(file, HeldTable):
        head = first_lines(rest := file.lines())
        if is_split(head) and fasta.is_fasta(_tabbed(head[:2])):  # pandas has split its headers.
            return list(_tabbed(head)), _tabbed(chain(head, rest))
        return head, chain(head, rest)
    first, chunks = head_and_chunks(file)
    opening = "\n".join(text[:100_000].strip() for _, text in first[:3])
    for pattern, problem in _OTHER_FORMATS.items():
        if re.match(pattern, opening):
            raise DataError(f"{file.name} {problem}")
    return first, chunks


def _tabbed(rows: Iterable[Row]) -> Iterator[Line]:
    return ((number, "\t".join(cells)) for number, cells in rows)


def is_table(head: Sequence[Any]) -> bool:
    return is_split(head) or (bool(head) and not fasta.is_fasta(head) and not _is_fastq(head))


def _refuse_pairs_and_design(source: str, choices: Choices) -> None:
    if choices.design is not None or choices.mutant is not None:
        raise OptionError(
            f"{source}: --column mutant= is for a table of sequences, and --design for a table of "
            "names"
        )


def _is_fastq(head: Sequence[Line]) -> bool:
    return [text[0] for _, text in head[0:3:2]] == ["@", "+"]


def find_records_table(
    head: Sequence[Row], source: str, choices: Choices, has_genome: bool, alphabet: Alphabet
) -> tuple[Table, Roles | None]:
    """A table of sequences with its roles, or one of peaks with `None`."""
    peaks = find_intervals(head, source, choices)
    wants_peaks = choices.layout or {"chrom", "region"} & set(choices.roles)
    if peaks and (wants_peaks or (has_genome and not _has_sequences(peaks, choices))):
        return peaks, None
    if sequences := find_sequences(head, source, choices, alphabet is PROTEIN):
        table, roles = sequences
        if not peaks or max(map(len, table.cells(roles["sequence"])), default=0) >= 8:
            return sequences
    if peaks:
        return peaks, None
    raise DataError(
        f"{source} has no column of sequences, and no peaks that cknseq can find; give FASTA, BED "
        "or a table with titles, or name its columns with --column. A list of genes needs --gtf, "
        "with an annotation or a FASTA of promoters, and a table of other names needs --design"
    )


def _has_sequences(table: Table, choices: Choices) -> bool:
    """Whether coordinates come with sequences. A short one beside them is only a motif's site."""
    is_from_getfasta = table.rows and table.matching(0, REGION).all()
    shortest = 8 if is_from_getfasta else 40
    pattern = re.compile(f"(?i)[ACGTUN]{{{shortest},}}")
    is_titled = "sequence" in named_columns(table, SEQUENCE_TITLES, choices)
    if is_titled or any(pattern.fullmatch(cell) for row in table.rows for cell in row):
        return True
    if all(2 * table.matching(column, _BASES).sum() <= len(table.rows) for column in (0, 1)):
        return False
    try:  # A sequence and its measurements must not pass for a chromosome and its coordinates.
        return bool(re.fullmatch(_BASES, parse_intervals(table, choices).chromosomes[-1]))
    except DataError:
        return True
