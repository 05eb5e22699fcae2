"""Write a genome with the peaks of `make_example`, and the other files of the tutorial."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from make_example import LENGTH, peak

SEED, CHROMOSOMES, SIZE, SPACING, STRETCH = 2025, 3, 400_000, 2000, 500
CELL_TYPES = {"stem": "CTCF", "skin": "AP-1", "blood": "GATA"}  # With the motif that opens peaks.
VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def background(rng: np.random.Generator) -> list[str]:
    """The Markov chain of `make_example`, with its own GC content in each stretch."""
    gc = rng.beta(14, 16, SIZE // STRETCH)
    codes = [rng.integers(4, size=len(gc))]
    preferences = 1 + 0.25 * np.eye(4)
    preferences[1, 2] *= 0.25
    while len(codes) < STRETCH:
        bounds = (np.c_[1 - gc, gc, gc, 1 - gc] * preferences[codes[-1]]).cumsum(1)
        codes.append((bounds < bounds[:, -1:] * rng.random((len(gc), 1))).sum(1))
    return ["ACGT"[code] for code in np.array(codes).T.ravel()]


def variants(name: str, letters: list[str], site: int) -> Iterator[str]:
    """One in the middle of a CTCF site, and one far from any."""
    for kind, place in ("in_site", site + 6), ("elsewhere", site + SPACING // 2):
        alt = "A" if letters[place] != "A" else "C"
        yield f"{name}\t{place + 1}\t{kind}\t{letters[place]}\t{alt}\t.\t.\t.\n"


def measurement(rng: np.random.Generator) -> str:
    """As from a reporter assay, in which AP-1 activates and CTCF represses."""
    header, text = peak(0, rng).splitlines()
    return f"{text}\t{rng.normal(2 * ('AP-1' in header) - ('CTCF' in header), 0.5):.2f}\n"


def count_files(sites: dict[str, set[str]]) -> dict[str, list[str]]:
    """ATAC-seq counts in two replicates of each cell type, from the motifs planted in each peak."""
    rng, samples = np.random.default_rng(SEED), [f"{kind}_{n}" for kind in CELL_TYPES for n in "12"]
    depths, lines = rng.uniform(0.5, 2, len(samples)), ["\t".join(["chrom\tstart\tend", *samples])]
    for place, motifs in sites.items():
        folds = np.repeat([1 + 3 * (motif in motifs) for motif in CELL_TYPES.values()], 2)
        rates = rng.lognormal(3, 0.6) * depths * folds * rng.gamma(5, 1 / 5, len(samples))
        lines.append("\t".join([place, *map(str, rng.poisson(rates))]))
    sheet = ["sample\tgroup", *(f"{sample}\t{sample[:-2]}" for sample in samples)]
    tables = {"counts.tsv": lines, "replicates.tsv": sheet}
    return {name: [line + "\n" for line in table] for name, table in tables.items()}


def files() -> dict[str, str]:
    rng, genome, peaks, calls = np.random.default_rng(SEED), [], [], [VCF_HEADER]
    planted = {}
    for name in (f"chr{number + 1}" for number in range(CHROMOSOMES)):
        letters, sites = background(rng), []
        for start in range(SPACING // 2, SIZE, SPACING):
            header, text = peak(0, rng).splitlines()
            letters[start : start + LENGTH] = text
            notes = dict(note.split("@") for note in header.split()[1:])
            sites += [start + int(notes["CTCF"]) - 1] if "CTCF" in notes else []
            planted[f"{name}\t{start - 50}\t{start + 150}"] = set(notes)
            signal = round(5 + 10 * ("CTCF" in notes) + rng.exponential(10), 1)
            cells = name, start - 50, start + 150, ".", 0, ".", signal, -1, -1, 50 + LENGTH // 2
            peaks.append("\t".join(map(str, cells)) + "\n")
        calls += variants(name, letters, sites[0])
        genome += [f">{name}\n", *("".join(letters[i : i + 80]) + "\n" for i in range(0, SIZE, 80))]
    parts = {"genome.fa.gz": genome, "peaks.narrowPeak": peaks, "variants.vcf": calls}
    parts["assay.tsv"] = ["sequence\tactivity\n", *(measurement(rng) for _ in range(1500))]
    return {
        f"simulated_{name}": "".join(lines)
        for name, lines in (parts | count_files(planted)).items()
    }


if __name__ == "__main__":
    for name, text in files().items():
        content = gzip.compress(text.encode(), mtime=0) if name.endswith(".gz") else text.encode()
        (Path(__file__).parents[1] / "cknseq/example" / name).write_bytes(content)
