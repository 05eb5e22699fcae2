"""Write cknseq/formats/jaspar_core.tsv.gz: the CORE matrices of two releases of JASPAR.

Needs `pip install pyjaspar`, which is too large to be a dependency.
"""

import gzip
from collections import defaultdict
from pathlib import Path

import numpy as np
from families import PARTNERS_SITES, adopted, common_family, plant_family
from pyjaspar import jaspardb
from usual_names import usual_name

from cknseq.motifs.matrix import consensus, reverse_complement

TARGET = Path(__file__).parents[1] / "cknseq/formats/jaspar_core.tsv.gz"
HEADER = """\
# JASPAR 2026 and 2024 CORE, by the JASPAR consortium (https://jaspar.elixir.no), under CC BY 4.0.
# Taken from the pyjaspar package and reformatted; the counts are unchanged.
# MA0089.3 keeps its name of 2024, MAFG::NFE2L1: NRF1 is an old name of NFE2L1, and another gene's.
# The common family and the usual name are not JASPAR's: a language model wrote their rules.
# releases, id, name, taxon, common family, usual name, former common family,
# whether the site may be a partner's, counts of A C G T
"""
# Of all matrices and of the vertebrates': Nucleic Acids Research 52, D174, and 54, D184.
PUBLISHED_COUNTS = {"2026": (2633, 1019), "2024": (2346, 879)}
CORRECTED_NAMES = {"MA0089.3": "MAFG::NFE2L1"}


def counts_of(motif) -> np.ndarray:
    return np.array([motif.counts[letter] for letter in "ACGT"]).T


def family_and_matrix(motif) -> tuple[str, np.ndarray]:
    matrix = counts_of(motif) / counts_of(motif).sum(axis=1, keepdims=True)
    sites = f"{consensus(matrix)}\n{consensus(reverse_complement(matrix))}"
    families = [one.strip() for one in motif.tf_family if one.strip()]
    return common_family(motif.matrix_id, motif.name, motif.tax_group, families, sites), matrix


def row_of(motif, vertebrates) -> str:
    (family, matrix), own = family_and_matrix(motif), "; ".join(motif.tf_family)
    former = (
        adopted(family, own, matrix, vertebrates) if motif.tax_group == "vertebrates" else family
    )
    is_borrowed = former != family or motif.matrix_id.split(".")[0] in PARTNERS_SITES
    family = former
    if motif.tax_group == "plants":
        family = plant_family(family, own, "; ".join(motif.tf_class))
    numbers = " ".join(f"{count:.10g}" for count in counts_of(motif).ravel())
    name = CORRECTED_NAMES.get(motif.matrix_id, motif.name)
    usual = usual_name(name, motif.tax_group, family, matrix)
    if motif.tax_group == "fungi" and family != name:  # Rap1 and Reb1 share a fold, but no site.
        family = usual.partition(" (")[0]
    names = family, usual, former * (former != family)
    cells = motif.matrix_id, name, motif.tax_group, *names, "yes" * is_borrowed, numbers
    return "\t".join(" ".join(cell.split()) for cell in cells)


def main() -> None:
    releases = defaultdict(list)
    for year, published in PUBLISHED_COUNTS.items():
        motifs = jaspardb(release=f"JASPAR{year}").fetch_motifs(collection=["CORE"])
        vertebrates = [family_and_matrix(one) for one in motifs if one.tax_group == "vertebrates"]
        if (counts := (len(motifs), len(vertebrates))) != published:
            raise SystemExit(f"JASPAR {year} has {counts} matrices here, and {published} in print")
        for motif in motifs:
            releases[row_of(motif, vertebrates)].append(year)
    lines = (f"{' '.join(releases[row])}\t{row}\n" for row in sorted(releases))
    TARGET.write_bytes(gzip.compress((HEADER + "".join(lines)).encode(), mtime=0))


if __name__ == "__main__":
    main()
