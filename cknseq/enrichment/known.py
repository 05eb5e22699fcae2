"""Which known motifs are enriched, and which of them only share a stronger one's sites."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cknseq.enrichment.assignment import NOBODY, SiteAssignment
from cknseq.enrichment.centrality import Centrality, Positions
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.matrix_scan import MIN_OWN_FRACTION, MatrixScan
from cknseq.enrichment.statistics import LEVELS, MAX_POINTS, MIN_SCORE, THRESHOLDS, best_first_level
from cknseq.jit import compiled
from cknseq.motifs import complexity
from cknseq.motifs.complexity import LOW_COMPLEXITY, REPEAT_LIKE
from cknseq.motifs.matrix import Motif
from cknseq.motifs.scoring import log_odds, q_values
from cknseq.progress import progress
from cknseq.sequences import Codes, Indices
from cknseq.sequences.collection import distinct_values
from cknseq.site_search.bank import Bank, Words
from cknseq.site_search.finder import MIN_WIDTH, SiteFinder, Sites, best_of_each
from cknseq.threads import map_in_threads

KNOWN_Q = 0.01  # From which a known motif counts as enriched.
KNOWN_FOLD_OVER_SHUFFLES = 1.5  # The null hypothesis, since any DNA differs from its shuffles.
MIN_SCORE_RANGE = 3.0  # In bits, from the lowest threshold to a matrix's best score.


@dataclass(frozen=True, eq=False)
class Known:
    """The enrichment of a database's motif. Only a significant one has the last three fields.

    Attributes:
        threshold: In bits. The two fractions are of the sequences with such a site.
        explained_by: A stronger motif on whose sites most of its own lie.
    """

    motif: Motif
    threshold: float
    positive_fraction: float
    negative_fraction: float
    log10_p: float
    log10_q: float = 0.0
    centrality: Centrality | None = None
    explained_by: Motif | None = None
    flags: tuple[str, ...] = ()

    @property
    def is_significant(self) -> bool:
        return self.log10_q <= math.log10(KNOWN_Q)


def known_motifs(
    motifs: Sequence[Motif],
    contrast: Contrast,
    repeats: Repeats,
    threads: int,
    control: Contrast | None = None,
) -> list[Known]:
    """Test all motifs, and sort them by p-value. With a `control`, the larger of two counts."""
    contrast = contrast.thinned()
    tested = _tested(motifs, contrast, threads)
    if control:
        pairs = zip(tested, _tested(motifs, control.thinned(), threads), strict=True)
        tested = [
            replace(known, log10_p=max(known.log10_p, again.log10_p)) for known, again in pairs
        ]
    tested.sort(key=lambda known: known.log10_p)
    log10_q = q_values([known.log10_p for known in tested], len(tested), in_log10=True).tolist()
    tested = [replace(known, log10_q=q) for known, q in zip(tested, log10_q, strict=True)]
    count = sum(known.is_significant for known in tested)
    if not count:
        return tested
    significant = _with_sites(tested[:count], contrast, threads)
    return _flagged(significant, repeats, contrast.finder.both_strands, threads) + tested[count:]


def by_family(known: Sequence[Known]) -> dict[str, list[Known]]:
    """Group them by family, in the order of each family's first member."""
    families: dict[str, list[Known]] = {}
    for result in known:
        families.setdefault(result.motif.family, []).append(result)
    return families


def _tested(motifs: Sequence[Motif], contrast: Contrast, threads: int) -> list[Known]:
    words = Words.of(contrast.sequences, max(motif.width for motif in motifs))
    weights = [log_odds(motif.probabilities) for motif in motifs]
    # A faint matrix is given the same range of scores as the others.
    lowest = np.array([matrix.max(1).sum() - MIN_SCORE_RANGE for matrix in weights])
    lowest = lowest.clip(max=MIN_SCORE)
    banks = Bank.all_of(weights, lowest, contrast.finder.both_strands)
    # As complex numbers, the pairs are sorted many times faster.
    pairs, kinds = np.unique(contrast.chances + 1j * null_chances(contrast), return_inverse=True)
    chances, nulls = pairs.real, pairs.imag
    # Rows of one class and the same chances count alike. Each adds to these sums.
    kinds, is_positive = 2 * kinds + contrast.is_positive, np.tile([0, 1], len(chances))
    others = (chances / np.maximum(1 - chances, 1e-9)).repeat(2) * (1 - is_positive)
    terms, results = np.array([is_positive, others, nulls.repeat(2), np.ones(len(others))]), {}

    def test(bank: Bank) -> None:
        losses, scores = bank.best(words)
        levels = (scores - lowest[bank.members, None] + 1).clip(0, LEVELS).astype(np.uint8)
        counts = np.zeros((len(others), len(levels), LEVELS + 1), np.int32)
        _count_levels(losses, levels, kinds, counts)
        by_member = np.einsum("tk,kml->mtl", terms, counts[..., 1:], order="C")
        for row, sums in zip(bank.members.tolist(), by_member, strict=True):
            results[row] = _known(motifs[row], float(lowest[row]), sums, contrast.count)
        advance(len(bank.members))

    with progress("testing known motifs", len(motifs), "motif") as advance:
        map_in_threads(test, banks, threads)
    return [results[row] for row in range(len(motifs))]


