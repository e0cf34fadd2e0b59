"""Text files, in the encodings that editors and spreadsheets save."""

import codecs
import gzip
import io
import os
import re
import zlib
from pathlib import Path

import chardet

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import FILE_BYTES

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_LETTER_OF_UTF_8 = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\A\xef\xbb\xbf")
"""In Windows-1252 this shows a mixed file, which would split one patient or subgroup into two spellings."""
_CONTROL_CHARACTER = re.compile(r"[\x00-\x06]")


def read_text(path: Path) -> str:
    """Return the text of a UTF-8, UTF-16 or Windows-1252 file, with every line end as a line feed."""
    return decode(read_content(path), source=str(path))


def read_content(path: Path) -> bytes:
    """Return the content of a file, unpacked if it was compressed with gzip."""
    if not (data := read_bytes(path)).startswith(b"\x1f\x8b"):
        return data
    content = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as packed:
            while content.write(packed.read(1 << 24)):
                FILE_BYTES.check(content.tell(), f"{path}: it unpacks to at least")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged ({error}). Copy or export it again.") from None
    return content.getvalue()


def plain_suffix(path: Path) -> str:
    """Return a file's suffix in lower case, looking past `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """Return the bytes of a file, or raise an `InputError` that says why it cannot be read."""
    try:
        with path.open("rb") as file:
            FILE_BYTES.check(os.fstat(file.fileno()).st_size, f"{path}: it has")
            return file.read()
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder. Give the path of a file.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path and access.") from None
    except ValueError:
        raise InputError(f"{str(path)!r} is not a possible file name. Check the path.") from None


def decode(data: bytes, *, source: str) -> str:
    """Return the text of bytes that are already in memory, as `read_text` does."""
    # In capitals, a first heading such as BMI is the signature of a bitmap to chardet. 1A is DOS's end mark.
    content = data.lower().removesuffix(b"\x1a")
    encoding = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)["encoding"]
    if encoding is None:
        raise InputError(f"{source}: binary data where text is expected. Save it as UTF-8 text.")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}, line {line}: not readable as text; the file is binary, damaged, "
            "or in an unknown encoding. Save it as UTF-8 text."
        ) from None
    if codecs.lookup(encoding).name == "cp1252" and _LETTER_OF_UTF_8.search(data):
        raise InputError(f"{source}: it mixes UTF-8 and another encoding. Correct it, and save it as UTF-8.")
    text = text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if control := _CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{source}, line {line}: binary data where text is expected. Save it as UTF-8 text.")
    return text
