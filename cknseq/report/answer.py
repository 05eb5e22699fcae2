"""Whether the expected factor's motif is there, how enriched, and how central."""

from dataclasses import dataclass, replace

from cknseq.discovery.findings import Evaluation, Finding, Results
from cknseq.discovery.naming import Expected
from cknseq.formats.tsv import percent, scientific
from cknseq.report.mutations import expected_in_pairs
from cknseq.report.placement import centrality_in_words, placement_in_words, top_in_words
from cknseq.report.profiles import profiles_of
from cknseq.report.remarks import side_names


@dataclass(frozen=True)
class Answer:
    """What became of the expected factor's motif, as metrics.json and the report give it.

    `status` is "found", "family", "enriched", "absent" or "unknown"; see docs/chip-seq.md. For a
    motif that was not found, pairs may make it "effect" or "mutated".
    """

    factor: str
    status: str
    text: str
    motif: str | None = None
    positives_share: float | None = None
    negatives_share: float | None = None
    central: bool | None = None


def answer(results: Results) -> Answer | None:
    evaluation = results.evaluation
    if evaluation is None or (expected := evaluation.expected) is None:
        return None
    plain = _in_sequences(results, evaluation, expected)
    if results.mutations is None or not expected.matrices:
        return plain
    status, words = expected_in_pairs(expected, results.mutations)
    if not status or plain.status in ("found", "family"):
        return replace(plain, text=f"{plain.text.rstrip()} {words}")
    if plain.positives_share is not None and plain.negatives_share is not None:
        shares = plain.positives_share, plain.negatives_share
        words += f" Among the references, it is {_shares(shares, side_names(evaluation.dataset))}."
    return replace(plain, status=status, text=words)


def _in_sequences(results: Results, evaluation: Evaluation, expected: Expected) -> Answer:
    findings, factor = results.findings, expected.factor
    if not expected.matrices:
        names = ", ".join(expected.similar_names)
        similar = f"; similar names are {names}" if names else ""
        return Answer(factor, "unknown", f"The database has no motif for {factor}{similar}.")
    if matching := [finding for finding in findings if _is_own(finding, expected)]:
        return _found(matching[0], results, factor, "found", f"{factor}'s motif was found, as")
    if kin := [finding for finding in findings if finding.motif.family in expected.families]:
        name = kin[0].motif.usual_name or kin[0].motif.family
        opening = f"A motif of {factor}'s family, {name}, was found, as"
        return _found(kin[0], results, factor, "family", opening)
    best = next(known for known in evaluation.known if known.motif in expected.matrices)
    shares = round(best.positive_fraction, 4), round(best.negative_fraction, 4)
    figures = f"{_shares(shares, side_names(evaluation.dataset))}, q = {scientific(best.log10_q)}"
    if best.centrality is None:
        text = f"{factor}'s motif is not enriched: {figures}."
        return Answer(factor, "absent", text, None, *shares)
    text = f"{factor}'s known motif is enriched, but no discovered motif matches it: {figures}. "
    if best.explained_by:
        text += f"Most of its sites are those of {best.explained_by.usual_name}. "
    text += centrality_in_words(best.centrality, evaluation.dataset.is_centred_on_starts)
    return Answer(factor, "enriched", text, best.motif.name, *shares, best.centrality.is_central)


def _is_own(finding: Finding, expected: Expected) -> bool:
    is_named = any(match.target in expected.matrices for match in finding.matches)
    is_other = finding.matches and finding.motif.family not in expected.families
    return is_named or (not is_other and any(map(finding.shows, expected.matrices)))


def _found(finding: Finding, results: Results, factor: str, status: str, opening: str) -> Answer:
    evidence, occurrences, name = finding.evidence, finding.occurrences, finding.motif.name
    assert evidence is not None
    assert occurrences is not None
    shares = round(evidence.positive_fraction, 4), round(evidence.negative_fraction, 4)
    profile = profiles_of(results)[finding]
    sides = side_names(profile.searched.dataset, finding.candidate.against)
    figures = _shares(shares, sides, top_in_words(profile))
    text = (
        f"{opening} {name} ({finding.motif.core}): {figures}, "
        f"E = {scientific(evidence.log10_evalue)}. {placement_in_words(profile)}"
    )
    return Answer(factor, status, text, name, *shares, occurrences.centrality.is_central)


def _shares(shares: tuple[float, float], sides: tuple[str, str], top: str = "") -> str:
    ours, theirs = map(percent, shares)
    return f"in {ours} of the {sides[0]}{top} and {theirs} of the {sides[1]}"
