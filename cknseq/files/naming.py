"""File names for users' names."""

import hashlib
import os
import re
from pathlib import Path

SAFE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.\-]*"

_MAX_LENGTH = 80


def safe_name(name: str) -> str:
    """The name itself where any shell and URL take it; else its tame part and a hash of it."""
    if re.fullmatch(SAFE_NAME, name) and len(name) <= _MAX_LENGTH and not name.endswith("."):
        return name
    tame = re.sub(r"[^A-Za-z0-9_.\-]+", "_", name).strip("_.-")[: _MAX_LENGTH - 9] or "_"
    return f"{tame}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def stem(file_name: str) -> str:
    """Without its folder, and its suffixes for compression and format."""
    bare = re.sub(r"\.(gz|bgz|bz2|xz)$", "", Path(file_name).name, flags=re.IGNORECASE)
    return Path(bare).stem


def user_cache() -> Path:
    """Unlike `Path.home`, this does not fail for a user without a home, as in a container."""
    home = os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("XDG_CACHE_HOME") or home, "cknseq")
