"""Lists of genes as people save them, and a FASTA of promoters."""

import pytest
from helpers import planted, random_dna

import cknseq
from cknseq.datasets.reading import read_dataset
from cknseq.errors import DataError, OptionError
from cknseq.formats.genome import Genome
from cknseq.formats.layouts import Choices, Split
from cknseq.formats.promoters import Promoters
from cknseq.formats.sequence_file import Reader

GENES = [  # A name, an Entrez number, and aliases.
    ("AB1", 7157, "OLD1,BOTH"),
    ("AB2", 672, "BOTH,AB1"),
    ("AB3", 1, "TOP"),
    ("AB4", 2, ""),
    ("TWIN", 45352, ""),
    ("TWIN", 17, ""),
    ("dl", 20, ""),
    ("Delta", 21, "Dl"),
    ("y", 22, ""),
    ("na", 23, ""),
    ("AC000061.1", 24, ""),
]


@pytest.fixture
def read(world, tmp_path, caplog):
    (tmp_path / "genes.gff").write_text(
        "".join(
            f"chr1\tx\tgene\t{n}000\t{n}500\t.\t+\t.\t"
            f"ID=g{n};Name={name};Dbxref=GeneID:{number};Alias={aliases}\n"
            for n, (name, number, aliases) in enumerate(GENES, 1)
        )
    )
    reader = Reader(Genome(world.genome)).with_genes(tmp_path / "genes.gff", None)
    caplog.set_level("INFO", "cknseq")

    def read_text(text, **choices):
        (tmp_path / "list").write_text(text)
        return reader.read(tmp_path / "list", Choices(**choices))

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "7157\n672\n",
        "7157.0\n672.0\n",
        ",entrez\n0,7157.0\n1,672.0\n",
        '"","x"\n"1","7157"\n"2","672"\n',
        '"","ENTREZID"\n"2","7157"\n"17","672"\n',
        '"","hits"\n"2","AB1"\n"17","AB2"\n',
        "gene_id;logFC\n7157;0,1\n672;2,2\n",
        "AB1;0,1\nAB2;2,2\n",
        "top\tscore\nAB1\t1\nAB2\t2\n",
        "gene_id,count\ng1|AB1,1\ng2|AB2,2\n",
        "gene|count\nAB1|1\nAB2|2\n",
        "'AB1\n AB2\xa0\n",
        "AB1, AB2\n",
        "AB1,NA\nAB2,2.5\n",
    ],
)
def test_a_list_gives_the_same_genes_however_it_is_saved(read, text, caplog):
    assert read(text).names == ["AB1", "AB2"]
    assert "are not in" not in caplog.text


@pytest.mark.parametrize("header", [",AB3,AB4", "AB3,AB4", "hit,AB3,AB4"])
def test_columns_may_be_named_after_genes(read, header):
    records = read(f"{header}\nAB1,0.5,1\nAB2,2.5,3\n", values=("AB4",))
    assert (records.names, records.values["AB4"].tolist()) == (["AB1", "AB2"], [1, 3])


def test_a_symbol_comes_before_an_alias_which_is_announced(read, caplog):
    assert read("ab1\n").names == ["AB1"]
    assert "alias" not in caplog.text
    assert read("OLD1\n").names == ["AB1"]
    assert "such as 'OLD1' for 'AB1'" in caplog.text


@pytest.mark.parametrize(("name", "first"), [("TWIN", 5), ("BOTH", 1), ("Dl", 7)])
def test_a_name_of_several_genes_is_left_out_and_reported(read, name, first, caplog):
    assert read(f"AB3\n{name}\n").names == ["AB3"]
    assert f"'{name}' fits 'g{first} at chr1:{first}000', 'g{first + 1} at" in caplog.text
    with pytest.raises(DataError, match="fit several genes"):
        read(f"{name}\n")


def test_a_gene_that_shares_its_name_goes_by_its_identifier(read):
    assert read("g6\n").names == ["g6"]


