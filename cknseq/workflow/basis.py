"""A result's basis: the user's row, settings and files that it was computed from.

A result is outdated only when its basis changes. So nothing of the release may enter one: no
default, no version and no name of an output. Files count by their content, not their place or time.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cknseq.files.ownership import file_digest
from cknseq.workflow.layout import FAULTS_FILE, STATE_FOLDER, STATUS_FILE, experiment_folder
from cknseq.workflow.sheet import Sample

Settings = dict[str, Any]
Basis = dict[str, dict[str, Any]]

_FILE_KEYS = ("path", "test", "negatives", "exclude", "database")


def experiment_basis(sample: Sample, settings: Settings, results: Path) -> Basis:
    return {
        "row": _with_digests(sample, results),
        "settings": _with_digests(settings, results),
        "faults": _faults(results / experiment_folder(sample["experiment"])),
    }


def factor_basis(folder: str, names: Iterable[str], results: Path) -> Basis:
    """A multitask model's basis. Its experiments' statuses stand for their own bases."""
    statuses = {name: results / experiment_folder(name) / STATUS_FILE for name in names}
    return {
        "experiments": {name: content_digest(file, results) for name, file in statuses.items()},
        "faults": _faults(results / folder),
    }


def packed_genome(genome: str, results: Path) -> str:
    """The name of the packed copy, which stands for the genome's content among the settings."""
    return f"genome-{(content_digest(Path(genome), results) or '')[:16]}.2bit"


def content_digest(path: Path, results: Path) -> str | None:
    """The SHA-256 of a file or of a folder's files, or `None` for what cannot be read.

    It is noted among the results, so that a file is read again only after it was touched.
    """
    try:
        if path.is_dir():
            files = sorted(filter(Path.is_file, path.iterdir()))
            return text_digest([(file.name, content_digest(file, results)) for file in files])
        if not path.is_file():
            return None
        status = path.stat()
        key = text_digest([str(path.resolve()), status.st_mtime_ns, status.st_ctime_ns])
        note = results / STATE_FOLDER / "digests" / f"{key}-{status.st_size}"
        with suppress(OSError, ValueError):
            if len(noted := bytes.fromhex(note.read_text("ascii"))) == hashlib.sha256().digest_size:
                return noted.hex()
        digest = file_digest(path)
    except OSError:
        return None
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(digest, "ascii")
    return digest


def text_digest(parts: list[Any]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def is_path(key: str, value: Any) -> bool:
    """Whether a value names a file. Paths are absolute here, unlike `shuffle` or a taxon."""
    return key in _FILE_KEYS and isinstance(value, str) and Path(value).is_absolute()


def split_choice(database: str) -> tuple[Path, str]:
    """A collection of motifs, and any choice from it with its colon, as in `hocomoco.meme:CTCF`."""
    parts = database.split(":")
    paths = (":".join(parts[:count]) for count in range(len(parts), 0, -1))
    path = next((path for path in paths if Path(path).exists()), database)
    return Path(path), database.removeprefix(path)


def absence(path: str) -> str:
    """What stands for a file that cannot be read."""
    return f"no {Path(path).name}"


def read_json(path: Path) -> dict[str, Any]:
    """A file's object, which is empty if the file is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}


def _with_digests(given: Mapping[str, Any], results: Path) -> dict[str, Any]:
    def digest(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [digest(key, item) for item in value]
        if not is_path(key, value):
            return value
        path, choice = split_choice(value) if key == "database" else (Path(value), "")
        return (content_digest(path, results) or absence(str(path))) + choice

    return {key: digest(key, value) for key, value in given.items()}


def _faults(folder: Path) -> dict[str, int]:
    """The size of the file of faults. A job that meets one adds to it, and so outdates itself."""
    file = folder / FAULTS_FILE
    return {FAULTS_FILE: file.stat().st_size} if file.is_file() else {}
