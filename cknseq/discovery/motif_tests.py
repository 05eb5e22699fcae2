"""The significance tests of fitted motifs, which tell findings from near misses."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from cknseq.datasets.flanks import constant_flanks
from cknseq.discovery.composites import Composite
from cknseq.discovery.findings import Evidence, Finding
from cknseq.discovery.naming import SAME_MOTIF
from cknseq.enrichment.assignment import SiteAssignment
from cknseq.enrichment.contrast import MIN_FOLD_OVER_SHUFFLES, MIN_SAMPLE, Contrast
from cknseq.enrichment.copies import Repeats
from cknseq.enrichment.matrix_scan import MARGIN_BITS, MatrixScan
from cknseq.enrichment.sides import Side
from cknseq.enrichment.significance import known_log10_evalue, log10_evalue
from cknseq.motifs.complexity import CONSTANT_FLANK, REPEAT_LIKE
from cknseq.motifs.matching import Database
from cknseq.motifs.matrix import MOTIF_WIDTHS, Matrix
from cknseq.motifs.scoring import with_floor
from cknseq.options import MotifOptions
from cknseq.sequences import Mask, Sequences
from cknseq.site_search.finder import SiteFinder
from cknseq.threads import map_in_threads

TESTED_MATCHES = 3  # Each costs a pass.


def with_evidence(
    findings: list[Finding],
    contrast: Contrast,
    options: MotifOptions,
    database: Database | None,
    threads: int = 1,
) -> list[Finding]:
    """The findings with their evidence, and with a reason if they are rejected.

    Each is tested without the sites of those that passed before it, so none borrows a signal. One
    whose sites those explain is dropped.
    """
    assignment, results = SiteAssignment.empty(contrast), {}
    matrices = [finding.motif.probabilities for finding in findings]
    scans = map_in_threads(partial(MatrixScan.of, contrast=contrast), matrices, threads)
    for number in sorted(range(len(scans)), key=lambda number: -scans[number].enrichment.bits):
        if (scan := scans[number]).is_explained(assignment):
            continue
        evalue, source = log10_evalue(scan, assignment), ""
        if database and evalue > math.log10(options.evalue):
            evalue, source = min(
                [(evalue, ""), *_known_evalues(findings[number], scan, assignment, database)]
            )
        results[number] = _with_result(findings[number], scan, evalue, source, options)
        if not results[number].rejection:
            scan.assign(assignment, number)
    # A half-site also lies in every whole site, but does not explain those.
    won = {at: scans[at].against(assignment, -MARGIN_BITS, at) for at in results}
    return [
        replace(finding, explains=_has_site(won[at], scans[at].threshold))
        for at, finding in results.items()
    ]


def flank_matrices(positives: Sequences) -> Iterator[Matrix]:
    """The matrix of each stretch that nearly all positives share, such as an adapter."""
    for starts, width in constant_flanks(positives):
        letters = positives.codes[starts[:MIN_SAMPLE, None] + np.arange(width)[: MOTIF_WIDTHS[1]]]
        counts = (letters[..., None] == np.arange(positives.alphabet.size)).sum(0)
        yield with_floor(counts / counts.sum(1, keepdims=True))


def flank_with_evidence(
    flank: Finding,
    positives: Sequences,
    both_strands: bool,
    options: MotifOptions,
    rng: np.random.Generator,
) -> Finding:
    """Test a constant flank against shuffles, since the contrast masks it."""
    contrast = Contrast.of_shuffles(positives[:MIN_SAMPLE], 1, both_strands, rng)
    scan = MatrixScan.of(flank.motif.probabilities, contrast)
    flank = replace(flank, site_flags=(CONSTANT_FLANK,))
    return _with_result(
        flank, scan, log10_evalue(scan, SiteAssignment.empty(contrast)), "", options
    )


def composite_with_evidence(
    finding: Finding, composite: Composite, contrast: Contrast, options: MotifOptions
) -> Finding:
    """Test a composite by its gap. Against negatives, its parent alone would make it pass."""
    scan = MatrixScan.of(composite.matrix, contrast)
    threshold = max(scan.threshold, composite.min_score)
    finding = replace(finding, motif=replace(finding.motif, parent=composite.parent))
    return _with_result(finding, scan, composite.spacing.log10_evalue, "", options, threshold)


def unless_displaced(finding: Finding, side: Side, options: MotifOptions) -> Finding:
    """Reject a motif that is enriched only because the other class's sites fill the room."""
    if finding.rejection or finding.site_flags == (CONSTANT_FLANK,):
        return finding
    is_displaced = side.is_displaced(finding.motif, options.evalue)
    return replace(finding, rejection="the other class's sites take its room" * is_displaced)


def with_repeat_flag(finding: Finding, repeats: Repeats, finder: SiteFinder) -> Finding:
    """Flag a significant motif whose sites lie mainly in repeats."""
    motif, evidence = finding.motif, finding.evidence
    if finding.rejection or finding.site_flags:
        return finding
    assert evidence
    assert motif.threshold is not None
    middles = finder.all(motif.probabilities, motif.threshold).starts + motif.width // 2
    is_repeat = repeats.hold(middles, evidence.positive_fraction, evidence.negative_fraction)
    return replace(finding, site_flags=(REPEAT_LIKE,) * is_repeat)


def _known_evalues(
    finding: Finding, scan: MatrixScan, assignment: SiteAssignment, database: Database
) -> Iterator[tuple[float, str]]:
    """The E-values and names of the database's matrices that the motif shows.

    A few dozen sites cannot pay for a search of all patterns, but can for one of a database.
    """
    for match in finding.matches[:TESTED_MATCHES]:
        if match.whole_correlation >= SAME_MOTIF:
            known = MatrixScan.of(
                with_floor(match.placement.orient(match.target.probabilities)), scan.contrast
            )
            yield known_log10_evalue(known, assignment, len(database.targets)), match.target.name


def _with_result(
    finding: Finding,
    scan: MatrixScan,
    evalue: float,
    source: str,
    options: MotifOptions,
    threshold: float | None = None,
) -> Finding:
    contrast, rejection = scan.contrast, ""
    threshold = threshold or scan.threshold
    found, chance = scan.curve.fractions(threshold)
    if evalue > math.log10(options.evalue):
        rejection = "not significant"
    elif contrast.are_shuffles and 1 - found > (1 - chance) ** MIN_FOLD_OVER_SHUFFLES:
        # Shares level off where most sequences have a site, so the sites per sequence count.
        rejection = "under twofold against shuffles"
    elif found - chance < options.min_share:
        rejection = "below --min-share"
    evidence = Evidence(found, chance, evalue, source, _has_site(scan, threshold))
    motif = replace(finding.motif, log10_evalue=evalue, threshold=threshold)
    return replace(finding, motif=motif, evidence=evidence, rejection=rejection)


def _has_site(scan: MatrixScan, threshold: float) -> Mask:
    """Whether each positive has a site."""
    has_site = np.zeros(len(scan.contrast.strata), bool)
    has_site[scan.hits.rows[scan.hits.scores >= threshold]] = True
    return has_site[scan.contrast.is_positive]
