import gzip
import io
import re

import pandas as pd
import pytest
from helpers import random_model, reverse_complement
from simulation import WORD, fasta_text

import cknseq
from cknseq.api import variant_scorers
from cknseq.errors import DataError
from cknseq.files.reading import TextFile
from cknseq.formats.variants import Variant, read_variants

HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
OTHER = str.maketrans("ACGT", "CATG")


def write_vcf(folder, rows):
    lines = (
        f"{c}\t{at}\tv{n}\t{ref}\t{alt}\t.\tPASS\tA=1;B=2,3\n"
        for n, (c, at, ref, alt) in enumerate(rows)
    )
    (folder / "calls.vcf").write_text(HEADER + "".join(lines))
    return folder / "calls.vcf"


def snv(world, name, at, shift=0):
    letter = world.chromosomes[name][at].upper()
    return name, at + 1 + shift, letter, letter.translate(OTHER)


def test_changes_equal_predict_on_windows_centred_on_each_allele(world, tmp_path):
    text, model = world.chromosomes["chr2"].upper(), random_model(("a", "b"))
    at = text.index("ACGT", 5000)
    left, right = text[:at], text[at + 4 :]
    cases = {
        ("A", "T"): (left[-50:] + "ACGT" + right[:47], left[-50:] + "TCGT" + right[:47]),
        ("ACG", "A"): (left[-48:] + "ACGT" + right[:49], left[-49:] + "AT" + right[:50]),
        ("a", "aggg"): (left[-49:] + "ACGT" + right[:48], left[-48:] + "AGGGCGT" + right[:46]),
        ("ACGT", "AAAT"): (left[-48:] + "ACGT" + right[:49], left[-48:] + "AAAT" + right[:49]),
    }
    rows = [("2", at + 1, *alleles) for alleles in cases] + [snv(world, "chr2", 0)]
    windows = [*cases.values(), (text[:51], text[0].translate(OTHER) + text[1:51])]
    table = cknseq.variants(model, write_vcf(tmp_path, rows), world.genome)
    before, after = (
        cknseq.predict(model, list(side)).to_numpy() for side in zip(*windows, strict=True)
    )
    assert list(table.columns[:8]) == ["chrom", "pos", "id", "ref", "alt", "status", "a", "b"]
    assert table[["a", "b"]].to_numpy() == pytest.approx(after - before, abs=1e-6)
    assert table.b_ref_score.to_numpy() == pytest.approx(before[:, 1])


def test_every_allele_keeps_its_row_with_a_status(world, genomic_model, run, tmp_path):
    name, at, ref, alt = snv(world, "chr1", 4000)
    rows = [
        (name, at, ref, f"{alt},*,<DEL>,{ref}[chr2:5[,N,{ref * 200}"),
        (name, at, ref, "."),
        (name, at, alt, ref),
        (name, 800, "A", "C"),
        (name, 300_001, "A", "C"),
        ("chrUn", 5, "A", "C"),
    ]
    content = gzip.compress(write_vcf(tmp_path, rows).read_bytes().replace(b"\n", b"\r\n"))
    result = run("variants", genomic_model, "-", "--genome", world.genome, stdin=content)
    table = pd.read_csv(io.StringIO(result.stdout), sep="\t")
    assert " ".join(table.status) == (
        "ok spanning_deletion symbolic symbolic unknown_letters too_long no_alt ref_mismatch "
        "unknown_letters outside_chromosome missing_chromosome"
    )
    assert table.peaks.notna().tolist() == [True] + [False] * 10
    assert "1 of 11 alleles are scored" in result.stderr
    assert f"REF is {alt} and the genome has {ref}" in result.stderr


