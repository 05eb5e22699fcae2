"""Genes, and finding them by any identifier that their annotation gives them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

# What differs between two spellings of one identifier, in a text that has one on each line.
_PREFIX = re.compile(r"\n(?:gene|transcript|m?rna|cds)[:-]")
# A version, with GENCODE's suffixes. AC000061.1 is too short to match, and is a gene's whole name.
_VERSION = re.compile(r"\.(?<=.{3}\d{6}\.)\d+(?:_\d+)?(?:_par_y)?(?=\n)")


@dataclass(slots=True)
class Gene:
    """One gene of an annotation.

    Attributes:
        kind: Its biotype, such as `protein_coding`; empty if the file tells none.
        start: The first base that is transcribed, counted from 0.
        identifiers: Those of its transcripts and proteins and in other databases, each on a line.
            Millions of separate strings would take several times the memory.
        aliases: Its synonyms, likewise.
    """

    id: str
    name: str = ""
    kind: str = ""
    chromosome: str = ""
    start: int = 0
    reverse: bool = False
    identifiers: str = ""
    aliases: str = ""


class Fit(IntEnum):
    """How a name fits a gene, from best to worst."""

    ID = 0
    NAME = 1
    IDENTIFIER = 2
    OTHER_SPELLING = 3
    ALIAS = 4
    NONE = 5


class Match(NamedTuple):
    """The numbers of the genes that a name fits best, and how many `copies` were passed over."""

    genes: list[int]
    fit: Fit
    copies: int = 0


class GeneIndex:
    """Finds genes by name. Among a gene's copies, that on the lowest `rank` is taken."""

    def __init__(self, genes: Sequence[Gene], rank: Callable[[str], int] = lambda _: 0) -> None:
        self.genes, self._rank, self._matches = genes, rank, dict[str, Match]()
        texts = (f"{gene.id}\n{gene.name}\n{gene.identifiers}\n{gene.aliases}" for gene in genes)
        hashes = [np.fromiter(map(hash, _keys(text)), np.int64) for text in texts]
        order = np.argsort(joined := np.concatenate(hashes), kind="stable")
        self._hashes = joined[order]
        self._owners = np.arange(len(genes), dtype=np.int32).repeat(list(map(len, hashes)))[order]

    def find(self, name: str) -> Match:
        if name not in self._matches:
            self._matches[name] = self._match(name)
        return self._matches[name]

    def title(self, number: int) -> str:
        """A gene's name if that stands for it alone, and else its identifier."""
        gene = self.genes[number]
        return gene.name if self.find(gene.name).genes == [number] else gene.id

    def _match(self, name: str) -> Match:
        if len(keys := _keys(name)) != 1:
            return Match([], Fit.NONE)
        key = hash(keys.pop())
        first, last = self._hashes.searchsorted(key), self._hashes.searchsorted(key, "right")
        fits = {n: _fit(name, self.genes[n]) for n in self._owners[first:last].tolist()}
        best = min(fits.values(), default=Fit.NONE)
        numbers = [
            number
            for number, fit in fits.items()
            # In the fly, `Dl` is an alias of Delta as well as another spelling of dorsal's `dl`.
            if fit == best
            or (best == Fit.OTHER_SPELLING and name in self.genes[number].aliases.split("\n"))
        ]
        originals = self._without_copies(numbers) if len(numbers) > 1 else numbers
        return Match(originals, best, len(numbers) - len(originals))

    def _without_copies(self, numbers: list[int]) -> list[int]:
        genes = [self.genes[number] for number in numbers]
        if len({gene.name or min(_keys(gene.id)) for gene in genes}) > 1:
            return numbers
        ranks = [self._rank(gene.chromosome) for gene in genes]
        lowest = min(ranks)
        return [number for number, rank in zip(numbers, ranks, strict=True) if rank == lowest]


def _fit(name: str, gene: Gene) -> Fit:
    if name in (gene.id, gene.name):
        return Fit.ID if name == gene.id else Fit.NAME
    if name in gene.identifiers.split("\n"):
        return Fit.IDENTIFIER
    is_own = _keys(name) <= _keys(f"{gene.id}\n{gene.name}\n{gene.identifiers}")
    return Fit.OTHER_SPELLING if is_own else Fit.ALIAS


def _keys(identifiers: str) -> set[str]:
    """The identifiers without case, version, and a prefix such as `gene:`."""
    text = _VERSION.sub("", _PREFIX.sub("\n", f"\n{identifiers.lower()}\n"))
    return set(text.split("\n")) - {""}
