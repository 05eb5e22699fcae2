import json

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from helpers import EXAMPLE, likeness, matrix_of, planted, reverse_complement, write_fasta

import cknseq
from cknseq.errors import DataError
from cknseq.formats.motif_file import read_database
from cknseq.report.folder import EVALUATION_FILES, MOTIF_FILES
from cknseq.report.site_blocks import Places
from cknseq.site_search.finder import Sites


def table(path):
    return pd.read_csv(path, sep="\t")


def test_the_example_gives_its_three_motifs_once_each(discovered):
    motifs = cknseq.read_motifs(discovered / "motifs.meme")
    for motif, word in zip(motifs, ["RCCASYAGRKGGCRS", "RTGASTCAY", "WGATAAGR"], strict=True):
        assert likeness(matrix_of(word), motif.probabilities) > 0.95
    rows = table(discovered / "motifs.tsv")
    assert rows["match"][0] == "CTCF"
    assert "JUN" in rows["match"][1] + rows["relatives"][1]
    assert rows["positives_share"][0] == pytest.approx(0.55, abs=0.06)
    assert rows["central_share"][0] > 0.6 > 0.3 > rows["central_share"][1]


def test_sites_point_at_their_letters_and_at_what_was_planted(discovered):
    records = SeqIO.to_dict(SeqIO.parse(EXAMPLE, "fasta"))
    motifs = {motif.name: motif for motif in cknseq.read_motifs(discovered / "motifs.meme")}
    sites = table(discovered / "sites.tsv")
    assert sites["motif_id"].value_counts().to_dict() == {
        name: m.sites for name, m in motifs.items()
    }
    for site in sites.itertuples():
        word = str(records[site.sequence_name].seq[site.start - 1 : site.stop])
        assert site.matched_sequence == (word if site.strand == "+" else reverse_complement(word))
        chances = (matrix_of(site.matched_sequence) * motifs[site.motif_id].probabilities).sum(1)
        assert site.score == pytest.approx(np.log2(4 * chances).sum(), abs=0.01)
    ctcf = sites[sites["motif_id"] == "motif_1"].itertuples()
    assert np.mean([f"CTCF@{s.start}" in records[s.sequence_name].description for s in ctcf]) > 0.95


def test_logos_with_sequences_repeats_discover(run, discovered, tmp_path):
    run("logos", discovered / "model.ckn", "--sequences", EXAMPLE, "-o", tmp_path)
    for name in ("motifs.meme", "sites.tsv", "metrics.json"):
        assert (tmp_path / name).read_text() == (discovered / name).read_text()


def test_the_model_is_scored_only_on_what_it_never_saw(run, model_path, peaks, tmp_path):
    run("logos", model_path, "--sequences", peaks, "-o", tmp_path, "--seed", 5)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["tasks"]["peaks"]["positives"] == 30
    with pytest.raises(DataError, match="nothing to test"):
        cknseq.logos(cknseq.train(peaks, holdout=0, filters=4), sequences=peaks)


def test_a_rare_motif_is_found_beside_a_common_one(rng, device):
    words = {"TGACGCAATC": 0.5, "GGATTACCGT": 0.05}
    found = cknseq.discover(planted(rng, 2000, words, 101), device=device).motifs
    for motif, word in zip(found, words, strict=True):
        assert likeness(matrix_of(word), motif.probabilities) > 0.95


def test_a_motif_wider_than_a_filter_comes_out_whole(rng):
    word = "TTCAGCACCNNGGACAGCGC"
    (motif,) = cknseq.discover(planted(rng, 500, {word: 0.7}), width=8).motifs
    assert motif.width == len(word)
    assert likeness(matrix_of(word), motif.probabilities) > 0.98


def test_short_negatives_cost_the_positives_nothing(rng):
    positives = planted(rng, 200, {"TGACGCAATC": 1}, 300)
    (motif,) = cknseq.discover(positives, negatives=planted(rng, 600, {}, 50), filters=64).motifs
    assert likeness(matrix_of("TGACGCAATC"), motif.probabilities) > 0.95


def test_untested_motifs_never_replace_tested_ones(run, discovered):
    assert (
        "holds tested motifs"
        in run("logos", discovered / "model.ckn", "-o", discovered, status=1).stderr
    )


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("chr1:100-120", ("chr1", 103, 107, "+")),
        ("peak::chr1:101-120", ("chr1", 103, 107, "+")),
        ("chr1:100-120(-)", ("chr1", 114, 118, "-")),
        ("chr1:100-500", ("chr1:100-500", 3, 7, "+")),
    ],
)
def test_coordinates_in_a_name(name, place):
    places = Places.of_names(["other", name], np.array([0, 30, 50]))
    site = Sites(*map(np.array, ([1], [32], [False], [0.0])))
    (start,), (end,), (reverse,) = places.locate(site, 5)
    assert (places.names[1], start + 1, end, "-" if reverse else "+") == place


def test_a_pattern_of_the_negatives_is_kept_apart(rng, tmp_path):
    positives, negatives = (
        planted(rng, 400, {"TGACGCAATC": 0.5}),
        planted(rng, 400, {"GGATTACCGT": 0.6}),
    )
    (motif,) = cknseq.discover(positives, tmp_path, negatives=negatives).motifs
    assert likeness(matrix_of("TGACGCAATC"), motif.probabilities) > 0.95
    against = cknseq.read_motifs(tmp_path / "against.meme")[0]
    assert likeness(matrix_of("GGATTACCGT"), against.probabilities) > 0.9


@pytest.mark.parametrize("copies", [1, 5])
def test_finding_nothing_is_a_complete_result(copies, run, rng, tmp_path):
    source = write_fasta(tmp_path / "random.fa", planted(rng, 300, {}) * copies)
    assert "no motif was found" in run("discover", source, "-o", tmp_path / "out").stderr
    names = {path.name for path in (tmp_path / "out").iterdir()} - {".cknseq.json"}
    tables = "candidates.tsv", "known.tsv", "spacings.tsv", "records.tsv"
    assert names == {*MOTIF_FILES, *EVALUATION_FILES, *tables, "model.ckn", "logos", "figures"}
    assert cknseq.read_motifs(tmp_path / "out/motifs.meme") == []
    assert "No motif was found" in (tmp_path / "out/report.html").read_text()


def test_real_rest_peaks_give_one_whole_motif(real_data):
    motifs = cknseq.discover(next((real_data / "encode").glob("REST*_AC.seq.gz"))).motifs
    known = next(motif for motif in read_database("vertebrates") if motif.label == "REST")
    assert likeness(known.probabilities, motifs[0].probabilities) >= 0.95
    alike = [m for m in motifs[1:] if likeness(m.probabilities, motifs[0].probabilities) >= 0.8]
    assert [(half.width < 15, half.parent) for half in alike] == [(True, "motif_1")]


def test_the_results_do_not_depend_on_the_threads(rng, tmp_path):
    sequences = planted(rng, 600, {"TGACGCAATC": 0.5, "CCACGTGG": 0.3}, 100)
    found = [cknseq.discover(sequences, tmp_path / str(n), threads=n).motifs for n in (1, 2, 4)]
    assert len(found[0]) >= 2
    for name in "motifs.meme", "motifs.tsv", "known.tsv", "sites.tsv":
        assert len({(tmp_path / folder / name).read_text() for folder in "124"}) == 1
