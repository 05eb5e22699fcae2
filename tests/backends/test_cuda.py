"""The GPU's kernels against the reference. Without a GPU, Triton's interpreter runs them."""

import os

import numpy as np
import pytest
import torch
from helpers import encode, random_dna, random_model

from cknseq.backends.choice import choose_backend
from cknseq.backends.protocol import Batches, Objective
from cknseq.backends.torch.backend import TorchBackend
from cknseq.errors import OptionError
from cknseq.inference.scoring import responses
from cknseq.options import TrainingOptions
from cknseq.training.losses import HUBER, LOGISTIC

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"
pytest.importorskip("triton")

from cknseq.backends.cuda.backend import CudaBackend  # noqa: E402

LETTERS = "ACGT" * 30 + "N"


@pytest.mark.parametrize(
    "options",
    [
        {"width": 4, "filters": 1},
        {"width": 12, "filters": 70, "sigma": 0.15},
        {"width": 32, "filters": 33, "strands": "forward"},
    ],
    ids=str,
)
def test_responses_and_kmer_weights_equal_the_references(options, rng):
    model, backends = (
        random_model(**options).to_weights(),
        (CudaBackend(1, DEVICE), TorchBackend(1)),
    )
    strings = [random_dna(rng, length, LETTERS) for length in (60, 0, 2, 200, 33)]
    sequences = encode([*strings, "N" * 40])
    ours, theirs = (responses(model, sequences, backend) for backend in backends)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-30)
    for codes in sequences.codes, sequences.codes[:0]:
        ours, theirs = (backend.kmer_scorer(model, 0)(codes) for backend in backends)
        np.testing.assert_allclose(
            ours, theirs, rtol=1e-4, atol=1e-5 * np.abs(theirs).max(initial=0)
        )


def learnt(backend, tasks, loss, weaker_strand, options):
    """The outputs and the weights after two runs, of which the second needs larger buffers."""
    rng, size, outputs = np.random.default_rng(0), 6, []
    model = random_model(list(map(str, range(tasks))), **options)
    sequences = encode([random_dna(rng, rng.integers(30, 70), LETTERS) for _ in range(4 * size)])
    sample = responses(model.to_weights(), sequences, TorchBackend(1)).reshape(
        -1, model.architecture.filters
    )
    model.head.weight.data *= torch.from_numpy(0.1 / sample.mean(0))
    ridges = np.median(sample.mean(0)) ** 2 * rng.uniform(0.1, 1, tasks)
    task_rates = rng.uniform(0.2, 1, tasks).tolist()
    objective = Objective(loss, ridges.tolist(), task_rates, (0.7,), weaker_strand, 0.0, size)
    optimiser = backend.optimiser(model.to_weights(), objective, sample)
    for rows, rates in (slice(size), [0.01]), (slice(size, None), [0.03, 0.02, 0.01]):
        columns = (
            rng.integers(0, tasks, shape := (len(rates), size)),
            *rng.random((3, *shape), "f4"),
        )
        outputs.append(optimiser.run(Batches(sequences[rows], rates, *columns)))
    model = optimiser.model()
    return np.concatenate(outputs), model.anchors, model.head * sample.mean(0), model.bias


@pytest.mark.parametrize(
    "problem",
    [
        (1, LOGISTIC, 0.0, {"filters": 5, "width": 12}),
        (70, HUBER, 0.45, {"filters": 4, "width": 9, "sigma": 0.3, "strands": "mean"}),
        (3, LOGISTIC, 0.0, {"filters": 66, "width": 4, "strands": "forward"}),
    ],
    ids=["max", "many tasks", "many filters"],
)
def test_steps_equal_those_in_torch(problem):
    ours, theirs = (
        learnt(backend, *problem) for backend in (CudaBackend(1, DEVICE), TorchBackend(1))
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"filters": (2, 2)}, "one layer"), ({"alphabet": "protein"}, "DNA"), ({"width": 3}, "width")],
)
def test_a_gpu_takes_the_kernels_on_request_where_they_fit(options, cause, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    plain, other = TrainingOptions().architecture, TrainingOptions(**options).architecture
    assert isinstance(choose_backend(plain, "fused", "cuda", 1), CudaBackend)
    assert choose_backend(plain, "reference", "cuda", 1).name == "reference"
    assert choose_backend(plain, "auto", "cuda", 1).name == "reference"
    with pytest.raises(OptionError, match=cause):
        choose_backend(other, "fused", "cuda", 1)
