"""The model file: safetensors, with one JSON document as its metadata."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import safetensors
import safetensors.numpy

from cknseq.checks import check_range
from cknseq.errors import DataError
from cknseq.files.reading import PathLike
from cknseq.limits import MAX_MODEL_BYTES, MAX_MODEL_HEADER_BYTES, MAX_TASKS
from cknseq.model.architecture import Architecture, LayerSettings
from cknseq.model.scale import Scale
from cknseq.model.weights import Weights, array_shapes

FORMAT_VERSION = 3

# safetensors writes several keys in a random order, which would make equal models differ.
_KEY = "cknseq"
_SEEN = "seen"
_CHUNK = 1 << 20
_MALFORMED = ArithmeticError, AttributeError, LookupError, TypeError, ValueError


def describe(model: Weights) -> dict[str, Any]:
    """All that the file says about the model, as JSON values."""
    settings = json.loads(json.dumps(asdict(model.architecture), default=_plain))
    # The lowest version that can hold it, so that earlier releases still open it.
    version = FORMAT_VERSION
    if not model.scales and model.profile is None:
        version = 2
        del settings["bins"]
        if not model.architecture.is_deep and settings["alphabet"] == "dna":
            version = 1
            del settings["embedding"], settings["layers"][0]["subsampling"]
    return {
        "format_version": version,
        "architecture": settings,
        "tasks": list(model.tasks),
        **({"scales": list(map(asdict, model.scales))} if model.scales else {}),
        **model.metadata.history,
    }


def serialise(model: Weights) -> bytes:
    arrays: dict[str, np.ndarray] = model.state()
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise DataError("the model holds values that are not finite, and cannot be saved")
    arrays[_SEEN] = model.seen
    document = {**describe(model), "weights_sha256": _digest(arrays)}
    metadata = {_KEY: json.dumps(document, allow_nan=False, default=_plain)}
    return safetensors.numpy.save(arrays, metadata)


def is_model_file(path: Path) -> bool:
    """Whether it is a model, by its name or first bytes. A pipe is not read, and counts as one."""
    if path.suffix == ".ckn" or not path.is_file():
        return path.suffix == ".ckn" or path.is_fifo()
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(10)[7:] == b'\0{"'
    return False


def read_weights(path: PathLike) -> Weights:
    """The weights in a model file. No code in the file is ever run."""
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
            header = stream.read(size if size < MAX_MODEL_HEADER_BYTES else 0)
            tensors = json.loads(header)
            document = json.loads(tensors.pop("__metadata__")[_KEY], parse_constant=_not_finite)
            declared = max((entry["data_offsets"][1] for entry in tensors.values()), default=0)
            if declared > MAX_MODEL_BYTES:
                raise DataError(
                    f"{path} declares {declared:,} bytes of weights, and the limit is "
                    f"{MAX_MODEL_BYTES:,}; it may be damaged"
                )
            # In chunks, so that a false size claims no memory.
            chunks = islice(iter(partial(stream.read, _CHUNK), b""), declared // _CHUNK + 1)
            return document, b"".join([prefix, header, *chunks])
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


def _build(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Weights:
    if document.pop("weights_sha256") != _digest(arrays):
        raise ValueError("its weights do not match their checksum")
    settings, tasks, seen = document.pop("architecture"), document.pop("tasks"), arrays.pop(_SEEN)
    layers = tuple(LayerSettings(**layer) for layer in settings.pop("layers"))
    architecture = Architecture(layers, **settings)
    check_range("the number of tasks", len(tasks), (1, MAX_TASKS))
    if len({task for task in tasks if isinstance(task, str)}) < len(tasks):
        raise ValueError("its tasks have no names of their own")
    shapes = {name: array.shape for name, array in arrays.items()}
    if shapes != array_shapes(architecture, len(tasks)):
        raise ValueError("its weights do not match its settings")
    are_floats = all(array.dtype == np.float32 for array in arrays.values())
    if not are_floats or seen.dtype != np.uint32 or seen.ndim != 1:
        raise ValueError("its weights are of the wrong type")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("its weights are not finite")
    scales = tuple(Scale(**scale) for scale in document.pop("scales", ()))
    if len(scales) not in (0, len(tasks)):
        raise ValueError("its scales do not match its tasks")
    return Weights.of(architecture, tuple(tasks), arrays, seen, document, scales)


def _digest(arrays: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()


def _plain(value: np.generic) -> Any:
    """A numpy number, which callers may pass as a setting, as a JSON value."""
    return value.item()
