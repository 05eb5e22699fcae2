"""A small clean file of each kind that is read, and a comparable form of what reading gives."""

import io
import zipfile

import numpy as np

from cknseq.files.reading import TextFile
from cknseq.formats.genome import Genome
from cknseq.formats.motif_file import read_motifs
from cknseq.formats.peaks import read_intervals
from cknseq.formats.sequence_file import read_sequences
from cknseq.formats.variants import read_variants
from cknseq.workflow.sheet import read_sheet

MATRIX = [[8, 0, 1, 1], [0, 9, 1, 0], [2, 2, 6, 0], [0, 0, 0, 10], [5, 5, 0, 0]]
ROWS = "".join("\t".join(str(count / 10) for count in row) + "\n" for row in MATRIX)
LETTER_ROWS = "".join(
    f"{letter}\t[\t" + "\t".join(map(str, row)) + "\t]\n"
    for letter, row in zip("ACGT", zip(*MATRIX, strict=True), strict=True)
)
METADATA = (
    "File accession\tFile format\tOutput type\tFile assembly\tExperiment accession\tAssay\t"
    "Biosample term name\tExperiment target\tmd5sum\tFile download URL\tFile Status\n"
    "F1\tbed narrowPeak\tIDR thresholded peaks\tGRCh38\tE1\tTF ChIP-seq\t"
    "K562\tX-human\t0\tu\treleased\n"
)
FASTA = ">a first\nACGTTGCAACGT\nAGGTacgt\n>b\nGGGTTTAAACCCN\n>c\nTTGACCACCAGAGG\n"


def sequences(path):
    records = read_sequences(path)
    labels = None if records.labels is None else records.labels.tolist()
    return records.names, list(records.sequences.strings()), labels


def peaks(path):
    found = read_intervals(path)
    columns = found.starts, found.ends, found.centres, found.reverse, np.nan_to_num(found.signals)
    return found.chromosomes, found.names, [column.tolist() for column in columns]


def genome(path):
    opened = Genome(path)
    whole = opened.fetch(opened.chromosomes.offsets[:-1], opened.chromosomes.lengths, True)
    return opened.chromosomes.names, list(whole.strings())


def variants(path):
    return list(read_variants(TextFile(path)))


def motifs(path):
    return [(one.name, np.round(one.probabilities, 6).tolist()) for one in read_motifs(path)]


def sheet(path):
    return list(read_sheet(path).values())


SAMPLES = {
    "FASTA": (sequences, FASTA),
    "table": (
        sequences,
        "id\tsequence\tlabel\na\tACGTTGCAACGT\t1\nb\tGGGTTTAAACCCN\t0\nc\tTTGACCACCAGAGG\t1\n",
    ),
    "genome": (genome, FASTA),
    "BED": (peaks, "1\t100\t300\tp\t5\t+\n2\t100000\t100200\tq\t7\t-\nX\t5\t90\tr\t6\t+\n"),
    "narrowPeak": (
        peaks,
        "chr1\t100\t300\tp\t0\t.\t2.5\t-1\t-1\t30\nchr2\t100000\t100200\tq\t0\t.\t3.25\t-1\t-1\t-1\n"
        "chr2\t5\t90\tr\t0\t.\t1\t-1\t-1\t7\n",
    ),
    "VCF": (
        variants,
        '##fileformat=VCFv4.2\n##INFO=<ID=DP,Number=1,Description="Depth, raw">\n'
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n1\t100000\trs1\tA\tC,T\t.\tPASS\tDP=3;X=1\n"
        "2\t77\t.\tGT\tG\t9.5\t.\t.\nX\t5\trs3\tT\t<DEL>\t.\t.\t.\n",
    ),
    "MEME": (
        motifs,
        "MEME version 4\n\nALPHABET= ACGT\n\nMOTIF m x\nletter-probability matrix: w= 5\n"
        f"{ROWS}\nMOTIF n\nletter-probability matrix: alength= 4 w= 5 nsites= 20\n{ROWS}",
    ),
    "JASPAR": (motifs, f">m\tx\n{LETTER_ROWS}>n\ty\n{LETTER_ROWS}"),
    "HOMER": (motifs, f">ACGTM\tm\t6.1\t-300\t0\tT:5.0(9%),B:1\n{ROWS}>ACGTM\tn\t5\n{ROWS}"),
    "TRANSFAC": (
        motifs,
        "ID\tm\nXX\nP0\tA\tC\tG\tT\n"
        + "".join(f"0{n}\t{row}\tN\n" for n, row in enumerate(ROWS.splitlines(), 1))
        + "XX\n//\n",
    ),
    "sheet": (sheet, "experiment\tpath\tfactor\nELK1\t/a.fa\tX\nb\t/b.fa\tX\nc\t/c.fa\tY\n"),
}


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()
