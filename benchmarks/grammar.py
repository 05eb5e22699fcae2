"""The composites that `discover` reports in real peaks, and how often it reports a false one."""

import argparse
import logging
import re
import tempfile
from contextlib import chdir
from functools import cache, partial
from unittest.mock import patch

import motif_sets as sets
import numpy as np
from common import chr20, print_header, print_row

import cknseq
from cknseq.api import motifs as api
from cknseq.formats.genome import Genome
from cknseq.formats.tsv import scientific

LENGTH, SPREAD, SIZES, RUNS = 101, 12, (300, 1000, 2000, 5000), 20
PARENTS = "GATA1", "CTCF", "REST", "ESR1", "FOS::JUN"
WORDS = "AGATAAG", "TGACTCA", "AAGGTCA", "ACATTCC", "TGTTTAC"


def composites(**arguments) -> list[tuple]:
    """Each composite's spacing, and its motif unless that is too rare to be reported."""
    with patch.object(api, "deliver", wraps=api.deliver) as spy:
        motifs = {motif.name: motif for motif in cknseq.discover(**arguments, threads=1).motifs}
    spacings = spy.call_args.args[0].evaluation.spacings
    words = (spacing for spacing in spacings if spacing.second.name == spacing.second.family)
    return [(spacing, motifs.get(spacing.composite)) for spacing in words]


def real(source) -> None:
    print_header("set", "pair", "sequences", "expected", "E", "composite")
    counts = []
    for chosen in source():
        counts.append(len(found := composites(**chosen.arguments)))
        for spacing, motif in found:
            parts = [spacing.first.consensus, f"N{spacing.gap}", spacing.second.name]
            pair = " ".join(parts[:: -1 if spacing.orientation.startswith("up") else 1])
            figures = spacing.count, f"{spacing.expected:.1f}", scientific(spacing.log10_evalue)
            print_row(chosen.name, pair, *figures, motif.core if motif else "")
    print_header("sets", "with a composite", "composites")
    print_row(len(counts), np.count_nonzero(counts), sum(counts))


def tead_and_rest():
    return (chosen for chosen in sets.human() if chosen.group in ("TEAD4", "REST"))


@cache
def chromosome() -> str:
    genome = Genome(sets.packed(chr20()))
    whole = genome.fetch(np.zeros(1, np.int64), np.array([genome.chromosomes.total]), False)
    return next(iter(whole.strings())).upper()


def windows_at(middles, count, rng) -> list[str]:
    windows = (chromosome()[at : at + LENGTH] for at in rng.permutation(middles) - LENGTH // 2)
    return [window for window in windows if len(window) == LENGTH and "N" not in window][:count]


def genomic_windows(rng, count, _run) -> list[str]:
    return windows_at(rng.integers(LENGTH, len(chromosome()), 2 * count), count, rng)


def with_sites(windows, matrices, rng) -> list[str]:
    """Each matrix has a site near the middle of 70% of the windows. No two sites overlap."""

    def planted(window):
        is_free = np.ones(LENGTH, bool)
        for matrix in matrices:
            codes = (rng.random((len(matrix), 1)) > matrix.cumsum(1)[:, :3]).sum(1)
            site = "".join("ACGT"[code] for code in (codes, 3 - codes[::-1])[rng.integers(2)])
            room = LENGTH - len(site)
            start = int(np.clip(rng.normal(room / 2, SPREAD), 0, room))
            if rng.random() < 0.7 and is_free[start : start + len(site)].all():
                is_free[start : start + len(site)] = False
                window = window[:start] + site + window[start + len(site) :]
        return window

    return list(map(planted, windows))


def parent(run):
    return sets.jaspar(PARENTS[run % len(PARENTS)])[0].probabilities


def one_motif(rng, count, run):
    return with_sites(genomic_windows(rng, count, run), [parent(run)], rng)


def faint_flanks(rng, count, run):
    """Fifteen independent columns of about 0.1 bits on either side."""
    left, right = rng.dirichlet([5] * 4, (2, 15))
    return with_sites(genomic_windows(rng, count, run), [np.r_[left, parent(run), right]], rng)


def two_central_motifs(rng, count, run):
    return with_sites(genomic_windows(rng, count, run), [parent(run), parent(run + 1)], rng)


def genomic_sites(rng, count, run):
    """Around a word's own places in the genome, many of which lie in repeats."""
    middles = [found.start() for found in re.finditer(WORDS[run % len(WORDS)], chromosome())]
    return windows_at(middles + rng.integers(-10, 11, len(middles)), count, rng)


def nulls() -> None:
    print_header("input", "runs", "composites")
    for make in one_motif, faint_flanks, two_central_motifs, genomic_windows, genomic_sites:
        found = []
        for run in range(RUNS):
            source = make(np.random.default_rng([1, run]), SIZES[run % len(SIZES)], run)
            found += composites(source=source)
        pairs = (f"{gap.first.core} with {gap.second.name}" for gap, _ in found)
        print_row(make.__name__.replace("_", " "), RUNS, ", ".join([str(len(found)), *pairs]))


if __name__ == "__main__":
    tables = {
        "peaks": partial(real, tead_and_rest),
        "factors": partial(real, sets.factors),
        "dap": partial(real, sets.dap_peaks),
        "nulls": nulls,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        tables[arguments.table]()
