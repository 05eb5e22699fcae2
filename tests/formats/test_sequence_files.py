import bz2
import gzip
import hashlib
import lzma

import pytest
from Bio import SeqIO

from cknseq.errors import DataError
from cknseq.formats.sequence_file import read_sequences

A, B = "ACGTTGCAACGTAGGT", "GGGTTTAAACCCN"
FASTA = f">a first\n{A}\n>b\n{B}\n"


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "input.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_sequences(path, **options)

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        FASTA.rstrip(),
        FASTA.replace("\n", "\r\n"),
        FASTA.replace("\n", "\r"),
        FASTA.replace("\n", " \n\n"),
        FASTA.replace("\n", ",,\n"),
        FASTA.replace("T", "u").replace("G", "g"),
        FASTA.replace("first", "caf\xe9").encode("cp1252"),
        *(FASTA.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le")),
        *(module.compress(FASTA.encode()) for module in (gzip, bz2, lzma)),
        gzip.compress(FASTA[:20].encode())
        + gzip.compress(FASTA[20:].encode())
        + gzip.compress(b""),
        f"\ufeff>a\n{A}\n\ufeff>b\n{B}\n",
        f"My peaks\n; comment\n> a\n{A[:5]} {A[5:9]}\n{A[9:]}\n# more\n>b\n{B}",
        f'">a x, y"\n"{A}"\n">b"\n"{B}"\n',
        f">a {A}\n>b {B}\n",
        f"@a x\n{A}\n+\n{'>' * len(A)}\n@b\n{B}\n+b\n{'@' * len(B)}\n",
        f"name,sequence\na,{A}\nb,{B}\n",
        f"Peaks of May\n\nID;Score;Sequence\na;1,5;{A}\n;;\nb;2,5;{B}\n",
        f'"id" "seq"\n"1" "a" "{A}"\n"2" "b" "{B}"\n',
        f"#name\tseq\na\t{A}\n#name\tseq\nb\t{B}\n",
        f"a\t{A}\nb\t{B}\n",
        f"chr1\t1\t17\ta\t0\t+\t-1\t{A}\nchr1\t30\t43\tb\t0\t+\t-1\t{B}\n",
        f"id,target,sequence\na,CTCF,{A}\nb,CTCF,{B}\n",
    ],
)
def test_an_ordinary_file_reads_as_its_clean_form(content, read):
    records = read(content)
    assert (records.names, list(records.sequences.strings())) == (["a", "b"], [A, B])
    assert records.labels is None


@pytest.mark.parametrize("header", ["", "sequence\n", "x\n"])
def test_one_sequence_a_line(header, read):
    records = read(f"{header}ACG\n{A}\n{B}\n")
    assert (records.names, list(records.sequences.strings())) == (["1", "2", "3"], ["ACG", A, B])


@pytest.mark.parametrize(
    "content",
    [
        f"FoldID\tEventID\tseq\tBound\nA\ta\t{A}\t1\nA\tb\t{B}\t0\n",
        f">a {A} 1\n>b {B} 0\n",
        f">a class:1\n{A}\n>b class:0\n{B}\n",
        f"label,id,sequence\nTRUE,a,{A}\nFALSE,b,{B}\n",
        f'"","name","seq","y"\n"1","a","{A}",1.0\n"2","b","{B}",-1\n',
        f"a,{A},1\nb,{B},0\n",
    ],
)
def test_labels(content, read):
    records = read(content)
    assert (records.names, records.labels.tolist()) == (["a", "b"], [True, False])
    assert list(records.sequences.strings()) == [A, B]


def test_repeated_names_and_empty_records_are_kept(read):
    records = read(f">a\n{A}\n>a a cat\n>a\n{A}\n")
    assert records.sequences.lengths.tolist() == [len(A), 0, len(A)]


def test_masking(read):
    assert list(read(">a\nACgtAC\n", mask_lowercase=True).sequences.strings()) == ["ACNNAC"]


