"""A trained model as plain arrays."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cknseq.checks import check_range
from cknseq.datasets.metrics import Assessment
from cknseq.limits import MAX_MOTIF_WIDTH, WINDOW_RANGE
from cknseq.model.architecture import Architecture
from cknseq.model.kernels import kappa
from cknseq.model.scale import Scale
from cknseq.motifs.matrix import Motif
from cknseq.sequences import BY_NAME, Alphabet, Floats, Mask, Sequences
from cknseq.sequences.hashing import fingerprints

_MOTIF_NAMES = "name", "letters", "usual_name", "family", "match", "match_id"


@dataclass(frozen=True, eq=False)
class Metadata:
    """How a model was made. Code reads the typed fields; `history` is only stored and shown.

    Attributes:
        mask_lowercase: Whether lower case was unknown in training, and so is in later input.
        window: The length of the training windows, where they were cut from a genome.
        negatives: Each task's kind of negatives.
        genome: The name and length in bp of the genome that training used.
        columns: The title of each task's values.
        choices: For each setting that validation data chose, the choice in words.
        assessments: Each task's test, where the model went on to learn the held-out sequences.
        motifs: For each task that had a report, the motifs in it that raise the score.
    """

    history: dict[str, Any]
    seed: int | None
    mask_lowercase: bool
    window: int | None
    steps: int
    loss_curve: tuple[float, ...]
    negatives: Mapping[str, str | None]
    genome: tuple[str, int] | None
    columns: Mapping[str, str]
    choices: Mapping[str, str]
    assessments: Mapping[str, Assessment]
    motifs: Mapping[str, list[Motif]]

    @classmethod
    def of(cls, history: dict[str, Any]) -> Self:
        training, genome = history.get("training", {}), history.get("genome")
        tasks, chosen = history.get("data", {}), training.get("chosen", {})
        if (window := training.get("window")) is not None:
            check_range("its window", window, WINDOW_RANGE)
        for loss in (loss_curve := tuple(training.get("loss_curve", ()))):
            check_range("a loss", loss, (0.0, 1e38))
        return cls(
            history,
            history.get("seed"),
            bool(training.get("mask_lowercase")),
            window,
            training.get("steps", 0),
            loss_curve,
            {task: data.get("negatives_kind") for task, data in tasks.items()},
            (genome["name"], genome["letters"]) if isinstance(genome, dict) else None,
            {task: str(data["column"]) for task, data in tasks.items() if "column" in data},
            {key: str(words) for key, words in chosen.items() if key != "widths"},
            {
                task: Assessment(
                    dict(data["held_out"]),
                    np.array(data["held_out_points"], np.float64).reshape(2, -1),
                    data["negatives_kind"],
                )
                for task, data in tasks.items()
                if "held_out_points" in data
            },
            _stored_motifs(history),
        )


def _as_stored(motif: Motif) -> dict[str, Any]:
    printed = replace(motif, usual_name=motif.printed_name)
    names = {key: getattr(printed, key) for key in _MOTIF_NAMES}
    return names | {"probabilities": motif.probabilities.round(6).tolist()}


def _stored_motifs(history: dict[str, Any]) -> dict[str, list[Motif]]:
    motifs = []
    for stored in history.get("motifs", ()):
        matrix = np.array(stored["probabilities"], np.float64).reshape(-1, len(stored["letters"]))
        check_range("a motif's width", len(matrix), (1, MAX_MOTIF_WIDTH))
        for probability in matrix.min(), matrix.max():
            check_range("a motif's probability", probability, (0.0, 1.0))
        names: dict[str, Any] = {key: str(stored[key]) for key in _MOTIF_NAMES}
        motifs.append(Motif(probabilities=matrix, **names))
    tasks = history.get("data", {}).items()
    return {task: [motifs[at] for at in data["motifs"]] for task, data in tasks if "motifs" in data}


@dataclass(frozen=True, eq=False)
class Weights:
    """All that a model file holds. `Model` explains the head and the importance.

    Attributes:
        anchors: For each layer, (filters, channels, width).
        embedding: Shape (letters, channels), or `None` for one-hot letters.
        head: Shape (tasks, filters), as is `importance`.
        seen: The sorted fingerprints of the training sequences.
        profile: Shape (tasks, bins, filters): what each bin adds to the head. `None` for one bin.
        scales: One for each task of a regression model, and else none.
    """

    architecture: Architecture
    tasks: tuple[str, ...]
    anchors: tuple[Floats, ...]
    embedding: Floats | None
    head: Floats
    bias: Floats
    importance: Floats
    seen: np.ndarray
    metadata: Metadata
    profile: Floats | None = None
    scales: tuple[Scale, ...] = ()

    @classmethod
    def of(
        cls,
        architecture: Architecture,
        tasks: tuple[str, ...],
        state: Mapping[str, Floats],
        seen: np.ndarray,
        history: dict[str, Any],
        scales: tuple[Scale, ...] = (),
    ) -> Self:
        """From arrays under the names of `Model.state_dict`."""
        anchors = tuple(state[f"layers.{n}.anchors"] for n in range(len(architecture.layers)))
        heads = state["head.weight"], state["head.bias"], state["importance"]
        embedding = state.get("layers.0.embedding")
        metadata, profile = Metadata.of(history), state.get("profile")
        return cls(architecture, tasks, anchors, embedding, *heads, seen, metadata, profile, scales)

    @classmethod
    def untrained(cls, architecture: Architecture, tasks: tuple[str, ...]) -> Self:
        shapes = array_shapes(architecture, len(tasks))
        state = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
        if architecture.embedding == "blosum62":
            state["layers.0.embedding"] = blosum62(BY_NAME[architecture.alphabet].letters)
        return cls.of(architecture, tasks, state, np.empty(0, np.uint32), {})

    def state(self) -> dict[str, Floats]:
        state = {f"layers.{number}.anchors": array for number, array in enumerate(self.anchors)}
        state |= {} if self.embedding is None else {"layers.0.embedding": self.embedding}
        heads = {"head.weight": self.head, "head.bias": self.bias, "importance": self.importance}
        return state | heads | ({} if self.profile is None else {"profile": self.profile})

    @property
    def alphabet(self) -> Alphabet:
        return BY_NAME[self.architecture.alphabet]

    @property
    def is_paired(self) -> bool:
        """Whether the second half of the filters is the reverse complement of the first."""
        anchors, signs, half = self.anchors[0], np.sign(self.head), len(self.anchors[0]) // 2
        return (
            not self.architecture.is_deep
            and self.architecture.strands == "max"
            and np.array_equal(anchors[half:], anchors[:half, ::-1, ::-1])
            and np.array_equal(signs[:, half:], signs[:, :half])  # A free head may part them.
        )

    @property
    def has_unstranded_motifs(self) -> bool:
        """Whether sites lie on both strands, as they do even in a microarray that favours one."""
        return self.architecture.strand_count == 2 or "strands" in self.metadata.choices

    def only(self, task: str) -> Self:
        rows = [self.tasks.index(task)]
        head, bias, importance = self.head[rows], self.bias[rows], self.importance[rows]
        return replace(
            self,
            tasks=(task,),
            head=head,
            bias=bias,
            importance=importance,
            profile=None if self.profile is None else self.profile[rows],
            scales=self.scales[rows[0] : rows[0] + 1],
        )

    def with_motifs(self, by_task: Mapping[str, Sequence[Motif]]) -> Self:
        """With the motifs of its report, under the names that they have there."""
        history, numbers = dict(self.metadata.history), dict[str, int]()
        history["data"] = dict(history["data"])
        for task, motifs in by_task.items():
            stored = (json.dumps(_as_stored(motif)) for motif in motifs)
            places = [numbers.setdefault(text, len(numbers)) for text in stored]
            history["data"][task] = history["data"][task] | {"motifs": places}
        history["motifs"] = list(map(json.loads, numbers))
        return replace(self, metadata=Metadata.of(history))

    def in_units(self, scores: np.ndarray) -> np.ndarray:
        """Logits as they are, or values. The last axis is the tasks, unless there is only one."""
        if len(self.scales) < 2:
            return self.scales[0].values(scores) if self.scales else scores
        return np.stack([scale.values(scores[..., at]) for at, scale in enumerate(self.scales)], -1)

    def unit_anchors(self, layer: int = 0) -> Floats:
        norms = np.linalg.norm(self.anchors[layer], axis=(1, 2), keepdims=True)
        return self.anchors[layer] / np.maximum(norms, 1e-12)

    def letter_products(self, reverse: bool = False) -> Floats:
        """Shape (filters, letters, width): each unit anchor's product with each letter."""
        anchors = self.unit_anchors()[:, ::-1, ::-1] if reverse else self.unit_anchors()
        return anchors if self.embedding is None else self.embedding @ anchors

    def combine_strands(self, scores: np.ndarray, axis: int) -> np.ndarray:
        return scores.mean(axis) if self.architecture.strands == "mean" else scores.max(axis)

    def has_seen(self, sequences: Sequences) -> Mask:
        """True for each training sequence, on either strand, and rarely for another."""
        return np.isin(fingerprints(sequences).astype(np.uint32), self.seen)

    def gram(self) -> np.ndarray:
        """κ(ZᵀZ) of the last layer."""
        anchors = self.unit_anchors(-1).reshape(self.architecture.filters, -1).astype(np.float64)
        return kappa(self.architecture.layers[-1])(anchors @ anchors.T)

    def rkhs_norms(self) -> list[float]:
        return np.sqrt(((self.head @ self.gram()) * self.head).sum(1).clip(min=0)).tolist()


