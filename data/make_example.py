"""Write simulated_peaks.fa: known motifs planted in a genome-like background. No real data."""

from pathlib import Path

import numpy as np

SEED, PEAKS, LENGTH = 2024, 2000, 101
IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "N": "ACGT"}

# Name, consensus, share of the peaks, and the spread of sites around the summit in bp.
PLANTED = [
    ("CTCF", "RCCASYAGRKGGCRS", 0.55, 8),
    ("AP-1", "RTGASTCAY", 0.25, 25),
    ("GATA", "WGATAAGR", 0.15, 25),
]


def background(rng: np.random.Generator) -> list[str]:
    """A Markov chain with its own GC content, few CpGs and a liking for runs."""
    gc = rng.beta(14, 16)
    transitions = np.tile([1 - gc, gc, gc, 1 - gc], (4, 1)) * (1 + 0.25 * np.eye(4))
    transitions[1, 2] *= 0.25
    transitions /= transitions.sum(axis=1, keepdims=True)
    codes = [rng.integers(4)]
    while len(codes) < LENGTH:
        codes.append(rng.choice(4, p=transitions[codes[-1]]))
    return ["ACGT"[code] for code in codes]


def site(consensus: str, rng: np.random.Generator) -> str:
    letters = (
        IUPAC["N"] if rng.random() < 0.07 else IUPAC.get(symbol, symbol) for symbol in consensus
    )
    word = "".join(rng.choice(list(choices)) for choices in letters)
    return word if rng.random() < 0.5 else word[::-1].translate(str.maketrans("ACGT", "TGCA"))


def peak(number: int, rng: np.random.Generator) -> str:
    letters, taken, notes = background(rng), set(), []
    for name, consensus, share, spread in PLANTED:
        slack = LENGTH - len(consensus)
        start = round(rng.normal(slack / 2, spread))
        places = range(start, start + len(consensus))
        if rng.random() < share and 0 <= start <= slack and taken.isdisjoint(places):
            letters[places.start : places.stop] = site(consensus, rng)
            taken.update(places)
            notes.append(f"{name}@{start + 1}")
    return f"{' '.join([f'>simulated_{number}', *notes])}\n{''.join(letters)}\n"


def example() -> str:
    rng = np.random.default_rng(SEED)
    return "".join(peak(number, rng) for number in range(1, PEAKS + 1))


if __name__ == "__main__":
    (Path(__file__).parents[1] / "cknseq/example/simulated_peaks.fa").write_text(example())
