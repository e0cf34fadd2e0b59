"""Masks on disk, which the model knows only by a handle, and their overlay for people."""

import hashlib
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.storage.deflate import check_zip
from cohortgate.models.agent.tool import ToolError

Masks: TypeAlias = dict[str, NDArray[np.bool_]]

HEART, LEFT_LUNG, RIGHT_LUNG = "Heart", "Left Lung", "Right Lung"
COLOURS = {LEFT_LUNG: (86, 180, 233), RIGHT_LUNG: (0, 158, 115), HEART: (213, 94, 0)}
_OPACITY = 0.4
_LONGEST_SIDE = 512


def mask_size(film: Image.Image) -> tuple[int, int]:
    """Return the film's own width and height, reduced if it is large."""
    scale = min(1, _LONGEST_SIDE / max(film.size))
    return max(1, round(film.width * scale)), max(1, round(film.height * scale))


def save_masks(work: Path, masks: Masks) -> str:
    """Save the masks and return their handle, a hash of the content, which no other masks can have."""
    stack = np.stack(list(masks.values())).astype(np.uint8)
    handle = "mask_" + digest([list(masks), stack.shape, hashlib.sha256(stack.tobytes()).hexdigest()])[:12]
    content = io.BytesIO()
    np.savez_compressed(content, masks=stack, targets=np.array(list(masks)))
    write_file(mask_path(work, handle), content.getvalue())
    return handle


def load_masks(work: Path, handle: str) -> Masks:
    if not re.fullmatch(r"\w[\w.-]{0,200}", handle, re.ASCII) or not mask_path(work, handle).is_file():
        raise ToolError(f"There are no masks {handle!r}. Give the mask_handle that segment_lungs returned.")
    try:
        with mask_path(work, handle).open("rb") as file:
            check_zip(file)
            saved = np.load(file, allow_pickle=False)
            stack, targets = saved["masks"], saved["targets"].astype(str)
    except InputError as error:
        raise ToolError(f"{mask_path(work, handle)}: {error}") from None
    except (OSError, ValueError, LookupError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise ToolError(f"The masks {handle!r} cannot be read. Call segment_lungs again.") from None
    if stack.ndim != 3 or targets.shape != stack.shape[:1] or stack.dtype.kind not in "bui":
        raise ToolError(f"{handle!r} does not hold a mask of whole numbers for each of its targets.")
    return dict(zip(targets.tolist(), stack > 0, strict=True))


def mask_path(work: Path, handle: str) -> Path:
    return work / "masks" / f"{handle}.npz"


def overlay_path(work: Path, image_id: str) -> Path:
    """Return the path of an image's overlay. The hash keeps apart ids that make the same file name."""
    readable = re.sub(r"[^A-Za-z0-9-]+", "_", image_id)[:80]
    return work / "overlays" / f"{readable}-{digest(image_id)[:8]}.png"


def save_overlay(path: Path, film: Image.Image, masks: Masks) -> None:
    pixels = np.array(film.resize(mask_size(film), Image.Resampling.LANCZOS).convert("RGB"))
    for name, colour in COLOURS.items():
        if name in masks:
            pixels[masks[name]] = (1 - _OPACITY) * pixels[masks[name]] + _OPACITY * np.array(colour)
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, format="PNG", compress_level=3)
    write_file(path, content.getvalue())
