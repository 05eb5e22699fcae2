"""Downloads that are checked, and tried again."""

import hashlib
import logging
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from cknseq.files.writing import drafted
from cknseq.version import __version__
from cknseq.workflow.collections import Download

log = logging.getLogger(__name__)

PAUSES = (1, 4, 15)  # Seconds before each further try.

_MAX_PARALLEL = 4
_TIMEOUT = 60
_TRANSIENT = (408, 429)  # HTTP statuses below 500.


class _TransferError(Exception):
    """The network's fault, unlike an `OSError` from writing the file."""


def download_all(downloads: list[Download]) -> list[str]:
    """Fetch the files that are not there whole, and say what went wrong with any."""
    missing = [wanted for wanted in downloads if not _has_digest(wanted.path, wanted.md5)]
    log.info(f"downloading {len(missing):,} file(s); {len(downloads) - len(missing):,} are there")
    pool = ThreadPoolExecutor(_MAX_PARALLEL)
    try:
        return list(filter(None, pool.map(_download, missing)))
    finally:
        pool.shutdown(cancel_futures=True)


def _download(download: Download) -> str | None:
    """Fetch one file, with further tries while a failure may pass. Returns the last failure."""
    if not download.url.startswith(("https://", "http://")):
        return f"{download.url}: this is no web address"
    for pause in (0, *PAUSES):
        time.sleep(pause)
        try:
            _transfer(download)
        except _TransferError as error:
            failure = f"{download.url}: {error}"
            cause = error.__cause__
            if isinstance(cause, HTTPError) and cause.code < 500 and cause.code not in _TRANSIENT:
                break
        else:
            return None
    return failure


def _transfer(download: Download) -> None:
    download.path.parent.mkdir(parents=True, exist_ok=True)
    with drafted(download.path) as draft, draft.open("wb") as file:
        try:
            request = Request(download.url, headers={"User-Agent": f"cknseq/{__version__}"})
            with urlopen(request, timeout=_TIMEOUT) as response:
                shutil.copyfileobj(response, file)
        except (OSError, HTTPException, ValueError) as error:
            raise _TransferError(error) from error
        file.flush()
        if not _has_digest(draft, download.md5):
            raise _TransferError(f"its md5 is not {download.md5}")


def _has_digest(path: Path, md5: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    return digest.hexdigest() == md5