@pytest.mark.parametrize(
    "cell", ["1-Mar", "Sep-02", "01. Mrz", "3/1/2024", "2024-03-01 00:00:00", "2.31E+19", "45352"]
)
def test_what_a_spreadsheet_made_of_a_name_is_reported(read, cell, caplog):
    assert read(f"AB1\n{cell}\nAB2\n").names == ["AB1", "AB2"]
    assert f"into dates or rounded numbers ('{cell}')" in caplog.text


def test_among_numbers_none_is_a_date(read):
    assert read("7157\n45352\n").names == ["AB1", "g5"]


def test_names_that_look_like_something_else(read):
    assert read("y\nna\n").names == ["y", "na"]
    assert read("AB1\nNA\nAC000061.2\nAB2\n").names == ["AB1", "AB2"]


def test_the_column_that_would_work_is_named(read):
    with pytest.raises(DataError, match="as in 'symbol'; add --column name=2"):
        read("gene_id,symbol\nX1,AB1\nX2,AB2\n")


def test_a_table_without_a_known_gene_is_refused_for_that(read):
    with pytest.raises(DataError, match="2 of 2 names are not in"):
        read("gene,logFC,FDR\nX1,2,0.01\nX2,-2,0.01\n", split=Split("up:down"))
    with pytest.raises(DataError, match="lists no genes"):
        read("gene,logFC,FDR\n")


def test_a_table_may_have_far_more_genes_than_the_annotation(read, caplog):
    known = "".join(f"g{n}\n" for n in range(1, 8))
    assert len(read(known + "".join(f"lnc{n}\n" for n in range(20)))) == 7
    assert "20 of 27 names are not in" in caplog.text


def test_a_gene_with_both_labels_is_a_positive(read):
    records = read("gene,label\nAB1,0\nAB2,0\nAB1,1\n")
    assert dict(zip(records.names, records.labels, strict=True)) == {"AB1": True, "AB2": False}


def with_fasta(path, text):
    path.write_text(text)
    return Reader(promoters=Promoters.of(path, None, None, False))


@pytest.mark.parametrize(
    "header",
    ["g{0}", "g{0}::chr1:{0}00-{0}60(-)", "g{0}(+)", "t{0}|g{0}", "t{0} gene=g{0}", "g{0}_up_60_c"],
)
def test_a_fasta_of_promoters_gives_both_classes(tmp_path, rng, header):
    texts = [random_dna(rng, 60) for _ in range(5)]
    fasta = "".join(f">{header.format(n)}\n{text}\n" for n, text in enumerate(texts))
    reader = with_fasta(tmp_path / "promoters.fa", fasta)
    dataset = read_dataset(["g3", "G1"], None, reader)
    assert dataset.negatives_kind == "promoters"
    assert list(dataset.sequences.strings()) == [texts[n] for n in (3, 1, 0, 2, 4)]
    assert dataset.targets.tolist() == [1, 1, 0, 0, 0]
    assert len(reader.promoters.all()) == 5
    (tmp_path / "table").write_text("id,logFC,FDR\ng0,0.1,0.9\ng2,3,0.001\ng4,-2,0.001\n")
    split = read_dataset(tmp_path / "table", None, reader, choices=Choices(split=Split("up:down")))
    assert list(split.sequences.strings()) == [texts[2], texts[4]]


def test_odd_records_among_promoters(tmp_path, caplog):
    path = tmp_path / "promoters.fa"
    reader = with_fasta(path, ">a\nACGT\n>a\nGGGG\n>b\nSequence unavailable\n>c\nTTTT\n")
    assert list(reader.promoters.all().sequences.strings()) == ["ACGT", "TTTT"]
    assert "2 record(s) are skipped" in caplog.text
    with pytest.raises(OptionError, match="leave --promoter out"):
        Promoters.of(path, None, (30, 10), False)
    with pytest.raises(DataError, match="record 'a': '-' is no letter"):
        with_fasta(path, ">a\nAC-GT\n")
    with pytest.raises(DataError, match="give a genome as --genome"):
        with_fasta(path, f">chr1\n{'ACGT' * 30_000}\n")


