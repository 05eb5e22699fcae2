"""Testing refined motifs, and telling findings from near misses."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cknseq.datasets.flanks import constant_flanks
from cknseq.discovery.findings import Evidence
from cknseq.discovery.refinement import Estimate
from cknseq.enrichment.competition import Claims
from cknseq.enrichment.contrast import MIN_SAMPLE, Contrast
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.fit import Fit
from cknseq.enrichment.significance import log10_evalue
from cknseq.motifs.alignment import whole_correlation
from cknseq.motifs.complexity import CONSTANT_FLANK, REPEAT_LIKE
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import with_floor
from cknseq.motifs.settings import MOTIF_WIDTHS
from cknseq.motifs.sites import SiteFinder
from cknseq.options import MotifOptions
from cknseq.sequences import Sequences

MIN_FOLD_OVER_SHUFFLES = 2  # Any DNA has many words up to twice as often as its shuffles.
PART_CORRELATION, PART_EVIDENCE = 0.85, 0.5  # Over all of the part; of the whole's log E.
WHOLE_ENRICHMENT = 0.9  # Of its part's, from which the whole motif replaces it.


class Verdict(NamedTuple):
    """`leading_excess` is the fraction of the leading positives with a site, beyond chance."""

    seed: Matrix
    probabilities: Matrix
    threshold: float
    evidence: Evidence
    leading_excess: float
    rejection: str
    flags: tuple[str, ...] = ()


def judge(estimates: list[Estimate], contrast: Contrast, options: MotifOptions) -> list[Verdict]:
    """Each is tested without the sites of those that passed before it, so none borrows a signal."""
    claims, both_strands = Claims(contrast), contrast.finder.both_strands
    passed: list[tuple[Verdict, Fit]] = []
    missed = []
    for owner, estimate in enumerate(estimates):
        if (fit := estimate.fit).is_explained(claims):
            continue
        verdict = _verdict(estimate.seed, fit, claims, options)
        if any(_is_fragment(verdict, one, both_strands) for one, _ in passed):
            continue
        if verdict.rejection:
            missed.append(verdict)
            continue
        fit.claim(claims, owner)
        passed = [one for one in passed if not _lies_within(one[1], fit)] + [(verdict, fit)]
    return [verdict for verdict, _ in passed] + missed


def _lies_within(part: Fit, whole: Fit) -> bool:
    """Where sites hardly vary, a part of a motif is as enriched as all of it, and may lead."""
    if whole.enrichment.bits < WHOLE_ENRICHMENT * part.enrichment.bits:
        return False
    whole.claim(claims := Claims(part.contrast), 0, whole.threshold)
    return part.is_explained(claims)


def _is_fragment(verdict: Verdict, other: Verdict, both_strands: bool) -> bool:
    """A part of a motif stands alone, as Sox does beside Sox–Oct, only on comparable evidence."""
    is_weak = verdict.evidence.log10_evalue > PART_EVIDENCE * other.evidence.log10_evalue
    correlation = whole_correlation(verdict.probabilities, other.probabilities, both_strands)
    return is_weak and correlation >= PART_CORRELATION


def judge_flanks(
    positives: Sequences, both_strands: bool, options: MotifOptions, rng: np.random.Generator
) -> Iterator[Verdict]:
    """The search passes over constant flanks, so they are tested apart, against shuffles."""
    for positions in constant_flanks(positives):
        letters = positives.codes[positions[:MIN_SAMPLE, : MOTIF_WIDTHS[1]]]
        counts = (letters[..., None] == np.arange(positives.alphabet.size)).sum(0)
        matrix = with_floor(counts / counts.sum(1, keepdims=True))
        contrast = Contrast.of_shuffles(positives[:MIN_SAMPLE], 1, both_strands, rng)
        verdict = _verdict(matrix, Fit.of(matrix, contrast), Claims(contrast), options)
        yield verdict._replace(flags=(CONSTANT_FLANK,))


def flag_repeats(verdicts: list[Verdict], repeats: Repeats, both_strands: bool) -> list[Verdict]:
    finder, flagged = SiteFinder(repeats.sequences, both_strands), []
    for one in verdicts:
        middles = finder.all(one.probabilities, one.threshold).starts + len(one.probabilities) // 2
        fractions = one.evidence.positive_fraction, one.evidence.negative_fraction
        is_repeat = not one.flags and repeats.hold(middles, *fractions)
        flagged.append(one._replace(flags=(REPEAT_LIKE,)) if is_repeat else one)
    return flagged


def _verdict(seed: Matrix, fit: Fit, claims: Claims, options: MotifOptions) -> Verdict:
    threshold, is_leading = fit.threshold, fit.contrast.is_leading
    found, chance = fit.curve.fractions(threshold)
    evidence, rejection = Evidence(found, chance, log10_evalue(fit, claims)), ""
    if evidence.log10_evalue > math.log10(options.evalue):
        rejection = "not significant"
    elif fit.contrast.are_shuffles and found < MIN_FOLD_OVER_SHUFFLES * chance:
        rejection = "under twofold against shuffles"
    elif found - chance < options.min_share:
        rejection = "below --min-share"
    rows = fit.curve.sites.rows[fit.curve.sites.scores >= threshold]
    leading = is_leading[rows].sum() / max(is_leading.sum(), 1) - chance
    return Verdict(seed, fit.probabilities, threshold, evidence, leading, rejection)
