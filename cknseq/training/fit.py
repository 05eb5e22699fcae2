"""Training from examples to a tested model."""

import logging
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from cknseq.fused.backend import Backend
from cknseq.model.network import Model
from cknseq.model.scoring import responses, score
from cknseq.options import TrainingOptions
from cknseq.training.examples import Examples
from cknseq.training.metrics import Ranking
from cknseq.training.recipe import Recipe
from cknseq.training.sampling import Sampler
from cknseq.training.supervised import Progress, train_filters
from cknseq.training.unsupervised import fit_anchors, solve_head
from cknseq.version import __version__

log = logging.getLogger(__name__)

LEAST_SEQUENCES = 10
NEGATIVES_IN_WORDS = {
    "shuffle": "dinucleotide shuffles",
    "file": "given negatives",
    "labelled": "records labelled 0",
}

_RELIABLE_POSITIVES = 100
_UNSUPERVISED_PAIRS = 16_384
_MOST_HEAD_VALUES = 2**24


def fit(
    model: Model,
    examples: Examples,
    options: TrainingOptions,
    backend: Backend,
    progress: Progress | None = None,
) -> None:
    """Train the model in place, and test it on a held-out part of the examples."""
    split_rng, training_rng, test_rng = random_streams(options.seed)
    width = model.architecture.width
    training, held_out = examples.split(options.holdout, split_rng)
    _announce(training, held_out)
    recipe = _recipe(training, options)
    sampler = Sampler(training, training_rng, width, backend.threads)

    with backend.active():
        model.to(backend.device)
        fit_anchors(model, training.positives.sequences, training_rng)
        spread = solve_head(model, sampler, recipe, backend)
        curve = (
            train_filters(model, sampler, recipe, backend, spread, progress) if recipe.steps else []
        )
        _measure_importance(model, sampler, recipe, backend)
        ranking = rank_examples(model, held_out, backend, test_rng)[0] if held_out else None
    model.cpu()
    model.remember(training.sequences)
    model.history = _history(options, recipe, backend, curve)
    model.history["data"] = {model.tasks[0]: _describe_data(training, ranking)}
    if ranking:
        _report(ranking, training.kind)
    elif options.holdout:
        log.warning("the sequences are too alike to hold any out, so the model is untested")


def random_streams(seed: int) -> list[np.random.Generator]:
    """For the split, the fitting and the test, so that none of them disturbs another."""
    return np.random.default_rng(seed).spawn(3)


def rank_examples(
    model: Model, examples: Examples, backend: Backend, rng: np.random.Generator
) -> list[Ranking]:
    """How each task's head ranks the examples."""
    positives = score(model, examples.positives.sequences, backend)
    negatives = score(model, examples.fixed_negatives(rng), backend)
    return [Ranking.of(*pair) for pair in zip(positives.T, negatives.T, strict=True)]


def _recipe(training: Examples, options: TrainingOptions) -> Recipe:
    recipe = Recipe.for_data(training.positives.sequences, options.width)
    if options.unsupervised:
        recipe = replace(recipe, steps=0, head_pairs=_UNSUPERVISED_PAIRS)
    affordable = _MOST_HEAD_VALUES // (4 * options.filters)
    return replace(recipe, head_pairs=min(recipe.head_pairs, affordable))


@torch.no_grad()
def _measure_importance(model: Model, sampler: Sampler, recipe: Recipe, backend: Backend) -> None:
    """Split the gap between the classes' mean scores among the filters."""
    terms = responses(model, sampler.draw(recipe.head_pairs), backend) * model.head.weight[0]
    if model.architecture.strands == "max":
        terms = terms.take_along_dim(terms.sum(2).argmax(1)[:, None, None], dim=1)
    model.importance[0] = (terms[0::2] - terms[1::2]).mean((0, 1))


def _announce(training: Examples, held_out: Examples | None) -> None:
    count = len(training.positives)
    negatives = NEGATIVES_IN_WORDS[training.kind]
    if training.negatives:
        negatives = f"{len(training.negatives):,} {negatives}"
    held = f"; {len(held_out.positives):,} more are held out" if held_out else ""
    log.info(f"training on {count:,} positives against {negatives}{held}")
    if count + (len(held_out.positives) if held_out else 0) < _RELIABLE_POSITIVES:
        log.warning(f"with under {_RELIABLE_POSITIVES} positives, only a strong motif will show")


def _report(ranking: Ranking, kind: str) -> None:
    counts = ranking.summary()
    log.info(
        f"held-out auROC {ranking.auroc:.3f}, auPRC {ranking.auprc:.3f} "
        f"({counts['positives']:,} positives against {counts['negatives']:,} "
        f"{NEGATIVES_IN_WORDS[kind]})"
    )


def _history(
    options: TrainingOptions, recipe: Recipe, backend: Backend, curve: list[float]
) -> dict[str, Any]:
    chosen = ("top", "holdout", "unsupervised", "mask_lowercase")
    return {
        "package_version": __version__,
        "seed": options.seed,
        "training": {
            **{name: getattr(options, name) for name in chosen},
            **asdict(recipe),
            "backend": backend.name,
            "device": backend.device,
            "loss_curve": curve,
        },
    }


def _describe_data(training: Examples, ranking: Ranking | None) -> dict[str, Any]:
    return {
        "inputs": list(training.inputs),
        "positives": len(training.positives),
        "negatives": len(training.negatives) if training.negatives else None,
        "negatives_kind": training.kind,
        "held_out": ranking.summary() if ranking else None,
    }