def strands_of(sequences: Sequences, architecture: Architecture) -> Sequences:
    """The strands that a model reads, those of one sequence side by side."""
    if architecture.is_deep:  # Unknown ends must not shift the positions that pooling samples.
        sequences = sequences.trimmed()
    return sequences.with_reverse_complements() if architecture.strand_count == 2 else sequences


def array_shapes(architecture: Architecture, tasks: int) -> dict[str, tuple[int, ...]]:
    channels, head = BY_NAME[architecture.alphabet].size, (tasks, architecture.filters)
    shapes: dict[str, tuple[int, ...]] = {"head.weight": head, "importance": head}
    shapes["head.bias"] = (tasks,)
    if architecture.bins > 1:
        shapes["profile"] = tasks, architecture.bins, architecture.filters
    if architecture.embedding != "one-hot":
        shapes["layers.0.embedding"] = channels, channels
    for number, layer in enumerate(architecture.layers):
        shapes[f"layers.{number}.anchors"] = layer.filters, channels, layer.width
        channels = layer.filters
    return shapes


def blosum62(letters: str) -> Floats:
    """Each amino acid as its row of substitution scores, centred and at unit length."""
    from Bio.Align import substitution_matrices

    scores = substitution_matrices.load("BLOSUM62")
    rows = np.array([[scores[a][b] for b in letters] for a in letters], np.float32)
    rows -= rows.mean(1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
