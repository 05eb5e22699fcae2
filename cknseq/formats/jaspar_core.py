"""The bundled JASPAR, and the families that it gives to other collections' motifs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import as_file, files
from typing import Any, NamedTuple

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


def bundled_taxa() -> dict[str, list[Motif]]:
    """The matrices of the default release, by taxon."""
    taxa: dict[str, list[Motif]] = {}
    for row in _rows():
        if PARTS["all"][1] in row[0]:
            taxa.setdefault(row[3], []).append(_motif(row))
    return taxa


def shows_a_partners_site(motif: Motif) -> bool:
    """Whether a matrix shows another factor's site, as BCL11B's from ChIP-seq shows RUNX's."""
    return motif.name.split(".")[0] in _borrowed()


def with_families(motifs: Sequence[Motif]) -> list[Motif]:
    """The motifs, each with JASPAR's family and usual name for its identifier or factor.

    Any other is named after itself.
    """
    families, named = None, []
    for motif in motifs:
        if not motif.family:
            motif = replace(motif, **(families := families or _Families()).of(motif)._asdict())
        named.append(motif if motif.usual_name else replace(motif, usual_name=motif.family))
    return named


class _Kind(NamedTuple):
    family: str
    usual_name: str = ""


class _Families:
    """Finds a motif's family. A factor may have two, as JUN has, so similarity decides."""

    def __init__(self) -> None:
        rows = _rows()
        self._by_id = {row[1].split(".")[0]: _Kind(*row[4:6]) for row in rows}
        rows.sort(key=lambda row: row[0], reverse=True)  # Of equals, the newest release's wins.
        self._vertebrates = [_motif(row) for row in rows if row[3] == "vertebrates"]
        self._names, self._others = Names(self._vertebrates), dict[str, list[list[str]]]()
        for row in rows:
            if row[3] != "vertebrates":
                self._others.setdefault(row[2].upper(), []).append(row)

    def of(self, motif: Motif) -> _Kind:
        stated = _Kind(stated_factor(motif.title) or motif.title)
        if motif.letters == RNA_LETTERS:  # JASPAR's factors bind DNA.
            return stated
        return self._by_id.get(motif.name.split(".")[0]) or self._by_name(motif) or stated

    def _by_name(self, motif: Motif) -> _Kind | None:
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
        if not partners or not all(partners):
            return None
        families = dict.fromkeys(_most_similar(motif, kin).family for kin in partners)
        return _Kind("::".join(families), "-".join(families))

    def _kin(self, symbol: str) -> list[Motif]:
        """A factor's matrices. One that JASPAR has only in dimers takes its half of the family."""
        kin = []
        for motif in self._names.closest(symbol):
            partners, halves = symbols_in(motif.title), motif.family.split("::")
            is_half = symbol in partners and len(partners) == len(halves)
            half = halves[partners.index(symbol)] if is_half else ""
            kin.append(replace(motif, family=half, usual_name="") if is_half else motif)
        return kin

    def _of_paralogue(self, motif: Motif, symbol: str) -> _Kind | None:
        """The family of a paralogue with the same site, as E2F4 for E2F5, which JASPAR lacks."""
        if not (stem := _STEM.fullmatch(symbol)):
            return None
        kin = [
            other
            for other in self._vertebrates
            if other.title.upper().startswith(stem[1])
            and plain(other.family) != plain(other.title)
            and _likeness(motif, other) >= _SAME_SITE
        ]
        return _most_similar(motif, kin) if kin else None


def _most_similar(motif: Motif, others: Sequence[Motif]) -> _Kind:
    """The family and usual name of the most similar of `others`."""
    best = others[0]
    if len({(other.family, other.usual_name) for other in others}) > 1:
        best = max(others, key=lambda other: _likeness(motif, other))
    return _Kind(best.family, best.usual_name)


def _likeness(first: Motif, second: Motif) -> float:
    matrices = first.probabilities, second.probabilities
    return (whole_correlation(*matrices) + whole_correlation(*matrices[::-1])) / 2


def _motif(row: list[str]) -> Motif:
    _, name, label, _, family, usual, former, _, numbers = row
    counts = np.fromstring(numbers, sep=" ").reshape(-1, 4)
    totals = counts.sum(axis=1, keepdims=True)
    names: dict[str, Any] = {"family": family, "usual_name": usual, "former_family": former}
    return Motif(name, counts / totals, label, round(totals.max()), **names)


@cache
def _borrowed() -> set[str]:
    return {row[1].split(".")[0] for row in _rows() if row[7]}


def _rows() -> list[list[str]]:
    with as_file(files("cknseq.formats") / "jaspar_core.tsv.gz") as path:
        return [text.split("\t") for _, text in TextFile(path).whole() if text[0] != "#"]
