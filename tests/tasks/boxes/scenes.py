"""Builders of manifests, detections and COCO files."""

import io
import json
import re
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import cohortgate


def score(reference, prediction, cohort=None, **options):
    """With few resamples, for tests that read no interval."""
    with patch("cohortgate.stats.bootstrap.RESAMPLES", 16):
        return cohortgate.score("boxes", reference, prediction, cohort, **options)


def values(result, *names):
    return [result.metrics[name].value for name in names]


def doubts_in(result):
    """The notes that the checks of plausibility wrote."""
    return [
        note
        for note in result.notes
        if re.match("The best det|Boxes fit|Of the|Every det|The scores|AP keeps", note)
    ]


def table(text):
    return pd.read_csv(io.StringIO(text.replace(" ", "\n")), dtype=str, keep_default_na=False)


def folder(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return path


def sheet(result, name="objects.csv"):
    return pd.read_csv(pd.io.common.BytesIO(result.files[name]), dtype={"case": str, "object": str})


def write_lines(path, lines, run=None):
    path.write_text("".join(json.dumps(line) + "\n" for line in [run or {"run": {}}, *lines]))
    return path


def line(image, boxes, transform="none", **setting):
    return {
        "imageId": image,
        "transform": transform,
        "inputSize": 640,
        "tiling": {"kind": "none"},
        "boxes": boxes,
    } | setting


@dataclass
class Manifest:
    folder: Path

    @classmethod
    def of(cls, folder, faces, size=(400, 400), splits=None):
        """`faces` gives each image's boxes, each perhaps ending in a dict of more columns."""
        folder = folder / "manifest"
        folder.mkdir(exist_ok=True)
        images = pd.DataFrame({"imageId": list(faces), "width": size[0], "height": size[1]})
        (images.assign(split=splits) if splits else images).to_csv(folder / "images.csv", index=False)
        rows = [
            {"imageId": image, "faceId": number, **dict(zip("xywh", face, strict=False)), **dict(*face[4:])}
            for image, own in faces.items()
            for number, face in enumerate(own)
        ]
        table = pd.DataFrame(rows, columns=None if rows else ["imageId", "faceId", *"xywh"])
        table.to_csv(folder / "faces.csv", index=False)
        return cls(folder)

    def score(self, detections, cohort=None, run=None, **options):
        """`detections` gives each image's boxes, or is a list of whole lines."""
        lines = detections if isinstance(detections, list) else [line(*found) for found in detections.items()]
        return score(
            self.folder, write_lines(self.folder.parent / "found.jsonl", lines, run), cohort, **options
        )


def random_scene(seed, images=12, side=100):
    """Faces, and boxes near them and elsewhere. Both may reach outside the image."""
    rng = np.random.default_rng(seed)
    faces, boxes = {}, {}
    for image in (f"i{number:02}" for number in range(images)):
        own = np.hstack([rng.uniform(-5, side - 20, (4, 2)), rng.uniform(5, 40, (4, 2))])[: rng.integers(5)]
        near = np.repeat(own, rng.integers(4, size=len(own)), axis=0)
        near = np.abs(near + rng.normal(0, 0.1, near.shape) * np.tile(near[:, 2:], 2))
        stray = np.hstack([rng.uniform(-20, side, (3, 2)), rng.uniform(0, 30, (3, 2))])[: rng.integers(4)]
        found = np.vstack([near, stray])
        faces[image] = own.round(2).tolist()
        boxes[image] = np.column_stack([found.round(2), rng.integers(1, 11, len(found)) / 10]).tolist()
    return faces, boxes


def write_coco(folder, objects, results, images=(1,), categories=(1,), size=(200, 200)):
    """Entries default to the first image and category."""
    usual = {"image_id": images[0], "category_id": categories[0]}
    reference = {
        "info": {},
        "images": [
            {"id": i, "file_name": f"photo{i}.jpg", "width": size[0], "height": size[1]} for i in images
        ],
        "categories": [{"id": i, "name": f"class{i}"} for i in categories],
        "annotations": [usual | {"id": number} | entry for number, entry in enumerate(objects, start=1)],
    }
    paths = folder / "reference.json", folder / "results.json"
    for path, content in zip(paths, (reference, [usual | entry for entry in results]), strict=True):
        path.write_text(json.dumps(content))
    return paths
