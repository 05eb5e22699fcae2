"""An E-value that holds however a motif was found, so that all data can serve for both.

The pattern that stands for a matrix gets E = p / prior. The priors sum to 1, so by the union bound
at most E of all patterns are expected to do so well by chance.
"""

import math

import numpy as np

from cknseq.enrichment.assignment import SiteAssignment
from cknseq.enrichment.matrix_scan import MARGIN_BITS, MatrixScan
from cknseq.enrichment.patterns import Symbols, prior_bits, symbols_of
from cknseq.enrichment.statistics import DECAY_LENGTHS, THRESHOLDS, best_threshold, penalties_of
from cknseq.jit import compiled
from cknseq.motifs.alignment import as_palindrome
from cknseq.motifs.matrix import Matrix, centred
from cknseq.motifs.scoring import log_odds
from cknseq.sequences import Codes, Indices, Mask
from cknseq.site_search.finder import MIN_WIDTH

KNOWN_PRIOR = 0.1  # Shared by the matrices of a database. The patterns share the rest.
BITS_PER_SITE = 3  # About what a site adds to the evidence.
POLISHING_WINDOWS = 5000
CERTAIN_BITS = 70  # Beyond this evidence, no better pattern is sought.

_CHOICE_BITS = math.log2(THRESHOLDS * len(DECAY_LENGTHS))


def log10_evalue(scan: MatrixScan, assignment: SiteAssignment) -> float:
    """A motif's log₁₀ E-value, on the sites that `assignment` does not explain."""
    bits = _evidence(_rounded(scan), scan, assignment)
    if bits < CERTAIN_BITS:
        pattern = _polished(scan.against(assignment, MARGIN_BITS), False)
        bits = max(bits, _evidence(pattern, scan, assignment))
    symmetric = as_palindrome(scan.probabilities) if scan.contrast.finder.both_strands else None
    if bits < CERTAIN_BITS and symmetric is not None:
        pattern = _polished(
            MatrixScan.of(symmetric, scan.contrast).against(assignment, MARGIN_BITS), True
        )
        bits = max(bits, _evidence(pattern, scan, assignment))
    return -max(bits, -CERTAIN_BITS) * math.log10(2)


def known_log10_evalue(known: MatrixScan, assignment: SiteAssignment, count: int) -> float:
    """The log₁₀ E-value of one of a database's `count` matrices."""
    cost = _CHOICE_BITS - math.log2(KNOWN_PRIOR / count)
    return (cost - known.against(assignment, MARGIN_BITS).enrichment.bits) * math.log10(2)


def _symbols(scan: MatrixScan) -> Symbols:
    return symbols_of(scan.probabilities.shape[1])


def _rounded(scan: MatrixScan) -> Indices:
    return _symbols(scan).rounded(scan.probabilities, scan.enrichment.bits / BITS_PER_SITE + 1)


def _cost(pattern: Indices, scan: MatrixScan) -> float:
    bits = prior_bits(pattern, *_symbols(scan)[1:], scan.contrast.finder.both_strands)
    return bits + _CHOICE_BITS - math.log2(1 - KNOWN_PRIOR)


def _evidence(pattern: Indices, scan: MatrixScan, assignment: SiteAssignment) -> float:
    """A pattern's −log₂ E, from a scan of its own, so that nothing but the pattern enters."""
    if len(pattern := np.trim_zeros(pattern)) < MIN_WIDTH:
        return -math.inf
    of_pattern = MatrixScan.of(_symbols(scan).probabilities[pattern], scan.contrast)
    return of_pattern.against(assignment, MARGIN_BITS).enrichment.bits - _cost(pattern, scan)


def _polished(scan: MatrixScan, is_palindrome: bool) -> Indices:
    """The best pattern near the matrix, judged on the matrix's own windows."""
    contrast, width, symbols = scan.contrast, len(scan.probabilities), _symbols(scan)
    penalties = penalties_of(contrast, scan.hits, width, scan.enrichment.decay_length)
    kept = np.sort(np.argsort(-scan.hits.scores - penalties, kind="stable")[:POLISHING_WINDOWS])
    hits, pattern = scan.hits.select(kept), _rounded(scan)
    words = contrast.sequences.subsequences(hits.starts, np.full(len(kept), width)).oriented(
        hits.reverse
    )
    letters = np.ascontiguousarray(words.codes.reshape(-1, width).T)
    weights = log_odds(symbols.probabilities)
    scores = penalties[kept] + weights[pattern[:, None], letters].sum(0)
    classes = hits.rows, contrast.is_positive, contrast.chances
    prior = symbols.bits, symbols.complements, contrast.finder.both_strands
    # A symbol whose letters a position avoids cannot be its best.
    is_plausible = centred(scan.probabilities) @ centred(symbols.probabilities).T > -1e-9
    trial = np.empty_like(scores)
    _climb(pattern, is_plausible, scores, trial, letters, weights, is_palindrome, classes, prior)
    return pattern


@compiled
def _climb(
    pattern: Indices,
    is_plausible: Mask,
    scores: np.ndarray,
    trial: np.ndarray,
    letters: Codes,
    weights: Matrix,
    is_palindrome: bool,
    classes: tuple[Indices, Mask, np.ndarray],
    prior: tuple[np.ndarray, Indices, bool],
) -> None:
    """Give each position in turn its best symbol, until none changes."""
    best, unchanged, at = -np.inf, 0, 0
    width = len(pattern)
    count = (width + 1) // 2 if is_palindrome else width
    while unchanged < count:
        mirror, unchanged = width - 1 - at, unchanged + 1
        is_paired = is_palindrome and mirror != at
        for symbol in range(len(weights)):
            old, old_mirror, complement = pattern[at], pattern[mirror], prior[1][symbol]
            if best > -np.inf and (symbol == old or not is_plausible[at, symbol]):
                continue
            for hit in range(len(scores)):
                letter = letters[at, hit]
                trial[hit] = scores[hit] + weights[symbol, letter] - weights[old, letter]
            for hit in range(len(scores) if is_paired else 0):
                letter = letters[mirror, hit]
                trial[hit] += weights[complement, letter] - weights[old_mirror, letter]
            pattern[mirror] = complement if is_paired else old_mirror
            pattern[at] = symbol
            bits = best_threshold(classes[0], trial, classes[1], classes[2])[0] - prior_bits(
                pattern, prior[0], prior[1], prior[2]
            )
            if bits > best + 0.01 and (best > -np.inf or symbol == old):
                best, unchanged, scores, trial = bits, 1, trial, scores
            else:
                pattern[mirror] = old_mirror
                pattern[at] = old
        at = (at + 1) % count
