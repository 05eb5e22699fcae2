"""JASPAR's format. `plain_matrices` reads it."""

from collections.abc import Iterable, Iterator

from cknseq.formats.motif_text import site_count
from cknseq.motifs.matrix import LETTERS, Motif


def format_jaspar(motifs: Iterable[Motif]) -> str:
    return "".join(line for motif in motifs for line in _lines(motif))


def _lines(motif: Motif) -> Iterator[str]:
    yield f">{motif.name}\t{motif.title}\n"
    for letter, counts in zip(LETTERS, site_count(motif) * motif.probabilities.T, strict=True):
        yield f"{letter}  [ {' '.join(f'{count:8.2f}' for count in counts)} ]\n"
