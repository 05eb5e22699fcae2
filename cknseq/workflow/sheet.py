"""Sample sheets, as TSV or CSV."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cknseq.errors import DataError
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.table import Table, find_table, key_of
from cknseq.formats.tsv import format_tsv

log = logging.getLogger(__name__)

COLUMNS = ("experiment", "path", "factor", "test", "negatives", "expect", "values", "log_values")
NEGATIVE_KINDS = ("shuffle", "genomic")

Sample = dict[str, str]

_KEYS = {key_of(column): column for column in COLUMNS}
_ANSWERS = {"true": "yes", "y": "yes", "1": "yes", "false": "no", "n": "no", "0": "no"}
_PLACEHOLDERS = ("", "NA", "N/A", "#N/A", "NaN", "nan", "None", "-", ".")


def read_sheet(path: PathLike) -> dict[int, Sample]:
    """Each row's filled cells, by its line. Paths come back absolute."""
    samples: dict[int, Sample] = {}
    lines_of: dict[str, int] = {}
    table = titled_table(path, COLUMNS[:2])
    if unknown := [table.name(n) for n, key in enumerate(table.keys) if key not in ("", *_KEYS)]:
        log.warning(
            f"{path}: unknown column(s) {', '.join(unknown)}; a sheet has {', '.join(COLUMNS)}"
        )
    for line, cells in titled_rows(table):
        sample = {
            name: cells[key] for key, name in _KEYS.items() if _is_filled(name, cells.get(key, ""))
        }
        if answer := sample.get("log_values", "").lower():
            sample["log_values"] = _ANSWERS.get(answer, answer)
        for key in sample.keys() & {"path", "test", "negatives"}:
            sample[key] = _locate(key, sample[key], Path(path).parent)
        if "experiment" in sample:
            if (name := sample["experiment"]) in lines_of:
                problem = f"{name!r} is also the experiment on line {lines_of[name]}; rename one"
                raise DataError.at(os.fspath(path), line, problem)
            lines_of[name] = line
        samples[line] = sample
    if not samples:
        raise DataError(f"{path} lists no experiment")
    return samples


def titled_table(path: PathLike, required: Sequence[str]) -> Table:
    """A small file as a table, whose header line has the `required` titles."""
    lines = TextFile(path).whole()
    wanted = set(map(key_of, required))
    blank = Table(os.fspath(path), comment=re.compile(r'\s*+"?#([# ]|[^\t,;]*+[\t,;]*+$)'))

    def fits(table: Table) -> bool:  # Only numbers pass for row names, or a stray comma would.
        is_shifted = table.keys[:1] == [""] and not table.matching(0, r"\d*").all()
        return wanted <= set(table.keys) and not is_shifted

    found = find_table(lines[:200], blank, lambda table: wanted <= set(table.keys), fits)
    if found is None:
        raise DataError(
            f"{path} has no header line with the columns {', '.join(map(repr, required))}; "
            "separate them with tabs or commas"
        )
    if repeated := [key for key in {*wanted, *_KEYS} if found.keys.count(key) > 1]:
        raise DataError(f"{path}: two columns are titled {repeated[0]!r}")
    table = found.of(lines)
    table.check_width(0, len(table.titles))
    return table


def titled_rows(table: Table) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells by their titles' keys."""
    for line, cells in zip(table.lines, table.rows, strict=True):
        yield line, dict(zip(table.keys, map(str.strip, cells), strict=False))


def format_sheet(samples: Iterable[Sample], folder: Path | None) -> Iterator[str]:
    """A sheet's lines. Files within `folder` are relative to it, so that both can move."""

    def cell(sample: Sample, key: str) -> str:
        if key not in ("path", "test") or key not in sample:
            return sample.get(key, "")
        file = Path(sample[key]).absolute()
        is_within = folder and file.is_relative_to(folder)
        return f"./{file.relative_to(str(folder))}" if is_within else str(file)

    return format_tsv(COLUMNS[:4], ([cell(row, key) for key in COLUMNS[:4]] for row in samples))


def _is_filled(key: str, cell: str) -> bool:
    return bool(cell) if key == "experiment" else cell not in _PLACEHOLDERS


def _locate(key: str, cell: str, folder: Path) -> str:
    """A cell's absolute path: from the sheet's folder, else the working one. `\\` works too."""
    if key == "negatives" and cell.lower() in NEGATIVE_KINDS:
        return cell.lower()
    spellings = map(os.path.expanduser, (cell, cell.replace("\\", "/")))
    places = [str((base / name).absolute()) for name in spellings for base in (folder, Path())]
    return next(filter(os.path.exists, places), places[0])
