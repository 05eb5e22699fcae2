"""Impacts, many models, and the pictures of `variants` and `explain`."""

import base64
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import random_model
from simulation import WORD

import cknseq
from cknseq.api import variant_scorers
from cknseq.errors import DataError, OptionError
from cknseq.inference.effects import impacts
from cknseq.report import variant_plotting


@pytest.fixture(scope="module")
def calls(world):
    """The first two break a planted site, by a substitution and by a deletion."""
    name, summit = world.summits[3]
    text, at = world.chromosomes[name].upper(), world.word_start(name, summit) + 4
    places = [at, *range(summit + 500, summit + 900, 10)]
    rows = [(one + 1, text[one], "CATG"["ACGT".index(text[one])]) for one in places]
    rows.insert(1, (at + 1, text[at : at + 3], text[at]))
    table = pd.DataFrame(rows, columns=["pos", "ref", "alt"])
    return table.assign(chrom=name, id=[f"v{row}" for row in range(len(rows))], beta=-0.5)


def test_a_change_counts_as_far_as_an_allele_is_bound():
    unbound, lost, weakened = impacts(np.array([-3.0, 2, 12]), np.array([-8.0, -3, 7]))
    assert weakened == pytest.approx(-5, abs=0.01)
    assert weakened < lost < -2 < -0.05 < unbound < 0


def test_the_impact_comes_from_both_scores(world, genomic_model, calls):
    table = cknseq.variants(genomic_model, calls, world.genome)
    expected = impacts(table.peaks_ref_score, table.peaks_ref_score + table.peaks)
    assert table.peaks_impact.to_numpy() == pytest.approx(expected)
    assert table.peaks_impact_centile[:2].min() > 99 > table.peaks_impact_centile[2:].median()


def test_a_batch_is_the_sum_of_its_models(world, genomic_model, calls, tmp_path, caplog):
    narrow = random_model(("other",))
    narrow.history["training"] = {"window": 40}
    for name in "peaks", "other", "stale":
        (tmp_path / "experiments" / name).mkdir(parents=True)
        shutil.copy(genomic_model, tmp_path / "experiments" / name)
    cknseq.save(narrow, tmp_path / "experiments/other/model.ckn")
    (tmp_path / "summary.tsv").write_text(
        "experiment\tfactor\tstatus\treport\npeaks\tCEBPG\tok\texperiments/peaks/report.html\n"
        "broken\tNA\tfailed\tNA\nother\tNA\tok\texperiments/other/report.html\n"
    )
    table = cknseq.variants(tmp_path, calls, world.genome)
    assert "1 experiment(s) have no model: 'broken'" in caplog.text
    for model, task in (genomic_model, "peaks"), (narrow, "other"):
        alone = cknseq.variants(model, calls, world.genome)
        assert table[task].to_numpy() == pytest.approx(alone[task].to_numpy())
    impact = table[["peaks_impact", "other_impact"]].abs()
    assert table.top_impact.abs().tolist() == impact.max(axis=1).tolist()
    assert set(table.top_task) == {"peaks", "other"}
    assert table.loc[0, ["top_task", "top_factor", "top_effect"]].tolist() == [
        *("peaks", "CEBPG", "broken")
    ]
    long = cknseq.variants(tmp_path, calls, world.genome, long=True)
    assert long.change.tolist() == table[["peaks", "other"]].to_numpy().ravel().tolist()
    assert long.task[:2].tolist() == ["peaks", "other"]
    assert "peaks" not in cknseq.variants(tmp_path, calls, world.genome, task="other")
    with pytest.raises(OptionError, match="none is named 'stale'"):
        cknseq.variants(tmp_path, calls, world.genome, task="stale")
    with pytest.raises(DataError, match="no model of 'broken'"):
        cknseq.variants(tmp_path, calls, world.genome, task="broken")
    inserted = calls[:1].assign(alt=calls.ref[0] + "ACGT" * 15)
    assert cknseq.variants(tmp_path, inserted, world.genome).status.tolist() == ["too_long"]


