"""MEME's minimal motif format."""

from collections.abc import Iterable

from cknseq.formats.tsv import scientific
from cknseq.motifs.matrix import Motif

# Readers rebuild counts as probability × nsites, so a matrix without sites gets a large one.
NOMINAL_SITES = 1000

_HEADER = """\
MEME version 4

ALPHABET= ACGT

strands: + -

Background letter frequencies
A 0.25 C 0.25 G 0.25 T 0.25

"""


def format_meme(motifs: Iterable[Motif]) -> str:
    """The one layout that the MEME suite, Biopython and memelite all read."""
    return _HEADER + "".join(map(_format_motif, motifs))


def _format_motif(motif: Motif) -> str:
    lines = [
        f"MOTIF {motif.name} {motif.label}".rstrip(),
        f"letter-probability matrix: alength= 4 w= {motif.width} "
        f"nsites= {motif.sites or NOMINAL_SITES} E= {scientific(motif.log10_evalue or 0)}",
        *(" ".join(f"{value:.6f}" for value in row) for row in motif.probabilities),
    ]
    return "\n".join(lines) + "\n\n"
