"""Annotations as their makers write them."""

import pytest
from helpers import reverse_complement

from cknseq.errors import DataError
from cknseq.formats.genome import Genome
from cknseq.formats.layouts import Choices
from cknseq.formats.promoters import Promoters

# One gene, whose transcription starts at 2,000. A row has a type, bounds and attributes.
DIALECTS = {
    "BRAKER": (
        """gene 2000 2900 g1
        transcript 2000 2900 g1.t1
        intron 2200 2300 transcript_id "g1.t1"; gene_id "g1";
        CDS 2100 2200 transcript_id "g1.t1"; gene_id "g1";""",
        "coding g1 g1.t1",
    ),
    "BRAKER with prefixes": (
        """gene 2000 2900 g1
        transcript 2000 2900 g1.t1
        CDS 2000 2200 transcript_id "file_1_g1.t1"; gene_id "file_1_g1";""",
        "coding g1 file_1_g1 file_1_g1.t1",
    ),
    "Prokka": (
        """repeat_region 100 300 note=CRISPR with 3 repeat units
        CDS 2000 2900 ID=AB_00001;Name=dnaA;gene=dnaA;locus_tag=AB_00001;product=a protein""",
        "coding AB_00001 dnaA",
    ),
    "Prokka with genes": (
        """tRNA 2000 2070 ID=AB_00001;Parent=AB_00001_gene;locus_tag=AB_00001
        gene 2000 2070 ID=AB_00001_gene;locus_tag=AB_00001""",
        "tRNA AB_00001 AB_00001_gene",
    ),
    "GenBank without links": (
        """gene 2000 2900 Name=dnaA;locus_tag=B1
        CDS 2000 2900 ID=c1;locus_tag=B1;protein_id=WP_000001.1""",
        "coding B1 dnaA WP_000001",
    ),
    "TAIR10": (
        """chromosome 1 9000 ID=Chr1;Name=Chr1
        gene 2000 2900 ID=AT1G00010;Note=protein_coding_gene;Name=AT1G00010
        mRNA 2050 2900 ID=AT1G00010.1;Parent=AT1G00010;Name=AT1G00010.1
        protein 2100 2800 ID=AT1G00010.1-Protein;Derives_from=AT1G00010.1
        CDS 2100 2800 Parent=AT1G00010.1,AT1G00010.1-Protein;""",
        "protein_coding AT1G00010 At1g00010 AT1G00010.1",
    ),
    "TAIR10's transposons": (
        """transposable_element 1500 3000 ID=AT1TE00010
        transposon_fragment 1500 3000 ID=f1;Parent=AT1TE00010
        transposable_element_gene 2000 2900 ID=AT1G00010;Derives_from=AT1TE00010
        mRNA 2000 2900 ID=AT1G00010.1;Parent=AT1G00010""",
        "transposable_element AT1G00010",
    ),
    "Araport": (
        "gene 2000 2900 ID=AT1G00010;Note=a tRNA;symbol=PIP1%3B2;Alias=A1,A2;locus_type=lnc_rna",
        "lnc_rna PIP1;2 A2",
    ),
    "MAKER": (
        """gene 2000 2900 ID=m1;Note=Similar to a gene
        mRNA 2000 2900 ID=m1-RA;Parent=m1""",
        "coding m1 m1-RA",
    ),
    "FlyBase": (
        """gene 2000 2900 gene_id "FBgn0000001"; gene_symbol "l(2)ab";
        ncRNA 2000 2900 gene_id "FBgn0000001"; transcript_id "FBtr1"; transcript_symbol "ab-RA";""",
        "ncRNA FBgn0000001 l(2)ab FBtr1 ab-RA",
    ),
    "FlyBase's GFF3": (
        """gene 2000 2900 ID=FBgn1;Name=ab;Dbxref=FlyBase_Annotation_IDs:CG12,EntrezGene:31000
        pre_miRNA 2000 2900 ID=FBtr1;Parent=FBgn1
        miRNA 2010 2030 ID=FBtr2;Parent=FBtr1""",
        "pre_miRNA ab CG12 31000 FBtr2",
    ),
    "WormBase": (
        """gene 2000 2900 ID=Gene:WBGene01;locus=ab-1;sequence_name=Y1A.3;biotype=protein_coding
        mRNA 2000 2900 ID=Transcript:Y1A.3.1;Parent=Gene:WBGene01
        protein_match 500 700 ID=match1;Target=P1 1 60""",
        "protein_coding WBGene01 ab-1 Y1A.3 Y1A.3.1",
    ),
    "NCBI's GFF3": (
        """region 1 9000 ID=NC_1:1..9000;Dbxref=taxon:9606
        gene 1500 2900 ID=gene-AB;Dbxref=GeneID:71,HGNC:HGNC:5;Name=AB;gene_synonym=OLD1,OLD2
        mRNA 1500 2900 ID=rna-XM_000001.1;Parent=gene-AB
        mRNA 2000 2900 ID=rna-NM_000002.3;Parent=gene-AB;tag=MANE Select
        exon 2000 2900 ID=exon-NM_000002.3-1;Parent=rna-NM_000002.3;tag=MANE Select
        CDS 2100 2800 ID=cds-NP_000003.1;Parent=rna-NM_000002.3;protein_id=NP_000003.1""",
        "coding AB 71 GeneID:71 HGNC:5 OLD2 NM_000002 NM_000002.1 XM_000001.1 NP_000003",
    ),
    "NCBI's GTF": (
        """gene 2000 2900 gene_id "b1"; transcript_id ""; db_xref "GeneID:71"; db_xref "MIM:9";\
 gene "ab"; gene_biotype "tRNA"; gene_synonym "OLD1"; gene_synonym "OLD2";
        exon 2000 2900 gene_id "b1"; transcript_id "unassigned_transcript_1";""",
        "tRNA b1 ab 71 OLD1 OLD2",
    ),
    "GENCODE's lift37": (
        'gene 2000 2900 gene_id "ENSG00000000001.5_2"; gene_type "lncRNA"; gene_name "A;1";',
        "lncRNA ENSG00000000001 ENSG00000000001.5 ENSG00000000001.7_3 A;1",
    ),
    "Ensembl's non-coding genes": (
        """ncRNA_gene 1500 2900 ID=gene:ENSG00000000001;Name=LNC;biotype=lncRNA
        lnc_RNA 1500 2900 ID=transcript:ENST00000000001;Parent=gene:ENSG00000000001;biotype=x
        lnc_RNA 2000 2900 ID=transcript:T2;Parent=gene:ENSG00000000001;tag=basic,Ensembl_canonical
        exon 2000 2900 Parent=transcript:T2""",
        "lncRNA LNC ENSG00000000001.2 ENST00000000001",
    ),
    "UCSC": (
        """exon 2500 2900 gene_id "AB"; transcript_id "NM_000001";
        CDS 2500 2800 gene_id "AB"; transcript_id "NM_000001";
        exon 2000 2100 gene_id "AB"; transcript_id "NM_000002";""",
        "coding AB NM_000001.4 NM_000002",
    ),
    "gffread": (
        """mRNA 2400 2900 ID=t1;geneID=g1;gene_name=AB
        exon 2400 2900 Parent=t1
        mRNA 2000 2900 ID=t2;geneID=g1;gene_name=AB""",
        "coding g1 AB t1 t2",
    ),
    "an operon": (
        """operon 1000 5000 ID=op1
        gene 2000 2900 ID=g1;Parent=op1
        CDS 2000 2900 ID=c1;Parent=g1""",
        "coding g1 c1",
    ),
    "a spreadsheet": (
        'gene 2000 2900 "gene_id ""g1""; gene_name ""AB""; gene_type ""lncRNA"";"\t\t',
        "lncRNA g1 AB",
    ),
}


