"""Write predictions a case at a time, each in one step, so that an interrupted call can resume."""

import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.options import Options
from cohortgate.execution.progress import track
from cohortgate.formats.case_files import expanded
from cohortgate.formats.storage.atomic import replace_folder, write_file
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.formats.volumes import slices
from cohortgate.formats.volumes.png import read_png
from cohortgate.models.dataset import Dataset
from cohortgate.models.segmentation import volumes
from cohortgate.models.segmentation.settings import Inference, Stitching

_SOURCE = "The model's file"


def predict(*, dataset: Dataset, out: Path, resume: bool = False, **arguments: Any) -> None:
    """Run a torch network over the dataset's `images`. `Inference` has the arguments."""
    from cohortgate.models.segmentation.inference import VolumeSegmenter

    settings = Inference.parse(arguments, source=_SOURCE)
    if dataset.images is None:
        raise InputError("A torch model needs `images` in the dataset's file: NIfTI volumes or PNG slices.")
    cases, read = _images(dataset, dataset.images, settings)
    segmenter = VolumeSegmenter(settings)

    def write(case: str, path: Path) -> None:
        image, header = read(case)
        predicted, shape = segmenter(image), header.get_data_shape()
        if settings.save == "labels":
            write_file(path, volumes.nifti_bytes(slices.resized(predicted, shape), header))
            return
        with replace_folder(path) as draft:
            for label, name in _class_names(settings.names, predicted.shape[-1]).items():
                values = slices.resized(predicted[..., label], shape)
                write_file(draft / f"{name}.nii.gz", volumes.nifti_bytes(values, header))

    suffix = ".nii.gz" if settings.save == "labels" else ""
    _write_each({case: out / f"{case}{suffix}" for case in cases}, write, out, resume=resume)


def stitch(*, dataset: Dataset, out: Path, resume: bool = False, **arguments: Any) -> None:
    """Join saved slices into volumes with their references' headers. `Stitching` has the arguments."""
    settings = Stitching.parse(arguments, source=_SOURCE)
    if not (found := _slices_in(settings.source)):
        raise InputError(
            f"{settings.source} is not a folder of slices named like Patient_01_0000.png. Correct `source`."
        )
    cases = _chosen(found, dataset, settings.split, settings.source)
    headers = volumes.headers_of(cases, volumes.find_volumes(dataset.reference), dataset.reference)

    def write(case: str, path: Path) -> None:
        stored = slices.stitch(found[case], headers[case].get_data_shape(), any_depth=settings.any_depth)
        labels, remainders = np.divmod(stored, np.uint32(settings.scale))
        if remainders.any():
            raise InputError(
                f"its slices in {settings.source} hold {listing(np.unique(stored[remainders > 0]))}, which "
                f"`scale: {settings.scale}` does not divide. Correct the scale."
            )
        write_file(path, volumes.nifti_bytes(labels.astype(np.min_scalar_type(labels.max())), headers[case]))

    _write_each({case: out / f"{case}.nii.gz" for case in cases}, write, out, resume=resume)


def _images(
    dataset: Dataset, source: str, settings: Inference
) -> tuple[list[str], Callable[[str], tuple[NDArray[np.float32], nib.Nifti1Header]]]:
    """Return the cases, and a function that gives one's image and the header of its prediction."""
    if pictures := _slices_in(source):
        cases = _chosen(pictures, dataset, settings.split, source)
        headers = volumes.headers_of(cases, volumes.find_volumes(dataset.reference), dataset.reference)

        def stacked(case: str) -> tuple[NDArray[np.float32], nib.Nifti1Header]:
            own = pictures[case]
            depth = max(own) + 1 if settings.any_depth else headers[case].get_data_shape()[2]
            plane, grid = read_png(own[min(own)]).shape, headers[case].get_data_shape()[:2]
            # Given the grid, `stitch` refuses transposed slices.
            image = slices.stitch(own, (*(grid if plane == grid[::-1] else plane), depth), indices=False)
            return image[None].astype(np.float32), headers[case]

        return cases, stacked

    known = set(read_cohort(dataset.cohort, _cohort_options(dataset)).cases if dataset.cohort else ())
    with suppress(InputError):  # The references only tell cases from channels here, and may be in any format.
        known |= set(volumes.find_volumes(dataset.reference))
    files = volumes.find_images(source, known)
    return (
        _chosen(files, dataset, settings.split, source),
        lambda case: (volumes.read_image(files[case]), volumes.read_header(files[case][0])),
    )


def _cohort_options(dataset: Dataset, split: str | None = None) -> Options:
    return Options.parse(
        {"split": split, "columns": dataset.eval.get("columns")}, source="the dataset's eval"
    )


def _slices_in(source: str) -> dict[str, dict[int, Path]]:
    return slices.find_slices(expanded(source)) if expanded(source).is_dir() else {}


def _chosen(found: Collection[str], dataset: Dataset, split: str | None, source: str) -> list[str]:
    if split is None:
        return sorted(found)
    options = _cohort_options(dataset, split)
    listed = read_cohort(dataset.cohort, options) if dataset.cohort else Cohort.of(found, source)
    cases = listed.select(None, options).cases
    if absent := [case for case in cases if case not in found]:
        raise InputError(f"{source} lacks these cases of the split {split!r}: {listing(absent)}. Add them.")
    return cases


def _class_names(names: Mapping[int, str], classes: int) -> dict[int, str]:
    chosen = {label: names.get(label, str(label)) for label in range(1, classes)}
    if set(names) - set(chosen) or len({name.casefold() for name in chosen.values()}) < len(chosen):
        raise InputError(
            f"the network has the labels 1 to {classes - 1}. Give them distinct `names`, and name no other "
            "label."
        )
    return chosen


def _write_each(
    paths: Mapping[str, Path], write: Callable[[str, Path], None], out: Path, *, resume: bool
) -> None:
    """Write each case's prediction. A bad case does not stop the others, and one error lists them all."""
    for draft in out.glob(".*.tmp"):  # Left by a process that was killed as it wrote.
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    waiting = {case: path for case, path in paths.items() if not (resume and path.exists())}
    if len(waiting) < len(paths):
        print(f"Resuming after {len(paths) - len(waiting):,} of {counted(len(paths), 'case')}.", flush=True)
    failures: dict[str, list[str]] = {}
    for case, path in track(waiting.items(), "Predicting"):
        try:
            write(case, path)
        except InputError as error:
            failures.setdefault(str(error), []).append(case)
    if failures:
        raise InputError("\n".join(f"{listing(cases)}: {error}" for error, cases in failures.items()))
