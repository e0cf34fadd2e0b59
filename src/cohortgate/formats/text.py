"""Text files, in the encodings that editors and spreadsheets save."""

import codecs
import os
import re
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import FILE_BYTES

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
    codecs.BOM_UTF8: "UTF-8",
}
_BINARY = re.compile(r"[\x00-\x06]")
# Western words have an accent here and there; other scripts' code pages give runs of high bytes.
_OTHER_SCRIPT = re.compile(rb"[\x80-\x9f\xa1-\xff]{4}")


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with every line end as a line feed."""
    return decode(read_bytes(path), source=str(path))


def read_bytes(path: Path) -> bytes:
    """The content of a file, or an `InputError` that says why it cannot be had."""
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
    """As `read_text`, for bytes that are already in memory."""
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = data[: error.start].decode(encoding)
        if not _BINARY.search(text):
            line = text.count("\n") + 1
            raise InputError(
                f"{source}, line {line}: not readable as text; the file is binary, damaged, "
                "or in a mixed or unknown encoding. Save it as UTF-8 text."
            ) from None
    text = text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if binary := _BINARY.search(text):
        line = text.count("\n", 0, binary.start()) + 1
        raise InputError(f"{source}, line {line}: binary data where text is expected. Save it as UTF-8 text.")
    return text


def _encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding

    # In UTF-16, one byte of every digit, separator and Latin letter is zero.
    even, odd = data[0:4096:2], data[1:4096:2]
    for high, low, encoding in ((odd, even, "UTF-16-LE"), (even, odd, "UTF-16-BE")):
        if high.count(0) > max(len(high) / 4, 4 * low.count(0)):
            return encoding

    if data.isascii():
        return "UTF-8"
    lenient = data.decode("utf-8", errors="ignore")
    stray_bytes = len(data) - len(lenient.encode())
    multibyte_characters = len(lenient) - len(lenient.encode("ascii", errors="ignore"))
    # Windows-1252 decodes nearly anything, so it would garble damaged UTF-8 and other code pages unnoticed.
    is_western = stray_bytes > multibyte_characters and not _OTHER_SCRIPT.search(data)
    return "Windows-1252" if is_western else "UTF-8"
