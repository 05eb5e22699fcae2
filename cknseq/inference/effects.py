"""What variants do to the score of each task of some models, and to which motif."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cknseq.backends.protocol import Backend
from cknseq.inference.attribution import hypothetical_attributions
from cknseq.inference.scoring import score
from cknseq.model.weights import Weights
from cknseq.motifs.matrix import Motif, blurred
from cknseq.motifs.scoring import NullScores, log_odds
from cknseq.sequences import Floats, Indices, Mask
from cknseq.site_search.alleles import Allele, AlleleSites
from cknseq.site_search.finder import MIN_WIDTH

# Which motif a variant makes or breaks.
MIN_CHANGE_BITS = 1.0  # The site's odds must at least halve or double.
_NOTABLE_PERCENTILE = 90  # A smaller change is no different from a random variant's.
_SITE_P_VALUE = 5e-4  # Of the better allele's site: a window has dozens of chances at one.
_BLUR = 0.1  # A pre-image has exact zeros, which no real site respects.

Scores = NDArray[np.float64]
Pair = tuple[Allele, Allele]  # REF and ALT.
# A row for each effect, in the order of `allele`, which is its row in the pair.
EffectColumns = dict[str, NDArray[Any]]


def impacts(before: Scores, after: Scores) -> Scores:
    """The change in log-odds of binding, times the mean probability along it: Δ softplus."""
    with np.errstate(invalid="ignore"):
        return np.logaddexp(0, after) - np.logaddexp(0, before)


class Site(NamedTuple):
    """A site in REF (0) or ALT (1). `start` counts from the first base in which they differ."""

    motif: Motif
    allele: int
    start: int
    reverse: bool


class Basis(NamedTuple):
    """What an effect comes from: what each base of REF and ALT adds, and the motif's sites.

    The first site is the better allele's.
    """

    contributions: tuple[Floats, Floats]
    unit: str
    sites: Sequence[Site]


class Predictor(NamedTuple):
    """A model, with the length of the windows that it scores."""

    model: Weights
    window: int
    backend: Backend

    def scores(self, pair: Pair) -> Iterator[tuple[Scores, Scores]]:
        """The scores of REF and of ALT, for each task."""
        windows = (allele.narrowed(self.window) for allele in pair)
        before, after = (score(self.model, sequences, self.backend) for sequences in windows)
        return zip(before.T, after.T, strict=True)

    def impacts(self, before: Scores, after: Scores) -> Scores:
        """What ranks alleles. For values, which tell nothing of binding, it is the change."""
        return after - before if self.model.scales else impacts(before, after)

    def contributions(self, task: str, allele: Allele) -> Floats:
        """The attributions in the allele's only window, and 0 where the model does not look."""
        window = allele.narrowed(self.window)
        hypothetical = hypothetical_attributions(self.model.only(task), window, self.backend)
        length, size = allele.windows.lengths[0], allele.sizes[0]
        margin = (length - size) // 2 - (self.window - size) // 2
        actual = (hypothetical * window.one_hot())[0].sum(0)
        return np.pad(actual, (margin, length - self.window - margin))


