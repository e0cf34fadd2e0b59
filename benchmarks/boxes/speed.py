"""Time the boxes task in one warm process, from the files. AP's peer is faster-coco-eval."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import cohortgate
from benchmarks.boxes.scenes import write_scene
from cohortgate.core.cohort import Cohort
from cohortgate.stats.estimators.ap import precisions
from cohortgate.stats.scored_rows import ScoredRows, Weighting
from cohortgate.tasks.boxes import metrics, rows, sources
from cohortgate.tasks.boxes.alignment import align
from cohortgate.tasks.boxes.operating_point import GridSearch
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.study import BoxStudy

OPTIONS = BoxOptions()


def seconds(rounds: int, *jobs: Callable[[], object]) -> list[float]:
    """Each job's median CPU time. They take turns, after one round that loads what they need."""
    times = []
    for _ in range(rounds + 1):
        for job in jobs:
            start = time.process_time()
            job()
            times.append(time.process_time() - start)
    return [median(own) for own in np.reshape(times, (-1, len(jobs)))[1:].T]


def score(folder: Path, **options: object) -> None:
    cohortgate.score("boxes", folder, folder / "detections.jsonl", **{"pad": 0.1} | options)


def read(reference_path: Path, prediction_path: Path) -> BoxStudy:
    reference = sources.read_reference(reference_path, OPTIONS)
    sides = align(
        reference, sources.read_detections(prediction_path, reference, OPTIONS), OPTIONS, has_cohort=False
    )
    return BoxStudy.of(*sides, Cohort.of(reference.images.index, ""), ["none"])


def grid(folder: Path) -> None:
    GridSearch.over(read(folder, folder / "detections.jsonl").scene("none"))


def our_ap(folder: Path) -> list[float]:
    """This also measures coverage and matches for FROC, which scoring does in the same step."""
    study = read(folder / "reference.json", folder / "results.json")
    found = rows.rankings(
        study, pd.DataFrame(), {"none": metrics.measure_boxes(study, "none", OPTIONS)}, "none"
    )
    cases = pd.DataFrame({"case": study.images.index, "patient": study.images.index})
    curves, once = ScoredRows(found, cases).curves(), Weighting.of(np.ones((1, len(cases))))
    declared = metrics.declarations(study)
    return [
        precisions(curves, declared[name].ranking.columns, once).mean() for name in ("ap", "ap50", "ap75")
    ]


def peer_ap(folder: Path) -> list[float]:
    """Held to the one range of areas and the one limit on detections that these three figures need."""
    from faster_coco_eval import COCO, COCOeval_faster

    truth = COCO(str(folder / "reference.json"))
    evaluation = COCOeval_faster(
        truth, truth.loadRes(str(folder / "results.json")), "bbox", print_function=lambda *_: None
    )
    evaluation.params.areaRng, evaluation.params.areaRngLbl, evaluation.params.maxDets = (
        [[0, 1e10]],
        ["all"],
        [100],
    )
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"]
    return [float(part[part > -1].mean()) for part in (precision, precision[0], precision[5])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    timed = partial(seconds, parser.parse_args().rounds)
    with tempfile.TemporaryDirectory() as temporary:
        folders = (Path(temporary) / str(number) for number in range(100))

        def scene(*sizes: int, **options: object) -> Path:
            return write_scene(next(folders), *sizes, **options)

        print("| Job | CPU s | Ten times the images | Ratio |\n|---|--:|--:|--:|")
        tuned = partial(score, operating_point=True, split="tune", max_false_masks=20, min_complete_share=0.9)
        for title, job, images, boxes in (
            ("Score 800 images, 5 detections each", score, 800, 5),
            ("Score 800 images, 20 detections each", score, 800, 20),
            ("The grid on 500 images, 20 detections each", grid, 500, 20),
            ("The grid, then score those 500", tuned, 500, 20),
        ):
            small, large = timed(
                *(partial(job, scene(count, 3, boxes, split="tune")) for count in (images, 10 * images))
            )
            print(f"| {title} | {small:.3f} | {large:.2f} | {large / small:.1f} |", flush=True)
        for title, largest in (("small", 40), ("heavily overlapping", 600)):
            (crowded,) = timed(partial(score, scene(1, 1000, 1000, largest=largest), threshold=0))
            print(f"| One image, 1,000 {title} objects and detections | {crowded:.3f} | | |", flush=True)

        print(
            "\n| AP on 5,000 images | cohortgate CPU s | faster-coco-eval CPU s | Ratio |\n|---|--:|--:|--:|"
        )
        for classes in (1, 80):
            folder = scene(5000, 7, 20, classes=classes)
            np.testing.assert_allclose(our_ap(folder), peer_ap(folder), atol=1e-9)
            ours, theirs = timed(partial(our_ap, folder), partial(peer_ap, folder))
            print(f"| Classes: {classes} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
