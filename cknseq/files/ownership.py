"""The record of which command wrote which files of an output folder.

A command removes a file only if its own last run wrote it, and the content is still the same.
"""

import hashlib
import json
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from cknseq.files.reading import PathLike
from cknseq.files.writing import Content, drafted_folder, write_draft

log = logging.getLogger(__name__)

RECORD_FILE = ".cknseq.json"

Record = dict[str, dict[str, str]]  # For each command, the SHA-256 of its files by their names.


def write_results(
    path: PathLike, files: Mapping[str, Content], command: str, lookalikes: Iterable[str]
) -> None:
    """Write `files`, and remove what only the last run of `command` wrote.

    Args:
        lookalikes: Glob patterns of files that a reader would take for this run's. They only
            decide what is warned of.
    """
    folder = Path(path)
    record = read_record(folder)
    if record is None:
        log.warning(f"{folder / RECORD_FILE} is damaged, so no earlier file is removed")
        record = {}
    outdated = [
        name
        for name, digest in record.get(command, {}).items()
        if name not in files and _digest_within(folder, name) == digest
    ]
    with drafted_folder(folder, [RECORD_FILE, *files], outdated) as drafts:
        digests = {name: write_draft(drafts[name], content) for name, content in files.items()}
        text = json.dumps(record | {command: digests}, indent=1, sort_keys=True) + "\n"
        write_draft(drafts[RECORD_FILE], text)
        replaced = [
            name
            for name in files
            if _digest_within(folder, name)
            not in {None, digests[name], *(owned.get(name) for owned in record.values())}
        ]
    if replaced:
        log.warning(f"{path}: replaced what was edited or never recorded: {_listed(replaced)}")
    found = (file for pattern in lookalikes for file in folder.glob(pattern))
    if others := {file.relative_to(folder).as_posix() for file in found} - files.keys():
        log.warning(f"{path}: kept what is not from this run: {_listed(others)}")


def read_record(folder: PathLike) -> Record | None:
    """A folder's record: empty if there is none, and `None` if it is damaged."""
    try:
        stored = json.loads(Path(folder, RECORD_FILE).read_bytes())
        return {
            command: {name: str(digest) for name, digest in files.items()}
            for command, files in stored.items()
        }
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, AttributeError):
        return None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest_within(folder: Path, name: str) -> str | None:
    """A file's SHA-256, or `None` unless its name leads into the folder without link or `..`."""
    file = folder.resolve() / name
    try:
        is_within = not Path(name).is_absolute() and file.is_file() and file.resolve() == file
        return file_digest(file) if is_within else None
    except OSError:
        return None


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names, key=lambda name: (name.count("/"), name))
    more = f" and {len(ordered) - 5:,} more" if len(ordered) > 5 else ""
    return ", ".join(ordered[:5]) + more
