"""An argument that has no effect warns, and one that has an effect does not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cknseq

EXAMPLE = Path(cknseq.__file__).with_name("example")
GENOME = EXAMPLE / "simulated_genome.fa.gz"
PEAKS = EXAMPLE / "simulated_peaks.narrowPeak"
VARIANTS = EXAMPLE / "simulated_variants.vcf"
COUNTS = EXAMPLE / "simulated_counts.tsv"
SEQUENCES = ["ACGTTGACGCAATCGGATCC", "TTGACCATGACGCAATCAGT", "GGGCATATTACGGCTAAGCT"]
KNOWN = "CEBPA,ATF4"
TRAINING = {"top": 2, "name": "a", "positive": "1", "exclude": [PEAKS], "holdout": 0.2}
TRAINING |= {"unsupervised": True, "init": "a.ckn", "device": "cpu", "backend": "fused"}


@pytest.fixture
def ignored(caplog):
    """Takes the names of the arguments that were warned of so far."""

    def take():
        names = [text.split()[0] for text in caplog.messages if " has no effect " in text]
        caplog.clear()
        return sorted(names)

    return take


def outcome(result):
    if isinstance(result, cknseq.Model):
        result = cknseq.predict(result, SEQUENCES)
    if isinstance(result, cknseq.Explanation):
        return result.attributions.tolist()
    if isinstance(result, list) and isinstance(result[0], cknseq.Motif):
        return [motif.probabilities.tolist() for motif in result]
    result = result.table if isinstance(result, cknseq.Activity) else result
    return result.to_csv() if isinstance(result, pd.DataFrame) else result


@pytest.mark.parametrize(
    ("name", "inputs", "used", "unused"),
    [
        ("kernel", [SEQUENCES], {"width": 4, "sigma": 0.5}, TRAINING),
        ("kernel", [SEQUENCES], {}, {"templates": 9, "seed": 1, "filters": 9, "subsampling": 2}),
        ("kernel", [SEQUENCES], {"kernel": "linear"}, {"sigma": 0.5}),
        ("kernel", [SEQUENCES], {"kind": "max", "seed": 1}, {"normalise": False}),
        ("predict", ["model", SEQUENCES], {}, {"genome": GENOME, "window": 50}),
        ("predict", ["model", PEAKS], {"genome": GENOME, "window": 50}, {}),
        ("embed", ["model", SEQUENCES], {}, {"window": 50}),
        ("shuffle", [SEQUENCES], {"seed": 1}, {"genome": GENOME}),
        ("evaluate", ["model", "peaks", SEQUENCES], {}, {"seed": 1, "genome": GENOME}),
        ("evaluate", ["model", "peaks"], {"seed": 1, "genome": GENOME}, {"window": 50}),
        ("explain", ["model", SEQUENCES], {}, {"logos": 1, "formats": ["png"]}),
        ("logos", ["model"], {"max_motifs": 1, "expect": "CTCF"}, {"evalue": 1e-99, "seed": 1}),
        ("logos", ["model"], {"per_filter": True}, {"max_motifs": 1, "command": "a"}),
        ("train", ["peaks"], {"filters": 4}, {"window": 50, "subsampling": 2}),
        ("enrich", ["peaks", "shuffle"], {"database": KNOWN}, {"genome": GENOME}),
        ("sites", [KNOWN, GENOME], {}, {"window": 50, "layout": "BED3"}),
        ("count_sites", [KNOWN, SEQUENCES], {}, {"genome": GENOME}),
        ("scan", ["model", GENOME], {"seed": 1}, {"step": 5}),
        ("variants", ["model", VARIANTS, GENOME], {"long": True}, {"all_alleles": True}),
        ("variants", [KNOWN, VARIANTS, GENOME], {"all_alleles": True}, {"long": True, "seed": 1}),
        (
            "activity",
            [COUNTS],
            {"genome": GENOME, "database": KNOWN, "known_only": True},
            {"evalue": 1.0, "seed": 1, "name": ["a"]},
        ),
    ],
)
def test_an_argument_without_effect_warns(name, inputs, used, unused, model_path, peaks, ignored):
    files = {"model": model_path, "peaks": peaks}
    inputs = [files.get(given, given) if isinstance(given, str) else given for given in inputs]
    function = getattr(cknseq, name)
    plain = outcome(function(*inputs, **used))
    assert ignored() == []
    assert outcome(function(*inputs, **used, **unused)) == plain
    assert ignored() == sorted(unused)


@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [
        ("shuffle", [SEQUENCES], {}),
        ("evaluate", ["model", "peaks", "shuffle"], {}),
        ("scan", ["model", GENOME], {}),
        ("variants", ["model", VARIANTS, GENOME], {}),
        ("logos", ["model"], {"sequences": PEAKS, "genome": GENOME, "max_motifs": 1}),
    ],
)
def test_a_seed_that_is_not_stored_may_be_none(name, inputs, options, model_path, peaks):
    files = {"model": model_path, "peaks": peaks}
    inputs = [files.get(given, given) if isinstance(given, str) else given for given in inputs]
    function = getattr(cknseq, name)
    assert len(function(*inputs, **options, seed=None))
    by_entropy = function(*inputs, **options, seed=[3])
    assert outcome(by_entropy) == outcome(function(*inputs, **options, seed=3))


def test_empty_arguments_count_as_unset(model_path, peaks, ignored):
    empty = {"log_values": np.False_, "genome": "", "contrast": "", "fdr": None, "exclude": set()}
    assert outcome(cknseq.logos(model_path, **empty)) == outcome(cknseq.logos(model_path))
    assert cknseq.train(peaks, filters=4, log_values=np.False_).tasks
    assert cknseq.kernel(SEQUENCES, templates=None).equals(cknseq.kernel(SEQUENCES))
    assert ignored() == []


def test_a_motif_that_is_given_twice_is_scored_once():
    (motif,) = cknseq.read_motifs("CEBPA")[:1]
    once, twice = (cknseq.variants([motif] * n, VARIANTS, GENOME, p_value=0.01) for n in (1, 2))
    assert len(once)
    assert twice.equals(once)


def test_a_command_names_the_flag(run, model_path, tmp_path):
    logos = "logos", model_path, "-o", tmp_path / "logos"
    assert "no effect" not in run(*logos).stderr
    messages = run(*logos, "--min-share", 0.5, "--column", "name=2").stderr
    assert "Warning: --min-share has no effect without sequences" in messages
    assert "Warning: --column has no effect without sequences" in messages
    messages = run("sheet", EXAMPLE, "--assembly", "GRCh38").stderr
    assert "Warning: --assembly has no effect on a folder" in messages
