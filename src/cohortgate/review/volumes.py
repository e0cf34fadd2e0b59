"""Serve a case's volume to the page: a description, and then one slice at a time."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from cohortgate.core.views import Volume
from cohortgate.report.slices import PLANES, axes_shown, cut, field_of_view, windows

_CONTEXT_MM = 160.0
"""The least of a scan that is shown at first, so that a small lesion is seen where it lies."""
_SENT_AS_STORED = ("uint8", "int16", "uint16")


def routes(volume_of: Callable[[Request], Volume]) -> list[Route]:
    """Return the routes under `/api/volume`. `volume_of` is asked for every slice, so it should remember."""

    def describe(request: Request) -> Response:
        return JSONResponse(_description(volume_of(request)))

    def slice_of(request: Request) -> Response:
        volume, (axis, index) = volume_of(request), (request.path_params[own] for own in ("axis", "index"))
        if axis not in PLANES or index >= volume.shape[axis]:
            raise HTTPException(404, "The volume has no such slice.")
        return Response(_slice(volume, axis, index), media_type="application/octet-stream")

    return [Route("/api/volume", describe), Route("/api/volume/{axis:int}/{index:int}", slice_of)]


def _description(volume: Volume) -> dict[str, Any]:
    axes, scan = axes_shown(volume), volume.scan
    centre, field_mm = field_of_view(volume, axes[0], _CONTEXT_MM if volume.measured else np.inf)
    return {
        "shape": list(map(int, volume.shape)),
        "spacing": list(map(float, volume.spacing_mm)),
        "focus": list(map(int, volume.focus)),
        "centre": centre.tolist(),
        "field": field_mm,
        "unit": "mm" if volume.measured else "pixels",
        "oriented": volume.oriented,
        "label": volume.label,
        "planes": [{"axis": axis, **PLANES[axis]._asdict()} for axis in axes],
        "scan": None if scan is None else "rgb" if scan.ndim > 3 else _sent_type(scan),
        "windows": [
            {"name": name, "centre": float(own.centre), "width": float(own.width)}
            for name, own in windows(volume).items()
        ],
        "masks": list(volume.masks),
        "shapes": [
            asdict(own) | {"low": list(map(float, own.low)), "high": list(map(float, own.high))}
            for own in volume.shapes
        ],
    }


def _slice(volume: Volume, axis: int, index: int) -> bytes:
    """Return the scan's values row by row, and then each mask with a bit for each pixel, the lowest first."""
    parts = [np.packbits(cut(mask, axis, index), bitorder="little") for mask in volume.masks.values()]
    if volume.scan is not None:
        parts.insert(0, cut(volume.scan, axis, index).astype(_sent_type(volume.scan)))
    return b"".join(part.tobytes() for part in parts)


def _sent_type(scan: NDArray[Any]) -> str:
    return scan.dtype.name if scan.dtype.name in _SENT_AS_STORED else "float32"