@pytest.fixture(scope="module")
def genome(world):
    return Genome(world.genome)


@pytest.fixture
def promoters_of(genome, tmp_path):
    def write(text):
        (tmp_path / "genes").write_text(text)
        return Promoters.of(tmp_path / "genes", genome, (30, 10), False)

    return write


def gff(rows, strand="+", chromosome="chr1"):
    """On the minus strand, the features are mirrored about 2,000."""
    lines = []
    for row in rows.split("\n"):
        feature, left, right, text = row.split(maxsplit=3)
        if strand == "-":
            left, right = max(4000 - int(right), 1), 4000 - int(left)
        lines.append(f"{chromosome}\tx\t{feature}\t{left}\t{right}\t.\t{strand}\t.\t{text}\n")
    return lines


def read(promoters, *names):
    lines = list(enumerate(names, 1))
    return promoters.read(lines, lines, "the list", Choices())


def starts(promoters):
    return {gene.id: gene.start + 1 for gene in promoters.genes}


@pytest.mark.parametrize("order", [1, -1], ids=["as written", "parts first"])
@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_gene_is_found_by_each_identifier(world, promoters_of, dialect, strand, order):
    rows, words = DIALECTS[dialect]
    promoters, (kind, *names) = promoters_of("".join(gff(rows, strand)[::order])), words.split()
    letters = world.chromosomes["chr1"].upper()
    wanted = letters[1969:2009] if strand == "+" else reverse_complement(letters[1990:2030])
    assert [gene.kind for gene in promoters.genes] == [kind]
    for name in names:
        assert list(read(promoters, name).sequences.strings()) == [wanted], name


