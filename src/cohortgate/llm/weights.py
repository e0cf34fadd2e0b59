"""The version of a model that lies in a folder, where no hub gives it one."""

import hashlib
from functools import cache
from pathlib import Path

from cohortgate.core.hashing import file_digest


def folder_version(model_id: str) -> str | None:
    """Return a hash of the folder's files, or None if `model_id` names no folder."""
    folder = Path(model_id).expanduser()
    if not folder.is_dir():
        return None
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            status = path.stat()
            digest.update(path.name.encode())
            digest.update(_file_digest(path.resolve(), status.st_size, status.st_ctime_ns))
    return f"sha256:{digest.hexdigest()}"


@cache
def _file_digest(path: Path, _size: int, _changed_ns: int) -> bytes:
    return bytes.fromhex(file_digest(path))
