"""Output that is either written whole or not at all."""

import hashlib
import os
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

from cknseq.errors import OutputError
from cknseq.files.reading import PathLike

Content = bytes | str | Iterable[str]  # Of a file. Text may come in parts, to bound its memory.

_DRAFT = re.compile(r"\.cknseq-(\w+\.part(\.\w+)?|\w{8})")


def paths_among(inputs: Iterable[object]) -> list[PathLike]:
    """The files that some arguments name: paths, dictionaries of them, and lists of `Path`."""
    paths: list[PathLike] = []
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            paths.append(given)
        elif isinstance(given, Mapping):
            paths += paths_among(given.values())
        elif isinstance(given, list | tuple):
            paths += [item for item in given if isinstance(item, os.PathLike)]
    return paths


def check_file(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse now what `write_file` would refuse after the work is done."""
    target = Path(path)
    with _reporting(path):
        if target.is_dir() or os.fspath(path).endswith(os.sep):
            raise OutputError(f"cannot write {path}: it is a folder; give a file name")
        if _is_stream(target):
            return
        if target.exists():
            if any(_is_same_file(target, source) for source in inputs):
                raise OutputError(f"cannot write {path}: it is also an input; choose another name")
            if not os.access(target, os.W_OK):
                raise OutputError(f"cannot write {path}: it is read-only")
        folder = target.resolve().parent
        if not folder.exists():
            raise OutputError(f"cannot write {path}: the folder {folder} does not exist")
        tempfile.TemporaryFile(dir=folder).close()


def check_folder(path: PathLike, names: Iterable[str], inputs: Sequence[PathLike]) -> None:
    """Refuse now what `write_folder` would refuse after the work is done."""
    with _reporting(path):
        target = Path(path).resolve()
        nearest = next(folder for folder in (target, *target.parents) if folder.exists())
        if not nearest.is_dir():
            raise OutputError(f"cannot write into {path}: {nearest} is a file, not a folder")
        tempfile.TemporaryFile(dir=nearest).close()
        for file in (target / name for name in names):
            if file.parent.exists():
                check_file(file, inputs)


def write_file(path: PathLike, chunks: Iterable[bytes]) -> None:
    """Replace `path` in one step. A failure on the way leaves what was there."""
    if _is_stream(Path(path)):
        with _reporting(path), Path(path).open("ab") as stream:
            stream.writelines(chunks)
    else:
        with drafted(path) as draft, draft.open("xb") as stream:
            stream.writelines(chunks)


def write_text(path: PathLike, chunks: Iterable[str]) -> None:
    """`write_file` for UTF-8 text, which is compressed where the name ends in `.gz`."""
    encoded = (chunk.encode(errors="replace") for chunk in chunks)
    write_file(path, _as_bgzf(encoded) if os.fspath(path).endswith(".gz") else encoded)


@contextmanager
def drafted(path: PathLike, suffix: str = "") -> Iterator[Path]:
    """A path to write under. If all goes well, that file then replaces `path`."""
    with _reporting(path):
        if _is_stream(Path(path)):
            raise OutputError(f"cannot write {path}: this format needs a regular file")
        target = Path(path).resolve()
        clear_drafts(target.parent)
        draft = target.with_name(f".cknseq-{secrets.token_hex(6)}.part{suffix}")
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def clear_drafts(folder: Path, min_age: float = 86_400) -> None:
    """Delete drafts that `kill -9` left. One younger than `min_age` seconds may be in use."""
    for draft in folder.glob(".cknseq-*"):
        with suppress(OSError):
            if _DRAFT.fullmatch(draft.name) and time.time() - draft.stat().st_mtime >= min_age:
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


@contextmanager
def exclusive(lock: Path, wait: bool = True) -> Iterator[bool]:
    """Hold a lock, which ends with the process. Gives `False` if another has it, unless `wait`.

    Where locks do not work, go ahead.
    """
    with lock.open("ab") as file:
        is_free = True
        with suppress(ImportError, OSError):
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                is_free = False
        yield is_free


def make_folder(path: PathLike) -> None:
    with _reporting(path):
        Path(path).mkdir(parents=True, exist_ok=True)


def write_folder(path: PathLike, files: Mapping[str, Content]) -> None:
    """Put `files` under `path`, moving none into place before all are on disk."""
    with drafted_folder(path, files) as drafts:
        for name, content in files.items():
            write_draft(drafts[name], content)


@contextmanager
def drafted_folder(
    path: PathLike, names: Collection[str], outdated: Sequence[str] = ()
) -> Iterator[dict[str, Path]]:
    """A path to write under for each name. If all goes well, these move into `path`, in order.

    Just before they move, the `outdated` files are removed, so that two runs never mix.
    """
    folder = Path(path)
    with _reporting(path):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            check_file(folder / name)
        clear_drafts(folder)
        with tempfile.TemporaryDirectory(prefix=".cknseq-", dir=folder) as staging:
            drafts = {name: Path(staging, str(index)) for index, name in enumerate(names)}
            yield drafts
            try:
                _move_in(drafts, folder, outdated)
            except (KeyboardInterrupt, SystemExit):  # Half of it would mix two runs.
                _move_in(drafts, folder, outdated)
                raise


def write_draft(path: Path, content: Content) -> str:
    """Write a new file through to the disk, and return its SHA-256."""
    digest = hashlib.sha256()
    with path.open("xb") as file:
        for part in [content] if isinstance(content, bytes | str) else content:
            encoded = part.encode(errors="replace") if isinstance(part, str) else part
            digest.update(encoded)
            file.write(encoded)
        file.flush()
        os.fsync(file.fileno())
    return digest.hexdigest()


def _move_in(drafts: dict[str, Path], folder: Path, outdated: Sequence[str]) -> None:
    for name in outdated:
        (folder / name).unlink(missing_ok=True)
    for name, draft in drafts.items():
        if draft.exists():
            shutil.move(draft, folder / name)
    for name in outdated:
        with suppress(OSError):  # Only an empty folder goes.
            for subfolder in Path(name).parents[:-1]:
                (folder / subfolder).rmdir()


def _as_bgzf(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The chunks as BGZF, the gzip that `tabix` can index."""
    from Bio.bgzf import BgzfWriter

    blocks: list[bytes] = []
    sink = SimpleNamespace(write=blocks.append, read=lambda _: b"", flush=bool, close=bool)
    with BgzfWriter(fileobj=sink) as writer:
        while some := list(islice(chunks, 100)):
            writer.write(b"".join(some))
            yield from blocks
            blocks.clear()
    yield from blocks


def _is_same_file(target: Path, source: PathLike) -> bool:
    """Whether `source` is that file, which the shell may have opened as standard input."""
    try:
        status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()
    except (AttributeError, OSError, ValueError):
        return False
    return os.path.samestat(target.stat(), status)


def _is_stream(path: Path) -> bool:
    """Whether it is a device, pipe or open descriptor, which a rename would replace."""
    is_descriptor = path.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return is_descriptor or path.is_char_device() or path.is_fifo()


@contextmanager
def _reporting(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
