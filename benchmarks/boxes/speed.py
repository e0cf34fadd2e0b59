"""Time the boxes task in one warm process, from the files. benchmarks.boxes.peer times AP."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import cohortgate
from benchmarks.boxes.scenes import write_scene
from cohortgate.core.cohort import Cohort
from cohortgate.tasks.boxes import sources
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


if __name__ == "__main__":
    main()
