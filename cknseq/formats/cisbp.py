"""CIS-BP's download, whose matrices are named in a table beside their folder."""

from pathlib import Path

from cknseq.files.reading import PathLike

_TABLES = "TF_Information*.txt*", "RBP_Information*.txt*"
_FOLDERS = "pwms_all_motifs", "pwms"


def factor_tables(folder: PathLike) -> list[Path]:
    """The tables of factors in a folder of matrices, or else beside it."""
    return _tables_in(Path(folder)) or _tables_in(Path(folder).resolve().parent)


def matrix_folder(folder: PathLike) -> Path:
    """The folder of matrices within a whole download, and otherwise the folder itself."""
    inner = (Path(folder, name) for name in _FOLDERS if _tables_in(Path(folder)))
    return next(filter(Path.is_dir, inner), Path(folder))


def _tables_in(folder: Path) -> list[Path]:
    return sorted(path for pattern in _TABLES for path in folder.glob(pattern) if path.is_file())
