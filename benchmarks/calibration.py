"""How often `discover` reports a motif where there is none, and finds a rare one."""

import logging
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from common import chr20, experiments, print_header, print_row

import cknseq
from cknseq.formats.genome import Genome, pack_genome
from cknseq.formats.sequence_file import read_sequences
from cknseq.motifs.alignment import whole_correlation

NULL_RUNS, PLANTED_RUNS, PEAKS, LENGTH = 50, 20, 2000, 101
SIZES = 30, 30, 60, 60, 100, 200, 400, 800, 2000, 5000


def random_codes(rng, count=PEAKS):
    return rng.integers(0, 4, (count, LENGTH))


def as_strings(codes):
    return ["".join("ACGT"[code] for code in row) for row in codes]


def random_letters(rng, count):
    return {"source": as_strings(random_codes(rng, count))}


def genomic_windows(rng, count):
    starts = Genome("genome.2bit").known().sample(np.full(count, LENGTH), rng)[0]
    Path("windows.bed").write_text("".join(f"20\t{at}\t{at + LENGTH}\n" for at in starts))
    return {"source": "windows.bed", "genome": "genome.2bit"}


def two_halves(rng, count):
    path = experiments()[rng.integers(len(experiments()))].train
    peaks = rng.permutation(list(read_sequences(path).sequences.strings()))[: 2 * count].tolist()
    return {"source": peaks[0::2], "negatives": peaks[1::2]}


def amplified_reads(rng, count):
    """Each of some random 20-mers is copied about 15 times, with 1% errors."""
    originals = rng.integers(0, 4, (max(count // 15, 20), 20))
    reads = originals[rng.integers(0, len(originals), count)]
    return {
        "source": as_strings(
            (reads + (rng.random(reads.shape) < 0.01) * rng.integers(1, 4, reads.shape)) % 4
        )
    }


def unequal_gc(rng, count):
    first, second = (
        as_strings(rng.choice(4, (count, LENGTH), p=np.array([1 - gc, gc, gc, 1 - gc]) / 2))
        for gc in (0.5, 0.41)
    )
    return {"source": first, "negatives": second}


def unequal_lengths(rng, count):
    lengths = rng.integers(150, 300, count), rng.integers(50, 100, count)
    first, second = (as_strings(rng.integers(0, 4, size) for size in sizes) for sizes in lengths)
    return {"source": first, "negatives": second}


def finds_rare_motif(seed) -> bool:
    """Two random 10 bp motifs; each letter of a site is the consensus with chance 0.925."""
    rng = np.random.default_rng(seed)
    codes, words = random_codes(rng), rng.integers(0, 4, (2, 10))
    for word, share, starts in zip(words, (0.5, 0.05), ((0, 41), (50, 91)), strict=True):
        for row in rng.choice(PEAKS, round(share * PEAKS), replace=False):
            start = rng.integers(*starts)
            noise = rng.integers(0, 4, 10)
            codes[row, start : start + 10] = np.where(rng.random(10) < 0.1, noise, word)
    motifs = cknseq.discover(as_strings(codes), threads=1).motifs
    matrices = [motif.probabilities for motif in motifs]
    return all(
        any(whole_correlation(np.eye(4)[word], matrix) >= 0.9 for matrix in matrices)
        for word in words
    )


def null_inputs():
    return {
        "random letters": random_letters,
        "random windows of chr20, with `--genome`": genomic_windows,
        "two halves of one peak set": two_halves,
        "amplified 20-mers with errors": amplified_reads,
        "50% against 41% GC": unequal_gc,
        "negatives a third as long": unequal_lengths,
    }


def main() -> None:
    logging.disable(logging.WARNING)
    print_header("input", "runs", "outcome")
    pack_genome(chr20(), "genome.2bit")
    for title, make in null_inputs().items():
        inputs = (
            make(np.random.default_rng(seed), SIZES[seed % len(SIZES)]) for seed in range(NULL_RUNS)
        )
        runs = (cknseq.discover(**one, seed=seed, threads=1) for seed, one in enumerate(inputs))
        print_row(title, NULL_RUNS, f"a motif in {sum(bool(run.motifs) for run in runs)}")
    found = sum(map(finds_rare_motif, range(PLANTED_RUNS)))
    print_row("motifs in 50% and 5% of 2,000 sequences", PLANTED_RUNS, f"both found in {found}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main()
