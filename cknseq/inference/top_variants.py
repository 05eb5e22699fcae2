"""The alleles with the largest impact, among any number that stream past."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cknseq.formats.variants import Variant
from cknseq.inference.alleles import Alleles
from cknseq.inference.effects import EffectColumns, Pair


class Ranked(NamedTuple):
    """An allele with its rows of `describe`, the largest impact first."""

    variant: Variant
    pair: Pair
    effects: list[dict[str, Any]]


@dataclass(eq=False)
class TopVariants:
    """The `count` top alleles so far. One that is listed again counts once."""

    count: int
    ranked: list[Ranked] = field(default_factory=list)

    def add(self, alleles: Alleles, columns: EffectColumns) -> None:
        sizes = np.nan_to_num(np.abs(columns["impact"]))
        largest = np.zeros(len(alleles.rows))
        np.maximum.at(largest, columns["allele"], sizes)
        held = {_identity(ranked.variant): ranked for ranked in self.ranked}
        for row in np.argsort(-largest, kind="stable").tolist():
            if len(held) - len(self.ranked) == self.count or not largest[row]:
                break
            variant = alleles.variants[alleles.rows[row]]
            if _identity(variant) not in held:
                rows = np.arange(*np.searchsorted(columns["allele"], [row, row + 1]))
                rows = rows[np.argsort(-sizes[rows], kind="stable")]
                effects = [{key: column[at] for key, column in columns.items()} for at in rows]
                ref, alt = (allele.only(np.array([row])) for allele in alleles.pair)
                held[_identity(variant)] = Ranked(variant, (ref, alt), effects)
        by_impact = sorted(held.values(), key=lambda ranked: -abs(ranked.effects[0]["impact"]))
        self.ranked = by_impact[: self.count]


def _identity(variant: Variant) -> tuple[str, int, str, str]:
    return variant.chromosome, variant.position, variant.ref, variant.alt
