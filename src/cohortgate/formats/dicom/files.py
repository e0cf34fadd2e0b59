"""Open DICOM files, and report whatever is wrong in one as bad input that quotes none of its tags."""

import logging
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pydicom
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_dataset, read_preamble
from pydicom.uid import DeflatedExplicitVRLittleEndian

from cohortgate.core.errors import InputError, about
from cohortgate.formats.limits import FILE_BYTES
from cohortgate.formats.storage.deflate import unpacked_sizes

# pydicom warns of every value that strays from the standard, and quotes it, a patient's name too.
warnings.filterwarnings("ignore", module=r"pydicom(\.|$)")
logging.getLogger("pydicom").setLevel(logging.ERROR)

_UNDEFINED_LENGTH = 0xFFFFFFFF
_FAULTS = (
    ArithmeticError,
    AttributeError,
    BytesLengthException,
    EOFError,
    InvalidDicomError,
    LookupError,
    NotImplementedError,
    OSError,
    TypeError,
    ValueError,
    struct.error,
    zlib.error,
)


@contextmanager
def opened(path: Path, **options: Any) -> Iterator[Any]:
    """Yield a DICOM dataset, and turn faults in the block into InputError: pydicom parses values lazily."""
    with about(path):
        try:
            _check_size(path)
            dataset = pydicom.dcmread(path, force=True, **options)
            # pydicom takes whatever is left of an element, so half of a file would be half of its contours.
            if any(map(_is_cut_short, dataset.elements())):
                raise EOFError
            yield dataset
        except InputError:
            raise
        except RecursionError:
            raise InputError("its sequences are nested too deeply to be read. Export it again.") from None
        except _FAULTS as error:
            cause = str(error) if isinstance(error, AttributeError) else type(error).__name__
            raise InputError(
                f"this DICOM file is truncated or damaged ({cause}). Copy or export it again."
            ) from None


def functional_group(dataset: Any, frame: int, name: str) -> Any:
    """Return a frame's own functional group, or else the shared one. None if there is neither."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    groups = [*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])]
    return next((found[0] for group in groups if (found := group.get(name))), None)


def _check_size(path: Path) -> None:
    """Refuse a file past the size limit, packed or unpacked, before pydicom inflates it in one piece."""
    FILE_BYTES.check(path.stat().st_size, "it has")
    with path.open("rb") as file:
        read_preamble(file, force=True)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
        if meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:
            for size in unpacked_sizes(file, raw=True):
                FILE_BYTES.check(size, "it unpacks to at least")


def _is_cut_short(element: Any) -> bool:
    return bool(
        element.is_raw and element.length != _UNDEFINED_LENGTH and len(element.value or b"") < element.length
    )
