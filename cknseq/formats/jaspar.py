"""JASPAR's format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from cknseq.files.reading import Line
from cknseq.formats.motif_text import build_motif, read_with_biopython, site_count
from cknseq.motifs.matrix import LETTERS, Motif


def format_jaspar(motifs: Iterable[Motif]) -> str:
    return "".join(line for motif in motifs for line in _lines(motif))


def is_jaspar(texts: list[str]) -> bool:
    rows = [re.fullmatch(r"[ACGT]\s*\[[\d\s.]*\]", text) for text in texts if text[0] != ">"]
    return bool(rows) and texts[0][0] == ">" and all(rows)


def parse_jaspar(lines: Sequence[Line], source: str) -> Iterator[Motif]:
    starts = [index for index, (_, text) in enumerate(lines) if text[0] == ">"]
    for count, (start, stop) in enumerate(pairwise([*starts, len(lines)]), 1):
        texts = [text for _, text in lines[start:stop]]
        rows = read_with_biopython([">_", *texts[1:]], "jaspar", lines[start], source)
        name, *label = texts[0][1:].split() or [f"matrix_{count}"]
        yield build_motif(name, " ".join(label), rows, lines[start], source)


def _lines(motif: Motif) -> Iterator[str]:
    """MEME's `jaspar2meme` skips rows with decimals. Rounding the running sums keeps the total."""
    sums = np.rint(site_count(motif) * motif.probabilities.cumsum(axis=1)).astype(int)
    yield f">{motif.name}\t{motif.title}\n"
    for letter, counts in zip(LETTERS, np.diff(sums, prepend=0).T, strict=True):
        yield f"{letter}  [ {' '.join(f'{count:6d}' for count in counts)} ]\n"
