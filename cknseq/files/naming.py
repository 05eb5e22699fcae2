"""File names for users' names."""

import hashlib
import os
import re
from pathlib import Path

SAFE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.\-]*"

_MAX_LENGTH = 80


def safe_name(name: str) -> str:
    """A file name: the name itself if any shell and URL take it, else its safe part and a hash."""
    if re.fullmatch(SAFE_NAME, name) and len(name) <= _MAX_LENGTH and not name.endswith("."):
        return name
    tame = re.sub(r"[^A-Za-z0-9_.\-]+", "_", name).strip("_.-")[: _MAX_LENGTH - 9] or "_"
    return f"{tame}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def stem(file_name: str) -> str:
    """A file's name without its folder, and without its suffixes for compression and format."""
    bare = re.sub(r"\.(gz|bgz|bz2|xz)$", "", Path(file_name).name, flags=re.IGNORECASE)
    return Path(bare).stem


def user_cache() -> Path:
    """The user's cache folder. Unlike `Path.home`, it works without a home, as in a container."""
    home = os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("XDG_CACHE_HOME") or home, "cknseq")
