from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from helpers import encode, plan_for, planted, random_dna, random_model
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

import cknseq
from cknseq.backends.compiled import descent, steps
from cknseq.backends.compiled import optimiser as compiled_optimiser
from cknseq.backends.compiled.backend import CompiledBackend
from cknseq.backends.compiled.optimiser import CompiledOptimiser
from cknseq.backends.protocol import Batches, Objective
from cknseq.backends.torch.adam import Adam
from cknseq.backends.torch.backend import TorchBackend
from cknseq.backends.torch.optimiser import TorchOptimiser
from cknseq.formats.sequence_file import Reader
from cknseq.inference.scoring import responses
from cknseq.model.network import Model
from cknseq.model.weights import Weights
from cknseq.options import TrainingOptions
from cknseq.training.head import fit_heads
from cknseq.training.initialisation import with_first_layer
from cknseq.training.losses import HUBER, LOGISTIC
from cknseq.training.sampling import Sampler, TaskSampler

STEPS, SIZE = 6, 16


def subsampled(objective, kept):
    """The objective with error subsampling in its loss, which torch lacks.

    `kept` marks the compiled steps' sequences, since rounding may pick a neighbour instead.
    """
    loss, threshold, marks = objective.loss, objective.subsampling_threshold, iter(kept)

    def slope(*arguments):
        slopes = loss.slope(*arguments)
        return slopes.sign() * slopes.abs().clamp(min=threshold) * torch.from_numpy(next(marks))

    return objective._replace(loss=loss._replace(slope=slope))


def plain_objective(ridges, weaker_strand=0.0, size=SIZE, loss=LOGISTIC):
    task_rates = [1 / (2 + task) for task in range(len(ridges))]
    return Objective(loss, ridges, task_rates, (0.7,), weaker_strand, 0.0, size)


