"""The compiled back end."""

from collections.abc import Iterator
from functools import partial

from cknseq.backends.compiled import dense, kmers
from cknseq.backends.compiled.optimiser import CompiledOptimiser
from cknseq.backends.compiled.pooling import mean_responses
from cknseq.backends.compiled.tables import TABLE_WIDTHS, model_tables
from cknseq.backends.protocol import (
    KmerScorer,
    Objective,
    Optimiser,
    Pooler,
    bases_at_once,
    score_each_kmer,
)
from cknseq.model.architecture import Architecture
from cknseq.model.weights import Weights, strands_of
from cknseq.sequences import Floats, Indices, Sequences


def obstacle_to_tables(architecture: Architecture) -> str | None:
    if not architecture.layers[0].is_exponential:
        return "needs the exponential kernel"
    if architecture.layers[0].width not in TABLE_WIDTHS:
        return f"needs a width from {TABLE_WIDTHS[0]} to {TABLE_WIDTHS[-1]}"
    return None


class CompiledBackend:
    name, device, torch_threads = "fused", "cpu", 1

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def batch_bases(self, architecture: Architecture) -> int:
        keeps_windows = architecture.is_deep or obstacle_to_tables(architecture)
        return bases_at_once(architecture) * (1 if keeps_windows else 16)

    def responses(self, model: Weights, sequences: Sequences) -> Iterator[tuple[Indices, Floats]]:
        architecture = model.architecture
        if architecture.is_deep:
            from cknseq.backends.torch.backend import array_responses

            yield from array_responses(model, sequences, self)
            return
        tables = None if obstacle_to_tables(architecture) else model_tables(model)
        for rows in sequences.batches(self.batch_bases(architecture)):
            strands = strands_of(sequences[rows], architecture)
            if tables is None:
                means = dense.mean_responses(model, strands, self.threads)
            else:
                means = mean_responses(tables, strands, architecture.width, self.threads)
            yield rows, means.reshape(len(rows), -1, means.shape[1])[..., : architecture.filters]

    def kmer_scorer(self, model: Weights, bases: int) -> KmerScorer:
        width, strands = model.architecture.width, model.architecture.strand_count
        if model.alphabet.size == 4 and width <= kmers.MAX_TABLE_WIDTH and bases >= 4**width // 4:
            return partial(kmers.look_up, kmers.kmer_table(model, strands, self.threads), width)
        if obstacle_to_tables(model.architecture):
            return partial(score_each_kmer, CompiledBackend(threads=1), model)
        tables = [model_tables(model, reverse) for reverse in (False, True)[:strands]]
        return partial(kmers.score_kmers, model, tables)

    def pooler(self, strands: Sequences, architecture: Architecture) -> Pooler:
        from cknseq.backends.compiled.autograd import TablePooler

        return TablePooler(strands, architecture, self.threads)

    def optimiser(self, model: Weights, objective: Objective, sample: Floats) -> Optimiser:
        if model.architecture.is_deep or model.embedding is not None:
            from cknseq.backends.torch.optimiser import TorchOptimiser

            return TorchOptimiser.of(model, objective, sample, self)
        return CompiledOptimiser(model, objective, sample, self.threads)
