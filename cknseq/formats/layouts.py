"""What columns can mean, as data. Importing this loads no numpy.

A layout has a word for each column: its role, perhaps with a variety after ":", and with "?" if it
may be absent. After "..." more may follow. A table takes the first layout that every row fits. The
title "a&b" is a, where b is there too.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cknseq.errors import OptionError
from cknseq.files.reading import PathLike

Columns = Mapping[str, str | int]  # By role: a title, a number from 1, or "none".
Titles = str | int | Sequence[str]  # One column or several.


CONTRASTS = ("up:unchanged", "down:unchanged", "up:down", "down:up")
# What the numbers of a table of samples may be. `samples.normalisation` explains them.
VALUE_KINDS = ("counts", "signal", "logarithms", "binary", "changes", "ratios")
BINS = 5  # Into which `--groups` cuts a column of numbers.
PROMOTER = (400, 100)  # In bp, before and after the start of transcription.


@dataclass(frozen=True)
class Split:
    """`--contrast`, `--fdr` and `--min-change`."""

    contrast: str
    fdr: float = 0.05
    min_change: float = 0.0


class Choices(NamedTuple):
    """`--layout`, `--column`, `--positive`, the split, `--values`, `--top` and `--cluster`."""

    layout: str | None = None
    columns: Columns | None = None
    positive: str | None = None
    reads_labels: bool = True
    split: Split | None = None
    values: tuple[str, ...] = ()
    top: int | None = None
    cluster: str | int | None = None
    are_negatives: bool = False  # No option applies to their file, so no warning may ask for one.
    has_samples: bool = False  # Further columns are then read elsewhere, and none is unused.
    design: PathLike | None = None  # The sequences of the names in a table.
    mutant: str | None = None  # The column of each row's mutant.
    mutant_values: tuple[str, ...] = ()  # Those of its values, one for each of `values`.

    def paired(self, mutant_values: Titles | None = None, needs_values: bool = True) -> "Choices":
        """The choices of a command that takes pairs. To any other, `mutant` is no role."""
        columns = dict(self.roles)
        mutant = None if (given := columns.pop("mutant", "none")) == "none" else str(given)
        titles = [mutant_values] if isinstance(mutant_values, str | int) else mutant_values
        titles = tuple(map(str, () if titles is None else titles))
        if needs_values and (mutant is None) == bool(titles):
            raise OptionError("pairs need both --column mutant=COLUMN and --mutant-values COLUMN")
        return self._replace(columns=columns, mutant=mutant, mutant_values=titles)

    @property
    def by_title(self) -> "Choices":
        """Only the choices by which a line of titles can be known."""
        return self.only([role for role, name in self.roles.items() if not str(name).isdecimal()])

    @property
    def roles(self) -> Columns:
        return self.columns or {}

    def only(self, roles: Collection[str]) -> "Choices":
        """No choices but the columns of these roles."""
        return Choices(columns={role: name for role, name in self.roles.items() if role in roles})

    def without(self, roles: Collection[str]) -> "Choices":
        return self._replace(columns=self.only(set(self.roles) - set(roles)).columns)


class Layout(NamedTuple):
    columns: str
    first_position: int = 0
    own_titles: str = ""  # By which this tool's tables are known.

    @property
    def words(self) -> list[str]:
        return self.columns.removesuffix("...").replace("?", "").split()

    @property
    def min_width(self) -> int:
        return len(self.words) - self.columns.count("?")

    def allows(self, width: int) -> bool:
        return width >= self.min_width if self.columns.endswith("...") else width == self.min_width


class Schema(NamedTuple):
    """The layouts and titles of a kind of table, which needs all roles of one of `required`."""

    layouts: Mapping[str, Layout]
    titles: Mapping[str, str]
    required: tuple[str, ...]


def role_of(word: str) -> str:
    return word.partition(":")[0]


_BOUND = r"(\d{1,3}(?:,\d{3}){1,4}|\d{1,15})"
REGION = rf"([^\s,;]+)[:_-]{_BOUND}(?:[_-]|\.\.){_BOUND}(?:[(:]([+.-])\)?)?"
PLACEHOLDER = r"\.?|(?i:#?N/?A|NaN)|-1(\.0*)?"
_DIGITS = r"\d[\d,.'\u2019 \xa0\u202f]*+([eE][+-]?\d+)?"
_POSITION = rf"(?!\d++[.,](?!0*+$|\d{{3}}$)\d++$){_DIGITS}"  # No fraction, but 1.0 and 1,200.
CELLS = {
    "chrom": r"[1-9]\d?|\d*+\D.*",  # Beyond the first column, where it might be a start.
    "strand": r"[-+.*−–]?|'-|NA",
    "strand:homer": r"[-+01−–]|'-",
    **dict.fromkeys(["ref", "ref:spanning"], r"(?i)[ACGTUN]+|-"),
    "ref:any": r"[A-Za-z]+|[-.]",
    "alt": r"(?!rs\d)\D.*|0",
    "id:no_allele": r"(?i)(?![ACGTUN,]+$).*",
    **dict.fromkeys(["a1", "a2"], r"(?i)[ACGTUN]+|[-0.ID*]|<.+>"),
    **dict.fromkeys(["pos", "start", "end", "centre_start", "centre_end"], _POSITION),
    **dict.fromkeys(
        ["score", "signal", "signal:fractional", "number"],
        rf"[-+−]?\.?{_DIGITS}|-?[Ii]nf|{PLACEHOLDER}",
    ),
    **dict.fromkeys(["word", "name:word"], r"[^A-Za-z]*+[A-Za-z].*|\.?"),
    **dict.fromkeys(["region", "centre_region"], REGION),
}

LABEL_TITLES = {"label": "label bound labels class target y"}
SEQUENCE_TITLES = LABEL_TITLES | {
    "sequence": "sequence seq sequences seqs dna dnasequence",
    "name": "id name eventid seqid sequenceid peakid peak header",
}
CHANGE_TITLES = {  # Those of DESeq2, edgeR, limma, DiffBind, Seurat, scanpy and SnapATAC2.
    "change": "log2foldchange logfc log2fc fold&fdr avglog2fc lfc logfoldchanges avglogfc",
    "fdr": "padj fdr adjpval pvaladj qvalue qval pvalsadj adjustedpvalue adjpvalue padjust",
}
CLUSTER_TITLES = {  # Seurat's first. scanpy, presto and ArchR speak of groups.
    "cluster": "cluster group&names group&feature groupname clusters clusterid seuratclusters "
    "leiden louvain celltype"
}
GENE_TITLES = {  # Beside SYMBOL, Bioconductor's GENENAME is a description.
    "name": "geneid ensemblgeneid gene genes symbol genesymbol hgncsymbol genename id name "
    "names featurename feature&group"
}
PROTEIN_TITLES = "peptide peptides aaseq proteinsequence"

_BED3, _BED6 = "chrom start end", "chrom start end name score strand"
_STATISTICS = "signal number number"
_PEAK_LAYOUTS = {
    **dict.fromkeys(["GFF", "GTF"], Layout("chrom any word start end score strand ...", 1)),
    "FIMO": Layout("any any chrom start end strand score number ...", 1, "sequencename"),
    "MACS": Layout(
        f"{_BED3} length summit number number signal number name", 1, "abssummit pileup"
    ),
    "HOMER": Layout("name chrom start end strand:homer ...", 1, "peakid totalsubpeaks"),
    "SAF": Layout("name chrom start end strand", 1, "geneid"),
    "SAF+": Layout("name:word chrom start end strand ...", 1),  # A number may be UCSC's bin.
    "gappedPeak": Layout(f"{_BED6} centre_start centre_end any blocks any any {_STATISTICS}"),
    "BED12": Layout(f"{_BED6} any any any blocks block_sizes block_starts ..."),
    **{f"BED{n}": Layout(f"{_BED6} thick thick {'any ' * (n - 8)}...") for n in (11, 10, 9, 8)},
    "narrowPeak": Layout(f"{_BED6} {_STATISTICS} summit ..."),
    "broadPeak": Layout(f"{_BED6} {_STATISTICS} ..."),
    "BED7": Layout(f"{_BED6} thick ..."),
    "BED6": Layout(f"{_BED3} name score:any strand ..."),
    "SEACR": Layout(f"{_BED3} signal number centre_region"),
    "BED5": Layout(f"{_BED3} name score"),
    "BED5+": Layout(f"{_BED3} name:word score word ..."),  # In a run of numbers, none is a score.
    "bedGraph": Layout(f"{_BED3} signal:fractional"),
    "BED4": Layout(f"{_BED3} name"),
    "BED4+": Layout(f"{_BED3} name:word ..."),
    "BED3": Layout(f"{_BED3} ..."),
    "regions": Layout("region ..."),
}
_PEAK_TITLES = LABEL_TITLES | {
    "chrom": "chrom chr chromosome seqnames seqname sequencename contig genoname region&start "
    "chromosomescaffoldname&genestart chromosomename&startposition",
    "start": "chromstart start genostart genestart&chromosomescaffoldname "
    "startposition&chromosomename",
    "end": "chromend end stop genoend geneend&chromosomescaffoldname endposition&chromosomename",
    "region": "region regions locus loc coordinates featurename&adjustedpvalue "
    "names&pvalsadj gene&cluster&pvaladj",
    "name": "name peakid peakname id geneid&chr",
    "strand": "strand orientation",
    "signal": "signalvalue signal foldenrichment foldchange findpeaksscore",
    "score": "score peakscore",
    "summit": "abssummit summit relativesummitposition summitposition summitoffset pointsource "
    "peak&signalvalue peak&pvalue peak&qvalue",
    "length": "length width",
    "block_sizes": "blocksizes",
    "block_starts": "blockstarts chromstarts",
}
# A role that an option names, and those that would otherwise take precedence or stand in.
RIVALS = {"score": ["signal"], "summit": ["centre_region", "centre_start", "centre_end"]}
PEAKS = Schema(_PEAK_LAYOUTS, _PEAK_TITLES, (_BED3, "region"))

# a1 and a2 are alleles of which the table does not say which is REF.
_VARIANT_LAYOUTS = {
    "BED": Layout(f"{_BED3} ref:spanning alt id? ..."),
    "namedBED": Layout(f"{_BED3} id ref:spanning alt ..."),
    "ANNOVAR": Layout(f"{_BED3} ref:spanning alt ...", 1),
    "ChromBPNet": Layout("chrom pos ref alt id:no_allele? ...", 1),
    "PLINK": Layout("chrom id number pos a1 a2", 1),
    "VCF": Layout("chrom pos id:no_end ref:any alt ...", 1),
}
_VARIANT_TITLES = {
    "chrom": "chrom xchrom chr chromosome seqnames hmchrom",
    "pos": "pos position bp basepairlocation variantpos genpos",
    "start": "start chromstart",
    "end": "end chromend stop",
    "id": "id rsid rsids snp variantid name markername markerid",
    "ref": "ref reference refallele",
    "alt": "alt alternate alternative altallele",
    "a1": "effectallele a1 allele1 ea",
    "a2": "otherallele noneffectallele a2 allele2 allele0 nea oa",
}
_VARIANT_ROLES = "chrom pos ref alt", "chrom pos a1 a2", f"{_BED3} ref alt"
VARIANTS = Schema(_VARIANT_LAYOUTS, _VARIANT_TITLES, _VARIANT_ROLES)
