"""A small benchmark from pydicom-data's sample files: what is the modality, and what is the body part?

Each answer is a DICOM tag of the file. The questions, synonyms and patterns are model-written.
"""

import importlib.metadata
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pydicom
import yaml

from cohortgate.core.errors import InputError
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import csv_bytes
from cohortgate.tasks.vlm.corpus.images import IMAGES, SOURCE_LIST, file_hash

MARKER = "pydicom-data.txt"
ABOUT = "Sample files of pydicom-data (MIT). The answers are their tags, and all else is model-written.\n"
# One file of each scan, since the package holds most in several transfer syntaxes.
_FILES = (
    "RG1_J2KI",
    "RG3_J2KI",
    "693_UNCR",
    "explicit_VR-UN",
    "bad_sequence",
    "eCT_Supplemental",
    "MR2_J2KI",
    "MR-SIEMENS-DICOM-WithOverlays",
    "emri_small",
    "US1_UNCR",
    "OBXXXX1A",
    "color-px",
    "gdcm-US-ALOKA-16",
    "JPGLosslessP14SV1_1s_1f_8b",
)
_MODALITIES = {"CR": "xray", "CT": "ct", "MR": "mri", "US": "ultrasound"}
_MODALITY_WORDS = {
    "xray": ("X-ray", "x-?rays?|radiograph"),
    "ct": ("CT", "ct|cat scan|computed tomography"),
    "mri": ("MRI", "mri?|magnetic resonance"),
    "ultrasound": ("Ultrasound", "ultraso\\w+|sonogra\\w+|echocardiogra\\w+"),
}
_MISTAGGED = ("bad_sequence",)
"""Its tag says NECK, and it shows a vertebra of the trunk."""
_REGIONS = {"PANCREAS": "ABDOMEN"}
_REGION_WORDS = {
    "CHEST": ("Chest", "chest|thorax|lungs?"),
    "EXTREMITY": ("Limb", "limb|extremity|leg|arm"),
    "ABDOMEN": ("Abdomen", "abdom[ei]n\\w*"),
    "NECK": ("Neck", "neck"),
    "HEAD": ("Head", "head|brain"),
}


def build(out: Path) -> None:
    sources, cohort = {}, []
    for name in _FILES:
        image = out / "corpus" / IMAGES / f"{name}.dcm"
        image.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_sample_file(image.name), image)
        sources[image.name] = {
            "source": "pydicom-data",
            "license": "MIT",
            "license_tier": "commercial_safe",
            "sha256": file_hash(image),
        }
        for task in _tasks(image):
            _write_yaml(out / "tasks" / f"{task['id']}.yaml", task)
            cohort.append({"case": task["id"], "patient": name, "question": task["condition_id"]})
    _write_yaml(out / "corpus" / SOURCE_LIST, {"schema_version": "2.1", "images": sources})
    write_file(out / "cohort.csv", csv_bytes(pd.DataFrame(cohort)))
    write_file(out / MARKER, ABOUT)


def _sample_file(name: str) -> Path:
    """Return the path of an installed sample file. pydicom's own lookup would download an absent one."""
    try:
        return Path(
            str(importlib.metadata.distribution("pydicom-data").locate_file(f"data_store/data/{name}"))
        )
    except importlib.metadata.PackageNotFoundError:
        raise InputError("The demo's DICOM files need `pip install 'cohortgate[demo]'`.") from None


def _tasks(image: Path) -> Iterator[dict[str, Any]]:
    tags = pydicom.dcmread(image, stop_before_pixels=True)
    modality, part = _MODALITIES[tags.Modality], tags.get("BodyPartExamined", "")
    region = "" if image.stem in _MISTAGGED else _REGIONS.get(part, part)
    shared = {
        "modality": modality,
        "anatomy": _REGION_WORDS[region][0].lower() if region else "unknown",
        "image_ref": image.name,
    }
    yield _task(image, "modality", "Which kind of medical image is this", _MODALITY_WORDS, modality) | shared
    if region:
        yield _task(image, "body-part", "Which part of the body is shown", _REGION_WORDS, region) | shared


def _task(
    image: Path, topic: str, asks: str, words: Mapping[str, tuple[str, str]], right: str
) -> dict[str, Any]:
    """Return a multiple-choice task, whose one check fails an answer that names several choices."""
    *choices, last = (choice for choice, _ in words.values())
    answer, pattern = words[right]
    others = "|".join(other for key, (_, other) in words.items() if key != right)
    only = rf"(?s)(?<!\b(?:{others})\b.*)\b(?:{pattern})\b(?!.*\b(?:{others})\b)"
    return {
        "id": f"{topic}-{image.stem}",
        "name": f"The {topic} of {image.name}",
        "task_type": "vqa",
        "difficulty": "basic",
        "condition_id": topic,
        "source_dataset": "pydicom-data",
        "tags": ["model-written"],
        "metadata": {"question": f"{asks}: {', '.join(choices)} or {last}? Answer in one word."},
        "ground_truth": {"primary_diagnosis": answer},
        "reference_solution": f"{answer}.",
        "pattern_checks": [{"name": "diagnosis", "check_type": "regex", "pattern": only}],
    }


def _write_yaml(path: Path, content: Mapping[str, Any]) -> None:
    write_file(path, yaml.safe_dump(content, sort_keys=False))
