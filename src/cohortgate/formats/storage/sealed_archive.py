"""A ZIP file with a checksum list. The list's own hash, its digest, stands for every file."""

import hashlib
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cohortgate.core.errors import InputError, about
from cohortgate.core.hashing import file_digest
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.storage.deflate import check_zip

CHECKSUMS = "SHA256SUMS"


class Unpacked(NamedTuple):
    digest: str
    faults: list[str]
    """Each file that is not as the checksum list has it."""


def write_sealed(path: Path, files: Mapping[str, bytes]) -> str:
    """Write the archive and return its digest. `sha256sum` can check its list without cohortgate."""
    checksums = "".join(f"{_sha256(files[name])}  {name}\n" for name in sorted(files)).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in sorted({**files, CHECKSUMS: checksums}.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    write_file(path, packed.getvalue())
    return _sha256(checksums)


def unpack_sealed(path: Path, folder: Path) -> Unpacked:
    try:
        with path.open("rb") as file, about(path):
            check_zip(file)
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            found = {e.filename: file_digest(Path(archive.extract(e, folder))) for e in entries}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or no ZIP file ({error}). Restore it.") from None
    if CHECKSUMS not in found:
        raise InputError(f"{path} has no {CHECKSUMS}. Give an archive that `report --evidence` wrote.")

    digest, lines = found.pop(CHECKSUMS), (folder / CHECKSUMS).read_text("utf-8", "replace").splitlines()
    listed = {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}
    copies = Counter(entry.filename for entry in entries)
    faults = {
        "was changed": [name for name in listed if name in found and found[name] != listed[name]],
        "is missing": [name for name in listed if name not in found],
        "was added": [name for name in found if name not in listed],
        "occurs twice": [name for name, count in copies.items() if count > 1],
    }
    return Unpacked(digest, [f"{name} {fault}." for fault, names in faults.items() for name in names])


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
