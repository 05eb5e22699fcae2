"""The motif search: from a model, and perhaps its sequences, to a short list of motifs.

1. Seed: the pre-images of the model's filters, and enriched words.
2. Fit: a motif network for each seed, on the sites that earlier ones leave.
3. Test: an E-value for each fitted motif, on all sequences.
4. Rank, name and group the significant ones.
5. Extend: composite motifs and spacings.

Without sequences, the stitched pre-images are only named.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cknseq.datasets.dataset import HELD_OUT, Dataset
from cknseq.datasets.metrics import Assessment
from cknseq.datasets.splitting import random_streams
from cknseq.discovery import motif_tests
from cknseq.discovery.composites import Composite, CompositeSearch
from cknseq.discovery.findings import Evaluation, Finding, Occurrences, Results
from cknseq.discovery.forward_selection import ForwardSelection
from cknseq.discovery.naming import Expected, close_matches, named
from cknseq.discovery.occupancy import NetworkInputs
from cknseq.discovery.pairing import spacings_among
from cknseq.discovery.ranking import grouped, ranked, with_combined_fractions
from cknseq.discovery.values import extremes, held_out_effect
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.known import Known, known_motifs
from cknseq.enrichment.preparation import Matching, prepare
from cknseq.enrichment.sides import Side, reconciled
from cknseq.enrichment.spacing import Spacing
from cknseq.model.weights import Weights
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Matrix, Motif
from cknseq.options import MotifOptions
from cknseq.preimages.candidates import (
    Candidate,
    attributed,
    filter_candidates,
    seed_preimages,
    stitched_candidates,
)
from cknseq.site_search.finder import SiteFinder
from cknseq.threads import meanwhile

MIN_IMPORTANCE = 0.01  # Without a test, nothing else keeps noise off the list.
MAX_AGAINST = 3  # Motifs that lower the score are untested, so only the clearest are listed.
SPARE_MOTIFS = 3  # Fitted beyond `max_motifs`, since some will be dropped.
MAX_NEAR_MISSES, NEAR_MISS_LOG10_EVALUE = 10, 3  # Chance alone gives larger E-values.


class _ClassResults(NamedTuple):
    """The search of one class against the other. `findings` include the rejected ones."""

    dataset: Dataset
    inputs: NetworkInputs
    side: Side
    findings: list[Finding]
    tried: int
    matching: Matching


@dataclass(frozen=True, eq=False)
class MotifSearch:
    """The search for the motifs of one task of a model."""

    model: Weights
    database: Database | None
    options: MotifOptions
    uses_torch: bool = False

    def per_filter(self) -> Results:
        """Each filter's pre-image."""
        findings = []
        for candidate in filter_candidates(self.model, joins_pairs=False):
            finding = self._finding(candidate.probabilities, candidate)
            findings.append(self._named(finding, f"filter_{candidate.filters[0]}", False))
        return Results(self.model, self.options, findings, [])

    def untested(self) -> Results:
        """The motifs that the filters spell, without sequences."""
        return Results(self.model, self.options, self.raising(), self._lowering())

    def raising(self) -> list[Finding]:
        """The stitched pre-images that raise the score."""
        candidates = stitched_candidates(self.model)
        strong = _important(candidates) or candidates[:1]
        return self._numbered("motif", strong[: self.options.max_motifs])

    def tested(self, dataset: Dataset, assessment: Assessment, seed: int, threads: int) -> Results:
        """The motifs of all of `dataset` that pass the test, for each class that can have any."""
        if dataset.has_values:
            classes = [extremes(dataset.training, lowest) for lowest in (False, True)]
        else:
            classes = dataset.sides
        results = self._search_classes(classes, seed, threads)
        ours = results[0]
        findings, missed = self._reported(ours, "motif")
        against = self._reported(results[1], "against")[0] if len(results) > 1 else []
        if dataset.has_values:
            findings, against = self._with_effects(findings, against, dataset), []
        elif dataset.negatives:
            against = grouped(against, self._both_strands)
        elif findings:
            against = self._lowering()
        findings = grouped(findings, self._both_strands)
        raising = [finding for finding in findings if not finding.candidate.against]
        known, repeats = ours.side.known, ours.side.repeats
        gaps: list[Spacing] = []
        if not dataset.has_values:
            findings, gaps = self._with_composites(findings, ours)
        evaluation = Evaluation(
            dataset,
            assessment,
            ours.tried,
            ours.matching,
            missed,
            known,
            results[1].side.known if len(results) > 1 else [],
            spacings_among(raising, known, repeats, self._both_strands, self.options.evalue, gaps),
            self._expected,
        )
        return Results(self.model, self.options, findings, against, evaluation)

    def _search_classes(
        self, classes: list[Dataset], seed: int, threads: int
    ) -> list[_ClassResults]:
        """Search one class, or two side by side and then reject what displacement explains."""
        if len(classes) == 1:
            return [self._search_class(classes[0], seed, threads, against=False)]
        search = partial(self._search_class, seed=seed, threads=max(threads // 2, 1))
        second = meanwhile(partial(search, classes[1], against=True), threads)
        both = search(classes[0], against=False), second()
        sides = reconciled(both[0].side, both[1].side, random_streams(seed)[1], threads)
        controlled = []
        for searched, side in zip(both, sides, strict=True):
            test = partial(motif_tests.unless_displaced, side=side, options=self.options)
            controlled.append(
                searched._replace(side=side, findings=[*map(test, searched.findings)])
            )
        return controlled

    def _search_class(
        self, dataset: Dataset, seed: int, threads: int, against: bool
    ) -> _ClassResults:
        """Seed, fit and test the positives' motifs, while other threads test the known ones."""
        rng = random_streams(seed)[1]
        options, positives = self.options, dataset.positives.sequences
        shared = max(threads - 1, 1)  # Each of two jobs has one thread, and they share the rest.
        find_repeats = meanwhile(partial(Repeats.of, positives), threads)
        contrast, matching = prepare(dataset, self._both_strands, rng)

        def test_known() -> tuple[Repeats, list[Known]]:
            repeats = find_repeats()
            if self.database is None:
                return repeats, []
            return repeats, known_motifs(self.database.targets, contrast, repeats, shared)

        wait_for_known = meanwhile(test_known, threads)

        seeds = seed_preimages(self.model, against)
        inputs = NetworkInputs(contrast.sample(rng))
        if self.uses_torch:
            from cknseq.discovery.occupancy_torch import TorchWindows

            inputs = replace(inputs, windows_class=TorchWindows)
        selection = ForwardSelection(inputs, options.max_motifs + SPARE_MOTIFS, shared)
        selection.run(seeds)
        findings = [
            self._finding(fitted.motif, Candidate(fitted.seed, (), 0, against))
            for fitted in selection.filters
        ]

        findings = motif_tests.with_evidence(findings, contrast, options, self.database, shared)
        for matrix in motif_tests.flank_matrices(positives):
            flank = self._finding(matrix, Candidate(matrix, (), 0, against))
            findings += [
                motif_tests.flank_with_evidence(flank, positives, self._both_strands, options, rng)
            ]
        repeats, known = wait_for_known()
        finder = SiteFinder(repeats.sequences, self._both_strands)
        findings = [motif_tests.with_repeat_flag(finding, repeats, finder) for finding in findings]

        passed = [finding.motif for finding in findings if not finding.rejection]
        side = Side(contrast, repeats, known, passed)
        return _ClassResults(dataset, inputs, side, findings, selection.tried, matching)

    def _reported(self, searched: _ClassResults, stem: str) -> tuple[list[Finding], list[Finding]]:
        """Rank and name a class's motifs. Gives them with their sites, and the near misses."""
        dataset, count = searched.dataset, self.options.max_motifs
        passed = [finding for finding in searched.findings if not finding.rejection]
        passed = ranked(passed, searched.side.contrast, are_measured=bool(self.model.scales))
        missed = [replace(finding, rejection="beyond --max-motifs") for finding in passed[count:]]
        missed += (
            finding
            for finding in searched.findings
            if finding.rejection and _log10_evalue(finding) <= NEAR_MISS_LOG10_EVALUE
        )
        missed = sorted(missed, key=_log10_evalue)[:MAX_NEAR_MISSES]

        reported = passed[:count]
        finder = SiteFinder(dataset.positives.sequences, self._both_strands)
        if self._has_a_leading_strand:
            reported = [self._as_most_sites_read(finding, finder) for finding in reported]
        summits = dataset.summits[dataset.class_rows[0]]
        located = [
            _with_sites(finding, finder, summits) for finding in self._attributed(stem, reported)
        ]
        return located, self._attributed("candidate", missed)

    def _with_composites(
        self, findings: list[Finding], searched: _ClassResults
    ) -> tuple[list[Finding], list[Spacing]]:
        """Append composite motifs while `max_motifs` leaves room. Also gives their spacings.

        One that is too rare to be reported still has its spacing.
        """
        findings, spacings = list(findings), []
        search = CompositeSearch(searched.inputs, tuple(findings), self.options.evalue)
        composites = search.run()
        while len(findings) < self.options.max_motifs and (composite := next(composites, None)):
            finding = self._composite_finding(composite, f"motif_{len(findings) + 1}", searched)
            findings += [] if finding.rejection else [finding]
            name = "" if finding.rejection else finding.motif.name
            spacings.append(replace(composite.spacing, composite=name))
        return with_combined_fractions(findings), spacings

    def _composite_finding(
        self, composite: Composite, name: str, searched: _ClassResults
    ) -> Finding:
        """A tested and named composite motif, on its parent's strand."""
        dataset, contrast = searched.dataset, searched.side.contrast
        finding = self._finding(composite.matrix, Candidate(composite.matrix, (), 0, False))
        finding = motif_tests.composite_with_evidence(finding, composite, contrast, self.options)
        finder = SiteFinder(dataset.positives.sequences, self._both_strands)
        summits = dataset.summits[dataset.class_rows[0]]
        return _with_sites(self._named(finding, name, False), finder, summits)

    def _with_effects(
        self, raising: list[Finding], lowering: list[Finding], dataset: Dataset
    ) -> list[Finding]:
        """Both directions' motifs as one list, with their sites and held-out effects."""
        both = raising + lowering
        ranks = np.r_[np.arange(len(raising)), np.arange(len(lowering))]
        kept = np.sort(ranks.argsort(kind="stable")[: self.options.max_motifs])
        finder, findings = SiteFinder(dataset.sequences, self._both_strands), []
        for number, finding in enumerate((both[row] for row in kept), 1):
            named = replace(finding, motif=replace(finding.motif, name=f"motif_{number}"))
            located = _with_sites(named, finder, dataset.summits)
            if dataset.held_out and located.occurrences:
                has_site = np.isin(
                    np.flatnonzero(dataset.folds == HELD_OUT), located.occurrences.sites.rows
                )
                effect = held_out_effect(dataset.held_out, has_site, finding.candidate.against)
                located = replace(located, effect=effect)
            findings.append(located)
        return findings

    @cached_property
    def _expected(self) -> Expected | None:
        targets = self.database.targets if self.database else ()
        return Expected.of(self.options.expect, targets) if self.options.expect else None

    @property
    def _both_strands(self) -> bool:
        return self.model.has_unstranded_motifs

    @property
    def _has_a_leading_strand(self) -> bool:
        """Whether sites are sought on both strands, though the model reads the given one."""
        return self._both_strands and self.model.architecture.strand_count == 1

    @property
    def _may_reverse(self) -> bool:
        return self.model.architecture.strand_count == 2

    def _lowering(self) -> list[Finding]:
        candidates = stitched_candidates(self.model, against=True)[:MAX_AGAINST]
        return self._numbered("against", _important(candidates))

    def _numbered(self, stem: str, candidates: list[Candidate]) -> list[Finding]:
        return [
            self._named(
                self._finding(candidate.probabilities, candidate),
                f"{stem}_{rank}",
                self._may_reverse,
            )
            for rank, candidate in enumerate(candidates, 1)
        ]

    def _attributed(self, stem: str, findings: list[Finding]) -> list[Finding]:
        """Number and name them, and give each the model's filters that spell it."""
        seeds = [finding.candidate for finding in findings]
        matrices = [finding.motif.probabilities for finding in findings]
        sources = zip(findings, attributed(self.model, seeds, matrices), strict=True)
        return [
            self._named(replace(finding, candidate=source), f"{stem}_{rank}", self._may_reverse)
            for rank, (finding, source) in enumerate(sources, 1)
        ]

    def _finding(self, matrix: Matrix, source: Candidate) -> Finding:
        motif = Motif("", matrix, letters=self.model.alphabet.letters)
        direction = ("lowers" if source.against else "raises") if self.model.scales else ""
        return Finding(motif, source, close_matches(matrix, self.database), direction=direction)

    def _named(self, finding: Finding, name: str, may_reverse: bool) -> Finding:
        motif = replace(finding.motif, name=name)
        motif, matches = named(motif, finding.matches, self.database, may_reverse, self._expected)
        return replace(finding, motif=motif, matches=matches)

    def _as_most_sites_read(self, finding: Finding, finder: SiteFinder) -> Finding:
        reverse = finder.all(finding.motif.probabilities, finding.motif.threshold or 0).reverse
        if 2 * reverse.sum() <= len(reverse):
            return finding
        motif = finding.motif.reverse_complement()
        return replace(
            finding, motif=motif, matches=close_matches(motif.probabilities, self.database)
        )


def _important(candidates: list[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.importance >= MIN_IMPORTANCE]


def _log10_evalue(finding: Finding) -> float:
    return finding.motif.log10_evalue or 0


def _with_sites(finding: Finding, finder: SiteFinder, summits: np.ndarray) -> Finding:
    occurrences = Occurrences.of(finding.motif, finder, summits)
    motif = replace(finding.motif, sites=len(occurrences.sites.rows))
    return replace(finding, motif=motif, occurrences=occurrences)
