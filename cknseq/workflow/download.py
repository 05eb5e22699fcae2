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
_PASSING_ERRORS = (408, 429)


class _Failed(Exception):  # noqa: N818
    def __init__(self, cause: str, is_final: bool = False) -> None:
        super().__init__(cause)
        self.is_final = is_final


def download_all(downloads: list[Download]) -> list[str]:
    """Fetch the files that are not there whole, and say what went wrong with any."""
    missing = [one for one in downloads if not _has_digest(one.path, one.md5)]
    log.info(f"downloading {len(missing):,} file(s); {len(downloads) - len(missing):,} are there")
    pool = ThreadPoolExecutor(_MAX_PARALLEL)
    try:
        return list(filter(None, pool.map(_download, missing)))
    finally:
        pool.shutdown(cancel_futures=True)


def _download(download: Download) -> str | None:
    for pause in (*PAUSES, None):
        try:
            _try(download)
        except _Failed as failure:
            if failure.is_final or pause is None:
                return f"{download.url}: {failure}"
            time.sleep(pause)
        else:
            break
    return None


def _try(download: Download) -> None:
    if not download.url.startswith(("https://", "http://")):
        raise _Failed("this is no web address", is_final=True)
    download.path.parent.mkdir(parents=True, exist_ok=True)
    with drafted(download.path) as draft, draft.open("wb") as file:
        try:
            request = Request(download.url, headers={"User-Agent": f"cknseq/{__version__}"})
            with urlopen(request, timeout=_TIMEOUT) as response:
                shutil.copyfileobj(response, file)
        except HTTPError as error:
            raise _Failed(
                str(error), error.code < 500 and error.code not in _PASSING_ERRORS
            ) from error
        except (OSError, HTTPException, ValueError) as error:
            raise _Failed(str(error)) from error
        file.flush()
        if not _has_digest(draft, download.md5):
            raise _Failed(f"its md5 is not {download.md5}")


def _has_digest(path: Path, md5: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return (
            hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == md5
        )
