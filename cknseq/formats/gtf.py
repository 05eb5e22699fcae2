"""The genes of a GTF or GFF3 file, each with its start of transcription.

Features form trees, by `ID` and `Parent` or by `gene_id`. A tree is a gene if it holds a gene, a
transcript, an exon or a CDS. Each line is added to the root of its tree as it is read.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cache
from urllib.parse import unquote

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.genes import Gene

log = logging.getLogger(__name__)

_FEATURE = re.compile(r"[^\t]*\t[^\t]*\t[^\t]*[A-Za-z][^\t]*\t\d+\t\d+\t[^\t]*\t[^\t]\t[^\t]*\t")
_COMMON_PART = re.compile(r"[^\t]*+\t[^\t]*+\t(?:exon|(CDS)|\w*?(?:UTR|utr|codon))\t")
_COMMENT = re.compile(r'\s*"?(#|(track|browser)\s)')
_ATTRIBUTE = re.compile(r'[; "]*+(\w++)[= ]++"?+((?<=")[^"]*+|[^;\t]*+)')
_CANONICAL = re.compile("Ensembl_canonical|MANE.Select|RefSeq.Select")
_NAME_KEYS = "gene_name", "gene", "gene_symbol", "ref_gene_name"
_KIND_KEYS = "gene_type", "gene_biotype", "locus_type"
_KIND_IN_NOTE = re.compile(r"\w*(RNA|gene)")  # TAIR10's. Other notes are descriptions.
_ENTREZ = re.compile(r"(?i)gene_?id|entrez.*|ncbi_?gene")
_IDENTIFIER_KEY = re.compile(
    r"(?i)(?P<alias>.*(alias|synonym)e?s?)|(?P<reference>db_?xref)"
    r"|(?P<identifier>(?!exon|so_term|full|logic|.*parent)"
    r".*(id|name|symbol|locus_tag|gene|transcript)|locus|curie|entrez)"
)


class _Level(Enum):
    """What a type of feature is, as far as the Sequence Ontology's names tell."""

    GENE = r"(.*_|pseudo)?gene"
    TRANSCRIPT = r".*(rna|transcript)"
    PART = r".*exon|cds|.*utr|.*_codon"
    OTHER = r".*"


class _Evidence(IntEnum):
    """What tells a gene's start or its kind. The stronger replaces the weaker."""

    NONE = auto()
    PART = auto()
    CODING = auto()
    GENE = auto()
    TAG = auto()


@dataclass(slots=True)
class _Tree:
    """What the lines so far say of one root. `parent` is set if it turns out to have one."""

    gene: Gene
    start_from: _Evidence = _Evidence.NONE
    kind_from: _Evidence = _Evidence.NONE
    has_gene_line: bool = False
    parent: "_Tree | None" = None

    def place(self, start: int, evidence: _Evidence) -> None:
        is_earlier = start > self.gene.start if self.gene.reverse else start < self.gene.start
        if evidence > self.start_from or (evidence == self.start_from and is_earlier):
            self.gene.start, self.start_from = start, evidence

    def classify(self, kind: str, evidence: _Evidence) -> None:
        # Among types of transcripts the alphabet decides, so that the lines' order does not.
        is_tie = evidence == self.kind_from == _Evidence.PART and kind > self.gene.kind
        if kind and (evidence > self.kind_from or is_tie):
            self.gene.kind, self.kind_from = kind, evidence

    def adopt(self, child: "_Tree") -> None:
        child.parent, ours, theirs = self, self.gene, child.gene
        if ours.reverse == theirs.reverse:
            self.place(theirs.start, child.start_from)
        self.classify(theirs.kind, child.kind_from)
        ours.name = ours.name or theirs.name
        ours.identifiers += f"\n{theirs.id}{theirs.identifiers}"
        ours.aliases += theirs.aliases


def is_gtf(head: Sequence[Line]) -> bool:
    return any(_FEATURE.match(text) for _, text in head)


