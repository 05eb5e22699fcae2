"""The figures of one motif's sites: by position, by rank, and as a map of both."""

import math
from collections.abc import Iterable

import numpy as np

from cknseq.enrichment.positions import round_up
from cknseq.report.charts import Chart, Dashes
from cknseq.report.placement import bounds_in_words, unit_of
from cknseq.report.profiles import MIDDLE, SEQUENCE_START, START_SITE, Profile
from cknseq.report.remarks import side_names
from cknseq.sequences.records import PEAKS, PROMOTERS

HEIGHT = 230  # In points.
HISTOGRAM_BINS = 31  # At most.
MIN_RANK_BIN, MAX_RANK_BINS = 20, 40  # Sequences in a bar; bars.
MAX_MAP_SITES = 1200  # More would overlap, and only make the page larger.
FEW_MAP_SITES = 400  # These get larger marks.


def site_charts(profiles: Iterable[Profile]) -> dict[str, Chart]:
    """The charts of each motif's sites, by the stem of each one's file."""
    charts: dict[str, Chart] = {}
    for profile in profiles:
        name = profile.finding.motif.name
        histogram = _positions if profile.is_positional else _distances
        charts |= {f"positions_{name}": histogram(profile), f"map_{name}": _site_map(profile)}
        if profile.searched.is_ranked:
            charts[f"ranks_{name}"] = _shares_by_rank(profile)
    return charts


def _distances(profile: Profile) -> Chart:
    """The histogram of distances from the centre, as the test of centrality saw them."""
    assert profile.finding.occurrences is not None
    positions = profile.finding.occurrences.positions
    # A few very long sequences must not squeeze the rest into one bar.
    first, last = (
        np.quantile(np.r_[ends, 0], q) for ends, q in zip(positions[1:], (0.1, 0.9), strict=True)
    )
    step = _bin_width(first, last)
    middles = step * np.arange(round(first / step), round(last / step) + 1)
    bounds = np.r_[middles, middles[-1] + step] - step / 2 + 0.25
    counts = np.histogram(positions.distances, bounds)[0]
    return _histogram(profile, middles, step, counts, np.diff(positions.expected_below(bounds)))


def _positions(profile: Profile) -> Chart:
    """The histogram of positions, as the test of position saw them."""
    assert profile.distribution is not None
    first, last = profile.searched.alignment.span
    step = _bin_width(first, last)
    bounds = step * np.arange(first // step, math.ceil(last / step) + 1)
    counts, expected = np.diff(profile.distribution.below(bounds))
    return _histogram(profile, bounds[:-1] + step / 2, step, counts, expected)


def _histogram(
    profile: Profile, middles: np.ndarray, step: int, counts: np.ndarray, expected: np.ndarray
) -> Chart:
    preferred = profile.preferred if profile.is_positional else None
    shade = preferred and f"; shaded: {bounds_in_words(preferred, profile.searched.reference)}"
    return Chart(
        f"Sites of {profile.finding.motif.name}",
        f"Best sites; dashed: expected{shade or ''}",
        _position_label(profile),
        _nouns(profile),
        (middles, counts),
        step,
        (middles, expected),
        height=HEIGHT,
        shaded=(preferred.first, preferred.last) if preferred else None,
    )


def _shares_by_rank(profile: Profile) -> Chart:
    searched, finding = profile.searched, profile.finding
    assert finding.evidence is not None
    bins = min(max(searched.count // MIN_RANK_BIN, 2), MAX_RANK_BINS)
    shares = [100 * part.mean() for part in np.array_split(searched.has_site(finding), bins)]
    size = searched.count / bins
    others = side_names(searched.dataset, finding.candidate.against)[1]
    return Chart(
        f"{finding.motif.name} by rank",
        f"Bars of {'about ' * (size % 1 > 0)}{size:,.0f}; dashed: the {others}",
        _rank_label(profile),
        "with a site, %",
        (size * (np.arange(bins) + 0.5), np.array(shares)),
        size,
        (np.array([0, searched.count]), np.full(2, 100 * finding.evidence.negative_fraction)),
        height=HEIGHT,
    )


def _site_map(profile: Profile) -> Chart:
    """The map of sites, with a row for each sequence, or for every so many if sites abound."""
    searched, motif = profile.searched, profile.finding.motif
    assert profile.finding.occurrences is not None
    sites, shift = profile.finding.occurrences.sites, profile.centre * (not profile.is_positional)
    first, last = (end - shift for end in searched.alignment.span)
    positions = searched.alignment.positions(sites, motif.width) - shift
    ranks = np.argsort(searched.order)[sites.rows]
    stride = max(math.ceil(len(ranks) / MAX_MAP_SITES), 1)
    shown = np.flatnonzero((ranks % stride == 0) & (positions >= first) & (positions <= last))
    shown = shown[: 2 * MAX_MAP_SITES]  # A few rows may hold most of the sites.
    has_strand = searched.both_strands and not profile.is_palindrome
    rows = f"1 in {stride:,} of the" if stride > 1 else "All"
    return Chart(
        f"Map of {motif.name}",
        f"{rows} {searched.count:,} {_nouns(profile)}",
        _position_label(profile),
        _rank_label(profile) if searched.is_ranked else f"{_nouns(profile)}, in order",
        (positions[shown], ranks[shown] + 0.5),
        height=HEIGHT,
        dashes=Dashes(
            (first - 1, last + 1),
            searched.count,
            3 if len(shown) < FEW_MAP_SITES else 2,
            sites.reverse[shown] if has_strand else None,
        ),
    )


def _bin_width(first: float, last: float) -> int:
    return int(round_up(max((last - first) / HISTOGRAM_BINS, 1)))


def _nouns(profile: Profile) -> str:
    kind = profile.searched.origin.kind
    return kind if kind in (PEAKS, PROMOTERS) else "sequences"


def _position_label(profile: Profile) -> str:
    reference, unit = profile.searched.reference, unit_of(profile)
    if reference == START_SITE:
        return f"position relative to the start site, {unit}"
    if reference == SEQUENCE_START and profile.is_positional:
        return f"position in the sequence, {unit}"
    centre = MIDDLE if reference in (SEQUENCE_START, MIDDLE) else "summit or middle"
    return f"distance from the {centre}, {unit}"


def _rank_label(profile: Profile) -> str:
    if profile.searched.dataset.has_values:
        return "rank by value, highest first"
    return "peak rank by signal" if profile.searched.origin.has_signal else "rank"
