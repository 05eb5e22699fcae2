"""Per-base contributions to a one-task model's score, and saturation mutagenesis."""

import math

import numpy as np

from cknseq.backends.compiled.dense import correlate
from cknseq.backends.protocol import Backend, KmerScorer
from cknseq.inference.scoring import CHUNK, raw_scores, score
from cknseq.model.kernels import kappa
from cknseq.model.weights import Weights
from cknseq.sequences import Codes, Floats, Indices, Mask, Sequences
from cknseq.threads import map_in_threads

_MIN_SECANT = 1e-3  # Over a smaller change of the cosine, a secant is mostly rounding.


def hypothetical_attributions(model: Weights, sequences: Sequences, backend: Backend) -> Floats:
    """What each letter would contribute at each position, as (sequences, letters, longest).

    Those of the actual letters sum to score − bias.

    A filter's response to a window, less its response to the mean window, is attributed to the
    positions by what each adds to the cosine. The rest is attributed evenly. For values,
    all are scaled by one factor, so that they sum to the value less that of the bias.
    """
    result, architecture = _zeros(sequences), model.architecture
    batches = list(sequences.batches(CHUNK // max(architecture.max_filters, 32)))

    def attribute(rows: Indices) -> None:
        one_hot = sequences[rows].one_hot(architecture.width)
        strands = [_on_strand(model, one_hot, backend)]
        if architecture.strand_count == 2:
            strands.append(_on_strand(model, one_hot[:, ::-1, ::-1], backend)[:, ::-1, ::-1])
        both = np.stack(strands)
        better = both[(both * one_hot).sum((2, 3)).argmax(0), np.arange(len(rows))]
        chosen = both.mean(0) if architecture.strands == "mean" else better
        result[rows, :, : chosen.shape[2]] = chosen[..., : result.shape[2]]

    map_in_threads(attribute, batches, 1 if architecture.is_deep else backend.threads)
    if model.scales:
        gaps = np.nan_to_num(raw_scores(model, sequences, backend)[:, 0] - model.bias)
        gaps[np.abs(gaps) < 1e-9] = 1e-9
        changes = model.in_units(model.bias + gaps) - model.in_units(model.bias)
        result *= (changes / gaps)[:, None, None]
    return result


def mutagenesis(model: Weights, sequences: Sequences, backend: Backend) -> Floats:
    """The score's change if a known letter becomes another, as (sequences, letters, longest)."""
    if not model.architecture.is_sum_of_kmers:
        return _mutagenesis_by_scoring(model, sequences, backend)
    result, size, width = _zeros(sequences), sequences.alphabet.size, model.architecture.width
    scorer = backend.kmer_scorer(model, 3 * width * len(sequences.codes))
    counts = np.maximum(sequences.window_counts(width), 1)
    for rows in sequences.batches(CHUNK):
        batch = sequences[rows].padded()
        means = _mutated_sums(batch, scorer, width, size) / counts[rows, None, None]
        scores = model.combine_strands(means, axis=0)
        scores = model.in_units(scores + model.bias) if model.scales else scores
        unchanged = np.take_along_axis(scores, (batch % size)[:, None], axis=1)
        result[rows, :, : batch.shape[1]] = scores - unchanged
    return result


def _zeros(sequences: Sequences) -> Floats:
    return np.zeros((len(sequences), sequences.alphabet.size, sequences.lengths.max()), np.float32)


def _on_strand(model: Weights, one_hot: Floats, backend: Backend) -> Floats:
    """One strand's attributions. It is read from its first known letter on, as by `predict`."""
    steps, leading = np.arange(one_hot.shape[2]), one_hot.any(1).argmax(1)[:, None, None]
    shifted = np.take_along_axis(one_hot, (steps + leading) % len(steps), 2)
    attributions = _attributions(model, shifted, backend)
    return np.take_along_axis(attributions, (steps - leading) % len(steps), 2)


def _attributions(model: Weights, one_hot: Floats, backend: Backend) -> Floats:
    width, kernel = model.architecture.layers[0].width, kappa(model.architecture.layers[0])
    anchors, norm = model.letter_products() / math.sqrt(width), math.sqrt(width)
    centred, mean = anchors - anchors.mean(1, keepdims=True), anchors.mean(1).sum(1)
    gaps, known = correlate(one_hot, centred)
    responses = kernel(mean + gaps)
    gradient = norm * _gradient(model, norm * responses * known[..., None], known, backend)

    below, above = kernel(mean + np.array([[-1e-5], [1e-5]]))
    secants = np.full_like(gaps, (above - below) / 2e-5)
    np.divide(responses - kernel(mean), gaps, out=secants, where=np.abs(gaps) >= _MIN_SECANT)
    rest = (gradient * (responses - secants * gaps)).sum(2) / width
    by_window = np.tensordot(gradient * secants, centred, 1) + rest[..., None, None]
    attributions = np.zeros(one_hot.shape, np.float32)
    for offset in range(width):
        attributions[..., offset : offset + gaps.shape[1]] += by_window[..., offset].mT
    return attributions


def _gradient(model: Weights, responses: Floats, known: Mask, backend: Backend) -> Floats:
    """The gradient of the score by the first layer's responses.

    All that follows them is homogeneous, so their products with it sum to the score less its bias.
    """
    if model.architecture.is_deep:
        from cknseq.backends.torch.gradients import score_gradient

        return score_gradient(model, responses, known, backend)
    mean_weights = known / known.sum(1, keepdims=True).clip(min=1)
    heads = model.head[0]
    if model.profile is not None:
        firsts, spare = known.argmax(1)[:, None], known[:, ::-1].argmax(1)[:, None]
        windows = (np.arange(known.shape[1]) - firsts).clip(min=0)
        bins = model.architecture.bins_of(windows, known.shape[1] - spare - firsts)
        heads = heads + model.profile[0, bins]
    return mean_weights.astype(np.float32)[..., None] * heads


def _mutagenesis_by_scoring(model: Weights, sequences: Sequences, backend: Backend) -> Floats:
    result, size = _zeros(sequences), sequences.alphabet.size
    before = np.nan_to_num(score(model, sequences, backend)[:, 0])
    known = np.flatnonzero(sequences.codes < size)
    step = max(1, CHUNK // sequences.lengths.max(initial=1))
    for indices in (known[first : first + step] for first in range(0, len(known), step)):
        rows = sequences.rows_of(indices)
        mutants, positions = sequences[rows], indices - sequences.offsets[rows]
        for shift in range(1, size):
            others = (sequences.codes[indices] + shift) % size
            mutants.codes[mutants.offsets[:-1] + positions] = others
            changes = score(model, mutants, backend)[:, 0] - before[rows]
            result[rows, others, positions] = np.nan_to_num(changes)
    return result


def _mutated_sums(batch: Codes, scorer: KmerScorer, width: int, size: int) -> np.ndarray:
    """The summed k-mer weights after each change, as (strands, sequences, letters, length).

    Letters `width` apart share no k-mer, so they are all changed at once.
    """
    count, length = batch.shape
    padded = np.pad(batch, ((0, 0), (width - 1, width)), constant_values=size)

    def weights(codes: Codes) -> np.ndarray:
        flat = np.pad(scorer(codes.ravel()), ((0, 0), (0, width - 1)))
        return flat.reshape(len(flat), *codes.shape).astype(np.float64)

    before = weights(padded)
    sums = np.tile(before.sum(2)[..., None, None], (size, length))
    for phase in range(min(width, length)):
        columns = np.arange(phase, length, width)
        letters = batch[:, columns]
        for shift in range(1, size):
            mutated, others = padded.copy(), (letters + shift) % size
            mutated[:, columns + width - 1] = np.where(letters < size, others, letters)
            changes = (weights(mutated) - before)[..., phase : columns[-1] + width]
            by_letter = changes.reshape(len(changes), count, -1, width).sum(3)
            sums[:, np.arange(count)[:, None], others, columns] += by_letter
    return sums
