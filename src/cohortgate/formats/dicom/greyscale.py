"""DICOM's grey pipeline (PS3.3 C.11): stored values to the modality's units, and those to brightness."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydicom.multival import MultiValue

from cohortgate.core.errors import InputError
from cohortgate.formats.dicom.files import functional_group

Values: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Window:
    centre: float
    width: float
    function: str = "LINEAR"

    def brightness(self, values: Values) -> Values:
        """Return the brightness of each value, from 0 to 1."""
        offset = values - self.centre
        if self.function == "SIGMOID":
            return np.asarray((1 + np.tanh(2 * offset / self.width)) / 2)
        # LINEAR is defined from a width of 1; narrower windows are meant for fractional values.
        if self.function == "LINEAR_EXACT" or self.width < 1:
            return np.clip(offset / self.width + 0.5, 0, 1)
        if self.width == 1:
            return (offset > -0.5).astype(np.float64)
        return np.clip((offset + 0.5) / (self.width - 1) + 0.5, 0, 1)


def rescaled(dataset: Any, frame: int, stored: NDArray[Any]) -> Values:
    """Return a frame in the modality's units."""
    group = _frame_group(dataset, frame, "PixelValueTransformationSequence")
    values = stored.astype(np.float64)
    if group.get("ModalityLUTSequence"):
        return _apply_lut(dataset, group.ModalityLUTSequence[0], values, signed=stored.dtype.kind == "i")
    slope = _number(group, "RescaleSlope")
    if slope == 0:
        raise InputError("its RescaleSlope is 0, which makes every pixel the same. Export it again.")
    return values * (slope or 1) + (_number(group, "RescaleIntercept") or 0)


def file_brightness(dataset: Any, frame: int, values: Values) -> tuple[Values, str] | None:
    """Return the brightness by the file's first VOI table or else its first window, and which was used."""
    group = _frame_group(dataset, frame, "FrameVOILUTSequence")
    if group.get("VOILUTSequence"):
        table = group.VOILUTSequence[0]
        top = max(2 ** int(table.LUTDescriptor[2]) - 1, _lut_entries(dataset, table).max())
        signed = dataset.get("PixelRepresentation") == 1 or bool(values.min() < 0)
        return _apply_lut(dataset, table, values, signed=signed) / top, "VOI table"
    centre, width = _number(group, "WindowCenter"), _number(group, "WindowWidth")
    if centre is None or width is None:
        return None
    if width <= 0:
        raise InputError(f"its WindowWidth is {width:g}. Correct or remove the tag, or set a window_preset.")
    function = str(group.get("VOILUTFunction") or "LINEAR").upper()
    if function not in ("LINEAR", "LINEAR_EXACT", "SIGMOID"):
        raise InputError("its VOILUTFunction is not a standard one. Remove the tag, or set a window_preset.")
    return Window(centre, width, function).brightness(values), "file's window"


def automatic_window(dataset: Any, frames: NDArray[Any]) -> Window:
    """Return a window from the 1st to the 99th percentile of all frames, without their padding."""
    shown = np.isfinite(frames) & ~_is_padding(dataset, frames)
    values = np.concatenate([rescaled(dataset, at, frame[shown[at]]) for at, frame in enumerate(frames)])
    if not values.size:
        raise InputError("it holds nothing but padding. Choose another image.")
    low, high = np.percentile(values, [1, 99])
    if low == high:  # What little there is to see lies in the outer 1%.
        low, high = values.min(), values.max()
    return Window((low + high) / 2, (high - low) or 1, "LINEAR_EXACT")


def _is_padding(dataset: Any, stored: NDArray[Any]) -> NDArray[np.bool_]:
    ends = [dataset.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if not isinstance(ends[0], int):
        return np.zeros(stored.shape, dtype=bool)
    known = [_as_signed(end) if stored.dtype.kind == "i" else end for end in ends if isinstance(end, int)]
    return (stored >= min(known)) & (stored <= max(known))


def _frame_group(dataset: Any, frame: int, name: str) -> Any:
    """Return the dataset with a frame's settings: its functional group, the shared one, or the top level."""
    own = dataset.get("PerFrameFunctionalGroupsSequence") or []
    if any(groups.get(name) for groups in own) and not (frame < len(own) and own[frame].get(name)):
        raise InputError(f"only some of its frames have a {name}. Export it again.")
    group = functional_group(dataset, frame, name)
    return dataset if group is None else group


def _number(group: Any, name: str) -> float | None:
    """Return the tag's first value, if it is filled in."""
    value = group.get(name)
    if isinstance(value, MultiValue):
        value = value[0] if value else None
    if value is None or not str(value).strip():
        return None
    if not math.isfinite(number := float(value)):
        raise InputError(f"its {name} is not a finite number. Export it again.")
    return number


def _apply_lut(dataset: Any, table: Any, values: Values, *, signed: bool) -> Values:
    """Apply a look-up table. Values beyond its ends take its first or last entry."""
    entries, first = _lut_entries(dataset, table), int(table.LUTDescriptor[1])
    places = np.rint(np.nan_to_num(values)) - (_as_signed(first) if signed else first)
    return np.asarray(entries[np.clip(places, 0, len(entries) - 1).astype(np.intp)])


def _lut_entries(dataset: Any, table: Any) -> Values:
    count, data = int(table.LUTDescriptor[0]) % 65536 or 65536, table.LUTData
    if isinstance(data, bytes):
        data = np.frombuffer(data, ">u2" if dataset.original_encoding[1] is False else "<u2")
    words = np.atleast_1d(data).astype("<u2")
    if len(words) < count and table.LUTDescriptor[2] == 8:
        words = words.view(np.uint8)
    if len(words) < count:
        raise InputError("one of its look-up tables is shorter than it declares. Export it again.")
    return words[:count].astype(np.float64)


def _as_signed(value: int) -> int:
    """Return a 16-bit value as signed. Files often store a negative one with the unsigned type."""
    return value - 65536 if value > 32767 else value
