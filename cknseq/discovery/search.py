"""From a model, and perhaps its sequences, to a short list of motifs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cknseq.datasets.dataset import HELD_OUT, Dataset
from cknseq.datasets.metrics import Assessment
from cknseq.datasets.splitting import random_streams
from cknseq.discovery.findings import Evaluation, Finding, Occurrences, Results
from cknseq.discovery.naming import Expected, best_named, identify
from cknseq.discovery.pairing import spacings_among
from cknseq.discovery.selection import Selection, refine_together
from cknseq.discovery.values import extremes, held_out_effect
from cknseq.discovery.verdicts import Verdict, flag_repeats, judge, judge_flanks
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.known import Known, known_motifs
from cknseq.enrichment.preparation import Matching, prepare
from cknseq.model.weights import Weights
from cknseq.motifs import complexity
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Matrix, Motif, reverse_complement
from cknseq.motifs.sites import SiteFinder
from cknseq.options import MotifOptions
from cknseq.preimages.candidates import (
    Candidate,
    credited,
    filter_candidates,
    seed_preimages,
    stitched_candidates,
)

MIN_IMPORTANCE = 0.01  # Without a test, nothing else keeps noise off the list.
MAX_AGAINST = 3  # Motifs that lower the score are untested, so only the clearest are listed.
SPARE_MOTIFS = 3  # Selected beyond `max_motifs`, since some will be dropped.
MAX_NEAR_MISSES, NEAR_MISS_LOG10_EVALUE = 10, 3  # Chance alone gives larger E-values.


class _Side(NamedTuple):
    """What one class has more often than the other."""

    findings: list[Finding]
    missed: list[Verdict]
    tried: int
    matching: Matching
    known: list[Known]
    repeats: Repeats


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

    def tested(self, dataset: Dataset, assessment: Assessment, seed: int, threads: int) -> Results:
        """The motifs of all of `dataset` that pass the test. The model supplies seeds."""
        searched = extremes(dataset.training, lowest=False) if dataset.has_values else dataset
        ours, depleted = self._side(searched, seed, threads, against=False), []
        findings = ours.findings
        if dataset.has_values:
            theirs = self._side(
                extremes(dataset.training, lowest=True), seed, threads, against=True
            )
            findings = self._with_effects(ours.findings, theirs.findings, dataset)
            against, depleted = [], theirs.known
        elif dataset.negatives:
            theirs = self._side(dataset.swapped, seed, threads, against=True)
            against, depleted = theirs.findings, theirs.known
        else:
            against = self._lowering() if ours.findings else []
        raising = [one for one in findings if not one.candidate.against]
        evaluation = Evaluation(
            dataset,
            assessment,
            ours.tried,
            ours.matching,
            self._findings("candidate", ours.missed, against=False),
            ours.known,
            depleted,
            spacings_among(
                raising, ours.known, ours.repeats, self._both_strands, self.options.evalue
            ),
            self._expected,
        )
        return Results(self.model, self.options, findings, against, evaluation)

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

    def _side(self, dataset: Dataset, seed: int, threads: int, against: bool) -> _Side:
        rng, options, positives = random_streams(seed)[1], self.options, dataset.positives.sequences
        contrast, matching = prepare(dataset, self._both_strands, rng)
        selection = Selection(contrast.sample(rng), options.max_motifs + SPARE_MOTIFS)
        selection.run(seed_preimages(self.model, against))
        verdicts = judge(refine_together(selection, contrast), contrast, options)
        verdicts += judge_flanks(positives, self._both_strands, options, rng)
        significant, repeats = [one for one in verdicts if not one.rejection], Repeats.of(positives)
        flagged = flag_repeats(significant, repeats, self._both_strands)
        passed = _best_first(flagged, are_measured=bool(self.model.scales))
        reported = passed[: options.max_motifs]
        missed = [one._replace(rejection="beyond --max-motifs") for one in passed[len(reported) :]]
        missed += (
            one
            for one in verdicts
            if one.rejection and _log10_evalue(one) <= NEAR_MISS_LOG10_EVALUE
        )
        missed = sorted(missed, key=_log10_evalue)[:MAX_NEAR_MISSES]

        finder = SiteFinder(positives, self._both_strands)
        if self._has_a_leading_strand:
            reported = [_as_most_sites_read(one, finder) for one in reported]
        findings = [
            _with_sites(one, finder, dataset.summits[dataset.class_rows[0]])
            for one in self._findings("against" if against else "motif", reported, against)
        ]
        database = self.database
        known = known_motifs(database.targets, contrast, repeats, threads) if database else []
        return _Side(findings, missed, selection.tried, matching, known, repeats)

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
            self._identify(f"{stem}_{rank}", one.probabilities, one, self._may_reverse)
            for rank, one in enumerate(candidates, 1)
        ]

    def _identify(self, name: str, matrix: Matrix, source: Candidate, may_reverse: bool) -> Finding:
        motif = Motif(name, matrix, letters=self.model.alphabet.letters)
        motif, matches = identify(motif, self.database, may_reverse)
        matches = best_named(matches, self._expected)
        if matches:
            best = matches[0].target
            motif = replace(motif, family=best.family, match=best.title, match_id=best.name)
        direction = ("lowers" if source.against else "raises") if self.model.scales else ""
        return Finding(motif, source, matches, direction=direction)

    def _findings(self, stem: str, verdicts: list[Verdict], against: bool) -> list[Finding]:
        findings = []
        sources = credited(
            self.model,
            [one.seed for one in verdicts],
            [one.probabilities for one in verdicts],
            against,
        )
        for rank, (one, source) in enumerate(zip(verdicts, sources, strict=True), 1):
            finding = self._identify(f"{stem}_{rank}", one.probabilities, source, self._may_reverse)
            motif = replace(finding.motif, log10_evalue=_log10_evalue(one), threshold=one.threshold)
            findings.append(
                replace(
                    finding,
                    motif=motif,
                    evidence=one.evidence,
                    site_flags=one.flags,
                    rejection=one.rejection,
                )
            )
        return findings


def _important(candidates: list[Candidate]) -> list[Candidate]:
    return [one for one in candidates if one.importance >= MIN_IMPORTANCE]


def _log10_evalue(verdict: Verdict) -> float:
    return verdict.evidence.log10_evalue


def _best_first(passed: list[Verdict], are_measured: bool) -> list[Verdict]:
    """The motif that explains most of the leading positives, then by E-value; flagged ones last.

    Among measured sequences, a simple motif such as the TATA box is no artefact of the negatives.
    """

    def is_flagged(one: Verdict) -> bool:
        is_simple = not are_measured and complexity.flags(one.probabilities, has_sites=True)
        return bool(one.flags or is_simple)

    ranked = sorted(passed, key=lambda one: (is_flagged(one), -one.leading_excess))
    return ranked[:1] + sorted(ranked[1:], key=lambda one: (is_flagged(one), _log10_evalue(one)))


def _as_most_sites_read(verdict: Verdict, finder: SiteFinder) -> Verdict:
    reverse = finder.all(verdict.probabilities, verdict.threshold).reverse
    if 2 * reverse.sum() <= len(reverse):
        return verdict
    return verdict._replace(probabilities=reverse_complement(verdict.probabilities))


def _with_sites(finding: Finding, finder: SiteFinder, summits: np.ndarray) -> Finding:
    occurrences = Occurrences.of(finding.motif, finder, summits)
    motif = replace(finding.motif, sites=len(occurrences.sites.rows))
    return replace(finding, motif=motif, occurrences=occurrences)
