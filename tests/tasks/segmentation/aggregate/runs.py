"""Run folders as the course pipeline and cohortgate write them, and a reader of the tables."""

import json
import re

import numpy as np
import pandas as pd

import cohortgate
from tests.volumes import write_label_map

METRICS = ("dice", "hd95", "assd")


def course_run(root, experiment, seed, *, classes=("heart", "aorta"), patients="AB", miss=None, **fields):
    """Random figures. With `miss`, the first patient's last class is missed and has that distance."""
    random = np.random.default_rng([seed, *experiment.encode()])
    rows = pd.DataFrame(
        [
            ("val", patient, index, name, 50, 40, *random.uniform([0.2, 5, 1], [1, 60, 9]))
            for patient in patients
            for index, name in enumerate(classes, start=1)
        ],
        columns=["split", "patient", "class_idx", "class_name", "gt_voxels", "pred_voxels", *METRICS],
    )
    if miss is not None:
        rows.loc[len(classes) - 1, ["pred_voxels", *METRICS]] = [0, 0, miss, miss]
    figures = {}
    for metric in METRICS:
        means = rows.groupby("class_name", sort=False)[metric].mean()
        for name, value in [*means.items(), ("fg", means.mean())]:
            figures[f"val_{metric}_{name}"] = None if np.isnan(value) else value
    summary = {"experiment": experiment, "run": f"seed{seed}", "seed": seed, "model": "enet", "loss": "ce"}
    summary |= {"best": {"val_dice_fg": 0.5 + seed / 10}, "eval": figures | {"val_patients": len(patients)}}
    folder = root / re.sub(r"\W", "_", experiment) / f"seed{seed}"
    folder.mkdir(parents=True)
    (folder / "summary.json").write_text(json.dumps(summary | fields))
    rows.to_csv(folder / "metrics_3d.csv", index=False, na_rep="nan", lineterminator="\r\n")
    return folder


def bundle(folder, scratch, *, overlap=4, names=("heart", "aorta"), **options):
    """The first class has 4 voxels, of which `overlap` are predicted, and the second is perfect."""
    reference = np.zeros((6, 6, 6), np.uint8)
    reference[1, 1, :4], reference[4, 4, :4] = 1, 2
    prediction = reference.copy()
    prediction[1, 1, overlap:] = 0
    sides = [
        write_label_map(scratch / side / "A.nii", voxels)
        for side, voxels in [("r", reference), ("p", prediction)]
    ]
    labels = dict(enumerate(names, start=1))
    cohortgate.score("segmentation", *sides, labels=labels, **options).save(folder)
    return folder


def tables(path):
    """Each table of a Markdown file, as its rows by their first cell."""
    found = []
    for block in path.read_text().split("\n\n"):
        if block.startswith("|"):
            head, _, *rows = (
                [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in block.splitlines()
            )
            found.append({row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows})
    return found