def learnt(threads, tasks, options, loss=LOGISTIC, top=None):
    """The outputs and the weights after some steps: in torch for 0 threads, else compiled."""
    rng, model = np.random.default_rng(0), random_model(list(map(str, range(tasks))), **options)
    backend = CompiledBackend(threads) if threads else TorchBackend(1)
    letters = model.alphabet.letters * 20 + model.alphabet.unknowns[0]
    strings = [random_dna(rng, rng.integers(50, 70), letters) for _ in range(STEPS * SIZE)]
    sequences = Reader(alphabet=model.alphabet).read(strings).sequences
    sample = torch.from_numpy(responses(model.to_weights(), sequences, TorchBackend(1))).flatten(
        0, 1
    )
    model.head.weight.data *= 0.1 / sample.mean(0)
    ridges = 0.01 * float(sample.mean(0).median()) ** 2 * np.arange(1, tasks + 1)
    weaker_strand = 0.5 if model.architecture.strands == "mean" else 0.0
    optimiser = backend.optimiser(
        model.to_weights(),
        plain_objective(ridges.tolist(), weaker_strand, loss=loss),
        sample.numpy(),
    )
    assert isinstance(optimiser, CompiledOptimiser) == bool(threads)
    shape, outputs = (STEPS // 2, SIZE), []
    for half in np.arange(len(sequences)).reshape(2, -1):
        targets, weights, offsets = rng.random((3, *shape), np.float32)
        columns = rng.integers(0, tasks, shape), top * targets if top else targets.round()
        outputs.append(
            optimiser.run(Batches(sequences[half], [0.01, 0.03, 0.02], *columns, weights, offsets))
        )
    model = optimiser.model()
    return np.concatenate(outputs), model.anchors, model.head * sample.numpy().mean(0), model.bias


def test_compiled_steps_equal_those_in_torch_with_every_default(rng, monkeypatch):
    plan = plan_for(planted(rng, 300, {"TGACGCAATC": 0.9}, 60))
    dataset = plan.datasets["task"].training
    own = plan.members(plan.config, [dataset])[-1]
    objective, kept, results = own.objective(LOGISTIC), [], []
    assert (objective.subsampling_threshold, objective.weaker_strand) == (0.3, 0.45)
    start = with_first_layer(
        Weights.untrained(own.architecture, ("task",)), [dataset.sequences], rng, 2
    )
    sampler = Sampler([TaskSampler(0, dataset, own.shared, 12, rng)], rng)
    start, sample = fit_heads(start, LOGISTIC, sampler, own.shared, plan.backend)
    drawn = sampler.draw(STEPS * own.shared.batch_pairs, augment=True)
    columns = drawn.tasks, drawn.targets, drawn.weights, drawn.offsets
    rates = [own.shared.learning_rate] * STEPS

    def strand_errors(*arguments, original=descent.strand_errors):
        original(*arguments)
        kept.append(arguments[-1][::2] != 0)

    monkeypatch.setattr(steps, "strand_errors", strand_errors)
    monkeypatch.setattr(compiled_optimiser, "take_steps", steps.take_steps.function)
    for backend, chosen in [
        (CompiledBackend(1), objective),
        (TorchBackend(1), subsampled(objective, kept)),
        (TorchBackend(1), objective),
        (TorchBackend(1), subsampled(objective._replace(weaker_strand=0.5), kept)),
    ]:
        optimiser = backend.optimiser(start, chosen, sample)
        batches = Batches(drawn.sequences, rates, *(one.reshape(STEPS, -1) for one in columns))
        outputs, model = optimiser.run(batches), optimiser.model()
        results.append((outputs, model.anchors[0], model.head * sample.mean(0)))
    compiled, reference, *without_a_default = results
    torch.testing.assert_close(compiled, reference, rtol=2e-3, atol=2e-3)
    assert np.mean(kept) < 0.75
    for other in without_a_default:
        assert np.abs(compiled[1] - other[1]).max() > 0.02


@pytest.mark.parametrize(("loss", "top"), [(HUBER, 8), (LOGISTIC, 1)], ids=["linear", "saturating"])
def test_compiled_steps_equal_those_in_torch_for_values(loss, top):
    theirs, ours = (learnt(threads, 2, {}, loss, top) for threads in (0, 1))
    torch.testing.assert_close(ours, theirs, rtol=2e-3, atol=2e-3)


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
    logits = rng.normal(3, 2, 20_000) * np.tile([1, -1], 10_000)
    targets, ones = np.tile(np.float32([1, 0]), 10_000), np.ones(20_000, np.float32)
    slopes, (exact, sampled) = (
        LOGISTIC.slope(logits, targets, ones),
        np.empty((2, 20_000), np.float32),
    )
    descent.strand_errors(slopes, np.ones(20_000), 0.0, exact)
    descent.strand_errors(slopes, np.ones(20_000), 0.3, sampled)
    assert np.count_nonzero(sampled) < 0.4 * np.count_nonzero(exact)
    for part in targets == 1, targets == 0, np.abs(logits) > 2:
        assert np.abs(sampled[part]).sum() == pytest.approx(np.abs(exact[part]).sum(), rel=0.05)


@pytest.mark.parametrize("failing_block", [0, 2])
def test_no_thread_waits_for_one_that_failed(failing_block, rng, monkeypatch):
    add_penalty = descent.add_penalty

    def failing(shared, state, exchanged):
        if state.first == failing_block:
            raise KeyboardInterrupt
        add_penalty(shared, state, exchanged)

    monkeypatch.setattr(steps, "add_penalty", failing)
    monkeypatch.setattr(compiled_optimiser, "take_steps", steps.take_steps.function)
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
    model, backend = random_model(["a", "b"]).to("meta"), TorchBackend(1, "meta")
    objective = plain_objective([0.1, 0.1], size=4)
    optimiser = TorchOptimiser(model, objective, torch.ones(5, 40, device="meta"), backend)
    columns = np.zeros((2, 4), np.int64), *np.ones((3, 2, 4), np.float32)
    outputs = optimiser.steps(Batches(encode(planted(rng, 8, {})), [0.1, 0.1], *columns))
    assert (outputs.device.type, outputs.shape) == ("meta", (2, 4))


def test_adam_equals_torchs(rng):
    ours, theirs = torch.ones(5), torch.ones(5, requires_grad=True)
    adam, oracle = Adam([ours], [2.0]), torch.optim.Adam([theirs], 0.2, (0.9, 0.98), eps=1e-12)
    for gradient in torch.randn(20, 5):
        theirs.grad = gradient.clone()
        adam.step([gradient], 0.1)
        oracle.step()
    torch.testing.assert_close(ours, theirs.detach())


@pytest.mark.parametrize("kernel", ["exponential", "arc-cosine"])
@pytest.mark.parametrize("strands", ["max", "mean", "forward"])
@pytest.mark.parametrize("count", [1, 3])
def test_closed_form_gradient_equals_autograds(kernel, strands, count, rng):
    options = TrainingOptions(filters=5, width=4, sigma=0.5, kernel=kernel, strands=strands)
    model = Model(options.architecture, "abc"[:count]).double()
    layer, labels = model.first_layer, torch.tensor([1.0, 0.0] * 4).double()
    tasks, weights, priors = torch.arange(8) % count, *torch.rand(2, 8).double()
    ridges = torch.tensor([0.3, 0.1, 0.6][:count]).double()
    batch = model.strands_of(encode([random_dna(rng, 20) for _ in range(8)]))
    pooler = TorchBackend(1).pooler(batch, model.architecture).globally
    objective = plain_objective(ridges.tolist(), 0.5 if strands == "mean" else 0.0)
    optimiser = TorchOptimiser(model, objective, torch.rand(9, 5), TorchBackend(1))
    _, ours = optimiser.gradient(pooler(layer, 0, len(batch)), tasks, labels, weights, priors)

    weight, bias = (tensor.clone().requires_grad_() for tensor in optimiser.parameters[1:])
    words = encode(["".join("ACGT"[i >> s & 3] for s in (0, 2, 4, 6)) for i in range(256)])
    background = TorchBackend(1).pooler(words, model.architecture).globally(layer, 0, 256).mean(0)
    heads = weight / background if kernel == "exponential" else weight
    scores = model.combine_strands((pooler(layer, 0, len(batch)) @ heads.T).view(8, -1, count))
    logits = (scores + bias - weight.sum(1))[range(8), tasks] + priors
    anchors = normalize(layer.anchors.flatten(1))
    norms = (heads @ layer.kernel(anchors @ anchors.T) @ heads.T).diag()
    loss = binary_cross_entropy_with_logits(logits, labels, weights) + (ridges / 2 * norms).mean()
    theirs = torch.autograd.grad(loss, (layer.anchors, weight, bias))
    torch.testing.assert_close(tuple(ours), (theirs[0].flatten(1), *theirs[1:]))
