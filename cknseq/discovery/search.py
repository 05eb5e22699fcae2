"""From a model, and perhaps its sequences, to a short list of motifs.

With sequences, the steps are: seed, fit, test, rank, name, group, extend.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cknseq.datasets.dataset import HELD_OUT, Dataset
from cknseq.datasets.metrics import Assessment
from cknseq.datasets.splitting import random_streams
from cknseq.discovery import verdicts
from cknseq.discovery.composites import Composite, CompositeSearch
from cknseq.discovery.findings import Evaluation, Finding, Occurrences, Results
from cknseq.discovery.growth import Growth
from cknseq.discovery.naming import Expected, close_matches, named
from cknseq.discovery.occupancy import Layout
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
    credited,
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


class _Searched(NamedTuple):
    """One class of a dataset against the other. `findings` include the rejected ones."""

    dataset: Dataset
    layout: Layout
    side: Side
    findings: list[Finding]
    tried: int
    matching: Matching


@dataclass(frozen=True, eq=False)
class MotifSearch:
    model: Weights
    database: Database | None
    options: MotifOptions
    uses_torch: bool = False

    def per_filter(self) -> Results:
        findings = [
            self._named(self._finding(one.probabilities, one), f"filter_{one.filters[0]}", False)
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

    def tested(self, dataset: Dataset, assessment: Assessment, seed: int, threads: int) -> Results:
        """The motifs of all of `dataset` that pass the test, for each class that can have any."""
        if dataset.has_values:
            classes = [extremes(dataset.training, lowest) for lowest in (False, True)]
        else:
            classes = [dataset, dataset.swapped] if dataset.negatives else [dataset]
        searches = [
            meanwhile(partial(self._searched, searched, seed, threads, True), threads)
            for searched in classes[1:]
        ]
        sides = [self._searched(classes[0], seed, threads, False), *(wait() for wait in searches)]
        if len(sides) > 1:
            sides = self._without_displaced(sides, seed, threads)
        ours, (findings, missed) = sides[0], self._reported(sides[0], "motif")
        against = self._reported(sides[1], "against")[0] if len(sides) > 1 else []
        if dataset.has_values:
            findings, against = self._with_effects(findings, against, dataset), []
        elif dataset.negatives:
            against = grouped(against, self._both_strands)
        elif findings:
            against = self._lowering()
        findings = grouped(findings, self._both_strands)
        raising = [one for one in findings if not one.candidate.against]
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
            sides[1].side.known if len(sides) > 1 else [],
            spacings_among(raising, known, repeats, self._both_strands, self.options.evalue, gaps),
            self._expected,
        )
        return Results(self.model, self.options, findings, against, evaluation)

    def _searched(self, dataset: Dataset, seed: int, threads: int, against: bool) -> _Searched:
        """Seed, fit and test."""
        rng, options, positives = random_streams(seed)[1], self.options, dataset.positives.sequences
        find_repeats = meanwhile(partial(Repeats.of, positives), threads)
        contrast, matching = prepare(dataset, self._both_strands, rng)

        def test_known() -> tuple[Repeats, list[Known]]:
            repeats = find_repeats()
            if self.database is None:
                return repeats, []
            return repeats, known_motifs(self.database.targets, contrast, repeats, threads)

        tested_known = meanwhile(test_known, threads)

        seeds = seed_preimages(self.model, against)

        layout = Layout(contrast.sample(rng), self.uses_torch)
        (growth := Growth(layout, options.max_motifs + SPARE_MOTIFS, threads)).run(seeds)
        findings = [
            self._finding(one.motif, Candidate(one.seed, (), 0, against))
            for network in growth.networks
            for one in network.filters
        ]

        findings = verdicts.judged(findings, contrast, options, self.database)
        for matrix in verdicts.flank_matrices(positives):
            flank = self._finding(matrix, Candidate(matrix, (), 0, against))
            findings += [verdicts.judged_flank(flank, positives, self._both_strands, options, rng)]
        repeats, known = tested_known()
        finder = SiteFinder(repeats.sequences, self._both_strands)
        findings = [verdicts.with_repeat_flag(one, repeats, finder) for one in findings]

        side = Side(contrast, repeats, known, [one.motif for one in findings if not one.rejection])
        return _Searched(dataset, layout, side, findings, growth.tried, matching)

    def _without_displaced(self, both: list[_Searched], seed: int, threads: int) -> list[_Searched]:
        sides = reconciled(both[0].side, both[1].side, random_streams(seed)[1], threads)
        return [
            searched._replace(
                side=side,
                findings=[
                    verdicts.unless_displaced(one, side, self.options) for one in searched.findings
                ],
            )
            for searched, side in zip(both, sides, strict=True)
        ]

    def _reported(self, searched: _Searched, stem: str) -> tuple[list[Finding], list[Finding]]:
        """Rank and name: the motifs with their sites, and the near misses."""
        dataset, count = searched.dataset, self.options.max_motifs
        passed = [one for one in searched.findings if not one.rejection]
        passed = ranked(passed, searched.side.contrast, are_measured=bool(self.model.scales))
        missed = [replace(one, rejection="beyond --max-motifs") for one in passed[count:]]
        missed += (
            one
            for one in searched.findings
            if one.rejection and _log10_evalue(one) <= NEAR_MISS_LOG10_EVALUE
        )
        missed = sorted(missed, key=_log10_evalue)[:MAX_NEAR_MISSES]

        finder, reported = (
            SiteFinder(dataset.positives.sequences, self._both_strands),
            passed[:count],
        )
        if self._has_a_leading_strand:
            reported = [self._as_most_sites_read(one, finder) for one in reported]
        summits = dataset.summits[dataset.class_rows[0]]
        located = [_with_sites(one, finder, summits) for one in self._credited(stem, reported)]
        return located, self._credited("candidate", missed)

    def _with_composites(
        self, findings: list[Finding], searched: _Searched
    ) -> tuple[list[Finding], list[Spacing]]:
        """Extend: composites come last, in the room that `max_motifs` leaves. Also their gaps.

        One that is too rare to be reported still has its spacing.
        """
        findings, spacings = list(findings), []
        search = CompositeSearch(searched.layout, tuple(findings), self.options.evalue)
        composites = search.run()
        while len(findings) < self.options.max_motifs and (composite := next(composites, None)):
            finding = self._composite_finding(composite, f"motif_{len(findings) + 1}", searched)
            findings += [] if finding.rejection else [finding]
            name = "" if finding.rejection else finding.motif.name
            spacings.append(replace(composite.spacing, composite=name))
        return with_combined_fractions(findings), spacings

    def _composite_finding(self, composite: Composite, name: str, searched: _Searched) -> Finding:
        """It stays on its parent's strand."""
        dataset, contrast = searched.dataset, searched.side.contrast
        finding = self._finding(composite.matrix, Candidate(composite.matrix, (), 0, False))
        finding = verdicts.judged_composite(finding, composite, contrast, self.options)
        finder = SiteFinder(dataset.positives.sequences, self._both_strands)
        summits = dataset.summits[dataset.class_rows[0]]
        return _with_sites(self._named(finding, name, False), finder, summits)

    def _with_effects(
        self, raising: list[Finding], lowering: list[Finding], dataset: Dataset
    ) -> list[Finding]:
        """One list, within `max_motifs`. Sites are those in all sequences."""
        both = raising + lowering
        ranks = np.r_[np.arange(len(raising)), np.arange(len(lowering))]
        kept = np.sort(ranks.argsort(kind="stable")[: self.options.max_motifs])
        finder, findings = SiteFinder(dataset.sequences, self._both_strands), []
        for number, one in enumerate((both[row] for row in kept), 1):
            named = replace(one, motif=replace(one.motif, name=f"motif_{number}"))
            located = _with_sites(named, finder, dataset.summits)
            if dataset.held_out and located.occurrences:
                has_site = np.isin(
                    np.flatnonzero(dataset.folds == HELD_OUT), located.occurrences.sites.rows
                )
                effect = held_out_effect(dataset.held_out, has_site, one.candidate.against)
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
        """Sites are then sought on both, and a motif is written as it reads on the given one."""
        return self._both_strands and self.model.architecture.strand_count == 1

    @property
    def _may_reverse(self) -> bool:
        return self.model.architecture.strand_count == 2

    def _lowering(self) -> list[Finding]:
        candidates = stitched_candidates(self.model, against=True)[:MAX_AGAINST]
        return self._numbered("against", _important(candidates))

    def _numbered(self, stem: str, candidates: list[Candidate]) -> list[Finding]:
        return [
            self._named(self._finding(one.probabilities, one), f"{stem}_{rank}", self._may_reverse)
            for rank, one in enumerate(candidates, 1)
        ]

    def _credited(self, stem: str, findings: list[Finding]) -> list[Finding]:
        """Numbered, and each with the large network's filters that spell it."""
        seeds, matrices = [f.candidate for f in findings], [f.motif.probabilities for f in findings]
        sources = zip(findings, credited(self.model, seeds, matrices), strict=True)
        return [
            self._named(replace(one, candidate=source), f"{stem}_{rank}", self._may_reverse)
            for rank, (one, source) in enumerate(sources, 1)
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
    return [one for one in candidates if one.importance >= MIN_IMPORTANCE]


def _log10_evalue(finding: Finding) -> float:
    return finding.motif.log10_evalue or 0


def _with_sites(finding: Finding, finder: SiteFinder, summits: np.ndarray) -> Finding:
    occurrences = Occurrences.of(finding.motif, finder, summits)
    motif = replace(finding.motif, sites=len(occurrences.sites.rows))
    return replace(finding, motif=motif, occurrences=occurrences)
