import json

import numpy as np
import pandas as pd
import pytest
from helpers import (
    likeness,
    matrix_of,
    planted,
    random_model,
    reverse_complement,
    write_fasta,
)

import cknseq
from cknseq.errors import OptionError, OutputError
from cknseq.formats.meme import format_meme

SHARED, FIRST, SECOND = "TGACGCAATC", "GGATTACCGT", "CCTAGTTGAG"
NAMES = "a", '<b id="injected">, [x]/..'


@pytest.fixture(scope="module")
def joint(tmp_path_factory, run):
    folder, rng = tmp_path_factory.mktemp("joint"), np.random.default_rng(2)
    files = [
        write_fasta(folder / f"{word}.fa", planted(rng, count, {SHARED: 0.6, word: 0.9}))
        for word, count in ((FIRST, 1200), (SECOND, 400))
    ]
    names = [part for name in NAMES for part in ("--name", name)]
    run("discover", *files, *names, "--filters", 32, "-o", folder / "out")
    return folder / "out"


def test_each_head_knows_its_own_motif(joint, rng):
    first, second = (
        cknseq.predict(joint / "model.ckn", planted(rng, 100, {word: 1}))
        for word in (FIRST, SECOND)
    )
    assert tuple(first.columns) == NAMES
    assert first.median().iloc[0] > second.median().iloc[0] + 2
    assert second.median().iloc[1] > first.median().iloc[1] + 2
    result = cknseq.evaluate(
        joint / "model.ckn", planted(rng, 100, {FIRST: 1}), "shuffle", task="a"
    )
    assert list(result["tasks"]) == ["a"]


def test_one_list_of_motifs_and_which_task_has_which(joint):
    motifs, usage = (
        cknseq.read_motifs(joint / "motifs.meme"),
        pd.read_csv(joint / "usage.tsv", sep="\t"),
    )
    for word, tasks in ((SHARED, NAMES), (FIRST, NAMES[:1]), (SECOND, NAMES[1:])):
        (motif,) = (one for one in motifs if likeness(matrix_of(word), one.probabilities) > 0.9)
        assert tuple(usage.task[usage.motif == motif.name]) == tasks
    sites = pd.read_csv(joint / "sites.tsv", sep="\t")
    assert set(zip(sites.motif_id, sites.motif_alt_id, strict=True)) == set(
        zip(usage.motif, usage.task, strict=True)
    )
    assert tuple(json.loads((joint / "metrics.json").read_text())["tasks"]) == NAMES


def test_the_report_shows_it_and_leads_to_each_task(joint, browser):
    page = browser.new_page()
    page.goto((joint / "report.html").as_uri())
    assert page.locator("#injected").count() == 0
    assert page.locator("#heat td[style]").count() == 4
    page.locator("#entries").get_by_text(NAMES[1]).click()
    assert NAMES[1] in page.locator("h1").inner_text()


def test_logos_and_scan_for_all_tasks_or_one(joint, world, tmp_path, run):
    model = joint / "model.ckn"
    together = cknseq.logos(model, tmp_path)
    assert len(list(tmp_path.glob("tasks/*/motifs.meme"))) == 2
    alone = cknseq.logos(model, tmp_path / "one", task=NAMES[1])
    for motifs, word in ((together, FIRST), (together, SECOND), (alone[:2], SECOND)):
        assert max(likeness(matrix_of(word), one.probabilities) for one in motifs) > 0.85
    assert "choose one with --task" in run("scan", model, world.genome, status=2).stderr
    sites = cknseq.scan(model, world.genome, task=NAMES[1], region="chr3")
    windows = [world.chromosomes["chr3"][one.start : one.end] for one in sites.itertuples()]
    np.testing.assert_allclose(sites.logit, cknseq.predict(model, windows)[NAMES[1]], atol=1e-3)


def test_only_the_folders_of_earlier_tasks_are_removed(tmp_path):
    (tmp_path / "tasks/mine").mkdir(parents=True)
    (tmp_path / "tasks/mine/motifs.tsv").write_text("mine")
    for tasks in (("a", "b"), ("a", "c")):
        model = random_model(tasks, filters=2)
        cknseq.logos(model, tmp_path)
    assert {one.parent.name for one in tmp_path.glob("tasks/*/motifs.tsv")} == {"mine", "a", "c"}
    assert not (tmp_path / "tasks/b").exists()
    (tmp_path / "tasks/a/motifs.meme").write_text(
        format_meme([cknseq.Motif("m", matrix_of(FIRST))])
    )
    for tasks in "ab", "d":
        with pytest.raises(OutputError, match="holds the input"):
            cknseq.logos(random_model(tasks), tmp_path, database=tmp_path / "tasks/a/motifs.meme")
    cknseq.logos(random_model("d", filters=2), tmp_path)
    left = {file.relative_to(tmp_path / "tasks").as_posix() for file in tmp_path.glob("tasks/*/*")}
    assert left == {"mine/motifs.tsv", "a/motifs.meme"}  # The second was edited.
    assert not (tmp_path / "tasks/c").exists()
    assert not (tmp_path / "usage.tsv").exists()


