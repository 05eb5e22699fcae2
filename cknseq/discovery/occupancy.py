"""A filter's occupancy of each sequence, and its gradient, from the few windows that matter.

    occupancy = mean over windows and strands of  exp(weights · window) / Z · density(distance)

Z is the mean of the exponential over random windows of the sequence's composition, and the density
has the mean 1 too, so that any filter's occupancy of any random sequence is about 1.
"""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from cknseq.enrichment.assignment import NOBODY, SiteAssignment
from cknseq.enrichment.contrast import Contrast, stratify
from cknseq.enrichment.matrix_scan import MARGIN_BITS
from cknseq.enrichment.statistics import MIN_SCORE
from cknseq.jit import compiled
from cknseq.motifs.information import information
from cknseq.motifs.matrix import MOTIF_WIDTHS, Matrix, best_span, blurred, informative_span
from cknseq.motifs.scoring import with_floor
from cknseq.sequences import Codes, Indices
from cknseq.site_search.finder import Sites

SEED_BLUR = 0.2  # A seed has exact zeros.
EDGE_BITS = 0.2  # What the columns at the ends must hold, on average.
FAINT_BITS, CONTEXT_PRIOR = 0.5, 8  # Such columns give the context, with so many uniform ones.
PRIOR_SIGMAS = np.inf, 50, 20, 8  # In bp, of the Gaussians that the positional prior mixes.
COMPOSITIONS = 16  # Groups of sequences that share a Z.
MARGIN = 6  # Columns by which a filter may grow, on each side and in each round.

_SYMBOLS = 125  # A symbol is three letters of five, a distance, or a composition.
_DISTANCE_STEP = 2
_GAP = MARGIN + 2  # How far a window's symbols may overhang its sequence.
# Each symbol, and its reverse complement.
_STRANDS = np.arange(_SYMBOLS, dtype=np.uint8).reshape(5, 5, 5)
_STRANDS = np.reshape([_STRANDS, _STRANDS[np.ix_(*[(3, 2, 1, 0, 4)] * 3)].T], (2, -1))


