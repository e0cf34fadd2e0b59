"""Read which classes and functions a pickle names, without loading it."""

import mmap
import pickletools
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".ckpt")
# The opcodes GLOBAL and STACK_GLOBAL. A search finds them between joblib's raw arrays, where parsing stops.
_GLOBALS = (
    re.compile(rb"c([\w.]{1,255})\n([\w.]{1,255})\n"),
    re.compile(rb"\x8c.([\w.]{1,255})\x94\x8c.([\w.]{1,255})\x94\x93", re.DOTALL),
)


def pickled_names(path: Path) -> list[str]:
    """Return each `module.name` in a pickle or an archive of `torch.save`. Other files give none."""
    names: list[str] = []
    with suppress(OSError, ValueError, zipfile.BadZipFile, zlib.error), path.open("rb") as file:
        if file.read(2) == b"PK":
            with zipfile.ZipFile(file) as archive:
                for member in archive.namelist():
                    if member.endswith("data.pkl"):
                        names += _names(archive.read(member))
        else:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                names += _names(content)
    return list(dict.fromkeys(names))


def _names(content: bytes | mmap.mmap) -> Iterator[str]:
    for pattern in _GLOBALS:
        yield from (b".".join(pair).decode() for pair in pattern.findall(content))
    # A string that was written before is a number in the memo, which only parsing can look up.
    memo: list[object] = []
    module: object = None
    name: object = None
    with suppress(ValueError, IndexError):
        for opcode, value, _ in pickletools.genops(content):  # type: ignore[arg-type]
            if opcode.name == "MEMOIZE":
                memo.append(name)
            elif opcode.name != "FRAME":
                if opcode.name == "STACK_GLOBAL":
                    yield f"{module}.{name}"
                module, name = name, memo[value or 0] if "GET" in opcode.name else value
