"""A Decathlon-style folder, split by patient into training, validation and test cases."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.hashing import digest
from cohortgate.core.ids import look_alikes, unnamed_patient_notes
from cohortgate.core.options import Options
from cohortgate.execution.progress import track
from cohortgate.formats.case_files import expanded
from cohortgate.formats.documents import read_json
from cohortgate.formats.tables import read_table
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.models.segmentation import volumes
from cohortgate.tasks.segmentation.nnunet import options_in
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.training.recipe import Recipe

SPLITS = ("train", "val", "test")
_MOST_LABELS = 255


class TrainingCase(NamedTuple):
    name: str
    split: str
    image: NDArray[np.float32]
    labels: NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class TrainingCorpus:
    images: Path
    references: Path
    files: Mapping[str, tuple[list[Path], Path]]
    """Each case's channels and its reference."""
    table: pd.DataFrame
    """Indexed by case, with `patient`, `split` and any subgroups."""
    names: Mapping[int, str]
    is_synthetic: bool

    @classmethod
    def of(cls, recipe: Recipe) -> "TrainingCorpus":
        root = expanded(recipe.data)
        images, references = _folders(root)
        labelled = volumes.find_volumes(references)
        scans = volumes.find_images(images, labelled)
        listed = expanded(recipe.cohort) if recipe.cohort else root / "cohort.csv"
        table = _cohort_table(labelled, references, listed if recipe.cohort or listed.is_file() else None)
        if absent := [case for case in table.index if case not in scans]:
            raise InputError(
                f"{images} has no image for {listing(absent)}. Give each image the same case id as its "
                "label map."
            )
        table["split"] = _splits(table, recipe)
        about = read_json(root / "dataset.json") if (root / "dataset.json").is_file() else {}
        names = (
            _label_names(root / "dataset.json") if about and recipe.labels is None else recipe.labels or {}
        )
        return cls(
            images,
            references,
            {case: (scans[case], labelled[case]) for case in table.index},
            table,
            {label: name for label, name in sorted(names.items()) if label},
            isinstance(about, dict) and about.get("synthetic") is True,
        )

    def read(self) -> Iterator[TrainingCase]:
        """Yield every case. At the end, one error lists the bad files and any duplicates across splits."""
        problems: list[str] = []
        alike: dict[tuple[str, str], list[str]] = {}
        splits, channels = self.table["split"].to_dict(), {}
        for name, (scans, reference) in track(self.files.items(), "Reading volumes"):
            try:
                image = volumes.read_image(scans)
                labels = _read_labels(reference, scans[0])
            except InputError as error:
                problems.append(str(error))
                continue
            channels[len(image)] = name
            # Sorted, so that a flipped or transposed copy is found too.
            alike.setdefault(("image", _hash(np.sort(image + 0.0, axis=None))), []).append(name)
            if labels.any():
                alike.setdefault(("label map", _hash(labels)), []).append(name)
            yield TrainingCase(name, splits[name], image, labels)
        if len(channels) > 1:
            found = (f"{name} has {counted(number, 'channel')}" for number, name in channels.items())
            problems.append(f"{self.images}: {listing(found)}. Give every case the same channels.")
        problems += [
            f"{' and '.join(f'{name} ({splits[name]})' for name in names)} have the same voxels in their "
            f"{kind}s, but are in different splits. Keep one of them."
            for (kind, _), names in alike.items()
            if len({splits[name] for name in names}) > 1
        ]
        if problems:
            raise InputError("\n".join(problems))


def _folders(root: Path) -> tuple[Path, Path]:
    for suffix in ("", "Tr"):
        if (root / f"images{suffix}").is_dir() and (root / f"labels{suffix}").is_dir():
            return root / f"images{suffix}", root / f"labels{suffix}"
    raise InputError(f"{root} has no images/ and labels/, or imagesTr/ and labelsTr/. Correct training.data.")


def _cohort_table(labelled: Mapping[str, Path], references: Path, path: Path | None) -> pd.DataFrame:
    """Return the cohort table with each case's patient, refusing one who may be in two splits."""
    listed = read_cohort(path, Options()) if path else None
    cohort = Cohort.of(labelled, str(references)).select(listed, Options())
    if path and "patient" not in cohort.table:
        columns = read_table(path, required=["case"], what="cohort table").columns
        if doubts := unnamed_patient_notes(columns):
            raise InputError(f"{path}: {doubts[0]} One patient could also be in both training and test data.")
    if path and "patient" in cohort.table and (alike := look_alikes(cohort.patients)):
        raise InputError(
            f"{path}: these patients differ only in zero padding or letter case: "
            f"{listing(map(' and '.join, alike))}. Spell one patient one way."
        )
    return cohort.table.assign(patient=cohort.patients).rename_axis("case")


def _splits(table: pd.DataFrame, recipe: Recipe) -> "pd.Series[str]":
    """Return each case's split. Those that the table lacks are drawn by patient hash, for all seeds."""
    splits = table["split"].copy() if "split" in table else pd.Series("train", table.index, dtype=object)
    if unknown := sorted(set(splits) - set(SPLITS)):
        raise InputError(f"The cohort table has the splits {listing(unknown)}. Use {listing(SPLITS)}.")
    for split, wanted in (("test", recipe.test_patients), ("val", recipe.val_patients)):
        if split not in set(splits):
            patients = sorted(set(table["patient"][splits == "train"]), key=digest)
            if len(patients) <= wanted:
                raise InputError(
                    f"{recipe.data}: training.{split}_patients is {wanted}, which leaves none of "
                    f"{counted(len(patients), 'patient')} to train on. Lower it."
                )
            splits[table["patient"].isin(patients[:wanted])] = split
    if "train" not in set(splits):
        raise InputError("The cohort table has no case in the split train. Add some.")
    return splits


def _label_names(path: Path) -> dict[int, str]:
    options = options_in(path)
    if options.get("regions") or options.get("ignore_label") is not None:
        raise InputError(
            f"{path} has regions or an ignore label, which cohortgate's training does not support. To train "
            "on each label as a class, name them in training.labels."
        )
    names = SegmentationOptions.parse({"labels": options["labels"]}, source=str(path)).labels
    return names if isinstance(names, dict) else {}


def _read_labels(path: Path, scan: Path) -> NDArray[np.uint8]:
    """Read a label map as an array in its image's storage order."""
    # This loads numba, which splitting the data does not need.
    from cohortgate.formats.volumes.nifti import read_nifti

    grid, stored = volumes.read_grid(scan), read_nifti(path)
    label_map = stored.reoriented(stored.grid.reorientation_to(grid))
    if grid.differences(label_map.grid):
        raise InputError(f"{path} has {stored.grid}, but its image has {grid}. Put them on one grid.")
    if label_map.labels.max() > _MOST_LABELS:
        raise InputError(f"{path}: holds the label {label_map.labels.max()}. Number the classes from 1.")
    return label_map.voxels()


def _hash(values: NDArray[np.generic]) -> str:
    return hashlib.sha256(str(values.shape).encode() + values.tobytes()).hexdigest()