def test_only_entrez_numbers_stand_alone(promoters_of):
    promoters = promoters_of("".join(gff("gene 2000 2900 ID=a;Dbxref=GeneID:71,MIM:9;locus=8")))
    for number in "9", "8":
        with pytest.raises(DataError, match="1 of 1 names are not in"):
            read(promoters, number)


def test_a_genome_may_follow_the_features(promoters_of):
    text = "".join(gff("CDS 2000 2900 ID=a")) + "##FASTA\n>chr1\nACGTACGTACGT\n"
    assert starts(promoters_of(text)) == {"a": 2000}


def test_genes_without_a_gene_line_count_beside_others(promoters_of):
    rows = 'gene 2000 2900 g1\nCDS 5000 5900 transcript_id "7_t"; gene_id "7_g";'
    assert starts(promoters_of("".join(gff(rows)))) == {"g1": 2000, "7_g": 5000}


def test_a_trans_spliced_gene_is_one(promoters_of):
    lines = gff("gene 2000 2900 ID=g") + gff("mRNA 1000 1500 ID=t;Parent=g", "-")
    promoters = promoters_of("".join(lines))
    assert (starts(promoters), read(promoters, "t").names) == ({"g": 2000}, ["g"])


def test_stringtie_joins_no_neighbours_and_guesses_no_strand(promoters_of, caplog):
    rows = """transcript 2000 2900 gene_id "M.1"; transcript_id "a"; ref_gene_id "A";
        transcript 2500 5500 gene_id "M.1"; transcript_id "M.1.2";
        transcript 5000 5900 gene_id "M.1"; transcript_id "b"; ref_gene_id "B";"""
    unstranded = gff('transcript 8000 8900 gene_id "M.2"; transcript_id "M.2.1";', ".")
    promoters = promoters_of("".join(gff(rows) + unstranded))
    assert read(promoters, "A", "B").coordinates.starts.tolist() == [1969, 4969]
    assert len(promoters.genes) == 2
    assert "1 gene(s) have no strand" in caplog.text


def test_the_negatives_have_the_same_type(promoters_of, caplog):
    notes = "protein_coding_gene", "protein_coding_gene", "tRNA", "pseudogene"
    rows = [f"gene {n}000 {n}500 ID=g{n};Note={note}" for n, note in enumerate(notes, 1)]
    rows += ["CDS 7000 7500 ID=CDS:prediction", "gene 1020 1500 ID=g9;Note=protein_coding_gene"]
    promoters = promoters_of("".join(gff("\n".join(rows))))
    caplog.set_level("INFO", "cknseq")
    assert promoters.others(read(promoters, "g1")).names == ["g2"]
    assert "of the same types ('protein_coding'); 1 more overlap" in caplog.text


@pytest.mark.parametrize("place", ["chrY", "chr1_KI270762v1_alt", "absent"])
def test_a_copy_of_a_gene_gives_way(tmp_path, place, rng, caplog):
    letters = "".join(rng.choice(list("ACGT"), 6000))
    names = "chrX", "chrY", "chr1_KI270762v1_alt"
    (tmp_path / "g.fa").write_text("".join(f">{name}\n{letters}\n" for name in names))
    row = 'gene 2000 2900 gene_id "ENSG00000000001.5{}"; gene_name "AB";'
    lines = gff(row.format("_PAR_Y"), "+", place) + gff(row.format(""), "+", "chrX")
    (tmp_path / "genes").write_text("".join(lines + gff("gene 4000 4900 ID=c", "+", "chrX")))
    promoters = Promoters.of(tmp_path / "genes", Genome(tmp_path / "g.fa"), None, False)
    caplog.set_level("INFO", "cknseq")
    for name in "AB", "ENSG00000000001":
        assert (listed := read(promoters, name)).coordinates.named()[0] == ["chrX"]
    assert promoters.others(listed).names == ["c"]
    assert "1 gene(s) have copies" in caplog.text


