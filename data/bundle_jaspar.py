"""Write cknseq/formats/jaspar_core.tsv.gz: the latest version of each JASPAR CORE matrix.

Needs `pip install pyjaspar`, which is too large to be a dependency.
"""

import gzip
from pathlib import Path

from pyjaspar import jaspardb

TARGET = Path(__file__).parents[1] / "cknseq/formats/jaspar_core.tsv.gz"
HEADER = """\
# JASPAR 2024 CORE, by the JASPAR consortium (https://jaspar.elixir.no), under CC BY 4.0.
# Taken from the pyjaspar package and reformatted; the counts are unchanged.
# id, name, taxon, family, counts of A C G T at each position
"""


def main() -> None:
    lines = []
    for motif in jaspardb(release="JASPAR2024").fetch_motifs(collection=["CORE"]):
        positions = zip(*(motif.counts[letter] for letter in "ACGT"), strict=True)
        counts = " ".join(f"{count:.10g}" for position in positions for count in position)
        family = "; ".join(motif.tf_family or motif.tf_class or [])
        cells = motif.matrix_id, motif.name, motif.tax_group, family, counts
        lines.append("\t".join(" ".join(cell.split()) for cell in cells) + "\n")
    TARGET.write_bytes(gzip.compress((HEADER + "".join(sorted(lines))).encode(), mtime=0))


if __name__ == "__main__":
    main()