def parse_gtf(lines: Iterable[Line], source: str) -> list[Gene]:
    """The genes. Each starts where its canonical transcript does, or else at its first base."""
    forest, transcript, awaits_cds = _Forest(), "\n", False
    for number, line in lines:
        # Most lines are parts of the transcript above. Only its first CDS may add something.
        if transcript in line and (part := _COMMON_PART.match(line)):
            if not (awaits_cds and part[1]):
                continue
            awaits_cds = False
        cells = line.split("\t", 8)
        if len(cells) < 9 or not (cells[3].isdecimal() and cells[4].isdecimal()) or line[0] == "#":
            if line.startswith(("##FASTA", ">")):
                break
            if _COMMENT.match(line) or not line.strip("\t "):
                continue
            raise DataError.at(source, number, "GTF and GFF3 have nine columns, parted by tabs")
        mention = forest.add(cells, level := _level(cells[2]))
        if level in (_Level.GENE, _Level.TRANSCRIPT):
            transcript, awaits_cds = mention or "\n", "protein_id" not in line
    if not (genes := forest.genes(source)):
        raise DataError(
            f"{source} holds no gene, transcript, exon or CDS with a strand and an identifier, "
            "such as a gene_id or an ID"
        )
    return genes


class _Forest:
    def __init__(self) -> None:
        self._trees: dict[tuple[str, str], dict[str, _Tree]] = {}  # By chromosome and strand.
        self._roots: list[tuple[str, _Tree]] = []  # With their strands.
        self._references: dict[str, str] = {}
        self._nameless = 0

    def add(self, cells: list[str], level: _Level) -> str:
        """Add a line. For a transcript, return the text by which its parts refer to it."""
        chromosome, _, feature, left, right, _, strand, _, text = cells
        if level is _Level.OTHER and "Parent" not in text:
            return ""
        pairs = _attributes(text, level)
        values = dict(pairs)
        child, parent = self._links(values, feature, level)
        if not (child or parent):
            self._nameless += level is not _Level.OTHER
            return ""
        tree = self._tree(chromosome, strand, parent or child)
        if child and parent and level is not _Level.PART:
            self._attach(self._trees[chromosome, strand], child, tree)
        if level is not _Level.OTHER:
            is_gene = level is _Level.GENE and not parent
            evidence = _Evidence.GENE if is_gene else _Evidence.PART
            evidence = _Evidence.TAG if not is_gene and _CANONICAL.search(text) else evidence
            tree.place(int(right if strand == "-" else left) - 1, evidence)
            tree.has_gene_line |= is_gene
            _classify(tree, feature, level, values, is_root=not parent)
            _name(tree.gene, pairs, values, is_root=not parent)
        if level is not _Level.TRANSCRIPT:
            return ""
        return f"Parent={child}" if "ID" in values else f'"{values.get("transcript_id") or text}"'

    def genes(self, source: str) -> list[Gene]:
        roots = [
            (strand, tree)
            for strand, tree in self._roots
            if tree.parent is None and tree.start_from is not _Evidence.NONE
        ]
        stranded = [tree for strand, tree in roots if strand in ("+", "-")]
        if stranded and (count := len(roots) - len(stranded)):
            log.warning(f"{source}: {count:,} gene(s) have no strand, so no promoter")
        if stranded and self._nameless:
            log.warning(f"{source}: {self._nameless:,} line(s) have no identifier, and are skipped")
        _join_strays(stranded)
        return [tree.gene for tree in stranded if tree.parent is None]

    def _links(self, values: dict[str, str], feature: str, level: _Level) -> tuple[str, str]:
        """The identifiers of a feature and of its parent. Either may be empty."""
        gene, child = values.get("gene_id") or values.get("geneID", ""), values.get("ID", "")
        if "Parent" in values and feature != "gene":  # A gene's parent is an operon.
            return child, values["Parent"].partition(",")[0]
        if level is _Level.GENE or not gene:
            others = map(values.get, ("transcript_id", "locus_tag", "Name", "name", *_NAME_KEYS))
            return child or gene or next(filter(None, others), ""), ""
        # StringTie gives neighbours one gene_id, where a transcript runs through both.
        reference = values.get("ref_gene_id")
        if reference and self._references.setdefault(gene, reference) != reference:
            return child, reference
        return child, gene

    def _tree(self, chromosome: str, strand: str, key: str) -> _Tree:
        trees = self._trees.setdefault((chromosome, strand), {})
        if (tree := trees.get(key)) is None:
            tree = trees[key] = _Tree(Gene(key, chromosome=chromosome, reverse=strand == "-"))
            self._roots.append((strand, tree))
        while tree.parent:
            tree = tree.parent
        return tree

    @staticmethod
    def _attach(trees: dict[str, _Tree], key: str, root: _Tree) -> None:
        """Put a feature under `root`, with any parts that came before it in a sorted file."""
        earlier = trees.setdefault(key, root)
        if earlier is not root and earlier.gene.id == key and not earlier.parent:
            root.adopt(earlier)


