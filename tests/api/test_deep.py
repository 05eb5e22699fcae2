"""Models of several layers, and of RNA and proteins."""

import json

import numpy as np
import pandas as pd
import pybigtools
import pytest
import torch
from Bio import motifs as bio_motifs
from helpers import likeness, matrix_of, random_dna, random_model, reverse_complement, write_fasta
from simulation import WORD

import cknseq
from cknseq import core
from cknseq.backends.compiled.backend import CompiledBackend
from cknseq.backends.torch.backend import TorchBackend
from cknseq.datasets.grouping import related_groups
from cknseq.formats.sequence_file import Reader
from cknseq.model.layers import as_signal
from cknseq.sequences.alphabet import PROTEIN

SETTINGS = [
    {"filters": (40, 9), "width": (8, 3), "subsampling": (3, 1)},
    {"filters": (5, 6, 7), "width": (4, 2, 2), "subsampling": (1, 4, 1), "strands": "mean"},
    {"alphabet": "protein", "width": 6},
    {"alphabet": "protein", "width": 4, "embedding": "one-hot"},
    {"alphabet": "protein", "width": (5, 2), "filters": (33, 4)},
]
PEPTIDE = "CWHEDKMC"


def awkward(model, rng):
    letters, gap = model.alphabet.letters, model.alphabet.unknowns[0]
    texts = [random_dna(rng, size, letters) for size in (50, 23, 31, 40, 3)]
    return [texts[0], texts[1], gap * 2 + texts[2] + gap, texts[3] + gap + texts[1], texts[4]]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_tables_equal_the_reference_in_values_and_gradients(settings, rng):
    model, results = random_model(**settings), []
    sequences = Reader(alphabet=model.alphabet).read(awkward(model, rng)).sequences
    for backend in CompiledBackend(2), TorchBackend(2):
        pooler = model.prepare(sequences, backend)
        pooled = model.pooled(pooler, 1, len(sequences) * model.architecture.strand_count)
        slopes = torch.autograd.grad(pooled.sin().sum(), list(model.layers.parameters()))
        results.append((pooled, *slopes))
    torch.testing.assert_close(*results, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_score_depends_on_neither_batch_nor_path_nor_file(settings, rng, tmp_path):
    model = random_model(**settings)
    strings = awkward(model, rng)
    cknseq.save(model, tmp_path / "model")
    together = cknseq.predict(tmp_path / "model", strings)["task"].to_numpy()
    alone = [cknseq.predict(model, [text]).iloc[0, 0] for text in strings]
    np.testing.assert_allclose(together, alone, atol=1e-5)
    np.testing.assert_allclose(together[:4], model(strings)[:4, 0].detach(), atol=1e-4)
    assert np.isnan(together[4])
    if model.architecture.strand_count == 2:
        reverse = cknseq.predict(model, list(map(reverse_complement, strings)))["task"]
        np.testing.assert_allclose(together, reverse, atol=1e-5)


def test_the_model_is_the_plain_stack_of_core_stages(rng):
    model, text = random_model(**SETTINGS[0], strands="forward"), random_dna(rng, 60)
    first, second = model.kernel_layers
    network = core.KernelNetwork(first, core.GaussianPooling(3), second)
    features = core.global_mean(
        network(as_signal(torch.tensor(Reader().read([text]).sequences.one_hot())))
    )
    np.testing.assert_allclose(cknseq.embed(model, [text]), features.detach(), atol=1e-5)


@pytest.fixture(scope="module")
def deep(world, run):
    folder = world.folder / "deep"
    layers = "--filters", "32,16", "--width", "8,3", "--subsampling", "3,1"
    run("discover", world.peaks, "--genome", world.genome, "-o", folder, *layers)
    return folder


def test_two_layers_find_the_motif_with_and_without_sequences(deep):
    (refined, *_), (preimage, *_) = (
        cknseq.read_motifs(deep / "motifs.meme"),
        cknseq.logos(deep / "model.ckn"),
    )
    assert likeness(matrix_of(WORD), refined.probabilities) > 0.95
    assert likeness(matrix_of(WORD), preimage.probabilities) > 0.85
    assert json.loads((deep / "metrics.json").read_text())["tasks"]["peaks"]["auroc"] > 0.97
    assert cknseq.info(deep / "model.ckn")["format_version"] == 2


def test_two_layers_scan_and_score_variants(deep, world, tmp_path):
    model, text = cknseq.load(deep / "model.ckn"), world.chromosomes["chr3"].upper()
    sites = cknseq.scan(
        model, world.genome, region="chr3:1-20000", p_value=0.05, bigwig=tmp_path / "t.bw"
    )
    scores = cknseq.predict(model, [text[one.start : one.end] for one in sites.itertuples()])
    np.testing.assert_allclose(sites.logit, scores["peaks"], atol=1e-3)
    cores = [
        text[one.core_start : one.core_end] for one in sites.nlargest(10, "logit").itertuples()
    ]
    assert sum(one[1:-1] in f"{WORD} {reverse_complement(WORD)}" for one in cores) >= 8
    start, end, value = list(pybigtools.open(str(tmp_path / "t.bw")).records("chr3"))[100]
    expected = cknseq.predict(model, [world.window("chr3", (start + end) // 2)]).iloc[0, 0]
    assert value == pytest.approx(expected, abs=1e-3)

    at = world.word_start("chr3", 2000) + 4
    (tmp_path / "v").write_text(
        f"chr3\t{at + 1}\t.\t{text[at]}\t{'A' if text[at] != 'A' else 'C'}\n"
    )
    (effect,) = cknseq.variants(model, tmp_path / "v", world.genome).itertuples()
    assert (effect.peaks < 0, effect.peaks_effect) == (True, "broken")


def test_layer_options_must_agree(peaks, run, tmp_path):
    train = "train", peaks, "-o", tmp_path / "m"
    assert (
        "2 values for 3 layer(s)"
        in run(*train, "--filters", "8,8,8", "--width", "4,2", status=2).stderr
    )
    assert "not a valid integer" in run(*train, "--filters", "8,", status=2).stderr
    assert "one strand" in run(*train, "--alphabet", "protein", "--strands", "max", status=2).stderr
    assert "like DNA, not protein" in run(*train, "--alphabet", "protein", status=1).stderr


def test_rna_is_one_strand_and_spelled_with_u(rng, run, tmp_path):
    texts = [random_dna(rng, 30) + "TGTAAATA" + random_dna(rng, 30) for _ in range(300)]
    path = write_fasta(tmp_path / "rna.fa", [text.replace("T", "U") for text in texts])
    run("discover", path, "--alphabet", "rna", "--filters", 16, "-o", tmp_path)
    with (tmp_path / "motifs.meme").open() as file:
        assert "UGUAAAUA" in bio_motifs.parse(file, "minimal")[0].consensus
    first = pd.read_csv(tmp_path / "motifs.tsv", sep="\t").iloc[0]
    assert "UGUAAAUA" in first.consensus
    assert pd.isna(first.match)
    scores = cknseq.predict(tmp_path / "model.ckn", [texts[0], reverse_complement(texts[0])])
    assert scores.iloc[0, 0] > scores.iloc[1, 0] + 3


@pytest.mark.parametrize("embedding", ["one-hot", "blosum62"])
def test_a_planted_peptide_is_found(embedding, rng, run, tmp_path):
    def protein(core):
        return (
            random_dna(rng, rng.integers(10, 40), PROTEIN.letters)
            + core
            + random_dna(rng, 20, PROTEIN.letters)
        )

    records = [f">{label}\n{protein(PEPTIDE * label)}\n" for label in (1, 0) * 150]
    (tmp_path / "p.fa").write_text("".join(records))
    settings = "--alphabet", "protein", "--embedding", embedding, "--filters", 16
    run("discover", tmp_path / "p.fa", *settings, "-o", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["tasks"]["p"]["negatives_kind"] == "labelled"
    assert PEPTIDE in metrics["motifs"][0]["consensus"]
    assert f"ALPHABET= {PROTEIN.letters}\n" in (tmp_path / "motifs.meme").read_text()
    untested = cknseq.logos(tmp_path / "model.ckn")[0].consensus
    assert any(PEPTIDE[at : at + 4] in untested for at in range(5))
    assert (
        "reads proteins" in run("scan", tmp_path / "model.ckn", tmp_path / "p.fa", status=2).stderr
    )


@pytest.mark.parametrize(
    "layout",
    ["{text}", "Peptide\n|{text}", "protein,label\n|{text},{label}", "p{row}\t{lower}\tyes"],
)
def test_protein_tables_lose_no_record(layout, rng, tmp_path):
    texts = [random_dna(rng, 30, PROTEIN.letters) for _ in range(9)] + ["MKLVEFHIK", "MKGGAGGAGGKL"]
    head, _, line = layout.rpartition("|")
    rows = (
        line.format(text=one, lower=one.lower(), row=n, label=n % 2) for n, one in enumerate(texts)
    )
    (tmp_path / "table").write_text(head + "\n".join(rows))
    assert list(Reader(alphabet=PROTEIN).read(tmp_path / "table").sequences.strings()) == texts


def test_blosum_makes_similar_amino_acids_close_and_homologues_share_a_split(rng):
    embedding = random_model(alphabet="protein").first_layer.embedding
    nearest = (embedding @ embedding.T).argsort(1)[:, -2]
    assert [PROTEIN.letters[nearest[PROTEIN.letters.index(one)]] for one in "IFR"] == list("VYK")
    a, b, c = (random_dna(rng, 30, PROTEIN.letters) for _ in range(3))
    groups = related_groups(Reader(alphabet=PROTEIN).read([a, b, c + a[:16]]).sequences)
    assert groups.tolist() == [0, 1, 0]
