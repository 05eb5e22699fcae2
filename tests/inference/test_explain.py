from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import random_dna, random_model, reverse_complement, write_fasta

import cknseq

SETTINGS = [
    {},
    {"width": 4, "strands": "mean"},
    {"width": 17, "sigma": 0.3},
    {"width": 5, "strands": "forward"},
    {"width": 6, "kernel": "arc-cosine"},
    {"filters": (40, 9), "width": (5, 3)},
    {"filters": (8, 8, 5), "width": (4, 2, 2), "subsampling": 2, "strands": "mean"},
    {"alphabet": "protein", "width": 5},
    {"alphabet": "protein", "width": (4, 2), "embedding": "one-hot", "kernel": "vovk"},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_attributions_sum_to_the_score_and_mutagenesis_equals_predict(settings, rng):
    model = random_model(**settings)
    letters, gap = model.alphabet.letters, model.alphabet.unknowns[0]
    first, second, third = (random_dna(rng, size, letters) for size in (30, 20, 17))
    strings = [first, gap + second + gap + third + gap, "ACG"]
    found = cknseq.explain(model, strings)
    scores = cknseq.predict(model, strings)["task"].to_numpy()
    np.testing.assert_allclose(
        found.attributions.sum((1, 2))[:2] + found.bias, scores[:2], atol=2e-5
    )
    assert not found.attributions[found.one_hot == 0].any()
    for row, text in enumerate(strings[:2]):
        mutants = [
            text[:at] + letter + text[at + 1 :] for letter in letters for at in range(len(text))
        ]
        expected = (
            cknseq.predict(model, mutants)["task"].to_numpy().reshape(len(letters), -1)
            - scores[row]
        )
        expected[:, [letter == gap for letter in text]] = 0
        np.testing.assert_allclose(found.mutagenesis[row, :, : len(text)], expected, atol=2e-5)
    for array in (found.hypothetical, found.mutagenesis):
        assert not array[0, :, 30:].any()
        assert not array[2].any()


def test_the_folder_shows_the_planted_motif(model_path, run, rng, tmp_path):
    site = random_dna(rng, 30) + "TGACGCAATC" + random_dna(rng, 40)
    path = write_fasta(tmp_path / "in.fa", [random_dna(rng, 80), site, reverse_complement(site)])
    path.write_text(path.read_text().replace(">s1", ">$<b>&$"))
    for count in (3, 2):
        run("explain", model_path, path, "-o", tmp_path / "out", "--logos", count)
    one_hot, shares = (
        np.load(tmp_path / f"out/{name}.npz")["arr_0"] for name in ("one_hot", "attributions")
    )
    assert one_hot.shape == shares.shape == (3, 4, 80)
    assert set(np.argsort(-shares[1].sum(0))[:8]) <= set(range(30, 40))
    np.testing.assert_allclose(shares[2], shares[1, ::-1, ::-1], atol=1e-4)
    table = pd.read_csv(tmp_path / "out/sequences.tsv", sep="\t")
    np.testing.assert_allclose(shares.sum((1, 2)), table.score - table.bias, atol=1e-3)
    assert {one.name for one in (tmp_path / "out/logos").iterdir()} == {
        "sequence_1.svg",
        "sequence_2.svg",
    }
    assert "$<b>&$" in "".join(
        ElementTree.parse(tmp_path / "out/logos/sequence_1.svg").getroot().itertext()
    )


@pytest.mark.parametrize("kernel", ["exponential", "vovk"])
@pytest.mark.parametrize(("strands", "count"), [("forward", 4**5), ("mean", 4**5 // 2)])
def test_the_mean_kmer_weight_is_the_score_less_the_bias(kernel, strands, count, rng):
    model, text = random_model(width=5, strands=strands, kernel=kernel), random_dna(rng, 40)
    weights = cknseq.kmers(model)
    words = [text[at : at + 5] for at in range(36)]
    mean = np.mean([weights.get(word, weights.get(reverse_complement(word))) for word in words])
    assert len(weights) == count
    assert mean + model.head.bias.item() == pytest.approx(model(text).item(), abs=1e-5)


def test_a_shorter_word_has_the_mean_of_the_kmers_that_hold_it(run, tmp_path):
    model = random_model(width=6)
    cknseq.save(model, tmp_path / "model")
    full = cknseq.kmers(model, stranded=True)
    rows = run("kmers", tmp_path / "model", "--length", 4, "--stranded").stdout.splitlines()
    word, weight = rows[27].split("\t")
    means = [full[full.index.str[at : at + 4] == word].mean() for at in range(3)]
    assert (len(rows), word, float(weight)) == (
        256,
        "ACGT",
        pytest.approx(np.mean(means), abs=1e-5),
    )
    assert len(cknseq.kmers(model, length=4)) == 136


def test_the_kmer_table_has_a_bias_line_and_centred_weights(run, rng, tmp_path):
    cknseq.save(model := random_model(width=5, strands="mean"), tmp_path / "model")
    (title, bias), *rows = map(str.split, run("kmers", tmp_path / "model").stdout.splitlines())
    weights = {
        one: float(value) for word, value in rows for one in (word, reverse_complement(word))
    }
    text = random_dna(rng, 40)
    mean = np.mean([weights[text[at : at + 5]] for at in range(36)])
    assert (title, len(weights)) == ("bias", 4**5)
    assert np.mean(list(weights.values())) == pytest.approx(0, abs=1e-5)
    assert mean + float(bias) == pytest.approx(model(text).item(), abs=1e-4)