def _join_strays(trees: list[_Tree]) -> None:
    """Give a gene its trans-spliced parts, and the features at its start that lack a link to it."""

    def marks(gene: Gene) -> list[tuple[object, ...]]:
        return [(gene.chromosome, gene.id), (gene.chromosome, gene.reverse, gene.start)]

    strays = {mark: tree for tree in trees if not tree.has_gene_line for mark in marks(tree.gene)}
    for tree in trees if strays else ():
        for stray in map(strays.get, marks(tree.gene)) if tree.has_gene_line else ():
            if stray and not stray.parent:
                tree.adopt(stray)


def _attributes(text: str, level: _Level) -> list[tuple[str, str]]:
    if (text := text.replace("\xa0", " ").strip())[:1] == '"':  # As a spreadsheet quotes a cell.
        text = text[1:].removesuffix('"').replace('""', '"')
    if pairs := _ATTRIBUTE.findall(text):
        return pairs
    if (word := text.rstrip(";")) in ("", "."):
        return []
    # AUGUSTUS writes no more than `g1` for a gene, and `g1.t1` for its transcript.
    gene = word if level is _Level.GENE else re.sub(r"\.t\d+$", "", word)
    return [("gene_id", gene), ("transcript_id", word)]


def _classify(
    tree: _Tree, feature: str, level: _Level, values: dict[str, str], is_root: bool
) -> None:
    """Note a gene's kind, from an attribute or else from the types of its features."""
    if tree.kind_from is _Evidence.TAG:
        return
    for key in (*_KIND_KEYS, "biotype") if is_root else _KIND_KEYS:
        tree.classify(values.get(key, ""), _Evidence.TAG)
    if is_root and _KIND_IN_NOTE.fullmatch(values.get("Note", "")):
        tree.classify(values["Note"].removesuffix("_gene"), _Evidence.TAG)
    if feature in ("CDS", "mRNA"):  # WormBase's predictions must not join its `protein_coding`.
        tree.classify("coding", _Evidence.CODING)
    elif level is not _Level.PART and feature not in ("gene", "transcript"):
        evidence = _Evidence.GENE if level is _Level.GENE else _Evidence.PART
        tree.classify(feature.removesuffix("_gene"), evidence)


def _name(gene: Gene, pairs: list[tuple[str, str]], values: dict[str, str], is_root: bool) -> None:
    if is_root or not gene.name:
        names = map(values.get, (*_NAME_KEYS, "Name") if is_root else _NAME_KEYS)
        gene.name = unquote(next((name for name in names if name and " " not in name), gene.name))
    if is_root:
        gene.id = values.get("gene_id") or gene.id
    identifiers: list[str] = []
    for key, value in pairs:
        if not (role := _role(key)) or value == gene.id or value == gene.name:
            continue
        if role == "alias":
            gene.aliases += unquote("\n" + value.replace(",", "\n"))
        elif role == "reference":
            identifiers += (form for text in value.split(",") for form in _reference_forms(text))
        elif not value.isdecimal() or _ENTREZ.fullmatch(key):
            identifiers += value.split(",")
    known = gene.identifiers + "\n"
    new = (f"\n{text}" for text in dict.fromkeys(identifiers) if f"\n{text}\n" not in known)
    gene.identifiers += unquote("".join(new))


def _reference_forms(reference: str) -> list[str]:
    """A cross-reference with and without its database. A bare number always means Entrez's."""
    database, _, accession = reference.partition(":")
    is_bare = accession.isdecimal() and not _ENTREZ.fullmatch(database)
    return [reference] if is_bare else [reference, accession]


@cache
def _level(feature: str) -> _Level:
    return next(level for level in _Level if re.fullmatch(level.value, feature.lower()))


@cache
def _role(key: str) -> str | None:
    """What an attribute holds, if that may name a gene."""
    return found.lastgroup if (found := _IDENTIFIER_KEY.fullmatch(key)) else None
