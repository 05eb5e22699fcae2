"""`variants` with known motifs in place of a model."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import reverse_complement
from simulation import fasta_text

import cknseq
from cknseq.api import variant_scorers
from cknseq.errors import OptionError

LEFT, RIGHT = "CTTAGCATTCGAACTGGCAT" * 5, "GCTAAGGCATTCAGTCGTAC" * 5


def calls(*rows):
    return pd.DataFrame([("c", *row) for row in rows], columns=["chrom", "pos", "ref", "alt"])


@pytest.fixture
def genome_of(tmp_path):
    def write(middle):
        (tmp_path / "genome.fa").write_text(fasta_text({"c": LEFT + middle + RIGHT}))
        return tmp_path / "genome.fa"

    return write


def test_rows_scores_and_p_values_are_those_of_sites(world):
    text, rng = world.chromosomes["chr2"].upper(), np.random.default_rng(0)
    rows, alleles = [], {}
    for at in rng.choice(np.arange(4000, 9000), 60, replace=False).tolist():
        size = 1 + at % 3
        ref = text[at : at + size]
        alt = ref.translate(str.maketrans("ACGT", "CATG"))
        rows.append(("chr2", at + 1, f"v{at}", ref, alt))
        for side, bases in ("ref", ref), ("alt", alt):
            alleles[f"v{at}_{side}_{size}"] = text[at - 40 : at] + bases + text[at + size :][:40]
    frame = pd.DataFrame(rows, columns=["chrom", "pos", "id", "ref", "alt"])
    table = cknseq.variants("vertebrates", frame, world.genome, threads=2)

    sites = cknseq.sites("vertebrates", alleles)
    sites[["id", "side", "size"]] = sites.sequence_name.str.split("_", expand=True)
    sites = sites[(sites.stop > 40) & (sites.start <= 40 + sites["size"].astype(int))]
    assert len(table) > 100
    assert set(zip(table.id, table.motif_id, strict=True)) == set(
        zip(sites.id, sites.motif_id, strict=True)
    )
    best = sites.sort_values("score").groupby(["side", "id", "motif_id"]).last()
    for side in "ref", "alt":
        ours = table.set_index(["id", "motif_id"]).loc[best.loc[side].index]
        assert ours[f"{side}_score"].to_numpy() == pytest.approx(best.loc[side].score, abs=1e-6)
        assert ours[f"{side}_p"].to_numpy() == pytest.approx(best.loc[side]["p-value"], rel=1e-5)
    assert table.change.to_numpy() == pytest.approx(table.alt_score - table.ref_score)

    assert table.id.unique().tolist() == [one for one in frame.id if one in set(table.id)]
    for _, own in table.groupby("id"):
        assert (own.family != own.family.shift()).sum() == own.family.nunique()
        assert own.rank_in_family.tolist() == (own.groupby("family").cumcount() + 1).tolist()
        assert own[own.rank_in_family == 1].impact.abs().is_monotonic_decreasing


@pytest.mark.parametrize(
    ("middle", "call", "expected"),
    [
        ("ACGGTCAGT", (103, "G", "A"), ("broken", "+", 3)),
        (reverse_complement("ACGGTCAGT"), (103, "T", "G"), ("broken", "-", 7)),
        ("ACGATCAGT", (104, "A", "G"), ("made", "+", 4)),
        ("ACGGCCTCAGT", (104, "GCC", "G"), ("made", "+", 5)),
        ("ACGGTCAGT", (104, "G", "GAA"), ("broken", "+", 5)),
        ("ACGCAGT", (103, "-", "GT"), ("made", "+", 4)),
    ],
)
def test_sites_are_made_and_broken(middle, call, expected, genome_of):
    (row,) = cknseq.variants("ACGGTCAGT", calls(call), genome_of(middle)).itertuples()
    assert (row.effect, row.strand, row.motif_position) == expected
    assert (row.impact > 0) == (row.change > 0) == (row.effect == "made")


def test_a_shorter_repeat_keeps_its_sites(genome_of):
    """However the indel is aligned, and although the deleted bases were in a site."""
    rows = calls((100, "TGGAA", "T"), (104, "AGGAA", "A"), (116, "AGGAA", "A"))
    table = cknseq.variants("GGAAGGAAGGAA", rows, genome_of("GGAA" * 5))
    assert table.effect.tolist() == ["kept"] * 3


@pytest.mark.parametrize("units", range(10, 32))
def test_a_site_at_the_far_end_of_a_repeat_is_never_made_or_broken(units, genome_of):
    changes = [("T" + "GGAA" * count, "T") for count in (2, 5, 7)]
    rows = calls(*((100, *pair) for one in changes for pair in (one, one[::-1])))
    table = cknseq.variants("GGAACCTTAC", rows, genome_of("GGAA" * units + "CCTTAC"))
    assert set(table.effect) <= {"kept"}
    assert len(table) == len(rows) or 4 * units > 101


def test_a_tandem_copy_of_a_site_is_kept(genome_of):
    unit = "G" + "CA" * 35 + "ACGGTCAGT" + "CC"
    rows = calls((100, "T" + unit, "T"), (100, "T", "T" + unit))
    assert cknseq.variants("ACGGTCAGT", rows, genome_of(unit * 2)).effect.tolist() == ["kept"] * 2


def test_alleles_without_a_site_on_request(genome_of, run, tmp_path, monkeypatch):
    monkeypatch.setattr(variant_scorers, "VARIANT_SCORES", 0.01)
    rows = calls((20, "T", "C"), (103, "G", "A,*"), (104, "C", "T"), (105, "T", "A"))
    rows.to_csv(tmp_path / "calls", sep="\t", index=False)
    command = "variants", "ACGGTCAGT", tmp_path / "calls", "--genome", genome_of("ACGGTCAGT")
    plain, whole = (run(*command, *more) for more in ([], ["--all-alleles"]))
    assert "no score for 1 spanning_deletion, 1 ref_mismatch" in plain.stderr
    table = pd.read_csv(io.StringIO(whole.stdout), sep="\t")
    assert table.status.tolist() == ["ok", "ok", "spanning_deletion", "ref_mismatch", "ok"]
    lines = whole.stdout.splitlines()
    assert plain.stdout.splitlines() == [lines[0], lines[2], lines[5]]


def test_no_site_is_a_result(genome_of, tmp_path):
    table = cknseq.variants("CTCF", calls((20, "T", "C")), genome_of(""), report=tmp_path / "out")
    assert (len(table), table.columns[5]) == (0, "motif_id")
    assert "<strong>None</strong>" in (tmp_path / "out/report.html").read_text()


def test_an_option_without_an_effect_is_refused(genome_of, genomic_model):
    for scorer, options, message in [
        ("CTCF", {"task": "a"}, "--task needs a model"),
        (genomic_model, {"p_value": 0.01}, "--p-value needs motifs"),
        ("CTCF", {"top": 3}, "--top needs --report"),
    ]:
        with pytest.raises(OptionError, match=message):
            cknseq.variants(scorer, calls((20, "T", "C")), genome_of(""), **options)


@pytest.mark.parametrize("name", ["top.tsv", "report.html"])
def test_the_table_does_not_replace_a_file_of_the_report(name, genome_of, run, tmp_path):
    calls((20, "T", "C")).to_csv(tmp_path / "calls", index=False)
    command = "variants", "CTCF", tmp_path / "calls", "--genome", genome_of("")
    failed = run(*command, "--report", tmp_path, "-o", tmp_path / name, status=2)
    assert "give -o another name" in failed.stderr


def test_the_table_may_go_into_a_new_report_folder(genome_of, run, tmp_path):
    calls((103, "G", "A")).to_csv(tmp_path / "calls", sep="\t", index=False)
    inputs, folder = (
        ("ACGGTCAGT", tmp_path / "calls", "--genome", genome_of("ACGGTCAGT")),
        tmp_path / "new",
    )
    run("variants", *inputs, "--report", folder, "-o", folder / "all.tsv")
    assert ["broken" in (folder / name).read_text() for name in ("all.tsv", "top.tsv")] == [
        True
    ] * 2
