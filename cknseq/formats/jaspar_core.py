"""The bundled JASPAR, and the families that it gives to other collections' motifs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import as_file, files

import numpy as np

from cknseq.files.reading import TextFile
from cknseq.formats.taxa import PARTS
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.matrix import RNA_LETTERS, Motif
from cknseq.motifs.names import Names
from cknseq.motifs.symbols import plain, stated_factor, symbols_in

# A symbol without its number. Those of zinc fingers tell no kinship.
_STEM = re.compile(r"(?!ZNF|ZFP|ZBTB|ZK?SCAN)(FOX|HOX|E2F|[A-Z]{2,}+)[A-Z]?\d{1,2}[A-Z]?")
_SAME_SITE = 0.8  # Pearson's r with a paralogue's matrix, from which its family is taken.


def bundled_motifs(part: str) -> list[Motif]:
    """The matrices of one of `PARTS`."""
    taxon, year = PARTS[part]
    return [_motif(row) for row in _rows() if taxon in (row[3], "all") and year in row[0]]


def with_families(motifs: Sequence[Motif]) -> list[Motif]:
    """Each with the family that JASPAR has for its identifier or factor, or else its own."""
    if all(motif.family for motif in motifs):
        return list(motifs)
    families = _Families()
    return [replace(motif, family=motif.family or families.of(motif)) for motif in motifs]


class _Families:
    """One factor may have matrices of two families, as JUN has, so the most similar decides."""

    def __init__(self) -> None:
        rows = _rows()
        self._by_id = {row[1].split(".")[0]: row[4] for row in rows}
        rows.sort(key=lambda row: row[0], reverse=True)  # Of equals, the newest release's wins.
        self._vertebrates = [_motif(row) for row in rows if row[3] == "vertebrates"]
        self._names, self._others = Names(self._vertebrates), dict[str, list[list[str]]]()
        for row in rows:
            if row[3] != "vertebrates":
                self._others.setdefault(row[2].upper(), []).append(row)

    def of(self, motif: Motif) -> str:
        own = stated_factor(motif.title) or motif.title
        if motif.letters == RNA_LETTERS:  # JASPAR's factors bind DNA.
            return own
        return self._by_id.get(motif.name.split(".")[0]) or self._by_name(motif) or own

    def _by_name(self, motif: Motif) -> str:
        symbols = symbols_in(motif.title)
        kin = self._names.own(motif.title) or self._kin("::".join(symbols))
        if all(other.title.upper() != motif.factor.upper() for other in kin):
            # AP1 is a plant's factor too, and Rx a fly's.
            rows = self._others.get(motif.title.upper()) or self._others.get(motif.factor.upper())
            kin = kin + list(map(_motif, rows or ()))
        if kin:
            return _most_similar(motif, kin)
        if len(symbols) == 1:
            return self._of_paralogue(motif, symbols[0])
        partners = list(map(self._kin, symbols))
        families = (_most_similar(motif, kin) for kin in partners) if all(partners) else ()
        return "::".join(dict.fromkeys(families))

    def _kin(self, symbol: str) -> list[Motif]:
        """A factor that JASPAR has only in dimers takes its own half of their families."""
        kin = []
        for motif in self._names.closest(symbol):
            partners, halves = symbols_in(motif.title), motif.family.split("::")
            is_half = symbol in partners and len(partners) == len(halves)
            kin.append(replace(motif, family=halves[partners.index(symbol)]) if is_half else motif)
        return kin

    def _of_paralogue(self, motif: Motif, symbol: str) -> str:
        """JASPAR lacks E2F5, whose site is that of E2F4."""
        if not (stem := _STEM.fullmatch(symbol)):
            return ""
        kin = [
            other
            for other in self._vertebrates
            if other.title.upper().startswith(stem[1])
            and plain(other.family) != plain(other.title)
            and _likeness(motif, other) >= _SAME_SITE
        ]
        return _most_similar(motif, kin) if kin else ""


def _most_similar(motif: Motif, others: Sequence[Motif]) -> str:
    """The family of the one that is most like it."""
    if len({other.family for other in others}) == 1:
        return others[0].family
    return max(others, key=lambda other: _likeness(motif, other)).family


def _likeness(first: Motif, second: Motif) -> float:
    matrices = first.probabilities, second.probabilities
    return (whole_correlation(*matrices) + whole_correlation(*matrices[::-1])) / 2


def _motif(row: list[str]) -> Motif:
    _, name, label, _, family, _, numbers = row
    counts = np.array(numbers.split(), np.float64).reshape(-1, 4)
    totals = counts.sum(axis=1, keepdims=True)
    return Motif(name, counts / totals, label, round(totals.max()), family=family)


def _rows() -> list[list[str]]:
    with as_file(files("cknseq.formats") / "jaspar_core.tsv.gz") as path:
        return [text.split("\t") for _, text in TextFile(path).whole() if text[0] != "#"]
