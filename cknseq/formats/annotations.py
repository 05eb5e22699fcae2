"""What stands in for a GTF: a BED of genes or start sites, and a FASTA of promoters."""

import logging
import re
from collections.abc import Iterable, Sequence

import numpy as np

from cknseq.errors import DataError
from cknseq.files.reading import Line
from cknseq.formats.bed import find_intervals, parse_intervals
from cknseq.formats.fasta import parse_fasta
from cknseq.formats.genes import Gene
from cknseq.formats.layouts import Choices
from cknseq.limits import WINDOW_RANGE
from cknseq.sequences import Alphabet, Sequences
from cknseq.sequences.alphabet import INVALID

log = logging.getLogger(__name__)

# Between the identifiers in a name. bedtools adds a place and a strand, and UCSC `_up_1000_…`.
_SEPARATOR = re.compile(r'::|_up_\d+_|\([-+.]?\)|[\s|;,="]')
_IDENTIFIER_TITLE = re.compile(
    r".*(gene|transcript).*(id|name)|genes?|.*symbol|.*entrez.*|locustag"
)
_FIRST_PROMOTER = re.compile(r"(?m)^(.+)_1$")  # EPD numbers a gene's promoters, the main one first.
_EMPTY = "", ".", "*", "NA"
_NO_SEQUENCE = "Sequenceunavailable"  # BioMart's.


def parse_bed_genes(head: Sequence[Line], lines: Iterable[Line], source: str) -> list[Gene]:
    """The genes of a BED. Rows of one name, chromosome and strand join, at the first start."""
    found = find_intervals(head, source, Choices())
    if found is None or found.width < 4 or parse_intervals(found, Choices()).layout[:3] == "GFF":
        raise DataError(
            f"{source} is no annotation: GTF and GFF3 have nine columns, parted by tabs; BED has "
            "a chromosome, start, end, name, score and strand; promoters are FASTA"
        )
    intervals = parse_intervals(table := found.of(lines), Choices())
    strands = table.cells(intervals.roles.get("strand"))
    if not (rows := [row for row, strand in enumerate(strands) if strand not in _EMPTY]):
        raise DataError(
            f"{source} gives no strands, which promoters need; BED has them in column 6"
        )
    if len(rows) < len(strands):
        log.warning(f"{source}: {len(strands) - len(rows):,} row(s) have no strand, so no promoter")
    starts = np.where(intervals.reverse, intervals.ends - 1, intervals.starts).tolist()
    unused = sorted(set(range(table.width)) - set(intervals.roles.values()))
    titled = [column for column in unused if _IDENTIFIER_TITLE.fullmatch(table.keys[column])]
    names = intervals.names if "name" in intervals.roles else table.cells(next(iter(titled), None))
    identifiers = [names, *map(table.cells, titled)]
    further = [table.cells(column) for column in unused if column not in titled]
    genes: dict[tuple[str, str, bool], Gene] = {}
    for row in rows:
        chromosome, reverse = intervals.chromosomes[row], bool(intervals.reverse[row])
        name = names[row] or f"{chromosome}:{starts[row] + 1}"
        new = Gene(name, chromosome=chromosome, start=starts[row], reverse=reverse)
        gene = genes.setdefault((name, chromosome, reverse), new)
        gene.start = (max if reverse else min)(gene.start, new.start)
        words = (word for cells in identifiers for word in _SEPARATOR.split(cells[row]))
        gene.identifiers += "".join(f"\n{word}" for word in words if word not in _EMPTY)
        gene.aliases += _words(" ".join([name, *(cells[row] for cells in further)]))
    if len(genes) < len(rows):
        log.info(f"{source}: {len(rows):,} rows give {len(genes):,} genes, each at its first start")
    return list(genes.values())


def parse_fasta_genes(
    chunks: Iterable[Line], source: str, alphabet: Alphabet, mask_lowercase: bool
) -> tuple[list[Gene], Sequences]:
    """The genes of a FASTA, and their promoters. A header has an identifier, and then aliases."""
    genes, promoters, skipped = dict[str, Gene](), list[bytes](), 0
    for header, text in parse_fasta(chunks, source, lambda *_: None):
        name = _SEPARATOR.split(header.strip())[0]
        if len(text) > WINDOW_RANGE[1]:
            raise DataError(
                f"{source}, record {name!r}: {len(text):,} letters are too many for a promoter; "
                "give a genome as --genome"
            )
        if name in genes or not name or text in ("", _NO_SEQUENCE):
            skipped += 1
            continue
        if INVALID in (codes := alphabet.encode(text, mask_lowercase)):
            symbol = text[codes.index(INVALID)]
            raise DataError(f"{source}, record {name!r}: {symbol!r} is no letter of a promoter")
        whole_name, *_ = header.split()
        identifiers = "\n".join([whole_name, *_SEPARATOR.split(whole_name)])
        genes[name] = Gene(name, identifiers=identifiers, aliases=_words(header))
        promoters.append(codes)
    if not genes:
        raise DataError(f"{source} holds no promoter with a name and a sequence")
    if skipped:
        log.warning(
            f"{source}: {skipped:,} record(s) are skipped, since they repeat an earlier one's "
            "gene, or lack a name or a sequence"
        )
    joined = np.frombuffer(bytearray().join(promoters), np.uint8)
    return list(genes.values()), Sequences.of_lengths(joined, list(map(len, promoters)), alphabet)


def _words(text: str) -> str:
    """The words with a letter, each on a line. A number may be a score or a position."""
    words = "".join(f"\n{word}" for word in _SEPARATOR.split(text) if word.lower() != word.upper())
    return _FIRST_PROMOTER.sub(r"\g<0>\n\1", words)
