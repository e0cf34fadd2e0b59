"""The versions of what computes a case: this package's source, and the libraries under it."""

import platform
import re
from importlib import metadata

from cohortgate.execution.own_source import source_digest

_LIBRARIES = ("llvmlite", "nibabel", "numba", "numpy", "pillow", "pydantic", "pydicom", "scipy", "simpleitk")
_DECODERS = ("pyjpegls", "pylibjpeg", "pylibjpeg-libjpeg", "pylibjpeg-openjpeg", "pylibjpeg-rle", "zlib-ng")


def versions() -> dict[str, str]:
    """Return the versions on which two processes must agree. cohortgate's is a hash of its source."""
    return dict(_IMPORTED)


def versions_for(function: object) -> dict[str, str]:
    """Return `versions`, without the source of other tasks if the function belongs to a built-in one."""
    task = re.match(r"cohortgate\.tasks\.(\w+)", getattr(function, "func", function).__module__)
    return versions() | ({"cohortgate": source_digest(task[1])} if task else {})


def is_as_imported() -> bool:
    """Return whether the software on disk is what this process imported. If not, it may run parts of both."""
    return _installed() == _IMPORTED


def _installed() -> dict[str, str]:
    return {
        "cohortgate": source_digest(),
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "processor": platform.machine(),
        **{name: _version(name) for name in (*_LIBRARIES, *_DECODERS)},
    }


def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "none"


_IMPORTED = _installed()