def null_chances(contrast: Contrast) -> np.ndarray:
    """The highest probability of being a positive that a site may give a row, yet mean nothing."""
    folds = 1 / (1 - contrast.shuffled_fractions * (1 - 1 / KNOWN_FOLD_OVER_SHUFFLES))
    return folds * contrast.chances / (1 + (folds - 1) * contrast.chances)


def _known(motif: Motif, lowest: float, sums: np.ndarray, positives: int) -> Known:
    """One result, from sums by score level: positives, negatives' weight, chances and rows."""
    _best_level(sums, outcome := np.empty(2))
    bits, level = float(outcome[0]), int(outcome[1])
    log10_p = min(math.log10(THRESHOLDS) - bits * math.log10(2), 0)
    found, chance = sums[:2, ::-1].cumsum(1)[:, ::-1] / max(positives, 1)
    # The points also grow above the threshold, so the excess may show only at a higher one.
    shows_excess = (found > chance)[level : level + MAX_POINTS]
    if not shows_excess.any():
        log10_p = 0
    elif log10_p < 0:
        level += int(shows_excess.argmax())
    return Known(motif, lowest + level, float(found[level]), float(chance[level]), log10_p)


@compiled
def _count_levels(losses: Codes, levels: Codes, kinds: Indices, counts: np.ndarray) -> None:
    for row in range(len(kinds)):
        of_kind = counts[kinds[row]]
        for member in range(len(levels)):
            of_kind[member, levels[member, losses[row, member]]] += 1


@compiled
def _best_level(sums: np.ndarray, outcome: np.ndarray) -> None:
    outcome[0], outcome[1] = best_first_level(sums[0], sums[2], sums[3])


def _with_sites(significant: list[Known], contrast: Contrast, threads: int) -> list[Known]:
    """Each with its centrality, and with the stronger motif that explains it, if any.

    In order of significance, each motif that is not explained is assigned its sites. Few are, so
    threads examine the next motifs side by side, and do so again after an assignment.
    """
    assignment = SiteAssignment.empty(contrast)
    signed = np.where(contrast.is_positive, 1, -contrast.weights)
    sites_of = _site_lookup(significant, contrast.finder, threads)

    def examined(number: int) -> Known:
        known, sites = significant[number], sites_of(number)
        owners = assignment.owners_of(sites.starts, known.motif.width)
        excess = signed[distinct_values(sites.rows)].sum()
        unexplained = signed[distinct_values(sites.rows[owners == NOBODY])].sum()
        taken = owners[(owners != NOBODY) & contrast.is_positive[sites.rows]]
        if len(taken) and unexplained < MIN_OWN_FRACTION * excess:
            known = replace(known, explained_by=significant[np.bincount(taken).argmax()].motif)
        return replace(known, centrality=_centrality(sites, known.motif.width, contrast))

    results: list[Known] = []
    with progress("placing their sites", len(significant), "motif") as advance:
        while waiting := range(len(results), len(significant)):
            for known in map_in_threads(examined, waiting[:threads], threads):
                results.append(known)
                advance(1)
                if not known.explained_by and known.motif.width >= MIN_WIDTH:
                    MatrixScan.of(known.motif.probabilities, contrast).assign(
                        assignment, len(results) - 1
                    )
                    break
    return results


def _flagged(
    significant: list[Known], repeats: Repeats, both_strands: bool, threads: int
) -> list[Known]:
    sites_of = _site_lookup(significant, SiteFinder(repeats.sequences, both_strands), threads)

    def flagged(number: int) -> Known:
        known = significant[number]
        middles = sites_of(number).starts + known.motif.width // 2
        is_repeat = repeats.hold(middles, known.positive_fraction, known.negative_fraction)
        is_simple = LOW_COMPLEXITY in complexity.flags(known.motif.probabilities, has_sites=True)
        return replace(known, flags=(REPEAT_LIKE,) * is_repeat + (LOW_COMPLEXITY,) * is_simple)

    return map_in_threads(flagged, range(len(significant)), threads)


def _site_lookup(
    significant: list[Known], finder: SiteFinder, threads: int
) -> Callable[[int], Sites]:
    """A function from a motif's number to its sites, without scores. They are kept packed."""
    sequences, packed = finder.sequences, dict[int, Indices]()
    words = Words.of(sequences, max(known.motif.width for known in significant))
    weights = [log_odds(known.motif.probabilities) for known in significant]
    thresholds = np.array([known.threshold for known in significant])

    def scan(bank: Bank) -> None:
        packed.update(zip(bank.members.tolist(), bank.candidates(words), strict=True))

    map_in_threads(scan, Bank.all_of(weights, thresholds, finder.both_strands), threads)

    def sites_of(number: int) -> Sites:
        starts, is_reverse = packed[number] >> 1, packed[number] & 1 == 1
        return Sites(sequences.rows_of(starts), starts, is_reverse, np.zeros(len(starts)))

    return sites_of


def _centrality(sites: Sites, width: int, contrast: Contrast) -> Centrality:
    """The central enrichment of one site in each positive, drawn blind to its place."""
    sites, sequences = sites.select(contrast.is_positive[sites.rows]), contrast.sequences
    best = sites.select(best_of_each(sites.rows, np.random.default_rng(0).random(len(sites.rows))))
    starts, lengths = best.starts - sequences.offsets[best.rows], sequences.lengths[best.rows]
    return Positions.of(starts, width, lengths, contrast.summits[best.rows]).centrality()
