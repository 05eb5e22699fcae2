import io
import sys

import numpy as np
import pandas as pd
import pybigtools
import pytest
from helpers import ROOT, random_dna, random_model, reverse_complement, write_fasta
from simulation import WORD, fasta_text

import cknseq
from cknseq.formats import twobit
from cknseq.inference import scanning

SETTINGS = [
    {},
    {"width": 7, "strands": "mean"},
    {"width": 20},
    {"width": 13, "strands": "forward"},
    {"width": 5, "kernel": "arc-cosine"},
    {"width": 14, "kernel": "polynomial"},
]


@pytest.fixture(scope="module")
def small(world, tmp_path_factory):
    chromosomes = {
        "b": world.chromosomes["chr1"][:2500],
        "tiny": "ACGT",
        "a": world.chromosomes["chr2"][1500:2300],
    }
    path = tmp_path_factory.mktemp("small") / "genome.fa"
    path.write_text(fasta_text(chromosomes))
    return path, chromosomes


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_track_and_sites_equal_predict_and_a_plain_greedy_choice(
    options, small, tmp_path, monkeypatch
):
    monkeypatch.setattr(scanning, "CHUNK", 150)
    monkeypatch.setattr(scanning, "NULL_RUNS", 200)
    (path, chromosomes), model = small, random_model(**options)
    sites = cknseq.scan(
        model, path, p_value=0.1, window=40, bigwig=tmp_path / "t", step=1, threads=2
    )
    track = pybigtools.open(io.BytesIO((tmp_path / "t").read_bytes()))
    for name in "ba":
        text = chromosomes[name]
        starts = [at for at in range(len(text) - 39) if "N" not in text[at : at + 40]]
        scores = cknseq.predict(model, [text[at : at + 40] for at in starts])["task"].to_numpy()
        values = np.full(len(text), np.nan)
        for start, end, value in track.records(name):
            values[start:end] = value
        assert np.flatnonzero(~np.isnan(values)).tolist() == [at + 20 for at in starts]
        np.testing.assert_allclose(values[~np.isnan(values)], scores, atol=1e-4)

        kept = []
        for at in np.argsort(-values[20:], kind="stable"):
            if values[at + 20] >= sites.logit.min() and all(abs(at - one) >= 40 for one in kept):
                kept.append(at)
        own = sites[sites.chrom == name]
        assert own.start.tolist() == sorted(kept)
        np.testing.assert_allclose(own.logit, values[own.start + 20])
    assert len(sites) > 3


def test_the_planted_sites_come_first(world, genomic_model, run, tmp_path):
    result = run(
        "scan", genomic_model, world.genome, "--p-value", 0.08, "-o", tmp_path / "sites.bed"
    )
    assert "Warning" not in result.stderr
    sites = pd.read_csv(tmp_path / "sites.bed", sep="\t", header=None)
    best = sites.nlargest(len(world.summits), 9)
    cores = [world.chromosomes[row[0]][row[6] - 3 : row[7] + 3].upper() for row in best.to_numpy()]
    assert np.mean([WORD in core or reverse_complement(WORD) in core for core in cores]) > 0.9
    again = cknseq.predict(genomic_model, tmp_path / "sites.bed", genome=world.genome)
    np.testing.assert_allclose(again["peaks"], sites[9], atol=1e-3)


def test_p_values_are_the_share_of_windows_that_score_as_much(world, tmp_path):
    model = random_model(width=6)
    sites = cknseq.scan(model, world.genome, bigwig=tmp_path / "t.bw", step=3)
    track = pybigtools.open(str(tmp_path / "t.bw"))
    values = np.array([one[2] for name in world.chromosomes for one in track.records(name)])
    common = sites[sites.p_value > 1e-3]
    shares = [np.mean(values >= logit) for logit in common.logit]
    np.testing.assert_allclose(common.p_value, shares, rtol=0.15)
    assert 0.009 < sites.p_value.max() <= 0.01


