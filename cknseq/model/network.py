"""The CKN-seq model as a torch module."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from cknseq import core
from cknseq.files.reading import PathLike
from cknseq.files.writing import write_file
from cknseq.formats.sequence_file import Reader
from cknseq.model.architecture import Architecture, LayerSettings
from cknseq.model.layers import LetterLayer, as_signal
from cknseq.model.scale import MAX_LOG2, Scale
from cknseq.model.storage import read_weights, serialise
from cknseq.model.weights import Metadata, Weights, blosum62, strands_of
from cknseq.sequences import BY_NAME, Alphabet, Sequences
from cknseq.sequences.hashing import fingerprints

if TYPE_CHECKING:
    from cknseq.backends.protocol import Backend, Pooler

_PLAIN_KERNELS = {
    "arc-cosine": core.ArcCosine(),
    "inverse-polynomial": core.InversePolynomial(),
    "linear": core.Linear(),
    "polynomial": core.Polynomial(),
    "vovk": core.Vovk(),
}


class Model(nn.Module):
    """Shared filters and a linear head for each task. `train` and `load` make one.

    Mean pooling commutes with the Nyström projection, so the head holds v = κ(ZᵀZ)^(−1/2) w
    and acts on the last layer's mean responses:
    ⟨w, mean ψ(x)⟩ = ⟨v, mean K(x, Z)⟩ and ‖w‖² = vᵀ κ(ZᵀZ) v.

    Attributes:
        tasks: The name of each column of scores.
        importance: Shape (tasks, filters): what each filter adds to the gap between the mean
            scores of positives and negatives, or to the slope of scores on values.
        profile: With several bins, (tasks, bins, filters): what each bin adds to the head.
        scales: For regression, how each task's scores become values.
        history: How the model was made, as JSON values.
    """

    importance: Tensor
    profile: Tensor
    scales: tuple[Scale, ...] = ()

    def __init__(self, architecture: Architecture, tasks: Sequence[str]) -> None:
        super().__init__()
        self.architecture = architecture
        self.tasks = tuple(tasks)
        self.history: dict[str, Any] = {}
        self.seen = np.empty(0, np.uint32)
        # Training or loading sets every weight, so the caller's random state is left alone.
        with torch.random.fork_rng(devices=[]):
            self.layers = nn.ModuleList(_build_layers(architecture))
            self.head = nn.Linear(architecture.filters, len(self.tasks))
        self.poolings = [core.GaussianPooling(low.subsampling) for low in architecture.layers[:-1]]
        self.register_buffer("importance", torch.zeros_like(self.head.weight))
        if architecture.bins > 1:
            shape = len(self.tasks), architecture.bins, architecture.filters
            self.profile = nn.Parameter(torch.zeros(shape))

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        model = cls(weights.architecture, weights.tasks)
        model.load_state_dict({key: torch.tensor(array) for key, array in weights.state().items()})
        model.history, model.seen = weights.metadata.history, weights.seen
        model.scales = weights.scales
        return model

    def to_weights(self) -> Weights:
        state = self.state_dict()
        arrays = {key: tensor.cpu().float().contiguous().numpy() for key, tensor in state.items()}
        return Weights.of(
            self.architecture, self.tasks, arrays, self.seen, self.history, self.scales
        )

    @property
    def kernel_layers(self) -> list[core.KernelLayer]:
        return [layer for layer in self.layers if isinstance(layer, core.KernelLayer)]

    @property
    def first_layer(self) -> LetterLayer:
        layer = self.layers[0]
        assert isinstance(layer, LetterLayer)
        return layer

    @property
    def alphabet(self) -> Alphabet:
        return BY_NAME[self.architecture.alphabet]

    @property
    def masks_lowercase(self) -> bool:
        return Metadata.of(self.history).mask_lowercase

    @property
    def window(self) -> int | None:
        return Metadata.of(self.history).window

    def only(self, task: str) -> "Model":
        """The model of one task. It shares its filters with this one."""
        row = slice(self.tasks.index(task), self.tasks.index(task) + 1)
        single = Model(self.architecture, [task])
        single.layers, single.seen, single.importance = self.layers, self.seen, self.importance[row]
        single.head.weight.data, single.head.bias.data = self.head.weight[row], self.head.bias[row]
        if self.architecture.bins > 1:
            single.profile.data = self.profile[row]
        single.history, single.scales = dict(self.history), self.scales[row]
        if task in self.history.get("data", {}):
            single.history["data"] = {task: self.history["data"][task]}
        return single

    def forward(self, sequences: Tensor | Sequence[str]) -> Tensor:
        """Logits or values (batch, tasks), for strings or one-hot input (batch, letters, length).

        An all-zero column is an unknown letter. A sequence without a whole window of known
        letters scores the bias alone.
        """
        if not isinstance(sequences, Tensor):
            strings = [sequences] if isinstance(sequences, str) else sequences
            reader = Reader(mask_lowercase=self.masks_lowercase, alphabet=self.alphabet)
            sequences = torch.from_numpy(reader.read(strings).sequences.one_hot())
        encoded = _from_first_letter(sequences.to(self.head.weight))
        if self.architecture.strand_count == 2:
            encoded = torch.stack([encoded, _reverse_complement(encoded)], dim=1).flatten(0, 1)
        padded = nn.functional.pad(encoded, (0, max(0, self.architecture.width - encoded.shape[2])))
        first = self.first_layer.responses(as_signal(padded))
        scores = self._by_strand(core.global_mean(self.last_responses(first)))
        if self.architecture.bins > 1:
            scores = scores + self._by_position(first).view_as(scores)
        scores = self.combine_strands(scores)
        if not self.scales:
            return scores
        return torch.stack(list(map(_values, self.scales, scores.unbind(1))), dim=1)

    def _by_position(self, responses: core.Signal) -> Tensor:
        """What the profile adds to the score of each strand, as (strands, tasks)."""
        known = responses.weights()[:, 0]
        windows = torch.arange(known.shape[1], device=known.device)
        counts = ((windows + 1) * (known > 0)).amax(1, keepdim=True)
        firsts = (known.cumsum(1) == 0).sum(1, keepdim=True)
        bins = self.architecture.bins_of((windows - firsts).clamp(min=0), counts - firsts)
        shares = nn.functional.one_hot(bins, self.architecture.bins) * known[..., None]
        means = responses.values @ shares / known.sum(1).clamp(min=1)[:, None, None]
        return torch.einsum("sfb,tbf->st", means, self.profile)

    def prepare(self, sequences: Sequences, backend: "Backend") -> "Pooler":
        """The strands of these sequences, ready for `pooled`."""
        return backend.pooler(self.strands_of(sequences), self.architecture)

    def pooled(self, pooler: "Pooler", start: int, stop: int) -> Tensor:
        """The last layer's mean responses on these strands, as (stop − start, filters)."""
        if not self.architecture.is_deep:
            return pooler.globally(self.first_layer, start, stop)
        first = pooler.locally(self.first_layer, self.poolings[0], start, stop)
        return core.global_mean(self.deeper(first))

    def last_responses(self, first: core.Signal) -> core.Signal:
        """From the first layer's responses to the last layer's."""
        return self.deeper(self.poolings[0](first)) if self.architecture.is_deep else first

    def deeper(self, signal: core.Signal) -> core.Signal:
        """From the first layer's pooled responses to the last layer's responses."""
        for depth, (below, layer) in enumerate(pairwise(self.kernel_layers), 1):
            signal = layer.responses(below.project(signal))
            if depth < len(self.poolings):
                signal = self.poolings[depth](signal)
        return signal

    def strands_of(self, sequences: Sequences) -> Sequences:
        return strands_of(sequences, self.architecture)

    def logits(self, responses: Tensor) -> Tensor:
        """From pooled responses (sequences × strands, filters) to (sequences, tasks)."""
        return self.combine_strands(self._by_strand(responses))

    def _by_strand(self, responses: Tensor) -> Tensor:
        weight, bias = self.head.weight.to(responses), self.head.bias.to(responses)
        scores = nn.functional.linear(responses, weight, bias)
        return scores.unflatten(0, (-1, self.architecture.strand_count))

    def combine_strands(self, scores: Tensor) -> Tensor:
        """Reduce dimension 1, the strands."""
        return scores.mean(1) if self.architecture.strands == "mean" else scores.max(1).values

    def remember(self, sequences: Sequences) -> None:
        """Note what the model was trained on, so that tests can leave it out."""
        self.seen = np.unique(fingerprints(sequences).astype(np.uint32))

    def has_seen(self, sequences: Sequences) -> np.ndarray:
        return self.to_weights().has_seen(sequences)


