"""The model file: safetensors, with one JSON document as its metadata."""

import hashlib
import json
from dataclasses import asdict
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import safetensors
import safetensors.numpy
import torch

from cknseq.checks import check_range
from cknseq.errors import DataError
from cknseq.files.reading import PathLike
from cknseq.files.writing import write_file
from cknseq.limits import LARGEST_MODEL, LARGEST_MODEL_HEADER, MOST_TASKS, WINDOW_RANGE
from cknseq.model.architecture import Architecture, LayerSettings
from cknseq.model.network import Model

FORMAT_VERSION = 2

# safetensors writes several keys in a random order, which would make equal models differ.
_KEY = "cknseq"
_SEEN = "seen"
_PIECE = 1 << 20
_MALFORMED = ArithmeticError, AttributeError, LookupError, TypeError, ValueError


def describe(model: Model) -> dict[str, Any]:
    """All that the file says about the model, as JSON values."""
    settings = json.loads(json.dumps(asdict(model.architecture), default=_plain))
    # What version 1 can hold is written in it, so that earlier releases still open it.
    if fits_version_1 := not model.architecture.is_deep and settings["alphabet"] == "dna":
        del settings["embedding"], settings["layers"][0]["subsampling"]
    return {
        "format_version": 1 if fits_version_1 else FORMAT_VERSION,
        "architecture": settings,
        "tasks": list(model.tasks),
        **model.history,
    }


def save(model: Model, path: PathLike) -> None:
    """Write the model. A failure on the way leaves an existing file as it was."""
    write_file(path, [serialise(model)])


def serialise(model: Model) -> bytes:
    arrays = {
        name: tensor.cpu().float().contiguous().numpy()
        for name, tensor in model.state_dict().items()
    }
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise DataError("the model holds values that are not finite, and cannot be saved")
    arrays[_SEEN] = model.seen
    document = {**describe(model), "weights_sha256": _digest(arrays)}
    metadata = {_KEY: json.dumps(document, allow_nan=False, default=_plain)}
    return safetensors.numpy.save(arrays, metadata)


def load(path: PathLike) -> Model:
    """Read a model file, onto the CPU. No code in the file is ever run."""
    document, content = _read(path)
    try:
        version = document.pop("format_version")
        if version <= FORMAT_VERSION:
            return _build(document, safetensors.numpy.load(content))
    except (*_MALFORMED, safetensors.SafetensorError) as error:
        raise DataError(f"{path} is damaged ({error}); copy it again, or train anew") from error
    raise DataError(
        f"{path} has model format {version}, and this cknseq reads up to {FORMAT_VERSION}; "
        "upgrade cknseq"
    )


def _read(path: PathLike) -> tuple[Any, bytes]:
    try:
        with Path(path).open("rb") as stream:
            prefix = stream.read(8)
            size = int.from_bytes(prefix, "little")
            header = stream.read(size if size < LARGEST_MODEL_HEADER else 0)
            tensors = json.loads(header)
            document = json.loads(tensors.pop("__metadata__")[_KEY], parse_constant=_not_finite)
            declared = max((one["data_offsets"][1] for one in tensors.values()), default=0)
            if declared > LARGEST_MODEL:
                raise DataError(
                    f"{path} declares {declared:,} bytes of weights, and the limit is "
                    f"{LARGEST_MODEL:,}; it may be damaged"
                )
            # In pieces, so that a false size claims no memory.
            pieces = islice(iter(partial(stream.read, _PIECE), b""), declared // _PIECE + 1)
            return document, b"".join([prefix, header, *pieces])
    except OSError as error:
        raise DataError.unreadable(path, error) from error
    except DataError:
        raise
    except (*_MALFORMED, RecursionError) as error:
        raise DataError(
            f"{path} is not a cknseq model, or is cut short; the model is the first argument, "
            "such as the model.ckn that `cknseq discover` writes"
        ) from error


def _not_finite(constant: str) -> NoReturn:
    raise ValueError(constant)


def _build(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    if document.pop("weights_sha256") != _digest(arrays):
        raise ValueError("its weights do not match their checksum")
    settings = document.pop("architecture")
    layers = tuple(LayerSettings(**layer) for layer in settings.pop("layers"))
    architecture, tasks = Architecture(layers, **settings), document.pop("tasks")
    # Checked first, so that a file cannot claim more memory than it takes up.
    if arrays["head.weight"].shape != (len(tasks), architecture.filters) or not tasks:
        raise ValueError("its head does not match its settings")
    for number, (below, layer) in enumerate(pairwise(layers), 1):
        if arrays[f"layers.{number}.anchors"].shape != (layer.filters, below.filters, layer.width):
            raise ValueError("its weights do not match its settings")
    _check_contents(document, tasks, arrays)
    model = Model(architecture, tasks)
    model.history, model.seen = document, arrays.pop(_SEEN)
    shapes = {name: tuple(tensor.shape) for name, tensor in model.state_dict().items()}
    if shapes != {name: array.shape for name, array in arrays.items()}:
        raise ValueError("its weights do not match its settings")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("its weights are not finite")
    model.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return model


def _check_contents(
    history: dict[str, Any], tasks: list[str], arrays: dict[str, np.ndarray]
) -> None:
    """All else that later code relies on."""
    check_range("the number of tasks", len(tasks), (1, MOST_TASKS))
    if len({task for task in tasks if isinstance(task, str)}) < len(tasks):
        raise ValueError("its tasks have no names of their own")
    kinds = {name: np.uint32 if name == _SEEN else np.float32 for name in arrays}
    if any(arrays[name].dtype != kind for name, kind in kinds.items()) or arrays[_SEEN].ndim != 1:
        raise ValueError("its weights are of the wrong type")
    training, data = history.get("training", {}), history.get("data", {})
    if training.get("window") is not None:
        check_range("its window", training["window"], WINDOW_RANGE)
    for loss in training.get("loss_curve", []):
        check_range("a loss", loss, (0.0, 1e38))
    if not all(isinstance(one, dict) for one in data.values()):
        raise ValueError("its history is malformed")


def _digest(arrays: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()


def _plain(value: np.generic) -> Any:
    """Callers of the Python API may pass numpy's numbers as settings."""
    return value.item()
