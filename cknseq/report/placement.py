"""Where a motif's sites lie, in words."""

from cknseq.enrichment.centrality import Centrality
from cknseq.enrichment.positions import Interval
from cknseq.formats.tsv import percent, scientific
from cknseq.report.profiles import SEQUENCE_START, START_SITE, Profile
from cknseq.sequences.records import PROMOTERS


def placement_in_words(profile: Profile) -> str:
    """Sentences on a motif's position or else its centrality, and then on its strand."""
    assert profile.finding.occurrences is not None
    if profile.is_positional:
        place = _position_in_words(profile)
    else:
        place = centrality_in_words(profile.finding.occurrences.centrality)
    return f"{place} {_strand_in_words(profile)}".rstrip()


def centrality_in_words(centrality: Centrality, at_start_sites: bool = False) -> str:
    enriched = "enriched near the start sites" if at_start_sites else "centrally enriched"
    if not centrality.is_central:
        return f"Its sites are not {enriched}."
    return (
        f"Its sites are {enriched}: {percent(centrality.fraction)} lie within {centrality.radius} "
        f"bp of the {'start' if at_start_sites else 'centre'}, against "
        f"{percent(centrality.chance)} expected (p = {scientific(centrality.log10_p)})."
    )


def top_in_words(profile: Profile) -> str:
    """The share of the top sequences with a site, in brackets; empty without a ranking."""
    top = profile.top
    return f" ({top.fraction:.0%} of the top {top.size})" if top else ""


def bounds_in_words(interval: Interval, reference: str) -> str:
    style = "," if reference == SEQUENCE_START else "+,"
    bounds = (f"{bound:{style}}" if bound else "0" for bound in (interval.first, interval.last))
    return " to ".join(bounds).replace("-", "−")


def unit_of(profile: Profile) -> str:
    return "bp" if profile.finding.motif.letters == "ACGT" else "letters"


def _position_in_words(profile: Profile) -> str:
    reference, interval = profile.searched.reference, profile.preferred
    if interval is None:
        relation = f" relative to the {reference}" * (reference == START_SITE)
        return f"Its sites show no preferred position{relation}."
    bounds = bounds_in_words(interval, reference)
    if reference == SEQUENCE_START:
        place = f"positions {bounds} of the {profile.searched.alignment.span[1]:,}"
    else:
        place = f"{bounds} {unit_of(profile)} relative to the {reference}"
    return (
        f"Its sites are enriched at {place}: {percent(interval.fraction)} lie there, against "
        f"{percent(interval.chance)} expected (p = {scientific(interval.log10_p)})."
    )


def _strand_in_words(profile: Profile) -> str:
    """A sentence on the strand bias. Its absence is only worth stating for promoters."""
    strand, are_promoters = profile.strand, profile.searched.origin.kind == PROMOTERS
    if strand and strand.is_biased:
        which = "gene's" if profile.searched.dataset.is_centred_on_starts else "given"
        side = f"the {which} strand"
        side = side if strand.forward_fraction > 0.5 else f"the opposite of {side}"
        share = percent(max(strand.forward_fraction, 1 - strand.forward_fraction))
        chance = scientific(strand.log10_p)
        return f"They have a strand bias: {share} match the logo on {side} (p = {chance})."
    if are_promoters and profile.is_palindrome:
        return "As a palindrome, it has no strand."
    return "They have no strand bias." * (are_promoters and strand is not None)
