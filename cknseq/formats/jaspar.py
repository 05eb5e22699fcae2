"""JASPAR's format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from cknseq.files.reading import Line
from cknseq.formats.motif_text import Entry, Parsed, build_motif, read_with_biopython, site_count
from cknseq.motifs.matrix import LETTERS, Motif


def format_jaspar(motifs: Iterable[Motif]) -> str:
    return "".join(line for motif in motifs for line in _lines(motif))


def is_jaspar(texts: list[str]) -> bool:
    rows = [re.fullmatch(r"[ACGT]\s*\[[\d\s.]*\]", text) for text in texts if text[0] != ">"]
    return bool(rows) and texts[0][0] == ">" and all(rows)


def parse_jaspar(lines: Sequence[Line], source: str) -> Iterator[Entry]:
    starts = [index for index, (_, text) in enumerate(lines) if text[0] == ">"]
    for start, stop in pairwise([*starts, len(lines)]):
        yield partial(_parse_motif, lines[start:stop], source)


def _parse_motif(block: Sequence[Line], source: str) -> Parsed:
    header, *texts = (text for _, text in block)
    rows = read_with_biopython([">_", *texts], "jaspar", block[0], source) if texts else []
    name, *label = header[1:].split() or [""]
    return build_motif(name, " ".join(label), rows, block[0], source, is_rna=False)


def _lines(motif: Motif) -> Iterator[str]:
    """A motif's lines. `jaspar2meme` needs whole counts; rounding their sums keeps the total."""
    sums = np.rint(site_count(motif) * motif.probabilities.cumsum(axis=1)).astype(int)
    yield f">{motif.name}\t{motif.title}\n"
    for letter, counts in zip(LETTERS, np.diff(sums, prepend=0).T, strict=True):
        yield f"{letter}  [ {' '.join(f'{count:6d}' for count in counts)} ]\n"