class Filter(NamedTuple):
    """A motif's parameters.

    Attributes:
        seed: The matrix from which the fit started.
        weights: Log odds, as (width, letters).
        position_logits: Of the mixture of `PRIOR_SIGMAS` about the summit.
        is_palindrome: Whether the weights are tied to their reverse complement.
    """

    seed: Matrix
    weights: Matrix
    position_logits: np.ndarray = np.array([1.0, 0, -1, -2])
    is_palindrome: bool = False

    @classmethod
    def of(cls, seed: Matrix) -> Self:
        return cls(seed, np.log(blurred(seed[informative_span(seed, EDGE_BITS)], SEED_BLUR)))

    @property
    def preimage(self) -> Matrix:
        """The matrix whose likelihood ratio the filter's kernel is."""
        return softmax(self.weights)

    @property
    def motif(self) -> Matrix:
        """The pre-image, without flanks that only show the composition around the sites."""
        matrix, bits = self.preimage, information(self.preimage)
        uniform = np.full((CONTEXT_PRIOR, matrix.shape[1]), 1 / matrix.shape[1])
        context = np.r_[matrix[bits < FAINT_BITS], uniform].mean(0)
        bits = np.minimum(bits, (matrix * np.log2(matrix / context)).sum(1))
        return with_floor(matrix[self.span(bits * (bits > EDGE_BITS))])

    def span(self, bits: np.ndarray) -> slice:
        """The columns that are left without the ends that hold too few `bits`."""
        span, width = best_span(bits - EDGE_BITS), len(bits)
        edge = max(min(span.start, width - span.stop), (width - MOTIF_WIDTHS[1] + 1) // 2)
        return slice(edge, width - edge) if self.is_palindrome else span

    def padded(self, columns: int) -> Self:
        return self._replace(weights=np.pad(self.weights, ((columns, columns), (0, 0))))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits)
    return odds / odds.sum(-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class NetworkInputs:
    """What all filters share: each sequence's composition and size, and the densities."""

    contrast: Contrast
    windows_class: "type[Windows] | None" = None  # A twin in place of the compiled one.
    # A filter that was just added is trained next, on the same windows.
    _latest: dict[bytes, Sites] = field(default_factory=dict, init=False)

    @cached_property
    def targets(self) -> np.ndarray:
        """Each sequence's label, its stratum's odds, and its weight with the sign of its class."""
        labels, chances = self.contrast.is_positive, self.contrast.chances
        odds = chances / (1 - chances)
        return np.array([labels, odds, np.where(labels, 1, -odds)])

    @cached_property
    def groups(self) -> tuple[Indices, Matrix]:
        """Each sequence's group, and each group's letter frequencies."""
        counts = self.contrast.sequences.letter_counts() + 1.0
        if self.contrast.finder.both_strands:
            counts = counts + counts[:, ::-1]
        frequencies = counts / counts.sum(1, keepdims=True)
        groups = stratify(frequencies, len(counts) / COMPOSITIONS)
        sums = np.array([np.bincount(groups, column) for column in frequencies.T]).T
        return groups, sums / sums.sum(1, keepdims=True)

    @cached_property
    def shares(self) -> np.ndarray:
        """One over each sequence's windows."""
        strands = 1 + self.contrast.finder.both_strands
        return 1 / (strands * np.maximum(self.contrast.sequences.window_counts(6), 1))

    @cached_property
    def densities(self) -> Matrix:
        """The positional densities, as (`PRIOR_SIGMAS`, distances)."""
        contrast, edges = self.contrast, np.r_[np.arange(_SYMBOLS) * _DISTANCE_STEP, np.inf]
        before = contrast.summits * contrast.sequences.lengths
        sides = np.r_[before, contrast.sequences.lengths - before]
        sides = np.quantile(sides, np.linspace(0.01, 0.99, 50))
        positions = np.diff(np.minimum.outer(edges, sides).sum(1))
        shapes = np.exp(-0.5 * np.divide.outer(edges[:-1] + 1, PRIOR_SIGMAS).T ** 2)
        return shapes / (shapes @ positions)[:, None] * positions.sum()

    @cached_property
    def _words(self) -> Codes:
        sequences = self.contrast.sequences
        return sequences.words(_word_size(sequences.alphabet.size), _GAP)

    def windows(self, core: Matrix, assignment: SiteAssignment, margin: int = 0) -> "Windows":
        """The windows where `core` scores well, with up to `MARGIN` more letters on each side.

        Weaker windows add too little to be worth their time.
        """
        contrast, width, size = self.contrast, len(core) + 2 * margin, _word_size(core.shape[1])
        if (key := core.tobytes()) not in self._latest:
            self._latest.clear()
            self._latest[key] = contrast.finder.windows(core, MIN_SCORE, each_strand=True)
        sites = assignment.won(NOBODY, self._latest[key], len(core), MARGIN_BITS)
        rows, symbols = sites.rows, np.empty((len(sites.rows), -(-width // size) + 2), np.uint8)
        shape = width, margin, size
        _spell(self._words, sites, contrast.centres, self.groups[0], shape, _STRANDS, symbols)
        return (self.windows_class or Windows)(self, rows, symbols)


@dataclass(frozen=True, eq=False)
class Windows:
    """The windows on which a filter is fitted.

    Attributes:
        rows: Each one's sequence.
        symbols: Shape (windows, parts): its letters, its distance and its composition.
    """

    inputs: NetworkInputs
    rows: Indices
    symbols: Codes

    def forward(self, fitted: Filter) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's occupancy, and each window's odds."""
        width, letters = fitted.weights.shape
        spelling, frequencies = spelling_of(letters), self.inputs.groups[1]
        padded = np.zeros((self.symbols.shape[1] - 2, len(spelling.T)))
        preimage = fitted.preimage * letters
        padded.flat[: width * letters] = np.log(preimage)
        factors = np.ones((self.symbols.shape[1], _SYMBOLS))
        factors[:-2] = np.exp(padded @ spelling.T)
        factors[-2] = softmax(fitted.position_logits) @ self.inputs.densities
        factors[-1, : len(frequencies)] = 1 / (frequencies @ preimage.T).prod(1)
        totals, odds = np.zeros(len(self.inputs.shares)), np.empty(len(self.rows))
        _forward(self.rows, self.symbols, factors, odds, totals)
        return totals * self.inputs.shares, odds

    def backward(self, fitted: Filter, odds: np.ndarray, upstream: np.ndarray) -> np.ndarray:
        """The gradient by the weights and the position logits, from that by the occupancies."""
        preimage, frequencies = fitted.preimage, self.inputs.groups[1]
        sums = np.zeros((self.symbols.shape[1], _SYMBOLS))
        _backward(self.rows, self.symbols, odds, upstream * self.inputs.shares, sums)
        letters = preimage.shape[1]
        weights = (sums[:-2] @ spelling_of(letters)).reshape(-1, letters)[: len(preimage)]
        weights -= (
            sums[-1, : len(frequencies)] / (preimage @ frequencies.T) @ frequencies * preimage
        )
        weights -= weights.sum(1, keepdims=True) * preimage
        mixture, densities = softmax(fitted.position_logits), self.inputs.densities
        position_logits = mixture * (
            densities @ (sums[-2] / (mixture @ densities)) - sums[-2].sum()
        )
        return np.concatenate([weights.ravel(), position_logits])


def _word_size(letters: int) -> int:
    return 3 if letters == 4 else 1


@cache
def spelling_of(letters: int) -> Matrix:
    """Each symbol's letters, one-hot. An unknown one is uniform.

    So a firm column loses on a site that it overhangs, and motifs stay within short reads.
    """
    size = _word_size(letters)
    digits = np.arange(_SYMBOLS)[:, None] // (letters + 1) ** np.arange(size)[::-1] % (letters + 1)
    return np.r_[np.eye(letters), np.full((1, letters), 1 / letters)][digits].reshape(_SYMBOLS, -1)


@compiled
def _spell(
    words: Codes,
    sites: Sites,
    centres: np.ndarray,
    groups: Indices,
    shape: tuple[int, int, int],
    strands: Codes,
    symbols: Codes,
) -> None:
    (width, margin, size), parts = shape, symbols.shape[1] - 2
    for site in range(len(symbols)):
        row, is_reverse = np.uintp(sites.rows[site]), int(sites.reverse[site])
        start, step = sites.starts[site] - margin, size - 2 * size * is_reverse
        at = start + _GAP * (sites.rows[site] + 1) + (width - size) * is_reverse
        for part in range(parts):
            symbols[site, part] = strands[np.uintp(is_reverse), words[np.uintp(at + part * step)]]
        distance = int(abs(start + width / 2 - centres[row]) / _DISTANCE_STEP)
        symbols[site, parts], symbols[site, parts + 1] = min(distance, _SYMBOLS - 1), groups[row]


@compiled
def _forward(
    rows: Indices, symbols: Codes, factors: Matrix, odds: np.ndarray, totals: np.ndarray
) -> None:
    for window in range(len(rows)):
        product = 1.0
        for part in range(len(factors)):
            product *= factors[part, symbols[window, part]]
        odds[window] = product
        totals[np.uintp(rows[window])] += product


@compiled
def _backward(
    rows: Indices, symbols: Codes, odds: np.ndarray, upstream: np.ndarray, sums: Matrix
) -> None:
    for window in range(len(rows)):
        share = odds[window] * upstream[np.uintp(rows[window])]
        for part in range(len(sums)):
            sums[part, symbols[window, part]] += share
