"""Score label maps that are arrays.

They pass through NIfTI files in a private temporary folder, so that arrays and files have one reader, one set
of checks and the same hashes.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from nibabel.nifti1 import Nifti1Image
from numpy.typing import NDArray

from cohortgate.core.arrays import Inputs, Rows, as_array, is_held, paired
from cohortgate.core.errors import InputError, listing
from cohortgate.formats.case_files import PLACEHOLDER

_CASE_NAME = re.compile(r"\w([\w .+=,()@-]{0,150}[\w)])?")
_SPACING = (
    "Give the size of a voxel in mm along each axis of the array, in order, as in spacing=(3, 0.7, 0.7)."
)


@contextmanager
def from_arrays(given: Inputs) -> Iterator[Inputs]:
    if not (is_held(given.reference) or is_held(given.prediction)):
        yield paired(given) if is_held(given.cohort) else given
        return
    if not (is_held(given.reference) and is_held(given.prediction)):
        raise InputError(
            "Only one side is an array. An array has no orientation, so it cannot be lined up with a file. "
            "Give the reference and the prediction both as arrays, or both as files."
        )
    options = dict(given.options)
    if (spacing := options.pop("spacing", None)) is None:
        raise InputError(f"Arrays have no spacing, which distances and volumes need. {_SPACING}")
    if idle := [name for name in ("images", "pixel_mm") if options.get(name) is not None]:
        raise InputError(f"{idle[0]}= is for label maps in files. Leave it out.")
    reference, prediction = _maps(given.reference, "reference"), _maps(given.prediction, "prediction")
    given = paired(Inputs(reference, prediction, given.cohort, options))
    spacings = _spacings(spacing, given.reference.frame.index, is_by_name=reference.is_indexed)
    with TemporaryDirectory(prefix="cohortgate-") as folder:
        sides = {
            what: _write(Path(folder, what), rows, spacings)
            for what, rows in (("reference", given.reference), ("prediction", given.prediction))
        }
        try:
            yield replace(given, reference=sides["reference"], prediction=sides["prediction"])
        except InputError as error:
            text = str(error).replace(f"{os.sep}{PLACEHOLDER}.nii", "")
            text = re.sub(rf"{re.escape(folder)}.(\w+).(.+?)\.nii", r"\1[\2]", text)
            raise type(error)(text.replace(folder + os.sep, "the ")) from None


def _maps(source: Any, what: str) -> Rows:
    """Return one map, a list of them or a dict by case, as a column of maps."""
    is_indexed = isinstance(source, Mapping | pd.Series)
    is_list = isinstance(source, list | tuple) and all(as_array(own, what).ndim > 1 for own in source[:1])
    by_case = list(source.items() if is_indexed else enumerate(source if is_list else [source]))
    if not by_case:
        raise InputError(f"The {what} has no label map. Give at least one.")
    maps = np.empty(len(by_case), object)
    for row, (_, values) in enumerate(by_case):
        maps[row] = values
    return Rows(pd.DataFrame(maps, index=[case for case, _ in by_case]), is_indexed)


def _spacings(spacing: Any, cases: "pd.Index[Any]", *, is_by_name: bool) -> dict[Any, NDArray[np.float64]]:
    """Return each case's spacing, from one for all, a dict by case, or a list beside a list of maps."""
    if isinstance(spacing, Mapping | pd.Series):
        if lacking := [case for case in cases if case not in spacing]:
            raise InputError(f"spacing lacks the cases {listing(lacking)}. Give it one for each case.")
        return {case: _spacing(spacing[case]) for case in cases}
    if (values := as_array(spacing, "spacing")).ndim < 2:
        return dict.fromkeys(cases, _spacing(values))
    if is_by_name or len(values) != len(cases):
        raise InputError(
            "spacing is a list that does not match the label maps. Give one spacing for each case, in the "
            "same form as the maps: a list for a list, and a dict for a dict."
        )
    return dict(zip(cases, map(_spacing, values), strict=True))


def _spacing(given: object) -> NDArray[np.float64]:
    values = as_array(given, "spacing")
    is_numbers = values.shape in ((2,), (3,)) and values.dtype.kind in "iuf"
    if not (is_numbers and np.isfinite(values).all() and values.min() > 0):
        raise InputError(f"spacing is {values.tolist()!r}. {_SPACING}")
    return values.astype(np.float64)


def _write(folder: Path, rows: Rows, spacings: Mapping[Any, NDArray[np.float64]]) -> str:
    """Write one side's maps, and return the pattern of their paths."""
    folder.mkdir()
    for case, given in rows.frame[0].items():
        what, path = f"{folder.name} of case {case!r}", folder / f"{case}.nii"
        if not _CASE_NAME.fullmatch(str(case)) or path.exists():
            raise InputError(
                f"{case!r} cannot name a label map. Give each an id that could name its own file."
            )
        values = _voxels(given, what)
        # A case that only the prediction has is never scored.
        spacing = spacings.get(case, np.ones(min(values.ndim, 3)))
        if values.ndim != len(spacing):
            raise InputError(
                f"The {what} has the shape {values.shape}, but spacing has {len(spacing)} axes. Give several "
                "cases as a list, as in list(batch), and take the argmax over any axis of classes."
            )
        affine = np.diag([*spacing, *[1] * (4 - len(spacing))])
        Nifti1Image(values, affine, dtype=values.dtype).to_filename(path)
    return str(folder / f"{PLACEHOLDER}.nii")


def _voxels(given: object, what: str) -> NDArray[Any]:
    """Return a map's values in a type that NIfTI has."""
    values = as_array(given, what)
    if values.dtype.kind not in "biuf" or not values.size or values.ndim < 2:
        raise InputError(f"The {what} is no array of numbers with two or three axes. Give its voxels.")
    if values.dtype.kind == "f":
        return values.astype(np.float32 if values.itemsize <= 4 else np.float64, copy=False)
    return values if values.min() < 0 else values.astype(np.min_scalar_type(int(values.max())), copy=False)
