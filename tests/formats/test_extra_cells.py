"""A row with an extra cell is refused at its line, and ragged files are still read."""

import pytest
from samples import peaks, sequences, variants

from cknseq.errors import DataError
from cknseq.formats import variants as variant_files
from cknseq.formats.sequence_file import Reader

A = "ACGTTGCAACGT"


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (tmp_path / "table").write_text("\n".join(filter(None, lines)))
        return tmp_path / "table"

    return save


@pytest.fixture
def genes(world, tmp_path):
    (tmp_path / "genes.gtf").write_text('chr1\tx\tgene\t5000\t6000\t.\t+\t.\tgene_id "g";\n')
    return Reader.of(world.genome, None).with_genes(tmp_path / "genes.gtf", None).read


@pytest.mark.parametrize("place", [0, 1, 1201], ids=["first", "second", "last"])
@pytest.mark.parametrize(
    ("read", "titles", "row"),
    [
        ("genes", "gene,symbol,logFC,FDR", "g,{},1.5,0.01"),
        ("genes", "gene,transcript,symbol", "g,t,{}"),
        ("genes", "symbol,logFC,FDR", "g,{},1.5,0.01"),  # With R's row names.
        (peaks, "chr,start,end,name,score", "1,100,200,{},7"),
        (peaks, "#chrom,start,end", "1,100,200,{},7,+"),
        (peaks, "", "chr1,100,200,{},7,.,2.5,-1,-1,30"),
        (sequences, "seq,name,activity", A + ",{},2.5"),
        (variants, "chrom,pos,ref,alt,gene,beta", "1,100,A,C,{},0.5"),
        (variants, "", "1,{},0,100,A,C"),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_an_extra_cell_is_refused_at_its_line(read, titles, row, place, saved, genes, monkeypatch):
    monkeypatch.setattr(variant_files, "_ROWS_AT_ONCE", 1)
    rows = [row.format("Ab1,2" if number == place else "Ab1") for number in range(1202)]
    with pytest.raises(DataError, match=f"line {place + 1 + bool(titles)}: this row has"):
        (genes if read == "genes" else read)(saved(titles, *rows))


def test_an_extra_cell_before_an_empty_last_one(saved, genes):
    rows = "g,a,9.5,1.5,0.01", "g,a,9.5,1.5,", "g,a,1,9.5,1.5,"
    with pytest.raises(DataError, match=r"line 4: this row has 6 .* has 5"):
        genes(saved("gene,symbol,mean,logFC,FDR", *rows))


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        (["1 10 20", "1 30 40", "1 50 60 p"], False),
        (["1 10 20", "1 30 40", "X 50 60 p 0 +"], False),
        (["1 10 20 p 5 +", "1 30 40 q 5 -", "1 50 60 r 5 + a note"], False),
        (["chr,start,end", "1,10,20", "1,30,40", "1,50,60,"], False),
        (["chr,start,end,name,", "1,10,20,p,", "1,30,40,,", "1,50,60,r,"], False),
        (["chr,start,end,name", "1,10,20", "1,30,40", "1,50,60,r"], False),
        (["chr,start,end", "1,10,20", "1,30,40", "1,50,60,a note"], True),
        (["1,10,20,p,5", "1,30,40,q,5", "1,50,60,r,1,5"], True),
    ],
)
def test_ragged_rows_that_shift_nothing_for_sure(lines, warning, saved, caplog):
    assert peaks(saved(*lines))[2][0] == [10, 30, 50]
    assert (f"line {len(lines)}: this row has" in caplog.text) == warning


def test_a_note_beside_one_gene_of_many(saved, genes):
    rows = ["g\t1.5"] * 1201 + ["g\t1.5\ta note"]
    assert genes(saved(*rows)).names == ["g"]


def test_descriptions_in_a_list_of_genes(saved, genes, caplog):
    assert genes(saved("g a kinase", "g a receptor", "g subunit 2 of a channel")).names == ["g"]
    assert "this row has" not in caplog.text