@dataclass(frozen=True, eq=False)
class TaskEffects:
    """The effects of alleles on one task. The nulls are the sorted sizes of random variants'."""

    task: str
    predictor: Predictor
    null_changes: Scores
    null_impacts: Scores
    motifs: list[Motif]
    sites: AlleleSites

    @classmethod
    def of(
        cls, task: str, predictor: Predictor, motifs: Sequence[Motif], before: Scores, after: Scores
    ) -> Self:
        """From the scores of random variants."""
        random = after - before, predictor.impacts(before, after)
        changes, sizes = (np.sort(np.abs(null[~np.isnan(null)])) for null in random)
        motifs = [motif for motif in motifs if motif.width >= MIN_WIDTH]
        matrices = [blurred(motif.probabilities, _BLUR) for motif in motifs]
        tails = [NullScores.of(matrix).tails for matrix in matrices]
        sites = AlleleSites.of(
            list(map(log_odds, matrices)), tails, predictor.model.has_unstranded_motifs
        )
        return cls(task, predictor, changes, sizes, motifs, sites)

    def describe(self, pair: Pair, before: Scores, after: Scores) -> EffectColumns:
        changes, impact = after - before, self.predictor.impacts(before, after)
        percentiles = _percentiles(self.null_changes, changes)
        notable = np.flatnonzero(percentiles >= _NOTABLE_PERCENTILE)
        chosen = np.full(len(changes), -1)
        rows, numbers = self._changed_sites(pair, notable, changes > 0)
        chosen[rows] = numbers
        consensus = [motif.core for motif in self.motifs]
        matches = [motif.match or None for motif in self.motifs]
        labels = [motif.printed_name for motif in self.motifs]
        return {
            "ref_score": before,
            "alt_score": after,
            "change": changes,
            "percentile": percentiles.round(3),
            "impact": impact,
            "impact_centile": _percentiles(self.null_impacts, impact).round(3),
            "effect": np.array(["broken", "made", None])[np.where(chosen < 0, 2, changes > 0)],
            "motif": np.array([*consensus, None], object)[chosen],
            "match": np.array([*matches, None], object)[chosen],
            "label": np.array([*labels, None], object)[chosen],
            "motif_number": chosen,
        }

    def _changed_sites(self, pair: Pair, rows: Indices, gains: Mask) -> tuple[Indices, Indices]:
        """The rows with a site that changes as the score does, and the motif of the rarest."""
        count = len(self.motifs)
        rows, numbers = rows.repeat(count), np.tile(np.arange(count), len(rows))
        ref, alt = (self.sites.best(allele, rows, numbers) for allele in pair)
        better = np.where(gains[rows], alt.scores, ref.scores)
        p_values = np.where(gains[rows], alt.p_values, ref.p_values)
        worse = np.nan_to_num(np.where(gains[rows], ref.scores, alt.scores), nan=-np.inf)
        is_changed = better > worse + MIN_CHANGE_BITS
        kept = np.flatnonzero(is_changed & (p_values < _SITE_P_VALUE))
        kept = kept[np.argsort(p_values[kept], kind="stable")]
        kept = kept[np.unique(rows[kept], return_index=True)[1]]
        return rows[kept], numbers[kept]


@dataclass(frozen=True, eq=False)
class ModelEffects:
    """The effects on all tasks of some models. `factors` has each task's, in a batch."""

    tasks: list[TaskEffects]
    factors: list[str | None] | None

    def describe(self, pair: Pair) -> EffectColumns:
        """A row for each allele and task."""
        predictors = {id(task.predictor): task.predictor for task in self.tasks}.values()
        scores = (both for predictor in predictors for both in predictor.scores(pair))
        parts = [task.describe(pair, *both) for task, both in zip(self.tasks, scores, strict=True)]
        alleles, numbers = np.indices((len(pair[0].sizes), len(parts))).reshape(2, -1)
        columns = {"allele": alleles, "task_number": numbers}
        columns["task"] = np.array([task.task for task in self.tasks], object)[numbers]
        if self.factors:
            columns["factor"] = np.array(self.factors, object)[numbers]
        for title in parts[0]:
            columns[title] = np.stack([part[title] for part in parts], 1).ravel()
        return columns

    def basis(self, pair: Pair, effect: Mapping[str, Any]) -> Basis:
        """What one allele's effect, a row of `describe`, comes from."""
        task, number = self.tasks[effect["task_number"]], effect["motif_number"]
        ref, alt = (task.predictor.contributions(task.task, allele) for allele in pair)
        if number < 0:
            return Basis((ref, alt), "contribution", [])
        better = int(effect["change"] > 0)
        site = Site(task.motifs[number], better, *task.sites.place(pair[better], number))
        return Basis((ref, alt), "contribution", [site])


def _percentiles(null: Scores, values: Scores) -> Scores:
    percentiles = 100 * np.searchsorted(null, np.abs(values)) / max(len(null), 1)
    percentiles[np.isnan(values) | (not len(null))] = np.nan
    return percentiles
