"""Which code this is. A version number does not change with every commit, so the source is hashed."""

from pathlib import Path

from cohortgate.core.hashing import digest, file_digest

_PACKAGE = Path(__file__).parents[1]


def source_digest() -> str:
    """The hash of cohortgate's Python files, the same in a checkout and installed from its wheel."""
    return digest(
        {path.relative_to(_PACKAGE).as_posix(): file_digest(path) for path in _PACKAGE.rglob("[!.]*.py")}
    )
