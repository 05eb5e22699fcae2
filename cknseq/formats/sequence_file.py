"""Reads any sequence file, telling its format by content."""

import hashlib
import logging
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from cknseq.checks import WINDOW, check_choice, check_range
from cknseq.errors import DataError, OptionError
from cknseq.files.reading import Line, PathLike, TextFile
from cknseq.formats.bed import holds_intervals, parse_intervals
from cknseq.formats.entries import Entry
from cknseq.formats.fasta import is_header, parse_fasta
from cknseq.formats.genome import Genome
from cknseq.formats.peaks import cut_peaks
from cknseq.formats.rows import first_lines
from cknseq.formats.sequence_table import parse_table
from cknseq.limits import MAX_BASES, MAX_RECORDS, MAX_SEQUENCE_LENGTH, WINDOW_RANGE
from cknseq.sequences import BY_NAME, DNA, PROTEIN, Alphabet, Records, Sequences
from cknseq.sequences.alphabet import INVALID

log = logging.getLogger(__name__)

Source = PathLike | Iterable[str]

_AMINO_ACIDS_ONLY = set("EFIJLOPQZ*")
_OTHER_FORMATS = {
    r"@(HD|SQ)\t": "holds reads in SAM format; call peaks first, and give their sequences",
    r"@.*\n[A-Za-z.]+\n\+": "holds reads in FASTQ format; call peaks first, and give their "
    "sequences",
    r"##fileformat=VCF": "holds variants in VCF format, which `cknseq variants` scores",
    r"##gff-version": "is a GFF file; convert it to BED, or give sequences",
    r"MEME version": "holds motifs in MEME format; give sequences, for instance as FASTA",
    r"LOCUS  .* bp |ID   .* BP\.": "is a GenBank or EMBL record; export it as FASTA",
    r"version https://git-lfs": "is a Git LFS pointer; run `git lfs pull` to get the data",
    r"(?i)<!doctype|<html|<\?xml": "is a web page or XML; download the sequence file itself",
}


@dataclass(frozen=True)
class Reader:
    """How inputs become sequences. Peaks need a genome, and give windows around their summits."""

    genome: Genome | None = None
    window: int = WINDOW
    mask_lowercase: bool = False
    alphabet: Alphabet = DNA

    @classmethod
    def of(
        cls,
        genome: PathLike | None,
        window: int | None,
        mask_lowercase: bool = False,
        alphabet: str = "dna",
    ) -> Self:
        check_choice("alphabet", alphabet, BY_NAME)
        if window is not None:
            check_range("window", window, WINDOW_RANGE)
        if genome is not None and alphabet == PROTEIN.name:
            raise OptionError("a genome holds no proteins; leave --genome out")
        opened = None if genome is None else Genome(genome, BY_NAME[alphabet])
        return cls(opened, window or WINDOW, mask_lowercase, BY_NAME[alphabet])

    def read(self, source: Source) -> Records:
        """Read a path, `-` for standard input, or a collection of strings."""
        if not isinstance(source, str | os.PathLike):
            return _from_strings(list(source), self)
        file = TextFile(source)
        head, lines = _look_ahead(file)
        if _are_peaks(head, has_genome=self.genome is not None):
            return self._read_peaks(lines, file)
        if _is_fasta(head) or not head:
            entries = parse_fasta(lines, file.name)
        else:
            entries = parse_table(lines, file.name, self.alphabet is PROTEIN)
        names, sequences, labels = _collect(entries, file.name, self)
        return Records(names, sequences, labels, file.name, file.sha256)

    def _read_peaks(self, lines: Iterable[Line], file: TextFile) -> Records:
        if self.genome is None:
            raise DataError(
                f"{file.name} holds peak coordinates, not sequences; add --genome, with the "
                "assembly that the peaks were called on"
            )
        intervals = parse_intervals(lines, file.name)
        return cut_peaks(intervals, file, self.genome, self.window, self.mask_lowercase)


def read_sequences(source: Source, mask_lowercase: bool = False) -> Records:
    return Reader(mask_lowercase=mask_lowercase).read(source)


def holds_peaks(path: PathLike) -> bool:
    return _are_peaks(_look_ahead(TextFile(path))[0], has_genome=True)


def _look_ahead(file: TextFile) -> tuple[list[Line], Iterable[Line]]:
    """The first lines that hold something, and all of them."""
    rest = file.lines()
    head = first_lines(rest)
    _refuse_other_formats(head, file.name)
    return head, chain(head, rest)


def _is_fasta(head: list[Line]) -> bool:
    return any(is_header(text) for _, text in head)


def _are_peaks(head: list[Line], has_genome: bool) -> bool:
    # The name of a motif's site is often its sequence.
    return not _is_fasta(head) and holds_intervals(head, least_bases=40 if has_genome else 8)


