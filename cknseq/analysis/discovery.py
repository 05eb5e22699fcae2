"""From a model, and perhaps its sequences, to a short list of motifs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cknseq.analysis.candidates import Candidate, filter_candidates, stitched_candidates
from cknseq.analysis.contrast import Contrast
from cknseq.analysis.enrichment import log10_p_value
from cknseq.analysis.findings import Evidence, Finding, Occurrences, identify
from cknseq.analysis.refinement import Fit
from cknseq.analysis.selection import Selected, select_motifs
from cknseq.model.network import Model
from cknseq.motifs.complexity import flags
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Motif
from cknseq.motifs.sites import SiteFinder
from cknseq.options import MotifOptions
from cknseq.training.examples import Examples
from cknseq.training.splitting import Split

_LEAST_SHARE = 0.01  # Without a test, nothing else keeps noise off the list.
_MOST_AGAINST = 3
_SPARE_MOTIFS = 2
_MOST_CANDIDATES = 100
_LEADING = 1000  # Peak files are sorted by strength, and the strongest pick the first motif.
_TRAINING_LETTERS = 1_000_000
_TEST_LETTERS = 3_000_000
_MOST_GENOMIC_COPIES = 10


@dataclass(frozen=True, eq=False)
class MotifSearch:
    model: Model
    database: Database | None
    options: MotifOptions

    def per_filter(self) -> list[Finding]:
        candidates = filter_candidates(self.model, joins_pairs=False)
        return [self._untested(f"filter_{one.filters[0]}", one, False) for one in candidates]

    def untested(self) -> list[Finding]:
        """The stitched pre-images that argue for binding."""
        candidates = stitched_candidates(self.model)
        strong = [one for one in candidates if one.share >= _LEAST_SHARE] or candidates[:1]
        listed = enumerate(strong[: self.options.max_motifs], 1)
        return [self._untested(f"motif_{rank}", one, True) for rank, one in listed]

    def against(self) -> list[Finding]:
        """The stitched pre-images that lower the score."""
        candidates = stitched_candidates(self.model, against=True)[:_MOST_AGAINST]
        listed = enumerate((one for one in candidates if one.share >= _LEAST_SHARE), 1)
        return [self._untested(f"against_{rank}", one, True) for rank, one in listed]

    def tested(
        self, split: Split, rng: np.random.Generator, models: int = 1
    ) -> tuple[list[Finding], int]:
        """The refined motifs that pass the held-out test, and how many count as tried.

        Where the held-out data chose among several `models`, each candidate counts that often.
        """
        assert split.held_out is not None
        candidates = self._candidates()
        training = self._training_contrast(split.training, rng)
        most = self.options.max_motifs + _SPARE_MOTIFS
        selected, tried = select_motifs(candidates, training, most, self.options.min_share)
        limit, tried = math.log10(self.options.evalue), tried * models
        held_out = self._with_negatives(split.held_out, _TEST_LETTERS, rng)
        results = zip(selected, self._test(selected, held_out, tried, rng), strict=True)
        passed = [(one, evidence) for one, evidence in results if evidence.log10_evalue <= limit]

        finder = SiteFinder(split.whole.positives.sequences, self._both_strands)
        listed = enumerate(_best_first(passed)[: self.options.max_motifs], 1)
        return [self._finding(rank, *pair, finder) for rank, pair in listed], tried

    @property
    def _both_strands(self) -> bool:
        return self.model.architecture.strand_count == 2

    def _candidates(self) -> list[Candidate]:
        stitched = stitched_candidates(self.model)
        # One odd filter can spoil a stitched motif, so its members get their own chance.
        sizes = {number: len(one.filters) for one in stitched for number in one.filters}
        singles = [
            one
            for one in filter_candidates(self.model)
            if sizes.get(one.filters[0], 0) > len(one.filters)
        ]
        return (stitched + singles)[:_MOST_CANDIDATES]

    def _untested(self, name: str, candidate: Candidate, may_turn: bool) -> Finding:
        may_turn &= self._both_strands
        return identify(
            name,
            candidate.probabilities,
            candidate,
            self.database,
            may_turn,
            self.model.alphabet.letters,
        )

    def _training_contrast(self, training: Examples, rng: np.random.Generator) -> Contrast:
        affordable = int(_TRAINING_LETTERS / training.positives.sequences.lengths.mean())
        sample = training.sample(max(affordable, 2 * _LEADING), _LEADING, rng)
        sample = self._with_negatives(sample, _TRAINING_LETTERS, rng)
        return Contrast.of(sample.independent(), self._both_strands, _TRAINING_LETTERS, rng)

    def _with_negatives(
        self, examples: Examples, letters: int, rng: np.random.Generator
    ) -> Examples:
        copies = np.clip(
            letters // len(examples.positives.sequences.codes), 1, _MOST_GENOMIC_COPIES
        )
        return examples.with_drawn_negatives(int(copies), self.model.architecture.width, rng)

    def _test(
        self, selected: list[Selected], held_out: Examples, tried: int, rng: np.random.Generator
    ) -> Iterator[Evidence]:
        """Each motif is tested without the sites of those before it, so none borrows a signal."""
        whole = Contrast.of(held_out, self._both_strands, _TRAINING_LETTERS, rng)
        remaining = Contrast.of(held_out.independent(), self._both_strands, _TEST_LETTERS, rng)
        for one in selected:
            probabilities, threshold = one.fit.probabilities, one.fit.threshold
            own = Fit.of(probabilities, remaining)
            hits = own.positives.scores >= threshold, own.negatives.scores >= threshold
            log10_p = log10_p_value(remaining, *hits, len(probabilities))
            shares = Fit.of(probabilities, whole).shares(threshold)
            yield Evidence(*shares, log10_p + math.log10(tried))
            remaining = one.erased_from(remaining)

    def _finding(self, rank: int, one: Selected, evidence: Evidence, finder: SiteFinder) -> Finding:
        fit, name = one.fit, f"motif_{rank}"
        finding = identify(
            name,
            fit.probabilities,
            one.candidate,
            self.database,
            self._both_strands,
            self.model.alphabet.letters,
        )
        motif = replace(finding.motif, log10_evalue=evidence.log10_evalue, threshold=fit.threshold)
        occurrences = _occurrences(motif, finder)
        motif = replace(motif, sites=len(occurrences.sites.rows))
        return replace(finding, motif=motif, evidence=evidence, occurrences=occurrences)


def _best_first(passed: list[tuple[Selected, Evidence]]) -> list[tuple[Selected, Evidence]]:
    """The motif that explains most of the leading positives, then by E-value; flagged ones last."""

    def is_flagged(pair: tuple[Selected, Evidence]) -> bool:
        return bool(flags(pair[0].fit.probabilities))

    ranked = sorted(passed, key=lambda pair: (is_flagged(pair), -_leading_excess(pair[0].fit)))
    return ranked[:1] + sorted(
        ranked[1:], key=lambda pair: (is_flagged(pair), pair[1].log10_evalue)
    )


def _leading_excess(fit: Fit) -> float:
    found = np.mean(fit.positives.scores[:_LEADING] >= fit.threshold)
    peers = fit.negatives.scores[: _LEADING * fit.contrast.shuffles or None]
    return float(found - np.mean(peers >= fit.threshold))


def _occurrences(motif: Motif, finder: SiteFinder) -> Occurrences:
    assert motif.threshold is not None
    best = finder.best(motif.probabilities)
    best = best.select(best.scores >= motif.threshold)
    starts = best.starts - finder.sequences.offsets[best.rows]
    slack = finder.sequences.lengths[best.rows] - motif.width
    sites = finder.all(motif.probabilities, motif.threshold)
    return Occurrences(sites, (starts + 0.5) / (slack + 1), starts - slack / 2)
