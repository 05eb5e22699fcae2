"""How often `discover` reports a motif where there is none, and finds a rare one."""

import logging

import numpy as np
from common import experiments, print_header, print_row

import cknseq
from cknseq.formats.sequence_file import read_sequences
from cknseq.motifs.alignment import whole_correlation

NULL_RUNS, PLANTED_RUNS, PEAKS, LENGTH = 40, 20, 2000, 101


def random_codes(rng, count=PEAKS):
    return rng.integers(0, 4, (count, LENGTH))


def as_strings(codes):
    return ["".join("ACGT"[code] for code in row) for row in codes]


def random_input(seed):
    rng = np.random.default_rng(seed)
    return as_strings(random_codes(rng, (200, 500, 2000)[seed % 3])), None


def shuffled_input(seed):
    experiment = experiments()[seed % len(experiments())]
    peaks = list(read_sequences(experiment.train).sequences.strings())[: (500, 2000)[seed % 2]]
    return cknseq.shuffle(peaks, seed=1000 + seed), None


def unequal_input(seed):
    """Positives three times as long as their negatives, and nothing else to tell them apart."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(150, 300, 500), rng.integers(50, 100, 500)
    return [as_strings(rng.integers(0, 4, size) for size in sizes) for sizes in lengths]


def finds_rare_motif(seed) -> bool:
    """Two random 10 bp motifs; each letter of a site is the consensus with chance 0.925."""
    rng = np.random.default_rng(seed)
    codes, words = random_codes(rng), rng.integers(0, 4, (2, 10))
    for word, share, starts in zip(words, (0.5, 0.05), ((0, 41), (50, 91)), strict=True):
        for row in rng.choice(PEAKS, round(share * PEAKS), replace=False):
            start = rng.integers(*starts)
            noise = rng.integers(0, 4, 10)
            codes[row, start : start + 10] = np.where(rng.random(10) < 0.1, noise, word)
    motifs = cknseq.discover(as_strings(codes)).motifs
    matrices = [motif.probabilities for motif in motifs]
    return all(
        any(whole_correlation(np.eye(4)[word], matrix) >= 0.9 for matrix in matrices)
        for word in words
    )


def main() -> None:
    logging.disable(logging.WARNING)
    print_header("input", "runs", "outcome")
    found = sum(map(finds_rare_motif, range(PLANTED_RUNS)))
    print_row("motifs in 50% and 5% of 2,000 sequences", PLANTED_RUNS, f"both found in {found}")
    nulls = {
        "random sequences": random_input,
        "shuffled peaks": shuffled_input,
        "random, with much shorter negatives": unequal_input,
    }
    for title, make in nulls.items():
        inputs = enumerate(map(make, range(NULL_RUNS)))
        runs = (
            cknseq.discover(peaks, negatives=others, seed=seed) for seed, (peaks, others) in inputs
        )
        print_row(title, NULL_RUNS, f"a motif in {sum(bool(run.motifs) for run in runs)}")


if __name__ == "__main__":
    main()
