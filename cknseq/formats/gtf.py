"""The genes of a GTF or GFF3 file, each with its start of transcription."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from cknseq.errors import DataError
from cknseq.files.reading import PathLike, TextFile, lines_of

_ATTRIBUTE = re.compile(r'(\w+)[ =]"?([^";]*)')
_CANONICAL = re.compile("Ensembl_canonical|MANE.Select|RefSeq.Select")
_GENES = "gene", "ncRNA_gene", "pseudogene", "protein_coding_gene"
_PARTS = "transcript", "mRNA", "exon", "CDS"


@dataclass
class Gene:
    """`start` is the first base that is transcribed, counted from 0."""

    id: str
    name: str
    kind: str
    chromosome: str
    start: int
    reverse: bool
    is_canonical: bool = False


def read_genes(path: PathLike) -> list[Gene]:
    """A gene starts where its canonical transcript does, or else where its first part does."""
    file, genes, has_genes = TextFile(path), dict[str, Gene](), False
    for number, line in lines_of(file.chunks()):
        if line.startswith("##FASTA"):
            break
        cells = line.split("\t", 8)
        if line.lstrip().startswith(("#", "track", "browser")):
            continue
        if len(cells) < 9 or not (cells[3].isdecimal() and cells[4].isdecimal()):
            raise DataError.at(file.name, number, "GTF and GFF3 have nine columns, parted by tabs")
        is_gene = cells[2] in _GENES
        is_canonical = cells[2] in _PARTS[:2] and bool(_CANONICAL.search(cells[8]))
        has_genes |= is_gene
        if not (is_gene or is_canonical or (cells[2] in _PARTS and not has_genes)):
            continue
        values, reverse = dict(_ATTRIBUTE.findall(cells[8])), cells[6] == "-"
        key = values.get("ID" if is_gene else "Parent") or values.get("gene_id", "")
        start = int(cells[4] if reverse else cells[3]) - 1
        if (gene := genes.get(key)) is None and key:
            name = values.get("gene_name") or values.get("gene") or values.get("Name", "")
            kind = (
                values.get("gene_type") or values.get("gene_biotype") or values.get("biotype", "")
            )
            genes[key] = Gene(
                values.get("gene_id", key),
                unquote(name),
                kind,
                cells[0],
                start,
                reverse,
                is_canonical,
            )
        elif (
            gene
            and not gene.is_canonical
            and (gene.chromosome, gene.reverse) == (cells[0], reverse)
        ):
            earliest = max(gene.start, start) if reverse else min(gene.start, start)
            gene.start, gene.is_canonical = start if is_canonical else earliest, is_canonical
    if not genes:
        raise DataError(f"{file.name} holds no gene, transcript or exon with a gene_id or an ID")
    return list(genes.values())
