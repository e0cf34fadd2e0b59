"""Refuse the faults of NRRD and MetaImage files that ITK does not report.

It crashes or never returns on some headers, fills the memory that a header asks for before it looks for
the data, and makes voxels of a compressed stream whose checksum is wrong.
"""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import SURPLUS_BYTES
from cohortgate.formats.storage.deflate import MAX_DEFLATE_RATIO, truncated, unpacked_sizes

_LONGEST_HEADER = 1 << 24
_LONGEST_NRRD_FIELD = 900
"""ITK quotes a field that it cannot parse in a buffer of about 1,000 bytes."""
_WIDEST_VOXEL_BYTES = 8
_FIELD = re.compile(r"\s*([^:=]*)[:=]?(.*)", re.DOTALL)
_FREE_TEXT = re.compile(r"#|content:|[^:]*:=")
_AXES = ("transformmatrix", "orientation", "rotation", "elementspacing", "spacedirections", "spacings")
_VAST = re.compile(r"inf|e\+?0*[1-9][0-9]|(?<![.0-9])[0-9]{20}", re.IGNORECASE)


@dataclass(frozen=True)
class TextHeader:
    path: Path
    fields: dict[str, str]
    """By name, in lower case and without spaces."""
    end: int

    @classmethod
    def read(cls, path: Path) -> "TextHeader":
        fields = {}
        with path.open("rb") as file:
            is_nrrd = file.peek(4).startswith(b"NRRD")
            while "elementdatafile" not in fields and file.tell() < _LONGEST_HEADER:
                line = file.readline(_LONGEST_HEADER).decode(errors="surrogateescape")
                if not (line.rstrip("\r\n") if is_nrrd else line):
                    break
                if is_nrrd and _FREE_TEXT.match(line):
                    continue
                name, value = _FIELD.findall(line)[0]
                name, value = name.lower().replace(" ", ""), value.strip()
                if _is_impossible(name, value) or (is_nrrd and len(line) > _LONGEST_NRRD_FIELD):
                    raise InputError(
                        f"the header is corrupt at {line.strip()[:60]!a}. Copy or export it again."
                    )
                fields[name] = value
            return cls(path, fields, file.tell())

    def check_data(self, shape: Sequence[int]) -> None:
        """Refuse truncated, corrupt or oversized data. Data in several files, or offset, is left to ITK."""
        name, voxels = self.fields.get("datafile") or self.fields.get("elementdatafile"), math.prod(shape)
        is_attached = name is None or name.upper() == "LOCAL"
        path, start = (self.path, self.end) if is_attached else (self.path.parent / str(name), 0)
        if not os.path.isfile(path):  # noqa: PTH113 (never raises)
            return
        if voxels > (path.stat().st_size - start) * (MAX_DEFLATE_RATIO if self._is_compressed else 1):
            raise truncated()
        if self._is_compressed and all(
            self.fields.get(key, "0") == "0" for key in ("lineskip", "headersize")
        ):
            with path.open("rb") as file:
                file.seek(start)
                for size in unpacked_sizes(file):
                    SURPLUS_BYTES.check(
                        size - voxels * _WIDEST_VOXEL_BYTES, "its voxels are followed by at least"
                    )

    @property
    def _is_compressed(self) -> bool:
        return self.fields.get("encoding", "").lower() in ("gz", "gzip") or self.fields.get(
            "compresseddata", ""
        ).startswith(("T", "t", "1"))


def _is_impossible(name: str, value: str) -> bool:
    if name == "ndims":
        return not re.fullmatch("[1-9]", value)
    return name in _AXES and bool(_VAST.search(value))
