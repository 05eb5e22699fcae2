"""CIS-BP's download, whose matrices are named in a table beside their folder."""

from pathlib import Path

from cknseq.files.reading import PathLike, TextFile, lines_of
from cknseq.formats.table import split_line

_TABLES = "TF_Information*.txt*", "RBP_Information*.txt*"
_FOLDERS = "pwms_all_motifs", "pwms"


def factor_tables(folder: PathLike) -> list[Path]:
    """Those in a folder of matrices, or else beside it."""
    return _tables_in(Path(folder)) or _tables_in(Path(folder).resolve().parent)


def matrix_folder(folder: PathLike) -> Path:
    """The one in a whole download, and otherwise the folder itself."""
    inner = (Path(folder, name) for name in _FOLDERS if _tables_in(Path(folder)))
    return next(filter(Path.is_dir, inner), Path(folder))


def read_factors(tables: list[Path]) -> dict[str, str]:
    """Each matrix's factor: the first that it was measured for, or else inferred for."""
    measured, inferred = dict[str, str](), dict[str, str]()
    for path in tables:
        rows = (split_line(text, "\t") for _, text in lines_of(TextFile(path).chunks()))
        titles = [title.replace("RBP_", "TF_") for title in next(rows, ())]
        for row in (dict(zip(titles, cells, strict=False)) for cells in rows):
            factors = measured if row.get("TF_Status") == "D" else inferred
            if "Motif_ID" in row and "TF_Name" in row:
                factors.setdefault(row["Motif_ID"], row["TF_Name"])
    return inferred | measured


def _tables_in(folder: Path) -> list[Path]:
    return sorted(path for pattern in _TABLES for path in folder.glob(pattern) if path.is_file())
