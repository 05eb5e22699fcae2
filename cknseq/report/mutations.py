"""mutations.tsv, and the words and figures for the motifs of a paired assay."""

import math

import numpy as np

from cknseq.discovery.findings import Results
from cknseq.discovery.naming import Expected
from cknseq.enrichment.changes import MIN_ELEMENTS, THIRDS, Changes, Estimate
from cknseq.enrichment.known import KNOWN_Q
from cknseq.enrichment.mutations import MotifEffect, Mutations
from cknseq.formats.tsv import Cell, RowTable, percent, scientific
from cknseq.report.charts import ACCENT, GREY, REVERSE, Chart, Series
from cknseq.report.known import MAX_FAMILY_LINES, MAX_FAMILY_ROWS, as_number, full_name, short_name

MUTATION_COLUMNS = (
    *("motif_id", "source", "name", "label", "family", "consensus", "threshold", "broken", "made"),
    *("effect", "effect_error"),
    *(f"effect_{third}{suffix}" for third in THIRDS for suffix in ("", "_error")),
    *("log10_p", "q", "explained_by"),
)
_TOO_FEW = f"a test needs sites that are lost or gained in {MIN_ELEMENTS} unrelated references"
# A line of the figure for each range of sites lost.
_LINES = (
    ("site gained", REVERSE, -np.inf, -1),
    ("none lost", GREY, 0, 0),
    ("1 lost", "#5b9bd5", 1, 1),
    ("2+ lost", ACCENT, 2, np.inf),
)


def mutation_table(results: Results, mutations: Mutations) -> RowTable:
    found = {finding.motif for finding in results.findings}

    def row(tested: MotifEffect) -> list[Cell]:
        motif = tested.motif
        return [
            *(motif.name, "discovered" if motif in found else "known", motif.title),
            *(motif.printed_name, motif.family or None, motif.consensus),
            *(round(tested.threshold, 2), tested.broken, tested.made),
            *(number for effect in tested.effects for number in effect or (None, None)),
            *(round(tested.log10_p, 2) or 0, as_number(tested.log10_q)),
            full_name(tested.explained_by),
        ]

    return RowTable(MUTATION_COLUMNS, map(row, mutations.tested), digits=4)


def mutation_charts(results: Results) -> dict[str, Chart]:
    """The figures of the leading motifs and any other target, by the stem of each one's file."""
    if (mutations := results.mutations) is None or results.evaluation is None:
        return {}
    shown = [*mutations.leaders[:MAX_FAMILY_ROWS], *filter(None, [_target(mutations)])]
    unit = ", log2" * results.evaluation.dataset.is_log
    charts = (_chart(tested, mutations.changes, unit) for tested in shown)
    return {f"mutations_{rank}": chart for rank, chart in enumerate(filter(None, charts), 1)}


def mutation_sentences(mutations: Mutations | None, said: str = "") -> list[str]:
    """The results in words, the main one first, without any that was `said` already."""
    if mutations is None:
        return []
    sentences = list(map(effect_in_words, mutations.leaders[:MAX_FAMILY_LINES]))
    if target := _target(mutations):
        sentences.append(_target_in_words(target, mutations.changes))
    none = f"None of {len(mutations.tested):,} motifs has an effect in the pairs (q ≤ {KNOWN_Q:g})."
    none = none if mutations.tested else f"No motif can be tested in the pairs: {_TOO_FEW}."
    return [sentence for sentence in sentences or [none] if sentence not in said]


def expected_in_pairs(expected: Expected, mutations: Mutations) -> tuple[str, str]:
    """The expected motif's status, where the pairs settle that, and what they say."""
    family = [tested for tested in mutations.tested if tested.motif.family in expected.families]
    if leader := next((tested for tested in family if tested in mutations.leaders), None):
        return "effect", f"{expected.factor}'s motif has an effect. {effect_in_words(leader)}"
    if (target := mutations.target) and target.motif.family in expected.families:
        return "mutated", _target_in_words(target, mutations.changes)
    if not family:
        return "", f"The pairs cannot test it: {_TOO_FEW}."
    if rival := family[0].explained_by:
        return "", f"In the pairs, its effect cannot be told from that of {rival.printed_name}."
    return "", f"The pairs show no effect of it (q = {scientific(family[0].log10_q)})."


def effect_in_words(tested: MotifEffect) -> str:
    overall, low, _, high = tested.effects
    size = f"{signed(overall)} to the value" if overall else "to the value"
    if low and high and low.sign * high.sign < 0:
        size = (
            f"{signed(high)} to the value in the highest third of the pairs, and {signed(low)} in "
            "the lowest"
        )
    touched = [
        f"{verb} in {count:,}"
        for verb, count in (("lost", tested.broken), ("gained", tested.made))
        if count
    ]
    return (
        f"Sites of {tested.motif.printed_name} are {' and '.join(touched)} of "
        f"{len(tested.losses):,} pairs. A site adds {size} (q = {scientific(tested.log10_q)})."
    )


def signed(estimate: Estimate) -> str:
    return f"{estimate.size:+,.{_decimals(estimate)}f}".replace("-", "−")


def margin(estimate: Estimate) -> str:
    return f"± {estimate.error:,.{_decimals(estimate)}f}"


def _decimals(estimate: Estimate) -> int:
    """The decimals down to the first digit of the error, or the second if that is 1."""
    return max(0, -math.floor(math.log10(estimate.error / 2))) if estimate.error > 1e-9 else 2


def _target(mutations: Mutations) -> MotifEffect | None:
    """The motif that the mutations aim at, unless a leading motif stands for it."""
    target = mutations.target
    return target if target and _family(target) not in map(_family, mutations.leaders) else None


def _family(tested: MotifEffect) -> str:
    return tested.motif.family or tested.motif.name


def _target_in_words(target: MotifEffect, changes: Changes) -> str:
    mean = changes.mean(target.losses > 0)
    size = f", whose value changes by {signed(mean)} {margin(mean)} on average" if mean else ""
    return (
        f"Sites of {target.motif.printed_name} are lost in "
        f"{percent(target.broken / len(target.losses))} of the pairs{size}. No effect of this "
        "motif can be told from that of mutations in general."
    )


def _chart(tested: MotifEffect, changes: Changes, unit: str) -> Chart | None:
    series, thirds = [], [changes.thirds == third for third in np.unique(changes.thirds)]
    for label, colour, least, most in _LINES:
        rows = (least <= tested.losses) & (tested.losses <= most)
        points = [
            (np.median(changes.levels[third]), mean.size, 1.96 * mean.error)
            for third in thirds
            if (mean := changes.mean(rows & third))
        ]
        if points:
            series.append(Series(f"{label} ({rows.sum():,})", colour, *np.array(points).T))
    if not series:
        return None
    x = np.concatenate([line.x for line in series]).repeat(2)
    y = np.concatenate([(line.y + line.error * [[-1], [1]]).T.ravel() for line in series])
    return Chart(
        f"Sites of {short_name(tested.motif)[:30]}",
        "",
        f"mean of the pair, in thirds{unit}",
        f"mutant − reference{unit}",
        (x, y),
        height=270,
        series=tuple(series),
    )