def test_init_gives_a_tiny_experiment_trained_filters(joint, rng):
    start, few = cknseq.load(joint / "model.ckn"), planted(rng, 15, {SECOND: 0.7}, 150)
    test = planted(rng, 300, {SECOND: 1}, 150)
    started = cknseq.train(few, init=start, holdout=0)
    assert cknseq.evaluate(started, test, "shuffle")["tasks"]["task"]["auroc"] > 0.95
    ours, theirs = (one.first_layer.unit_anchors().flatten(1) for one in (started, start))
    assert (ours * theirs).sum(1).min() > 0.9
    assert np.isin(start.seen, started.seen).all()
    start.history["training"]["mask_lowercase"] = True
    assert cknseq.train(few, init=start, unsupervised=True).masks_lowercase
    with pytest.raises(OptionError, match="--init fixes the filters"):
        cknseq.train(few, init=start, width=8)


def test_names_and_negatives_go_with_their_inputs(peaks, run, tmp_path, rng):
    other, given = (write_fasta(tmp_path / name, planted(rng, 40, {})) for name in ("b.fa", "n.fa"))
    train = "train", peaks, other, "-o", tmp_path / "m", "--filters", 4
    run(*train, "--negatives", "shuffle", "--negatives", given, "--unsupervised")
    kinds = {
        name: data["negatives_kind"] for name, data in cknseq.info(tmp_path / "m")["data"].items()
    }
    assert kinds == {"peaks": "shuffle", "b": "file"}
    run("train", other, "-o", tmp_path / "m", "--filters", 4, "--name", "x", "--name", "y")
    assert cknseq.load(tmp_path / "m").tasks == ("y",)
    assert "give one each" in run(*train, "--name", "x", status=2).stderr
    assert "several tasks are named 'b'" in run(*train, other, status=2).stderr
    assert "also an input" in run(*train, "-o", other, status=1).stderr


def motif_like(word, motifs):
    return max(motifs, key=lambda motif: likeness(matrix_of(word), motif.probabilities)).name


def test_every_motif_is_measured_in_every_task(joint):
    motifs = cknseq.read_motifs(joint / "motifs.meme")
    table = pd.read_csv(joint / "enrichment.tsv", sep="\t", index_col=["experiment", "motif"])
    assert list(table.index) == [(name, motif.name) for name in NAMES for motif in motifs]
    assert list(table.columns[:4]) == ["family", "positives_share", "negatives_share", "q"]
    for word, shares in ((SHARED, (0.6, 0.6)), (FIRST, (0.9, 0)), (SECOND, (0, 0.9))):
        rows = table.xs(motif_like(word, motifs), level="motif")
        np.testing.assert_allclose(rows.positives_share, shares, atol=0.07)
        assert list(rows.q <= 0.01) == list(rows.discovered == "yes") == list(map(bool, shares))


def test_values_show_motifs_that_raise_them_and_motifs_that_lower_them(rng, tmp_path):
    sequences = planted(rng, 1200, {FIRST: 0.3, SECOND: 0.3})
    first, second = (
        np.array([word in text or word in reverse_complement(text) for text in sequences])
        for word in (FIRST, SECOND)
    )
    values = {"007": 3.0 * first - 3 * second, "b": 3.0 * second}
    values = {name: effects + rng.normal(size=1200) for name, effects in values.items()}
    found = cknseq.discover(sequences, tmp_path, values=values, filters=16)
    table = found.tables["enrichment"].set_index(["experiment", "motif"])
    signs = np.sign(table.positives_share - table.negatives_share) * (table.q <= 0.01)
    names = [motif_like(word, found.motifs) for word in (FIRST, SECOND)]
    assert [signs[task, name] for task in values for name in names] == [1, -1, 0, 1]
    assert 'class="discovered significant lowers' in (tmp_path / "report.html").read_text()
