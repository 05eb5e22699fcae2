"""Results on standard output or in a file, and progress on a terminal."""

import os
import shlex
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from cknseq.errors import OutputError
from cknseq.files.writing import check_file, drafted, paths_among, write_text
from cknseq.formats.tsv import format_tsv
from cknseq.progress import bars_hidden

if TYPE_CHECKING:
    import pandas as pd


def command_line() -> str:
    return shlex.join(["cknseq", *sys.argv[1:]])


def check_output(output: str, *inputs: object) -> None:
    if output != "-":
        check_file(output, paths_among(inputs))


def emit(output: str, chunks: Iterable[str]) -> None:
    if output != "-":
        write_text(output, chunks)
        return
    if sys.stdout is None:
        raise OutputError("cannot write to standard output: it is closed")
    try:
        encoded = (chunk.encode(errors="replace") for chunk in chunks)
        for chunk in encoded if sys.stdout.isatty() else ():
            with bars_hidden():
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()
        sys.stdout.buffer.writelines(encoded)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Without this, Python tries what is left again at exit, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise OutputError(f"cannot write to standard output: {error.strerror}") from error


def emit_matrix(output: str, table: "pd.DataFrame") -> None:
    """Write a NumPy array where the name asks for one, and else a table with its names."""
    import numpy as np

    if output.endswith(".npy"):
        with drafted(output, ".npy") as draft:
            np.save(draft, table.to_numpy())
    else:
        pairs = zip(table.index, table.to_numpy(), strict=True)
        rows = ([name, *row.tolist()] for name, row in pairs)
        emit(output, format_tsv(["id", *table.columns], rows, digits=12))
