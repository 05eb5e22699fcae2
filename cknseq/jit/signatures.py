"""The kernels that `discover` calls and their arguments' types, and a process that compiles them.

`signatures.jsonl` has a call in each line, in the order of a run. It only saves time: a line that
is missing or outdated changes no result. `data/record_signatures.py` writes it.
"""

import gc
import json
import sys
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from cknseq.files.writing import exclusive
from cknseq.jit.definitions import as_plain
from cknseq.jit.kernel import Kernel

FILE = Path(__file__).with_suffix(".jsonl")


def described(value: Any) -> Any:
    """For JSON, what a signature takes from an argument."""
    if isinstance(value, np.ndarray):
        flags = " strided" * (not value.flags.c_contiguous) + " fixed" * (not value.flags.writeable)
        return f"{value.dtype} {value.ndim}{flags}"
    if isinstance(value, tuple):
        members, kind = list(map(described, value)), type(value)
        return members if kind is tuple else {f"{kind.__module__}.{kind.__name__}": members}
    return repr(value) if isinstance(value, Kernel) else f"builtins.{as_plain(value).__name__}"


def example(description: Any) -> Any:
    """An argument that is so `described`."""
    if isinstance(description, list):
        return tuple(map(example, description))
    if isinstance(description, dict):
        ((name, members),) = description.items()
        return resolve_name(name)(*map(example, members))
    if " " not in description:
        named = resolve_name(description)
        return named if isinstance(named, Kernel) else named()
    dtype, rank, *flags = description.split()
    array = np.empty((4,) * int(rank), dtype)[:: 2 if "strided" in flags else 1]
    array.flags.writeable = "fixed" not in flags
    return array


def _compile_all(locks: Path) -> None:
    gc.disable()
    for line in reversed(FILE.read_text().splitlines()):  # The run starts at the other end.
        with suppress(Exception):
            kernel, arguments = example(json.loads(line))
            with exclusive(locks / kernel.symbol(arguments), wait=False) as is_free:
                if is_free:
                    kernel.machine_code(arguments)


if __name__ == "__main__":
    _compile_all(Path(sys.argv[1]))
