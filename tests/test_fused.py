import math

import numpy as np
import pytest
import torch
from helpers import encode, random_dna

from cknseq import core
from cknseq.errors import OptionError
from cknseq.fused.backend import Backend, choose_backend
from cknseq.fused.letters import LetterLayer
from cknseq.threads import in_threads


def awkward_sequences(rng):
    clean = [random_dna(rng, length) for length in (101, 0, 3, 32, 57, 2500)]
    return [*clean, "N" * 40, random_dna(rng, 300, "ACGT" * 12 + "NR"), random_dna(rng, 4)]


def responses_and_gradient(backend, layer, sequences, upstream):
    pooler = backend.prepare(sequences, layer.patch_size[0])
    with backend.active():
        pooled = pooler(layer, 1, len(sequences))
        (gradient,) = torch.autograd.grad(pooled, layer.anchors, upstream.to(pooled))
    return pooled.detach().double(), gradient.double()


def test_reference_against_a_loop(rng):
    layer, text = LetterLayer(4, 3, 5, core.Exponential(0.5), None), "ACGTTGCANGGATCCA"
    anchors = layer.unit_anchors().detach().numpy()
    windows = [text[i : i + 5] for i in range(len(text) - 4) if "N" not in text[i : i + 5]]
    products = [sum(anchors[:, "ACGT".index(x), i] for i, x in enumerate(w)) for w in windows]
    expected = np.mean(math.sqrt(5) * np.exp((np.array(products) / math.sqrt(5) - 1) / 0.25), 0)
    pooled = Backend("reference", "cpu", 1).prepare(encode([text]), 5)(layer, 0, 1)
    np.testing.assert_allclose(pooled.detach()[0], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("width", "filters", "sigma"),
    [
        *((4, 1, 0.3), (5, 31, 0.1), (6, 32, 2.0), (10, 33, 0.2), (11, 7, 0.5)),
        *((12, 130, 0.28), (19, 64, 0.3), (31, 5, 0.15), (32, 70, 0.4)),
    ],
)
def test_fused_values_and_gradients_equal_the_core(width, filters, sigma, rng):
    strings = awkward_sequences(rng)
    layer = LetterLayer(4, filters, width, core.Exponential(sigma), None)
    for position, letter in enumerate(strings[5][:width]):  # One filter with a strong match.
        layer.anchors.data[0, "ACGT".index(letter), position] += 8
    upstream = torch.randn(len(strings) - 1, filters)
    upstream[3] = 0
    problem = encode(strings), upstream
    fused = responses_and_gradient(Backend("fused", "cpu", 2), layer, *problem)
    plain = responses_and_gradient(Backend("reference", "cpu", 1), layer.double(), *problem)
    torch.testing.assert_close(fused[0], plain[0], rtol=1e-4, atol=1e-30)
    scales = plain[1].abs().amax((1, 2), keepdim=True) + 1e-25
    torch.testing.assert_close(fused[1] / scales, plain[1] / scales, rtol=0, atol=3e-4)


def test_threads_change_no_bit(rng):
    sequences, layer = (
        encode(awkward_sequences(rng)),
        LetterLayer(4, 100, 12, core.Exponential(0.3), None),
    )
    upstream = torch.randn(len(sequences) - 1, 100)
    one, three = (
        responses_and_gradient(Backend("fused", "cpu", threads), layer, sequences, upstream)
        for threads in (1, 3)
    )
    torch.testing.assert_close(one, three, rtol=0, atol=0)


def test_a_helper_thread_hands_its_error_back():
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda start, stop: 1 / (start - 1), 2, 2)


@pytest.mark.parametrize(
    ("width", "kernel", "cause"),
    [
        (3, core.Exponential(), "width"),
        (33, core.Exponential(), "width"),
        (8, core.Vovk(), "kernel"),
    ],
)
def test_fused_refuses_and_auto_falls_back(width, kernel, cause, device):
    layer = core.KernelLayer(4, 2, width, kernel)
    assert choose_backend(layer, "auto", device).name == "reference"
    with pytest.raises(OptionError, match=cause):
        choose_backend(layer, "fused", device)


def test_fused_is_the_default_also_beside_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    chosen = choose_backend(core.KernelLayer(4, 2, 12, core.Exponential()))
    assert (chosen.name, chosen.device) == ("fused", "cpu")


def test_cuda_is_refused_where_there_is_none(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(OptionError, match="cannot use the device 'cuda'"):
        choose_backend(core.KernelLayer(4, 2, 12, core.Exponential()), device="cuda")
