"""Unpack a compressed stream without keeping it, to learn its size and to test its checksum."""

from collections.abc import Iterator
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from zlib_ng import zlib_ng

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import FILE_BYTES

MAX_DEFLATE_RATIO = 1032
"""No data is packed smaller than this many times."""
_PIECE_BYTES = 1 << 18


def unpacked_sizes(file: BinaryIO, *, raw: bool = False) -> Iterator[int]:
    """Yield the unpacked size so far, piece by piece. Unless `raw`, the stream has a zlib or gzip wrapper."""
    inflater, size = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS if raw else 32 + zlib_ng.MAX_WBITS), 0
    while not inflater.eof:
        packed = inflater.unconsumed_tail or file.read(1 << 14)
        try:
            piece = inflater.decompress(packed, _PIECE_BYTES)
        except zlib_ng.error as error:  # type: ignore[misc]  # Mistyped in its stubs.
            raise InputError(f"the compressed data is corrupt ({error}). Copy or export it again.") from None
        if not (packed or piece or inflater.eof):
            raise truncated()
        yield (size := size + len(piece))


def check_zip(file: BinaryIO) -> None:
    with ZipFile(file) as archive:
        FILE_BYTES.check(sum(part.file_size for part in archive.infolist()), "it unpacks to")
        # This stops at each part's stated size, where a plain read unpacks all of one that understates it.
        if part := archive.testzip():
            raise BadZipFile(f"{part} is damaged")
    file.seek(0)


def truncated() -> InputError:
    return InputError("the file is truncated: it ends before its data does. Copy or export it again.")