def _from_strings(strings: list[str], reader: Reader) -> Records:
    source = "the list of sequences"
    if not all(isinstance(string, str) for string in strings):
        raise DataError(f"{source} must hold strings only")
    if strings and "." in strings[0][:200] and os.path.isfile(strings[0]):  # noqa: PTH113
        raise DataError(f"{source} holds the name of a file; give several files as `Path` objects")
    entries = (Entry(str(row), [(row, text)]) for row, text in enumerate(strings, 1))
    names, sequences, _ = _collect(entries, source, reader)
    digest = hashlib.sha256("\n".join(strings).encode()).hexdigest()
    return Records(names, sequences, None, source, digest)


def _refuse_other_formats(head: list[Line], source: str) -> None:
    opening = "\n".join(text[:100_000].strip() for _, text in head[:3])
    for pattern, problem in _OTHER_FORMATS.items():
        if re.match(pattern, opening):
            raise DataError(f"{source} {problem}")


def _collect(
    entries: Iterable[Entry], source: str, reader: Reader
) -> tuple[list[str], Sequences, np.ndarray | None]:
    names: list[str] = []
    lengths, labels, codes = [], [], bytearray()
    for entry in entries:
        start = len(codes)
        for line in entry.lines:
            encoded = reader.alphabet.encode(line[1], reader.mask_lowercase)
            if INVALID in encoded:
                raise _foreign_symbol(line, source, reader.alphabet)
            codes += encoded
            if len(codes) - start > MAX_SEQUENCE_LENGTH:
                problem = f"this sequence is over the limit of {MAX_SEQUENCE_LENGTH:,} letters"
                raise DataError.at(source, line[0], f"{problem}; `cknseq scan` takes genomes")
        if len(names) == MAX_RECORDS or len(codes) > MAX_BASES:
            raise DataError(
                f"{source} is over the limit of {MAX_RECORDS:,} records or {MAX_BASES:,} "
                "letters; split it"
            )
        names.append(entry.name)
        lengths.append(len(codes) - start)
        labels.append(entry.label)
    if not names:
        raise DataError(f"{source} holds no sequences")
    sequences = Sequences.of_lengths(np.frombuffer(codes, np.uint8), lengths, reader.alphabet)
    _check_unknowns(sequences, source)
    return names, sequences, _all_or_no_labels(labels, names, source)


def _all_or_no_labels(
    labels: list[bool | None], names: list[str], source: str
) -> np.ndarray | None:
    missing = labels.count(None)
    if missing == len(labels):
        # Benchmarks of proteins give each record its label for a name.
        if len(names) > 4 and set(names) in ({"0", "1"}, {"-1", "1"}):
            log.info(f"{source}: the records' names are read as their labels")
            return np.array(names) == "1"
        return None
    if missing:
        raise DataError(
            f"{source}: {missing:,} of {len(labels):,} records have no label, the first being "
            f"{names[labels.index(None)]!r}; label all of them or none"
        )
    return np.array(labels)


def _check_unknowns(sequences: Sequences, source: str) -> None:
    unknown = sequences.codes[sequences.codes >= sequences.alphabet.size]
    if is_protein := sequences.alphabet is PROTEIN:
        bases = np.isin(sequences.codes, list(PROTEIN.encode("ACGTUN"))).sum()
        if bases > max(0.95 * len(sequences.codes), 100):
            raise DataError(f"{source} is nearly all A, C, G and T; it looks like DNA, not protein")
    ambiguous = len(unknown) - sum(np.count_nonzero(unknown == code) for code in DNA.encode("NX"))
    if not is_protein and ambiguous > max(0.25 * len(sequences.codes), 10):
        raise DataError(
            f"{source} is mostly not A, C, G or T; it looks like protein, not DNA, and "
            "needs --alphabet protein"
        )
    if len(unknown):
        log.info(
            f"{source}: {len(unknown):,} of {len(sequences.codes):,} letters are unknown or "
            "masked; windows that hold one are left out"
        )


def _foreign_symbol(line: Line, source: str, alphabet: Alphabet) -> DataError:
    number, text = line
    symbol = "".join(text.split())[alphabet.encode(text).index(INVALID)]
    is_word = re.fullmatch(r"[A-Za-z*.\-]+", text.strip())
    if alphabet is not PROTEIN and is_word and _AMINO_ACIDS_ONLY & set(text.upper()):
        symbol = min(_AMINO_ACIDS_ONLY & set(text.upper()), key=text.upper().index)
        remedy = "this looks like protein, not DNA, and needs --alphabet protein"
    elif symbol in "-.":
        remedy = "if it is an alignment gap, remove the gaps"
    elif symbol == "\0":
        remedy = "the file is damaged; copy or download it again"
    elif symbol == ">":
        remedy = "if two files were joined here, put a line break before it"
    elif alphabet is PROTEIN:
        remedy = "a protein may hold the letters A to Z and *"
    else:
        remedy = "a sequence may hold A, C, G, T, U and the IUPAC letters"
    kind = {"dna": "a DNA", "rna": "an RNA", "protein": "a protein"}[alphabet.name]
    return DataError.at(source, number, f"{symbol!r} is not {kind} letter; {remedy}")
