"""New motifs for a table, from the filters of its network.

Like samples are pooled, and their highest rows are contrasted with their lower half. These
contrasts follow from the values alone, so the E-values of `discover` hold for their motifs.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from cknseq.discovery import motif_tests
from cknseq.discovery.findings import Finding
from cknseq.discovery.forward_selection import ForwardSelection
from cknseq.discovery.naming import close_matches, named
from cknseq.discovery.occupancy import NetworkInputs
from cknseq.enrichment.contrast import Contrast
from cknseq.enrichment.copies import Repeats, without_flanks
from cknseq.model.weights import Weights
from cknseq.motifs import complexity
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Motif
from cknseq.options import MotifOptions
from cknseq.preimages.candidates import Candidate, seed_preimages
from cknseq.progress import progress
from cknseq.samples.results import MeasuredMotif
from cknseq.sequences import Floats, Indices, Sequences
from cknseq.site_search.finder import SiteFinder
from cknseq.threads import map_in_threads

POOLED_CORRELATION = 0.4  # The mean correlation of samples that are searched together.
MIN_POSITIVES = 50  # Fewer sites seldom pay for a search.
MAX_POSITIVES, MAX_NEGATIVES, MOTIFS_PER_CONTRAST = 1000, 3000, 4  # These bound the time.
USUAL_CONTRASTS, MAX_EFFORT = 12, 3  # With fewer contrasts, each gets up to so many times more.


@dataclass(frozen=True, eq=False)
class TableSearch:
    model: Weights
    sequences: Sequences
    database: Database | None
    evalue: float

    def run(
        self, residuals: Floats, both_ends: bool, seed: int, threads: int = 1
    ) -> list[MeasuredMotif]:
        """The motifs of all contrasts, with repeats. Their E-values allow for all contrasts.

        Args:
            both_ends: Also search the lowest rows. Where rows are centred, those are the highest
                of other samples.
        """
        ends = (False, True)[: 1 + both_ends]
        contrasts = [(pool, lowest) for pool in _pools(residuals) for lowest in ends]

        def search(contrast: tuple[Indices, bool]) -> list[MeasuredMotif]:
            found = list(self._motifs(residuals, *contrast, len(contrasts), seed))
            advance(1)
            return found

        with progress("searching", len(contrasts), "contrast") as advance:
            return list(chain.from_iterable(map_in_threads(search, contrasts, threads)))

    def _motifs(
        self, residuals: Floats, samples: Indices, lowest: bool, contrasts: int, seed: int
    ) -> Iterator[MeasuredMotif]:
        """The significant motifs of one of so many `contrasts`."""
        rng = np.random.default_rng(seed)
        options = MotifOptions(evalue=max(self.evalue / contrasts, 1e-300))
        effort = float(np.clip(USUAL_CONTRASTS / contrasts, 1, MAX_EFFORT))
        values = residuals[:, samples].mean(1) * (-1 if lowest else 1)
        both_strands = self.model.has_unstranded_motifs
        positives, negatives = (
            without_flanks(self.sequences[rows]) for rows in _ends(values, rng, effort)
        )
        summits = np.full(len(positives), 0.5)
        contrast = Contrast.of_classes(positives, negatives, summits, both_strands, rng)
        if not contrast.count:
            return
        selection = ForwardSelection(
            NetworkInputs(contrast.sample(rng)), round(effort * MOTIFS_PER_CONTRAST)
        )
        selection.run(seed_preimages(self._pooled(samples), lowest))
        findings = []
        for fitted in selection.filters:
            source = Candidate(fitted.seed, (), 0, lowest)
            matches = close_matches(fitted.motif, self.database)
            findings.append(Finding(Motif("", fitted.motif), source, matches))
        repeats = Repeats.of(positives)
        finder = SiteFinder(repeats.sequences, both_strands)
        for finding in motif_tests.with_evidence(findings, contrast, options, self.database):
            if not finding.rejection:
                flags = motif_tests.with_repeat_flag(finding, repeats, finder).site_flags
                evalue = (finding.motif.log10_evalue or 0) + math.log10(contrasts)
                motif = replace(finding.motif, log10_evalue=evalue)
                motif, _ = named(motif, finding.matches, self.database, both_strands)
                flags += complexity.flags(motif.probabilities, has_sites=True)
                yield MeasuredMotif(motif, [], [self.model.tasks[row] for row in samples], flags)

    def _pooled(self, samples: Indices) -> Weights:
        """The model of the samples' mean."""
        head = self.model.head[samples].mean(0, keepdims=True)
        importance = self.model.importance[samples].mean(0, keepdims=True)
        return replace(self.model.only(self.model.tasks[0]), head=head, importance=importance)


def _pools(residuals: Floats) -> Sequence[Indices]:
    from scipy.cluster.hierarchy import fcluster, linkage

    if residuals.shape[1] == 1:
        return [np.zeros(1, np.int64)]
    products = (residuals.T @ residuals).astype(np.float64)
    sizes = np.sqrt(products.diagonal().clip(min=1e-30))
    distances = (1 - products / np.outer(sizes, sizes))[np.triu_indices(len(sizes), 1)]
    tree = linkage(distances.clip(min=0), "average")
    numbers = fcluster(tree, 1 - POOLED_CORRELATION, "distance")
    return [np.flatnonzero(numbers == number) for number in dict.fromkeys(numbers)]


def _ends(values: Floats, rng: np.random.Generator, effort: float = 1) -> tuple[Indices, Indices]:
    """The rows that stand out, highest first, and some of the lower half.

    How many stand out is the participation ratio (Σ y²)² / Σ y⁴ of the values above 0: a sixth of
    normal ones, and just the members of a small module.
    """
    squares = np.square(values.clip(min=0), dtype=np.float64)
    ratio = squares.sum() ** 2 / max(squares @ squares, 1e-300)
    count = int(np.clip(ratio, MIN_POSITIVES, effort * MAX_POSITIVES))
    order, half = np.argsort(-values, kind="stable"), len(values) // 2
    lower = rng.permutation(order[half:])
    return order[: min(count, half)], lower[: int(effort * MAX_NEGATIVES)]
