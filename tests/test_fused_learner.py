from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import encode, planted, random_dna, random_model

import cknseq
from cknseq.formats.sequence_file import Reader
from cknseq.fused import descent
from cknseq.fused.backend import Backend
from cknseq.model.scoring import responses
from cknseq.training import fused_learner
from cknseq.training.learner import Learner, Lesson
from cknseq.training.recipe import Recipe

STEPS, PAIRS = 6, 8


def learnt(threads, tasks, options):
    """The logits and the weights after some steps: in torch for 0 threads, else compiled."""
    rng, model = np.random.default_rng(0), random_model(list(map(str, range(tasks))), **options)
    backend = Backend("fused" if threads else "reference", "cpu", threads or 1)
    letters = model.alphabet.letters * 20 + model.alphabet.unknowns[0]
    strings = [random_dna(rng, rng.integers(50, 70), letters) for _ in range(2 * STEPS * PAIRS)]
    sequences = Reader(alphabet=model.alphabet).read(strings).sequences
    sample = responses(model, sequences, Backend("reference", "cpu", 1)).flatten(0, 1)
    model.head.weight.data *= 0.1 / sample.mean(0)
    ridge = 0.01 * float(sample.mean(0).median()) ** 2
    recipe = Recipe(STEPS, ridge, 0, 1, batch_pairs=PAIRS, least_error=0.0, filter_rates=(0.7,))
    recipes = [replace(recipe, ridge=ridge * (1 + n), own_rate=1 / (2 + n)) for n in range(tasks)]
    if threads:
        learner = fused_learner.FusedLearner(model, recipes, recipe, sample, threads)
    else:
        learner = Learner(model, recipes, recipe, sample)
    shape, logits = (STEPS // 2, 2 * PAIRS), []
    for half in np.arange(len(sequences)).reshape(2, -1):
        columns = rng.integers(0, tasks, shape), *rng.random((2, *shape), np.float32)
        pooler = model.prepare(sequences[half], backend)
        logits.append(learner.learn(Lesson(pooler, *columns, [0.01, 0.03, 0.02])))
    learner.store_head()
    weights = model.head.weight * sample.mean(0)
    return torch.cat(logits), model.first_layer.anchors, weights, model.head.bias


@pytest.mark.parametrize(
    ("tasks", "options"),
    [
        (1, {}),
        (1, {"filters": 3, "width": 4, "strands": "mean", "sigma": 0.15}),
        (3, {"filters": 70, "width": 11, "strands": "forward", "sigma": 0.3}),
        (35, {"filters": 33, "width": 10, "sigma": 2.0}),
        (2, {"alphabet": "protein", "embedding": "one-hot", "width": 4}),
    ],
    ids=str,
)
def test_compiled_steps_equal_those_in_torch(tasks, options):
    theirs, ours = (learnt(threads, tasks, options) for threads in (0, 1))
    torch.testing.assert_close(ours, theirs, rtol=2e-3, atol=2e-3)


def test_threads_change_no_bit_of_training():
    one, two, many = (learnt(threads, 2, {"filters": 130}) for threads in (1, 2, 9))
    torch.testing.assert_close((two, many), (one, one), rtol=0, atol=0)


def test_sampled_errors_are_few_and_unbiased(rng):
    scores = (rng.normal(3, 2, 20_000) * np.tile([1, -1], 10_000)).astype(np.float32)[None]
    weights, priors = np.ones_like(scores[0]), np.zeros_like(scores[0])
    exact, sampled, logits = np.empty((3, scores.size), np.float32)
    descent.find_errors(scores, 0.0, weights, priors, 0.0, logits, exact)
    descent.find_errors(scores, 0.0, weights, priors, 0.3, logits, sampled)
    assert np.count_nonzero(sampled) < 0.4 * np.count_nonzero(exact)
    for part in slice(0, None, 2), slice(1, None, 2), np.abs(scores[0]) > 2:
        assert np.abs(sampled[part]).sum() == pytest.approx(np.abs(exact[part]).sum(), rel=0.05)


@pytest.mark.parametrize("failing_block", [0, 1])
def test_no_thread_waits_for_one_that_failed(failing_block, rng, monkeypatch):
    add_penalty = descent.add_penalty

    def failing(public, first_block, *rest):
        if first_block == failing_block:
            raise KeyboardInterrupt
        add_penalty(public, first_block, *rest)

    monkeypatch.setattr(descent, "add_penalty", failing)
    with pytest.raises(KeyboardInterrupt):
        cknseq.train(planted(rng, 30, {}), filters=64, threads=2)


def test_trainings_side_by_side_share_the_helper_threads(rng):
    strings = planted(rng, 30, {}, 30)
    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(cknseq.train, strings, filters=96, threads=3) for _ in range(3)]
        first, *others = (job.result(timeout=300).head.weight for job in jobs)
    torch.testing.assert_close(others, [first, first])


def test_a_step_in_torch_reads_nothing_back_from_its_device(rng):
    """Tensors on the device "meta" have no values, and do not mix with those on the CPU."""
    model, recipe = random_model(["a", "b"]).to("meta"), Recipe(2, 0.1, 0, 1, batch_pairs=2)
    learner = Learner(model, [recipe] * 2, recipe, torch.ones(5, 40, device="meta"))
    pooler = model.prepare(encode(planted(rng, 8, {})), Backend("reference", "meta", 1))
    columns = np.zeros((2, 4), np.int64), *np.ones((2, 2, 4), np.float32)
    logits = learner.learn(Lesson(pooler, *columns, [0.1, 0.1]))
    assert (logits.device.type, logits.shape) == ("meta", (2, 4))
