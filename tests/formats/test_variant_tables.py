"""Dashes for empty alleles, identifiers in place of positions, and the user's own columns."""

import pytest
from helpers import random_model

import cknseq
from cknseq.errors import CknseqError
from cknseq.files.reading import TextFile
from cknseq.formats.layouts import Choices
from cknseq.formats.variants import read_variants

VCF = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO\n"


@pytest.fixture
def write(tmp_path):
    def written(text, name="table"):
        (tmp_path / name).write_text(text.replace(" ", "\t"))
        return tmp_path / name

    return written


def read(path, **options):
    return [call[:5] for call in read_variants(TextFile(path), **options)]


@pytest.mark.parametrize(
    "form",
    [
        "chr2 4002 {gone} -\nchr2 4001 - TTG",
        "chr2 4002 4003 {gone} -\nchr2 4001 4001 - TTG",
        "chr2 4001 4003 {gone} -\nchr2 4001 4001 - TTG",
        "chr start end ref alt\nchr2 4002 4003 {gone} -\nchr2 4001 4002 - TTG",
        "chr2:4002:{gone}:-\nchr2:4001:-:TTG",
    ],
    ids=["position", "ANNOVAR", "BED", "MAF", "identifiers"],
)
def test_a_dash_is_an_empty_allele(form, world, write):
    text, model = world.chromosomes["chr2"].upper()[4000:4003], random_model()
    rows = f"chr2 4001 . {text} {text[0]} . . .\nchr2 4001 . {text[0]} {text[0]}TTG . . ."
    expected = cknseq.variants(model, write(VCF + rows), world.genome)
    table = cknseq.variants(model, write(form.format(gone=text[1:])), world.genome)
    assert table.task.tolist() == expected.task.tolist()
    assert table.task.abs().min() > 0


def test_insertions_do_not_hide_another_assembly(world, write):
    wrong = [f"chr2 {4001 + at} {'ACGT'[at % 4] * 9} -" for at in range(6)]
    path = write("\n".join(wrong + ["chr2 4001 - A"] * 50))
    with pytest.raises(CknseqError, match="another assembly"):
        cknseq.variants(random_model(), path, world.genome)


@pytest.mark.parametrize(
    "name", ["s_1_500_A_CT_b38", "s_1:500:A:CT", "s_1-500-A-CT", "s_1:500_A/CT", "s_1:g.500A>CT"]
)
@pytest.mark.parametrize("form", ["{}", "gene,snp,beta\nG1,{},0.1", "x y\n7 {}"])
def test_identifiers_that_spell_a_variant(name, form, write):
    assert read(write(form.format(name))) == [("s_1", 500, name, "A", "CT")]


def test_rsids_are_looked_up(world, write, run):
    base = world.chromosomes["chr2"].upper()[4000]
    one, other, _ = (letter for letter in "ACGT" if letter != base)
    lookup = write(
        VCF + f"chr2 9 rs9 A C . . .\nchr2 4001 rs7;rs1 {base} {one},{other} . . .", "db"
    )
    table = cknseq.variants(random_model(), write("rs1\nrs2"), world.genome, lookup=lookup)
    assert table[["id", "pos", "alt", "status"]].to_numpy().tolist() == [
        ["rs1", 4001, one, "ok"],
        ["rs1", 4001, other, "ok"],
        ["rs2", 0, ".", "unknown_id"],
    ]
    for titles, row in ("MarkerName", "rs1"), ("SNP chr pos", "rs1 chr1 5"):
        path = write(f"{titles} Allele1 Allele2\n{row} {other.lower()} {base.lower()}")
        (call,) = cknseq.variants(random_model(), path, world.genome, lookup=lookup).itertuples()
        assert (call.pos, call.alt, call.alt_from) == (4001, other.lower(), "Allele1")


def test_a_looked_up_indel_gains_the_base_before_it(write):
    lookup = write(VCF + "1 5 rs1 GCT G . . .\n1 9 rs2 A ATT,AT . . .", "db")
    assert read(write("snp ref alt\nrs1 CT -\nrs2 - T,TT"), lookup=lookup) == [
        ("1", 5, "rs1", "GCT", "G"),
        ("1", 9, "rs2", "A", "AT"),
        ("1", 9, "rs2", "A", "ATT"),
    ]
    assert read(write("snp ref alt\n1:6 CT -")) == [("1", 6, "1:6", "CT", "-")]


@pytest.mark.parametrize(
    ("text", "lookup", "message"),
    [
        ("rsid p\nrs1 0.1", None, "add --lookup"),
        ("snp p\n1:500 0.1", None, "positions without alleles"),
        ("lead proxy\n1_5_A_C 1_9_A_C", None, "'lead' and 'proxy' both name variants"),
        ("rs1", VCF + "1 5 rs2 A C", "none of the 1 identifier"),
        ("rs1", "rs1 1 5", "line 1: this is no record of a VCF"),
    ],
)
def test_identifiers_that_leave_a_doubt(text, lookup, message, write):
    with pytest.raises(CknseqError, match=message):
        read(write(text), lookup=lookup and write(lookup, "db"))


def test_a_last_separator_shifts_no_title(write):
    path = write("snp,A1,A2,beta\n1:5,A,C,-0.5,\n1:9,G,T,0.5,")
    assert read(path)[0] == ("1", 5, "1:5", "A", "C")


def test_the_column_of_identifiers_can_be_chosen(write):
    path = write("lead proxy\n1_5_A_C 1_9_A_C")
    assert read(path, choices=Choices(columns={"id": "proxy"}))[0][1] == 9


def test_kept_columns_stay_as_they_were(world, genomic_model, write, run):
    base = world.chromosomes["chr2"].upper()[4000]
    path = write(f"chr pos ref alt Beta P gene code\nchr2 4001 {base} N,* -0.50 1e-400 =A1 007\n")
    keep = "--keep=beta", "--keep=P", "--keep=7", "--keep=code"
    lines = run(
        "variants", genomic_model, path, "--genome", world.genome, *keep
    ).stdout.splitlines()
    assert [line.split("\t")[-4:] for line in lines] == [
        ["beta", "P", "column_7", "code"],
        *[["-0.50", "1e-400", "'=A1", "007"]] * 2,
    ]
    table = cknseq.variants(genomic_model, path, world.genome, keep=["beta", "code"])
    assert (table.beta[0], table.code[0]) == (-0.5, "007")
    failed = run("variants", genomic_model, path, "--genome", world.genome, "--keep=se", status=2)
    assert "no column 'se'" in failed.stderr


def test_a_vcfs_fields_can_be_kept(write):
    path = write(VCF + "1 5 . A C 30 . MAF=0.4;AF=0.1;DB\n1 6 . A C . . .")
    calls = read_variants(TextFile(path), keep=["INFO/AF", "INFO/DB", "QUAL"])
    assert [call.kept for call in calls] == [("0.1", "1", "30"), ("", "", ".")]


def test_a_field_that_no_record_has_is_warned_of(write, caplog):
    read(write(VCF + "1 5 . A C . . .\n1 6 . A C . . AF=0.1"), keep=["INFO/AF", "INFO/af"])
    assert [message.split()[-1] for message in caplog.messages] == ["INFO/af"]