@pytest.mark.parametrize("has_model", [True, False])
def test_the_report_has_the_top_alleles_once(
    has_model, world, found_in_world, calls, tmp_path, monkeypatch
):
    monkeypatch.setattr(variant_scorers, "VARIANT_SCORES", 7 if has_model else 0.03)
    repeated = pd.concat([calls[::-1], calls]).assign(note="<b>=1+1")
    options = {"report": tmp_path, "top": 2, "formats": ["png"], "keep": ["beta", "note"]}
    cknseq.variants(found_in_world if has_model else WORD, repeated, world.genome, **options)
    top = pd.read_csv(tmp_path / "top.tsv", sep="\t")
    assert (sorted(top.id), top.beta.tolist()) == (["v0", "v1"], [-0.5, -0.5])
    assert top.impact.abs().is_monotonic_decreasing
    assert len(list(tmp_path.glob("figures/variant_*"))) == 4
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;=1+1" in page
    images = [base64.b64decode(one).decode() for one in re.findall('base64,(.*?)"', page)]
    assert [all(w in one for w in ("REF", "ALT", "site broken")) for one in images] == [True] * 2
    with pytest.raises(OptionError, match="report of another command"):
        cknseq.variants(found_in_world, calls, world.genome, report=found_in_world)


@pytest.mark.parametrize("has_model", [True, False])
@pytest.mark.parametrize("row", [0, 1])
def test_the_motif_is_drawn_under_its_site(
    has_model, row, world, genomic_model, calls, tmp_path, monkeypatch
):
    tallest = {}

    def note(axes, letter, _, column, floor, height):
        panel = tallest.setdefault(axes, {})
        panel[column] = max(panel.get(column, (0, "")), (height, letter))

    monkeypatch.setattr(variant_plotting, "draw_letter", note)
    scorer = genomic_model if has_model else WORD
    cknseq.variants(scorer, calls[row : row + 1], world.genome, report=tmp_path)
    ref, alt, motif = tallest.values()
    sure = [column for column, (bits, _) in motif.items() if bits > 1]
    assert len(sure) >= len(WORD) - 2
    assert [motif[column][1] for column in sure] == [ref[column][1] for column in sure]
    assert ref[0][1] == calls.ref[row][0]  # Of GCG>G, the first two bases are deleted.
    assert sum(alt.get(column, [0])[0] for column in sure) < sum(ref[one][0] for one in sure)


def test_explain_takes_a_vcf(world, genomic_model, calls, tmp_path, run):
    rows = calls[["chrom", "pos", "id", "ref", "alt"]][::-1].to_csv(
        sep="\t", header=False, index=False
    )
    (vcf := tmp_path / "calls").write_text(
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\n" + rows
    )
    found = cknseq.explain(genomic_model, vcf, tmp_path / "out", genome=world.genome, logos=2)
    changes = cknseq.variants(genomic_model, vcf, world.genome).peaks.to_numpy()
    assert np.diff(found.attributions.sum((1, 2)))[::2] == pytest.approx(changes, abs=1e-3)
    assert found.names[-1] == "{chrom}:{pos}:{ref}:{alt} ALT".format(**calls.iloc[0])
    last = len(found.names) - 2
    drawn = {path.name for path in tmp_path.glob("out/logos/*")}
    assert drawn == {f"variant_{last}.svg", f"variant_{last - 2}.svg"}
    assert "add --genome" in run("explain", genomic_model, vcf, "-o", tmp_path, status=2).stderr


@pytest.fixture
def figures(monkeypatch):
    drawn = []
    monkeypatch.setattr(variant_plotting, "image_of", lambda figure, _: drawn.append(figure) or b"")
    return drawn


@pytest.mark.parametrize("has_model", [True, False])
def test_a_site_that_a_long_insertion_splits_is_drawn_whole_and_named(
    has_model, world, genomic_model, calls, tmp_path, figures
):
    inserted = calls[:1].assign(alt=calls.ref[0] + "AT" * 49)
    cknseq.variants(genomic_model if has_model else WORD, inserted, world.genome, report=tmp_path)
    *_, motif = figures[0].axes
    (name,), panel = motif.texts, motif.get_window_extent()
    assert motif.get_xlim()[0] < -10
    assert name.get_window_extent().x0 >= panel.x0
    assert not name.get_window_extent().overlaps(panel)


def test_small_scores_are_not_rounded_away(world, calls, tmp_path, figures):
    model = random_model()
    model.head.weight.data /= 1000
    cknseq.variants(model, calls[:1], world.genome, report=tmp_path)
    shown = float(figures[0].texts[1].get_text().split()[-1].replace("−", "-"))
    assert shown == pytest.approx(pd.read_csv(tmp_path / "top.tsv", sep="\t").impact[0], rel=0.01)
