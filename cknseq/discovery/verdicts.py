"""Testing fitted motifs, and telling findings from near misses."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cknseq.datasets.flanks import constant_flanks
from cknseq.discovery.composites import Composite
from cknseq.discovery.findings import Evidence, Finding
from cknseq.discovery.naming import SAME_MOTIF
from cknseq.enrichment.competition import Claims
from cknseq.enrichment.contrast import MIN_FOLD_OVER_SHUFFLES, MIN_SAMPLE, Contrast
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.fit import MARGIN_BITS, Fit
from cknseq.enrichment.sides import Side
from cknseq.enrichment.significance import known_log10_evalue, log10_evalue
from cknseq.motifs.complexity import CONSTANT_FLANK, REPEAT_LIKE
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import Matrix
from cknseq.motifs.scoring import with_floor
from cknseq.motifs.settings import MOTIF_WIDTHS
from cknseq.options import MotifOptions
from cknseq.sequences import Mask, Sequences
from cknseq.site_search.finder import SiteFinder

TESTED_MATCHES = 3  # Each costs a pass.


def judged(
    findings: list[Finding], contrast: Contrast, options: MotifOptions, database: Database | None
) -> list[Finding]:
    """Each is tested without the sites of those that passed before it, so none borrows a signal."""
    claims, results = Claims(contrast), {}
    fits = [Fit.of(one.motif.probabilities, contrast) for one in findings]
    for number in sorted(range(len(fits)), key=lambda number: -fits[number].enrichment.bits):
        if (fit := fits[number]).is_explained(claims):
            continue
        evalue, source = log10_evalue(fit, claims), ""
        if database and evalue > math.log10(options.evalue):
            evalue, source = min(
                [(evalue, ""), *_known_evalues(findings[number], fit, claims, database)]
            )
        results[number] = _with_verdict(findings[number], fit, evalue, source, options)
        if not results[number].rejection:
            fit.claim(claims, number)
    # A half-site also lies in every whole site, but does not explain those.
    own = {at: fits[at].against(claims, -MARGIN_BITS, at) for at in results}
    return [
        replace(one, explains=_has_site(own[at], fits[at].threshold)) for at, one in results.items()
    ]


def flank_matrices(positives: Sequences) -> Iterator[Matrix]:
    for starts, width in constant_flanks(positives):
        letters = positives.codes[starts[:MIN_SAMPLE, None] + np.arange(width)[: MOTIF_WIDTHS[1]]]
        counts = (letters[..., None] == np.arange(positives.alphabet.size)).sum(0)
        yield with_floor(counts / counts.sum(1, keepdims=True))


def judged_flank(
    flank: Finding,
    positives: Sequences,
    both_strands: bool,
    options: MotifOptions,
    rng: np.random.Generator,
) -> Finding:
    """A contrast masks constant flanks, so they are tested apart, against shuffles."""
    contrast = Contrast.of_shuffles(positives[:MIN_SAMPLE], 1, both_strands, rng)
    fit = Fit.of(flank.motif.probabilities, contrast)
    flank = replace(flank, site_flags=(CONSTANT_FLANK,))
    return _with_verdict(flank, fit, log10_evalue(fit, Claims(contrast)), "", options)


def judged_composite(
    finding: Finding, composite: Composite, contrast: Contrast, options: MotifOptions
) -> Finding:
    """Its E-value is that of its gap. Against negatives, its parent alone would make it pass."""
    fit = Fit.of(composite.matrix, contrast)
    threshold = max(fit.threshold, composite.min_score)
    finding = replace(finding, motif=replace(finding.motif, parent=composite.parent))
    return _with_verdict(finding, fit, composite.spacing.log10_evalue, "", options, threshold)


def unless_displaced(finding: Finding, side: Side, options: MotifOptions) -> Finding:
    if finding.rejection or finding.site_flags == (CONSTANT_FLANK,):
        return finding
    is_displaced = side.is_displaced(finding.motif, options.evalue)
    return replace(finding, rejection="the other class's sites take its room" * is_displaced)


def with_repeat_flag(finding: Finding, repeats: Repeats, finder: SiteFinder) -> Finding:
    motif, evidence = finding.motif, finding.evidence
    if finding.rejection or finding.site_flags:
        return finding
    assert evidence
    assert motif.threshold is not None
    middles = finder.all(motif.probabilities, motif.threshold).starts + motif.width // 2
    is_repeat = repeats.hold(middles, evidence.positive_fraction, evidence.negative_fraction)
    return replace(finding, site_flags=(REPEAT_LIKE,) * is_repeat)


def _known_evalues(
    finding: Finding, fit: Fit, claims: Claims, database: Database
) -> Iterator[tuple[float, str]]:
    """A few dozen sites cannot pay for a search of all patterns, but can for one of a database."""
    for match in finding.matches[:TESTED_MATCHES]:
        if match.whole_correlation >= SAME_MOTIF:
            known = Fit.of(
                with_floor(match.placement.orient(match.target.probabilities)), fit.contrast
            )
            yield known_log10_evalue(known, claims, len(database.targets)), match.target.name


def _with_verdict(
    finding: Finding,
    fit: Fit,
    evalue: float,
    source: str,
    options: MotifOptions,
    threshold: float | None = None,
) -> Finding:
    contrast, rejection = fit.contrast, ""
    threshold = threshold or fit.threshold
    found, chance = fit.curve.fractions(threshold)
    if evalue > math.log10(options.evalue):
        rejection = "not significant"
    elif contrast.are_shuffles and 1 - found > (1 - chance) ** MIN_FOLD_OVER_SHUFFLES:
        # Shares level off where most sequences have a site, so the sites per sequence count.
        rejection = "under twofold against shuffles"
    elif found - chance < options.min_share:
        rejection = "below --min-share"
    evidence = Evidence(found, chance, evalue, source, _has_site(fit, threshold))
    motif = replace(finding.motif, log10_evalue=evalue, threshold=threshold)
    return replace(finding, motif=motif, evidence=evidence, rejection=rejection)


def _has_site(fit: Fit, threshold: float) -> Mask:
    """For each positive."""
    has_site = np.zeros(len(fit.contrast.strata), bool)
    has_site[fit.hits.rows[fit.hits.scores >= threshold]] = True
    return has_site[fit.contrast.is_positive]