def load(path: PathLike) -> Model:
    """Read a model file, onto the CPU. No code in the file is ever run."""
    return Model.from_weights(read_weights(path))


def save(model: Model, path: PathLike) -> None:
    """Write the model. A failure on the way leaves an existing file as it was."""
    write_file(path, [serialise(model.to_weights())])


def _values(scale: Scale, scores: Tensor) -> Tensor:
    """`Scale.values`, with gradients."""
    targets = scale.offset + scale.span * (scores.sigmoid() if scale.saturates else scores)
    return targets.clamp(-MAX_LOG2, MAX_LOG2).exp2() if scale.is_log else targets


def _from_first_letter(encoded: Tensor) -> Tensor:
    """Moves leading all-zero columns to the end, as `Sequences.trimmed` drops them."""
    steps = torch.arange(encoded.shape[2], device=encoded.device)
    leading = (encoded.ne(0).any(1).cumsum(1) == 0).sum(1, keepdim=True)
    return encoded.take_along_dim(((steps + leading) % max(len(steps), 1))[:, None], dim=2)


def _reverse_complement(encoded: Tensor) -> Tensor:
    """The other strand, still padded at its end: a deep model samples each from its own start."""
    steps = torch.arange(encoded.shape[2], device=encoded.device)
    lengths = nn.functional.pad(encoded.ne(0).any(1) * (steps + 1), (1, 0)).amax(1, keepdim=True)
    sources = torch.where(steps < lengths, lengths - 1 - steps, steps)
    return encoded.flip(1).take_along_dim(sources[:, None], dim=2)


def _build_layers(architecture: Architecture) -> Iterator[core.KernelLayer]:
    first, letters = architecture.layers[0], BY_NAME[architecture.alphabet].letters
    is_embedded = architecture.embedding == "blosum62"
    embedding = torch.from_numpy(blosum62(letters)) if is_embedded else None
    yield LetterLayer(len(letters), first.filters, first.width, _kernel(first), embedding)
    for below, settings in pairwise(architecture.layers):
        yield core.KernelLayer(below.filters, settings.filters, settings.width, _kernel(settings))


def _kernel(settings: LayerSettings) -> core.DotProductKernel:
    return _PLAIN_KERNELS.get(settings.kernel) or core.Exponential(settings.sigma)