BEDS = {
    "genes": "chr1\t1999\t2900\tA\t0\t+\nchr1\t3100\t4000\tB\t0\t-\n",
    "start sites": "track name=tss\nchr1 1999 2000 A . +\nchr1 3999 4000 B . -\n",
    "transcripts": "chr1\t2100\t2900\tA\t0\t+\t2200\t2800\t0\t2\t100,100,\t0,700,\n"
    "chr1\t1999\t2900\tA\t0\t+\t2200\t2800\t0\t1\t901,\t0,\n"
    "chr1\t3100\t4000\tB\t0\t-\t3200\t3800\t0\t2\t100,100,\t0,800,\n",
    "two names": "chr1\t1999\t2900\tg1|A\t0\t+\nchr1\t3100\t4000\tg2|B\t0\t-\n",
    "a further column": "chr1\t1999\t2900\tg1\t0\t+\tA\nchr1\t3100\t4000\tg2\t0\t-\tB\n",
    "titles": "gene,chrom,start,end,strand\nA,chr1,1999,2900,+\nB,chr1,3100,4000,-\n",
    "EPD": "chr1 1999 2000 A_1 900 +\nchr1 3999 4000 B_1 900 -\n",
    "BioMart": "Gene stable ID,Gene name,Chromosome/scaffold name,Gene start (bp),Gene end (bp),"
    "Strand\ng1,A,chr1,2000,2900,1\ng2,B,chr1,3101,4000,-1\n",
    "biomaRt": "hgnc_symbol,chromosome_name,start_position,end_position,strand\n"
    "A,chr1,2000,2900,1\nB,chr1,3101,4000,-1\n",
}


@pytest.mark.parametrize("kind", BEDS)
def test_a_bed_of_genes(world, promoters_of, kind):
    promoters, letters = promoters_of(BEDS[kind]), world.chromosomes["chr1"].upper()
    wanted = [letters[1969:2009], reverse_complement(letters[3990:4030])]
    assert list(read(promoters, "A", "B").sequences.strings()) == wanted
    assert len(promoters.all()) == 2


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("chr1\t1999\t2900\tA\n", "gives no strands"),
        ('chr1 x gene 2000 2900 . + . gene_id "a";\n', "nine columns, parted by tabs"),
        ("".join(gff("gene 2000 2900 ID=a")) + "chr1\tx\tgene\t30\n", "line 2: .*nine columns"),
        ("".join(gff("repeat_region 2000 2900 ID=a")), "holds no gene"),
        ("", "is no annotation"),
    ],
)
def test_what_is_no_annotation_is_refused(promoters_of, text, problem):
    with pytest.raises(DataError, match=problem):
        promoters_of(text)


def test_genes_without_a_promoter_are_counted_as_genes(promoters_of, caplog):
    rows = "chr1 1999 2900 A", "chr1 2999 3900 B", "chr1 5 900 C", "chrZ 1999 2900 D"
    assert promoters_of("".join(f"{row} 0 +\n" for row in rows)).all().names == ["A", "B", "C"]
    assert "1 of 4 genes are on chromosomes that the genome lacks" in caplog.text
    assert "of 3 genes, 1 have a window" in caplog.text


def test_titles_tell_a_table_s_identifiers(promoters_of):
    text = "seqnames,start,end,strand,gene_id,symbol,count\nchr1,2000,2900,+,7157,A,672\n"
    promoters = promoters_of(f"{text}chr1,3101,4000,-,672,B,7157\n")
    assert read(promoters, "672", "A").names == ["672", "7157"]


@pytest.mark.parametrize(
    "row", ["mRNA 2000 2900 ID=mRNA:t1;Parent=gene:A", 'exon 2000 2900 gene_id\xa0"t1";']
)
def test_an_identifier_is_found_without_what_surrounds_it(promoters_of, row):
    kind, left, right, attributes = row.split(" ")
    promoters = promoters_of(f"chr1\tx\t{kind}\t{left}\t{right}\t.\t+\t.\t{attributes}\n")
    assert len(read(promoters, "t1")) == 1
