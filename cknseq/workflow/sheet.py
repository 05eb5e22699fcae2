"""Sample sheets, as TSV or CSV. Importing this loads neither torch nor numba."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from cknseq.errors import DataError
from cknseq.files.reading import PathLike, TextFile
from cknseq.formats.rows import Row, cells_of, split_rows, title
from cknseq.formats.tsv import format_tsv

COLUMNS = ("experiment", "path", "factor", "test", "negatives")
NEGATIVE_KINDS = ("shuffle", "genomic")

Sample = dict[str, str]

_PLACEHOLDERS = ("", "NA", "N/A", "#N/A", "NaN", "nan", "None", "-", ".")


def read_sheet(path: PathLike) -> dict[int, Sample]:
    """Each row's filled cells, by its line. Paths come back absolute."""
    samples: dict[int, Sample] = {}
    lines_of: dict[str, int] = {}
    for line, cells in titled_rows(path, COLUMNS[:2]):
        sample = {key: cells[key] for key in COLUMNS if _is_filled(key, cells.get(key, ""))}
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


def titled_rows(path: PathLike, required: Iterable[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Rows as dictionaries, whose keys are the titles without case and punctuation."""
    file, wanted = TextFile(path), {title(one) for one in required}
    lines = file.whole()
    for index, (number, text) in enumerate(lines[:50]):
        for delimiter in "\t,;| ":
            if wanted <= set(titles := [title(cell) for cell in cells_of(text, delimiter)]):
                if repeated := [one for one in {*wanted, *COLUMNS} if titles.count(one) > 1]:
                    raise DataError.at(file.name, number, f"two columns are titled {repeated[0]!r}")
                rows = split_rows(lines[index + 1 :], delimiter, file.name)
                return _by_title(rows, titles, file.name)
    raise DataError(
        f"{file.name} has no header line with the columns {', '.join(map(repr, required))}; "
        "separate them with tabs or commas"
    )


def format_sheet(samples: Iterable[Sample], folder: Path | None) -> Iterator[str]:
    """Files within `folder` are named relative to it, so that the two can move together."""

    def cell(sample: Sample, key: str) -> str:
        if key not in ("path", "test") or key not in sample:
            return sample.get(key, "")
        file = Path(sample[key]).absolute()
        return (
            f"./{file.relative_to(folder)}" if folder and file.is_relative_to(folder) else str(file)
        )

    return format_tsv(COLUMNS[:4], ([cell(one, key) for key in COLUMNS[:4]] for one in samples))


def _by_title(
    rows: Iterable[Row], titles: list[str], source: str
) -> Iterator[tuple[int, dict[str, str]]]:
    has_row_names = None
    for line, cells in rows:
        is_comment = cells[0].startswith("#") and (cells[0][1:2] in "# " or not any(cells[1:]))
        if is_comment or list(map(title, cells)) == titles:
            continue
        if has_row_names is None:  # R gives them no title.
            has_row_names = cells[0].isdigit() and len(cells) == len(titles) + 1 and any(cells[-1])
        if any((cells := cells[has_row_names:])[len(titles) :]):
            problem = f"this row has {len(cells)} columns and the header {len(titles)}"
            raise DataError.at(source, line, f"{problem}; put quotes around a name with a comma")
        yield line, dict(zip(titles, cells, strict=False))


def _is_filled(key: str, cell: str) -> bool:
    return bool(cell) if key == "experiment" else cell not in _PLACEHOLDERS


def _locate(key: str, cell: str, folder: Path) -> str:
    """Relative to the sheet, or else to the working folder; Windows' backslashes work too."""
    if key == "negatives" and cell.lower() in NEGATIVE_KINDS:
        return cell.lower()
    spellings = map(os.path.expanduser, (cell, cell.replace("\\", "/")))
    places = [str((base / one).absolute()) for one in spellings for base in (folder, Path())]
    return next(filter(os.path.exists, places), places[0])
