"""From the texts of sequences to their codes, with an error for what is no letter."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats import fasta
from cknseq.formats.layouts import REGION
from cknseq.limits import MAX_BASES, MAX_RECORDS, MAX_SEQUENCE_LENGTH
from cknseq.sequences import DNA, PROTEIN, Alphabet, Sequences
from cknseq.sequences.alphabet import INVALID

log = logging.getLogger(__name__)

_AMINO_ACIDS_ONLY = set("EFIJLOPQZ*")


@dataclass(frozen=True)
class Encoder:
    alphabet: Alphabet
    mask_lowercase: bool

    def encode_lines(
        self, source: str, numbers: Iterable[int], names: Sequence[str], texts: Sequence[str]
    ) -> Sequences:
        """A sequence from each line."""
        self.check(source, zip(numbers, texts, strict=True), "".join(texts))
        return self.encode(fasta.in_batches(zip(names, texts, strict=True)), source)[1]

    def check(self, source: str, lines: Iterable[Line], text: str) -> None:
        """Refuse the first line with a foreign symbol. `text` is all lines, for a quick look."""
        for number, line in lines if INVALID in self.alphabet.encode(text) else ():
            if INVALID in self.alphabet.encode(line := self._with_no_calls(line)):
                raise DataError.at(source, number, _foreign_symbol(line, self.alphabet))

    def _with_no_calls(self, text: str) -> str:
        """The text with N for each dot, as which older Illumina software writes a failed call."""
        return text if self.alphabet is PROTEIN else text.replace(".", "N")

    def encode(self, batches: Iterable[fasta.Batch], source: str) -> tuple[list[str], Sequences]:
        names, lengths, codes, dots = list[str](), list[int](), bytearray(), 0
        for titles, texts in batches:
            if "." in (joined := "".join(texts)):
                dots, texts = dots + joined.count("."), list(map(self._with_no_calls, texts))
            encoded = self.alphabet.encode(self._with_no_calls(joined), self.mask_lowercase)
            for name, text in zip(titles, texts, strict=True) if INVALID in encoded else ():
                if INVALID in self.alphabet.encode(text):
                    problem = _foreign_symbol(text, self.alphabet)
                    raise DataError(f"{source}, record {name!r}: {problem}")
            has_spaces = len(encoded) < len(joined)
            sizes = list(map(len, map(self.alphabet.encode, texts) if has_spaces else texts))
            names += titles
            lengths += sizes
            codes += encoded
            is_long = max(sizes, default=0) > MAX_SEQUENCE_LENGTH
            if is_long or len(names) > MAX_RECORDS or len(codes) > MAX_BASES:
                raise DataError(
                    f"{source} is over the limit of {MAX_RECORDS:,} records, {MAX_BASES:,} letters "
                    f"or {MAX_SEQUENCE_LENGTH:,} in one; split it. `cknseq scan` takes genomes"
                )
        if not names:
            raise DataError(f"{source} holds no sequences")
        if dots:
            log.warning(
                f"{source}: {dots:,} dots are read as N, a base that was not called; if they are "
                "alignment gaps, remove them"
            )
        sequences = Sequences.of_lengths(np.frombuffer(codes, np.uint8), lengths, self.alphabet)
        _check_unknowns(sequences, source)
        return names, sequences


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


def _foreign_symbol(text: str, alphabet: Alphabet) -> str:
    symbol = "".join(text.split())[alphabet.encode(text).index(INVALID)]
    is_word = re.fullmatch(r"[A-Za-z*.\-]+", text.strip())
    if alphabet is not PROTEIN and is_word and _AMINO_ACIDS_ONLY & set(text.upper()):
        symbol = min(_AMINO_ACIDS_ONLY & set(text.upper()), key=text.upper().index)
        remedy = "this looks like protein, not DNA, and needs --alphabet protein"
    elif re.fullmatch(REGION, text.strip()):
        remedy = "this is a region, but not every record is one of the form chr:start-end"
    elif symbol in "-.":
        remedy = "if it is an alignment gap, remove the gaps"
    elif symbol == ">":
        remedy = "if two files were joined here, put a line break before it"
    elif alphabet is PROTEIN:
        remedy = "a protein may hold the letters A to Z and *"
    else:
        remedy = "a sequence may hold A, C, G, T, U and the IUPAC letters"
    kind = {"dna": "a DNA", "rna": "an RNA", "protein": "a protein"}[alphabet.name]
    return f"{symbol!r} is not {kind} letter; {remedy}"
