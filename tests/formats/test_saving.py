"""Every kind of file, as every kind of program saves it, reads as its clean form."""

import bz2
import csv
import gzip
import io
import lzma
import re
import tarfile
from contextlib import suppress

import openpyxl
import pytest
from samples import FASTA, SAMPLES, genome, motifs, peaks, sequences, sheet, variants, zipped

import cknseq
from cknseq.errors import DataError
from cknseq.formats.sequence_file import Reader


def cells(text):
    rows = [line.split("\t") for line in text.splitlines()]
    return [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]


def through_csv(text, **dialect):
    saved = io.StringIO()
    csv.writer(saved, **dialect).writerows(cells(text))
    return saved.getvalue()


def as_number(cell):
    with suppress(ValueError):
        return float(cell)
    return cell or None


def workbook(*texts):
    book, saved = openpyxl.Workbook(), io.BytesIO()  # Its first sheet stays empty.
    for text in texts:
        page = book.create_sheet()
        for row in cells(text):
            page.append(list(map(as_number, row)))
    book.save(saved)
    return saved.getvalue()


def decimal_commas(text):
    return re.sub(
        r"(?<=\t)(\d+)\.(\d+)(?=[\t\n])|^(0)\.(\d+)",
        lambda n: n[0].replace(".", ","),
        text,
        flags=re.M,
    )


