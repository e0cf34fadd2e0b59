"""What computes a case: this package's source, and the libraries under it."""

import platform
from importlib import metadata

from cohortgate.execution.own_source import source_digest

_LIBRARIES = ("llvmlite", "nibabel", "numba", "numpy", "pillow", "pydantic", "pydicom", "scipy", "simpleitk")
_DECODERS = ("pyjpegls", "pylibjpeg", "pylibjpeg-libjpeg", "pylibjpeg-openjpeg", "pylibjpeg-rle", "zlib-ng")


def versions() -> dict[str, str]:
    """Two processes with equal versions give equal numbers. cohortgate's is a hash of its source."""
    return dict(_IMPORTED)


def is_as_imported() -> bool:
    """False after an edit or an upgrade under a running process, which may then hold parts of both."""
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