def test_a_planted_site_is_broken_and_made_again(world, genomic_model, tmp_path):
    name, summit = world.summits[3]
    breaking = snv(world, name, world.word_start(name, summit) + 4)
    far = [snv(world, name, summit + 500 + 7 * step) for step in range(60)]
    table = cknseq.variants(genomic_model, write_vcf(tmp_path, [breaking, *far]), world.genome)
    first = table.iloc[0]
    assert (first.peaks < -1, first.peaks_percentile > 99, first.peaks_effect) == (
        True,
        True,
        "broken",
    )
    assert WORD[1:-1] in first.peaks_motif + reverse_complement(first.peaks_motif)
    assert 25 < table.peaks_percentile[1:].median() < 75
    assert table.peaks_effect[1:].isna().mean() > 0.9

    _, at, ref, alt = breaking
    text = world.chromosomes[name]
    (tmp_path / "other.fa").write_text(fasta_text({name: text[: at - 1] + alt + text[at:]}))
    back = cknseq.variants(
        genomic_model, write_vcf(tmp_path, [(name, at, alt, ref)]), tmp_path / "other.fa"
    )
    assert (back.peaks[0], back.peaks_effect[0]) == (pytest.approx(-first.peaks), "made")


def test_refusals_name_the_cause(world, genomic_model, run, tmp_path):
    right = [snv(world, "chr1", at) for at in range(5000, 5040)]
    causes = {
        "another assembly": [snv(world, "chr1", at, shift=999) for at in range(5000, 5040)],
        "not the reference allele": [(name, at, alt, ref) for name, at, ref, alt in right],
        "lacks 'scaffold'": [("scaffold", *row[1:]) for row in right],
        "line 4: 'x' in 'POS' cannot be the pos": [right[0], ("chr1", "x", "A", "C")],
    }
    for cause, rows in causes.items():
        result = run(
            "variants", genomic_model, write_vcf(tmp_path, rows), "--genome", world.genome, status=1
        )
        assert (cause in result.stderr, result.stdout) == (True, "")
    with pytest.raises(DataError, match="no VCF"):
        cknseq.variants(genomic_model, world.peaks, world.genome)


def test_batches_tables_and_empty_files(world, genomic_model, tmp_path, monkeypatch):
    rows = [snv(world, name, at) for name, at in world.summits[::20]]
    expected = cknseq.variants(genomic_model, write_vcf(tmp_path, rows), world.genome)
    lines = (f"{alt},{ref},v{n},{at},{c}\n" for n, (c, at, ref, alt) in enumerate(rows))
    (tmp_path / "table.csv").write_text("Alt,Ref,rsID,Position,Chr\n" + "".join(lines))
    monkeypatch.setattr(variant_scorers, "VARIANT_SCORES", 7)
    found = cknseq.variants(genomic_model, tmp_path / "table.csv", world.genome)
    assert found.to_csv(float_format="%.6g") == expected.to_csv(float_format="%.6g")
    empty = cknseq.variants(genomic_model, write_vcf(tmp_path, []), world.genome)
    assert (len(empty), list(empty.columns)) == (0, list(expected.columns))


def test_real_tables(real_data, genomic_model):
    genome, folder = real_data / "chr20/20.fa.gz", real_data / "variants"
    table = cknseq.variants(genomic_model, folder / "H3K27ac_qtl.hg19.chr20.tsv", genome)
    assert (table.status == "ok").mean() > 0.9
    with pytest.raises(DataError, match="another assembly"):
        cknseq.variants(genomic_model, folder / "dsQTL.hg18.chr20.tsv", genome)


@pytest.mark.parametrize(
    "text",
    [
        "#[1]CHROM\t[2]POS\t[3]REF\t[4]ALT\t[5]QUAL\n1\t500\tA\tC\t30",
        '"X.CHROM" "POS" "REF" "ALT"\n"7" 1 500 "A" "C"',
    ],
)
def test_tables_from_bcftools_and_r(text, tmp_path):
    (tmp_path / "table").write_text(text)
    assert list(read_variants(TextFile(tmp_path / "table"))) == [Variant("1", 500, ".", "A", "C")]
    (tmp_path / "table").write_text("1\t500\tA\t0/1\t1/1")
    with pytest.raises(DataError, match="no VCF"):
        list(read_variants(TextFile(tmp_path / "table")))


