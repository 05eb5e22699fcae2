"""`embed`, `kernel`, and the norm that `info` shows."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import planted, random_dna, random_model, reverse_complement, write_fasta
from sklearn.svm import SVC

import cknseq
from cknseq.api import features


def naive(first, second, width, sigma):
    words = [
        [one[at : at + width] for at in range(len(one) - width + 1)] for one in (first, second)
    ]
    pairs = itertools.product(*([word for word in own if "N" not in word] for own in words))
    cosines = [np.mean([a == b for a, b in zip(*pair, strict=True)]) for pair in pairs]
    return width * np.mean(np.exp((np.array(cosines) - 1) / sigma**2))


@pytest.mark.parametrize("width", [5, 32, 33])
def test_the_gram_matrix_is_the_formula(width, rng):
    texts = [random_dna(rng, 36), random_dna(rng, 34) + "NACGTACG", random_dna(rng, 40)]
    options = {"width": width, "sigma": 0.6, "threads": 2}
    expected = np.array(
        [
            [
                np.mean([naive(a, one, width, 0.6) for one in (b, reverse_complement(b))])
                for b in texts
            ]
            for a in texts
        ]
    )
    np.testing.assert_allclose(cknseq.kernel(texts, normalise=False, **options), expected)
    norms = np.sqrt(expected.diagonal())
    np.testing.assert_allclose(
        cknseq.kernel(texts[:2], texts, **options), (expected / norms / norms[:, None])[:2]
    )


def test_features_with_every_word_an_anchor_give_the_exact_kernel(rng):
    model, texts = random_model(width=3, filters=64), [random_dna(rng, 25) for _ in range(4)]
    model.first_layer.anchors.data = torch.eye(4)[list(itertools.product(range(4), repeat=3)), :].mT
    found = cknseq.embed(model, texts).to_numpy()
    np.testing.assert_allclose(
        found @ found.T, cknseq.kernel(texts, width=3, sigma=0.5, normalise=False), rtol=1e-3
    )


def test_the_score_is_linear_in_the_features_with_the_norm_that_info_shows(rng):
    model, texts = (
        random_model(filters=(9, 6), width=(5, 2), sigma=0.4),
        [random_dna(rng, 30) for _ in range(4)],
    )
    head = (
        torch.linalg.solve(model.kernel_layers[-1].projection(), model.head.weight[0])
        .detach()
        .numpy()
    )
    found = cknseq.embed(model, [*texts, "AC"], separate_strands=True).to_numpy().reshape(5, 2, 6)
    scores = cknseq.predict(model, [*texts, "AC"])["task"]
    np.testing.assert_allclose((found @ head).max(1) + model.head.bias.item(), scores, atol=1e-4)
    assert cknseq.info(model)["rkhs_norm"]["task"] == pytest.approx(np.linalg.norm(head), rel=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        ("--width", 8),
        ("--width", "6,2", "--sigma", "0.3,0.7"),
        ("--kind", "max"),
        ("--kind", "average"),
    ],
    ids=str,
)
def test_scikit_learns_svm_takes_the_matrices(options, rng, run, tmp_path):
    labels, words = [1, 0] * 25, {"TTACGTAATTATACAATTAA": 1}
    train, test = (
        write_fasta(
            tmp_path / name, [planted(rng, 1, words if label else {}, 30)[0] for label in labels]
        )
        for name in ("train.fa", "test.fa")
    )
    run("kernel", train, "-o", tmp_path / "train.npy", *options)
    gram = np.load(tmp_path / "train.npy")
    table = run("kernel", test, "--against", train, *options).stdout
    cross = pd.read_csv(io.StringIO(table), sep="\t", index_col=0)
    np.testing.assert_allclose(gram, gram.T)
    np.testing.assert_allclose(gram.diagonal(), 1)
    assert np.linalg.eigvalsh(gram).min() > -1e-9
    machine = SVC(kernel="precomputed", C=1 / (1 - gram.mean())).fit(gram, labels)
    assert machine.score(cross.to_numpy(), labels) > 0.85


def test_a_matrix_that_would_not_fit_is_refused(peaks, run, monkeypatch):
    monkeypatch.setattr(features, "MAX_GRAM_ENTRIES", 1000)
    assert "300 × 300 entries" in run("kernel", peaks, status=1).stderr
    assert "no kernel" in run("kernel", peaks, "--strands", "max", status=2).stderr