def test_enrich_needs_no_genome_with_a_fasta_of_promoters(tmp_path, rng):
    texts = planted(rng, 40, {"ATGACTCATC": 1.0}) + planted(rng, 200, {})
    (tmp_path / "promoters.fa").write_text("".join(f">g{n}\n{t}\n" for n, t in enumerate(texts)))
    known = cknseq.enrich([f"g{n}" for n in range(40)], gtf=tmp_path / "promoters.fa", threads=1)
    assert "TGACTCA" in known["consensus"][0] or "TGAGTCA" in known["consensus"][0]
    assert known["q"][0] < 1e-10


@pytest.mark.parametrize(
    "text",
    [
        ",logFC,FDR,\nAB1,2,0.01,0.9\nAB2,-2,0.01,0.9\n",
        "gene,logFC,FDR,\nAB1,2,0.01,0.9\nAB2,-2,0.01,0.9\n",
        "logFC,FDR,gene,\n2,0.01,AB1,new\n-2,0.01,AB2,old\n",
        "logFC,FDR,\nAB1,2,0.01\nAB2,-2,0.01\n",  # R's row names, through a spreadsheet.
        "gene,logFC,FDR,\nAB1,AB1,2,0.01\nAB2,AB2,-2,0.01\n",
        "GENENAME,SYMBOL,logFC,FDR\na kinase,AB1,2,0.01\na channel,AB2,-2,0.01\n",
        ",logFC,FDR,symbol\ng1,2,0.01,AB1\ng2,-2,0.01,NA\n",
        "gene,logFC,p.adjust\nAB1,2,0.01\nAB2,-2,0.01\n",
    ],
)
def test_added_columns_shift_no_title_and_cost_no_gene(read, text):
    records = read(text, split=Split("up:down"))
    assert (records.names, records.labels.tolist()) == (["AB1", "AB2"], [True, False])


def test_the_changes_of_seurat_3_are_natural_logarithms(read):
    text = ",avg_logFC,p_val_adj\nAB1,0.8,0.01\nAB2,-0.8,0.01\nAB3,0.6,0.01\n"
    assert read(text, split=Split("up:down", min_change=1)).names == ["AB1", "AB2"]


def test_peaks_in_place_of_genes_are_named(read):
    with pytest.raises(DataError, match="if the file holds peaks, leave --gtf out"):
        read("chr1\t1000\t1200\nchr1\t3000\t3200\n")


def test_a_table_of_all_genes_is_a_background_without_a_warning(tmp_path, rng, caplog):
    fasta = "".join(f">g{n}\n{random_dna(rng, 60)}\n" for n in range(9))
    rows = "".join(f"g{n},{n}.5,0.{n}1\n" for n in range(9))
    (tmp_path / "all.csv").write_text(f"gene,logFC,FDR\n{rows}")
    reader = with_fasta(tmp_path / "promoters.fa", fasta)
    assert read_dataset(["g1", "g2"], tmp_path / "all.csv", reader).targets.sum() == 2
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_sites_does_not_pass_over_a_target_for_a_fasta_of_promoters(tmp_path):
    (promoters := tmp_path / "promoters.fa").write_text(">g1\nAATGACTCAA\n")
    (tmp_path / "peaks.fa").write_text(">p1\nCCCCCCCCCC\n")
    assert set(cknseq.sites("TGACTCA", promoters, gtf=promoters)["sequence_name"]) == {"g1"}
    with pytest.raises(OptionError, match="holds other sequences; leave out --gtf"):
        cknseq.sites("TGACTCA", tmp_path / "peaks.fa", gtf=promoters)


def test_an_extra_cell_in_most_rows_is_no_row_name(read):
    with pytest.raises(DataError, match="line 3: this row has 4 column"):
        read("gene,note,logFC\nAB1,a,1\nAB2,b, c,2\nAB3,d, e,3\n")


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("AB1, AB2\nAB3, AB4\n", True),
        ("up,down\nAB1,AB2\nAB3,\n", True),
        ("set1\turl\tAB1\tAB2\nset2\turl\tAB3\tAB4\n", True),
        ("AB1\tg1\t672\nAB3\tg3\t7157\n", False),
    ],
)
def test_other_genes_beside_the_listed_ones_are_reported(read, text, warns, caplog):
    assert read(text).names == ["AB1", "AB3"]
    assert ("holds others" in caplog.text) == warns