SAVERS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in members": lambda text: b"".join(
        gzip.compress(one.encode()) for one in (text[:9], text[9:], "")
    ),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zip": lambda text: zipped({"folder/": "", "folder/a": text, "__MACOSX/._a": "\0"}),
    "gzip in a zip": lambda text: zipped({"a.gz": gzip.compress(text.encode())}),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: ("\ufeff" + text).encode("utf-32-be"),
    "CRLF twice": lambda text: text.replace("\n", "\r\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "blank lines at the ends": lambda text: f"\n \n{text}\n\t\n",
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "indented": lambda text: re.sub(r"(?m)^", "  ", text),
    "tabs as spaces": lambda text: text.replace("\t", "    "),
    "a web page's spaces": lambda text: text.replace("\t", " \xa0 "),
    "hidden marks": lambda text: re.sub(r"(\w{3})", "\\1\u200b", text).replace("\n", "\u200e\n"),
    "Excel text": lambda text: through_csv(text, delimiter="\t").encode("utf-16"),
    "Excel CSV": lambda text: through_csv(text).encode("utf-8-sig"),
    "European CSV": lambda text: through_csv(decimal_commas(text), delimiter=";"),
    "all in quotes": lambda text: through_csv(text, delimiter="\t", quoting=csv.QUOTE_ALL),
    "workbook": workbook,
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_saved_file_reads_as_the_clean_one(kind, saver, saved):
    read, text = SAMPLES[kind]
    clean = read(saved(text))
    assert read(saved(SAVERS[saver](text))) == clean


def numbered(form, title=""):
    return title + "".join(form.format(n, line) for n, line in enumerate(FASTA.splitlines(), 1))


@pytest.mark.parametrize(
    "text",
    [
        numbered('"{}" "{}"\n', '"x"\n'),
        numbered('"{}","{}"\n', '"","x"\n'),
        numbered('[{}] "{}"\n'),
        numbered("{},{}\n", ",0\n"),
        FASTA.replace("ACGTTGCAACGT\nAGGT", "   1 acgttgcaac gt\n  13 AGGT"),
    ],
    ids=["write.table", "write.csv", "print", "pandas", "GenBank"],
)
def test_fasta_from_r_and_the_web(text, saved):
    clean = sequences(saved(FASTA))
    assert sequences(saved(text)) == clean


@pytest.mark.parametrize("minus", ["−", "–", "'-"])
def test_a_minus_strand_as_word_and_excel_spell_it(minus, saved):
    text = SAMPLES["BED"][1]
    clean = peaks(saved(text))
    assert peaks(saved(text.replace("-", minus))) == clean


def test_a_sheet_from_r_with_row_names(saved):
    text = '"experiment" "path"\n"1" "a b" "/a.fa"\n"2" "c" "/c.fa"\n'
    assert [one["experiment"] for one in sheet(saved(text))] == ["a b", "c"]


def tarred():
    saved = io.BytesIO()
    with tarfile.open(fileobj=saved, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.fa"))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (sequences, workbook(FASTA, FASTA), "2 filled sheets"),
        (sequences, zipped({"a": FASTA, "b": FASTA}), "zip archive of 2 files"),
        (sequences, zipped({"xl/workbook.xml": "<"}), "damaged"),
        (sequences, tarred(), "tar archive"),
        (peaks, b"\xeb\xf2\x89\x87\x04\0", "bigBed"),
        (peaks, "1\t1.23E+08\t1.23E+08\n", "spreadsheet has rounded"),
        (sequences, FASTA * 20 + "\0" * 600, "damaged"),
        (sheet, 'experiment,path,note\na,/a,"5 ml\nb,/b,x\n', "line 2: a quote"),
        (motifs, "<!DOCTYPE html>\n<p>MEME</p>", "web page"),
        (motifs, SAMPLES["MEME"][1].replace("= ACGT", ' "x"\nA ~ T\nm ~ G\nEND ALPHABET'), "AGTm"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_what_is_ambiguous_or_foreign_is_named(read, content, cause, saved):
    with pytest.raises(DataError, match=cause):
        read(saved(content))


REFUSED = {
    "fa01": "alignment gap",
    "Arnt.sites": "holds sequences",
    "meme_custom_alph.txt": "alphabet is ACGMTm",
}


def test_each_real_file_is_read_or_refused_for_a_true_reason(real_data):
    def fasta(path):
        is_protein = re.search(r"\.pro|protein|f001|f003|fa01", path.name)
        return Reader.of(None, None, alphabet="protein" if is_protein else "dna").read(path)

    readers = {"biopython_fasta": fasta, "biopython_bed": lambda path: peaks(path)[0]}
    paths = [path for path in (real_data / "formats").rglob("*") if path.is_file()]
    assert len(paths) > 50
    for path in paths:
        read = readers.get(path.parent.name, cknseq.read_motifs)
        if path.name in REFUSED:
            with pytest.raises(DataError, match=REFUSED[path.name]):
                read(path)
        else:
            assert len(read(path))


A, B = "ACGTTGCAACGT", "GGGTTTAAACCC"
PEAK, MOTIF = "1 100 300 p 0 - 2.5 -1 -1 30", ">m\n8 0 1 1\n0 9 1 0\n2 2 6 0\n0 0 0 10\n5 5 0 0"
CALLS = "chrom pos id ref alt\n1 100 r A C"


def places(path):
    chromosomes, _, (starts, _, centres, reverse, _) = peaks(path)
    return chromosomes, starts, centres, reverse


def unnamed(path):
    return sequences(path)[1:]


def matrices(path):
    return [matrix for _, matrix in motifs(path)]


def proteins(path):
    return list(Reader.of(None, None, alphabet="protein").read(path).sequences.strings())


@pytest.mark.parametrize(
    ("read", "text", "clean"),
    [
        (places, ",chrom,start,end\n0,1,100,300\n1,1,400,500", "1 100 300\n1 400 500"),
        (places, ",seqnames,start,end,width,strand\n1,1,101,300,200,-", "1 100 300 p 0 -"),
        (places, "Peak name,chr,start,end,strand\npeak 1,1,100,300,-", "1 100 300 p 0 -"),
        (places, f"chr start end name score strand fold p q peak\n{PEAK}", PEAK),
        (places, f"#chrom chromStart chromEnd\n{PEAK}", PEAK),
        (places, f"0 1 2 3 4 5 6 7 8 9\n{PEAK}", PEAK),
        (places, ",0,1,2\n0,1,100,300\n1,1,400,500", "1 100 300\n1 400 500"),
        (places, 'chr start end\n"a" 1 100 300\n"b" 2 400 500', "1 100 300\n2 400 500"),
        (places, "1 0 300 300\n2 0 500 500\n3 0 700 700", "1 0 300\n2 0 500\n3 0 700"),
        (places, PEAK.replace(" ", "\t") + ";;", PEAK),
        (places, '"' + PEAK.replace(" ", ",") + '"', PEAK),
        (peaks, "1 1 9 p 1,000\n1 1 9 q 999", "1 1 9 p 1000\n1 1 9 q 999"),
        (variants, ",CHROM,POS,ID,REF,ALT\n0,1,100,r,A,C", CALLS),
        (variants, "Variant ID,Chr,Position,Ref,Alt\nr,1,100,A,C", CALLS),
        (variants, "sep=,\nV1,V2,V3,V4,V5\n1,100,r,A,C", CALLS),
        (unnamed, f'"","name","seq"\n"1",">a","{A}"\n"2",">b","{B}"', f"{A}\n{B}"),
        (unnamed, f",name,label,seq\n0,>a,1,{A}\n1,>b,0,{B}", f">a {A} 1\n>b {B} 0"),
        (sequences, f'">a","{A}"\n">b","{B}"', f">a\n{A}\n>b\n{B}"),
        (sequences, f"name,tag\nx,{A}\ny,{B}", f">x\n{A}\n>y\n{B}"),
        (sequences, f"id,seq,label,note\n1,a,{A},T,\n2,b,{B},F,", f">a {A} 1\n>b {B} 0"),
        (proteins, "Epitope,Class\nMKVLAAGIW,1\nMKVLLLPQ,0", "MKVLAAGIW\nMKVLLLPQ"),
        (genome, f">a;;\n{A};;", f">a\n{A}"),
        (
            matrices,
            '"","V1","V2","V3","V4","V5"\n"1",.8,0,.2,0,.5\n"2",0,.9,.2,0,.5\n"3",.1,.1,.6,0,0\n"4",.1,0,0,1,0',
            MOTIF,
        ),
        (matrices, ",0,1,2,3,4\nA,8,0,2,0,5\nC,0,9,2,0,5\nG,1,1,6,0,0\nT,1,0,0,10,0", MOTIF),
        (matrices, MOTIF.replace(">m", "0 1 2 3").replace(" ", ","), MOTIF),
        (
            matrices,
            ">m\n.1 .7 .1 .099\n.1 .1 .7 .101\n.1 .1 .1 .7\n.7 .1 .1 .1",
            "A C G T\n.1 .7 .1 .099\n.1 .1 .7 .101\n.1 .1 .1 .7\n.7 .1 .1 .1",
        ),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_tables_from_pandas_and_r(read, text, clean, saved):
    expected = read(saved(clean))
    assert read(saved(text)) == expected


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (sequences, f'id,seq,note\na,{A},"5 inch\nb,{B},6"\nc,{A},x', "line 2: a quote"),
        (peaks, PEAK.replace(" ", "\t").replace("p", '"p'), "line 1: a quote"),
        (sequences, f">a,{A},1,x", "only a label may follow"),
        (variants, "chrom,pos,ref,alt\n1,100,A,C,T", "quotes around"),
        (peaks, "1;1,23E+08;1,24E+08", "spreadsheet has rounded"),
        (motifs, MOTIF.replace("2 2 6 0", "NA NA NA NA"), "line 4.*no number"),
        (motifs, MOTIF.replace("6 0", "6 #VALUE!"), "line 4.*no number"),
        (motifs, MOTIF.replace("0 0 0 10", "1,200 800 0 0"), "line 5.*ambiguous"),
        (motifs, "MOTIF m\nletter-probability matrix:\n1 0 0 0\n1 0 NA 0", "line 4.*no number"),
        (sheet, "experiment,path,test,test\na,/a,/t,", "two columns are titled 'test'"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_what_would_be_lost_in_silence_is_refused(read, text, cause, saved):
    with pytest.raises(DataError, match=cause):
        read(saved(text))


def test_rows_that_look_like_comments_are_counted(saved, caplog):
    assert sequences(saved(f"id,seq\n#NAME?,{A}\nb,{B}\n# a note"))[0] == ["b"]
    assert "1 row(s) start with '#'" in caplog.text
