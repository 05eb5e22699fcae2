"""What variants do to the sites of known motifs, without a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import numpy as np

from cknseq.inference.effects import (
    MIN_CHANGE_BITS,
    Basis,
    EffectColumns,
    Pair,
    Scores,
    Site,
    impacts,
)
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.sequences import Floats, Indices
from cknseq.site_search.alleles import Allele, AlleleSites, candidates
from cknseq.site_search.bank import Bank
from cknseq.site_search.known import KnownSearch

EVEN_ODDS_P_VALUE = 1e-4  # Without a model, a site this rare is taken as bound half the time.


@dataclass(frozen=True, eq=False)
class KnownEffects:
    """The effects of alleles on known motifs, whose sites must reach `thresholds`, in bits."""

    motifs: Sequence[Motif]
    sites: AlleleSites
    thresholds: Scores
    banks: list[Bank]
    threads: int

    @classmethod
    def of(cls, search: KnownSearch) -> Self:
        weights, tails, thresholds = [], [], []
        for matrix in map(search.matrix, search.motifs):
            weights.append(matrix.weights)
            tails.append(matrix.null.tails.astype(np.float32))
            thresholds.append(matrix.threshold)
        sites = AlleleSites.of(weights, tails, search.both_strands)
        banks = Bank.all_of(weights, np.array(thresholds), search.both_strands)
        return cls(search.motifs, sites, np.array(thresholds), banks, search.threads)

    def describe(self, pair: Pair) -> EffectColumns:
        """A row for each allele and motif with a site: by family, the largest impact first."""
        rows, numbers = candidates(*pair, self.banks, self.threads)
        ref, alt = (self.sites.best(allele, rows, numbers) for allele in pair)
        in_ref, in_alt = (best.scores >= self.thresholds[numbers] for best in (ref, alt))
        changes = (alt.scores - ref.scores).round(2)
        impact = impacts(*(np.log(EVEN_ODDS_P_VALUE / best.p_values) for best in (ref, alt)))
        is_in_alt = in_alt & ~(in_ref & (changes <= 0))
        reverse = np.where(is_in_alt, alt.reverse, ref.reverse)
        starts = np.where(is_in_alt, alt.starts, ref.starts)
        widths = np.diff(self.sites.offsets)[numbers]
        kinds = [np.abs(changes) < MIN_CHANGE_BITS, ~in_alt, ~in_ref, changes < 0]
        words = np.array(["kept", "broken", "made", "weaker", "stronger"], object)
        names = {title: column[numbers] for title, column in self._names.items()}
        columns: EffectColumns = {
            "allele": rows,
            "motif_number": numbers,
            "motif_id": names.pop("motif_id"),
            "ref_score": ref.scores,
            "alt_score": alt.scores,
            "change": changes,
            "ref_p": ref.p_values,
            "alt_p": alt.p_values,
            "impact": impact,
            "effect": words[np.select(kinds, range(len(kinds)), len(kinds))],
            "strand": np.array(["+", "-"], object)[reverse.astype(int)],
            "motif_position": np.where(reverse, starts + widths, 1 - starts),
            **names,
        }
        kept = np.flatnonzero((in_ref | in_alt) & ~np.isnan(changes))
        order, ranks = _by_family(rows[kept], numbers[kept], impact[kept], self._families)
        columns = {title: column[kept[order]] for title, column in columns.items()}
        return columns | {"rank_in_family": ranks}

    def basis(self, pair: Pair, effect: Mapping[str, Any]) -> Basis:
        """What one allele's effect, a row of `describe`, comes from."""
        number = effect["motif_number"]
        motif, weights = self.motifs[number], self.sites.weights(number)
        sites = [Site(motif, side, *self.sites.place(pair[side], number)) for side in (0, 1)]
        ref, alt = (_contributions(pair[site.allele], site, weights) for site in sites)
        return Basis((ref, alt), "log-odds, bits", sites[::-1] if effect["change"] > 0 else sites)

    @cached_property
    def _names(self) -> EffectColumns:
        cells = list(map(attrgetter("name", "title", "printed_name", "family"), self.motifs))
        titles = "motif_id", "motif_alt_id", "label", "family"
        return dict(zip(titles, np.array(cells, object).T, strict=True))

    @cached_property
    def _families(self) -> Indices:
        return np.unique(self._names["family"], return_inverse=True)[1]


def _contributions(allele: Allele, site: Site, weights: Matrix) -> Floats:
    weights = weights[::-1, ::-1] if site.reverse else weights
    columns = np.arange(len(weights))
    covered = allele.starts[0] + site.start + columns
    contributions = np.zeros(len(allele.windows.codes), np.float32)
    contributions[covered] = weights[columns, allele.windows.codes[covered]]
    return contributions


def _by_family(
    rows: Indices, numbers: Indices, impact: Scores, families: Indices
) -> tuple[Indices, Indices]:
    """The order in which each row's families follow their best members, and each one's rank."""
    order = np.lexsort((numbers, -np.abs(impact), rows))
    keys = (rows * len(families) + families[numbers])[order]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    regrouped = np.argsort(firsts[groups], kind="stable")
    leaders = firsts[groups][regrouped]
    return order[regrouped], np.arange(len(order)) - np.searchsorted(leaders, leaders) + 1
