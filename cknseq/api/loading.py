"""Reading a folder of results back."""

import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cknseq.api.results import MISSING_CELLS, NAME_COLUMNS, Discovery
from cknseq.errors import DataError
from cknseq.files.reading import PathLike
from cknseq.formats.tsv import log10_of, unmarked
from cknseq.motifs.matrix import Motif
from cknseq.report.folder import LOOKALIKES, MODEL_FILE

if TYPE_CHECKING:
    import pandas as pd

_MATRIX = re.compile(r"^MOTIF (\S+) ?(.*)\n.* w= (\d+) .*\n((?:[\d.]+(?: [\d.]+)+\n)*)", re.M)
# A file that tells another command's folder, and what to do with that.
_OTHER_FOLDERS = {
    "activity.tsv": "holds the results of `activity`; read its tables with pandas",
    "catalogue.tsv": "holds the results of `batch`; give one of the folders in its experiments/",
}


def load_results(folder: PathLike) -> Discovery:
    """The folder that `discover` or `logos` wrote, in this release or an earlier one.

    What the folder lacks is left out: `model` is `None` for `logos` and for one task of several,
    and untested motifs have no `metrics`.
    """
    path = Path(folder)
    _check_folder(path)
    tables = [file for file in sorted(path.glob("*.tsv")) if file.name in LOOKALIKES]
    try:
        motifs = _motifs(_read(path / "motifs.meme").decode(), _read(path / "motifs.tsv").decode())
        has_metrics = (path / "metrics.json").is_file()
        metrics = dict(json.loads(_read(path / "metrics.json"))) if has_metrics else {}
        frames = {file.stem: _frame(_read(file)) for file in tables}
    except DataError:
        raise
    except (ValueError, LookupError, TypeError, csv.Error) as error:
        raise DataError(
            f"the results in {folder} are damaged or were edited ({error}); copy them again, or "
            "run the command anew"
        ) from error
    if not (path / MODEL_FILE).exists():
        return Discovery(None, motifs, metrics, frames)
    from cknseq.model.network import load  # This imports torch.

    return Discovery(load(path / MODEL_FILE), motifs, metrics, frames)


def _check_folder(path: Path) -> None:
    wanted = "give the folder that `discover` or `logos` wrote"
    if not path.is_dir():
        raise DataError(f"{path} {'is a file' if path.exists() else 'does not exist'}; {wanted}")
    if lacking := [name for name in ("motifs.tsv", "motifs.meme") if not (path / name).is_file()]:
        problem = f"has no {' or '.join(lacking)}; {wanted}"
    elif not _read(path / "motifs.tsv").startswith(b"motif\tconsensus\twidth\t"):
        problem = f"has a motifs.tsv with other columns; {wanted}"
    else:
        return
    known = (words for name, words in _OTHER_FOLDERS.items() if (path / name).is_file())
    raise DataError(f"{path} {next(known, problem)}")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes().replace(b"\r\n", b"\n")
    except OSError as error:
        raise DataError.unreadable(path, error) from error


def _frame(content: bytes) -> "pd.DataFrame":
    import pandas as pd

    titles = content.partition(b"\n")[0].decode().split("\t")
    rounds_badly = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)  # By default.
    options: Any = {"float_precision": "round_trip"} if rounds_badly else {}
    frame = pd.read_csv(
        io.BytesIO(content),
        sep="\t",
        converters=dict.fromkeys(NAME_COLUMNS, unmarked),
        keep_default_na=False,
        na_values={title: MISSING_CELLS for title in titles if title not in NAME_COLUMNS},
        **options,
    )
    for title in set(frame.select_dtypes(exclude=["number", "bool"])) - set(NAME_COLUMNS):
        frame[title] = frame[title].map(unmarked, na_action="ignore")
    return frame


def _motifs(meme: str, table: str) -> list[Motif]:
    """The motifs of motifs.meme, in the order of motifs.tsv and with what that says of each."""
    matrices = _matrices(meme)
    rows = list(csv.DictReader(io.StringIO(table), delimiter="\t"))
    if lacking := [row["motif"] for row in rows if row["motif"] not in matrices]:
        raise ValueError(f"motifs.meme lacks {lacking[0]}")
    return [_described(matrices[row["motif"]], row) for row in rows]


def _matrices(meme: str) -> dict[str, Motif]:
    """The motifs of a MEME file that cknseq wrote, by name. `read_motifs` refuses proteins."""
    if not (alphabet := re.search(r"^ALPHABET= (\w+)", meme, re.M)):
        raise ValueError("motifs.meme names no alphabet")
    motifs = {}
    letters = alphabet[1]
    for name, label, width, numbers in _MATRIX.findall(meme):
        rows = np.array(numbers.split(), np.float64).reshape(int(width), len(letters))
        motifs[name] = Motif(name, rows / rows.sum(1, keepdims=True), label, letters=letters)
    return motifs


def _described(motif: Motif, row: dict[str, Any]) -> Motif:
    """The motif with its row of motifs.tsv, which has fewer columns in an earlier release."""
    cells = {title: unmarked(cell) for title, cell in row.items() if cell not in ("NA", "", None)}
    return replace(
        motif,
        sites=int(cells["sites"]) if "sites" in cells else None,
        log10_evalue=log10_of(cells["evalue"]) if "evalue" in cells else None,
        threshold=float(cells["threshold"]) if "threshold" in cells else None,
        family=cells.get("family", ""),
        match=cells.get("match", ""),
        match_id=cells.get("match_id", ""),
        usual_name=cells.get("label", "") if cells.get("label") != motif.core else "",
        expressed=tuple(filter(None, cells.get("expressed", "").split(", "))),
        parent=cells.get("parent", ""),
    )
