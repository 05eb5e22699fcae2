"""From a model, and perhaps its sequences, to a short list of motifs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cknseq.datasets.dataset import Dataset
from cknseq.datasets.metrics import Ranking
from cknseq.datasets.splitting import random_streams
from cknseq.discovery import settings
from cknseq.discovery.candidates import Candidate, filter_candidates, stitched_candidates
from cknseq.discovery.contrast import Contrast
from cknseq.discovery.enrichment import log10_p_value
from cknseq.discovery.findings import Evaluation, Evidence, Finding, Occurrences, Results, identify
from cknseq.discovery.refinement import Fit
from cknseq.discovery.repeats import independent
from cknseq.discovery.selection import Selected, select_motifs
from cknseq.model.weights import Weights
from cknseq.motifs.complexity import flags
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.motifs.sites import SiteFinder
from cknseq.options import MotifOptions
from cknseq.sequences import Sequences


@dataclass(frozen=True, eq=False)
class MotifSearch:
    model: Weights
    database: Database | None
    options: MotifOptions

    def per_filter(self) -> Results:
        findings = [
            self._identify(f"filter_{one.filters[0]}", one.probabilities, one, False)
            for one in filter_candidates(self.model, joins_pairs=False)
        ]
        return Results(self.model, self.options, findings, [])

    def untested(self) -> Results:
        return Results(self.model, self.options, self.raising(), self._lowering())

    def raising(self) -> list[Finding]:
        """The stitched pre-images that raise the score."""
        candidates = stitched_candidates(self.model)
        strong = _important(candidates) or candidates[:1]
        return self._numbered("motif", strong[: self.options.max_motifs])

    def tested(self, dataset: Dataset, ranking: Ranking, seed: int, models: int = 1) -> Results:
        """The refined motifs that pass the held-out test.

        Where the held-out data chose among several `models`, each candidate counts that often.
        """
        assert dataset.held_out is not None
        rng, count = random_streams(seed)[1], self.options.max_motifs + settings.SPARE_MOTIFS
        training = self._training_contrast(dataset.training, rng)
        selected, tried = select_motifs(self._candidates(), training, count, self.options.min_share)
        limit, tried = math.log10(self.options.evalue), tried * models
        results = zip(selected, self._test(selected, dataset.held_out, tried, rng), strict=True)
        passed = [(one, evidence) for one, evidence in results if evidence.log10_evalue <= limit]

        finder = SiteFinder(dataset.positives.sequences, self._both_strands)
        listed = enumerate(_best_first(passed)[: self.options.max_motifs], 1)
        findings = [self._finding(rank, *pair, finder) for rank, pair in listed]
        against = self._lowering() if findings else []
        evaluation = Evaluation(dataset, ranking, tried)
        return Results(self.model, self.options, findings, against, evaluation)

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
        return (stitched + singles)[: settings.MAX_CANDIDATES]

    def _lowering(self) -> list[Finding]:
        candidates = stitched_candidates(self.model, against=True)[: settings.MAX_AGAINST]
        return self._numbered("against", _important(candidates))

    def _numbered(self, stem: str, candidates: list[Candidate]) -> list[Finding]:
        return [
            self._identify(f"{stem}_{rank}", one.probabilities, one, self._both_strands)
            for rank, one in enumerate(candidates, 1)
        ]

    def _identify(self, name: str, matrix: Matrix, source: Candidate, may_reverse: bool) -> Finding:
        motif = Motif(name, matrix, letters=self.model.alphabet.letters)
        return identify(motif, source, self.database, may_reverse)

    def _training_contrast(self, training: Dataset, rng: np.random.Generator) -> Contrast:
        bases, leading = settings.TRAINING_BASES, settings.LEADING_PEAKS
        affordable = int(bases / training.positives.sequences.lengths.mean())
        sample = training.sample(max(affordable, 2 * leading), leading, rng)
        return self._independent(sample, self._classes(sample, bases, rng), bases, rng)

    def _classes(self, dataset: Dataset, bases: int, rng: np.random.Generator) -> list[Sequences]:
        """The positives, and their given negatives or about `bases` of genomic ones."""
        classes = list(dataset.classes)
        if dataset.background:
            copies, width = bases // len(dataset.sequences.codes), self.model.architecture.width
            copies = min(max(copies, 1), settings.MAX_GENOMIC_COPIES)
            classes.append(dataset.background.matched(dataset.positives, copies, width, rng))
        return [one.sequences for one in classes]

    def _independent(
        self, dataset: Dataset, classes: list[Sequences], bases: int, rng: np.random.Generator
    ) -> Contrast:
        # Masked by itself, the larger class would lose more of the genome's repeats.
        masked = independent(classes, jointly=dataset.background is not None)
        return Contrast.of(masked, self._both_strands, bases, rng)

    def _test(
        self, selected: list[Selected], held_out: Dataset, tried: int, rng: np.random.Generator
    ) -> Iterator[Evidence]:
        """Each motif is tested without the sites of those before it, so none borrows a signal."""
        classes = self._classes(held_out, settings.TEST_BASES, rng)
        whole = Contrast.of(classes, self._both_strands, settings.TRAINING_BASES, rng)
        remaining = self._independent(held_out, classes, settings.TEST_BASES, rng)
        for one in selected:
            probabilities, threshold = one.fit.probabilities, one.fit.threshold
            own = Fit.of(probabilities, remaining)
            hits = own.positives.scores >= threshold, own.negatives.scores >= threshold
            log10_p = log10_p_value(remaining, *hits, len(probabilities))
            fractions = Fit.of(probabilities, whole).fractions(threshold)
            yield Evidence(*fractions, log10_p + math.log10(tried))
            remaining = one.erased_from(remaining)

    def _finding(self, rank: int, one: Selected, evidence: Evidence, finder: SiteFinder) -> Finding:
        fit, name = one.fit, f"motif_{rank}"
        finding = self._identify(name, fit.probabilities, one.candidate, self._both_strands)
        motif = replace(finding.motif, log10_evalue=evidence.log10_evalue, threshold=fit.threshold)
        occurrences = _occurrences(motif, finder)
        motif = replace(motif, sites=len(occurrences.sites.rows))
        return replace(finding, motif=motif, evidence=evidence, occurrences=occurrences)


def _important(candidates: list[Candidate]) -> list[Candidate]:
    return [one for one in candidates if one.importance >= settings.MIN_IMPORTANCE]


def _best_first(passed: list[tuple[Selected, Evidence]]) -> list[tuple[Selected, Evidence]]:
    """The motif that explains most of the leading positives, then by E-value; flagged ones last."""

    def is_flagged(pair: tuple[Selected, Evidence]) -> bool:
        return bool(flags(pair[0].fit.probabilities))

    ranked = sorted(passed, key=lambda pair: (is_flagged(pair), -_leading_excess(pair[0].fit)))
    rest = sorted(ranked[1:], key=lambda pair: (is_flagged(pair), pair[1].log10_evalue))
    return ranked[:1] + rest


def _leading_excess(fit: Fit) -> float:
    found = np.mean(fit.positives.scores[: settings.LEADING_PEAKS] >= fit.threshold)
    peers = fit.negatives.scores[: settings.LEADING_PEAKS * fit.contrast.shuffles or None]
    return float(found - np.mean(peers >= fit.threshold))


def _occurrences(motif: Motif, finder: SiteFinder) -> Occurrences:
    assert motif.threshold is not None
    best = finder.best(motif.probabilities)
    best = best.select(best.scores >= motif.threshold)
    starts = best.starts - finder.sequences.offsets[best.rows]
    slack = finder.sequences.lengths[best.rows] - motif.width
    sites = finder.all(motif.probabilities, motif.threshold)
    return Occurrences(sites, (starts + 0.5) / (slack + 1), starts - slack / 2)
