import math

import numpy as np
import pytest
import torch
from helpers import encode, random_dna, random_model

from cknseq.backends.choice import choose_backend
from cknseq.backends.compiled.backend import CompiledBackend
from cknseq.backends.torch.backend import TorchBackend
from cknseq.backends.torch.threads import torch_threads
from cknseq.errors import OptionError
from cknseq.formats.sequence_file import Reader
from cknseq.inference.scoring import responses
from cknseq.model.architecture import KERNELS
from cknseq.options import TrainingOptions
from cknseq.threads import in_threads


def awkward_sequences(rng):
    clean = [random_dna(rng, length) for length in (101, 0, 3, 32, 57, 2500)]
    return [*clean, "N" * 40, random_dna(rng, 300, "ACGT" * 12 + "NR"), random_dna(rng, 4)]


def responses_and_gradient(backend, model, sequences, upstream):
    pooler, layer = backend.pooler(sequences, model.architecture), model.first_layer
    with torch_threads(backend.torch_threads):
        pooled = pooler.globally(layer, 1, len(sequences))
        (gradient,) = torch.autograd.grad(pooled, layer.anchors, upstream.to(pooled))
    return pooled.detach().double(), gradient.double()


def test_reference_against_a_loop(rng):
    model, text = random_model(filters=3, width=5), "ACGTTGCANGGATCCA"
    anchors = model.first_layer.unit_anchors().detach().numpy()
    windows = [text[i : i + 5] for i in range(len(text) - 4) if "N" not in text[i : i + 5]]
    products = [sum(anchors[:, "ACGT".index(x), i] for i, x in enumerate(w)) for w in windows]
    expected = np.mean(math.sqrt(5) * np.exp((np.array(products) / math.sqrt(5) - 1) / 0.25), 0)
    pooled = responses(model.to_weights(), encode([text]), TorchBackend(1))
    np.testing.assert_allclose(pooled[0, 0], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("width", "filters", "sigma"),
    [
        *((4, 1, 0.3), (5, 31, 0.15), (6, 32, 2.0), (10, 33, 0.2), (11, 7, 0.5)),
        *((12, 130, 0.28), (19, 64, 0.3), (31, 5, 0.15), (32, 70, 0.4)),
    ],
)
def test_fused_values_and_gradients_equal_the_core(width, filters, sigma, rng):
    strings = awkward_sequences(rng)
    model = random_model(filters=filters, width=width, sigma=sigma)
    for position, letter in enumerate(strings[5][:width]):  # One filter with a strong match.
        model.first_layer.anchors.data[0, "ACGT".index(letter), position] += 8
    upstream = torch.randn(len(strings) - 1, filters)
    upstream[3] = 0
    problem = encode(strings), upstream
    fused = responses_and_gradient(CompiledBackend(2), model, *problem)
    plain = responses_and_gradient(TorchBackend(1), model.double(), *problem)
    torch.testing.assert_close(fused[0], plain[0], rtol=1e-4, atol=1e-30)
    scales = plain[1].abs().amax((1, 2), keepdim=True) + 1e-25
    torch.testing.assert_close(fused[1] / scales, plain[1] / scales, rtol=0, atol=3e-4)


def test_threads_change_no_bit(rng):
    sequences, model = encode(awkward_sequences(rng)), random_model(filters=100, sigma=0.3)
    upstream = torch.randn(len(sequences) - 1, 100)
    one, three = (
        responses_and_gradient(CompiledBackend(threads), model, sequences, upstream)
        for threads in (1, 3)
    )
    torch.testing.assert_close(one, three, rtol=0, atol=0)


def test_a_helper_thread_hands_its_error_back():
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda start, stop: 1 / (start - 1), 2, 2)


@pytest.mark.parametrize("backend", [CompiledBackend(3)], ids=lambda one: one.name)
@pytest.mark.parametrize(
    "options",
    [
        *({"kernel": kernel, "width": 6} for kernel in KERNELS),
        *({"width": width} for width in (1, 3, 13, 33)),
        {"kernel": "vovk", "width": 13, "strands": "forward"},
        {"alphabet": "protein", "width": 5},
        {"alphabet": "protein", "width": 3, "kernel": "arc-cosine"},
    ],
    ids=str,
)
def test_every_back_end_gives_the_references_responses_and_kmer_weights(
    backend, options, rng, device
):
    model, reference = random_model(**options).to_weights(), TorchBackend(1, device)
    letters = model.alphabet.letters * 30 + model.alphabet.unknowns[0]
    strings = [random_dna(rng, length, letters) for length in (60, 0, 2, 900, 33)]
    sequences = Reader(alphabet=model.alphabet).read(strings).sequences
    ours, theirs = (responses(model, sequences, one) for one in (backend, reference))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)
    for codes, bases in (sequences.codes, 0), (sequences.codes, 10**9), (sequences.codes[:0], 0):
        ours, theirs = (one.kmer_scorer(model, bases)(codes) for one in (backend, reference))
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"width": 3}, "width"), ({"width": 33}, "width"), ({"kernel": "vovk"}, "kernel")],
)
def test_without_tables_fused_scores_one_layer_but_trains_none(options, cause):
    one, two = (TrainingOptions(filters=filters, **options).architecture for filters in (2, (2, 2)))
    assert choose_backend(one, "auto", "auto", 1).name == "fused"
    for architecture, trains in (one, True), (two, False):
        assert choose_backend(architecture, "auto", "auto", 1, trains).name == "reference"
        with pytest.raises(OptionError, match=cause):
            choose_backend(architecture, "fused", "auto", 1, trains)


def test_fused_is_the_default_also_beside_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    chosen = choose_backend(TrainingOptions().architecture, "auto", "auto", 1, trains=True)
    assert (chosen.name, chosen.device) == ("fused", "cpu")


def test_cuda_is_refused_where_there_is_none(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(OptionError, match="cannot use the device 'cuda'"):
        choose_backend(TrainingOptions().architecture, "auto", "cuda", 1)
