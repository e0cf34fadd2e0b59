"""Fetch a series from the Imaging Data Commons, and keep one of its images."""

import re
import shutil
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from cohortgate.core.errors import InputError, counted
from cohortgate.formats.dicom.files import opened
from cohortgate.tasks.vlm.corpus.images import file_hash


def fetch(series_uid: str, target: Path, *, sha256: str) -> None:
    """Download a series, and keep the image with the checksum, or without one the middle slice."""
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)+", series_uid):
        raise InputError("its series_uid is not a UID, which has only digits and dots. Correct it.")
    staging = target.with_name(f".{series_uid}.part")
    if staging.is_symlink() or any(path.is_symlink() for path in staging.glob("*")):
        raise InputError(f"{staging} is or holds a link, which could lead out of the corpus. Delete it.")
    files = _series(series_uid, staging)
    chosen = next((path for path in files if file_hash(path) == sha256), None) if sha256 else _middle(files)
    if chosen:
        chosen.replace(target)
    shutil.rmtree(staging)
    if not chosen:
        raise InputError("no image of the series has its checksum. Check the series_uid and sha256.")


def _series(series_uid: str, staging: Path) -> list[Path]:
    try:
        client = _client(import_module("idc_index").IDCClient)
    except ImportError:
        raise InputError("fetching from IDC needs idc-index: pip install 'cohortgate[idc]'.") from None
    counts = client.index.loc[client.index["SeriesInstanceUID"] == series_uid, "instanceCount"]
    if counts.empty:
        raise InputError("IDC has no series with its series_uid. Correct it, or upgrade idc-index.")
    staging.mkdir(exist_ok=True)
    try:
        client.download_from_selection(
            downloadDir=str(staging),
            seriesInstanceUID=series_uid,
            dirTemplate=None,
            use_s5cmd_sync=True,
            show_progress_bar=False,
        )
    except Exception as error:  # Its own classes, and those of its database and its copying tool.
        raise InputError(f"idc-index failed ({error}). Run the command again to resume.") from None
    # idc-index can return without having fetched everything, and part of a series has another middle.
    files, expected = sorted(staging.glob("*.dcm")), int(counts.iloc[0])
    if len(files) != expected:
        raise InputError(
            f"IDC sent {len(files)} of the series' {counted(expected, 'file')}. Run the command again to "
            "resume."
        )
    return files


@cache
def _client(kind: type) -> Any:
    """Return one shared IDC client, since each new one reads the whole index."""
    return kind()


def _middle(files: list[Path]) -> Path:
    places, numbers = [], []
    for path in files:
        with opened(path, stop_before_pixels=True) as dataset:
            axes, origin = dataset.get("ImageOrientationPatient"), dataset.get("ImagePositionPatient")
            if axes and origin:
                row, column = np.array(axes, dtype=float).reshape(2, 3)
                places.append(float(np.cross(row, column) @ np.array(origin, dtype=float)))
            numbers.append(int(dataset.get("InstanceNumber") or 0))
    if len(places) < len(files):
        places = [0.0] * len(files)
    return sorted(zip(places, numbers, files, strict=True))[len(files) // 2][-1]
