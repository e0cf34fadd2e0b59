"""Tell whether a scan is the one that scoring was told of, without reading all of it."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.options import Options

_BLOCK = 4096


def find_scans(images: Path | str | None, cases: Sequence[str], options: Options) -> dict[str, Path]:
    """Return the scans of those cases that have one under their name."""
    if images is None:
        return {}
    from cohortgate.formats.volumes.scans import scans_by_case  # Most scores need no imaging library.

    with suppress(InputError, OSError):
        found = scans_by_case(str(images), options, cases if len(cases) == 1 else ())
        return {case: found[case] for case in cases if case in found}
    return {}


def stamps_of(scans: Mapping[str, Path]) -> dict[str, str]:
    """Return a stamp for each scan that can be read. Its name and date are no part of it."""
    stamps = {}
    for case, path in scans.items():
        with suppress(OSError):
            stamps[case] = _stamp(path)
    return stamps


def _stamp(path: Path) -> str:
    """Hash a file's size, start, middle and end. Of a folder, count the files and take the middle one."""
    files = sorted(own for own in path.rglob("[!.]*") if own.is_file()) if path.is_dir() else [path]
    stamp = hashlib.sha256(b"%d " % len(files))
    for file in files[len(files) // 2 :][:1]:
        size = file.stat().st_size
        stamp.update(b"%d " % size)
        with file.open("rb") as stream:
            for start in (0, size // 2, max(size - _BLOCK, 0)):  # Gzip ends with a checksum of all it holds.
                stream.seek(start)
                stamp.update(stream.read(_BLOCK))
    return stamp.hexdigest()[:16]
