"""From a table's numbers to each row's difference from its mean over the samples."""

import logging
from dataclasses import dataclass

import numpy as np

from cknseq.errors import DataError
from cknseq.formats.samples.table import GROUPS, SampleTable
from cknseq.sequences import Floats, Indices

log = logging.getLogger(__name__)

MAX_LOGARITHM = 20  # To base 2, of a million reads.
PSEUDOCOUNT = 0.2  # Of the median value above 0, so that the unit does not matter.
MIN_VARIANCE = 0.1  # Of the usual one, so that no sample takes all the weight.

_CENTRED = "each sample is centred, and then each row"
_OWN_REFERENCE = "each sample is centred, and compared with its own reference"


@dataclass(frozen=True, eq=False)
class Normalised:
    """A table ready for regression: `values` (rows, samples), of which each column has the mean 0.

    Attributes:
        signal: How strong each row is over all samples. Fold changes have none.
        steps: What was done, in words.
    """

    samples: list[str]
    values: Floats
    signal: Floats | None
    kind: str
    steps: str


def normalise(table: SampleTable, kind: str | None, pools: dict[str, Indices]) -> Normalised:
    """Centred logarithms, with a column for each of `pools`: the mean of some samples."""
    source, kind = table.records.source, kind or table.kind or _kind_of(table.values)
    are_changes = kind in ("changes", "ratios")
    if len(pools) < 2 - are_changes:
        raise DataError(
            f"{source} has one sample, {next(iter(pools))!r}, and two are needed; for fold changes "
            "add --normalise changes, and for other measurements use `cknseq discover --values`"
        )
    _check_columns(table, kind)
    values, steps = _logarithms(table.values, kind)
    values -= np.nanmean(values, 0, np.float64).astype(np.float32)
    if (is_missing := np.isnan(values)).any():
        usual = np.nansum(values, 1) / (~is_missing).sum(1).clip(min=1) * (not are_changes)
        np.copyto(values, usual[:, None], where=is_missing)
        log.warning(f"{source}: {is_missing.sum():,} missing value(s) count as no difference")
    signal = None if are_changes else _overall_signal(table.values, values, kind)
    if len(pools) < len(table.samples):
        steps.append("replicates are averaged")
    values = np.stack([values[:, columns].mean(1) for columns in pools.values()], axis=1)
    spread = values.std()
    if not are_changes:
        values -= values.mean(1, keepdims=True)
    values -= values.mean(0, np.float64).astype(np.float32)
    if values.std() <= 1e-5 * spread:
        raise DataError(f"{source}: the samples do not differ, apart from their scale")
    steps.append(_OWN_REFERENCE if are_changes else _CENTRED)
    return Normalised(list(pools), values, signal, kind, "; ".join(steps))


def _overall_signal(given: Floats, logarithms: Floats, kind: str) -> Floats:
    """Each row's mean, in which a sample weighs by its precision.

    At equal plain means, a truly strong row is one where the noisiest sample fell short.
    """
    count, means = logarithms.shape[1], logarithms.mean(1)
    spreads = np.array([(column - means).var() for column in logarithms.T])
    if count > 2 and kind not in ("binary", GROUPS):  # Weighted, those would spell out the group.
        # Each spread also holds a part of all other samples' variances.
        variances = (spreads - spreads.sum() / (count * (count - 1))) * count / (count - 2)
    elif kind == "counts":  # Two samples show only the sum of their variances.
        poisson = _counting_variances(np.nan_to_num(given))
        variances = poisson + max(0, 2 * spreads[0] - poisson.mean())
    else:
        return means
    weights = 1 / variances.clip(min=max(MIN_VARIANCE * np.median(spreads), 1e-20))
    return logarithms @ (weights / weights.sum()).astype(np.float32)


def _counting_variances(counts: Floats) -> np.ndarray:
    """Of each sample's logarithms, from two Poisson draws. No formula holds for low counts."""
    expected = np.outer(counts.sum(1), counts.sum(0) / counts.sum())
    draws = np.random.default_rng(0).poisson(expected, (2, *expected.shape)).astype(np.float32)
    first, second = (_logarithms(draw, "counts")[0] for draw in draws)
    return (first - second).var(0) / 2


def _kind_of(values: Floats) -> str:
    known = values[~np.isnan(values)]
    if known.min(initial=0) >= 0 and not (known % 1).any():
        return "counts" if known.max(initial=0) > 1 else "binary"
    return "signal" if known.min() >= 0 and known.max() > MAX_LOGARITHM else "logarithms"


def _check_columns(table: SampleTable, kind: str) -> None:
    lowest, highest = (extreme.reduce(table.values) for extreme in (np.fmin, np.fmax))
    for sample, low, high in zip(table.samples, lowest, highest, strict=True):
        where = f"{table.records.source}: the sample {sample!r}"
        if low == high == 1 and table.kind in (GROUPS, "binary"):
            raise DataError(
                f"{where} has all rows of the others; leave it out, or give one table with the "
                "counts of all samples"
            )
        if not low < high:
            problem = "no value" if np.isnan(low) else f"the value {low:g} in every row"
            raise DataError(f"{where} has {problem}; leave it out, or choose others with --values")
        if (kind in ("counts", "signal") and low < 0) or (kind == "ratios" and low <= 0):
            raise DataError(
                f"{where} has the value {low:g}, so cannot hold {kind}; for logarithms, add "
                "--normalise logarithms or --normalise changes"
            )


def _logarithms(values: Floats, kind: str) -> tuple[Floats, list[str]]:
    """A new array, and the steps that made it."""
    if kind == "binary":
        return np.sign(values.clip(min=0)), ["each value is 1 or 0"]
    if kind == "ratios":
        return np.log2(values), ["log2 is taken"]
    if kind not in ("counts", "signal"):
        return values.copy(), ["a row is 1 in its group, and 0 in the others"] * (kind == GROUPS)
    steps = []
    if kind == "counts":
        totals = np.nanmean(values, 0, np.float64).clip(min=1e-20)
        values = values * (np.median(totals) / totals).astype(np.float32)
        steps.append("each sample is scaled to the median total")
    pseudocount = PSEUDOCOUNT * np.median(values[values > 0])
    return np.log2(values + pseudocount), [*steps, f"log2(x + {pseudocount:.3g}) is taken"]