def test_a_region_gives_the_same_sites_and_p_values(world, genomic_model):
    whole = cknseq.scan(genomic_model, world.genome, threads=1)
    part = cknseq.scan(genomic_model, world.genome, region=["2:2,801-101,800", "chr3"])
    inside = whole.query("chrom == 'chr3' or (chrom == 'chr2' and start >= 2800 and end <= 101800)")
    pd.testing.assert_frame_equal(part, inside.reset_index(drop=True), atol=1e-4)


def test_warnings_and_refusals(world, model_path, run, tmp_path, monkeypatch):
    scan = "scan", model_path, world.genome
    assert "only shuffles" in run(*scan, "--region", "chr3:1-500").stderr
    assert "has no chromosome 'chr7'" in run(*scan, "--region", "chr7", status=1).stderr
    assert "another assembly" in run(*scan, "--region", "chr3:900000-900500", status=1).stderr
    assert "none is named 'x'" in run(*scan, "--task", "x", status=2).stderr
    assert "also an input" in run(*scan, "--bigwig", world.genome, status=1).stderr
    monkeypatch.setitem(sys.modules, "pybigtools", None)
    assert "pip install" in run(*scan, "--bigwig", tmp_path / "t.bw", status=2).stderr


def test_an_interrupt_leaves_the_earlier_track(world, genomic_model, tmp_path, monkeypatch):
    def add(self, chunk):
        if chunk.starts[0] > 2000:
            raise KeyboardInterrupt
        return chunk

    monkeypatch.setattr(scanning, "CHUNK", 50_000)
    monkeypatch.setattr(scanning.SiteCollector, "add", add)
    (tmp_path / "t.bw").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        cknseq.scan(genomic_model, world.genome, bigwig=tmp_path / "t.bw")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_p_values_do_not_depend_on_the_place_in_a_contig(world, tmp_path):
    texts = [world.chromosomes["chr1"][at : at + 150].upper() for at in range(2000, 40_000, 150)]
    found = []
    for strand in (texts, map(reverse_complement, texts)):
        (tmp_path / "g").write_text(fasta_text({f"c{n}": text for n, text in enumerate(strand)}))
        found.append(
            np.sort(cknseq.scan(random_model(width=6), tmp_path / "g", p_value=0.1).p_value)
        )
    np.testing.assert_allclose(found[0][5:30], found[1][5:30], rtol=0.12)


def test_formats_for_ucsc_leave_out_the_extra_columns(world, genomic_model, run):
    whole, nine, six = (
        [
            line.split("\t")
            for line in run("scan", genomic_model, world.genome, *more).stdout.splitlines()
        ]
        for more in ([], ["--format", "bed9"], ["--format", "bed6"])
    )
    assert set(map(len, whole)) == {11}
    assert (nine, six) == ([row[:9] for row in whole], [row[:6] for row in whole])
    for _, start, end, _, score, strand, left, right, _ in nine:
        assert int(start) <= int(left) <= int(right) <= int(end)
        assert (0 <= int(score) <= 1000, strand in "+-.") == (True, True)


@pytest.mark.parametrize("stored", ["version_1_genomic", "version_3_positions"])
def test_many_contigs_scan_as_each_would_alone(stored, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "CHUNK", 1000)
    monkeypatch.setattr(twobit, "_PART_BASES", 3000)
    texts = [random_dna(rng, length) for length in rng.integers(0, 500, 60)]
    texts[7], texts[8] = random_dna(rng, 2500), texts[8] + "NN" + random_dna(rng, 150)
    model, genome = ROOT / f"tests/stored/{stored}.ckn", write_fasta(tmp_path / "g.fa", texts)
    options = {"p_value": 0.1, "window": 60, "step": 5}
    whole = cknseq.scan(model, genome, **options)
    windows = [texts[int(one.chrom[1:])][one.start : one.end] for one in whole.itertuples()]
    assert len(windows) > 20
    assert set(map(len, windows)) == {60}
    np.testing.assert_allclose(whole.logit, cknseq.predict(model, windows).iloc[:, 0], atol=1e-3)
    for name in whole.chrom.unique()[:9]:
        alone = cknseq.scan(model, genome, region=name, **options)
        assert alone.start.tolist() == whole.start[whole.chrom == name].tolist()
