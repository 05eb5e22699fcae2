"""motifs.tsv, candidates.tsv and metrics.json."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from cknseq.discovery.findings import Evaluation, Finding, Results
from cknseq.formats.tsv import Cell, RowTable, scientific
from cknseq.report.answer import answer
from cknseq.report.known import adds_to
from cknseq.report.placement import bounds_in_words
from cknseq.report.profiles import Profile, profiles_of
from cknseq.version import __version__

MOTIF_COLUMNS = (
    *("motif", "consensus", "width", "bits", "flags", "evalue", "sites", "sequences"),
    *("positives_share", "negatives_share", "central_share", "median_distance", "threshold"),
    *("match", "match_id", "match_q", "relatives", "model_share", "filters"),
)
# Tables that add columns of their own keep those before these.
LATER_COLUMNS = (
    *("family", "central_log10_p", "central_radius"),
    *("direction", "effect", "effect_error", "effect_p"),
)
# These refer to other rows or to the database of one run, so a catalogue leaves them out.
RUN_COLUMNS = "evalue_from", "combined_share", "parent"
# Every table of motifs has these after all of the above.
PROFILE_COLUMNS = (
    *("top_count", "top_share", "position_reference", "position_from", "position_to"),
    *("position_share", "position_log10_p", "forward_share", "strand_log10_p"),
)
NAME_COLUMNS = "label", "expressed"
_ALL_COLUMNS = MOTIF_COLUMNS + LATER_COLUMNS + RUN_COLUMNS + PROFILE_COLUMNS + NAME_COLUMNS
CANDIDATE_COLUMNS = (
    *("candidate", "consensus", "reason", "evalue", "positives_share", "negatives_share"),
    *("flags", "match", "match_id", "task", "family", "label"),
)


def motif_row(finding: Finding, profile: Profile | None = None) -> dict[str, Cell]:
    """A motif's row of motifs.tsv. What was not measured is `None`."""
    motif, candidate = finding.motif, finding.candidate
    row: dict[str, Cell] = dict.fromkeys(_ALL_COLUMNS)
    row.update(
        motif=motif.name,
        consensus=motif.consensus,
        width=motif.width,
        bits=round(motif.bits, 2),
        flags=",".join(finding.flags),
        threshold=motif.threshold,
        model_share=round(candidate.importance, 4),
        filters=" ".join(map(str, candidate.filters)),
        parent=motif.parent or None,
        family=motif.family or None,
        label=motif.printed_name,
        expressed=", ".join(motif.expressed) or None,
        combined_share=finding.combined_fraction and round(finding.combined_fraction, 4),
    )
    if finding.evidence:
        row.update(
            evalue=scientific(finding.evidence.log10_evalue),
            positives_share=round(finding.evidence.positive_fraction, 4),
            negatives_share=round(finding.evidence.negative_fraction, 4),
            evalue_from=finding.evidence.source or None,
        )
    if finding.occurrences:
        row.update(
            sites=motif.sites,
            sequences=len(finding.occurrences.positions.distances),
            central_share=round(finding.occurrences.central_fraction, 3),
            median_distance=float(np.median(np.abs(finding.occurrences.positions.distances))),
            central_log10_p=round(finding.occurrences.centrality.log10_p, 2),
            central_radius=finding.occurrences.centrality.radius,
        )
    row["direction"] = finding.direction or None
    if effect := finding.effect:
        row.update(
            effect=float(f"{effect.size:.4g}"),
            effect_error=float(f"{effect.error:.2g}"),
            effect_p=scientific(effect.log10_p),
        )
    if finding.matches:
        best, *others = finding.matches
        names = dict.fromkeys(match.target.title for match in others)
        row.update(
            match=best.target.title,
            match_id=best.target.name,
            match_q=float(f"{best.q_value:.2g}"),
            relatives=", ".join(name for name in names if name != best.target.title),
        )
    return row | _profile_cells(profile) if profile else row


def _profile_cells(profile: Profile) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    if top := profile.top:
        cells.update(top_count=top.size, top_share=round(top.fraction, 4))
    if interval := profile.interval:
        cells.update(
            position_reference=profile.searched.reference,
            position_log10_p=round(interval.log10_p, 2) or 0,  # Never -0.
        )
    if preferred := profile.preferred:
        cells.update(
            position_from=preferred.first,
            position_to=preferred.last,
            position_share=round(preferred.fraction, 4),
        )
    if strand := profile.strand:
        cells.update(
            forward_share=round(strand.forward_fraction, 4),
            strand_log10_p=round(strand.log10_p, 2) or 0,
        )
    return cells


def motif_rows(findings: Sequence[Finding], results: Results) -> list[dict[str, Cell]]:
    profiles = profiles_of(results)
    return [motif_row(finding, profiles.get(finding)) for finding in findings]


def summary_line(finding: Finding, results: Results) -> str:
    profile = profiles_of(results).get(finding)
    parts = [f"{finding.motif.name:<9}", f"{finding.motif.core:<24}"]
    if evidence := finding.evidence:
        parts.append(f"E={scientific(evidence.log10_evalue):<9}")
        side = " of the lowest" if finding.direction else " of the negatives"
        parts.append(f"in {evidence.positive_fraction:>4.0%}{side * finding.candidate.against}")
    if profile and profile.top:
        parts.append(f"{profile.top.fraction:>4.0%} of the top {profile.top.size}")
    if effect := finding.effect:
        parts.append(f"effect {effect.size:<+8.3g} held-out p={scientific(effect.log10_p):<9}")
    if profile and profile.is_positional:
        preferred, reference = profile.preferred, profile.searched.reference
        place = f"at {bounds_in_words(preferred, reference)}" if preferred else ""
        parts.append(f"{place:<15}")
    elif finding.occurrences and not finding.effect:
        parts.append("central" if finding.occurrences.centrality.is_central else " " * 7)
    if finding.motif.usual_name:
        label, match = finding.motif.printed_name, finding.motif.match
        parts.append(f"like {label}" + f" [nearest matrix {match}]" * adds_to(label, match))
    if evidence and evidence.source:
        parts.append(f"tested as {evidence.source}")
    if finding.motif.parent:
        parts.append(f"variant of {finding.motif.parent}")
    return "  ".join([*parts, *finding.flags]).rstrip()


def motif_table(findings: Sequence[Finding], results: Results) -> RowTable:
    return RowTable(_ALL_COLUMNS, (list(row.values()) for row in motif_rows(findings, results)))


def candidate_table(tasks: Sequence[Results]) -> RowTable:
    rows = (
        motif_row(miss)
        | {"candidate": miss.motif.name, "reason": miss.rejection, "task": results.model.tasks[0]}
        for results in tasks
        for miss in (results.evaluation.near_misses if results.evaluation else ())
    )
    return RowTable(CANDIDATE_COLUMNS, ([row[key] for key in CANDIDATE_COLUMNS] for row in rows))


def metrics(results: Results, evaluation: Evaluation) -> dict[str, Any]:
    expected = answer(results)
    return {
        "tasks": {results.model.tasks[0]: evaluation.assessment.scores},
        "motifs_tried": evaluation.tried,
        "evalue_limit": results.options.evalue,
        "motifs": motif_rows(results.findings, results),
        "inputs": list(evaluation.dataset.inputs),
        "versions": versions(),
        "matching": asdict(evaluation.matching),
        "expected": expected and asdict(expected),
    }


@cache
def versions() -> dict[str, str]:
    return {"cknseq": __version__} | {name: version(name) for name in ("torch", "numba", "numpy")}