def test_a_masked_letter_has_no_effect_to_report(world, tmp_path):
    model = random_model()
    model.history["training"] = {"mask_lowercase": True}
    at = re.search("[ACGT]{60}[acgt]", world.chromosomes["chr1"]).end() - 1
    table = cknseq.variants(
        model, write_vcf(tmp_path, [snv(world, "chr1", at - n) for n in (0, 1)]), world.genome
    )
    assert table.status.tolist() == ["unknown_letters", "ok"]


@pytest.mark.parametrize(
    "form",
    [
        "{c} {before} {at} {ref} {alt} v{n}",
        "{c} {before} {at} v{n} {ref} {alt}",
        "{c} {at} {ref} {alt} v{n}",
        "Chr Start End Ref Alt ID|{c} {at} {at} {ref} {alt} v{n}",
        "chrom start end id alt ref|{c} {before} {at} v{n} {alt} {ref}",
        "{c} v{n} 0 {at} {one} {other}",
        "CHR BP SNP A1 A2 P|{c} {at} v{n} {one} {other} 1e-08",
        "chromosome base_pair_location effect_allele other_allele rsid|{c} {at} {one} {other} v{n}",
    ],
)
def test_every_layout_gives_the_vcfs_table(form, world, genomic_model, tmp_path):
    rows = [snv(world, "chr2", at) for at in range(4000, 4004)]
    expected = cknseq.variants(genomic_model, write_vcf(tmp_path, rows), world.genome)
    head, _, line = form.rpartition("|")
    lines = [head]
    for n, (c, at, ref, alt) in enumerate(rows):
        one, other = (ref, alt) if n % 2 else (alt, ref)
        lines += [
            line.format(c=c, at=at, before=at - 1, n=n, ref=ref, alt=alt, one=one, other=other)
        ]
    (tmp_path / "table").write_text("\n".join(lines).replace(" ", "\t"))
    table = cknseq.variants(genomic_model, tmp_path / "table", world.genome)
    if "{one}" in form:
        assert table.pop("alt_from").factorize()[0].tolist() == [0, 1, 0, 1]
    pd.testing.assert_frame_equal(table, expected)


def test_an_indel_of_which_either_allele_could_be_ref(world, genomic_model, tmp_path):
    text = world.chromosomes["chr2"].upper()[4000:4003]
    inserted = text[0] + text[1].translate(OTHER)
    rows = f"chr,pos,a1,a2\nchr2,4001,{text},{text[0]}\nchr2,4001,{inserted},{text[0]}\n"
    (tmp_path / "table").write_text(rows)
    table = cknseq.variants(genomic_model, tmp_path / "table", world.genome)
    assert table.status.tolist() == ["ambiguous_ref", "ok"]
    assert table.alt[1] == inserted


def test_intervals_that_count_neither_way_are_refused(tmp_path):
    (tmp_path / "table").write_text("1 100 101 A C\n1 200 201 A C\n1 300 300 A C\n")
    with pytest.raises(DataError, match="line 3: 'A' in column 4 cannot be the ref of BED"):
        list(read_variants(TextFile(tmp_path / "table")))


def test_telomeres_get_a_status_and_blame_no_assembly(world, genomic_model, tmp_path):
    rows = [("chr3", at, "N", ".[chr3:500[") for at in (0, 100_001)] * 5 + [
        snv(world, "chr3", 5000)
    ]
    table = cknseq.variants(genomic_model, write_vcf(tmp_path, rows), world.genome)
    assert table.status.tolist() == ["outside_chromosome"] * 10 + ["ok"]


def test_no_two_columns_have_one_name(world, run, tmp_path):
    cknseq.save(random_model(("id", "pos")), model := tmp_path / "model")
    calls = write_vcf(tmp_path, [snv(world, "chr1", 5000)])
    for command, start in [
        (("variants", model, calls), "chrom pos id ref alt status id.1 pos.1"),
        (("predict", model, world.peaks), "id id.1 pos"),
    ]:
        titles = run(*command, "--genome", world.genome).stdout.split("\n")[0].split("\t")
        assert " ".join(titles).startswith(start)
        assert len(set(titles)) == len(titles)
