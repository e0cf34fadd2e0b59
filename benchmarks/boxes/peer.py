"""Time AP alone, and all of `cohortgate score boxes`, beside hotcoco on the same COCO files."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.boxes.scenes import write_scene
from benchmarks.boxes.speed import OPTIONS, read, seconds
from cohortgate.stats.estimators.ap import precisions
from cohortgate.stats.scored_rows import ScoredRows, Weighting
from cohortgate.tasks.boxes import metrics, rows


def our_ap(folder: Path) -> list[float]:
    """This also measures coverage and matches for FROC, which scoring does in the same step.

    Rows of equal score are taken one by one, as the peers take them.
    """
    study = read(folder / "reference.json", folder / "results.json")
    found = rows.rankings(
        study, pd.DataFrame(), {"none": metrics.measure_boxes(study, "none", OPTIONS)}, "none"
    )
    cases = pd.DataFrame({"case": study.images.index, "patient": study.images.index})
    curves = ScoredRows(found, cases).curves()
    once = Weighting(np.zeros(len(cases), np.intp), np.ones((1, 1)))
    declared = metrics.declarations(study)
    return [
        precisions(curves, declared[name].ranking.columns, once, in_order=True).mean()
        for name in ("ap", "ap50", "ap75")
    ]


def peer_ap(folder: Path) -> list[float]:
    """Held to the one range of areas and the one limit on detections that these three figures need."""
    from hotcoco import COCO, COCOeval

    truth = COCO(str(folder / "reference.json"))
    evaluation = COCOeval(truth, truth.loadRes(str(folder / "results.json")), "bbox")
    params = evaluation.params
    params.areaRng, params.areaRngLbl, params.maxDets = [[0, 1e10]], ["all"], [100]
    evaluation.params = params
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"]
    return [float(part[part > -1].mean()) for part in (precision, precision[0], precision[5])]


def command_seconds(folder: Path) -> float:
    """Return the CPU time of the whole command, from starting Python to saving the report."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = ["score", "boxes", "reference.json", "results.json", "--out", "bundle"]
    subprocess.run([sys.executable, "-m", "cohortgate", *words], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as temporary:
        folder = write_scene(Path(temporary) / "scene", arguments.images, 7, 20, classes=80)
        np.testing.assert_allclose(our_ap(folder), peer_ap(folder), rtol=0, atol=1e-9)
        ours, theirs = seconds(arguments.rounds, partial(our_ap, folder), partial(peer_ap, folder))
        times = {"hotcoco, AP alone": theirs, "AP alone": ours, "The whole command": command_seconds(folder)}
    print(f"| {arguments.images:,} images | CPU s | Times hotcoco's |\n|---|--:|--:|")
    for title, own in times.items():
        print(f"| {title} | {own:.1f} | {own / theirs:.1f} |")


if __name__ == "__main__":
    main()
