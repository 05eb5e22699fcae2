"""Letters and their integer codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from Bio.Data.IUPACData import ambiguous_dna_complement
from numpy.typing import NDArray

Codes = NDArray[np.uint8]

INVALID = 255


@dataclass(frozen=True)
class Alphabet:
    """Symbols and their codes. Those below `size` are letters, and higher ones are unknown.

    Attributes:
        letters: The known letters, in code order.
        unknowns: Symbols that are kept but never scored. The first is the usual one.
        complements: The complement of each letter and then of each unknown.
        synonyms: Pairs of a further symbol and the letter that it is read as.
    """

    name: str
    letters: str
    unknowns: str
    complements: str
    synonyms: tuple[tuple[str, str], ...] = ()

    @property
    def size(self) -> int:
        return len(self.letters)

    def encode(self, text: str, mask_lowercase: bool = False) -> bytes:
        """One code for each symbol, `INVALID` for a foreign one; white space is dropped."""
        table = self._masking_table if mask_lowercase else self._table
        return "".join(text.split()).encode("ascii", "replace").translate(table)

    def decode(self, codes: Codes) -> str:
        return codes.tobytes().translate(self._symbols.encode().ljust(256, b"?")).decode()

    @cached_property
    def complement_codes(self) -> Codes:
        return np.frombuffer(self.encode(self.complements), np.uint8)

    @property
    def _symbols(self) -> str:
        return self.letters + self.unknowns

    @cached_property
    def _table(self) -> bytes:
        table = bytearray([INVALID]) * 256
        for symbol, meaning in [*((symbol, symbol) for symbol in self._symbols), *self.synonyms]:
            table[ord(symbol)] = table[ord(symbol.lower())] = self._symbols.index(meaning)
        return bytes(table)

    @cached_property
    def _masking_table(self) -> bytes:
        return bytes(
            self.size if code != INVALID and chr(byte).islower() else code
            for byte, code in enumerate(self._table)
        )


_AMBIGUOUS = "NRYSWKMBDHVX"

DNA = Alphabet(
    "dna",
    "ACGT",
    _AMBIGUOUS,
    "".join(ambiguous_dna_complement[symbol] for symbol in "ACGT" + _AMBIGUOUS),
    synonyms=(("U", "T"),),
)
RNA = Alphabet("rna", "ACGU", _AMBIGUOUS, DNA.complements, synonyms=(("T", "U"),))
PROTEIN = Alphabet("protein", "ACDEFGHIKLMNPQRSTVWY", "XBZJUO*", complements="")
BY_NAME = {alphabet.name: alphabet for alphabet in (DNA, RNA, PROTEIN)}
