"""The training loop: on each back end, and its table kernels against what this core can do."""

import argparse
import statistics
import time
from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from common import experiments, print_header, print_row

from cknseq.backends.compiled import optimiser, steps
from cknseq.datasets.reading import read_dataset
from cknseq.formats.sequence_file import Reader
from cknseq.jit import compiled
from cknseq.jit.lanes import LANES, aligned_zeros, broadcast, load, store, total
from cknseq.model.weights import Weights
from cknseq.options import TrainingOptions
from cknseq.training.head import fit_heads
from cknseq.training.initialisation import with_first_layer
from cknseq.training.loop import run_steps
from cknseq.training.losses import LOGISTIC
from cknseq.training.plan import make_plan
from cknseq.training.sampling import Sampler, TaskSampler

ROUNDS = 5
KINDS = "loads", "multiply-adds", "stores"
BUFFER, PASSES = 128 * LANES, 100_000  # 16 KB, which stays in the first cache.


def seconds_per_step(dataset, backend_name, device, threads, count=None) -> float:
    """Of the default 128 pairs. Includes drawing and shuffling, both passes and the optimiser."""
    options = TrainingOptions(
        width=12, holdout=0, backend=backend_name, device=device, threads=threads
    )
    plan, rng = make_plan({"task": dataset}, options, Reader(), None), np.random.default_rng(0)
    (own,), backend = plan.members(plan.config, [dataset]), plan.backend
    shared = replace(own.shared, steps=count or own.shared.steps, head_pairs=512, strong_ranks=None)
    own, width = replace(own, shared=shared, refocus_step=0), own.architecture.width
    sampler = Sampler(
        [TaskSampler(0, plan.datasets["task"], shared, width, rng, None, threads)], rng
    )
    blank = Weights.untrained(own.architecture, ("task",))
    model = with_first_layer(blank, [plan.datasets["task"].sequences], rng, 2)
    model, sample = fit_heads(model, LOGISTIC, sampler, shared, backend)
    start = time.perf_counter()
    run_steps(model, LOGISTIC, sampler, own, backend, sample, lambda _: None)
    return (time.perf_counter() - start) / shared.steps


def back_ends(dataset, device: str) -> None:
    print_header("threads", "reference, ms", "fused, ms", "ratio")
    jobs = {"reference": (device, 25 if device == "cpu" else None), "fused": ("cpu", None)}
    rounds = [
        [
            [
                seconds_per_step(dataset, name, at, threads, count)
                for name, (at, count) in jobs.items()
            ]
            for threads in (1, 2)
        ]
        for _ in range(ROUNDS)
    ]
    medians = 1000 * np.median(rounds, axis=0)
    for threads, (reference, fused) in enumerate(medians, 1):
        print_row(threads, f"{reference:.1f}", f"{fused:.2f}", f"{reference / fused:.0f}")
    print_row("gain", *(f"{one:.2f}" for one in medians[0] / medians[1]), "")


@compiled
def _eight(buffer, place):
    """So many independent sums hide an instruction's latency."""
    return (
        load(buffer, place),
        load(buffer, place + LANES),
        load(buffer, place + 2 * LANES),
        load(buffer, place + 3 * LANES),
        load(buffer, place + 4 * LANES),
        load(buffer, place + 5 * LANES),
        load(buffer, place + 6 * LANES),
        load(buffer, place + 7 * LANES),
    )


@compiled
def only_loads(buffer) -> float:
    a, b, c, d, e, f, g, h = _eight(buffer, 0)
    for _ in range(PASSES):
        for place in range(0, BUFFER, 8 * LANES):
            new = _eight(buffer, place)
            a, b, c, d = a + new[0], b + new[1], c + new[2], d + new[3]
            e, f, g, h = e + new[4], f + new[5], g + new[6], h + new[7]
    return total(a + b + c + d + e + f + g + h)


@compiled
def only_multiply_adds(buffer) -> float:
    (a, b, c, d, e, f, g, h), one = _eight(buffer, 0), broadcast(buffer[0] + 1)
    for _ in range(PASSES):
        for _ in range(0, BUFFER, 8 * LANES):
            a, b, c, d = a * one + one, b * one + one, c * one + one, d * one + one
            e, f, g, h = e * one + one, f * one + one, g * one + one, h * one + one
    return total(a + b + c + d + e + f + g + h)


@compiled
def only_stores(buffer) -> None:
    for number in range(PASSES):
        for place in range(0, BUFFER, LANES):
            store(buffer, place + number % 2 * LANES, broadcast(number))


def best_rates() -> np.ndarray:
    """Floats a second, for each of `KINDS` by itself."""
    rates = []
    for loop in only_loads, only_multiply_adds, only_stores:
        times = []
        for _ in range(2 * ROUNDS):
            buffer, start = aligned_zeros(BUFFER + 3 * LANES), time.perf_counter()
            loop(buffer)
            times.append(time.perf_counter() - start)
        rates.append(PASSES * BUFFER / min(times))
    return np.array(rates)


def kernel_costs(dataset) -> tuple[float, Counter, Counter]:
    """The loop's time, and each kernel's time and products of a window and a filter: per step."""
    seconds, products, calls = Counter(), Counter(), Counter()

    def timed(name: str):
        kernel = getattr(steps, name)

        def call(tables, windows, *rest):
            *_, width, offsets, scales = windows
            start = time.perf_counter()
            kernel(tables, windows, *rest)
            middle = time.perf_counter()
            used = rest[0][0, :, 0] != 0 if name == "backpropagate" else slice(None)
            products[name] += (
                len(tables) * LANES * (np.diff(offsets[: len(scales) + 1]) - width + 1)[used].sum()
            )
            seconds.update({name: middle - start, "counting": time.perf_counter() - middle})
            calls[name] += 1

        return patch.object(steps, name, call)

    in_python = patch.object(optimiser, "take_steps", steps.take_steps.function)
    with in_python, timed("pool_products"), timed("backpropagate"):
        step = seconds_per_step(dataset, "fused", "cpu", 1)
    for counter in seconds, products:
        for name in counter:
            counter[name] /= calls["pool_products"]
    return step - seconds.pop("counting"), seconds, products


def limits(dataset) -> None:
    needs = {"pool_products": np.array([4, 3, 0]), "backpropagate": np.array([8, 8, 4])}
    rates, rounds = best_rates(), [kernel_costs(dataset) for _ in range(ROUNDS)]
    step, products = statistics.median(one[0] for one in rounds), rounds[0][2]
    print_header("", *KINDS, "limit, ms", "ms", "of the limit", "of the loop")
    print_row("this core, 10⁹ floats a second", *(f"{rate / 1e9:.0f}" for rate in rates), *[""] * 4)
    for name, title in ("pool_products", "forward"), ("backpropagate", "backward"):
        counts, taken = (
            needs[name] * products[name],
            statistics.median(one[1][name] for one in rounds),
        )
        least = (counts / rates).max()
        print_row(
            f"{title}, 10⁶ floats a step",
            *(f"{count / 1e6:.1f}" for count in counts),
            *(f"{1000 * one:.2f}" for one in (least, taken)),
            *(f"{one:.0%}" for one in (least / taken, taken / step)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="where the reference runs")
    dataset = read_dataset(experiments("MYC")[0].train, None)
    back_ends(dataset, parser.parse_args().device)
    print()
    limits(dataset)


if __name__ == "__main__":
    main()