def test_the_digest_is_that_of_the_stored_bytes(read):
    content = gzip.compress(FASTA.encode() * 5000)
    assert read(content).sha256 == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no sequences"),
        ("id,sequence\n", "no sequences"),
        (gzip.compress(FASTA.encode() * 50)[:-12], "cut short"),
        (">p\nMKVLAAGIVGLLLAQ\n", "line 2: 'L'.*protein"),
        (">p\nMKVHHRWSDNMKVHHRWSD\n", "protein"),
        ("MKVLAAGIVGLLLAQ\nMKVLAAGIVGLLLAQ\n", "protein"),
        (f"@r1\n{A}\n+\nIII\n", "broken FASTQ"),
        ("track name=x\nchr1\t100\t200\tpeak\n", "peak coordinates"),
        ("##fileformat=VCFv4.2\n", "VCF"),
        ("<!DOCTYPE html>\n<p>Not found</p>", "web page"),
        (b"PK\x03\x04abc", "cut short or damaged"),
        (bytes(range(1, 256)) + bytes(9), "binary"),
        (f">a\n{A}\n>b\nACGT--ACGT\n", "line 4.*gap"),
        (f">a\n{A}>b\n{B}\n", "line 2.*joined"),
        (f"{A}\n>b\n{B}\n", "line 1.*before any"),
        (f"seq,label\n{A},1\n{B},2\n", "line 3: '2' is no label"),
        (f"seq,label\n{A},1\n{A},0\n{B}\n", "line 4: '' is no label"),
        (f">a {A} 1\n>b {B}\n", "record 2.*no label"),
        (f"ref,alt\n{A},{A}\n", "'ref' and 'alt' both hold DNA"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(content, cause, read):
    with pytest.raises(DataError, match=cause):
        read(content)


def test_real_fasta_files_agree_with_biopython(real_data):
    folder = real_data / "formats/biopython_fasta"
    for path in [*folder.glob("*.nu"), folder / "f002", real_data / "other/nfe2/tr.fa"]:
        ours, theirs = read_sequences(path), list(SeqIO.parse(path, "fasta"))
        assert ours.names == [record.id for record in theirs]
        assert list(ours.sequences.strings()) == [str(record.seq).upper() for record in theirs]
    for path in folder.glob("*.pro*"):
        with pytest.raises(DataError, match="protein"):
            read_sequences(path)


def test_real_labelled_files(real_data):
    deepbind = read_sequences(next((real_data / "encode").glob("MYC*_B.seq.gz")))
    assert (len(deepbind), deepbind.labels.sum()) == (1000, 500)
    ezh2 = read_sequences(real_data / "other/ezh2/Test_seq.csv.gz")
    assert set(ezh2.sequences.lengths) == {101}
    assert 0.4 < ezh2.labels.mean() < 0.6


def test_a_dot_in_a_read_is_an_uncalled_base(tmp_path, caplog):
    (path := tmp_path / "reads.fa").write_text(">a\nTGTCGT..CAGTAGAT\n>b\nTTTTATGATTGATTAC\n")
    assert next(iter(read_sequences(path).sequences.strings())) == "TGTCGTNNCAGTAGAT"
    assert "2 dots are read as N" in caplog.text


@pytest.mark.parametrize(
    ("row", "count"), [(",,(log2)", 2), ("-,-,RPM", 2), (",,-", 2), ("c,,3", 3), ("c,,NA", 3)]
)
def test_a_row_of_units_is_no_record(tmp_path, row, count):
    (tmp_path / "table").write_text(f"id,seq,activity\n{row}\na,ACGTACGT,1.5\nb,TTGACGTA,2\n")
    assert len(read_sequences(tmp_path / "table")) == count


@pytest.mark.parametrize(
    "odd",
    ["", f"@w x\n{A[:5]}\n{A[5:]}\n+\n@IIII\n{'I' * 11}\n", f"@t\n{B}\n+t\n{'@' * 13}\n\n"],
    ids=["plain", "wrapped", "titled"],
)
def test_fastq_of_many_blocks_is_read_as_biopython_does(odd, read, tmp_path):
    usual = "".join(f"@r{n} 1:N\n{A[n % 7 :]}\n+\n{'@' * (16 - n % 7)}\n" for n in range(30_000))
    records = read(usual + odd + usual)
    expected = list(SeqIO.parse(tmp_path / "input.txt", "fastq"))
    assert records.names == [one.id for one in expected]
    assert list(records.sequences.strings()) == [str(one.seq) for one in expected]
