"""Results come back from their folders, and counts of sites as a data frame."""

import shutil
import tarfile

import pandas as pd
import pytest
from helpers import EXAMPLE, ROOT, planted, random_dna

import cknseq
from cknseq.errors import DataError

WORD = "TGACGCAATC"


def assert_same(loaded, found):
    assert loaded.tables.keys() == found.tables.keys()
    for name, frame in found.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], frame)
    assert loaded.metrics["motifs"] == found.metrics["motifs"]
    assert loaded.model.tasks == found.model.tasks
    for ours, theirs in zip(loaded.motifs, found.motifs, strict=True):
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=1e-5)
        assert ours.log10_evalue == pytest.approx(theirs.log10_evalue, abs=0.03)
        for name in "name label sites threshold letters family match match_id parent".split():  # noqa: SIM905
            assert getattr(ours, name) == getattr(theirs, name)


def test_a_folder_gives_what_discover_gave(tmp_path):
    found = cknseq.discover(EXAMPLE, tmp_path, filters=16)
    (tmp_path / "notes.tsv").write_text("mine\n")
    assert found.motifs[0].match == "CTCF"
    assert_same(cknseq.load_results(tmp_path), found)


def test_several_tasks(rng, tmp_path):
    tasks = {"a": planted(rng, 200, {WORD: 0.9}), "b": planted(rng, 200, {"AGATAAGCAG": 0.9})}
    found = cknseq.discover(tasks, tmp_path, filters=16)
    assert_same(cknseq.load_results(str(tmp_path)), found)
    columns = list(found.tables["motifs"].columns)
    assert columns[19:22] == ["source", "found_in", "family"]
    assert columns[27:29] == ["effect_p", "top_count"]
    task = cknseq.load_results(tmp_path / "tasks/a")
    assert (task.model, len(task.motifs), len(task.tables["records"])) == (None, 1, 200)


def test_proteins(rng, tmp_path):
    ends = [random_dna(rng, 20, "ACDEFGHIKLMNPQRSTVWY") for _ in range(400)]
    texts = [left + "WHKCDYM" + right for left, right in zip(ends[::2], ends[1::2], strict=True)]
    found = cknseq.discover(texts, tmp_path, alphabet="protein", filters=16)
    assert found.motifs
    assert_same(cknseq.load_results(tmp_path), found)


def test_no_motif(rng, tmp_path):
    found = cknseq.discover(planted(rng, 100, {}), tmp_path, filters=16)
    assert found.motifs == []
    assert_same(cknseq.load_results(tmp_path), found)


def test_untested_logos(model_path, tmp_path):
    motifs = cknseq.logos(model_path, tmp_path)
    loaded = cknseq.load_results(tmp_path)
    assert (loaded.model, loaded.metrics, list(loaded.tables)) == (None, {}, ["motifs"])
    assert [(motif.consensus, motif.sites, motif.log10_evalue) for motif in loaded.motifs] == [
        (motif.consensus, None, None) for motif in motifs
    ]


@pytest.mark.parametrize("release", ["950f55a", "96cd472", "with_basis"])
def test_earlier_releases(release, tmp_path):
    with tarfile.open(ROOT / f"tests/stored/batch_{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for name in "peaks", "reads":
        loaded = cknseq.load_results(tmp_path / "results/experiments" / name)
        rows = loaded.metrics["motifs"]
        assert [motif.consensus for motif in loaded.motifs] == [row["consensus"] for row in rows]
        assert loaded.motifs[0].threshold == rows[0]["threshold"]
        assert len(loaded.tables["sites"]) == sum(row["sites"] for row in rows)
        assert len(cknseq.predict(loaded.model, ["ACGT" * 20])) == 1
    with pytest.raises(DataError, match="results of `batch`; give one of the folders"):
        cknseq.load_results(tmp_path / "results")


def test_other_folders(discovered, tmp_path):
    for path, problem in (
        (tmp_path / "absent", "does not exist"),
        (discovered / "motifs.tsv", "is a file"),
        (tmp_path, "has no motifs.tsv or motifs.meme"),
    ):
        with pytest.raises(DataError, match=f"{problem}; give the folder that `discover`"):
            cknseq.load_results(path)
    for name in "motifs.tsv", "motifs.meme", "activity.tsv":
        (tmp_path / name).write_text("motif\tsource\n")
    with pytest.raises(DataError, match="results of `activity`"):
        cknseq.load_results(tmp_path)


@pytest.mark.parametrize("name", ["motifs.meme", "metrics.json", "model.ckn"])
def test_a_file_that_was_cut_short(name, discovered, tmp_path):
    folder = shutil.copytree(discovered, tmp_path / "copy")
    (folder / name).write_bytes((discovered / name).read_bytes()[:400])
    with pytest.raises(DataError):
        cknseq.load_results(folder)


def test_counts_are_those_of_the_file(discovered, tmp_path):
    motifs = cknseq.read_motifs(discovered / "motifs.meme")
    motifs += motifs[:1]
    cknseq.sites(motifs, EXAMPLE, counts=tmp_path / "counts.tsv", p_value=1e-3)
    written = pd.read_csv(tmp_path / "counts.tsv", sep="\t", index_col="id")
    counts = cknseq.count_sites(motifs, EXAMPLE, p_value=1e-3)
    pd.testing.assert_frame_equal(counts, written, check_dtype=False)
    assert counts.to_numpy().max() > 1
